"""Saving one source's outputs: which rows of the table of outputs it can have, and when each is written."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, cast

from segment.base.errors import TooLargeForFormat
from segment.base.settings import DEFAULT_KINDS, KINDS
from segment.io.placed_maps import map_suffixes
from segment.model.color_model import ColorModel
from segment.reports.layers import Layer, layers_for
from segment.reports.outputs import FileOutput, Finished, MapOutput, Output, TableOutput
from segment.reports.summary import Summary, excluded_ids, model_id
from segment.run.sources.source import Source
from segment.run.writers import (
    Destination,
    FrameFiles,
    Measurements,
    TiledMaps,
    Writer,
    measurer_for,
    write_whole_maps,
)

if TYPE_CHECKING:
    from segment.run.sources.frames import VideoFile
    from segment.run.sources.streaming import StreamedImage


def write_file(
    output: FileOutput | TableOutput, image: Finished[Any], destination: Destination
) -> str | None:
    """Returns its path. A picture that its format cannot hold is left out, with a notice."""
    path = output.path.format(name=image.summary.file)
    try:
        destination.write(path, output.content(image))
    except TooLargeForFormat as error:
        image.summary.notices.append(f"{path} was not written: {error}")
        return None
    return path


@dataclass
class Saver:
    """Without a ``destination``, only the ``summary`` is made."""

    source: Source
    outputs: Mapping[str, Output]  # by kind
    destination: Destination | None
    exclude: tuple[str, ...] = ()
    shared_model_id: str = ""
    reported_options: Callable[[], dict[str, Any]] = dict
    summary: Summary = field(init=False)

    def __post_init__(self) -> None:
        """Refuse what this source cannot give before any work is done."""
        source = self.source
        lacking = [
            kind for kind in KINDS if kind in self.outputs and source.medium not in self.outputs[kind].media
        ]
        self._outputs = [
            output for output in self.outputs.values() if self.destination and source.medium in output.media
        ]
        self._files = [output for output in self._outputs if not isinstance(output, MapOutput)]
        self._layers: list[Layer] = []
        self._measurements: Measurements | None = None
        if source.medium == "tiles":
            stream = cast("StreamedImage", source)
            for refused in filter(None, (*lacking, source.request.labelling.whole_image_option)):
                stream.refuse(refused)
            stream.is_shown = any(
                isinstance(output, FileOutput) and output.is_picture for output in self._files
            )
        elif asked := sorted(set(lacking) - set(DEFAULT_KINDS)):
            notice = f"a video has no {' or '.join(asked)}; segment_frames gives each frame's"
            source.task.journal.notices.append(notice)

    def open_writers(self, model: ColorModel, stack: ExitStack) -> list[Writer]:
        """Claim all the files, and open those that are written a part at a time."""
        source, destination, name = self.source, self.destination, self.source.task.image.name
        writers: list[Writer] = []
        if source.medium == "frames":
            growing = [output for output in self._outputs if output.path_for_frames(name)]
            self._files = [output for output in self._files if output not in growing]
            paths = [output.path_for_frames(name) for output in growing]
        else:
            if measurer := measurer_for(source.task, model, source.shape, source.placement):
                self._measurements = Measurements(measurer)
                writers.append(self._measurements)
            self._layers = layers_for(self._outputs, len(model.names))
            suffixes = (".tif",) if source.medium == "tiles" else map_suffixes(source.placement)
            paths = [layer.path(name, suffix) for layer in self._layers for suffix in suffixes]
        if destination is None:
            return writers
        destination.claim([*paths, *(output.path.format(name=name) for output in self._files)])
        if source.medium == "frames":
            writers.append(FrameFiles(cast("VideoFile", source), growing, self.exclude, destination, stack))
        elif source.medium == "tiles":
            tiled = cast("StreamedImage", source).tiled
            writers.append(TiledMaps(name, tiled, model, self._layers, destination, stack))
        return writers

    def finish(self) -> None:
        """Sum up, and write the files that need the whole result."""
        source, task, model, measures = self.source, self.source.task, self.source.result.model, None
        with task.journal.timed("labelling"):
            self.summary = summary = source.summary(self.exclude)
        summary.model = self.shared_model_id or model_id(model)
        if source.is_own_fit:
            summary.iterations = model.mixture.details.get("iterations", {})
        if self._measurements:
            from segment.reports.measure_files import add_measures

            with task.journal.timed("measuring"):
                excluded = excluded_ids(model, self.exclude)
                measures = self._measurements.measurer.finish(source.revisit, task.workers, excluded)
            add_measures(summary, measures)
        if self.destination is None:
            return
        image = Finished(source.result, summary, task.workers, measures, self.reported_options)
        if source.medium == "image":
            with task.journal.timed("write"):
                write_whole_maps(image, self._layers, self.destination)
        for output in self._files:
            with task.journal.timed("write"):  # one by one, so that the report tells the time of the others
                write_file(cast(FileOutput, output), image, self.destination)
