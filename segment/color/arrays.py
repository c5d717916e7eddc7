"""From the arrays that users have to ``Pixels``: the one place that judges shapes, dtypes and ranges."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from segment.color.deep import DeepPixels
from segment.color.pixels import BytePixels, Pixels, copy_rows, kernel_dtype
from segment.errors import SegmentError
from segment.io.limits import MAX_BANDS
from segment.workers import Workers, row_spans

LARGEST_VALUE = 1e12  # squares and their weighted sums must fit float32
_OVERSHOOT = 0.25  # resampling and sharpening leave floats a little outside 0 to 1


def pixels_from_array(array: NDArray[Any], bands: bool, bgr: bool, workers: Workers) -> Pixels:
    """Copy an (H, W) or (H, W, channels) array. Unless it holds ``bands``, channel 2 of 2 or 4 of 4 is alpha."""
    hidden = np.ma.getmaskarray(array) if hasattr(array, "mask") else None
    values = _checked(np.asarray(array), bands)
    alpha = None
    if not bands and values.shape[2] in (2, 4):
        values, alpha = values[..., :-1], values[..., -1]
    if bgr and values.shape[2] in (3, 4):
        values = values[..., ::-1] if values.shape[2] == 3 else values[..., [2, 1, 0, 3]]
    channels = values.shape[2] if bands else 3
    pixels: Pixels
    if values.dtype == np.uint8 and values.shape[2] in (1, 3):
        pixels = packed = BytePixels((values.shape[0], values.shape[1]), channels)
        workers.map(lambda rows: packed.pack(rows, values[rows]), row_spans(values.shape))
    else:
        pixels = _band_pixels(values, workers) if bands else _color_pixels(values, workers)
    if alpha is not None:
        pixels.hide(alpha if alpha.dtype == np.uint8 else alpha > 0, workers)
    if hidden is not None:
        pixels.hide(np.asarray(~np.atleast_3d(hidden).any(axis=2)), workers)
    return pixels


def _checked(array: NDArray[Any], bands: bool) -> NDArray[Any]:
    if array.dtype.kind not in "buif":
        raise SegmentError(f"an image holds numbers, not {array.dtype}")
    if array.ndim not in (2, 3):
        raise SegmentError(f"an image has shape (H, W) or (H, W, channels), not {array.shape}")
    if array.size == 0:
        raise SegmentError(f"the image is empty: its shape is {array.shape}")
    array = np.atleast_3d(array)
    most = MAX_BANDS if bands else 4
    if array.shape[2] > most:
        if array.shape[0] <= most:
            remedy = "if the channels come first, pass np.moveaxis(image, 0, -1)"
        else:
            remedy = "choose some of them" if bands else f"for up to {MAX_BANDS} bands, use space='bands'"
        raise SegmentError(f"an image of shape {array.shape} has more than {most} channels; {remedy}")
    if array.dtype.kind == "b":
        return array.astype(np.uint8) * np.uint8(255)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def _color_pixels(values: NDArray[Any], workers: Workers) -> Pixels:
    full_scale = {"f": 1}.get(values.dtype.kind, 65535 if values.dtype == np.uint16 else 255)
    # 8-bit pictures in wider types are common, and give the very same result as the original.
    if (packed := BytePixels.rounded(values, 255 / full_scale, workers, lossless=True)) is not None:
        return packed
    if values.dtype.kind != "f" and values.dtype != np.uint16:
        raise SegmentError(
            f"the {values.dtype} image runs from {values.min()} to {values.max()}, so its depth is unclear; "
            "convert it to uint8 or uint16, or use space='bands'"
        )
    copied, low, high, finite = _copy(values, workers)
    if values.dtype.kind == "f" and (low < 0 or high > 1):
        if low < -_OVERSHOOT or high > 1 + _OVERSHOOT:
            whole = copied if finite is None else np.where(finite[..., None], copied, 0)
            if (packed := BytePixels.rounded(whole, 1.0, workers, lossless=True)) is not None:
                return _only_where(packed, finite, workers)
            raise SegmentError(
                f"a float image runs from 0 to 1, but this one runs from {low:g} to {high:g}; "
                "divide it by its full scale (such as 255), or use space='bands'"
            )
        np.clip(copied, 0, 1, out=copied)
        low, high = max(low, 0), min(high, 1)
    return _only_where(DeepPixels(copied, 3, 255 / full_scale, 255.0, (low, high)), finite, workers)


def _band_pixels(values: NDArray[Any], workers: Workers) -> Pixels:
    copied, low, high, finite = _copy(values, workers)
    magnitude = max(-low, high)
    if magnitude > LARGEST_VALUE:
        raise SegmentError(
            f"the bands reach {magnitude:g}, past {LARGEST_VALUE:g}; set no-data values to NaN"
        )
    white = 1.0 if values.dtype.kind == "f" else 65535.0 if values.dtype.itemsize == 2 else 255.0
    return _only_where(DeepPixels(copied, values.shape[2], 1.0, white, (low, high)), finite, workers)


def _only_where(pixels: Pixels, counted: NDArray[np.bool_] | None, workers: Workers) -> Pixels:
    if counted is not None:
        pixels.hide(counted, workers)
    return pixels


def _copy(
    values: NDArray[Any], workers: Workers
) -> tuple[NDArray[Any], float, float, NDArray[np.bool_] | None]:
    """A contiguous copy, the range of its finite values, and which pixels are finite (None if all are)."""
    copied = np.empty(values.shape, kernel_dtype(values))
    gaps = np.zeros(values.shape[:2], np.bool_)

    def fill(rows: slice) -> tuple[float, float, bool]:
        band = copy_rows(values[rows], copied[rows])
        low, high = float(band.min()), float(band.max())
        if np.isfinite([low, high]).all():
            return low, high, False
        for channel in range(band.shape[2]):
            gaps[rows] |= ~np.isfinite(band[..., channel])
        band[gaps[rows]] = 0
        return float(band.min()), float(band.max()), True

    lows, highs, has_gaps = zip(*workers.map(fill, row_spans(values.shape, 1 << 16)), strict=True)
    return copied, min(lows), max(highs), ~gaps if any(has_gaps) else None
