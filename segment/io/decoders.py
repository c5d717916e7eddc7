"""A decoder for each format but TIFF. Each gives (H, W, S) samples and their Encoding.

Pillow's format classes are called directly because `Image.open` applies a process-wide pixel limit.
"""

import importlib
import struct
from dataclasses import replace
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile, JpegImagePlugin

from segment.errors import SegmentError
from segment.io.orientation import ORIENTATION_TAG, exif_orientation
from segment.io.profiles import sharing_memory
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
# ITU-T H.273 codes: primaries other than sRGB's (1) or unspecified (0, 2); the PQ and HLG curves.
_SRGB_PRIMARY_CODES = (0, 1, 2, 5, 6)
_HDR_CURVE_CODES = (16, 18)


class _JpegFile(JpegImagePlugin.JpegImageFile):
    def getexif(self) -> Image.Exif:
        # Pillow parses EXIF on opening, for the resolution, and warns about any damage that it meets.
        return Image.Exif()

    def load_read(self, read_bytes: int) -> bytes:
        # Pillow would invent the missing rows if the application had set LOAD_TRUNCATED_IMAGES.
        if self.fp is None or not (data := self.fp.read(read_bytes)):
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
    return samples, replace(_encoding(image, samples), orientation=orientation)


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
    notices = (OTHER_FRAMES,) if getattr(image, "is_animated", False) else ()
    return samples, replace(encoding, orientation=orientation, notices=encoding.notices + notices)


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
    image = _open(file, "Png", max_pixels)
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
    # Pillow decodes to 8 bits whatever the depth; imagecodecs cannot give one frame of a sequence reliably.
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
        notices=(OTHER_FRAMES,) if len(heif) > 1 else (),
    )
    if codes := heif.info.get("nclx_profile"):
        encoding = _with_colour_codes(encoding, codes["color_primaries"], codes["transfer_characteristics"])
    return samples, encoding


def _with_colour_codes(encoding: Encoding, primaries: int, curve: int) -> Encoding:
    """HEIC and AVIF may name their colour space by number instead of embedding a profile."""
    if encoding.profile or (primaries in _SRGB_PRIMARY_CODES and curve not in _HDR_CURVE_CODES):
        return encoding
    notice = "the file is HDR or wide-gamut without an ICC profile; its values are taken as sRGB"
    return replace(encoding, notices=(*encoding.notices, notice))
