"""What a TIFF page's samples mean, and which library can decode them. The unknown is refused by name."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TIFF, TiffPage

from segment.base.errors import SegmentError
from segment.color.opacity import faintness, full_scale
from segment.io.samples import Photometric

_SPACES: dict[int, tuple[Photometric, int]] = {
    PHOTOMETRIC.MINISWHITE: ("inverted grey", 1),
    PHOTOMETRIC.MINISBLACK: ("grey", 1),
    PHOTOMETRIC.RGB: ("rgb", 3),
    PHOTOMETRIC.PALETTE: ("palette", 1),
    PHOTOMETRIC.SEPARATED: ("cmyk", 4),
    PHOTOMETRIC.YCBCR: ("YCbCr", 3),
    PHOTOMETRIC.CIELAB: ("LAB", 3),
}
_JPEG = (COMPRESSION.OJPEG, COMPRESSION.JPEG, COMPRESSION.JPEG_LOSSY, COMPRESSION.ALT_JPEG)
_JPEG_2000 = (
    COMPRESSION.APERIO_JP2000_YCBC,
    COMPRESSION.APERIO_JP2000_RGB,
    COMPRESSION.JPEG_2000_LOSSY,
    COMPRESSION.JPEG2000,
)
_BYTE_CODECS = [
    COMPRESSION[name] for name in ("NONE", "LZW", "PACKBITS", "ADOBE_DEFLATE", "DEFLATE", "LZMA", "ZSTD")
]
GDAL_CODECS = _BYTE_CODECS + [
    COMPRESSION[name] for name in ("JPEG", "LERC", "WEBP", "CCITTRLE", "CCITTFAX3", "CCITTFAX4")
]
_NEARLY_OPAQUE = 0.98  # matting and resampling leave 253 or 254 of 255
_CODESTREAM = b"\xff\x4f\xff\x51"  # JPEG 2000 without the boxes that would name its colours
_SUBSAMPLING_OFFSET = 46  # in a codestream, the byte that holds the second component's horizontal step
# Full range, with the matrix of BT.601. Pillow converts no other.
_USUAL_YCBCR = {
    "ReferenceBlackWhite": (0, 255, 128, 255, 128, 255),
    "YCbCrCoefficients": (0.299, 0.587, 0.114),
}


def code_name(code: Any) -> str:
    """The name of a TIFF tag's value, or its number if tifffile has no name for it."""
    return str(getattr(code, "name", code))


def check_encoding(page: TiffPage) -> None:
    if page.dtype is None:
        raise SegmentError(f"its {page.bitspersample}-bit samples are of an unsupported type")
    if page.photometric not in _SPACES:
        raise _unsupported(f"TIFF colour type {code_name(page.photometric)}")
    if page.compression not in TIFF.DECOMPRESSORS:
        raise _unsupported(f"TIFF compression {code_name(page.compression)}")
    if page.predictor not in TIFF.UNPREDICTORS:
        raise _unsupported(f"TIFF predictor {code_name(page.predictor)}")
    if page.photometric == PHOTOMETRIC.SEPARATED and page.tags.valueof("InkSet", 1) != 1:
        raise _unsupported("a TIFF of inks other than CMYK")
    if page.photometric in (PHOTOMETRIC.YCBCR, PHOTOMETRIC.CIELAB) and page.dtype != np.uint8:
        raise SegmentError(
            f"{_SPACES[page.photometric][0]} TIFF is supported only at 8 bits; export it as RGB"
        )


def needs_gdal(page: TiffPage) -> bool:
    """Whether tifffile would miss some of the encoding: LERC's own mask, YCbCr's range, or JPEG without colour."""
    if page.compression == COMPRESSION.JPEG:
        if page.planarconfig == 2 and page.photometric == PHOTOMETRIC.RGB:  # each plane is a grey JPEG
            return True
        is_interleaved = page.planarconfig == 1 and page.samplesperpixel > 1
        return is_interleaved and page.photometric == PHOTOMETRIC.MINISBLACK and not page.is_jfif
    is_plain_ycbcr = page.photometric == PHOTOMETRIC.YCBCR and page.compression in _BYTE_CODECS
    return is_plain_ycbcr or page.compression == COMPRESSION.LERC


