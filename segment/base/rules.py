"""What an option accepts, and how one is declared."""

import math
import numbers
import operator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from segment.base.errors import InvalidValue
from segment.base.limits import MAX_BANDS

ValueRange = tuple[float, float]  # black, white


@dataclass(frozen=True)
class Rule:
    """An option takes one of ``choices``, or a value of type ``kind`` within the bounds; ``object`` is any."""

    default: Any
    help: str
    kind: type | None = None
    low: float = 0
    high: float = math.inf
    choices: tuple[str, ...] = ()

    def checked(self, name: str, value: Any) -> Any:
        if self.kind is object or (isinstance(value, str) and value in self.choices):
            return value
        if self.kind is bool:
            if getattr(value, "ndim", 0) or value not in (True, False):
                raise InvalidValue(f"{name} must be true or false, not {value!r}")
            return bool(value)
        if self.kind is not None and not isinstance(value, bool):
            expected = numbers.Integral if self.kind is int else numbers.Real
            number: Any = value
            if isinstance(value, expected) and self.low <= number <= self.high and number < math.inf:
                return self.kind(value)
        raise InvalidValue(f"{name} must be {self.accepted}, not {value!r}")

    @property
    def accepted(self) -> str:
        forms = [repr(choice) for choice in self.choices]
        if self.kind in (int, float):
            bounds = f"of {self.low} or more" if self.high == math.inf else f"from {self.low} to {self.high}"
            forms.insert(0, f"a {'whole ' if self.kind is int else ''}number {bounds}")
        return " or ".join(forms)


def option(default: Any, *rule: Any, **bounds: Any) -> Any:
    """A dataclass field with a ``Rule``."""
    return field(default=default, metadata={"rule": Rule(default, *rule, **bounds)})


def checked_bands(value: Any) -> tuple[int, ...]:
    """The option ``bands``: one channel's number, several, or text with commas."""
    with suppress(TypeError, ValueError):
        listed = map(int, value.split(",")) if isinstance(value, str) else value
        bands = tuple(map(operator.index, [listed] if isinstance(listed, numbers.Integral) else listed))
        if 0 < len(set(bands)) == len(bands) <= MAX_BANDS and min(bands) >= 0 and value is not True:
            return bands
    raise InvalidValue(
        f"bands lists 1 to {MAX_BANDS} different channels, counted from 0, as 0,2; not {value!r}"
    )


def checked_range(value: Any) -> ValueRange:
    """The option ``value_range``: two numbers, or text with a comma."""
    try:
        black, white = map(float, value.split(",") if isinstance(value, str) else value)
        if 0 < white - black < math.inf:
            return black, white
    except (TypeError, ValueError):
        pass
    raise InvalidValue(
        f"value_range must be two finite numbers, black and then a larger white, not {value!r}"
    )
