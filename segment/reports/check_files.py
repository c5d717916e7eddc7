"""The result of a check as a table, a plot and a sentence for a paper."""

from collections.abc import Iterator, Sequence
from html import escape
from typing import Any

import numpy as np

from segment.check.point_check import Estimate
from segment.reports.text import printable

_COLUMNS = ("folder", "class_id", "name", "found", "share", "low", "high", "iou", "images", "points")
_ROW, _NAMES_END, _AXIS_START, _AXIS_END, _WIDTH = 22, 190, 200, 480, 660  # of the plot, in pixels
_LONGEST_NAME = 26  # letters that fit beside the plot


def checked_rows(estimate: Estimate) -> Iterator[Sequence[Any]]:
    """All the images first, with an empty folder; then each subfolder."""
    yield _COLUMNS
    for folder, part in {"": estimate, **estimate.groups}.items():
        for label, name in enumerate(part.names):
            figures = (values[label] for values in (part.found, part.shares, part.low, part.high, part.iou))
            cells = (None if np.isnan(figure) else round(float(figure), 6) for figure in figures)
            yield folder, label, name, *cells, part.images, part.points


def share_in_words(estimate: Estimate, label: int) -> str:
    if np.isnan(share := estimate.shares[label]):
        return "unknown"
    return f"{share:.1%} ({estimate.low[label]:.1%} to {estimate.high[label]:.1%})"


def methods_sentence(estimate: Estimate) -> str:
    names = [printable(name) for name in estimate.names]
    shares = "; ".join(f"{names[label]} {share_in_words(estimate, label)}" for label in estimate.kept)
    images = f"{estimate.images:,} images" if estimate.images > 1 else "one image"
    without = f", leaving out {' and '.join(names[label] for label in estimate.excluded)},"
    unknown = f", of which {estimate.unknown} could not be told and widen the intervals"
    return (
        f"Mean class shares in {images}{without * bool(estimate.excluded)} were estimated by correcting a colorseg "
        f"segmentation with a difference estimator, from {estimate.points:,} pixels drawn at random with known "
        f"probabilities and classified by eye, blind to the segmentation{unknown * bool(estimate.unknown)} "
        f"(95% confidence intervals): {shares}."
    )


def interval_plot(estimate: Estimate) -> str:
    """SVG, with a panel for each class, and in it a row for all the images and one for each subfolder."""
    shapes, panel_height = list[str](), _ROW * (len(estimate.groups) + 2.5)
    for place, label in enumerate(estimate.kept):
        shapes += f'<g transform="translate(0 {place * panel_height})">', *_panel(estimate, label), "</g>"
    height = len(estimate.kept) * panel_height + _ROW
    shapes.append(_text(_WIDTH / 2, height - 14, "● corrected, with its 95% interval; ○ as the model has it"))
    size = f'width="{_WIDTH}" height="{height}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {_WIDTH} {height}" role="img" '
        f'font-family="sans-serif" font-size="12" fill="#1d2023"><title>Checked shares</title>'
        f'<rect {size} fill="#fff"/>{"".join(shapes)}</svg>'
    )


def _panel(estimate: Estimate, label: int) -> Iterator[str]:
    """Each class has its own axis; on a shared one, a small class's interval would be a dot."""
    parts = {"": estimate, **estimate.groups}
    marks = np.nan_to_num(
        [[p.low[label], p.high[label], p.shares[label], p.found[label]] for p in parts.values()]
    )
    step = next((step for step in (0.002, 0.005, 0.01, 0.02, 0.05, 0.1) if np.ptp(marks) <= 4 * step), 0.2)
    start, bottom = min(marks.min() // step * step, 1 - 5 * step), _ROW * (len(parts) + 0.4)

    def x_of(share: float) -> float:
        return round(_AXIS_START + (_AXIS_END - _AXIS_START) * float(share - start) / (5 * step), 1)

    for share in start + np.arange(6) * step:
        yield f'<path d="M{x_of(share)} 6V{bottom}" stroke="#ddd"/>'
        yield _text(x_of(share), bottom + 9, f"{100 * share:.3g}%")
    for row, (folder, part) in enumerate(parts.items()):
        name, y = printable(folder or part.names[label]), _ROW * (row + 1) - 4
        low, high, corrected, found = map(x_of, marks[row])
        yield _text(
            _NAMES_END, y, "…" * (len(name) > _LONGEST_NAME) + name[-_LONGEST_NAME:], "end", not folder
        )
        yield f'<path d="M{low} {y}H{high}" stroke="#2760b8" stroke-width="3"/>'
        yield f'<circle cx="{corrected}" cy="{y}" r="4.5" fill="#2760b8"/>'
        yield f'<circle cx="{found}" cy="{y}" r="6" fill="none" stroke="#b35900" stroke-width="1.5"/>'
        yield _text(_AXIS_END + 14, y, share_in_words(part, label), "start")


def _text(x: float, y: float, words: str, anchor: str = "middle", is_bold: bool = False) -> str:
    weight = "bold" if is_bold else "normal"
    return f'<text x="{x}" y="{y + 4}" text-anchor="{anchor}" font-weight="{weight}">{escape(words)}</text>'


def gallery_section(estimate: Estimate, model: str) -> str:
    """``model`` is the id of the one that was checked, as ``classes.csv`` has it."""
    return (
        f"<details open><summary>Shares corrected by {estimate.points:,} checked points, for model {model}</summary>"
        f'{interval_plot(estimate)}<p style="max-width:60em">{escape(methods_sentence(estimate))}</p>'
        '<p><a href="checked.csv">checked.csv</a></p></details>'
    )
