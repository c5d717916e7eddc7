"""Which values are black and white in float, signed and 32-bit images: one rule for files and arrays."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segment.base.errors import InvalidValue
from segment.base.rules import ValueRange

UNIT, EIGHT_BITS, SIXTEEN_BITS = (0.0, 1.0), (0.0, 255.0), (0.0, 65535.0)
UNUSED_RANGE = "value_range has no effect on unsigned samples of 8 or 16 bits"
_REMEDY = "say which values are black and white with value_range (--value-range BLACK,WHITE)"

_SAMPLED_PIXELS = 1 << 14  # more would find rarer extremes, and take longer to sort
_LEAST_SAMPLED_PIXELS = 1 << 11  # if a mask leaves fewer, the sample is taken again
_UNIT_OVERSHOOT = (-0.5, 2.0)  # resampling and gamut mapping push floats that are meant as 0 to 1 this far
_LEVEL_OVERSHOOT = 0.2  # and ringing takes levels this share of their peak beyond either end,
_SHARE_OVERSHOOTING = 0.1  # in at most this share of the samples
_LEAST_PEAK_LEVEL = 16  # fractions that peak below this are measurements, not dark 8-bit levels
_LEAST_SURE_PEAK = 1 << 14  # below this, 16-bit levels may as well be 10, 12 or 14-bit ones
_FILL_GAP = 20  # a no-data value lies this many times the data's spread away from it
_LEAST_SHADES = 16  # fewer distinct values are ids or flags, among which a gap means nothing
_SHARE_CLIPPED_QUIETLY = 0.01  # less would raise a notice for a few highlights
_SHARE_FAR_OUTSIDE = 0.25  # with this much far beyond a model's range, an image is on another scale


class Part(NamedTuple):
    """(rows, columns, channels) values at a place in their image. Pixels count where no mask is 0."""

    values: NDArray[Any]
    masks: Sequence[NDArray[Any]] = ()
    top: int = 0
    left: int = 0


class Levels(NamedTuple):
    """An image's black and white. A "guessed" range suits this image, but perhaps not the next of its kind.

    A "stretched" one is the image's own extent, which no other shares.
    "moot" is for an image that is black on any scale, or plainly an 8-bit picture beside a model of 0 to 1.
    """

    range: ValueRange
    source: Literal["given", "usual", "guessed", "stretched", "moot"]
    notices: tuple[str, ...] = ()

    def describe(self, dtype: np.dtype[Any]) -> tuple[str, ...]:
        text = f"{dtype.name} values scaled so that {self.range[0]:g} is black and {self.range[1]:g} white"
        return () if self.range == UNIT else (text,)


def used_white(peak: float, white: float) -> float:
    """The white of the bits that 16-bit samples use, as a camera of 12 leaves them; else ``white``, their own."""
    level = round(peak / white * SIXTEEN_BITS[1])
    return white * (2 ** level.bit_length() - 1) / SIXTEEN_BITS[1] if 0 < level < _LEAST_SURE_PEAK else white


def has_own_white(dtype: np.dtype[Any]) -> bool:
    return dtype.kind == "b" or (dtype.kind == "u" and dtype.itemsize <= 2)


def find_levels(
    parts: Callable[[], Iterable[Part]],
    shape: tuple[int, ...],
    given: ValueRange | None,
    recorded: ValueRange | None,
) -> Levels:
    """An (H, W, ...) image's levels, from an even sample of its counted pixels that does not depend on the parts.

    The user's `given` range comes first, and then the one that a model has `recorded`.
    """
    if given:
        return Levels(given, "given")
    pixels = _sample(parts, shape)
    low, high = (float(pixels.min()), float(pixels.max())) if pixels.size else (0.0, 0.0)
    is_float = pixels.dtype.kind == "f"
    if low == high == 0:
        return Levels(recorded, "given") if recorded else Levels(UNIT if is_float else EIGHT_BITS, "moot")
    if is_float and low >= 0 and high <= 1 and recorded in (None, UNIT):
        return Levels(UNIT, "usual")
    values = np.sort(pixels.astype(np.float64), axis=None)
    usual = _usual_levels(values[values != 0], is_float)
    if recorded:
        levels = _under_model(values, usual, recorded)
    elif _has_fill(values, usual) or (usual is None and pixels.shape[1] > 1):
        raise InvalidValue(
            f"its {pixels.dtype} values run from {low:g} to {high:g}, so their range is unclear; "
            f"{_REMEDY}, mask any no-data value, or use space='bands'"
        )
    else:
        levels = usual or _stretched(values)
    black, white = levels.range
    if (clipped := float(np.mean((values < black) | (values > white)))) > _SHARE_CLIPPED_QUIETLY:
        notice = f"{clipped:.0%} of the values are clipped to {black:g} to {white:g}; to keep them, {_REMEDY}"
        return levels._replace(notices=(notice,))
    return levels


def to_unit(values: NDArray[Any], value_range: ValueRange) -> NDArray[np.float32]:
    """A float32 copy from 0 to 1, clipped, with NaN for whatever is not finite."""
    black, white = value_range
    with np.errstate(over="ignore", invalid="ignore"):
        exact = values.astype(np.promote_types(values.dtype, np.float32), copy=False)
        scaled: NDArray[np.float32] = ((exact - black) / (white - black)).astype(np.float32, copy=False)
    np.clip(scaled, 0, 1, out=scaled)
    if values.dtype.kind == "f":
        np.copyto(scaled, np.nan, where=np.isinf(values))
    return scaled


def recorded_range(levels: Levels | None) -> ValueRange | None:
    """The range that a model of this image records, and applies to other images."""
    return None if levels is None or levels.source == "moot" else levels.range


def agreed_range(ranges: Iterable[ValueRange | None]) -> ValueRange | None:
    """The one range of the images that make a model; None if none of them has any."""
    found = sorted({value_range for value_range in ranges if value_range})
    if len(found) > 1:
        raise InvalidValue(
            f"the images are on different scales, such as {_words(found[0])} and {_words(found[-1])}, "
            f"and one model needs one; {_REMEDY}, or use space='bands'"
        )
    return found[0] if found else None


def range_setting(ranges: Iterable[ValueRange | None]) -> dict[str, Any]:
    """What a model keeps of its images' ranges."""
    agreed = agreed_range(ranges)
    return {"value_range": agreed and list(agreed)}


