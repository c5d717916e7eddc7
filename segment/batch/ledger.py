"""An output folder's memory: for each image, what was made of it, from what, and into which files."""

import hashlib
import itertools
import json
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from segment.errors import SegmentError
from segment.io.atomic import PARTIAL_SUFFIX, replacing, write_text

STATE = ".segment"
FORMAT = 1
_TOP_LEVEL_FILES = ("classes.csv", "timings.csv", "index.html")


@dataclass
class Record:
    name: str
    source: str
    stamp: list[int]  # changes whenever the source does
    settings: str  # a digest of everything else that decides the result; empty until the files are whole
    kinds: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)  # every file that may exist, relative to the folder
    summary: dict[str, Any] = field(default_factory=dict)
    format: int = FORMAT


@dataclass(frozen=True)
class Ledger:
    """One command's records, a file each, so that any worker can keep its own image's without locks."""

    folder: Path
    command: str

    @property
    def staging(self) -> Path:
        return self.folder / STATE

    def open(self, force: bool) -> None:
        """Make the folder, unless a file of someone else's is in the way."""
        records = self.staging / self.command
        for name in _TOP_LEVEL_FILES if self.command == "run" and not force and not records.exists() else ():
            if (self.folder / name).exists():
                raise SegmentError(
                    f"{self.folder / name} is not from an earlier run; choose another folder, or use --force"
                )
        try:
            records.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise SegmentError(f"cannot write to {self.folder}: {str(error.strerror).lower()}") from error

    def replacing(self, relative: str) -> AbstractContextManager[Path]:
        return replacing(self.folder / relative, self.staging)

    def read(self, name: str) -> Record | None:
        return self._load(self._path(name))

    def write(self, record: Record) -> None:
        write_text(self._path(record.name), json.dumps(vars(record)), self.staging)

    def names(self, most: int | None = None) -> list[str]:
        records = map(self._load, itertools.islice((self.staging / self.command).glob("*.json"), most))
        return sorted(record.name for record in records if record is not None)

    def records(self, names: list[str]) -> Iterator[Record]:
        return filter(None, map(self.read, names))

    def remove(self, files: list[str]) -> None:
        for relative in files:
            (self.folder / relative).unlink(missing_ok=True)

    def sweep(self, started: float) -> None:
        """Delete the unfinished files of runs that were killed. A run still going keeps its own fresh."""
        for partial in self.staging.glob(f".*{PARTIAL_SUFFIX}"):
            with suppress(OSError):
                if partial.stat().st_mtime < started:
                    partial.unlink()

    def _path(self, name: str) -> Path:
        return self.staging.joinpath(
            self.command, f"{hashlib.sha256(os.fsencode(name)).hexdigest()[:32]}.json"
        )

    def _load(self, path: Path) -> Record | None:
        try:
            fields = json.loads(path.read_bytes())
            if fields["format"] > FORMAT:
                raise SegmentError(
                    f"{self.folder} was written by a newer colorseg; upgrade, or choose another folder"
                )
            record = Record(**fields)
            # A folder may come from anyone, and these files get deleted.
            record.files = [file for file in record.files if _stays_inside(PurePosixPath(file))]
        except (OSError, ValueError, TypeError, KeyError):
            return None
        return record


def _stays_inside(path: PurePosixPath) -> bool:
    return not path.is_absolute() and ".." not in path.parts and len(path.parts) > 1


def is_output(folder: Path, relative: PurePosixPath) -> bool:
    """Whether a run wrote this file, given relative to a folder that has been an output folder."""
    name = PurePosixPath(*relative.parts[1:])
    ledgers = [Ledger(folder, entry.name) for entry in (folder / STATE).iterdir() if entry.is_dir()]
    while name.suffix:
        name = name.with_suffix("")
        if any((record := ledger.read(str(name))) and str(relative) in record.files for ledger in ledgers):
            return True
    return False
