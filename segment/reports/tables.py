"""The CSV tables. Each declares its columns once; new columns go last, for programs that read by position."""

import csv
import io
import math
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segment.base.workers import spans
from segment.reports.summary import STAGES, Summary

CLASS_COLUMNS = (
    *("file", "class_id", "name", "color", "pixels", "share", "status", "unfamiliar", "model", "light"),
    *("area", "unit"),
)
_SUMMARY_GROUPS = ("file", "status", "share", "area", "unit", "count")
_FRAME_COLUMNS = ("class_id", "name", "pixels", "share")
_LATER_STAGES = ("backdrop", "measuring", "card")  # new columns, so they follow the total
_TIMED = (*(stage for stage in STAGES if stage not in _LATER_STAGES), "total", *_LATER_STAGES)
TIMING_COLUMNS = ("file", "megapixels", *_TIMED)

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_ROWS_AT_ONCE = 1 << 14  # bounds the memory of a table of millions of objects
_DIGITS = 9  # enough to tell one pixel of the largest image


class Table(NamedTuple):
    columns: Sequence[str]
    batches: Iterable[Iterable[Sequence[Any]]]  # of rows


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


def csv_chunks(table: Table, first_cells: Mapping[str, Any], has_header: bool = True) -> Iterator[bytes]:
    """The table, with some more columns in front that are the same in every row."""
    if has_header:
        yield table_bytes([[*first_cells, *table.columns]])
    first = tuple(first_cells.values())
    for rows in table.batches:
        yield table_bytes((*first, *row) for row in rows)


def array_table(arrays: Mapping[str, NDArray[Any]], exact: Container[str] = ()) -> Table:
    """From an array for each column. Numbers are rounded, except in the ``exact`` columns, and NaN is an empty cell."""

    def rows(span: slice) -> Iterator[tuple[Any, ...]]:
        columns = [_cells(array[span], name in exact) for name, array in arrays.items()]
        return zip(*(column.tolist() for column in columns), strict=True)

    return Table(list(arrays), map(rows, spans(len(next(iter(arrays.values()))), _ROWS_AT_ONCE)))


def _cells(values: NDArray[Any], is_exact: bool) -> Any:
    if values.dtype.kind != "f":
        return values
    if not is_exact:
        magnitudes = np.floor(np.log10(np.where(values > 0, values, 1)))
        factors = 10 ** (_DIGITS - 1 - magnitudes).clip(0)
        values = np.rint(values * factors) / factors
    return np.where(np.isnan(values), np.array(None), values)


def fraction(value: float | None) -> float | None:
    """A share as a cell, which is empty if it is unknown."""
    return None if value is None or math.isnan(value) else round(float(value), _DIGITS)


def _class_cells(summary: Summary) -> Iterator[dict[str, Any]]:
    """Each row's cells by column. A failure has a row of its own."""
    of_image = {"unfamiliar": fraction(summary.unfamiliar), "model": summary.model, "light": summary.light}
    for entry in summary.classes:
        of_class = {**entry, "class_id": entry["id"], "share": fraction(entry["share"])}
        yield {"file": summary.file, **of_class, **of_image}
    if summary.error:
        yield {"file": summary.file, "status": f"failed: {summary.error}"}


def class_rows(summary: Summary, columns: Sequence[str] = CLASS_COLUMNS) -> list[list[Any]]:
    return [list(map(cells.get, columns)) for cells in _class_cells(summary)]


def summary_cells(summary: Summary) -> dict[str, Any]:
    """An image's row of summary.csv, by column. A failure has no figures, not even those of an earlier run."""
    if summary.error or not summary.classes:
        return {"file": summary.file, "status": f"failed: {summary.error or 'the run was stopped'}"}
    return {
        "file": summary.file,
        "status": "ok",
        **{f"share_{row['name']}": fraction(row["share"]) for row in summary.classes},
        **{f"area_{row['name']}": row.get("area", row["pixels"]) for row in summary.classes},
        "unit": summary.classes[0].get("unit", "px"),
        **{f"count_{kind}": count for kind, count in summary.counts.items()},
    }


def summary_columns(names: Iterable[str]) -> list[str]:
    """Those of all the images' ``summary_cells``, in their groups."""
    columns = dict.fromkeys(("file", "status", "unit", *names))
    return sorted(columns, key=lambda name: _SUMMARY_GROUPS.index(name.partition("_")[0]))


def frame_table(summary: Summary) -> Table:
    return Table(_FRAME_COLUMNS, [class_rows(summary, _FRAME_COLUMNS)])


def timing_rows(summary: Summary) -> Iterator[Sequence[Any]]:
    """Seconds in each stage."""
    if summary.classes:
        seconds = summary.timings | {"total": sum(summary.timings.values())}
        yield summary.file, summary.megapixels, *(round(seconds.get(stage, 0.0), 6) for stage in _TIMED)
