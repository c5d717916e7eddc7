"""One table from the images' own. Their columns may differ, as their classes do."""

import csv
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO


def join_tables(parts: list[Path], target: IO[str]) -> None:
    """Memory holds a row at a time. A part that has been deleted is left out."""
    csv.field_size_limit(2**31 - 1)  # a zone's property may be long, as QuPath's list of its cells is
    columns = list(dict.fromkeys(name for header, _ in _opened(parts) for name in header)) or ["file"]
    writer = csv.DictWriter(target, columns, extrasaction="ignore")
    writer.writeheader()
    for header, rest in _opened(parts):
        if header == columns:
            shutil.copyfileobj(rest, target)
        else:
            writer.writerows(csv.DictReader(rest, header))


def _opened(parts: list[Path]) -> Iterator[tuple[list[str], IO[str]]]:
    for path in parts:
        with (
            suppress(FileNotFoundError),
            path.open(encoding="utf-8-sig", errors="replace", newline="") as file,
        ):
            yield next(csv.reader(file), []), file
