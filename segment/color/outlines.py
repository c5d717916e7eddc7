"""Labels drawn over their photograph, so that a wrong one shows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Bytes
from segment.base.workers import ONE_THREAD, Workers, row_spans
from segment.color.painting import paint_colors
from segment.color.spaces import rgb_of

# In turn, each far from those before it, and from the magenta of unsure pixels.
_DISTINCT = (
    *("#0050ff", "#ffe600", "#ff1e00", "#00f0ff", "#00c828", "#ffffff"),
    *("#640096", "#ff9100", "#ffa0c8", "#006e64", "#96b4ff", "#6e2800"),
)
_SIDE_PER_LINE_PIXEL = 1000  # lines thicken with the photograph, so that they show on a screen
_BIT_MASKS = np.array([[0, 0, 0], [255, 255, 255]], np.uint8)


def distinct_color(label: int) -> str:
    """A colour that differs clearly from those of the nearby ids. They repeat after twelve."""
    return _DISTINCT[label % len(_DISTINCT)]


def distinct_palette(count: int) -> Bytes:
    """(count, 3): the ``distinct_color`` of each id."""
    return np.resize(np.array(list(map(rgb_of, _DISTINCT)), np.uint8), (count, 3))


def draw_outlines(
    photo: Bytes, labels: NDArray[Any], palette: Bytes, workers: Workers, tint: bool = True, weight: int = 1
) -> Bytes:
    """Line the inside of each patch of (H, W) labels with its row of ``palette``, on the (H, W, 3) photo itself.

    With ``tint``, the rest of the patch is a quarter that colour. Labels beyond the palette, and negative ones,
    are left as they are. ``weight`` multiplies the lines' thickness.
    """
    thickness = weight * max(1, round(max(labels.shape) / _SIDE_PER_LINE_PIXEL / 2))

    def draw(rows: slice) -> None:
        top, band, picture = max(0, rows.start - thickness), labels[rows], photo[rows]
        lines = borders(labels[top : rows.stop + thickness], thickness)[rows.start - top :][: len(band)]
        is_drawn = (band >= 0) & (band < len(palette))
        colors = paint_colors(band * is_drawn, palette, ONE_THREAD)
        if tint:
            _copy_where(is_drawn, picture - (picture >> 2) + (colors >> 2), picture)
        _copy_where(lines & is_drawn, colors, picture)

    workers.map(draw, row_spans(labels.shape, 1 << 17))
    return photo


def borders(labels: NDArray[Any], thickness: int = 1) -> NDArray[np.bool_]:
    """Which pixels have another label within that distance, along their row or column."""
    lines = np.zeros(labels.shape, np.bool_)
    for gap in range(1, thickness + 1):
        for here, there in ((np.s_[:, gap:], np.s_[:, :-gap]), (np.s_[gap:], np.s_[:-gap])):
            differs = labels[here] != labels[there]
            lines[here] |= differs
            lines[there] |= differs
    return lines


def _copy_where(chosen: NDArray[np.bool_], source: Bytes, target: Bytes) -> None:
    """By bits, which is many times faster than NumPy's masked copy of three channels."""
    if chosen.all():
        target[:] = source
    else:
        target ^= (target ^ source) & paint_colors(chosen.view(np.uint8), _BIT_MASKS, ONE_THREAD)
