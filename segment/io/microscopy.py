"""Which pages of a TIFF make its picture, and how large a slide's or microscope's pixels are."""

import itertools
import math
import re
import unicodedata
from typing import Any, NamedTuple
from xml.etree import ElementTree

import tifffile

from segment.base.errors import SegmentError

_PAGES_INSPECTED = 32  # bounds the time to open a stack of thousands of pages
# Formats whose metadata names the axes. A slide's further series are its label and its thumbnails.
_SLIDES = {"svs", "ndpi", "scn", "qpi", "philips"}
_MICROSCOPES = {"ome", "imagej", "lsm", "fluoview", "stk", "sis"}
_DNG_VERSION_TAG, _SONY_RAW_TAG, _CANON_RAW_SIGNATURE = 50706, 50740, b"CR\x02"
_SENSOR_DATA = (tifffile.PHOTOMETRIC.CFA, tifffile.PHOTOMETRIC.LINEAR_RAW)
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


class Pages(NamedTuple):
    """`first` describes the picture. `offsets` and `lengths` list the tiles or strips of each channel in turn."""

    first: tifffile.TiffPage
    offsets: tuple[int, ...]
    lengths: tuple[int, ...]
    channels: int = 1  # that are stored as pages
    has_others: bool = False  # slices, times or pictures that are not read
    has_mask: bool = False


def choose_pages(tiff: tifffile.TiffFile) -> Pages:
    first = tiff.pages.first
    if _is_camera_raw(tiff):
        raise SegmentError("it is a camera's RAW file; export it as TIFF or JPEG first")
    if first.is_bif:
        raise SegmentError("the tiles of a Ventana BIF slide overlap; export it as a stitched TIFF first")
    try:  # Thumbnails, pyramid levels and masks are not pictures.
        pages = [page.aspage() for page in itertools.islice(tiff.pages, _PAGES_INSPECTED)]
    except tifffile.TiffFileError:
        return Pages(first, first.dataoffsets, first.databytecounts, has_others=True)
    kinds, shaped = tiff.flags, first.shaped_description or ""
    if kinds & _SLIDES:
        chosen = _of_series(max(tiff.series, key=lambda series: math.prod(series.keyframe.shape)))
        has_others = "scn" in kinds and len(tiff.series) > 2  # an overview, and then each scanned part
    elif kinds & _MICROSCOPES or '"axes"' in shaped:
        chosen = _of_series(tiff.series[0])
        has_others = _names_other_files(tiff) or any(
            _is_picture(series.keyframe) for series in tiff.series[1:]
        )
    else:
        page, *others = list(filter(_is_picture, pages)) or [first]
        chosen = Pages(page, page.dataoffsets, page.databytecounts)
        has_others = bool(others) or '"truncated": true' in shaped
    return chosen._replace(
        has_others=chosen.has_others or has_others, has_mask=any(page.is_mask for page in pages)
    )


def _is_picture(page: tifffile.TiffPage) -> bool:
    return not (page.is_reduced or page.is_mask)


def _is_camera_raw(tiff: tifffile.TiffFile) -> bool:
    first = tiff.pages.first
    tiff.filehandle.seek(8)
    if tiff.filehandle.read(3) == _CANON_RAW_SIGNATURE and first.offset > 8 and "Make" in first.tags:
        return True
    if _DNG_VERSION_TAG in first.tags or (first.is_reduced and _SONY_RAW_TAG in first.tags):
        return True
    below = itertools.islice(first.pages or (), _PAGES_INSPECTED)
    return any(getattr(page, "photometric", None) in _SENSOR_DATA for page in (first, *below))


def _names_other_files(tiff: tifffile.TiffFile) -> bool:
    """The other planes of an OME data set may lie in other files, which are not opened."""
    return len(set(re.findall(r'FileName="([^"]*)"', tiff.ome_metadata or ""))) > 1


def _of_series(series: tifffile.TiffPageSeries) -> Pages:
    """The channels of the first slice and time."""
    page = series.keyframe
    planes = math.prod(series.shape) // math.prod(page.shape)
    channels, step = 1, 1
    if page.samplesperpixel == 1 and "C" in series.axes.partition("Y")[0]:
        axis = series.axes.index("C")
        channels, step = series.shape[axis], math.prod(series.shape[axis + 1 :]) // math.prod(page.shape)
    offsets, lengths = list(page.dataoffsets), list(page.databytecounts)
    for index in range(step, channels * step, step):
        if series.is_truncated:  # One directory describes them all, and their data follow each other.
            offsets += [offset + index * page.nbytes for offset in page.dataoffsets]
            lengths += page.databytecounts
        elif (channel := series[index]) is None:
            raise SegmentError(f"its channel {index // step} is missing, or lies in another file")
        else:
            offsets += channel.dataoffsets
            lengths += channel.databytecounts
    return Pages(page, tuple(offsets), tuple(lengths), channels, planes > channels)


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
        return None, (
            f"the file's pixel size is in an unknown unit, {unknown[0]!r}; pixel_size gives real sizes",
        )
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
