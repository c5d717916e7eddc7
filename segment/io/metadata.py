"""A file's orientation and colour tags, wherever its format keeps them."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from PIL import Image, PngImagePlugin

from segment.io.color_tags import ADOBE_RGB, Colorimetry, ColorTags
from segment.io.orientation import ORIENTATION_TAG
from segment.io.refusals import ignoring

Info = dict[Any, Any]  # as Pillow's ``info``, with "codes" for H.273's numbers and "bits" for an AVIF's depth

_INTEROPERABILITY, _ADOBE_RGB_INDEX = 0xA005, "R03"
_EXIF_AS_TEXT = "Raw profile type exif"  # where ImageMagick keeps it in a PNG


@contextmanager
def tolerating_damage() -> Iterator[None]:
    """Damaged EXIF counts as none, as in viewers. Pillow would also warn about tags that do not matter here."""
    with ignoring(Warning), suppress(Exception):
        yield


def _exif(info: Info) -> Image.Exif:
    """EXIF alone: Pillow would also turn a picture by its XMP, which viewers do not."""
    holder = Image.Image()
    holder.info = {key: info[key] for key in ("exif", _EXIF_AS_TEXT) if key in info}
    return holder.getexif()


def orientation_in(info: Info) -> int:
    if info.get("exif") or _EXIF_AS_TEXT in info:
        with tolerating_damage():
            return int(_exif(info).get(ORIENTATION_TAG, 1))
    return 1


def color_tags_in(info: Info, format_name: str | None) -> ColorTags | None:
    """The tag that prevails, in the order of the formats' specifications."""
    profile: bytes | None = info.get("icc_profile")
    if "codes" in info and (format_name == "PNG" or not profile):
        return Colorimetry.of_codes(*info["codes"])
    if profile or "srgb" in info:
        return profile
    if "gamma" in info or "chromaticity" in info:
        return Colorimetry.of_png(info.get("gamma"), info.get("chromaticity"))
    if _ADOBE_RGB_INDEX.encode() in (info.get("exif") or b""):
        with tolerating_damage():
            return ADOBE_RGB if _exif(info).get_ifd(_INTEROPERABILITY)[1] == _ADOBE_RGB_INDEX else None
    return None


def png_info(file: IO[bytes]) -> Info:
    """What Pillow's header lacks: cICP, which it passes over, and EXIF that follows the pixels."""
    stream = PngImagePlugin.PngStream(file)
    file.seek(8)
    # Damage only ends the search: the decoder reports it if the pixels are affected.
    with suppress(struct.error, SyntaxError, ValueError, OSError):
        while (chunk := stream.read())[0] != b"IEND":
            kind, start, length = chunk
            if kind == b"cICP":
                primaries, curve, _, is_full = file.read(4)
                stream.im_info["codes"] = primaries, curve, not is_full
            elif kind in (b"eXIf", b"tEXt", b"zTXt", b"iTXt"):
                stream.call(*chunk)
            file.seek(start + length + 4)
    return stream.im_info


def avif_info(data: bytes) -> Info:
    """The main picture's depth and colour codes. Neither Pillow nor imagecodecs reports them."""
    info: Info = {}
    meta = dict(_boxes(dict(_boxes(memoryview(data))).get(b"meta", memoryview(b""))[4:]))
    if b"pitm" not in meta:  # a bare sequence
        return info
    holders = dict(_boxes(meta[b"iprp"]))
    properties = list(_boxes(holders[b"ipco"]))
    for index in _properties_of(int.from_bytes(meta[b"pitm"][4:]), holders[b"ipma"]):
        kind, content = properties[index - 1]
        if kind == b"colr" and bytes(content[:4]) == b"nclx":
            info["codes"] = struct.unpack_from(">HH", content, 4)
            # Narrow BT.709 or BT.2020.
            info["is_video_frame"] = content[9] in (1, 9) and not content[10] & 0x80
        elif kind == b"pixi":
            info["bits"] = content[5]
        elif kind == b"av1C":
            info["bits"] = 12 if content[2] & 0x20 else 10 if content[2] & 0x40 else 8
    return info


def _boxes(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    """The type and content of each box of the ISO base media file format."""
    while len(data) >= 8:
        size, header = int.from_bytes(data[:4]) or len(data), 8
        if size == 1:
            size, header = int.from_bytes(data[8:16]), 16
        yield bytes(data[4:8]), data[header:size]
        data = data[max(size, header) :]


def _properties_of(item: int, associations: memoryview) -> list[int]:
    """The indices, from 1, of an item's properties. Alpha and gain maps are other items, with their own."""
    id_size, size, at = 4 if associations[0] else 2, 2 if associations[3] & 1 else 1, 8
    while at < len(associations):
        found, first = int.from_bytes(associations[at : at + id_size]), at + id_size + 1
        at = first + size * associations[first - 1]
        if found == item:
            indices = (
                int.from_bytes(associations[i : i + size]) % (1 << 8 * size - 1)
                for i in range(first, at, size)
            )
            return [index for index in indices if index]
    return []
