"""A decoder for each format but TIFF. Each gives (H, W, S) samples and their Encoding.

Pillow's format classes are called directly because `Image.open` applies a process-wide pixel limit.
"""

import importlib
import io
import struct
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile, JpegImagePlugin, PngImagePlugin

from segment.base.errors import SegmentError
from segment.io.metadata import Info, avif_info, color_tags_in, orientation_in, png_info, tolerating_damage
from segment.io.orientation import ORIENTATION_TAG, TURNS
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
_TRUNCATED = "the file is truncated"
_LIBPNG_SIDE = 1_000_000  # libpng refuses a longer one
_PILLOW_PLUGINS = {"WebP": "WebP", "GIF": "Gif", "BMP": "Bmp", "PNM": "Ppm"}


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
            raise SegmentError(_TRUNCATED) from None


def _require_data(data: bytes) -> bytes:
    # Pillow would invent the missing rows if the application had set LOAD_TRUNCATED_IMAGES.
    if not data:
        raise SegmentError(_TRUNCATED)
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
        return _decode_jpeg(file, max_pixels)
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
    info = _with_heif_codes(image.info) | _info_that_pillow_drops(image)
    orientation = orientation_in(image.info)
    if "xmp" not in info:  # Pillow would also report XMP's orientation, which viewers ignore.
        with tolerating_damage():
            orientation = image.getexif().get(ORIENTATION_TAG, 1)
    notices = _frame_notices(image) if image.tell() == 0 else ()
    return samples, replace(
        _encoding(image, samples),
        profile=color_tags_in(info, image.format),
        orientation=orientation,
        notices=notices,
    )


def _info_that_pillow_drops(image: Image.Image) -> Info:
    if image.format in ("PNG", "AVIF"):
        with suppress(OSError, TypeError), Path(getattr(image, "filename", "")).open("rb") as file:
            return png_info(file) if image.format == "PNG" else avif_info(file.read())
    return {}


def _open(file: IO[bytes], plugin: str, max_pixels: int) -> ImageFile.ImageFile:
    module = importlib.import_module(f"PIL.{plugin}ImagePlugin")
    image: ImageFile.ImageFile = getattr(module, f"{plugin}ImageFile")(file)
    check_size(*image.size, max_pixels)
    return image


def _copy_samples(image: Image.Image) -> NDArray[Any]:
    samples = np.atleast_3d(np.asarray(image))
    return samples.astype(samples.dtype.newbyteorder("="), copy=False)


def _encoding(image: Image.Image, samples: NDArray[Any]) -> Encoding:
    encoding = _BY_MODE.get(image.mode) or _BY_CHANNELS[samples.shape[2]]
    transparency = image.info.get("transparency")
    if encoding.space == "palette":
        encoding = replace(encoding, palette=_palette(image, transparency))
    elif encoding.alpha is None and isinstance(transparency, int | tuple):
        key = 255 if image.mode == "1" and transparency else transparency
        encoding = replace(encoding, transparent_color=key)
    return encoding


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
    """Add what the file says about its colours, orientation and frames."""
    return samples, replace(
        encoding or _encoding(image, samples),
        profile=color_tags_in(image.info, image.format),
        orientation=orientation_in(image.info),
        notices=_frame_notices(image),
    )


def _frame_notices(image: Image.Image) -> tuple[str, ...]:
    # A phone's MPO adds only a preview, a depth map or a gain map.
    return (OTHER_FRAMES,) if getattr(image, "is_animated", False) and image.format != "MPO" else ()


def _contents(file: IO[bytes]) -> bytes:
    file.seek(0)
    return file.read()


def _decode_jpeg(file: IO[bytes], max_pixels: int) -> Decoded:
    from segment.io.jpeg_data import decode_jpeg_data, size_offset

    data = header = _contents(file)
    if at := size_offset(data):
        height, width = struct.unpack_from(">HH", data, at)
        check_size(width, height, max_pixels)
        # Pillow holds even a header to its process-wide limit. It only decodes those of four channels.
        if width * height > (Image.MAX_IMAGE_PIXELS or max_pixels) and data[at + 4] != 4:
            header = b"".join([data[:at], struct.pack(">HH", 1, 1), data[at + 4 :]])
    image = _JpegFile(stream := io.BytesIO(header))
    check_size(*image.size, max_pixels)
    if image.mode == "CMYK":  # Pillow knows which writers invert it
        return _describe(image, _copy_samples(image))
    header_end = stream.tell()
    if data.rfind(b"\xff\xd9", header_end) < 0:  # libjpeg would invent the missing rows
        raise SegmentError(_TRUNCATED)
    samples, notices = decode_jpeg_data(data, header_end, image.mode == "RGB")
    samples, encoding = _describe(image, samples)
    return samples, replace(encoding, notices=notices) if notices else encoding


def _decode_png(file: IO[bytes], max_pixels: int) -> Decoded:
    image = _PngFile(file)
    check_size(*image.size, max_pixels)
    image.info |= png_info(file)
    # imagecodecs would expand a palette, and has libpng's limit on the sides.
    if image.mode in ("P", "1") or max(image.size) > _LIBPNG_SIDE:
        return _describe(image, _copy_samples(image))
    import imagecodecs

    try:
        samples = np.atleast_3d(imagecodecs.png_decode(_contents(file)))
    except imagecodecs.PngError as error:
        raise SegmentError(f"the file is truncated or damaged ({error})") from error
    return _describe(image, samples, _BY_CHANNELS[samples.shape[2]])


def _decode_avif(file: IO[bytes], max_pixels: int) -> Decoded:
    image, data = _open(file, "Avif", max_pixels), _contents(file)
    image.info |= avif_info(data)
    if image.info.get("is_video_frame") and image.info.get("bits") == 8 and image.mode == "RGB":
        import av  # Pillow and imagecodecs convert these with libyuv, whose blue is several levels too weak.

        with av.open(io.BytesIO(data), "r", "mov") as container:
            frame = next(container.decode(video=0))
        if (frame.width, frame.height) == image.size:  # or it is one tile of a grid
            return _describe(image, frame.to_ndarray(format="rgb24"))
    # Pillow decodes to 8 bits whatever the depth, but imagecodecs would decode all of a sequence.
    if image.info.get("bits", 8) == 8 or getattr(image, "is_animated", False):
        return _describe(image, _copy_samples(image))
    import imagecodecs

    samples = np.atleast_3d(imagecodecs.avif_decode(data))
    return _describe(image, samples, replace(_BY_CHANNELS[samples.shape[2]], bits=image.info["bits"]))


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
        _BY_CHANNELS[samples.shape[2]],
        profile=color_tags_in(_with_heif_codes(heif.info), "HEIF"),
        premultiplied=heif.premultiplied_alpha,
        applied=("turned upright",) if orientation_in(heif.info) in TURNS else (),
        notices=(OTHER_FRAMES,) if len(heif) > 1 else (),
    )
    return samples, encoding


def _with_heif_codes(info: Info) -> Info:
    codes = info.get("nclx_profile")
    return info | {"codes": (codes["color_primaries"], codes["transfer_characteristics"])} if codes else info
