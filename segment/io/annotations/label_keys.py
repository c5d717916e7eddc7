"""Whether the values of a set of label pictures go by their numbers or by their colours."""

from collections.abc import Iterable

from segment.io.annotations.ids import SAME_PAINT
from segment.io.annotations.label_pictures import GREY, NONE, WHITE, Value, color_gap

Key = int | str  # a number, or a colour as "#rrggbb"

LEAST_GREY_STEP = 32  # numbers this far apart were chosen to be seen, and are no ids


def color_key(color: int) -> str:
    return f"#{color:06x}"


def darkness(key: Key) -> tuple[int, Key]:
    """Sorts colours from dark to light."""
    red, green, blue = bytes.fromhex(str(key)[1:])
    return 299 * red + 587 * green + 114 * blue, key


def keys_of(values: list[Value], known: Iterable[Key]) -> dict[Value, Key]:
    """Numbers, unless some picture has colours or the palettes disagree. Shades go to the ``known`` colours first."""
    indexed = [value for value in values if NONE not in (value.number, value.color)]
    shown = {value.color for value in indexed if value.number != WHITE}
    are_greys = all(color % GREY == 0 for color in shown)
    if are_greys and (shown <= {0, WHITE * GREY} or max(shown) < LEAST_GREY_STEP * GREY) and len(shown) > 1:
        # An optimiser has made a palette of the numbers.
        numbers = {value: value.color // GREY if value in indexed else value.number for value in values}
    else:
        numbers = {value: value.number for value in values}
    listed = [int(key[1:], 16) for key in known if isinstance(key, str)]
    disagree = len({(numbers[value], value.color) for value in indexed}) > len({*map(numbers.get, indexed)})
    colors = {
        value: min(value.number, WHITE) * GREY if value.color == NONE else value.color for value in values
    }
    by_color = disagree or NONE in numbers.values() or set(colors.values()) <= set(listed)
    paints = [*listed, *(colors[value] for value in values if value.is_exact)]
    keys: dict[Value, Key] = {}
    for value in values:
        color = colors[value]
        if not value.is_exact:
            color = next((paint for paint in paints if color_gap(paint, color) <= SAME_PAINT), color)
            paints.append(color)
        keys[value] = color_key(color) if by_color else numbers[value] if value.is_exact else color // GREY
    return keys
