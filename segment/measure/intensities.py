"""The mean colour, Lab and stored values of each object, summed over the windows of an image."""

from typing import NamedTuple

import numpy as np

from segment.base.planes import Doubles, Planes, padded
from segment.base.workers import Workers
from segment.color.deep import DeepPixels
from segment.color.pixels import BytePixels, Pixels, kernel_dtype, shown_planes
from segment.color.spaces import convert
from segment.measure.region_properties import hex_colors, run_sums
from segment.measure.runs import Ints, Runs
from segment.measure.zones import Table

_LAB = "lab_l", "lab_a", "lab_b"


class WindowSums(NamedTuple):
    labels: Ints  # (runs,)
    sums: list[Doubles]  # (runs,) each: red, green and blue up to ``shown_white``; Lab; the stored channels
    shown_white: float


def window_sums(objects: Runs, pixels: Pixels, workers: Workers) -> WindowSums:
    """``objects`` are cropped to these pixels. Bands have no Lab, unless they are three of 8 bits."""
    pixels = pixels.measured or pixels
    if pixels.source_white is None and not (isinstance(pixels, BytePixels) and pixels.channels == 3):
        labels, bands = run_sums(objects, pixels, workers)
        no_lab = np.full((3, len(labels)), np.nan)
        return WindowSums(labels, [*shown_planes(bands, 255), *no_lab, *bands], pixels.shown_white)
    labels, colors = run_sums(objects, pixels, workers, _with_lab)
    if pixels.unscaled is None:
        black, white = pixels.levels.range if pixels.levels else (0, pixels.source_white or 255)
        stored = colors[: pixels.source_channels] * ((white - black) / 255)
        if black:
            stored += black * np.diff(objects.starts)[objects.labels >= 0]
    else:
        values = np.ascontiguousarray(pixels.unscaled, kernel_dtype(pixels.unscaled))
        stored = run_sums(objects, DeepPixels(values, values.shape[2], 1, 1, (0, 1)), workers)[1]
    return WindowSums(labels, [*colors, *stored], pixels.shown_white)


def _with_lab(planes: Planes) -> Planes:
    both = np.zeros((6, padded(planes.shape[1])), np.float32)
    both[:3, : planes.shape[1]] = both[3:, : planes.shape[1]] = planes
    convert(both[3:], "lab")
    return both


class Intensities:
    """The sums of one kind's objects."""

    def __init__(self, count: int) -> None:
        self._sums, self._shown_white = np.empty((0, count)), 0.0

    def add(self, window: WindowSums) -> None:
        if not len(self._sums):
            self._sums = np.zeros((len(window.sums), self._sums.shape[1]))
        for total, sums in zip(self._sums, window.sums, strict=True):
            np.add.at(total, window.labels, sums)
        self._shown_white = max(self._shown_white, window.shown_white)  # Each window of bands has its own.

    def columns(self, pixels: Doubles) -> Table:
        """color, lab_l to lab_b, and mean_0 and on."""
        rgb, lab, stored = np.split(self._sums / pixels, [3, 6])
        return {
            "color": hex_colors(np.nan_to_num(rgb * (255 / self._shown_white))),
            **dict(zip(_LAB, lab, strict=True)),
            **{f"mean_{channel}": means for channel, means in enumerate(stored)},
        }
