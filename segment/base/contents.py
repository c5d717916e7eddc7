"""Files that come as bytes, open or as objects, instead of by name."""

import io
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

from segment.base.errors import InvalidValue


class Readable(Protocol):
    def read(self) -> bytes: ...


Content = bytes | bytearray | memoryview | Readable


def is_content(source: object) -> bool:
    return isinstance(source, bytes | bytearray | memoryview) or (
        hasattr(source, "read") and not hasattr(source, "__array__")
    )


def bytes_of(source: Any) -> bytes:
    """The whole content. A file stays open; one that can seek is read from its start, and left where it was."""
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    if isinstance(source, io.TextIOBase):
        raise InvalidValue('the file is open as text; open it with "rb"')
    try:
        position = None
        with suppress(AttributeError, OSError):
            position, _ = source.tell(), source.seek(0)
        data = source.read()
        if position is not None:
            source.seek(position)
    except (OSError, ValueError) as error:
        raise InvalidValue(f"cannot read the open file: {error}") from error
    if not isinstance(data, bytes | bytearray | memoryview):
        raise InvalidValue(f"expected an open binary file, not {type(source).__name__}")
    return bytes(data)


def path_of(source: object) -> Path | None:
    """Where an open file lies, if it is a plain one that is still there: its sidecars lie beside it."""
    if isinstance(raw := getattr(source, "raw", source), io.FileIO) and not isinstance(raw.name, int):
        with suppress(OSError, ValueError):
            path = Path(os.fsdecode(raw.name))
            if path.is_file() and os.path.samestat(path.stat(), os.fstat(raw.fileno())):
                return path
    return None


def reusable(value: Any) -> Any:
    """An option's value with bytes in place of its open files, so that it can be read again, and pickled.

    A GeoDataFrame or the like becomes GeoJSON's dicts, with the system that its own GeoJSON leaves out.
    """
    if (shapes := getattr(value, "__geo_interface__", None)) is not None:
        return json.loads(json.dumps(shapes, default=_as_json)) | crs_member(getattr(value, "crs", None))
    if isinstance(value, Mapping):
        return {name: reusable(item) for name, item in value.items()}
    if isinstance(value, list | tuple) and any(map(is_content, value)):
        return list(map(reusable, value))
    return bytes_of(value) if is_content(value) else value


def _as_json(value: Any) -> Any:
    """NumPy's numbers stay numbers. Dates and the rest become text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


def crs_member(crs: Any) -> dict[str, Any]:
    """How GeoJSON declares a system, which is a code, WKT, or an object of pyproj or rasterio."""
    name = crs and (crs.to_wkt() if hasattr(crs, "to_wkt") else str(crs))
    return {"crs": {"type": "name", "properties": {"name": name}}} if name else {}
