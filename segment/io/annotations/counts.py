"""A table of each image's true count, as people type it and spreadsheets save it."""

import csv
import io
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from segment.base.errors import InvalidValue
from segment.base.wording import listing
from segment.io.spreadsheets import delimiter_of

_FILE, _COUNT = re.compile(r"(file|image|photo)s?([ _]?name)?"), re.compile(r"(true[ _])?counts?")
_NO_COUNT = {"", "-", "na", "n/a", "#n/a", "nan", "null", "tntc"}  # TNTC is "too numerous to count".
_TOTALS = {"total", "sum", "mean", "average"}
# 1.234 and 12,000 may have thousands or decimals, so three digits after a mark are never taken for decimals.
_WHOLE = re.compile(r"\+?(\d{1,9}|\d{1,3}(?:[ '\u2019]\d{3}){1,2})(?:[.,]0{1,2})?")
_THOUSANDS = re.compile(r"\d{1,3}(,\d{3}){1,2}")


def read_counts(path: Path, images: Sequence[str]) -> tuple[dict[str, int], list[str]]:
    """The counts of those of the images that have one, by name; and notices about the other images and rows."""
    by_spelling = defaultdict(list)
    for image in images:
        for spelling in _spellings(image):
            by_spelling[spelling].append(image)
    counts: dict[str, int] = {}
    unmatched, exact = [], set(images)
    for where, file, count in _rows(path):
        named = [file] if file in exact else _images_named(file, by_spelling)
        if len(named) > 1:
            raise InvalidValue(f"{where}: {file} could be {listing(named)}; give its folder and extension")
        if not named:
            unmatched.append(file)
        elif counts.setdefault(named[0], count) != count:
            raise InvalidValue(f"{where} gives {named[0]} a second count, {count} after {counts[named[0]]}")
    if not counts:
        raise InvalidValue(
            f"{path} has no count for {listing(images)}; it has {listing(unmatched) or 'no counts'}"
        )
    notices = []
    if uncounted := [image for image in images if image not in counts]:
        notices.append(f"{path.name} has no count for {listing(uncounted)}; they are left out")
    if unmatched:
        notices.append(f"{path.name} names files that are not among the images: {listing(unmatched)}")
    return counts, notices


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().casefold()


def _spellings(image: str) -> set[str]:
    """With and without its folders and its extension."""
    path = PurePosixPath(_plain(image))
    return {str(path), str(path.with_suffix("")), path.name, path.stem}


def _images_named(file: str, by_spelling: dict[str, list[str]]) -> list[str]:
    """A row may have more folders before the name than the image has."""
    parts = PurePosixPath(_plain(file).replace("\\", "/")).parts
    for start in range(len(parts)):
        found = by_spelling.get("/".join(parts[start:]), [])
        # Once a folder is dropped, the rest must be the whole name: a/1.jpg is not b/1.jpg.
        if found := [image for image in found if not start or image.count("/") == len(parts) - start - 1]:
            return found
    return []


def _rows(path: Path) -> Iterator[tuple[str, str, int]]:
    """Each row that has a count: where it is, its file and the count."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        delimiter = delimiter_of(text, lambda row: _columns(row, path))
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        for header in reader:  # A title may come first.
            if columns := _columns(header, path):
                for row in reader:
                    where = f"line {reader.line_num} of {path}"
                    if found := _entry(row, header, columns, delimiter, where):
                        yield where, *found
                return
    except OSError as error:
        raise InvalidValue(f"cannot read {path}: {error.strerror}") from error
    except (UnicodeDecodeError, csv.Error) as error:
        raise InvalidValue(f"{path} is not a table in UTF-8 text; save it as CSV UTF-8") from error
    raise InvalidValue(f"{path} needs a header with the columns file and count, saved as CSV UTF-8")


def _columns(header: list[str], path: Path) -> tuple[int, int] | None:
    files, counts = (
        [at for at, cell in enumerate(header) if name.fullmatch(_plain(cell))] for name in (_FILE, _COUNT)
    )
    if not (files and counts):
        return None
    for places in (files, counts):
        if len(places) > 1:
            raise InvalidValue(
                f"{path} has the columns {listing(header[at] for at in places)}; keep one of them"
            )
    return files[0], counts[0]


def _entry(
    row: list[str], header: list[str], columns: tuple[int, int], delimiter: str, where: str
) -> tuple[str, int] | None:
    file, typed = (row[at].strip() if at < len(row) else "" for at in columns)
    count = _plain(typed)
    if count in _NO_COUNT or row == header or _plain(file).rstrip(":") in _TOTALS or file.startswith("#"):
        return None
    if not file:
        raise InvalidValue(f"{where} has the count {typed}, but no file")
    if any(cell.strip() for cell in row[len(header) :]):  # as when 1,234 has no quotes round it
        raise InvalidValue(f"{where} has more cells than the header; write the count as digits alone")
    if delimiter == "," and _THOUSANDS.fullmatch(count):
        return file, int(count.replace(",", ""))
    if not (whole := _WHOLE.fullmatch(count)):
        raise InvalidValue(
            f"{where}: the count {typed!r} should be a whole number, as digits alone, or empty"
        )
    return file, int(re.sub(r"\D", "", whole[1]))