def check_levels(levels: Levels | None, recorded: ValueRange | None, may_guess: bool) -> None:
    """Refuse an image whose scale was found without regard to the model, and may not be that of its others."""
    if levels is None or levels.source in ("given", "moot") or levels.range == recorded:
        return
    if recorded:
        raise _other_scale(recorded)
    if levels.source == "stretched" or (levels.source == "guessed" and not may_guess):
        raise InvalidValue(f"the image's range is unclear, and the model has none to go by; {_REMEDY}")


def _sample(parts: Callable[[], Iterable[Part]], shape: tuple[int, ...]) -> NDArray[Any]:
    """(N, channels): the counted pixels at an even stride in row order. The stride shrinks if few are counted."""
    stride = max(1, shape[0] * shape[1] // _SAMPLED_PIXELS)
    while True:
        while math.gcd(stride, shape[1]) > 1:  # or some columns would stand for all
            stride -= 1
        pixels = np.concatenate([_sample_part(part, shape[1], stride) for part in parts()])
        if stride == 1 or len(pixels) >= _LEAST_SAMPLED_PIXELS:
            return pixels
        stride = max(1, stride * max(len(pixels), 16) // _SAMPLED_PIXELS)


def _sample_part(part: Part, image_width: int, stride: int) -> NDArray[Any]:
    height, width, _ = part.values.shape
    first = -((part.top + np.arange(height)) * image_width + part.left) % stride
    candidates = first[:, None] + np.arange(0, width, stride)
    inside = candidates < width
    rows, columns = np.nonzero(inside)[0], candidates[inside]
    for mask in part.masks:
        counted = mask[rows, columns] != 0
        rows, columns = rows[counted], columns[counted]
    pixels: NDArray[Any] = part.values[rows, columns]
    finite = np.isfinite(pixels)
    return pixels if finite.all() else pixels[finite.all(axis=1)]


def _extent(ordered: NDArray[Any]) -> ValueRange:
    """The ends of sorted values, less a few: a thousandth, or in a small image up to a hundredth."""
    few = max(len(ordered) // 1000, min(len(ordered) // 100, 64))
    return float(ordered[few]), float(ordered[-1 - few])


def _usual_levels(ordered: NDArray[Any], is_float: bool) -> Levels | None:
    """The customary range that fits sorted values. They exclude 0, which is black in all of them."""
    low, high = _extent(ordered)
    bulk = ordered[(low <= ordered) & (ordered <= high)]
    is_whole = bool((bulk == np.rint(bulk)).all())
    if is_float and _UNIT_OVERSHOOT[0] <= low and high <= (1 if is_whole else _UNIT_OVERSHOOT[1]):
        return Levels(UNIT, "usual")
    if low < -_LEVEL_OVERSHOOT * high or not (is_whole or high >= _LEAST_PEAK_LEVEL):
        return None
    for usual in (EIGHT_BITS, SIXTEEN_BITS):
        most = usual[1] * (1 if is_whole else 1 + _LEVEL_OVERSHOOT)
        if high <= most and np.mean((bulk < 0) | (bulk > usual[1])) <= _SHARE_OVERSHOOTING:
            return Levels(usual, "guessed" if usual == SIXTEEN_BITS and high < _LEAST_SURE_PEAK else "usual")
    return None


def _has_fill(ordered: NDArray[Any], usual: Levels | None) -> bool:
    """Whether one end is a single value so far from the rest that it looks like undeclared no-data."""
    low, high = _extent(ordered)
    rest = ordered[(low < ordered) & (ordered < high)]
    if (usual and usual.range == UNIT) or np.count_nonzero(np.diff(rest)) < _LEAST_SHADES:
        return False
    if low < 0 and rest[0] - low > _FILL_GAP * (high - rest[0]):
        return True
    # Saturated 16-bit levels lie far above the rest too, and are data.
    is_beyond_levels = usual is None or rest[-1] <= _UNIT_OVERSHOOT[1]
    return bool(is_beyond_levels and high - rest[-1] > _FILL_GAP * (rest[-1] - low))


def _stretched(ordered: NDArray[Any]) -> Levels:
    """One band of measurements has no colour to get wrong, so its own extent will do."""
    low, high = _extent(ordered)
    if low == high:
        low, high = float(ordered[0]), float(ordered[-1])
    return Levels((low, high if high > low else low + max(1, abs(low))), "stretched")


def _under_model(values: NDArray[Any], usual: Levels | None, recorded: ValueRange) -> Levels:
    black, white = recorded
    own, is_whole = usual and usual.range, bool((values == np.rint(values)).all())
    if (recorded, own, is_whole) == (UNIT, EIGHT_BITS, True):
        return Levels(EIGHT_BITS, "moot")
    far_outside = np.mean((values < 2 * black - white) | (values > 2 * white - black))
    if far_outside > _SHARE_FAR_OUTSIDE or (own == UNIT and not is_whole and white - black >= EIGHT_BITS[1]):
        raise _other_scale(recorded)
    return Levels(recorded, "given")


def _other_scale(recorded: ValueRange) -> InvalidValue:
    return InvalidValue(
        f"the model was fitted to values from {_words(recorded)}, and the image seems to be on another scale; "
        f"{_REMEDY}"
    )


def _words(value_range: ValueRange) -> str:
    return f"{value_range[0]:g} to {value_range[1]:g}"
