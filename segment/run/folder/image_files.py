"""Writing one image's files so that none is unaccounted for, and none of the user's is lost."""

import os
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from segment.base.errors import SegmentError
from segment.io.atomic import replacing
from segment.reports.outputs import FileContent
from segment.run.folder.fingerprints import fingerprint, fingerprint_by_time, fingerprint_of_bytes, stamp
from segment.run.folder.ledger import Ledger
from segment.run.folder.records import Record


class ImageFiles:
    """``record`` has the earlier files that stay valid, and gains the new ones; ``outdated`` ones must go.

    Nothing earlier is touched until the first new file is whole. ``needed`` are files that the run reads.
    """

    def __init__(
        self,
        ledger: Ledger,
        record: Record,
        outdated: dict[str, str],
        force: bool,
        needed: Collection[Path] = (),
    ) -> None:
        self._ledger, self.record, self._outdated = ledger, record, outdated
        self._force, self._needed = force, needed
        self._claimed: list[str] = []
        self._lock = threading.Lock()
        self.begun = False

    def claim(self, files: list[str]) -> None:
        """Name all the files to come, and refuse if one would take the place of something of the user's."""
        known = self._outdated | self.record.files
        for relative in files:
            path = self._path(relative)
            if relative not in known:
                if not os.path.lexists(path) or (self.record.is_damaged and self._force):
                    continue
                if self.record.is_damaged:
                    raise SegmentError(
                        f"the record of what earlier runs wrote is damaged, so {path} may be yours; "
                        "use --force to replace it"
                    )
                raise SegmentError(
                    f"{path} is in the way and is not from an earlier run; move it, or choose another folder"
                )
            if self._is_needed(path):
                raise SegmentError(
                    f"{path} is needed by this run, which would replace it; choose another folder"
                )
            if not self._force and _was_edited(path, known[relative]):
                raise SegmentError(
                    f"{path} has been edited since it was written; move it, or use --force to replace it"
                )
        self._claimed = files

    def write(self, relative: str, data: FileContent) -> None:
        if isinstance(data, bytes):
            with self.writing(relative, fingerprint_of_bytes(data)) as path:
                path.write_bytes(data)
        else:
            with self.writing(relative) as path, path.open("wb") as file:
                file.writelines(data)

    @contextmanager
    def writing(self, relative: str, written: str = "") -> Iterator[Path]:
        """A path to write the file to. If its fingerprint is given as ``written``, it need not be read back."""
        path = self._path(relative)
        earlier = self._outdated.get(relative) or self.record.files.get(relative, "")

        def is_unchanged() -> bool:  # Such a file is left alone, since it may be open in another program.
            return written in earlier.split() and written == fingerprint(path)

        with replacing(path, self._ledger.staging, is_unchanged) as partial:
            yield partial
            written = written or fingerprint(partial)
            self._announce(relative, written)
        self.record.files[relative] = written

    def finish(self) -> None:
        """Make the record say that the files are whole."""
        self._remove(self._outdated.keys() - self.record.files)
        self._ledger.write(self.record)

    def discard(self) -> None:
        """Delete all the image's files, old and new."""
        self._outdated, self.record.files = self._outdated | self.record.files, {}
        self._remove(list(self._outdated))

    def _announce(self, relative: str, written: str) -> None:
        with self._lock:
            if not self.begun:
                files = self._outdated | self.record.files
                self._ledger.write(replace(self.record, settings="", files=files, summary={}))
                self.begun = True
                self._remove(self._outdated.keys() - self._claimed)
            self._ledger.announce(self.record.name, relative, written)

    def _remove(self, files: Collection[str]) -> None:
        for relative in files:
            path, written = self._path(relative), self._outdated.pop(relative)
            if self._is_needed(path):
                self.record.files[relative] = written
            elif not _was_edited(path, written):
                try:
                    Path(path).unlink(missing_ok=True)
                except OSError:  # if it were forgotten, later runs would take it for the user's
                    self.record.files[relative] = written

    def _path(self, relative: str) -> str:
        return f"{self._ledger.folder}{os.sep}{relative}"

    def _is_needed(self, path: str) -> bool:
        for needed in self._needed:
            with suppress(OSError):
                if needed.samefile(path):
                    return True
        return False


def _was_edited(path: str, written: str) -> bool:
    """A file that is missing, or of which no fingerprint is known, holds no work of the user's."""
    ours = "", *written.split()
    return bool(written) and fingerprint(path) not in ours and fingerprint_by_time(stamp(path)) not in ours
