"""An output folder's memory: for each image, what was made of it, from what, and into which files."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from segment.base.errors import SegmentError
from segment.io.atomic import PARTIAL_SUFFIX, naming_write_failures, write_text

STATE = ".segment"
FORMAT = 1
_LINES_KEPT = 32


@dataclass
class Record:
    name: str
    source: str = ""
    stamp: list[int] = field(default_factory=list)  # of the source: spares reading it for its fingerprint
    content: str = ""  # the source's fingerprint
    settings: str = ""  # a digest of everything else that decides the result; empty until the files are whole
    kinds: list[str] = field(default_factory=list)
    files: dict[str, str] = field(
        default_factory=dict
    )  # the fingerprint of each file that may exist, if known
    summary: dict[str, Any] = field(default_factory=dict)
    error: str | None = None  # why the latest attempt failed
    format: int = FORMAT


@dataclass(frozen=True)
class Ledger:
    """One command's records, a file each, so that any worker can keep its own image's without locks.

    A record is a line of JSON added to its file; the last whole line counts, so a crash loses nothing.
    """

    folder: Path
    command: str

    @cached_property
    def staging(self) -> Path:
        return self.folder / STATE

    @cached_property
    def _records(self) -> Path:
        return self.staging / self.command

    def open(self) -> None:
        try:
            self._records.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise SegmentError(f"cannot write to {self.folder}: {str(error.strerror).lower()}") from error

    def read(self, name: str) -> Record | None:
        return self._load(self._path(name))

    def write(self, record: Record) -> None:
        path, line = self._path(record.name), "\n" + json.dumps(vars(record))
        with naming_write_failures(path), path.open("ab") as file:
            file.write(line.encode())
            is_long = file.tell() > _LINES_KEPT * len(line)
        if is_long:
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
                elif record := self._load(Path(entry.path)):
                    found.append(record.name)
        return sorted(found)

    def records(self, names: list[str]) -> Iterator[Record]:
        return filter(None, map(self.read, names))

    def forget(self, name: str) -> None:
        self._path(name).unlink(missing_ok=True)

    def sweep(self, started: float) -> None:
        """Delete the unfinished files of runs that were killed. A run still going keeps its own fresh."""
        for partial in self.staging.glob(f".*{PARTIAL_SUFFIX}"):
            with suppress(OSError):
                if partial.stat().st_mtime < started:
                    partial.unlink()

    def _path(self, name: str) -> Path:
        return self._records / _file_name(name)

    def _load(self, path: Path) -> Record | None:
        try:
            lines = path.read_bytes().splitlines()
        except OSError:
            return None
        for line in reversed(lines):
            with suppress(ValueError, TypeError, KeyError, AttributeError):
                fields = json.loads(line)
                if fields["format"] > FORMAT:
                    raise SegmentError(
                        f"{self.folder} was written by a newer colorseg; upgrade, or choose another folder"
                    )
                # A folder may come from anyone, and these files get deleted.
                files = {file: mark for file, mark in fields["files"].items() if _stays_inside(file)}
                return Record(**{**fields, "files": files})
        return None


def _file_name(name: str) -> str:
    return f"{hashlib.sha256(os.fsencode(name)).hexdigest()[:32]}.jsonl"


def _stays_inside(file: str) -> bool:
    parts = file.replace(os.sep, "/").split("/")
    return parts[0][:1].isalpha() and ".." not in parts


def is_output(folder: Path, relative: PurePosixPath) -> bool:
    """Whether a run wrote this file, given relative to a folder that has been an output folder."""
    name = PurePosixPath(*relative.parts[1:])
    ledgers = [Ledger(folder, entry.name) for entry in (folder / STATE).iterdir() if entry.is_dir()]
    while name.suffix:
        name = name.with_suffix("")
        if any((record := ledger.read(str(name))) and str(relative) in record.files for ledger in ledgers):
            return True
    return False
