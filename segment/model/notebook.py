"""Results and models as Jupyter shows them. The pictures are small, because a notebook stores them."""

from base64 import b64encode
from collections.abc import Iterable
from html import escape

import numpy as np

from segment.base.planes import Bytes
from segment.color.pixels import centres
from segment.io.encoding import palette_png

_LONGEST_SIDE = 400
_SWATCH_SIDE = 40


def small_png(labels: Bytes, palette: Bytes) -> bytes:
    zoom = min(1, _LONGEST_SIDE / max(labels.shape))
    rows, columns = (centres(side, max(1, round(side * zoom))) for side in labels.shape)
    return palette_png(labels[rows[:, None], columns], palette)


def swatches_png(classes: int, palette: Bytes) -> bytes:
    width = min(_SWATCH_SIDE, _LONGEST_SIDE // classes)
    return palette_png(np.tile(np.arange(classes, dtype=np.uint8).repeat(width), (_SWATCH_SIDE, 1)), palette)


def legend_html(rows: Iterable[tuple[object, ...]], picture: bytes | None = None) -> str:
    """A table whose rows begin with a colour, below the PNG ``picture``."""
    lines = "".join(
        f'<tr><td style="background:{escape(str(color))};min-width:2em"></td>'
        + "".join(f'<td style="text-align:left">{escape(str(cell))}</td>' for cell in cells)
        + "</tr>"
        for color, *cells in rows
    )
    image = (
        f'<img alt="classes" src="data:image/png;base64,{b64encode(picture).decode()}">' if picture else ""
    )
    # Those classes keep MathJax from reading a name with dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{image}<table>{lines}</table></div>'
