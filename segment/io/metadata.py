"""A file's orientation and colour tags, from what Pillow has read of its header."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from PIL import Image

from segment.io.orientation import ORIENTATION_TAG
from segment.io.refusals import ignoring

if TYPE_CHECKING:
    from segment.io.color_tags import ColorTags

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


def color_tags_in(info: Info, format_name: str | None) -> "ColorTags | None":
    """The tag that prevails, in the order of the formats' specifications."""
    profile: bytes | None = info.get("icc_profile")
    says_adobe_rgb = _ADOBE_RGB_INDEX.encode() in (info.get("exif") or b"")
    if not says_adobe_rgb and info.keys().isdisjoint(("codes", "nclx_profile", "gamma", "chromaticity")):
        return profile  # Most files end here, and are spared the import.
    from segment.io.color_tags import ADOBE_RGB, Colorimetry

    if "codes" in info and (format_name == "PNG" or not profile):
        return Colorimetry.of_codes(*info["codes"])
    if profile or "srgb" in info:
        return profile
    if heic := info.get("nclx_profile"):
        return Colorimetry.of_codes(heic["color_primaries"], heic["transfer_characteristics"])
    if "gamma" in info or "chromaticity" in info:
        return Colorimetry.of_png(info.get("gamma"), info.get("chromaticity"))
    with tolerating_damage():
        return ADOBE_RGB if _exif(info).get_ifd(_INTEROPERABILITY)[1] == _ADOBE_RGB_INDEX else None
    return None
