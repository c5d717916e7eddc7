"""Writing what is made a part at a time: the tiles of maps, the frames of videos and the rows of tables."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Protocol, cast

from segment.base.errors import InvalidValue
from segment.base.placement import NOWHERE, Placement
from segment.base.planes import Bytes
from segment.io.encoding import palette_png, plain_png
from segment.io.placed_maps import placed_tiff
from segment.io.samples import Window
from segment.model.color_model import ColorModel
from segment.reports.map_layers import Layer, layer_groups
from segment.reports.outputs import FileContent, Finished, Output, TableOutput
from segment.reports.summary import Summary, class_entries, excluded_ids
from segment.reports.tables import csv_chunks
from segment.run.sources.source import LabelledPart
from segment.run.task import Task
from segment_kernels.classify import UNCOUNTED

if TYPE_CHECKING:
    from segment.io.tiles import TiledImage
    from segment.measure.measurer import Measurer, Measures
    from segment.run.sources.frames import VideoFile
    from segment.video.tracking import Frame


class Destination(Protocol):
    """Where an image's files go: an output folder, or the one file of ``-o FILE``."""

    def claim(self, files: list[str]) -> None:
        """Name all the files to come. It refuses if one would replace something of the user's."""

    def write(self, relative: str, data: FileContent) -> None: ...

    def writing(self, relative: str) -> AbstractContextManager[Path]:
        """A path for a file that is written in pieces."""


class Writer(Protocol):
    def prepare(self, part: LabelledPart) -> Any:
        """The heavy work for a part, on any thread."""

    def add(self, prepared: Any, /) -> None:
        """Take what ``prepare`` made, in the order of the parts."""


def write_whole_maps(image: Finished[Any], layers: list[Layer], destination: Destination) -> None:
    """The maps of an image in memory: PNG files, and GeoTIFF files too if it is georeferenced."""
    result, name = image.result, image.summary.file
    placement = (pixels := result.posterior.pixels).placement
    counted = result.labels != UNCOUNTED if placement.is_georeferenced and pixels.has_uncounted else None

    def write(job: tuple[Layer, Callable[[], Bytes]]) -> None:
        layer, make_values = job
        values = make_values()
        palette = result.model.palette if layer.output.has_palette else None
        destination.write(
            layer.path(name, ".png"), plain_png(values) if palette is None else palette_png(values, palette)
        )
        if placement.is_georeferenced:
            band = counted if values.ndim == 2 else None  # a cut-out has its own alpha
            data = placed_tiff(values, placement, palette=palette, nodata=layer.nodata, counted=band)
            destination.write(layer.path(name, ".tif"), data)

    for group in layer_groups(result, layers, image.workers):
        image.workers.map(write, group)


class TiledMaps:
    """The maps of a streamed image, as tiled TIFF files."""

    def __init__(
        self,
        name: str,
        tiled: "TiledImage",
        model: ColorModel,
        layers: list[Layer],
        destination: Destination,
        stack: ExitStack,
    ) -> None:
        from segment.io.tiled_maps import TiledWriter

        self._tiled, self._layers, self._files = tiled, layers, []
        masked = [tiled.placement.is_georeferenced and layer.nodata is None for layer in layers]
        self._has_mask_band = any(masked)
        for layer, is_masked in zip(layers, masked, strict=True):
            path = stack.enter_context(destination.writing(layer.path(name, ".tif")))
            palette = model.palette if layer.output.has_palette else None
            file = TiledWriter(path, tiled, palette=palette, nodata=layer.nodata, masked=is_masked)
            self._files.append(stack.enter_context(file))

    def prepare(self, part: LabelledPart) -> tuple[Window, list[list[bytes]], list[bytes]]:
        from segment.io.tiled_maps import encode_tiles

        result, tiled = part.result, self._tiled
        with result.journal.timed("write"):
            groups = layer_groups(result, self._layers, part.workers)
            tiles = [encode_tiles(values(), tiled) for group in groups for _, values in group]
            mask = encode_tiles(result.labels != UNCOUNTED, tiled) if self._has_mask_band else []
        return part.window, tiles, mask

    def add(self, prepared: tuple[Window, list[list[bytes]], list[bytes]]) -> None:
        window, tiles, mask = prepared
        for file, some in zip(self._files, tiles, strict=True):
            file.write(window, some, mask)


