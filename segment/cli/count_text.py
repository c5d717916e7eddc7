"""A score of objects, as ``segment score`` prints it."""

import numpy as np

from segment.cli.terminal import print_table, say
from segment.model.scores import CountScore
from segment.reports.text import percentage

_MOST_IMAGES = 20


def print_counts(score: CountScore) -> None:
    say(f"Found {score.found.sum():,} objects, where there are {score.true.sum():,}.")
    if not np.isnan(score.f1):
        say(f"F1 {score.f1:.3f}; objects match above an IoU of 0.5.")
    if score.true.any():
        median = float(np.nanmedian(score.count_errors))
        say(
            f"Counts are off by {percentage(score.count_error)} on average; the median is {percentage(median)}."
        )
    columns = ["true_count", "found_count", *["matched"] * (score.matched is not None)]
    table = [("image", *(column.removesuffix("_count") for column in columns), "count error")]
    for row in sorted(score.rows(), key=lambda row: -(row["count_error"] or 0))[:_MOST_IMAGES]:
        table.append((row["file"], *(f"{row[name]:,}" for name in columns), percentage(row["count_error"])))
    print_table(table)
    if len(score.images) > _MOST_IMAGES:
        say(f"  and {len(score.images) - _MOST_IMAGES:,} with less")
