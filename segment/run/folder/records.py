"""What an output folder remembers of one image, and reading that back from a file that may be damaged."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import cache
from types import UnionType
from typing import Any, get_args, get_origin

from segment.base.errors import SegmentError
from segment.reports.summary import Summary

FORMAT = 1
_CLASS_ROW = {"id": int, "name": str, "color": str, "pixels": int, "share": float | None, "status": str}
_KIND_ROW = {"of": str, "count": int}
# What only the gallery shows, and older records may lack.
_KIND_FACTS = {"rejected": int, "median_area": float | None, "sizes": list[int] | None}
_ZONE_FACTS = {
    "count": int,
    "ranges": list[list[float]],
    "names": list[str],
    "shares": list[list[float | None]],
    "counts": list[list[int]],
}


@dataclass
class Record:
    name: str
    source: str = ""
    stamp: list[int] = field(default_factory=list)  # of the source: spares reading it for its fingerprint
    content: str = ""  # the source's fingerprint
    settings: str = ""  # a digest of everything else that decides the result; empty until the files are whole
    kinds: list[str] = field(default_factory=list)
    # Each file's possible fingerprints, with spaces between.
    files: dict[str, str] = field(default_factory=dict)
    summary: dict[str, Any] = field(default_factory=dict)
    error: str | None = None  # why the latest attempt failed
    is_damaged: bool = False  # so files of its own may be missing from ``files``
    format: int = FORMAT


def parse_record(lines: list[bytes]) -> Record | None:
    """The last whole record, with the files that later lines announce, each as ``[file, fingerprint]``."""
    announced = []
    for line in reversed(lines):
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            stored = json.loads(line)
            if _fits(stored, list[str]):
                file, written = stored
                announced.append((file, written))
                continue
            if stored["format"] > FORMAT:
                raise SegmentError(
                    "the folder was written by a newer colorseg; upgrade, or choose another folder"
                )
            record = Record(**stored)
            if _is_sound(record) and (not record.summary or _is_sound_summary(Summary(**record.summary))):
                for file, written in announced:
                    record.files[file] = f"{record.files.get(file, '')} {written}".strip()
                # A folder may come from anyone, and these files get deleted.
                record.files = {
                    file: written for file, written in record.files.items() if _stays_inside(file)
                }
                return record
    return None


def _is_sound(made: Record | Summary) -> bool:
    return all(_fits(getattr(made, declared.name), declared.type) for declared in fields(made))


def _is_sound_summary(summary: Summary) -> bool:
    if not _is_sound(summary):
        return False
    kinds, zones = summary.measures.get("objects", ()), summary.measures.get("zones", {})
    return (
        type(zones) is dict
        and _rows_fit(summary.classes, _CLASS_ROW)
        and _rows_fit(kinds, _KIND_ROW)
        and _rows_fit(kinds, _KIND_FACTS, may_lack=True)
        and _rows_fit([zones], _ZONE_FACTS, may_lack=True)
    )


def _rows_fit(rows: Any, form: dict[str, Any], may_lack: bool = False) -> bool:
    return all(_fits(row[key], form[key]) for row in rows for key in form if key in row or not may_lack)


def _fits(value: Any, kind: Any) -> bool:
    """Whether a JSON value is of the annotated type."""
    forms = _forms(kind)
    if type(value) not in forms:
        return kind is Any
    if (item_kind := forms[type(value)]) is Any:
        return True
    return all(_fits(item, item_kind) for item in (value.values() if type(value) is dict else value))


@cache
def _forms(kind: Any) -> dict[Any, Any]:
    """The types that a value may have, each with the kind of its items."""
    if get_origin(kind) is UnionType:
        return {form: items for part in get_args(kind) for form, items in _forms(part).items()}
    if get_origin(kind):
        return {get_origin(kind): get_args(kind)[-1]}
    return dict.fromkeys((int, float) if kind is float else (kind,), Any)


def _stays_inside(file: str) -> bool:
    parts = file.replace(os.sep, "/").split("/")
    return parts[0][:1].isalpha() and ".." not in parts
