"""The files that cover a whole output folder: the tables and the gallery."""

import json
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from segment.reports.outputs import TABLES
from segment.reports.progress import Progress
from segment.reports.summary import Summary
from segment.reports.tables import (
    CLASS_COLUMNS,
    TIMING_COLUMNS,
    class_rows,
    summary_cells,
    summary_columns,
    timing_rows,
    write_table,
)
from segment.run.folder.fingerprints import stamp
from segment.run.folder.image_files import ImageFiles
from segment.run.folder.ledger import GALLERY, TABLES_RECORD, Ledger
from segment.run.folder.records import Record

_JOINED = {f"{output.folder}.csv": kind for kind, output in TABLES.items()}


class FolderTables:
    """Made before the run, so that a file in the way is found first; written after it, from the ledger."""

    def __init__(self, ledger: Ledger, images: list[str], force: bool, kinds: Collection[str]) -> None:
        self._ledger, self._images = ledger, images
        own = Ledger(ledger.folder, TABLES_RECORD)
        own.open()
        record = own.read(TABLES_RECORD)
        ledger.check_tables(record.files)
        self.has_gallery = (
            len(images) > 1
            or "gallery" in kinds
            or GALLERY in record.files
            or ledger.has_others_than(images[0])
        )
        self._asked = [table for table, kind in _JOINED.items() if kind in kinds]
        earlier = {table: record.files.pop(table) for table in _JOINED if table in record.files}
        self._parts: dict[str, list[Path]] = {table: [] for table in (*self._asked, *earlier)}
        self._outputs = ImageFiles(own, record, earlier, force)
        self._tables = ["classes.csv", "summary.csv", *["timings.csv"] * self.has_gallery]
        self._outputs.claim([*self._tables, *self._parts, *[GALLERY] * self.has_gallery])

    def write(self, progress: Progress, model: str) -> None:
        """One record is in memory at a time. ``model`` is the id of the one that the images share, or empty."""
        with ExitStack() as stack:
            classes, timings, gallery = stack.enter_context(self._text("classes.csv")), None, None
            write_table(classes, [CLASS_COLUMNS])
            summaries = stack.enter_context(self._summary_table())
            if self.has_gallery:
                from segment.reports.gallery import new_gallery
                from segment.run.folder.cards import Cards
                from segment.run.folder.gallery_check import stored_section

                cards = Cards(self._ledger, self._images, progress, model)
                timings = stack.enter_context(self._text("timings.csv"))
                gallery = stack.enter_context(new_gallery(self._ledger.staging))
                write_table(timings, [TIMING_COLUMNS])
            for record in self._records():
                summary = Summary(**{**record.summary, "file": record.name, "error": record.error})
                write_table(classes, class_rows(summary))
                summaries(summary)
                for table, parts in self._parts.items():
                    part = TABLES[_JOINED[table]].path.format(name=record.name)
                    parts += [self._ledger.folder / part] if summary.classes and part in record.files else []
                if timings and gallery:
                    write_table(timings, timing_rows(summary))
                    gallery.add(cards.of(record, summary))
            joined = [table for table, parts in self._parts.items() if parts or table in self._asked]
            if gallery:
                with self._text(GALLERY) as page:
                    gallery.write(
                        page, progress, len(self._images), self._tables + joined, stored_section(self._ledger)
                    )
        for table in joined:
            from segment.run.folder.joined_tables import join_tables

            with self._text(table) as file:
                join_tables(self._parts[table], file)
        self._outputs.finish()

    def _records(self) -> Iterator[Record]:
        """Those of earlier runs too, less the failures of files that are gone."""
        current = set(self._images)
        for record in self._ledger.records(self._ledger.names(current)):
            if record.name in current or record.summary or record.files or stamp(record.source):
                yield record
            else:
                self._ledger.forget(record.name)

    @contextmanager
    def _summary_table(self) -> Iterator[Callable[[Summary], None]]:
        """Takes each image's summary. The rows wait in a file, because any image may add columns."""
        names: dict[str, Any] = {}
        with tempfile.TemporaryFile("w+", encoding="utf-8", dir=self._ledger.staging) as waiting:

            def add(summary: Summary) -> None:
                names.update(cells := summary_cells(summary))
                print(json.dumps(cells), file=waiting)

            yield add
            columns = summary_columns(names)
            waiting.seek(0)
            with self._text("summary.csv") as file:
                file.write("\N{BYTE ORDER MARK}")  # Without it, Excel does not read the names as UTF-8.
                write_table(file, [columns])
                write_table(file, (list(map(json.loads(line).get, columns)) for line in waiting))

    @contextmanager
    def _text(self, name: str) -> Iterator[IO[str]]:
        with (
            self._outputs.writing(name) as path,
            path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
        ):
            yield file
