"""Methods and values of k on one sheet, each with the pixels in colour space under its components."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from segment.base.planes import Bytes, Doubles
from segment.base.workers import ONE_THREAD
from segment.color.spaces import convert
from segment.model.segmentation import Segmentation
from segment.reports.preview import Preview, fitted
from segment.reports.sheet import FAINT, INK, OVERSAMPLING, Box, Sheet
from segment.reports.text import duration

_CELL, _GAP, _MARGIN = 300, 20, 24  # in pixels
_CAPTION, _PLOT_HEIGHT, _CURVE = 64, 240, 80  # the heights of the parts round each picture
_PLOTTED_SIDE = 110  # about 10,000 pixels
_DEVIATIONS = 2.0  # of the ellipses, as the sheet's guide says


class ColorPlot:
    """A sample of the pixels on the plane in which their colours vary most."""

    def __init__(self, result: Segmentation) -> None:
        pixels = Preview(result, _PLOTTED_SIDE, _PLOTTED_SIDE).pixels
        counted = pixels.counted().reshape(-1)
        planes = convert(pixels.planes(slice(0, pixels.size)), result.model.space)[:, : pixels.size]
        # The means too, so that there is something to plot however few pixels are counted.
        values = np.vstack([planes[:, counted].T, result.model.mixture.means])
        self._centre = values.mean(axis=0)
        directions = np.linalg.eigh(np.atleast_2d(np.cov(values.T, bias=True)))[1][:, ::-1]
        self._axes = np.pad(directions, ((0, 0), (0, 1)))[:, :2]
        self._axes *= np.where(self._axes.sum(axis=0) < 0, -1, 1)
        projected = (values - self._centre) @ self._axes
        low, high = projected.min(axis=0), projected.max(axis=0)
        self._size = np.array([_CELL, _PLOT_HEIGHT]) * OVERSAMPLING
        # One scale on both axes, so that K-means' circles stay circles.
        self._middle, self._zoom = (low + high) / 2, (0.86 * self._size / np.maximum(high - low, 1e-9)).min()
        self._dots = Image.new("RGB", tuple(self._size.tolist()), "#f1f1f1")
        draw = ImageDraw.Draw(self._dots)
        colors = pixels.rgb(ONE_THREAD).reshape(-1, 3)[counted].tolist()
        for place, color in zip(self._on_page(projected).tolist(), colors, strict=False):
            draw.circle(place, OVERSAMPLING, tuple(color))

    def _on_page(self, projected: Doubles) -> Doubles:
        return np.asarray((projected - self._middle) * self._zoom * (1, -1) + self._size / 2)

    def under(self, result: Segmentation) -> Image.Image:
        """The plot with an ellipse for each component, or a ring for each of very many."""
        image, mixture = self._dots.copy(), result.model.mixture
        draw, angles = ImageDraw.Draw(image), np.linspace(0, 2 * np.pi, 65)
        circle = np.column_stack([np.cos(angles), np.sin(angles)])
        for mean, covariance, owner in zip(mixture.means, mixture.covariances, mixture.owners, strict=True):
            centre = (mean - self._centre) @ self._axes
            dot, color = self._on_page(centre).tolist(), result.model.colors[owner]
            if "representatives" in mixture.details:
                draw.circle(dot, 3 * OVERSAMPLING, color, "white", OVERSAMPLING // 2)
                continue
            variances, directions = np.linalg.eigh(self._axes.T @ covariance @ self._axes)
            outline = centre + _DEVIATIONS * (circle * np.sqrt(variances.clip(0))) @ directions.T
            for pen, width in (("white", 3), (INK, 1)):
                draw.line(self._on_page(outline).ravel().tolist(), pen, width * OVERSAMPLING, "curve")
            draw.circle(dot, 5 * OVERSAMPLING, color, "white", OVERSAMPLING)
        return image.reduce(OVERSAMPLING)


class ComparisonSheet:
    """A column for each method and a row for each k, filled in as the results come."""

    def __init__(self, name: str, first: Segmentation, columns: int, rows: int) -> None:
        self._picture_height = fitted(first.labels.shape, _CELL, _CELL)[0]
        self._row_height = _CAPTION + self._picture_height + _PLOT_HEIGHT + _CURVE + 2 * _GAP
        self._top = self._picture_height + _MARGIN + _GAP
        width = 2 * _MARGIN + max(columns, 3) * (_CELL + _GAP) - _GAP
        self._sheet, self._plot = Sheet(width, self._top + rows * self._row_height), ColorPlot(first)
        self._sheet.picture(_MARGIN, _MARGIN, Preview(first, _CELL, _CELL).photo())
        left = _MARGIN + _CELL + _GAP
        self._sheet.text(left, _MARGIN, name, 22, room=width - left)
        guide: Sequence[str] = (
            f"Under each segmentation: the pixels in {first.model.space}, along their two main directions.",
            "Ellipses are the components at two standard deviations; spectral has its representatives.",
            "Last comes the objective at each iteration.",
        )
        for line, words in enumerate(guide):
            self._sheet.text(left, _MARGIN + 36 + 20 * line, words, color=FAINT)

    def add(self, column: int, row: int, result: Segmentation, facts: dict[str, Any]) -> None:
        sheet, left, top = self._sheet, _MARGIN + column * (_CELL + _GAP), self._top + row * self._row_height
        sheet.text(left, top, f"{facts['method']}, k = {facts['k']}: {facts['classes']} classes", 16)
        fit = f"log-likelihood {facts['log_likelihood']:.3f}, error {facts['rms_error']:.2f}"
        effort = f"{duration(facts['seconds'])}, {facts['iterations']} iterations"
        sheet.text(left, top + 22, fit, color=FAINT)
        sheet.text(left, top + 40, effort + ("" if facts["converged"] else ", not settled"), color=FAINT)
        sheet.picture(left, top + _CAPTION, Preview(result, _CELL, _CELL).segmentation())
        top += _CAPTION + self._picture_height + 8
        sheet.picture(left, top, self._plot.under(result))
        history = result.model.mixture.history
        sheet.curve(Box(left, top + _PLOT_HEIGHT + 8, _CELL, _CURVE), range(1, len(history) + 1), history)

    def array(self) -> Bytes:
        return self._sheet.array()
