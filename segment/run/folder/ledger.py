"""An output folder's memory: for each image, what was made of it, from what, and into which files."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

from segment.base.errors import RunStopped, SegmentError
from segment.base.paths import folded
from segment.io.atomic import PARTIAL_SUFFIX, naming_write_failures, refuse_if_open, write_text
from segment.run.folder.records import Record, parse_record

STATE = ".segment"
GALLERY = "index.html"
_LINES_KEPT = 32  # A longer file is rewritten: fewer would cost more writing, and more would slow reading.
_LOCK = "lock"
TABLES_RECORD = "tables"  # the command and the name under which the whole folder's tables are recorded


class Ledger:
    """One command's records, a file each, so that any worker can keep its own image's without a lock.

    A record is a line of JSON added to its file; the last whole line counts, so a crash loses nothing.
    """

    def __init__(self, folder: Path, command: str) -> None:
        self.folder, self.staging = folder, folder / STATE
        self._records = self.staging / command
        self._obstacle = ""  # why the folder's tables could not take new results

    def open(self) -> None:
        try:
            self._records.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise SegmentError(f"cannot write to {self.folder}: {str(error.strerror).lower()}") from error

    @contextmanager
    def held(self) -> Iterator[None]:
        """Open the folder for this run alone. The run's workers need no lock, and a killed run's goes with it."""
        from filelock import FileLock, Timeout

        self.open()
        lock = FileLock(self.staging / _LOCK, blocking=False)
        try:
            lock.acquire()
        except Timeout:
            raise SegmentError(
                f"another run is writing to {self.folder}; wait for it to end, or choose another folder"
            ) from None
        except (OSError, NotImplementedError) as error:
            cause = getattr(error, "strerror", None) or "its file system has no locks"
            raise SegmentError(
                f"cannot lock {self.folder}: {cause.lower()}; choose another folder"
            ) from error
        try:
            yield
        finally:
            for partial in self.staging.glob(f".*{PARTIAL_SUFFIX}*"):  # of runs that were killed
                with suppress(OSError):
                    partial.unlink()
            lock.release()

    def check_tables(self, tables: Iterable[str]) -> None:
        """A table that is open in another program stops only a run that has work to do."""
        try:
            for table in tables:
                refuse_if_open(self.folder / table)
        except SegmentError as error:
            self._obstacle = str(error)

    def begin_work(self) -> None:
        if self._obstacle:
            raise RunStopped(self._obstacle)

    def follow_spellings(self, names: list[str]) -> None:
        """Where the folder ignores case, an image renamed from A.PNG to a.png takes over its earlier files."""
        if not (self.folder / STATE.upper()).exists():
            return
        recorded = set(self.names(names))
        gone = {folded(name): name for name in recorded.difference(names)}
        for name in set(names) - recorded:
            if old := gone.pop(folded(name), None):
                record = self.read(old)
                files = {
                    file.replace(f"/{old}", f"/{name}", 1): written for file, written in record.files.items()
                }
                self.write(replace(record, name=name, files=files, settings=""))
                self.forget(old)

    def read(self, name: str) -> Record:
        """A blank record if there is none."""
        try:
            record = parse_record(self._path(name).read_bytes().splitlines())
        except OSError:
            return Record(name)
        return record if record and record.name == name else Record(name, is_damaged=True)

    def announce(self, name: str, file: str, written: str) -> None:
        """Note a file's fingerprint before it appears, so that even after a crash an edit to it can be told."""
        self._append(self._path(name), [file, written])

    def write(self, record: Record) -> None:
        path = self._path(record.name)
        line, size = self._append(path, vars(record))
        if size > _LINES_KEPT * len(line):
            write_text(path, line, self.staging)

    def has_others_than(self, name: str) -> bool:
        return any(path != self._path(name) for path in self._records.glob("*.jsonl"))

    def names(self, known: Iterable[str]) -> list[str]:
        """Every record's name, in order. Those that may be ``known`` need not be read."""
        by_file = {_file_name(name): name for name in known}
        found = []
        with os.scandir(self._records) as entries:
            for entry in entries:
                if entry.name in by_file:
                    found.append(by_file[entry.name])
                    continue
                with suppress(OSError):
                    record = parse_record(Path(entry).read_bytes().splitlines())
                    if record and _file_name(record.name) == entry.name:
                        found.append(record.name)
        return sorted(found)

    def records(self, names: list[str]) -> Iterator[Record]:
        return map(self.read, names)

    def forget(self, name: str) -> None:
        self._path(name).unlink(missing_ok=True)

    def _path(self, name: str) -> Path:
        return _record_path(self._records, name)

    def _append(self, path: Path, value: Any) -> tuple[str, int]:
        """Returns the line, and the file's size."""
        line = "\n" + json.dumps(value)
        with naming_write_failures(path), path.open("ab") as file:
            file.write(line.encode())
            return line, file.tell()


@lru_cache(maxsize=64)  # each of an image's files is announced there
def _record_path(folder: Path, name: str) -> Path:
    return folder / _file_name(name)


def _file_name(name: str) -> str:
    return f"{hashlib.sha256(os.fsencode(name)).hexdigest()[:32]}.jsonl"


def is_output(folder: Path, relative: PurePosixPath) -> bool:
    """Whether a run wrote this file, given relative to a folder that has been an output folder."""
    name = PurePosixPath(*relative.parts[1:])
    ledgers = [Ledger(folder, entry.name) for entry in (folder / STATE).iterdir() if entry.is_dir()]
    while name.suffix:
        name = name.with_suffix("")
        if any(str(relative) in ledger.read(str(name)).files for ledger in ledgers):
            return True
    return False
