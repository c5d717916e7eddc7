"""The conditions of ``where``: a column, a comparison and a value. They are parsed, never evaluated."""

import math
import operator
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segment.base.errors import InvalidValue
from segment.measure.zones import Table

_EQUALITIES = {"==": operator.eq, "!=": operator.ne, "=": operator.eq}
_COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt, **_EQUALITIES}
_CONDITION = re.compile(f"([^<>=]+?)({'|'.join(_COMPARISONS)})([^<>=]*)")
_NUMBERS = (
    *("id", "pixels", "area", "length", "width", "perimeter", "x", "y", "share_NAME"),
    *("diameter", "circularity", "solidity", "angle", "lab_l", "lab_a", "lab_b", "mean_0"),
)
_TRUTHS = {"true": True, "false": False, "1": True, "0": False}
_ROUNDING = 1e-12  # 2,000 pixels of 0.1 mm come to 20.000000000000004 mm², and must meet area<=20.


class Condition(NamedTuple):
    column: str
    sign: str
    value: str

    def met(self, table: Table) -> NDArray[np.bool_]:
        """For each row. A missing number meets no condition."""
        if self.column not in table:
            raise self._refusal(f"objects have no column {self.column!r}; they have {', '.join(table)}")
        cells, compare = table[self.column], _COMPARISONS[self.sign]
        if cells.dtype.kind in "if":
            number, is_known = self._number(), ~np.isnan(cells)
            if len(cells) and not is_known.any():
                raise self._refusal(f"{self.column} is empty in this image")
            cells = np.where(abs(cells - number) <= _ROUNDING * abs(number), number, cells)
            return np.asarray(compare(cells, number) & is_known)
        if self.sign not in _EQUALITIES:
            raise self._refusal(f"{self.column} is not a number, so compare it with = or !=")
        if cells.dtype.kind == "b" and self.value.lower() not in _TRUTHS:
            raise self._refusal(f"{self.column} is True or False")
        value = _TRUTHS[self.value.lower()] if cells.dtype.kind == "b" else self.value
        return np.asarray(compare(cells, value))

    def _number(self) -> float:
        try:
            if math.isfinite(number := float(self.value)):
                return number
        except ValueError:
            pass
        raise self._refusal(f"{self.column} is compared with a plain number, such as 20 or 0.5")

    def _refusal(self, reason: str) -> InvalidValue:
        return InvalidValue(f"where cannot test {''.join(self)!r}: {reason}")


def parsed_conditions(where: Any) -> list[Condition]:
    conditions = []
    for text in where if isinstance(where, list | tuple) else [] if where is None else [where]:
        if not (found := isinstance(text, str) and _CONDITION.fullmatch(text)):
            raise InvalidValue(
                f'where takes one condition at a time, in quotes, as "circularity>0.6"; not {text!r}'
            )
        column, value = found[1].strip(), found[3].strip().strip("'\"")
        conditions.append(Condition(column, found[2], value.lower() if column == "color" else value))
    return conditions


def check_conditions(where: Any, has_zones: bool) -> None:
    """Refuse what no image could meet, before any is read. Only the images can tell their classes and channels."""
    for condition in parsed_conditions(where):
        numbers = [*_NUMBERS, *[condition.column] * condition.column.startswith(("share_", "mean_"))]
        texts = ["of", "unit", "color", *["zone"] * has_zones]
        types = dict.fromkeys(numbers, "f") | dict.fromkeys(texts, "U") | {"on_edge": "?"}
        condition.met({name: np.empty(0, dtype) for name, dtype in types.items()})


def misspelt_notices(where: Any, names: Mapping[str, Collection[str]]) -> Iterator[str]:
    """A wrong name would quietly keep no object, or all. It is no error, because images may have other zones."""
    for condition in parsed_conditions(where):
        if condition.column in names and condition.value not in ("", *names[condition.column]):
            yield f"where names {condition.value!r}, which the column {condition.column!r} never holds in this image"


def meeting_all(where: Any, table: Table) -> NDArray[np.bool_]:
    """Which rows meet every condition."""
    is_kept = np.ones(len(table["id"]), np.bool_)
    for condition in parsed_conditions(where):
        is_kept &= condition.met(table)
    return is_kept
