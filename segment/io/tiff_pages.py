"""Which pages of a TIFF make its picture. Slides and microscopes store many."""

import itertools
import math
import re
from typing import NamedTuple

import tifffile

from segment.base.errors import SegmentError

_PAGES_INSPECTED = 32  # bounds the time to open a stack of thousands of pages
# Formats whose metadata names the axes. A slide's further series are its label and its thumbnails.
_SLIDES = {"svs", "ndpi", "scn", "qpi", "philips"}
_MICROSCOPES = {"ome", "imagej", "lsm", "fluoview", "stk", "sis"}
_DNG_VERSION_TAG, _SONY_RAW_TAG, _CANON_RAW_SIGNATURE = 50706, 50740, b"CR\x02"
_SENSOR_DATA = (tifffile.PHOTOMETRIC.CFA, tifffile.PHOTOMETRIC.LINEAR_RAW)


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
