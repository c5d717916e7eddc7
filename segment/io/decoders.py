"""Decoding with Pillow, on which `jpeg.py`, `png.py` and `heif.py` build. A decoder gives samples and their Encoding.

Pillow's format classes are called directly because `Image.open` applies a process-wide pixel limit.
"""

import importlib
from dataclasses import replace
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile

from segment.base.errors import SegmentError
from segment.io.metadata import Info, color_tags_in, orientation_in, tolerating_damage
from segment.io.orientation import ORIENTATION_TAG
from segment.io.refusals import check_size
from segment.io.samples import OTHER_FRAMES, Encoding

Decoded = tuple[NDArray[Any], Encoding]  # the samples are (H, W, S)

_GREY = Encoding("grey", 1)
_RGB = Encoding("rgb", 3)
BY_CHANNELS = {1: _GREY, 2: replace(_GREY, alpha=1), 3: _RGB, 4: replace(_RGB, alpha=3)}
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
TRUNCATED = "the file is truncated"
_PILLOW_PLUGINS = {"WebP": "WebP", "GIF": "Gif", "BMP": "Bmp", "PNM": "Ppm"}


def require_data(data: bytes) -> bytes:
    # Pillow would invent the missing rows if the application had set LOAD_TRUNCATED_IMAGES.
    if not data:
        raise SegmentError(TRUNCATED)
    return data


def decode(file: IO[bytes], format_name: str, max_pixels: int) -> Decoded:
    """Decode the main picture of a file that needs nothing but Pillow."""
    image = open_with(file, _PILLOW_PLUGINS[format_name], max_pixels)
    samples = copy_samples(image)
    # Pillow widens 16-bit grey PNM to 32 bits.
    return describe(image, samples.astype(np.uint16) if image.mode == "I" else samples)


def decode_pil(image: Image.Image, dropped: Info, max_pixels: int) -> Decoded:
    """Take the current frame of the caller's image. `dropped` is what Pillow did not keep of its file's header."""
    check_size(*image.size, max_pixels)
    if image.mode == "HSV":
        image = image.convert("RGB")
    samples, encoding = describe(image, copy_samples(image))
    if "xmp" not in image.info | dropped:  # Pillow would also report XMP's orientation, which viewers ignore.
        with tolerating_damage():
            encoding = replace(encoding, orientation=image.getexif().get(ORIENTATION_TAG, 1))
    profile = color_tags_in(image.info | dropped, image.format)
    return samples, replace(encoding, profile=profile, notices=encoding.notices if image.tell() == 0 else ())


def open_with(file: IO[bytes], plugin: str, max_pixels: int) -> ImageFile.ImageFile:
    module = importlib.import_module(f"PIL.{plugin}ImagePlugin")
    image: ImageFile.ImageFile = getattr(module, f"{plugin}ImageFile")(file)
    check_size(*image.size, max_pixels)
    return image


def copy_samples(image: Image.Image) -> NDArray[Any]:
    samples = np.atleast_3d(np.asarray(image))
    return samples.astype(samples.dtype.newbyteorder("="), copy=False)


def _encoding(image: Image.Image, samples: NDArray[Any]) -> Encoding:
    encoding = _BY_MODE.get(image.mode) or BY_CHANNELS[samples.shape[2]]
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


def describe(image: Image.Image, samples: NDArray[Any], encoding: Encoding | None = None) -> Decoded:
    """Add what the file says about its colours, orientation and frames."""
    # A phone's MPO adds only a preview, a depth map or a gain map.
    has_other_frames = getattr(image, "is_animated", False) and image.format != "MPO"
    return samples, replace(
        encoding or _encoding(image, samples),
        profile=color_tags_in(image.info, image.format),
        orientation=orientation_in(image.info),
        notices=(OTHER_FRAMES,) if has_other_frames else (),
    )
