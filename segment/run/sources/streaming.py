"""TIFF files too large for memory: one pass over the tiles to count their colours, and one to label them."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, TypeVar

import numpy as np
from numpy.typing import NDArray

from segment.base.errors import SegmentError
from segment.base.journal import Journal
from segment.base.planes import Bytes, Planes
from segment.base.settings import Labelling, Reading
from segment.base.workers import ONE_THREAD, Workers, in_order
from segment.color.histogram import ExactHistogram, Histogram, HistogramPool
from segment.color.pixels import Pixels
from segment.color.ranges import UNUSED_RANGE
from segment.io.profiles import CLIPPED, NOTICED_CLIPPING
from segment.io.samples import Picture, Window
from segment.io.tiled_maps import TiledWriter, encode_tiles
from segment.io.tiles import TiledImage, open_tiled
from segment.light.meter import LightMeter
from segment.light.sampling import SamplePart, joined, sample_part
from segment.model.color_model import ColorModel, Segmentation, label_pixels
from segment.model.color_posterior import ColorTable
from segment.model.cropping import StoredPosterior, cropped, cropped_pixels
from segment.model.posterior import grey_levels
from segment.model.segmentation import palette_of
from segment.reports.layers import Layer, layer_groups
from segment.run.jobs import Interrupted, Task
from segment.run.sources.loading import NOTHING_COUNTED, load_pixels
from segment.run.sources.margins import Margins, Piece, part_of
from segment.run.sources.window_masks import window_masks
from segment_kernels.classify import UNCOUNTED

if TYPE_CHECKING:
    from segment.measure.measurer import Measurer, WindowMeasures

Outcome = TypeVar("Outcome")

_REDUCED_SIDE = 1200
_WINDOWS_PER_THREAD = 2


class _Labelled(NamedTuple):
    counts: NDArray[np.int64]
    unfamiliar: int
    encoded: list[list[bytes]]  # the tiles of each layer
    mask: list[bytes]  # and those of the mask band, if any layer has one
    sample: "_Sample"
    seen: "WindowMeasures | None"


class _Sample(NamedTuple):
    """A window's part of the reduced copy."""

    array: NDArray[Any]
    labels: Bytes
    probabilities: Bytes  # (h, w, classes) as grey levels, where the colours alone do not give them


@contextmanager
def open_stream(task: Task, reading: Reading, least_pixels: int) -> Iterator["Stream | None"]:
    """The file as a stream if it is a TIFF of at least that many pixels, and otherwise None."""
    with ExitStack() as stack:
        with task.journal.timed("read"):
            tiled = open_tiled(task.image.path, bands=reading.bands, min_pixels=least_pixels)
        yield Stream(task, reading, stack.enter_context(tiled), stack) if tiled else None


def _sample_of(picture: Picture, result: Segmentation, window: Window, step: int) -> _Sample:
    rows, columns = (np.arange(-window[axis] % step, window[axis + 2], step) for axis in (0, 1))
    grid, classes = np.ix_(rows, columns), len(result.model.names) if result.model.ensemble else 0
    levels = np.empty((len(rows), len(columns), classes), np.uint8)
    if levels.size:
        levels[:] = grey_levels(result.posterior.sampled(rows, columns)).transpose(1, 2, 0)
    return _Sample(picture.array[grid], result.labels[grid], levels)


