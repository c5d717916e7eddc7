"""What is drawn on the photographs: the area to count, and zones. Points are in pixels from the top left corner."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Literal

import numpy as np

from segment.base.errors import InvalidValue
from segment.base.planes import Doubles

Role = Literal["mask", "zones"]  # the option that gets the drawing
Size = tuple[int, int]  # width and height

ROLES: tuple[Role, ...] = ("mask", "zones")
_CIRCLE_CORNERS = 360  # its area is then 0.005% short
_MOST_CELLS = 10_000  # of a grid; each is a polygon in every photograph's file
_LIKE_PROPORTIONS = 0.005  # resizing rounds the sides; a crop changes them more


@dataclass(frozen=True)
class Shape:
    """A circle has the ends of a diameter. A rectangle has opposite corners, and may be a grid of cells."""

    kind: str
    points: list[list[float]]
    name: str = ""
    rows: int = 1
    columns: int = 1

    @classmethod
    def checked(cls, given: Any) -> "Shape":
        try:
            shape = cls(**given)
            points = np.array(shape.points, np.float64)
            counts = {"circle": [2], "rectangle": [2], "polygon": range(3, 10_000)}[shape.kind]
            is_placed = points.shape[1:] == (2,) and len(points) in counts and (abs(points) < 1e9).all()
        except (TypeError, ValueError, KeyError):
            is_placed = False
        if not is_placed or not isinstance(shape.name, str):
            raise InvalidValue("a shape is a circle, a rectangle or a polygon, with its points")
        if any(type(count) is not int or count < 1 for count in (shape.rows, shape.columns)):
            raise InvalidValue("a grid needs a whole number of rows and of columns, from 1")
        if shape.rows * shape.columns > _MOST_CELLS:
            raise InvalidValue(f"a grid has up to {_MOST_CELLS:,} cells")
        return replace(shape, points=points.tolist())

    def rings(self) -> Iterator[tuple[str, Doubles]]:
        """Each polygon with its name. A ring does not repeat its first point."""
        points = np.array(self.points)
        if self.kind == "polygon":
            yield self.name, points
        elif self.kind == "circle":
            angles = np.linspace(0, 2 * np.pi, _CIRCLE_CORNERS, endpoint=False)
            around = np.column_stack([np.cos(angles), np.sin(angles)])
            yield self.name, points.mean(axis=0) + around * math.dist(*self.points) / 2
        else:
            cell = np.ptp(points, axis=0) / (self.columns, self.rows)
            for row, column in product(range(self.rows), range(self.columns)):
                corners = np.add([(0, 0), (1, 0), (1, 1), (0, 1)], (column, row))
                place = f" r{row + 1}c{column + 1}" if self.rows * self.columns > 1 else ""
                yield (self.name + place).strip(), points.min(axis=0) + corners * cell


@dataclass(frozen=True)
class Drawing:
    """With a file's ``content``, it is that photograph's own. Without, it serves all of the same proportions."""

    role: Role
    size: Size
    shapes: tuple[Shape, ...]
    content: str = ""
    drawn_on: str = ""  # the image's name, for messages

    @classmethod
    def checked(cls, given: dict[str, Any]) -> "Drawing":
        (width, height), shapes = map(int, given["size"]), tuple(map(Shape.checked, given["shapes"]))
        if given["role"] not in ROLES or min(width, height) < 1:
            raise InvalidValue("a drawing is the mask or the zones of an image")
        return cls(given["role"], (width, height), shapes, str(given["content"]), str(given["drawn_on"]))

    def fits(self, size: Size) -> bool:
        return math.isclose(self.size[0] * size[1], self.size[1] * size[0], rel_tol=_LIKE_PROPORTIONS)

    def shapes_at(self, size: Size) -> list[Shape]:
        factors = np.divide(size, self.size)
        return [replace(shape, points=(factors * shape.points).tolist()) for shape in self.shapes]


def drawing_for(drawings: Sequence[Drawing], role: Role, size: Size, content: str) -> Drawing | None:
    """A photograph of other proportions has none: stretching a drawing over it would be a guess."""
    suited = [each for each in drawings if each.role == role and each.content in ("", content)]
    return max((each for each in suited if each.fits(size)), key=lambda each: each.content, default=None)


def with_drawing(drawings: Sequence[Drawing], new: Drawing, content: str) -> tuple[Drawing, ...]:
    """The drawings once ``new`` is drawn on that photograph. An empty one that is its own means the whole image."""
    replaced = (content, new.content)
    rest = [
        each
        for each in drawings
        if not (each.role == new.role and each.content in replaced and each.fits(new.size))
    ]
    return (*rest, new) if new.shapes or new.content else tuple(rest)
