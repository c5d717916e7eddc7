"""Which class each value means, in every label picture of a set."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from segment.base.errors import InvalidValue
from segment.base.limits import MAX_CLASSES
from segment.io.annotations.ids import SAME_PAINT
from segment.io.annotations.label_pictures import GREY, NONE, Value, color_gap

Key = int | str  # a number, or a colour as "#rrggbb"
Keys = tuple[tuple[Key, ...], ...]  # those of each class

_WHITE, _DEEP_WHITE = 255, 65535
_NOT_LABELLED = (254, _WHITE, _DEEP_WHITE)  # 254 is "unsure" in our own label maps
_LEAST_GREY_STEP = 32  # numbers this far apart were chosen to be seen, and are no ids


class Legend(NamedTuple):
    classes: dict[Value, int]  # the values that it lacks are not labelled
    keys: Keys
    notices: tuple[str, ...] = ()

    @property
    def has_order(self) -> bool:
        """Whether the pictures say which class comes first, as numbers do and colours do not."""
        return all(isinstance(key, int) for keys in self.keys for key in keys)

    def table(self, values: Iterable[Value]) -> list[int]:
        """The class of each value, or NONE."""
        return [self.classes.get(value, NONE) for value in values]


def legend_of(values: Iterable[Value], count: int | None = None, known: Keys = ()) -> Legend:
    """``count`` is the number of classes, if they have names. ``known`` has a learnt model's keys."""
    distinct = sorted(set(values))
    keys = _keys(distinct, known)
    found = set(keys.values())
    listed = {key for some in known for key in some}
    is_binary = found in ({0, _WHITE}, {0, _DEEP_WHITE}) and count in (None, 2)
    if known and (found <= listed or (not is_binary and found <= listed | set(_NOT_LABELLED))):
        return _legend(keys, known)
    if any(isinstance(key, str) for key in found):
        order: Sequence[Key] = sorted(found, key=_darkness)
    elif is_binary:
        return _legend(keys, ((0,), (max(map(int, found)),)))
    else:
        is_indexed = all(value.color != NONE for value in distinct)
        order = _numbers_in_order(sorted(map(int, found)), count, is_indexed)
    if not order:
        raise InvalidValue("no pixel is labelled: every one is transparent or 255")
    if len(order) > MAX_CLASSES:
        raise InvalidValue(f"the labels hold {len(order)} classes; the limit is {MAX_CLASSES}")
    meanings = ", ".join(f"{key} is class {label}" for label, key in enumerate(order))
    notices = () if list(order) == list(range(len(order))) else (f"in the labels, {meanings}",)
    return _legend(keys, tuple((key,) for key in order), notices)


def _legend(keys: dict[Value, Key], classes: Keys, notices: tuple[str, ...] = ()) -> Legend:
    places = {key: label for label, some in enumerate(classes) for key in some}
    return Legend({value: places[key] for value, key in keys.items() if key in places}, classes, notices)


def _keys(values: list[Value], known: Keys) -> dict[Value, Key]:
    """Numbers, unless some picture has colours or the palettes disagree."""
    indexed = [value for value in values if NONE not in (value.number, value.color)]
    shown = {value.color for value in indexed if value.number != _WHITE}
    are_greys = all(color % GREY == 0 for color in shown)
    if are_greys and (shown <= {0, _WHITE * GREY} or max(shown) < _LEAST_GREY_STEP * GREY) and len(shown) > 1:
        # An optimiser has made a palette of the numbers.
        numbers = {value: value.color // GREY if value in indexed else value.number for value in values}
    else:
        numbers = {value: value.number for value in values}
    learnt = [int(key[1:], 16) for some in known for key in some if isinstance(key, str)]
    disagree = len({(numbers[value], value.color) for value in indexed}) > len({*map(numbers.get, indexed)})
    colors = {
        value: min(value.number, _WHITE) * GREY if value.color == NONE else value.color for value in values
    }
    by_color = disagree or NONE in numbers.values() or set(colors.values()) <= set(learnt)
    paints = [*learnt, *(colors[value] for value in values if value.is_exact)]
    keys: dict[Value, Key] = {}
    for value in values:
        color = colors[value]
        if not value.is_exact:
            color = next((paint for paint in paints if color_gap(paint, color) <= SAME_PAINT), color)
            paints.append(color)
        keys[value] = f"#{color:06x}" if by_color else numbers[value] if value.is_exact else color // GREY
    return keys


def _darkness(key: Key) -> tuple[int, Key]:
    red, green, blue = bytes.fromhex(str(key)[1:])
    return 299 * red + 587 * green + 114 * blue, key


def _numbers_in_order(numbers: list[int], count: int | None, is_indexed: bool) -> Sequence[int]:
    """Ids are the classes' own numbers, even if some are missing. Other numbers count in rising order."""
    ids = [number for number in numbers if number not in _NOT_LABELLED]
    if not ids or (count is not None and ids[-1] < count):
        return range(count or 0) if ids else []
    are_spread = ids[-1] >= _LEAST_GREY_STEP * len(ids)
    if are_spread:
        return ids if count == len(ids) else numbers
    return ids if is_indexed or count == len(ids) else range(ids[-1] + 1)