def gdal_keeps_samples(page: TiffPage) -> bool:
    """GDAL turns CMYK and Lab into RGB without their profiles."""
    return page.photometric not in (PHOTOMETRIC.SEPARATED, PHOTOMETRIC.CIELAB)


def decoded_space(page: TiffPage, by_gdal: bool, first_bytes: Callable[[], bytes]) -> tuple[Photometric, int]:
    """The space that the samples are in once they are decoded, and its number of channels."""
    space, channels = _SPACES[page.photometric]
    if page.compression in _JPEG_2000 and space in ("rgb", "YCbCr"):
        return _jpeg_2000_space(page, space, first_bytes()), channels
    if space != "YCbCr":
        return space, channels
    if by_gdal or (page.compression in _JPEG and page.planarconfig == 1 and not page.extrasamples):
        return "rgb", channels
    is_usual = all(_tag_is(page, tag, ratios) for tag, ratios in _USUAL_YCBCR.items())
    if page.compression not in _JPEG or page.planarconfig == 1 or not is_usual:
        raise _unsupported(f"this kind of YCbCr with {code_name(page.compression)} compression")
    return space, channels


def _jpeg_2000_space(page: TiffPage, declared: Photometric, start: bytes) -> Photometric:
    is_bare = start.startswith(_CODESTREAM)
    if is_bare and start[_SUBSAMPLING_OFFSET] > 1:  # The decoder itself converts subsampled chroma.
        return "rgb"
    if page.compression == COMPRESSION.APERIO_JP2000_YCBC or declared == "YCbCr":
        if not is_bare or page.dtype != np.uint8:
            raise _unsupported("this kind of YCbCr in JPEG 2000")
        return "YCbCr"
    # Under this code libvips stores YCbCr or RGB, and calls both RGB.
    if page.compression == COMPRESSION.JPEG_2000_LOSSY and is_bare and "Bio-Formats" not in page.software:
        raise _unsupported("JPEG 2000 that does not say whether it is RGB or YCbCr (TIFF compression 33004)")
    return "rgb"


def declared_alpha(page: TiffPage) -> tuple[int | None, bool]:
    """Which sample is alpha, and whether the colours are multiplied by it."""
    count, extras = page.samplesperpixel, page.extrasamples
    if not extras and (page.photometric, count) == (PHOTOMETRIC.RGB, 4):
        return 3, False  # as older writers and OpenCV leave it
    for at, kind in enumerate(extras, count - len(extras)):
        if kind and at > 0:
            return at, kind == EXTRASAMPLE.ASSOCALPHA
    return None, False


def looks_like_alpha(values: NDArray[Any]) -> bool:
    """Alpha is mostly opaque where it is not clear, or else even. A measurement such as infrared is neither."""
    shown = values[values > faintness([values.reshape(1, -1)])]
    whites = (255, full_scale(shown))
    opaque = max(np.count_nonzero((shown >= _NEARLY_OPAQUE * white) & (shown <= white)) for white in whites)
    return bool(2 * opaque >= shown.size or shown.min() == shown.max())


def palette_of(page: TiffPage) -> NDArray[np.uint8]:
    if (colormap := page.colormap) is None:
        raise SegmentError("its palette is missing")
    # Some writers store 8-bit entries where the format asks for 16.
    return np.ascontiguousarray((colormap >> 8 if colormap.max() > 255 else colormap).T, np.uint8)


def _tag_is(page: TiffPage, tag: str, usual: tuple[float, ...]) -> bool:
    ratios = page.tags.valueof(tag)
    return ratios is None or bool(np.allclose(np.divide(ratios[::2], ratios[1::2]), usual, atol=1e-3))


def _unsupported(what: str) -> SegmentError:
    return SegmentError(f"{what} is not supported; export it as an RGB TIFF with Deflate or JPEG compression")
