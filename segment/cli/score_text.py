"""A score, as the commands print it."""

import math
from collections.abc import Sequence

import numpy as np

from segment.cli.terminal import print_table, say
from segment.model.color_model import ColorModel
from segment.model.scores import CountScore, Score
from segment.reports.text import percentage

_MOST_IMAGES = 20  # The worst of them fill a screen; the tables have the rest.


def print_score(score: Score | CountScore) -> None:
    if isinstance(score, CountScore):
        _print_counts(score)
    elif score.counts:
        _print_counts(score.counts)
    else:
        _print_shares(score)


def _print_shares(score: Score) -> None:
    say(f"Mean IoU {score.mean_iou:.3f}; shares are off by {100 * score.share_error:.1f} points on average.")
    table = score.tables.sum(axis=0)
    columns = [*score.names, "unsure"][: len(score.names) + bool(table[:, -1].any())]
    rows = [("true class", "IoU", *(f"as {name}" for name in columns))]
    for name, iou, found in zip(score.names, score.iou, table, strict=True):
        shares = (
            percentage(pixels / found.sum() if found.any() else None) for pixels in found[: len(columns)]
        )
        rows.append((name, "-" if math.isnan(iou) else f"{iou:.3f}", *shares))
    print_table(rows)
    say("")
    worst = sorted(zip(score.images, score.share_errors, strict=True), key=lambda pair: -pair[1])
    _print_worst(("image", "share error"), [(name, percentage(error)) for name, error in worst])


def _print_counts(score: CountScore) -> None:
    say(f"Found {score.found.sum():,} objects, where there are {score.true.sum():,}.")
    if not np.isnan(score.f1):
        say(f"F1 {score.f1:.3f}; objects match above an IoU of 0.5.")
    if score.true.any():
        median = float(np.nanmedian(score.count_errors))
        say(
            f"Counts are off by {percentage(score.count_error)} on average; the median is {percentage(median)}."
        )
    columns = ["true_count", "found_count", *["matched"] * (score.matched is not None)]
    rows = [
        (row["file"], *(f"{row[name]:,}" for name in columns), percentage(row["count_error"]))
        for row in sorted(score.rows(), key=lambda row: -(row["count_error"] or 0))
    ]
    _print_worst(("image", *(column.removesuffix("_count") for column in columns), "count error"), rows)


def _print_worst(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    print_table([header, *rows[:_MOST_IMAGES]])
    if len(rows) > _MOST_IMAGES:
        say(f"  and {len(rows) - _MOST_IMAGES:,} with less")


def print_left_out(model: ColorModel) -> None:
    """What a learnt model's own labels say of it."""
    say("")
    score, are_strokes = model.accuracy, model.settings["labels"] == "strokes"
    if score is None:
        say("Label a second image to see how well a model of one agrees with the labels of the other.")
    elif are_strokes:
        each = (
            f"{name} {iou:.2f}"
            for name, iou in zip(score.names, score.iou, strict=True)
            if not math.isnan(iou)
        )
        say("Agreement with the strokes, with each image left out in turn:")
        say(f"Mean IoU {score.mean_iou:.2f} ({', '.join(each)}).")
    else:
        say("On the labelled pixels, with each image left out in turn:")
        print_score(score)
    if are_strokes:
        say("Strokes miss the borders and the faint parts, so they cannot tell how right whole images are.")
        say("Measure that with `segment check`, or with `segment score` and full masks.")
    say("")