class FrameFiles:
    """The videos and tables of a clip. Each frame is finished like an image, and appended to them."""

    def __init__(
        self,
        source: "VideoFile",
        outputs: Sequence[Output],
        exclude: Collection[str],
        destination: Destination,
        stack: ExitStack,
    ) -> None:
        self._task, self._rate, self._exclude = source.task, source.clip.rate, exclude
        self._outputs, self._destination, self._stack = outputs, destination, stack
        self._videos: list[tuple[Callable[[Finished[Any]], Bytes], Callable[[Bytes, float], None]]] = []
        self._tables: list[tuple[TableOutput, IO[bytes]]] = []
        self.counts: Counter[str] = Counter()  # of each kind of object, summed over the frames

    def prepare(self, part: LabelledPart) -> LabelledPart:
        return part

    def add(self, part: LabelledPart) -> None:
        task, frame = self._task, cast("Frame", part.result)
        if not frame.index:
            self._open(frame.labels.shape)
        entries = class_entries(frame.model, frame.counts, self._exclude, task.request.labelling)
        measures, seconds = self._measures(part), frame.seconds or 0.0
        if measures and measures.objects is not None:
            self.counts.update(
                {kind.name: runs.label_count for kind, runs in measures.objects.layers.items()}
            )
        finished = Finished(frame, Summary(task.image.name, classes=entries), part.workers, measures)
        first_cells = {"file": task.image.name, "frame": frame.index, "seconds": round(seconds, 6)}
        with task.journal.timed("write"):
            for output, file in self._tables:
                if table := output.table(finished):
                    file.writelines(csv_chunks(table, first_cells, has_header=not file.tell()))
            for picture, append in self._videos:
                append(picture(finished), seconds)

    def _open(self, shape: tuple[int, ...]) -> None:
        from segment.video.mp4 import writing_clip

        enter = self._stack.enter_context
        for output in self._outputs:
            path = enter(self._destination.writing(output.path_for_frames(self._task.image.name)))
            if isinstance(output, TableOutput):
                self._tables.append((output, enter(path.open("wb"))))
            elif output.picture:
                append = enter(writing_clip(path, self._rate, shape, self._task.workers.threads))
                self._videos.append((output.picture, append))

    def _measures(self, part: LabelledPart) -> "Measures | None":
        task, frame = self._task, part.result
        pixels = frame.posterior.pixels
        if not frame.counts[:UNCOUNTED].any():
            return None
        if not (measurer := measurer_for(task, frame.model, pixels.shape, pixels.placement)):
            return None
        with task.journal.timed("measuring"):
            excluded = excluded_ids(frame.model, self._exclude)
            try:
                return measurer.of_whole(frame.labels, pixels, part.workers, excluded)
            except InvalidValue as error:  # such as a black frame, which shows no reference
                task.journal.notices.append(f"some frames are not measured: {error}")
                return None


class Measurements:
    """The objects and zones of an image, gathered from its parts."""

    def __init__(self, measurer: "Measurer") -> None:
        self._measurer, self.add = measurer, measurer.add

    def prepare(self, part: LabelledPart) -> Any:
        with part.result.journal.timed("measuring"):
            return self._measurer.measure_window(*part.window[:2], part.result.labels, part.workers)


def measurer_for(
    task: Task, model: ColorModel, shape: tuple[int, int], placement: Placement
) -> "Measurer | None":
    """None if there is nothing to measure, so that most runs never import the code for it."""
    request = task.request
    if not request.measuring.is_asked and placement == NOWHERE:
        return None
    from segment.measure.measurer import Measurer

    with task.journal.timed("measuring"):
        return Measurer(
            request.measuring, model.names, shape, placement, request.reading.max_pixels, task.journal.notices
        )
