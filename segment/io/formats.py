"""Telling formats apart: pictures by their first bytes, and vectors by their names."""

import re
from typing import IO

SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "TIFF": rb"II[*+]\x00|MM\x00[*+]",
    "WebP": rb"RIFF....WEBP",
    "GIF": rb"GIF8[79]a",
    "BMP": rb"BM",
    "PNM": rb"P[1-6]\s",
    # AVIF is a kind of HEIF and may give its own brand only after the general one.
    "AVIF": rb"....ftyp(avi[fs]|m[is]f1(....){1,5}avi[fs])",
    "HEIC": rb"....ftyp(he[iv][cxms]|m[is]f1)",
}
_SIGNATURE_BYTES = 36  # the longest that a signature above can be
VECTOR_SUFFIXES = (".shp", ".gpkg", ".geojson")


def identify(file: IO[bytes]) -> str | None:
    """Name the file's format, if it is one that is read, and rewind the file."""
    file.seek(0)
    start = file.read(_SIGNATURE_BYTES)
    file.seek(0)
    return next((name for name, pattern in SIGNATURES.items() if re.match(pattern, start, re.DOTALL)), None)
