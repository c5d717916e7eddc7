"""Label pictures as their tools save them. Which class a value means is for the ``Legend`` of the whole set."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segment.base.errors import InvalidValue
from segment.base.wording import listing
from segment.io.annotations.ids import SAME_PAINT, Ids, as_bytes, read_ids
from segment.io.annotations.label_map import LabelMap, label_map_for
from segment.io.images import is_picture

Numbers = NDArray[np.int64]

NONE = -1  # no number, no colour, or not labelled
GREY = 0x010101  # A level times this is that grey as 0xRRGGBB.
WHITE = 255
WHITES = (WHITE, 65535)
# A picture has soft edges if it has more values than this, and most of them lie in runs shorter than that on average.
_MOST_HARD_VALUES, _SHORT_RUN = 8, 2.5
_LEAST_SOLID_SHARE = 1e-3  # of a soft picture's pixels. Less would keep smaller classes, and more noise too.
_LONG_RUN = 12  # longer than JPEG's blocks, so that no ringing passes for an id
# Resizing leaves *steps*: runs of up to _STEP_RUN pixels between a lower id and a higher one.
_STEP_RUN = 4
_LEAST_STEPS = 0.6  # the share of a value's runs that must be steps for it to be a blend
_LEAST_BLEND_RUNS = 10  # With fewer steps, the value could be a tiny object between two others.
_LEAST_LINED = (
    0.5  # A fringe has this many steps for each border that skips an id; blending leaves few such borders.
)


class Value(NamedTuple):
    """What some pixels hold: a number, a colour as 0xRRGGBB or, in a palette picture, both."""

    number: int
    color: int
    is_exact: bool = True  # else it is the commonest shade of a paint

    @property
    def is_ground(self) -> bool:
        """Whether it is 0, or black."""
        return self.number == 0 or (self.number == NONE and self.color == 0)


class LabelPicture(NamedTuple):
    """Runs of pixels in row order."""

    values: list[Value]
    codes: Numbers  # each run's place in ``values``, or NONE where it is transparent or a blend
    lengths: Numbers
    shape: tuple[int, int]
    blends: frozenset[Value] = frozenset()  # the values that seem to come of resizing
    fringes: frozenset[Value] = frozenset()  # real classes whose value resizing also left along borders
    channels: int = 0  # if it had one for each class
    label_map: LabelMap = ()

    @property
    def areas(self) -> Numbers:
        """Of each value."""
        return np.bincount(self.codes + 1, self.lengths, len(self.values) + 1)[1:].astype(np.int64)

    def spread(self, table: NDArray[Any]) -> NDArray[Any]:
        """Each pixel's entry in a table that has one for each value, and lastly one for NONE."""
        return np.repeat(table[self.codes], self.lengths)


def void_id(values: Iterable[Value]) -> int | None:
    """Among the ids of objects: 255 or 65535, if it lies far above the rest, as round the objects of Pascal VOC."""
    numbers = sorted({0, *(value.number for value in values)})
    steps = np.diff(numbers)
    is_void = numbers[-1] in WHITES and len(steps) > 1 and steps[-1] > 2 * steps[:-1].max()
    return numbers[-1] if is_void else None


def color_gap(first: Any, second: Any) -> Any:
    """The largest difference in any channel between colours written as 0xRRGGBB."""
    return np.max([np.abs((first >> shift & 255) - (second >> shift & 255)) for shift in (0, 8, 16)], axis=0)


def read_labels(source: Any, shape: tuple[int, int], image: str, max_pixels: int) -> LabelPicture:
    """The labels of the ``image`` of that shape. Errors name the file."""
    which = f"the labels {Path(source).name}" if isinstance(source, str | os.PathLike) else "the labels"
    try:
        ids = read_ids(source, max_pixels, shape)
        if (given := ids.stored.shape[:2]) != shape:
            raise InvalidValue(
                f"they are {given[1]} x {given[0]} pixels, but the image is {shape[1]} x {shape[0]}"
            )
        picture = _from_ids(ids, is_picture(source))
        if isinstance(source, str | os.PathLike):
            return picture._replace(label_map=label_map_for(Path(source), image.count("/")))
        return picture
    except InvalidValue as error:
        raise InvalidValue(f"cannot use {which} of {image}: {error}") from error


