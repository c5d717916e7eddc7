"""The CSV tables."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

from segment.reports.summary import STAGES, Summary

CLASS_COLUMNS = (
    "file",
    "class_id",
    "name",
    "color",
    "pixels",
    "share",
    "status",
    "unfamiliar",
    "model",
    "light",
    "area",
    "unit",
)
FRAME_COLUMNS = ("file", "frame", "seconds", "class_id", "name", "pixels", "share")
_LATER_STAGES = ("backdrop", "measuring")  # new columns go last, for programs that read by position
_TIMED = (*(stage for stage in STAGES if stage not in _LATER_STAGES), "total", *_LATER_STAGES)
TIMING_COLUMNS = ("file", "megapixels", *_TIMED)
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_table(file: IO[str], rows: Iterable[Sequence[Any]]) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    csv.writer(file).writerows(
        [f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell for cell in row]
        for row in rows
    )


def table_bytes(rows: Iterable[Sequence[Any]]) -> bytes:
    text = io.StringIO()
    write_table(text, rows)
    return text.getvalue().encode(errors="backslashreplace")


def _fraction(value: float | None) -> float | None:
    return None if value is None else round(value, 9)


def class_rows(summary: Summary) -> Iterator[Sequence[Any]]:
    for row in summary.classes:
        values = row["id"], row["name"], row["color"], row["pixels"], _fraction(row["share"]), row["status"]
        yield (
            summary.file,
            *values,
            _fraction(summary.unfamiliar),
            summary.model,
            summary.light,
            row.get("area"),
            row.get("unit"),
        )
    if summary.error:
        yield summary.file, *[None] * 5, f"failed: {summary.error}", *[None] * 5


def frame_rows(when: Sequence[Any], classes: list[dict[str, Any]]) -> Iterator[Sequence[Any]]:
    return ((*when, row["id"], row["name"], row["pixels"], _fraction(row["share"])) for row in classes)


def timing_rows(summary: Summary) -> Iterator[Sequence[Any]]:
    """Seconds in each stage."""
    if summary.classes:
        seconds = summary.timings | {"total": sum(summary.timings.values())}
        yield summary.file, summary.megapixels, *(round(seconds.get(stage, 0.0), 6) for stage in _TIMED)
