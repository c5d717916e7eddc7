"""Areas of an image, which may overlap, as spans of its rows. No canvas is needed, however large the image."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Doubles, counted_up

OWNER, ROW, LEFT, RIGHT = range(4)


class Areas(NamedTuple):
    names: list[str]
    spans: NDArray[np.int32]  # (N, 4) in order of row: the area's place in ``names``, the row, left and right
    why_empty: str = ""  # what to tell the user if none of them holds a pixel
    properties: Sequence[Mapping[str, Any]] = ()  # of each, if they came from vectors

    @classmethod
    def of(cls, names: list[str], *columns: NDArray[Any]) -> "Areas":
        spans = np.column_stack(columns).astype(np.int32)
        return cls(names, spans[np.argsort(spans[:, ROW], kind="stable")])

    def within(self, top: int, left: int, height: int, width: int) -> NDArray[np.int32]:
        """The spans in a window, in its own coordinates."""
        first, last = (bisect_left(self.spans[:, ROW], row) for row in (top, top + height))
        spans = self.spans[first:last]
        spans = spans[(spans[:, RIGHT] > left) & (spans[:, LEFT] < left + width)]
        spans -= np.array([0, top, left, left], np.int32)
        spans[:, LEFT:] = spans[:, LEFT:].clip(0, width)
        return spans

    def covered(self, top: int, left: int, height: int, width: int) -> NDArray[np.bool_]:
        """(height, width): the window's pixels that lie in any area."""
        _, rows, lefts, rights = self.within(top, left, height, width).astype(np.int64).T
        edges = np.column_stack(_union(rows * width + lefts, rows * width + rights)).ravel()
        lengths = np.diff(edges, prepend=0, append=height * width)
        return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(height, width)


class Outlines(NamedTuple):
    """Rings that end where they begin. A part is an outer ring and its holes."""

    points: Doubles  # (N, 2): x and y, with pixel (0, 0) from 0 to 1
    rings: NDArray[np.int64]  # (N,): each point's ring
    parts: NDArray[np.int64]  # (rings,): each ring's part
    owners: NDArray[np.int64]  # (parts,): each part's area


def filled(names: list[str], outlines: Outlines, shape: tuple[int, int], is_mirrored: bool) -> Areas:
    """Scanline fill by the even-odd rule: the pixels whose centres lie inside. Ties go as in GDAL.

    ``is_mirrored`` says that the outlines were drawn with y upwards, as on a map.
    """
    height, width = shape
    sides = np.flatnonzero(outlines.rings[:-1] == outlines.rings[1:])
    (x0, y0), (x1, y1), rings = outlines.points[sides].T, outlines.points[sides + 1].T, outlines.rings[sides]

    def positions(owners: NDArray[Any], rows: NDArray[Any], x: Doubles) -> NDArray[np.int64]:
        """One number for each point, which sorts by owner, then row, then column."""
        columns = np.floor(x + 0.5).clip(0, width).astype(np.int64)
        return np.asarray((owners * height + rows.astype(np.int64)) * (width + 1) + columns)

    # GDAL also burns a horizontal side that runs through pixel centres, depending on its ring's direction.
    signed_areas = np.bincount(rings, (x0 - x1) * (y0 + y1))[rings] * (-1 if is_mirrored else 1)
    is_burnt = (y0 == y1) & (y0 % 1 == 0.5) & (y0 > 0) & (y0 < height) & ((x0 > x1) == (signed_areas < 0))
    horizontal = [
        positions(outlines.owners[outlines.parts[rings[is_burnt]]], y0[is_burnt], end(x0, x1)[is_burnt])
        for end in (np.minimum, np.maximum)
    ]
    # Each other side crosses some rows. Sorted along a row, the crossings pair up into spans.
    x0, y0, x1, y1 = np.where(y0 < y1, [x0, y0, x1, y1], [x1, y1, x0, y0])
    firsts, ends = (np.ceil(y - 0.5).clip(0, height).astype(np.int64) for y in (y0, y1))
    side, rows = np.arange(len(sides)).repeat(ends - firsts), counted_up(firsts, ends - firsts)
    x = (rows + 0.5 - y0[side]) * (x1 - x0)[side] / (y1 - y0)[side] + x0[side]
    parts, rest = np.divmod(np.sort(positions(outlines.parts[rings[side]], rows, x)), height * (width + 1))
    crossings = outlines.owners[parts] * (height * (width + 1)) + rest
    lefts, rights = _union(
        np.append(crossings[::2], horizontal[0]), np.append(crossings[1::2], horizontal[1])
    )
    lines, columns = np.divmod(lefts, width + 1)
    return Areas.of(names, *np.divmod(lines, height), columns, columns + rights - lefts)


def _union(lefts: NDArray[Any], rights: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The same ranges in order, with none empty and those that overlap made one."""
    lefts, rights = np.sort(lefts[lefts < rights]), np.sort(rights[lefts < rights])
    joins = np.flatnonzero(lefts[1:] <= rights[:-1])
    return np.delete(lefts, joins + 1), np.delete(rights, joins)
