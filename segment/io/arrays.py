"""From the arrays that users have to ``Pixels``: the one place that checks shapes and dtypes."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segment.base.errors import InvalidValue
from segment.base.limits import LARGEST_VALUE, MAX_BANDS, MAX_CHANNELS
from segment.base.rules import ValueRange
from segment.base.workers import Workers, staggered_rows
from segment.color.deep import DeepPixels
from segment.color.opacity import faintness
from segment.color.pixels import BytePixels, Pixels, centres, copy_rows, kernel_dtype
from segment.color.ranges import (
    EIGHT_BITS,
    SIXTEEN_BITS,
    UNIT,
    Levels,
    Part,
    find_levels,
    to_unit,
    used_white,
)

Masks = Sequence[NDArray[Any]]

_PROBED_PIXELS = 15  # enough to guess the range; a wrong guess costs only a second pass
_CACHED_VALUES = 200_000


def as_array(source: Any, channel_axis: int = -1) -> NDArray[Any]:
    """A view of an array or a tensor, with the channels last."""
    try:
        array: NDArray[Any] = np.asanyarray(_detached(source) if hasattr(source, "detach") else source)
    except (TypeError, RuntimeError) as error:  # a tensor on another device, or of a type that NumPy lacks
        raise InvalidValue(f"the image cannot be read as an array: {error}") from error
    except ValueError:
        raise InvalidValue("the array's rows differ in length") from None
    return np.moveaxis(array, channel_axis, -1) if array.ndim == 3 and channel_axis != -1 else array


def _detached(tensor: Any) -> Any:
    """The tensor without gradients, and in a type that NumPy has."""
    return tensor.detach().float() if "bfloat16" in str(getattr(tensor, "dtype", "")) else tensor.detach()


def unmasked(array: NDArray[Any]) -> NDArray[np.bool_] | None:
    """(H, W): the pixels of a masked array that have all their channels. None for any other array."""
    if not hasattr(array, "mask"):
        return None
    return np.asarray(~np.atleast_3d(np.ma.getmaskarray(array)).any(axis=2))


def channel_order(channels: int, bgr: bool) -> list[int]:
    """Where an array keeps the channels that are counted from 0, red first."""
    return [2, 1, 0, 3][:channels] if bgr and channels in (3, 4) else list(range(channels))


def pixels_from_array(
    array: NDArray[Any],
    bands: bool,
    bgr: bool,
    workers: Workers,
    masks: Masks = (),
    value_range: ValueRange | None = None,
    model_range: ValueRange | None = None,
    most_bands: int = MAX_BANDS,
) -> Pixels:
    """Copy an (H, W) or (H, W, channels) array. Unless it holds ``bands``, channel 2 of 2 or 4 of 4 is alpha.

    Pixels count where none of the (H, W) ``masks`` is 0; the values of the others play no part.
    """
    values, masks = _checked(np.asarray(array), most_bands if bands else 4), list(masks)
    if (has_data := unmasked(array)) is not None:
        masks.append(has_data)
    alpha = None
    if not bands and values.shape[2] in (2, 4):
        values, alpha = values[..., :-1], values[..., -1]
        if alpha.dtype != np.uint8:
            masks.append(alpha > faintness([alpha]))
    if bgr and values.shape[2] in (3, 4):
        values = values[..., ::-1] if values.shape[2] == 3 else values[..., channel_order(4, bgr)]
    channels = values.shape[2] if bands else 3
    pixels: Pixels
    if values.dtype == np.uint8 and values.shape[2] in (1, 3):
        pixels = BytePixels.packed(values, channels, workers)
        if alpha is not None:  # The kernel compares 8-bit alpha in place, with no mask array.
            pixels.hide(alpha, workers, int(faintness([alpha])))
    elif bands:
        pixels = _band_pixels(values, masks, workers)
    else:
        pixels = _color_pixels(values, masks, workers, value_range, model_range)
    for mask in masks:
        pixels.hide(mask, workers)
    pixels.source_channels = values.shape[2]
    pixels.source_white = None if bands else 65535.0 if values.dtype == np.uint16 else 255.0
    return pixels


def _checked(array: NDArray[Any], most: int) -> NDArray[Any]:
    if array.dtype.kind not in "buif":
        raise InvalidValue(f"an image holds numbers, not {array.dtype}")
    if array.ndim not in (2, 3):
        raise InvalidValue(f"an image has shape (H, W) or (H, W, channels), not {array.shape}")
    if array.size == 0:
        raise InvalidValue(f"the image is empty: its shape is {array.shape}")
    array = np.atleast_3d(array)
    if array.shape[2] > most:
        if array.shape[0] <= most:
            remedy = "if the channels come first, pass channel_axis=0"
        elif most < MAX_BANDS:
            remedy = f"for up to {MAX_BANDS} bands, use space='bands'"
        else:
            remedy = "choose some of them with bands" if most < MAX_CHANNELS else "leave some out"
        raise InvalidValue(f"an image of shape {array.shape} has more than {most} channels; {remedy}")
    if array.dtype.kind == "b":
        return array.astype(np.uint8) * np.uint8(255)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def _color_pixels(
    values: NDArray[Any],
    masks: Masks,
    workers: Workers,
    given: ValueRange | None,
    recorded: ValueRange | None,
) -> Pixels:
    if values.dtype == np.uint16:
        return _scaled_pixels(values, masks, workers, None)[0]
    pixels, likely = None, _likely_range(values, masks)
    if likely and given is None and recorded in (None, likely):
        pixels, is_usual = _scaled_pixels(values, masks, workers, likely)
        if is_usual:  # `find_levels` would give the same range, so it is skipped.
            pixels.levels = Levels(likely, "usual")
            return pixels
    levels = find_levels(lambda: [Part(values, masks)], values.shape, given, recorded)
    if pixels is None or levels.range != likely:
        pixels = _scaled_pixels(values, masks, workers, levels.range)[0]
    pixels.levels, pixels.unscaled = levels, values.copy()  # The brightest may have been clipped.
    return pixels


def _likely_range(values: NDArray[Any], masks: Masks) -> ValueRange | None:
    """The range to try first, by the median of a few pixels along the diagonal."""
    rows, columns = (centres(side, _PROBED_PIXELS) for side in values.shape[:2])
    typical, is_float = np.sort(values[rows, columns, 0])[_PROBED_PIXELS // 2], values.dtype.kind == "f"
    if is_float and typical <= 1:
        return UNIT if typical > 0 else None
    return EIGHT_BITS if 0 < typical <= 255 and not (is_float and masks) else None


def _scaled_pixels(
    values: NDArray[Any], masks: Masks, workers: Workers, span: ValueRange | None
) -> tuple[Pixels, bool]:
    """The pixels, and whether the values are 8-bit levels or floats from 0 to 1. ``span`` is None for uint16."""
    black, white = span or SIXTEEN_BITS
    # 8-bit pictures in wider types are common, and give the very same result as the original.
    if black == 0 and (packed := BytePixels.rounded(values, 255 / white, workers, lossless=True)):
        return packed, True
    copied, low, high, finite = _copy(values, masks, workers, None if span == UNIT else span)
    if span is None:
        deep = DeepPixels(copied, 3, 255 / white, 255.0, (low, high))
        deep.shown_white = used_white(high * 255 / white, 255.0)
        return deep, False
    is_usual = span == UNIT and low >= 0 and 0 < high <= 1
    if low < 0 or high > 1:
        np.clip(copied, 0, 1, out=copied)
    is_unchanged = is_usual and finite is None and not masks
    packed = None if is_unchanged else BytePixels.rounded(copied, 255.0, workers, lossless=True)
    pixels = packed or DeepPixels(copied, 3, 255.0, 255.0, (max(low, 0), min(high, 1)))
    return _only_where(pixels, finite, workers), is_usual


def _band_pixels(values: NDArray[Any], masks: Masks, workers: Workers) -> Pixels:
    copied, low, high, finite = _copy(values, masks, workers)
    magnitude = max(-low, high)
    if magnitude > LARGEST_VALUE:
        raise InvalidValue(f"the bands reach {magnitude:g}, past {LARGEST_VALUE:g}; mask the no-data values")
    white = 1.0 if values.dtype.kind == "f" else 65535.0 if values.dtype.itemsize == 2 else 255.0
    pixels = DeepPixels(copied, values.shape[2], 1.0, white, (low, high))
    pixels.shown_white = high if high > 0 else white
    return _only_where(pixels, finite, workers)


def _only_where(pixels: Pixels, counted: NDArray[np.bool_] | None, workers: Workers) -> Pixels:
    if counted is not None:
        pixels.hide(counted, workers)
    return pixels


def _copy(
    values: NDArray[Any], masks: Masks, workers: Workers, span: ValueRange | None = None
) -> tuple[NDArray[Any], float, float, NDArray[np.bool_] | None]:
    """A contiguous copy with 0 where masked or not finite, its range, and which pixels are finite (or None).

    A ``span`` of values becomes 0 to 1.
    """
    copied = np.empty(values.shape, kernel_dtype(values))
    gaps = np.zeros(values.shape[:2], np.bool_)

    def fill(rows: slice) -> tuple[float, float, bool]:
        band = copy_rows(to_unit(values[rows], span) if span else values[rows], copied[rows])
        for mask in masks:
            band.reshape(-1, band.shape[2])[np.flatnonzero(mask[rows] == 0)] = 0
        low, high = float(band.min()), float(band.max())
        if math.isfinite(low + high):
            return low, high, False
        for channel in range(band.shape[2]):
            gaps[rows] |= ~np.isfinite(band[..., channel])
        band[gaps[rows]] = 0
        return float(band.min()), float(band.max()), True

    def fill_band(band: slice) -> list[tuple[float, float, bool]]:
        step = max(1, _CACHED_VALUES // values[0].size)  # The range is found while the copy is in the cache.
        return [fill(slice(top, min(top + step, band.stop))) for top in range(band.start, band.stop, step)]

    lows, highs, has_gaps = zip(*chain(*workers.map(fill_band, staggered_rows(values.shape))), strict=True)
    return copied, min(lows), max(highs), ~gaps if any(has_gaps) else None
