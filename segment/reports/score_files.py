"""A score as tables and pictures."""

import colorsys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from segment.base.planes import Bytes, Doubles
from segment.color.pixels import centres
from segment.color.spaces import hex_color, rgb_of
from segment.model.color_model import UNSURE_COLOR
from segment.model.scores import CountScore, Score
from segment.model.segmentation import Segmentation
from segment.reports.preview import BACKDROP, Preview
from segment.reports.sheet import FAINT, MARK, Box, Sheet
from segment.reports.tables import fraction
from segment.reports.text import percentage
from segment_kernels.classify import UNCOUNTED, UNSURE

Panels = list[Bytes]  # one for each of the _TITLES

MOST_IMAGES = 24  # on the sheet of errors
_TITLES = ("Image", "True", "Found", "Errors")
_PANEL, _GAP, _LINE = 360, 16, 24  # in pixels
_PLOT, _PLOTS_IN_A_ROW, _MOST_CLASSES = 280, 3, 24
# Classes' own colours are often alike, as a cell's parts are.
_CLEAR_COLORS = ("#3b3b4f", "#4fb06d", "#f0b429", "#4a90d9", "#d9654a", "#9b6fc4", "#52c7c7", "#e58fb8")


def share_rows(score: Score) -> Iterator[Sequence[Any]]:
    """A row for each image and class."""
    yield "file", "class_id", "name", "true_share", "found_share", "iou", "share_error"
    for place, image in enumerate(score.images):
        alone = score.of_image(place)
        for label, name in enumerate(score.names):
            shares = alone.true_shares[0, label], alone.found_shares[0, label]
            yield image, label, name, *map(fraction, (*shares, alone.iou[label], alone.share_error))


def confusion_rows(score: Score) -> Iterator[Sequence[Any]]:
    """A row for each true class: its IoU, and its pixels by the class that they were found as."""
    yield "class_id", "name", "iou", *(f"as_{name}" for name in score.names), "unsure"
    for label, (iou, row) in enumerate(zip(score.iou, score.tables.sum(axis=0).tolist(), strict=True)):
        yield label, score.names[label], fraction(iou), *row


def share_plot(score: Score) -> Bytes:
    """Found against true shares: a chart for each class, with a dot for each image."""
    classes = min(len(score.names), _MOST_CLASSES)
    across, width, height = min(classes, _PLOTS_IN_A_ROW), _PLOT + 90, _PLOT + 90
    sheet = Sheet(across * width + _GAP, -(-classes // across) * height + _GAP)
    trues, founds = score.true_shares.T, score.found_shares.T
    for label, (true, found) in enumerate(zip(trues[:classes], founds, strict=False)):
        box = Box(label % across * width + 70, label // across * height + 48, _PLOT, _PLOT)
        title = f"{score.names[label]}: off by {100 * np.abs(found - true).mean():.1f} points"
        most = min(1.0, float(np.ceil(20 * max(true.max(), found.max(), 0.01)) / 20))
        _chart(sheet, box, title, true / most, found / most, f"{most:.0%}", "true share")
    return sheet.array()


def count_rows(score: CountScore) -> list[Sequence[Any]]:
    """A row for each image."""
    rows = score.rows()
    cells = ([round(cell, 9) if isinstance(cell, float) else cell for cell in row.values()] for row in rows)
    return [list(rows[0]), *cells]


def count_plot(score: CountScore) -> Bytes:
    """Found against true counts, with a dot for each image."""
    side, largest = 3 * _PLOT // 2, max(int(score.true.max()), int(score.found.max()), 1)
    step = 10 ** max(0, len(str(largest)) - 2)
    most = (int(1.03 * largest) // step + 1) * step  # round, and with room for the last dot
    sheet = Sheet(side + 90 + _GAP, side + 90)
    title = f"Counts are off by {percentage(score.count_error if score.true.any() else None)} on average"
    box = Box(70, 48, side, side)
    _chart(sheet, box, title, score.true / most, score.found / most, f"{most:,}", "true count")
    return sheet.array()


def _chart(sheet: Sheet, box: Box, title: str, true: Doubles, found: Doubles, most: str, axis: str) -> None:
    """``true`` and ``found`` run from 0 to 1, which is labelled ``most``."""
    sheet.text(box.left, box.top - 28, title, 16, room=box.width)
    sheet.scatter(box, true, found)
    right, bottom = box.left + box.width, box.top + box.height
    for x, y, text, anchor in [
        (box.left - 6, box.top, most, "ra"),
        (box.left - 6, box.top + box.height // 2, "found", "rm"),
        (box.left - 6, bottom + 4, "0", "ra"),
        (box.left + box.width // 2, bottom + 4, axis, "ma"),
        (right, bottom + 4, most, "ra"),
    ]:
        sheet.text(x, y, text, 12, FAINT, anchor)


def _color(label: int) -> str:
    if label < len(_CLEAR_COLORS):
        return _CLEAR_COLORS[label]
    return hex_color(255 * np.array(colorsys.hsv_to_rgb(label * 0.382 % 1, 0.6, 0.8)))


def panels_of(result: Segmentation, truth: Bytes, score: Score) -> Panels:
    """``truth`` is (H, W): the true classes, and 255 where there is none."""
    preview, matched = Preview(result, _PANEL, _PANEL), np.arange(256)
    matched[: len(score.matches)] = score.matches
    true = truth[np.ix_(*map(centres, truth.shape, preview.labels.shape))]
    found, photo = matched[preview.labels], preview.photo()
    palette = np.array([rgb_of(_color(label)) for label in range(256)], np.uint8)
    palette[UNSURE], palette[UNCOUNTED] = rgb_of(UNSURE_COLOR), BACKDROP
    errors = np.repeat(150 + photo.mean(axis=2, keepdims=True) * 0.4, 3, axis=2).astype(np.uint8)
    errors[(true != found) & (true != UNCOUNTED) & (found != UNCOUNTED)] = rgb_of(MARK)
    return [photo, palette[true], palette[found], errors]


def error_sheet(score: Score, places: Sequence[int], panels: Sequence[Panels]) -> Bytes:
    """A row for each of the images at those places in the score."""
    step, named = _PANEL + _GAP, score.names[:_MOST_CLASSES]
    top = _GAP + _LINE * (1 + -(-len(named) // 8))
    sheet = Sheet(_GAP + step * len(_TITLES), top + sum(len(row[0]) + _LINE + _GAP for row in panels))
    for label, name in enumerate(named):
        x, y = _GAP + label % 8 * step // 2, _GAP + label // 8 * _LINE
        sheet.block(Box(x, y, 14, 14), _color(label))
        sheet.text(x + 22, y, name, room=step // 2 - 30)
    for column, title in enumerate(_TITLES):
        sheet.text(_GAP + column * step, top - _LINE, title, 16, FAINT)
    for place, row in zip(places, panels, strict=True):
        alone = score.of_image(place)
        figures = f"share error {percentage(alone.share_error)}, mean IoU {alone.mean_iou:.2f}"
        sheet.text(_GAP, top + 3, score.images[place], room=3 * _PANEL)
        sheet.text(_GAP + 3 * step, top + 3, figures)
        for column, panel in enumerate(row):
            sheet.picture(_GAP + column * step, top + _LINE, panel)
        top += len(row[0]) + _LINE + _GAP
    return sheet.array()
