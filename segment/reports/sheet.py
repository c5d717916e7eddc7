"""A page to draw on: text, pictures, bars and line charts."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from segment.base.planes import Bytes
from segment.base.workers import ONE_THREAD
from segment.color.painting import paint_colors
from segment.reports.lettering import lettered, stamp

INK, FAINT, RULE, ACCENT, MARK = "#222222", "#6b6b6b", "#d4d4d4", "#3f6fb5", "#c8401f"
_RULE_LEVEL = ImageColor.getrgb(RULE)[0]
_GREYS = np.arange(256, dtype=np.uint8).repeat(3).reshape(-1, 3)
OVERSAMPLING = 2  # Pillow draws jagged lines, so they are drawn large and reduced


class Box(NamedTuple):
    left: int
    top: int
    width: int
    height: int


class Sheet:
    def __init__(self, width: int, height: int) -> None:
        self._page = np.full((height, width, 3), 255, np.uint8)

    def array(self) -> Bytes:
        return self._page

    def text(
        self,
        x: int,
        y: int,
        text: str,
        size: int = 14,
        color: str = INK,
        anchor: str = "la",
        room: int = 1200,
        otherwise: str = "...",
    ) -> None:
        """One line, cut short if it would be much wider than ``room``; ``otherwise``, if no font has its letters."""
        (text, font), letters = lettered(text, size, otherwise), max(4, round(room / (0.48 * size)))
        line = stamp(text if len(text) <= letters else f"{text[: letters - 3]}...", font, color)
        x -= {"l": 0, "m": line.shape[1] // 2, "r": line.shape[1]}[anchor[0]]
        area, line = self._overlap(x, y - {"a": 0, "m": len(line) // 2, "d": len(line)}[anchor[1]], line)
        np.minimum(area, line, out=area)

    def picture(self, x: int, y: int, picture: Bytes | Image.Image) -> None:
        values = np.atleast_3d(np.asarray(picture))
        self._frame(Box(x - 1, y - 1, values.shape[1] + 1, len(values) + 1))
        area, values = self._overlap(x, y, values)
        area[:] = values if values.shape[2] == 3 else paint_colors(values[..., 0], _GREYS, ONE_THREAD)

    def block(self, box: Box, color: str) -> None:
        self._frame(box)[1:-1, 1:-1] = np.full((max(0, box.width - 1), 3), ImageColor.getrgb(color), np.uint8)

    def _frame(self, box: Box) -> Bytes:
        area = self._page[box.top : box.top + box.height + 1, box.left : box.left + box.width + 1]
        area[0] = area[-1] = area[:, 0] = area[:, -1] = _RULE_LEVEL
        return area

    def _overlap(self, x: int, y: int, values: Bytes) -> tuple[Bytes, Bytes]:
        """The part of the page that the values would cover, and the part of them that lies on it."""
        values = values[max(0, -y) :, max(0, -x) :]
        area = self._page[max(0, y) :, max(0, x) :][: len(values), : values.shape[1]]
        return area, values[: len(area), : area.shape[1]]

    def bars(self, box: Box, rows: Sequence[tuple[str, float, str, str]]) -> None:
        """A row for each (name, length, figure, colour); ``box.height`` is that of one row."""
        longest = max(length for _, length, _, _ in rows) or 1.0
        names, figures = box.width * 2 // 5, 76
        for place, (name, length, figure, color) in enumerate(rows):
            top = box.top + place * box.height
            self.text(box.left, top, name, room=names)
            self.text(box.left + names + figures - 10, top, figure, anchor="ra")
            width = round((box.width - names - figures) * length / longest)
            self.block(Box(box.left + names + figures, top + 2, max(3, width), box.height - 8), color)

    def scatter(self, box: Box, xs: Iterable[float], ys: Iterable[float]) -> None:
        """Dots whose places run from 0 to 1, over the diagonal on which both are equal."""
        image = Image.new("RGB", (box.width * OVERSAMPLING, box.height * OVERSAMPLING), "white")
        draw = ImageDraw.Draw(image)
        draw.line((0, image.height, image.width, 0), RULE, OVERSAMPLING)
        for x, y in zip(xs, ys, strict=True):
            draw.circle((x * image.width, (1 - y) * image.height), 4 * OVERSAMPLING, ACCENT, "white", 2)
        self.picture(box.left, box.top, image.reduce(OVERSAMPLING))

    def curve(self, box: Box, xs: Sequence[int], ys: Sequence[float], marked: int | None = None) -> None:
        """A line chart with its extremes written beside it, and a dot where x is ``marked``."""
        plot = Box(box.left + 56, box.top, box.width - 56, box.height - 20)
        image = Image.new("RGB", (plot.width * OVERSAMPLING, plot.height * OVERSAMPLING), "white")
        draw, inset, low, high = ImageDraw.Draw(image), 6 * OVERSAMPLING, min(ys), max(ys)
        across = np.interp(xs, (xs[0], xs[-1]), (inset, image.width - inset))
        down = np.interp(ys, (low, high), (image.height - inset, inset))
        points = list(zip(across.tolist(), down.tolist(), strict=True))
        draw.line(points, ACCENT, 2 * OVERSAMPLING)
        dot, color = (points[-1], ACCENT) if marked is None else (points[xs.index(marked)], MARK)
        draw.circle(dot, 4 * OVERSAMPLING, color)
        self.picture(plot.left, plot.top, image.reduce(OVERSAMPLING))
        bottom = plot.top + plot.height
        self.text(plot.left - 6, plot.top, f"{high:.5g}", 12, FAINT, "ra")
        self.text(plot.left - 6, bottom, f"{low:.5g}", 12, FAINT, "rd")
        self.text(plot.left, bottom + 4, str(xs[0]), 12, FAINT)
        self.text(plot.left + plot.width, bottom + 4, str(xs[-1]), 12, FAINT, "ra")