class Stream:
    def __init__(self, task: Task, reading: Reading, tiled: TiledImage, stack: ExitStack) -> None:
        self.shape, self._task, self._reading, self._tiled = tiled.shape, task, reading, tiled
        if reading.drop_background:
            self.refuse("drop_background")
        self._done, self._total = 0, self._tiles((0, 0, *tiled.shape))
        self.placement = tiled.placement
        self._mask = window_masks(task.mask, tiled, reading.max_pixels, task.journal.notices, stack)
        with task.journal.timed("read"):
            tiled.find_levels(reading.value_range, reading.model_range, self._mask)
        if reading.value_range and not (reading.bands or tiled.levels):
            task.journal.notices.append(UNUSED_RANGE)
        task.journal.notices.extend(tiled.notices)
        self._meter: LightMeter | None = None  # once there is one, every tile is matched by it
        self._sampled: list[SamplePart] | None = None  # while a pass is to gather the sample

    def refuse(self, what: str) -> NoReturn:
        raise SegmentError(
            f"{what} needs the whole image in memory, and this one is streamed; leave it out, "
            f"or raise --stream-pixels above {self.shape[0] * self.shape[1]:,}"
        )

    def sample(self) -> Planes:
        """The pixels by which the light is measured, in a pass of their own."""
        self._expect(1)
        self._sampled = []
        self._pass(lambda *tile: None, lambda window, nothing: None)
        sample, self._sampled = joined(self._sampled), None
        return sample

    def measure_light(self, model: ColorModel, match_light: bool) -> None:
        """Once for the whole image, so that tiles have no seams: now if it is to be undone, else in ``label``."""
        if self._reading.bands:
            return
        if match_light:
            self._meter = LightMeter(model, self.sample(), is_matched=True)
        else:
            self._sampled = []

    def histogram(self, noise: float | None, passes: int = 1) -> Histogram:
        """Count the colours. ``passes`` says how many the progress should expect in all."""
        self._expect(passes - 1)

        def count(picture: Picture, pixels: Pixels, journal: Journal, piece: Piece) -> Histogram:
            with journal.timed("histogram"):
                return pixels.histogram(ONE_THREAD, noise)

        pool = HistogramPool()
        self._pass(count, lambda window, histogram: pool.add(histogram))
        with self._task.journal.timed("histogram"):
            return pool.total()

    def label(
        self,
        model: ColorModel,
        labelling: Labelling,
        histogram: Histogram | None,
        layers: list[Layer],
        shown: bool,
        measurer: "Measurer | None",
    ) -> tuple[NDArray[np.int64], int, Segmentation]:
        """Write the layers. Returns the label counts, the unfamiliar pixels, and the result for a reduced copy.

        Unless that will be ``shown``, it is a single pixel.
        """
        margin, ensemble = model.margin(labelling), model.ensemble
        assert margin is not None
        task, table, step = self._task, None, -(-max(self.shape) // (_REDUCED_SIDE if shown else 1))
        if isinstance(histogram, ExactHistogram):
            with task.journal.timed("labelling"):
                table = ColorTable.of(histogram, model.mixture, model.space, labelling, task.workers)
        unfamiliar = table.unfamiliar if table else 0
        self._expect(bool(measurer and measurer.revisits))
        counts = np.zeros(256, np.int64)
        writers: dict[Layer, TiledWriter] = {}
        masked = [
            layer
            for layer in layers
            if self._tiled.placement.is_georeferenced and not layer.kind.holds_labels
        ]
        samples: dict[int, list[_Sample]] = {}

        def label(picture: Picture, pixels: Pixels, journal: Journal, piece: Piece) -> _Labelled:
            with journal.timed("labelling"):
                result = cropped(
                    label_pixels(model, pixels, labelling, ONE_THREAD, journal, table), piece.core, table
                )
                found = result.counts
            with journal.timed("write"):
                groups = layer_groups(result, layers, ONE_THREAD)
                encoded = {
                    layer: encode_tiles(values(), self._tiled) for group in groups for layer, values in group
                }
                mask = encode_tiles(result.labels != UNCOUNTED, self._tiled) if masked else []
            sample = _sample_of(part_of(picture, piece.core), result, piece.window, step)
            seen = None
            if measurer:
                with journal.timed("measuring"):
                    seen = measurer.measure_window(*piece.window[:2], result.labels, ONE_THREAD)
            return _Labelled(
                found, result.unfamiliar_pixels, [encoded[layer] for layer in layers], mask, sample, seen
            )

        def gather(window: Window, labelled: _Labelled) -> None:
            nonlocal unfamiliar
            counts[:] += labelled.counts
            unfamiliar += labelled.unfamiliar
            if measurer and labelled.seen:
                measurer.add(labelled.seen)
            samples.setdefault(window[0], []).append(labelled.sample)
            for writer, tiles in zip(writers.values(), labelled.encoded, strict=True):
                writer.write(window, tiles, labelled.mask)

        with ExitStack() as stack:
            for layer in layers:
                assert task.outputs is not None
                path = stack.enter_context(task.outputs.writing(layer.path(task.image.name, ".tif")))
                palette = palette_of(model) if layer.kind.has_palette else None
                nodata = UNCOUNTED if layer.kind.holds_labels else None
                writers[layer] = stack.enter_context(
                    TiledWriter(path, self._tiled, palette=palette, nodata=nodata, masked=layer in masked)
                )
            self._pass(label, gather, Margins(self._tiled, margin, ensemble.alignment if ensemble else 1))
            if not counts[:UNCOUNTED].any():
                raise SegmentError(NOTHING_COUNTED)
        return counts, unfamiliar, self._reduced_result(model, labelling, list(samples.values()))

    def visit(
        self, work: Callable[[int, int, Pixels, Workers], Outcome], gather: Callable[[Outcome], None]
    ) -> None:
        """One more pass, for the colours of objects: only now is it known which pixels each one has."""

        def measure(picture: Picture, pixels: Pixels, journal: Journal, piece: Piece) -> Outcome:
            with journal.timed("measuring"):
                return work(*piece.window[:2], pixels, ONE_THREAD)

        self._sampled = None
        self._pass(measure, lambda window, outcome: gather(outcome))

    def _reduced_result(
        self, model: ColorModel, labelling: Labelling, rows: list[list[_Sample]]
    ) -> Segmentation:
        strips = [[np.hstack(parts) for parts in zip(*row, strict=True)] for row in rows]
        array, labels, levels = (np.vstack(parts) for parts in zip(*strips, strict=True))
        workers, journal = self._task.workers, self._task.journal
        picture = Picture(array, self._tiled.applied, (), labels != UNCOUNTED)
        pixels = load_pixels(picture, Reading(bands=self._reading.bands), workers, journal)
        pixels = self._matched(pixels)
        if model.ensemble is None:
            posterior = model.posterior(pixels, labelling, workers)
        else:
            posterior = StoredPosterior(
                pixels, model, lambda some: levels[some].transpose(2, 0, 1) / np.float32(255)
            )
        result = Segmentation(labels, model, posterior, 0, workers.threads, journal)
        result.meter = LightMeter(model, joined(self._sampled), False) if self._sampled else self._meter
        return result

    def _matched(self, pixels: Pixels) -> Pixels:
        return self._meter.matched(pixels, ONE_THREAD) if self._meter else pixels

    def _expect(self, more_passes: int) -> None:
        self._total += more_passes * self._tiles((0, 0, *self.shape))

    def _pass(
        self,
        work: Callable[[Picture, Pixels, Journal, Piece], Outcome],
        gather: Callable[[Window, Outcome], None],
        margins: Margins | None = None,
    ) -> None:
        """Work on each window in threads, and gather the outcomes in order. The pixels include any margin."""
        task, margins = self._task, margins or Margins(self._tiled)

        def read_and_work(piece: Piece) -> tuple[Outcome, Journal, float]:
            journal = Journal()
            with journal.timed("read"):
                picture, mask = margins.read(piece), self._mask(piece.wide)
            pixels = load_pixels(picture, self._reading, ONE_THREAD, journal, mask)
            if self._sampled is not None:
                self._sampled.append(
                    sample_part(cropped_pixels(pixels, piece.core), piece.window[:2], self.shape)
                )
            return work(picture, self._matched(pixels), journal, piece), journal, picture.clipped

        stages: Counter[str] = Counter()
        whole, clipped = Journal(), 0.0
        futures = in_order(read_and_work, margins.pieces, task.workers.threads, ahead=_WINDOWS_PER_THREAD)
        with whole.timed("pass"), closing(futures):
            for (window, _), future in futures:
                outcome, journal, share = future.result()
                clipped += share * window[2] * window[3] / (self.shape[0] * self.shape[1])
                gather(window, outcome)
                stages.update(journal.timings)
                self._done += self._tiles(window)
                if task.watcher:
                    task.watcher.tiles(task.image.name, self._done, self._total)
                    if task.watcher.stopping.is_set():
                        raise Interrupted
        if clipped >= NOTICED_CLIPPING and CLIPPED not in task.journal.notices:
            task.journal.notices.append(CLIPPED)
        # The stages ran side by side, so the time that passed is shared out in proportion.
        for stage, seconds in stages.items():
            task.journal.add(stage, sum(whole.timings.values()) * seconds / stages.total())

    def _tiles(self, window: Window) -> int:
        rows, columns = self._tiled.tile_shape
        return -(-window[2] // rows) * -(-window[3] // columns)
