"""An image that is being painted, and the pictures of it that the page asks for."""

import threading
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import cv2
import numpy as np
from isal.isal_zlib import crc32
from numpy.typing import NDArray

from segment.base.errors import InvalidValue
from segment.base.journal import Journal
from segment.base.planes import Bytes, Planes
from segment.base.request import Request
from segment.base.settings import Fitting, Reading
from segment.base.workers import ONE_THREAD, Workers, spans
from segment.color.painting import class_mask
from segment.color.pixels import centres
from segment.color.spaces import convert
from segment.cutout.layers import with_alpha
from segment.io.annotations.label_pictures import read_labels
from segment.io.encoding import jpeg, plain_png
from segment.model.color_model import ColorModel
from segment.model.learning.labelled_samples import Samples, sample_labels
from segment.model.learning.pyramid import FeaturePyramid
from segment.model.posterior import grey_levels
from segment.model.segmentation import Segmentation
from segment.paint.brush import UNPAINTED
from segment.run.folder.fingerprints import fingerprint
from segment.run.inputs import Input
from segment.run.runner import segment_source
from segment.run.sources.source import WholeImage
from segment.run.task import Task
from segment_kernels.classify import UNCOUNTED

Shade = int | str | None  # what a view shows in grey: a class's probability, "doubt", or nothing

MOST_PIXELS = 200_000_000  # an open image takes some 15 bytes for each
MOST_SHOWN = 1 << 23  # points in one view: enough for a 4K screen
# More points make a draft sharper and its shares steadier, but the answer to a stroke slower.
_DRAFT_POINTS, _SHARE_POINTS = 250_000, 16_000
_POINTS_AT_A_TIME = 4000  # their features stay in the cache
_REQUEST = Request(reading=Reading(max_pixels=MOST_PIXELS))


