"""One sheet for an image: photograph, segmentation, outlines, probability maps, classes, convergence and timing."""

from typing import Any

from segment.base.planes import Bytes
from segment.color.outlines import distinct_color
from segment.mixture.mixture import Mixture
from segment.model.segmentation import Segmentation
from segment.reports.lettering import lettered
from segment.reports.preview import Preview, fitted
from segment.reports.sheet import ACCENT, FAINT, Box, Sheet
from segment.reports.summary import STAGES, Summary, in_stage_order
from segment.reports.text import duration, percentage

_WIDTH, _MARGIN, _GAP, _ROW, _HEADING, _CHART = 1280, 24, 16, 22, 28, 150
_INNER = _WIDTH - 2 * _MARGIN
_MOST_CLASSES_SHOWN, _MOST_COLUMNS = 24, 8


def overview(result: Segmentation, summary: Summary) -> Bytes:
    """``result`` may be of a reduced copy; the figures come from ``summary``."""
    model, shape = result.model, result.labels.shape
    panel_width = (_INNER - 2 * _GAP) // 3
    large = Preview(result, panel_width, 480)
    shown = min(len(model.names), _MOST_CLASSES_SHOWN)
    columns = max(4, -(-shown // -(-shown // _MOST_COLUMNS)))
    cell = (_INNER + _GAP) // columns
    map_height = fitted(shape, cell - _GAP, 220)[0]
    maps_top = 76 + large.labels.shape[0] + _GAP + _HEADING
    charts_top = maps_top + -(-shown // columns) * (map_height + 32) + 8
    charts = 2 if "selection" in model.mixture.details else 1
    lower = max(_ROW * max(shown + 2, len(summary.timings)), charts * (_CHART + _HEADING) - _HEADING)
    sheet = Sheet(_WIDTH, charts_top + _HEADING + lower + _MARGIN)

    sheet.text(_MARGIN, 16, summary.file, 22, otherwise="Overview")
    method, classes = model.settings.get("method", "a saved model"), len(model.names)
    facts = f"{classes} class{'es' * (classes > 1)} by {method} in {model.space}, {summary.facts}"
    sheet.text(_MARGIN, 48, f"{summary.width} x {summary.height} pixels, {facts}", color=FAINT)
    for place, panel in enumerate(large.panels()):
        sheet.picture(_MARGIN + place * (panel_width + _GAP), 76, panel)

    of_classes = "each class" if shown == classes else f"the first {shown} of {classes} classes"
    sheet.text(_MARGIN, maps_top - _HEADING, f"Probability of {of_classes} (white is certain)", 16)
    for label, values in enumerate(Preview(result, cell - _GAP, map_height).probability_maps(shown)):
        left, top = _MARGIN + label % columns * cell, maps_top + label // columns * (map_height + 32)
        sheet.picture(left, top, values)
        sheet.block(Box(left, top + map_height + 7, 12, 12), model.colors[label])
        sheet.block(Box(left + 12, top + map_height + 7, 12, 12), distinct_color(label))
        name, room = model.names[label], cell - _GAP - 30
        sheet.text(left + 30, top + map_height + 5, name, room=room, otherwise=f"class {label}")

    third = (_INNER - 4 * _GAP) // 3
    lefts = [_MARGIN + place * (third + 2 * _GAP) for place in range(3)]
    sheet.text(lefts[0], charts_top, "Classes and their shares", 16)
    rows = summary.classes[:shown] + summary.classes[classes:]
    shares = [
        (f"{row['color']}  {_name(row)}", row["share"] or 0.0, percentage(row["share"]), row["color"])
        for row in rows
    ]
    sheet.bars(Box(lefts[0], charts_top + _HEADING, third, _ROW), shares)
    _draw_fit(sheet, Box(lefts[1], charts_top, third, _CHART), model.mixture)
    sheet.text(lefts[2], charts_top, "Time until this sheet was drawn", 16)
    stages = in_stage_order(summary.timings).items()
    times = [(STAGES.get(stage, stage), seconds, duration(seconds), ACCENT) for stage, seconds in stages]
    sheet.bars(Box(lefts[2], charts_top + _HEADING, third, _ROW), times)
    return sheet.array()


def _name(row: dict[str, Any]) -> str:
    return lettered(row["name"], 14, f"class {row['id']}")[0]


def _draw_fit(sheet: Sheet, box: Box, mixture: Mixture) -> None:
    if not mixture.history:
        sheet.text(box.left, box.top, "The examples fixed these classes", 16)
        return
    objective = str(mixture.details.get("objective", "objective")).capitalize()
    sheet.text(
        box.left, box.top, f"{objective}{'' if mixture.converged else ' (not settled)'}", 16, room=box.width
    )
    sheet.curve(box._replace(top=box.top + _HEADING), range(1, len(mixture.history) + 1), mixture.history)
    if (selection := mixture.details.get("selection")) and selection["k"]:
        top = box.top + _HEADING + box.height
        sheet.text(box.left, top, f"{selection['criterion']} against k: chose {selection['chosen']}", 16)
        sheet.curve(
            box._replace(top=top + _HEADING), selection["k"], selection["values"], selection["chosen"]
        )
