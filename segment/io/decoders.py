"""A decoder for each format but TIFF. Each gives (H, W, S) samples and their Encoding.

Pillow's format classes are called directly because `Image.open` applies a process-wide pixel limit.
"""

import importlib
import struct
from dataclasses import replace
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile, JpegImagePlugin, PngImagePlugin

from segment.base.errors import SegmentError
from segment.io.orientation import ORIENTATION_TAG, TURNS, exif_orientation
from segment.io.profiles import profile_with_primaries, sharing_memory
from segment.io.refusals import check_size
from segment.io.samples import OTHER_FRAMES, Encoding

Decoded = tuple[NDArray[Any], Encoding]

_GREY = Encoding("grey", 1)
_RGB = Encoding("rgb", 3)
_BY_CHANNELS = {1: _GREY, 2: replace(_GREY, alpha=1), 3: _RGB, 4: replace(_RGB, alpha=3)}
_BY_MODE = {
    "1": replace(_GREY, bits=1),
    "P": Encoding("palette", 1),
    "PA": Encoding("palette", 1, alpha=1),
    "La": replace(_GREY, alpha=1, premultiplied=True),
    "RGB": _RGB,
    "RGBX": _RGB,
    "RGBa": replace(_RGB, alpha=3, premultiplied=True),
    "CMYK": Encoding("cmyk", 4),
    "YCbCr": Encoding("YCbCr", 3),
    "LAB": Encoding("LAB", 3),
}
# The modes that Pillow can decode into foreign memory, and how it lays each out.
_MEMORY_MODES = {"L": "L", "P": "P", "RGB": "RGBX", "RGBA": "RGBA", "CMYK": "CMYK"}
_PILLOW_PLUGINS = {"WebP": "WebP", "GIF": "Gif", "BMP": "Bmp", "PNM": "Ppm"}
# ITU-T H.273 codes: the chromaticities of BT.2020 and Display P3, and the PQ and HLG curves.
_WIDE_PRIMARIES = {
    9: (0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    12: (0.680, 0.320, 0.265, 0.690, 0.150, 0.060),
}
_HDR_CURVE_CODES = (16, 18)


class _JpegFile(JpegImagePlugin.JpegImageFile):
    def getexif(self) -> Image.Exif:
        # Pillow parses EXIF on opening, for the resolution, and warns about any damage that it meets.
        return Image.Exif()

    def load_read(self, read_bytes: int) -> bytes:
        assert self.fp is not None
        return _require_data(self.fp.read(read_bytes))


class _PngFile(PngImagePlugin.PngImageFile):
    def load_read(self, read_bytes: int) -> bytes:
        try:
            return _require_data(super().load_read(read_bytes))
        except struct.error:  # The file ends between two chunks.
            return _require_data(b"")


def _require_data(data: bytes) -> bytes:
    # Pillow would invent the missing rows if the application had set LOAD_TRUNCATED_IMAGES.
    if not data:
        raise SegmentError("the file is truncated")
    return data


def decode(file: IO[bytes], format_name: str, max_pixels: int) -> Decoded:
    """Decode the main picture of a file in the named format."""
    if format_name == "HEIC":
        return _decode_heic(file, max_pixels)
    if format_name == "AVIF":
        return _decode_avif(file, max_pixels)
    if format_name == "PNG":
        return _decode_png(file, max_pixels)
    if format_name == "JPEG":
        image: ImageFile.ImageFile = _JpegFile(file)
        check_size(*image.size, max_pixels)
        return _describe(image, _load_without_copy(image))
    image = _open(file, _PILLOW_PLUGINS[format_name], max_pixels)
    samples = _copy_samples(image)
    # Pillow widens 16-bit grey PNM to 32 bits.
    return _describe(image, samples.astype(np.uint16) if image.mode == "I" else samples)


def decode_pil(image: Image.Image, max_pixels: int) -> Decoded:
    """Take the current frame of the caller's image."""
    check_size(*image.size, max_pixels)
    if image.mode == "HSV":
        image = image.convert("RGB")
    samples = _copy_samples(image)
    orientation = image.getexif().get(ORIENTATION_TAG, 1)
    notices = _frame_notices(image) if image.tell() == 0 else ()
    return samples, replace(_encoding(image, samples), orientation=orientation, notices=notices)


def _open(file: IO[bytes], plugin: str, max_pixels: int) -> ImageFile.ImageFile:
    module = importlib.import_module(f"PIL.{plugin}ImagePlugin")
    image: ImageFile.ImageFile = getattr(module, f"{plugin}ImageFile")(file)
    check_size(*image.size, max_pixels)
    return image


def _copy_samples(image: Image.Image) -> NDArray[Any]:
    samples = np.atleast_3d(np.asarray(image))
    return samples.astype(samples.dtype.newbyteorder("="), copy=False)


def _load_without_copy(image: ImageFile.ImageFile) -> NDArray[Any]:
    """Have Pillow decode straight into an array; `np.asarray` would copy the pixels twice."""
    if image.mode not in _MEMORY_MODES:
        return _copy_samples(image)
    mode = _MEMORY_MODES[image.mode]
    samples = np.zeros((image.height, image.width, Image.getmodebands(mode)), np.uint8)
    image.im = memory = sharing_memory(samples, mode).im
    image.load()
    # Pillow is free to replace the memory that it was given.
    return samples if image.im is memory else _copy_samples(image)


def _encoding(image: Image.Image, samples: NDArray[Any]) -> Encoding:
    encoding = _BY_MODE.get(image.mode) or _BY_CHANNELS[samples.shape[2]]
    transparency = image.info.get("transparency")
    if encoding.space == "palette":
        encoding = replace(encoding, palette=_palette(image, transparency))
    elif encoding.alpha is None and isinstance(transparency, int | tuple):
        key = 255 if image.mode == "1" and transparency else transparency
        encoding = replace(encoding, transparent_colour=key)
    return replace(encoding, profile=image.info.get("icc_profile"))


def _palette(image: Image.Image, transparency: int | bytes | None) -> NDArray[np.uint8]:
    palette = np.tile(np.array([0, 0, 0, 255], np.uint8), (256, 1))
    entries = np.reshape(image.getpalette("RGBA") or [], (-1, 4))
    palette[: len(entries)] = entries
    if isinstance(transparency, bytes):
        palette[: len(transparency), 3] = list(transparency[:256])
    elif transparency is not None:
        palette[transparency : transparency + 1, 3] = 0
    return palette if (palette[:, 3] < 255).any() else palette[:, :3].copy()


def _describe(image: Image.Image, samples: NDArray[Any], encoding: Encoding | None = None) -> Decoded:
    """Add what the file says about its orientation and frames."""
    encoding = encoding or _encoding(image, samples)
    orientation = exif_orientation(_exif(image.info))
    notices = encoding.notices + _frame_notices(image)
    return samples, replace(encoding, orientation=orientation, notices=notices)


def _frame_notices(image: Image.Image) -> tuple[str, ...]:
    # A phone's MPO adds only a preview, a depth map or a gain map.
    return (OTHER_FRAMES,) if getattr(image, "is_animated", False) and image.format != "MPO" else ()


def _exif(info: dict[Any, Any]) -> bytes:
    if isinstance(exif := info.get("exif"), bytes):
        return exif
    try:  # ImageMagick keeps EXIF in a PNG's text, as three lines of header and then hexadecimal.
        return bytes.fromhex("".join(info.get("Raw profile type exif", "").split("\n")[3:]))
    except ValueError:
        return b""


def _plain_encoding(samples: NDArray[Any], info: dict[Any, Any]) -> Encoding:
    return replace(_BY_CHANNELS[samples.shape[2]], profile=info.get("icc_profile"))


def _decode_png(file: IO[bytes], max_pixels: int) -> Decoded:
    header = file.read(26)
    file.seek(0)
    image = _PngFile(file)
    check_size(*image.size, max_pixels)
    bits = header[24]
    # Pillow drops 16-bit colour to 8 bits, and does not scale a 2- or 4-bit grey's transparent level.
    if bits != 16 and not (bits < 8 and image.mode == "L"):
        return _describe(image, _load_without_copy(image))
    import imagecodecs

    file.seek(0)
    data = file.read()
    samples = np.atleast_3d(imagecodecs.png_decode(data))
    at = 8
    while at + 8 <= len(data):  # EXIF may follow the pixels, where Pillow has not looked.
        length, kind = struct.unpack_from(">I4s", data, at)
        if kind == b"eXIf":
            image.info["exif"] = data[at + 8 : at + 8 + length]
        at += length + 12
    return _describe(image, samples, _plain_encoding(samples, image.info))


def _decode_avif(file: IO[bytes], max_pixels: int) -> Decoded:
    data = file.read()
    file.seek(0)
    image = _open(file, "Avif", max_pixels)
    depth_flags = data[data.index(b"av1C") + 6]
    # Pillow decodes to 8 bits whatever the depth, but imagecodecs would decode all of a sequence.
    if depth_flags & 0x40 and not getattr(image, "is_animated", False):
        import imagecodecs

        samples = np.atleast_3d(imagecodecs.avif_decode(data))
        encoding = replace(_plain_encoding(samples, image.info), bits=12 if depth_flags & 0x20 else 10)
    else:
        samples = _copy_samples(image)
        encoding = _encoding(image, samples)
    if (at := data.find(b"colrnclx")) >= 0:
        encoding = _with_colour_codes(encoding, *struct.unpack_from(">HH", data, at + 8))
    return _describe(image, samples, encoding)


def _decode_heic(file: IO[bytes], max_pixels: int) -> Decoded:
    try:
        import pillow_heif
    except ImportError:
        raise SegmentError(
            'HEIC needs the extra "heic": in the project\'s folder, run pip install ".[heic]"'
        ) from None
    heif = pillow_heif.open_heif(file, convert_hdr_to_8bit=False)
    check_size(heif.size[0], heif.size[1], max_pixels)
    # libheif turns the picture upright itself; the EXIF orientation only repeats what it has done.
    samples = np.atleast_3d(np.asarray(heif))[:, : heif.size[0]]
    if samples.dtype == np.uint16:
        # The samples arrive shifted to the top of the word, which leaves white short of 65535.
        samples = samples | samples >> heif.info["bit_depth"]
    encoding = replace(
        _plain_encoding(samples, heif.info),
        premultiplied=heif.premultiplied_alpha,
        applied=("turned upright",) if exif_orientation(_exif(heif.info)) in TURNS else (),
        notices=(OTHER_FRAMES,) if len(heif) > 1 else (),
    )
    if codes := heif.info.get("nclx_profile"):
        encoding = _with_colour_codes(encoding, codes["color_primaries"], codes["transfer_characteristics"])
    return samples, encoding


def _with_colour_codes(encoding: Encoding, primaries: int, curve: int) -> Encoding:
    """HEIC and AVIF may name their colour space by number instead of embedding a profile."""
    if encoding.profile or encoding.space == "grey":
        return encoding
    if curve in _HDR_CURVE_CODES:
        notice = "the file is HDR; its values are taken as sRGB, without tone mapping"
        return replace(encoding, notices=(*encoding.notices, notice))
    if primaries in _WIDE_PRIMARIES:
        return replace(encoding, profile=profile_with_primaries(_WIDE_PRIMARIES[primaries]))
    return encoding