class ScreenWindow(NamedTuple):
    """A part of an image, and the grid of points at which it is shown."""

    x: int
    y: int
    width: int
    height: int
    columns: int
    rows: int

    def grid(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        return self.y + centres(self.height, self.rows), self.x + centres(self.width, self.columns)

    def of(self, values: Bytes) -> Bytes:
        rows, columns = self.grid()
        return values.take(rows, axis=0).take(columns, axis=1)

    def thinned(self, points: int) -> "ScreenWindow":
        share = min(1.0, (points / (self.columns * self.rows)) ** 0.5)
        return self._replace(columns=max(1, int(self.columns * share)), rows=max(1, int(self.rows * share)))


class View(NamedTuple):
    """What a model finds in the part of an image that the page shows."""

    window: ScreenWindow
    planes: list[Bytes]  # the labels, and then the shade if there is one
    counts: NDArray[np.int64]  # of each label, in the whole image


def shaded(probabilities: Planes, shade: Shade) -> Bytes:
    if isinstance(shade, int):
        return grey_levels(probabilities[shade])
    # The lead of the best class over all the others together: a tie is full doubt.
    return grey_levels(np.clip(2 - 2 * probabilities.max(axis=0), 0, 1))


class FeatureGrid:
    """The features at a window's points. They depend on no model, so a new one predicts from them at once."""

    def __init__(self, photo: "Photograph", window: ScreenWindow, workers: Workers) -> None:
        ys, xs = (places.ravel() for places in np.meshgrid(*window.grid(), indexing="ij"))
        self.window, pyramid = window, photo.keep_features()

        def features(span: slice) -> Planes:
            size = span.stop - span.start
            stored = photo.pixels.take(ys[None, span], xs[None, span]).planes(slice(0, size))
            return np.concatenate([convert(stored, Fitting.space)[:, :size], pyramid.at(ys[span], xs[span])])

        self._chunks = workers.map(features, spans(len(ys), _POINTS_AT_A_TIME))

    def predicted(self, model: ColorModel, shade: Shade, workers: Workers) -> list[Bytes]:
        def predict(chunk: Planes) -> list[Bytes]:
            probabilities = np.nan_to_num(model.sample_probabilities(chunk), copy=False)
            labels = np.where(np.isnan(chunk[0]), UNCOUNTED, probabilities.argmax(axis=0)).astype(np.uint8)
            return [labels] if shade is None else [labels, shaded(probabilities, shade)]

        return [np.concatenate(parts) for parts in zip(*workers.map(predict, self._chunks), strict=True)]


class Photograph:
    def __init__(self, image: Input, workers: Workers) -> None:
        self.name, self._threads = image.name, workers.threads
        self.file_fingerprint = fingerprint(image.path)
        self._task = Task(image, _REQUEST, workers)
        self.pixels = WholeImage(self._task).pixels()
        self.shape = self.pixels.shape
        self.whole = ScreenWindow(0, 0, *self.shape[::-1], *self.shape[::-1])
        self._drafted: FeatureGrid | None = None
        self._result: Segmentation | None = None
        self._drafting, self._labelling = threading.Lock(), threading.Lock()

    def keep_features(self) -> FeaturePyramid:
        """Keep the image's feature pyramid. It depends on no model, so every new model reuses it."""
        pyramid = FeaturePyramid.of(self.pixels, Fitting.space, Workers(self._threads))
        self.pixels.kept_features = pyramid
        return pyramid

    @cached_property
    def _rgb(self) -> Bytes:
        return self.pixels.rgb(Workers(self._threads))

    @cached_property
    def pixel_fingerprint(self) -> str:
        return f"{self.shape[1]}x{self.shape[0]}-{crc32(np.ascontiguousarray(self._rgb).data):08x}"

    @cached_property
    def _share_points(self) -> FeatureGrid:
        return FeatureGrid(self, self.whole.thinned(_SHARE_POINTS), Workers(self._threads))

    def window(self, numbers: list[Any]) -> ScreenWindow:
        """From a request's numbers."""
        if [type(number) for number in numbers] != [int] * len(ScreenWindow._fields):
            raise InvalidValue("a window is six whole numbers")
        x, y, width, height, columns, rows = window = ScreenWindow(*numbers)
        fits = 0 <= x <= self.shape[1] - width and 0 <= y <= self.shape[0] - height
        if not (fits and 0 < columns <= width and 0 < rows <= height):
            raise InvalidValue("the window does not lie in the image")
        return window.thinned(MOST_SHOWN)

    def picture(self, window: ScreenWindow) -> tuple[bytes, str]:
        """A file and its type. Where single pixels can be told apart, they are exact."""
        part = self._rgb[window.y : window.y + window.height, window.x : window.x + window.width]
        if part.shape[:2] == (window.rows, window.columns):
            return plain_png(part), "image/png"
        small = cv2.resize(part, (window.columns, window.rows), interpolation=cv2.INTER_AREA)
        return jpeg(np.asarray(small, np.uint8)), "image/jpeg"

    def samples(self, strokes: Bytes) -> Samples:
        picture = read_labels(strokes, self.shape, self.name, MOST_PIXELS)
        self.keep_features()
        return sample_labels(self.name, self.pixels, picture, Fitting.space, True, ONE_THREAD)

    def prepare(self, window: ScreenWindow) -> tuple[FeatureGrid, FeatureGrid]:
        """The points of a draft and of its shares. The page asks while the pen is still down."""
        with self._drafting:
            if self._drafted is None or self._drafted.window != window.thinned(_DRAFT_POINTS):
                self._drafted = FeatureGrid(self, window.thinned(_DRAFT_POINTS), Workers(self._threads))
            return self._drafted, self._share_points

    def draft(self, model: ColorModel, window: ScreenWindow, shade: Shade, workers: Workers) -> View:
        """An approximate view, at a cost that does not grow with the image."""
        points, share_points = self.prepare(window)
        counts = np.bincount(share_points.predicted(model, None, workers)[0], minlength=256)
        return View(points.window, points.predicted(model, shade, workers), counts)

    def result(self, model: ColorModel, workers: Workers) -> Segmentation:
        """The exact result, as ``segment run`` would give it."""
        with self._labelling:
            if self._result is None or self._result.model is not model:
                self.keep_features()
                task = replace(self._task, workers=workers, journal=Journal())
                self._result = segment_source(WholeImage(task, self.pixels), model)
            return self._result

    def exact(self, model: ColorModel, window: ScreenWindow, shade: Shade, workers: Workers) -> View:
        result, (rows, columns) = self.result(model, workers), window.grid()
        planes = [window.of(result.labels)]
        if shade is not None:
            bands = workers.map(
                lambda band: shaded(result.posterior.sampled(rows[band], columns), shade),
                spans(len(rows), 16),
            )
            planes.append(np.concatenate(bands))
        return View(window, planes, result.counts)

    def cutout(self, model: ColorModel, label: int, strokes: Bytes, workers: Workers) -> bytes:
        """Painted pixels are as painted, whatever the model makes of them."""
        labels = np.where(strokes == UNPAINTED, self.result(model, workers).labels, strokes)
        return plain_png(with_alpha(self._rgb, class_mask(labels, label)))
