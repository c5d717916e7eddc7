"""How large a slide's or microscope's pixels are, by its TIFF file's metadata."""

import math
import re
import unicodedata
from typing import Any
from xml.etree import ElementTree

import tifffile

_METRES = {
    name: metres
    for names, metres in {
        "pm picometer": 1e-12,
        "a angstrom": 1e-10,
        "nm nanometer": 1e-9,
        "um micrometer micron": 1e-6,
        "thou mil": 2.54e-5,
        "mm millimeter": 1e-3,
        "cm centimeter": 1e-2,
        "in inch": 0.0254,
        "dm decimeter": 0.1,
        "ft foot feet": 0.3048,
        "m meter": 1.0,
        "km kilometer": 1e3,
    }.items()
    for name in names.split()
}
# ImageJ takes any file's dots per inch for a calibration. These are what cameras and editors declare.
_PRINT_RESOLUTIONS = (72, 75, 96, 100, 120, 144, 150, 180, 200, 240, 300, 350, 400, 600, 1200)
_NO_LENGTHS = ("", "px", "pixel", "reference frame")  # how a file says that it is not calibrated


def pixel_metres(
    tiff: tifffile.TiffFile, page: tifffile.TiffPage
) -> tuple[tuple[float, float] | None, tuple[str, ...]]:
    """A pixel's width and height, if the instrument recorded them, and notices. Damaged metadata records nothing."""
    try:
        sides = [(size, _plain_unit(unit)) for size, unit in _pixel_sides(tiff, page)]
    except (ArithmeticError, ElementTree.ParseError, LookupError, TypeError, ValueError):
        return None, ()
    if not sides or not all(0 < size < math.inf and unit not in _NO_LENGTHS for size, unit in sides):
        return None, ()
    if unknown := [unit for _, unit in sides if unit not in _METRES]:
        notice = f"the file's pixel size is in an unknown unit, {unknown[0]!r}; pixel_size gives real sizes"
        return None, (notice,)
    width, height = (size * _METRES[unit] for size, unit in sides)
    return (width, height), ()


def _pixel_sides(tiff: tifffile.TiffFile, page: tifffile.TiffPage) -> list[tuple[float, str]]:
    """The width and the height, each with its unit."""
    if page.is_svs:
        return [(_number(re.findall(r"\|\s*MPP\s*=\s*([^|]+)", page.description)[0]), "um")] * 2
    if tiff.is_ome:
        pixels: Any = ElementTree.fromstring(tiff.ome_metadata or "").findall(".//{*}Pixels")[0]
        sides = (f"PhysicalSize{axis}" for axis in "XY")
        return [(_number(pixels.attrib[side]), pixels.get(f"{side}Unit", "um")) for side in sides]
    if tiff.is_imagej:
        metadata = tiff.imagej_metadata or {}
        units = metadata["unit"], metadata.get("yunit", metadata["unit"])
        if units[0] == "inch" and round(page.resolution[0]) in _PRINT_RESOLUTIONS:
            return []
    elif tiff.flags & {"ndpi", "qpi", "scn"} and page.resolutionunit == tifffile.RESUNIT.CENTIMETER:
        units = "cm", "cm"
    else:
        return []
    ratios = (page.tags[f"{axis}Resolution"].value for axis in "XY")
    return [(length / count, str(unit)) for unit, (count, length) in zip(units, ratios, strict=True)]


def _number(text: str) -> float:
    """Scanners write the decimal mark of their computer's language."""
    return float(text.replace(",", "."))


def _plain_unit(unit: str) -> str:
    """In lower case, singular and without accents. ImageJ writes letters beyond ASCII as escapes."""
    unit = re.sub(r"\\u([0-9a-fA-F]{4})", lambda escape: chr(int(escape[1], 16)), unit)
    unit = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", unit)).strip().lower()
    unit = unit.replace("\N{GREEK SMALL LETTER MU}", "u").replace("metre", "meter")
    return re.sub(r"(?<=inch)es$|(?<=\w{4})s$", "", unit)
