"""Putting the result of a check into an output folder's gallery, without running the folder again."""

from pathlib import Path

from segment.base.paths import absolute
from segment.io.atomic import write_text
from segment.reports.gallery import with_check
from segment.run.folder.image_files import ImageFiles
from segment.run.folder.ledger import GALLERY, TABLES_RECORD, Ledger

_SECTION = "checked.html"


def stored_section(ledger: Ledger) -> str:
    path = ledger.staging / _SECTION
    return path.read_text("utf-8") if path.exists() else ""


def show_in_gallery(folder: Path, section: str) -> None:
    """The section is kept for later runs. A folder without a gallery gets one that has nothing else."""
    ledger, path = Ledger(absolute(folder), TABLES_RECORD), folder / GALLERY
    write_text(ledger.staging / _SECTION, section)
    with ledger.held():
        files = ImageFiles(ledger, ledger.read(TABLES_RECORD), {}, force=False)
        files.claim([GALLERY])
        files.write(GALLERY, with_check(path.read_text("utf-8") if path.exists() else "", section).encode())
        files.finish()
