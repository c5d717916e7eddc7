"""A TIFF that is too large for memory: one pass over its tiles counts the colours, and another labels them."""

from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from segment.base.errors import SegmentError
from segment.base.journal import Journal
from segment.base.planes import Bytes, Planes
from segment.base.settings import Reading
from segment.base.workers import ONE_THREAD, Outcome, Workers, in_order
from segment.color.histogram import ExactHistogram, Histogram, HistogramPool
from segment.color.pixels import BytePixels, Pixels
from segment.color.ranges import UNUSED_RANGE
from segment.io.image_types import NOTHING_COUNTED
from segment.io.samples import CLIPPED, NOTICED_CLIPPING, Picture, Window
from segment.io.tiles import TiledImage
from segment.light.meter import LightMeter
from segment.light.sampling import SamplePart, joined, sample_part
from segment.model.color_model import ColorModel
from segment.model.color_posterior import ColorTable
from segment.model.cropping import StoredPosterior, cropped, cropped_pixels
from segment.model.labelling import label_pixels
from segment.model.posterior import PosteriorMap, grey_levels
from segment.model.segmentation import Segmentation
from segment.run.sources.loading import load_pixels
from segment.run.sources.margins import Margins, Piece, cropped_picture
from segment.run.sources.source import LabelledPart, Source
from segment.run.sources.window_masks import window_masks
from segment.run.task import Task
from segment_kernels.classify import UNCOUNTED

_REDUCED_SIDE = 1200  # pixels along the copy that the overview and the gallery show
_WINDOWS_PER_THREAD = 2  # in flight: more would only take memory


class _Tile(NamedTuple):
    """One window as it was read, with its margin."""

    piece: Piece
    picture: Picture
    pixels: Pixels
    journal: Journal


class _Patch(NamedTuple):
    """One window's part of the reduced copy."""

    array: NDArray[Any]
    labels: Bytes
    probabilities: Bytes  # (h, w, classes) as grey levels; no classes if the colours alone give them

    @classmethod
    def of(cls, tile: _Tile, result: Segmentation, step: int) -> "_Patch":
        window = tile.piece.window
        rows, columns = (np.arange(-window[axis] % step, window[axis + 2], step) for axis in (0, 1))
        grid, classes = np.ix_(rows, columns), len(result.model.names) if result.model.reach else 0
        levels = np.empty((len(rows), len(columns), classes), np.uint8)
        if levels.size:
            levels[:] = grey_levels(result.posterior.sampled(rows, columns)).transpose(1, 2, 0)
        return cls(cropped_picture(tile.picture, tile.piece.core).array[grid], result.labels[grid], levels)


