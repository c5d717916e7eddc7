"""Masks: arrays that are true where pixels count, vectors, or pictures as people paint and save them."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segment.base.errors import InvalidValue
from segment.base.placement import NOWHERE, Placement
from segment.base.wording import listing
from segment.base.workers import ONE_THREAD
from segment.color.painting import label_counts
from segment.color.spaces import hex_color
from segment.io.annotations.ids import Ids, as_bytes, read_ids
from segment.io.images import is_picture

if TYPE_CHECKING:
    from segment.io.annotations.areas import Areas

# These tell a soft mask, which is cut half-way, from a picture of ids, in which every value but 0 counts.
_LEVELS_OF_A_HARD_MASK = 8  # A picture with no more levels than this is never soft.
_RINGING = 1 / 60  # JPEG can leave whole blocks this far from flat, as a share of the brightest level.
# A pixel is isolated if it differs from both of its neighbours in a row or a column. At least this share of a soft
# mask's faint pixels are, whereas ids form flat patches.
_ISOLATED_SHARE = 0.4
# A wide, gentle slope has flat patches too. But the steps between them are tiny, and their areas differ greatly.
_GENTLE_STEP, _GENTLE_SHARE, _UNEVEN_AREAS = 2, 0.9, 8
_PLATEAU = 0.95  # Most of a painted mask's inside is above this share of its brightest level.
_MOST_VALUES_NAMED = 6  # in a refusal; each costs a pass over the mask


class _LevelStatistics:
    """The histogram of one plane of a picture and the steps between its neighbouring pixels, summed over its parts."""

    def __init__(self) -> None:
        self.low, self.high, self.has_fractions = np.inf, -np.inf, False
        self._counts = self._isolated = np.zeros(1, np.int64)  # by level, of 8 or 16 bits
        self._steps = self._gentle_steps = 0

    def add(self, levels: NDArray[Any], has_data: NDArray[np.bool_] | None) -> None:
        values = levels if has_data is None else levels[has_data]
        if levels.dtype.kind == "f":
            values = values[np.isfinite(values)]
            self.has_fractions = self.has_fractions or bool((values != np.rint(values)).any())
        if not values.size:
            return
        self.low, self.high = min(self.low, float(values.min())), max(self.high, float(values.max()))
        if levels.dtype not in (np.uint8, np.uint16) and self._may_be_soft(levels.dtype):
            is_level = np.isfinite(levels) if has_data is None else has_data & np.isfinite(levels)
            levels, values = np.where(is_level, levels, 0).astype(np.uint16), values.astype(np.uint16)
        if levels.dtype in (np.uint8, np.uint16):
            counts = _counts(values)
            self._counts = self._counts + counts
            if np.count_nonzero(counts) > 2:
                self._add_steps(levels)

    def _may_be_soft(self, dtype: np.dtype[Any]) -> bool:
        """Whether these are whole levels in another type. Integers of 32 bits and more are for ids."""
        is_whole = not self.has_fractions and self.low >= 0 and self.high < 1 << 16
        return is_whole and (dtype.kind == "f" or dtype.itemsize == 2)

    def _add_steps(self, levels: NDArray[Any]) -> None:
        isolated = np.zeros(levels.shape, np.bool_)
        for plane, flags in ((levels, isolated), (levels.T, isolated.T)):
            steps = np.maximum(plane[1:], plane[:-1]) - np.minimum(plane[1:], plane[:-1])
            differs = steps > 0
            flags[1:-1] |= differs[1:] & differs[:-1]
            self._steps += int(np.count_nonzero(differs))
            self._gentle_steps += int(np.count_nonzero(differs & (steps <= _GENTLE_STEP)))
        self._isolated = self._isolated + _counts(levels[isolated])

    def threshold(self) -> float:
        """Pixels above this count. It is 0 for ids, and half-way for soft edges, JPEG ringing and probabilities."""
        if self.has_fractions:
            return next((scale for scale in (1, 100, 255) if self.high < 1.5 * scale), self.high) / 2
        counts = self._counts
        if np.count_nonzero(counts) <= _LEVELS_OF_A_HARD_MASK or self.low < 0 or self.high >= len(counts):
            return 0
        top, areas = int(self.high), counts[1:][counts[1:] > 0]
        faint = slice(int(top * _RINGING) + 1, top // 2 + 1)
        is_rough = self._isolated[faint].sum() >= _ISOLATED_SHARE * counts[faint].sum()
        is_gentle = self._gentle_steps > _GENTLE_SHARE * self._steps and (
            areas.max() > _UNEVEN_AREAS * np.median(areas)
        )
        if not (is_rough or is_gentle) or (top < 128 and not self._isolated[faint].any()):
            return 0
        is_painted = 2 * counts[int(top * _PLATEAU) :].sum() > counts[top // 2 :].sum()
        half = 127 if top < 256 else 32767
        return top // 2 if is_painted or top <= half else half


def _counts(values: NDArray[Any]) -> NDArray[np.int64]:
    if values.dtype == np.uint8:
        return label_counts(np.ascontiguousarray(values), ONE_THREAD)
    return np.bincount(values.ravel(), minlength=1 << 16)


class MaskRule(NamedTuple):
    """How a picture is read as a mask: by its alpha if it has transparency, and otherwise by its brightness."""

    by_alpha: bool
    threshold: float

    @classmethod
    def of(cls, parts: Iterable[Ids], notices: list[str]) -> "MaskRule":
        """The rule for a picture that comes in parts."""
        brightness, opacity, has_gaps = _LevelStatistics(), _LevelStatistics(), False
        named: set[str] = set()
        for part in parts:
            levels = _brightness(part)
            brightness.add(levels, part.has_data)
            opacity.add(np.full((1, 1), 255, np.uint8) if part.alpha is None else as_bytes(part.alpha), None)
            has_gaps = has_gaps or not (part.has_data is None or part.has_data.all())
            has_gaps = has_gaps or (levels.dtype.kind == "f" and bool(np.isnan(levels).any()))
            if brightness.low != 0 and len(named) <= _MOST_VALUES_NAMED:
                named |= _some_values(part.shown)
        if opacity.low <= opacity.high / 2:
            return cls(True, max(opacity.threshold(), opacity.low))
        threshold = brightness.threshold()
        is_flat = len(named) < 2 or 0 < brightness.high - brightness.low < _RINGING * brightness.high
        if brightness.low > threshold and not has_gaps and not is_flat:
            raise _leaves_nothing_out(named)
        starts_white = part.has_one_inverted_bit or (part.palette is not None and part.palette[0].any())
        if starts_white and brightness.low == 0 < brightness.high:
            notices.append(
                "the mask stores 0 for white or a colour, so it can be read either way: its black pixels are "
                "left out, and the white or coloured ones count; if you meant the reverse, invert it"
            )
        return cls(False, threshold)

    def apply(self, part: Ids) -> NDArray[np.bool_]:
        if self.by_alpha and part.alpha is None:
            inside = np.ones(part.stored.shape[:2], np.bool_)
        else:
            levels = as_bytes(part.alpha) if self.by_alpha and part.alpha is not None else _brightness(part)
            inside = np.greater(
                levels if self.threshold or levels.dtype.kind == "u" else np.abs(levels), self.threshold
            )
        return inside if part.has_data is None else inside & part.has_data


def _brightness(part: Ids) -> NDArray[Any]:
    stored = part.stored
    if part.palette is not None:
        return np.asarray(part.palette.max(axis=1).take(stored[..., 0], mode="clip"))
    if stored.shape[2] == 1:
        return np.equal(stored[..., 0], 0).view(np.uint8) if part.has_one_inverted_bit else stored[..., 0]
    return np.asarray(np.maximum(np.maximum(stored[..., 0], stored[..., 1]), stored[..., 2]))


def _some_values(image: NDArray[Any]) -> set[str]:
    """The first few distinct values of an (H, W, 1 or 3) image, as text."""
    rows, named = image.reshape(-1, image.shape[2]), set[str]()
    while len(rows) and len(named) <= _MOST_VALUES_NAMED and np.isfinite(rows[0]).all():
        named.add(hex_color(as_bytes(rows[0])) if len(rows[0]) == 3 else f"{rows[0, 0]:g}")
        rows = rows[(rows != rows[0]).any(axis=1)]
    return named


def _leaves_nothing_out(named: set[str]) -> InvalidValue:
    listed = sorted(named, key=lambda text: (len(text), text))
    verb = "include" if len(listed) > _MOST_VALUES_NAMED else "are"  # The search for them stopped there.
    return InvalidValue(
        f"the mask would leave nothing out: its values {verb} {listing(listed)}; "
        "make it 0, black or transparent where pixels should not count"
    )


def check_mask_shape(mask_shape: tuple[int, ...], shape: tuple[int, ...]) -> None:
    if mask_shape != shape:
        raise InvalidValue(f"the mask has shape {mask_shape}, but the image has {shape} (height, width)")


def mask_areas(mask: Any, shape: tuple[int, int], placement: Placement, notices: list[str]) -> "Areas | None":
    """The mask's polygons, if it has any."""
    if hasattr(mask, "__array__"):
        return None
    from segment.io.annotations.polygon_areas import areas_of
    from segment.io.annotations.vectors import is_vector, read_vectors

    areas = areas_of(read_vectors(mask, notices), shape, placement, notices) if is_vector(mask) else None
    if areas and not len(areas.spans):
        raise InvalidValue(f"the mask holds no pixel: {areas.why_empty}")
    return areas


def read_mask(
    mask: Any, shape: tuple[int, int], max_pixels: int, notices: list[str], placement: Placement = NOWHERE
) -> NDArray[Any]:
    """An (H, W) bool or uint8 array that is not 0 where pixels count."""
    if areas := mask_areas(mask, shape, placement, notices):
        return areas.covered(0, 0, *shape)
    ids = read_ids(mask, max_pixels)
    check_mask_shape(ids.stored.shape[:2], shape)
    if is_picture(mask) or ids.stored.shape[2] > 1 or ids.alpha is not None:
        return MaskRule.of([ids], notices).apply(ids)
    flags = ids.stored[..., 0] if ids.has_data is None else np.where(ids.has_data, ids.stored[..., 0], 0)
    if flags.dtype.kind == "f" and ((flags > 0) & (flags < 1)).any():
        raise InvalidValue("the mask has values between 0 and 1; say where to cut it, as in mask > 0.5")
    flags = flags if flags.dtype == np.uint8 else np.greater(np.abs(flags), 0)
    if flags.all() and ids.stored.min() < ids.stored.max():
        raise _leaves_nothing_out(_some_values(ids.stored))
    return flags
