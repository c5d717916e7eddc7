"""The list of classes and their colours that CVAT and Datumaro save beside label pictures."""

import re
from pathlib import Path

from segment.base.errors import InvalidValue

LabelMap = tuple[tuple[str, int], ...]  # each class's name, and its colour as 0xRRGGBB

LABEL_MAP = "labelmap.txt"
_ENTRY = re.compile(r"(.+?)\s*:\s*(\d+)\s*,\s*(\d+)\s*,\s*(\d+)\s*(:.*)?")


def label_map_for(picture: Path, depth: int) -> LabelMap:
    """The nearest one, up to the parent of the labels' folder, in which the picture lies ``depth`` folders down."""
    paths = (folder / LABEL_MAP for folder in picture.absolute().parents[: depth + 2])
    if (path := next(filter(Path.is_file, paths), None)) is None:
        return ()
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise InvalidValue(f"cannot read {path} as UTF-8 text: {error}") from error
    entries: dict[str, int] = {}
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line or line.startswith("#"):
            continue
        entry = _ENTRY.fullmatch(line)
        if not entry or max(levels := [int(level) for level in entry.group(2, 3, 4)]) > 255:
            raise InvalidValue(f"line {number} of {path} should be like 'soil:120,85,55', not {line!r}")
        if entry[1] in entries or (color := int.from_bytes(bytes(levels))) in entries.values():
            raise InvalidValue(f"line {number} of {path} repeats a name or a colour: {line!r}")
        entries[entry[1]] = color
    return tuple(entries.items())