class StreamedImage(Source):
    medium = "tiles"
    is_shown = True  # if no picture shows the reduced copy, it is a single pixel

    def __init__(self, task: Task, tiled: TiledImage, stack: ExitStack) -> None:
        super().__init__(task)
        self.tiled, self.shape, self.placement = tiled, tiled.shape, tiled.placement
        reading, notices = task.request.reading, task.journal.notices
        if reading.drop_background:
            self.refuse("drop_background")
        if reading.finds_card:
            self.refuse("finding the colour card")
        self._mask = window_masks(task.request.guides.mask, tiled, reading.max_pixels, notices, stack)
        with task.journal.timed("read"):
            tiled.find_levels(reading.value_range, reading.model_range, self._mask)
        if reading.value_range and not (reading.as_stored or tiled.levels):
            notices.append(UNUSED_RANGE)
        notices.extend(tiled.notices)
        self._tiles_done, self._passes = 0, 1
        self._meter: LightMeter | None = None  # once there is one, every tile is matched by it
        self._histogram: Histogram | None = None
        self._is_deep = False  # Deep tiles may be counted as 8-bit colours, but cannot be looked up as those.
        self._counts, self._unfamiliar = np.zeros(256, np.int64), 0
        self._whites: set[float] = set()  # of the tiles: the greatest is the whole image's ``shown_white``

    def refuse(self, what: str) -> NoReturn:
        raise SegmentError(
            f"{what} needs the whole image in memory, and this one is streamed; leave it out, "
            f"or raise --stream-pixels above {self.shape[0] * self.shape[1]:,}"
        )

    def pixels(self) -> NoReturn:
        self.refuse("scribbles")

    def fit(self) -> ColorModel:
        self._passes += 1
        return super().fit()

    def light_samples(self) -> list[Planes]:
        return [joined(list(self._pass(self._light_sample)))]

    def histogram(self, light: ColorModel | None = None) -> Histogram:
        if light:
            self._match_light(light)

        def count(tile: _Tile) -> Histogram:
            with tile.journal.timed("histogram"):
                pixels = self._matched(tile.pixels)
                if not isinstance(pixels, BytePixels):
                    self._is_deep = True
                return pixels.histogram(ONE_THREAD, self.request.fitting.noise)

        pool = HistogramPool()
        for histogram in self._pass(count):
            pool.add(histogram)
        with self.task.journal.timed("histogram"):
            self._histogram = pool.total()
        return self._histogram

    def parts(self, model: ColorModel, take: Callable[[LabelledPart], Outcome]) -> Generator[Outcome]:
        task, labelling, table = self.task, self.request.labelling, None
        self._passes += self.request.measuring.objects is not None
        has_light = not (self.is_own_fit or self.request.reading.as_stored)
        if has_light and labelling.match_light:
            self._match_light(model)
        task.journal.notices.extend(model.size_notices(self.shape))
        if isinstance(self._histogram, ExactHistogram) and not self._is_deep:
            with task.journal.timed("labelling"):
                table = ColorTable.of(self._histogram, model.mixture, model.space, labelling, task.workers)
            self._unfamiliar = table.unfamiliar
        step = -(-max(self.shape) // (_REDUCED_SIDE if self.is_shown else 1))
        light_parts: list[SamplePart] = []
        patches: dict[int, list[_Patch]] = {}  # by their top

        def label(tile: _Tile) -> tuple[Outcome, int, _Patch, NDArray[np.int64], int]:
            if has_light and not self._meter:
                light_parts.append(self._light_sample(tile))
            with tile.journal.timed("labelling"):
                wide = label_pixels(
                    model, self._matched(tile.pixels), labelling, ONE_THREAD, tile.journal, table
                )
                result, window = cropped(wide, tile.piece.core, table), tile.piece.window
                counts, seen = result.counts, wide.posterior.pixels
            is_new = self.request.measuring.objects is not None and seen.shown_white not in self._whites
            if is_new and seen.rgb(ONE_THREAD).any():  # a black tile has no white
                self._whites.add(seen.shown_white)
            taken = take(LabelledPart(result, window, ONE_THREAD))
            return taken, window[0], _Patch.of(tile, result, step), counts, result.unfamiliar_pixels

        margins = Margins(self.tiled, model.margin(labelling), model.alignment)
        for taken, top, patch, counts, unfamiliar in self._pass(label, margins):
            patches.setdefault(top, []).append(patch)
            self._counts += counts
            self._unfamiliar += unfamiliar
            yield taken
        if not self._counts[:UNCOUNTED].any():
            raise SegmentError(NOTHING_COUNTED)
        self.result = self._reduced_result(model, list(patches.values()))
        self.result.meter = LightMeter(model, joined(light_parts), False) if light_parts else self._meter

    def totals(self) -> tuple[NDArray[np.int64], int]:
        return self._counts, self._unfamiliar

    def revisit(
        self, work: Callable[[int, int, Pixels, Workers], Outcome], gather: Callable[[Outcome], None]
    ) -> None:
        def measure(tile: _Tile) -> Outcome:
            with tile.journal.timed("measuring"):
                pixels = self._matched(tile.pixels)
                pixels.shown_white = max(self._whites, default=pixels.white)
                return work(*tile.piece.window[:2], pixels, ONE_THREAD)

        for outcome in self._pass(measure):
            gather(outcome)

    def _light_sample(self, tile: _Tile) -> SamplePart:
        return sample_part(cropped_pixels(tile.pixels, tile.piece.core), tile.piece.window[:2], self.shape)

    def _match_light(self, model: ColorModel) -> None:
        """The light is measured once, in a pass of its own, so that the tiles have no seams."""
        self._passes += 1
        self._meter = LightMeter(model, self.light_samples()[0], is_matched=True)

    def _matched(self, pixels: Pixels) -> Pixels:
        return self._meter.matched(pixels, ONE_THREAD) if self._meter else pixels

    def _reduced_result(self, model: ColorModel, rows: list[list[_Patch]]) -> Segmentation:
        strips = [[np.hstack(parts) for parts in zip(*row, strict=True)] for row in rows]
        array, labels, levels = (np.vstack(parts) for parts in zip(*strips, strict=True))
        workers, journal = self.task.workers, self.task.journal
        picture = Picture(array, self.tiled.applied, (), labels != UNCOUNTED)
        reading = Reading(bands=self.request.reading.bands, as_stored=self.request.reading.as_stored)
        pixels = self._matched(load_pixels(picture, reading, workers, journal))
        posterior: PosteriorMap = (
            StoredPosterior(pixels, model, lambda some: levels[some].transpose(2, 0, 1) / np.float32(255))
            if levels.size
            else model.posterior(pixels, workers)
        )
        return Segmentation(labels, model, posterior, 0, workers.threads, journal)

    def _pass(self, work: Callable[[_Tile], Outcome], margins: Margins | None = None) -> Iterator[Outcome]:
        """Read the windows and work on them in threads, and yield the outcomes in order."""
        task, margins = self.task, margins or Margins(self.tiled)

        def read_and_work(piece: Piece) -> tuple[Outcome, Journal, float]:
            journal = Journal()
            with journal.timed("read"):
                picture, mask = margins.read(piece), self._mask(piece.wide)
            pixels = load_pixels(picture, self.request.reading, ONE_THREAD, journal, mask)
            return work(_Tile(piece, picture, pixels, journal)), journal, picture.clipped

        stages: Counter[str] = Counter()
        whole, clipped = Journal(), 0.0
        futures = in_order(read_and_work, margins.pieces, task.workers.threads, ahead=_WINDOWS_PER_THREAD)
        with whole.timed("pass"), closing(futures):
            for (window, _), future in futures:
                outcome, journal, share = future.result()
                clipped += share * window[2] * window[3] / (self.shape[0] * self.shape[1])
                stages.update(journal.timings)
                yield outcome
                self._tiles_done += self._tiles_in(window)
                task.report_progress(self._tiles_done, self._passes * self._tiles_in((0, 0, *self.shape)))
        if clipped >= NOTICED_CLIPPING and CLIPPED not in task.journal.notices:
            task.journal.notices.append(CLIPPED)
        # The stages ran side by side, so the time that passed is shared out in proportion.
        for stage, seconds in stages.items():
            task.journal.add(stage, sum(whole.timings.values()) * seconds / stages.total())

    def _tiles_in(self, window: Window) -> int:
        rows, columns = self.tiled.tile_shape
        return -(-window[2] // rows) * -(-window[3] // columns)