def _from_ids(ids: Ids, may_be_lossy: bool) -> LabelPicture:
    are_colors = ids.are_colors
    is_paint = are_colors and ids.alpha is not None
    held, lengths = _painted_runs(ids) if is_paint else _runs(ids.values, ids.given)
    distinct, codes = np.unique(held, return_inverse=True)
    is_soft = False
    if ids.palette is None and (are_colors or (may_be_lossy and ids.stored.dtype == np.uint8)):
        areas = np.bincount(codes, lengths)
        is_blend = areas < _SHORT_RUN * np.bincount(codes)
        if is_soft := len(distinct) > _MOST_HARD_VALUES and is_blend.mean() > 0.5:
            if not are_colors:
                _refuse_merging_ids(distinct, areas, np.bincount(codes))
                is_blend &= (distinct != 0) & (distinct != WHITE)  # Nothing lies beyond them to be blended.
            paints = _solid_paints(distinct, 1 if are_colors else GREY, areas, is_blend)
            distinct, codes = np.unique(paints[codes], return_inverse=True)
    if distinct[0] == NONE:
        distinct, codes = distinct[1:], codes - 1
    if are_colors:
        values = [Value(NONE, color, not (is_soft or is_paint)) for color in distinct.tolist()]
    elif ids.palette is None:
        values = [Value(number, NONE, not is_soft) for number in distinct.tolist()]
    else:
        colors = ids.palette.take(distinct, axis=0, mode="clip").astype(np.int64) @ [1 << 16, 1 << 8, 1]
        values = list(map(Value, distinct.tolist(), colors.tolist()))
    blends, fringes = (
        frozenset(values[code] for code in found if not are_colors) for found in _blends(codes, lengths)
    )
    height, width = ids.stored.shape[:2]
    return LabelPicture(values, codes, lengths, (height, width), blends, fringes, ids.channels)


def _blends(codes: Numbers, lengths: Numbers) -> tuple[list[int], list[int]]:
    """The codes that lie only on slopes between others, and those that fill areas but line such borders too."""
    rises, inner, spans = np.diff(codes), codes[1:-1] + 1, lengths[1:-1]
    is_slope = rises[1:] * rises[:-1] > 0
    is_step = is_slope & (spans <= _STEP_RUN) & (codes[:-2] != NONE) & (codes[2:] != NONE)
    runs, slopes, steps, areas = (
        np.bincount(inner, weights)[1:] for weights in (None, is_slope, is_step, spans)
    )
    is_common = steps >= _LEAST_BLEND_RUNS
    blends = np.flatnonzero(is_common & (steps > _LEAST_STEPS * runs))
    is_lining = (steps > _LEAST_STEPS * slopes) & (steps > _LEAST_LINED * np.count_nonzero(np.abs(rises) > 1))
    fringes = np.flatnonzero(is_common & is_lining & (areas > _STEP_RUN * runs))
    # One thin value alone may be a class, such as a cell's wall.
    return blends.tolist() if len(blends) > 1 else [], fringes.tolist()


def _refuse_merging_ids(distinct: Numbers, areas: NDArray[Any], runs: Numbers) -> None:
    """Close values that each fill areas are ids, which must not be taken for shades of one paint."""
    is_solid = (areas >= _LONG_RUN * runs) & (areas >= _LEAST_SOLID_SHARE * areas.sum()) & (distinct != NONE)
    if (np.diff(distinct[is_solid]) <= SAME_PAINT).any():
        solid, blends = distinct[is_solid], distinct[~is_solid & (distinct != NONE)]
        raise InvalidValue(
            f"beside the ids {listing(solid)}, they hold {listing(blends)} along the borders. Ids were "
            "probably blended by resizing or compression; resize with nearest neighbour, and save as PNG"
        )


def _runs(values: NDArray[Any], given: NDArray[np.bool_] | None) -> tuple[Numbers, Numbers]:
    """Each run's value, or NONE, and its length. Negative numbers and NaN are not labelled."""
    flat = values.reshape(-1)
    if flat.dtype.kind == "f":
        flat = np.where(np.isnan(flat), NONE, flat)
    begins = np.ones(len(flat), np.bool_)
    np.not_equal(flat[1:], flat[:-1], out=begins[1:])
    if given is not None:
        begins[1:] |= given.reshape(-1)[1:] != given.reshape(-1)[:-1]
    starts = np.flatnonzero(begins)
    held = flat[starts] if given is None else np.where(given.take(starts), flat[starts], np.float64(NONE))
    if held.dtype.kind == "f" and not ((held == np.floor(held)) & (np.abs(held) < 2**31)).all():
        raise InvalidValue("they must be whole numbers or colours")
    return np.maximum(held.astype(np.int64), NONE), np.diff(starts, append=len(flat))


def _painted_runs(ids: Ids) -> tuple[Numbers, Numbers]:
    from segment.io.annotations.strokes import painted_marks

    assert ids.alpha is not None
    places, paints = painted_marks(np.dstack([as_bytes(ids.stored), as_bytes(ids.alpha)]))
    colors = np.full(ids.alpha.size, NONE, np.int32)
    colors[places] = paints & 0xFFFFFF
    return _runs(colors, None)


def _solid_paints(distinct: Numbers, to_color: int, areas: NDArray[Any], is_blend: NDArray[Any]) -> Numbers:
    """For each value of a smoothed or compressed mask, the solid one that it is a shade of, or NONE."""
    paints, is_open = np.full(len(distinct), NONE), distinct != NONE
    solid = np.flatnonzero(~is_blend & (areas >= _LEAST_SOLID_SHARE * areas[is_open].sum()))
    for leader in solid[np.argsort(-areas[solid], kind="stable")]:
        if is_open[leader]:
            shades = is_open & (color_gap(distinct * to_color, distinct[leader] * to_color) <= SAME_PAINT)
            paints[shades], is_open[shades] = distinct[leader], False
    if 2 * areas[is_open].sum() > areas[distinct != NONE].sum():
        raise InvalidValue("they look like a photograph, not like areas of a few flat colours")
    return paints
