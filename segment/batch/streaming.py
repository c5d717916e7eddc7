"""TIFF files too large for memory: one pass over the tiles to count their colours, and one to label them."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from segment.batch.inputs import Input
from segment.batch.jobs import Interrupted
from segment.batch.outputs import Outputs
from segment.batch.scheduling import Watcher, in_order
from segment.color.histogram import ExactHistogram, Histogram, HistogramPool
from segment.color.masks import MaskRule, check_mask_shape, read_mask
from segment.color.pixels import BytePixels, Pixels
from segment.color.sources import NOTHING_COUNTED, load_pixels
from segment.context import Context, timed
from segment.errors import SegmentError
from segment.io.images import Picture
from segment.io.tiles import TiledImage, TiledWriter, open_tiled
from segment.model import ColorModel, apply_model
from segment.models.evidence import ColorEvidence, Labeller, paint_table
from segment.reports.layers import Layer, layer_groups
from segment.result import Segmentation, palette_of
from segment_kernels.classify import UNCOUNTED

if TYPE_CHECKING:
    from segment.io.tiff import Window

Outcome = TypeVar("Outcome")

_REDUCED_SIDE = 1200
_WINDOWS_PER_THREAD = 2


class _Labelled(NamedTuple):
    counts: NDArray[np.int64]
    unfamiliar: int
    encoded: list[list[bytes]]  # the tiles of each layer
    sample: Picture


@contextmanager
def open_stream(
    image: Input, context: Context, least_pixels: int, watcher: Watcher | None
) -> Iterator["Stream | None"]:
    """The file as a stream if it is a TIFF of at least that many pixels, and otherwise None."""
    options = context.options
    with ExitStack() as stack:
        with timed(context.timings, "read"):
            tiled = open_tiled(image.path, bands=options.space == "bands", min_pixels=least_pixels)
        yield Stream(image.name, stack.enter_context(tiled), context, watcher, stack) if tiled else None


class Stream:
    def __init__(
        self, name: str, tiled: TiledImage, context: Context, watcher: Watcher | None, stack: ExitStack
    ) -> None:
        self.shape, self._name, self._tiled = tiled.shape, name, tiled
        self._context, self._watcher = context, watcher
        self._done, self._total = 0, self._tiles((0, 0, *tiled.shape))
        options = context.options
        spatial = {
            "smooth": options.smooth,
            "min_area": options.min_area,
            "scribbles": options.scribbles is not None,
        }
        self.refuse(option for option, used in spatial.items() if used)
        self._mask = self._open_mask(stack)
        context.notices.extend(tiled.notices)

    def refuse(self, wanted: Iterable[str]) -> None:
        for what in wanted:
            raise SegmentError(
                f"{what} needs the whole image in memory, and this one is streamed; leave it out, "
                f"or raise --stream-pixels above {self.shape[0] * self.shape[1]:,}"
            )

    def histogram(self, passes: int = 1) -> Histogram:
        """Count the colours. ``passes`` says how many the progress should expect in all."""
        self._total *= passes

        def count(picture: Picture, pixels: Pixels, context: Context, window: "Window") -> Histogram:
            with timed(context.timings, "histogram"):
                return pixels.histogram(context.workers)

        pool = HistogramPool()
        self._pass(count, lambda window, histogram: pool.add(histogram))
        with timed(self._context.timings, "histogram"):
            return pool.total()

    def label(
        self,
        model: ColorModel,
        histogram: Histogram | None,
        layers: list[Layer],
        outputs: Outputs | None,
        shown: bool,
    ) -> tuple[NDArray[np.int64], int, Segmentation]:
        """Write the layers. Returns the label counts, the unfamiliar pixels, and the result for a reduced copy.

        Unless that will be ``shown``, it is a single pixel.
        """
        options, step = self._context.options, -(-max(self.shape) // (_REDUCED_SIDE if shown else 1))
        table, unfamiliar = None, 0
        if isinstance(histogram, ExactHistogram):
            labeller = Labeller(model.mixture, model.space, options.min_confidence, options.reject_unfamiliar)
            with timed(self._context.timings, "labelling"):
                table, unfamiliar = labeller.table(histogram, self._context.workers)
        counts = np.zeros(256, np.int64)
        writers: dict[Layer, TiledWriter] = {}
        samples: dict[int, list[Picture]] = {}

        def label(picture: Picture, pixels: Pixels, context: Context, window: "Window") -> _Labelled:
            with timed(context.timings, "labelling"):
                if table is not None and isinstance(pixels, BytePixels):
                    labels = paint_table(pixels, table, context.workers)
                    result = Segmentation(
                        labels, model, ColorEvidence(pixels, model.mixture, model.space), 0, context
                    )
                else:
                    result = apply_model(model, pixels, context)
                found = result.counts
            with timed(context.timings, "write"):
                groups = layer_groups(result, layers, context.workers)
                encoded = {
                    layer: writers[layer].encode(values()) for group in groups for layer, values in group
                }
            grid = slice(-window[0] % step, None, step), slice(-window[1] % step, None, step)
            sample = Picture(picture.array[grid].copy(), counted=result.labels[grid] != UNCOUNTED)
            return _Labelled(found, result.unfamiliar_pixels, [encoded[layer] for layer in layers], sample)

        def gather(window: "Window", labelled: _Labelled) -> None:
            nonlocal unfamiliar
            counts[:] += labelled.counts
            unfamiliar += labelled.unfamiliar
            samples.setdefault(window[0], []).append(labelled.sample)
            for writer, tiles in zip(writers.values(), labelled.encoded, strict=True):
                writer.write(window, tiles)

        with ExitStack() as stack:
            for layer in layers:
                assert outputs is not None
                path = stack.enter_context(outputs.writing(layer.path(self._name, ".tif")))
                palette = palette_of(model) if layer.kind == "segmented" else None
                nodata = UNCOUNTED if layer.kind in ("segmented", "labels") else None
                writers[layer] = stack.enter_context(
                    TiledWriter(path, self._tiled, palette=palette, nodata=nodata)
                )
            self._pass(label, gather)
            if not counts[:UNCOUNTED].any():
                raise SegmentError(NOTHING_COUNTED)
        return counts, unfamiliar, self._reduced_result(model, list(samples.values()))

    def _reduced_result(self, model: ColorModel, rows: list[list[Picture]]) -> Segmentation:
        array = np.vstack([np.hstack([sample.array for sample in row]) for row in rows])
        counted = np.vstack([np.hstack([np.asarray(sample.counted) for sample in row]) for row in rows])
        context = self._context.with_options(mask=None, ignore=None)
        return apply_model(
            model, load_pixels(Picture(array, self._tiled.applied, (), counted), context), context
        )

    def _pass(
        self,
        work: Callable[[Picture, Pixels, Context, "Window"], Outcome],
        gather: Callable[["Window", Outcome], None],
    ) -> None:
        """Work on each window in threads, and gather the outcomes in order."""
        options = self._context.options

        def task(window: "Window") -> tuple[Outcome, dict[str, float]]:
            context = Context(replace(options, threads=1, mask=self._mask(window)))
            with timed(context.timings, "read"):
                picture = self._tiled.read(window)
            return work(picture, load_pixels(picture, context), context, window), context.timings

        stages: Counter[str] = Counter()
        elapsed: dict[str, float] = {}
        futures = in_order(
            task, self._tiled.windows, self._context.workers.threads, ahead=_WINDOWS_PER_THREAD
        )
        with timed(elapsed, "pass"), closing(futures):
            for window, future in futures:
                outcome, timings = future.result()
                gather(window, outcome)
                stages.update(timings)
                self._done += self._tiles(window)
                if self._watcher:
                    self._watcher.tiles(self._name, self._done, self._total)
                    if self._watcher.stopping.is_set():
                        raise Interrupted
        # The stages ran side by side, so the time that passed is shared out in proportion.
        for stage, seconds in stages.items():
            share = sum(elapsed.values()) * seconds / stages.total()
            self._context.timings[stage] = self._context.timings.get(stage, 0.0) + share

    def _tiles(self, window: "Window") -> int:
        rows, columns = self._tiled.tile_shape
        return -(-window[2] // rows) * -(-window[3] // columns)

    def _open_mask(self, stack: ExitStack) -> Callable[["Window"], Any]:
        options = self._context.options
        if options.mask is None:
            return lambda window: None
        tiled = (
            open_tiled(options.mask, min_pixels=0) if isinstance(options.mask, str | os.PathLike) else None
        )
        if tiled is None:
            whole = read_mask(options.mask, self.shape, options.max_pixels)
            return lambda window: whole[window[0] : window[0] + window[2], window[1] : window[1] + window[3]]
        streamed = stack.enter_context(tiled)
        check_mask_shape(streamed.shape, self.shape)
        rule = MaskRule.of(map(streamed.read, streamed.windows))
        return lambda window: rule.apply(streamed.read(window))
