"""Conversion from an embedded ICC profile to sRGB."""

import io
import struct
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from segment.base.workers import Workers, row_spans

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

_PROFILE_SPACES = {"grey": b"GRAY", "rgb": b"RGB ", "cmyk": b"CMYK"}
_SRGB_PRIMARIES = {
    b"rXYZ": (0.4361, 0.2225, 0.0139),
    b"gXYZ": (0.3851, 0.7169, 0.0971),
    b"bXYZ": (0.1431, 0.0606, 0.7141),
}
_SRGB_CURVE = {0.1: 0.01002, 0.5: 0.21404, 0.8: 0.60383}
# Vendors' sRGB profiles differ from each other by less than this, and gamma 2.2 by more.
_SRGB_TOLERANCE = 0.002
_PIXELS_THAT_REPAY_COUNTING = 1 << 21  # a photograph has some fifty times fewer colours than that


@dataclass(frozen=True)
class Conversion:
    """A checked profile, ready to be applied to samples in its colour space."""

    profile: bytes
    space: str
    name: str
    transform: "ImageCmsTransform"

    def to_srgb(self, samples: NDArray[Any]) -> NDArray[Any]:
        """Convert (H, W, S) samples, colours first, to (H, W, 3), or (H, W, 1) for grey, keeping dtype."""
        if samples.dtype.kind == "f":
            levels = np.rint(np.nan_to_num(samples) * 65535).astype(np.uint16)
            converted = self.to_srgb(levels) / np.float32(65535)
            converted[np.isnan(samples).any(axis=2)] = np.nan
            return np.asarray(converted)
        if self.space == "grey":
            ramp = np.arange(np.iinfo(samples.dtype).max + 1).astype(samples.dtype)
            return np.asarray(self._convert_exactly(ramp[None, :])[0, :, 1][samples[..., :1]])
        if (
            samples.dtype == np.uint8
            and self.space == "rgb"
            and samples[..., 0].size >= _PIXELS_THAT_REPAY_COUNTING
        ):
            from segment.pixels.painting import (
                recolor,
            )  # needs the kernels, which small files need not wait for

            return recolor(samples[..., :3], self._convert_all, Workers())
        return self._convert_all(samples)

    def _convert_all(self, samples: NDArray[Any]) -> NDArray[Any]:
        result = np.empty((*samples.shape[:2], 4), samples.dtype)
        convert = self._convert_bytes if samples.dtype == np.uint8 else self._convert_words
        Workers().map(lambda rows: convert(samples[rows], result[rows]), row_spans(samples.shape))
        return result[..., :3]

    def _convert_bytes(self, samples: NDArray[Any], result: NDArray[Any]) -> None:
        mode = self.transform.input_mode
        if samples.shape[2] == 3:
            source = Image.fromarray(samples).convert(mode)
        else:
            source = sharing_memory(np.ascontiguousarray(samples[..., :4]), mode)
        self.transform.apply(source, sharing_memory(result, "RGBA"))

    def _convert_words(self, samples: NDArray[Any], result: NDArray[Any]) -> None:
        result[..., :3] = self._convert_exactly(samples[..., : 4 if self.space == "cmyk" else 3])

    def _convert_exactly(self, colours: NDArray[Any]) -> NDArray[Any]:
        import imagecodecs  # Pillow's colour management stops at 8 bits.

        return imagecodecs.cms_transform(
            np.ascontiguousarray(colours),
            self.profile,
            imagecodecs.cms_profile("srgb"),
            colorspace=self.space.replace("grey", "gray"),
            outcolorspace="rgb",
            planar=False,
            outplanar=False,
            # The optimised form is a coarse table, several 8-bit levels out near the edge of the gamut.
            flags=imagecodecs.CMS.FLAGS.NOOPTIMIZE,
        )


def sharing_memory(array: NDArray[Any], mode: str) -> Image.Image:
    """A PIL image over the memory of a C-contiguous (H, W, 1 or 4) uint8 array."""
    return Image.frombuffer(mode, (array.shape[1], array.shape[0]), array, "raw", mode, 0, 1)


@lru_cache(maxsize=16)
def conversion_from(profile: bytes, space: str) -> Conversion | None:
    """The conversion for "grey", "rgb" or "cmyk" samples; None for sRGB. ValueError if it is unusable."""
    if space != "cmyk" and _is_srgb(profile):
        return None
    if profile[16:20] != _PROFILE_SPACES[space]:
        raise ValueError("the profile is for another colour space")
    from PIL import ImageCms

    modes = {"grey": ("L", "RGB"), "rgb": ("RGBA", "RGBA"), "cmyk": ("CMYK", "RGBA")}[space]
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), *modes)
        name = (source.profile.profile_description or "").strip() or "unnamed"
    except (OSError, ImageCms.PyCMSError) as error:
        raise ValueError("the profile is damaged") from error
    return Conversion(profile, space, name, transform)


@lru_cache(maxsize=4)
def profile_with_primaries(chromaticities: tuple[float, ...]) -> bytes:
    """A profile with sRGB's white and curve, and the given x and y of red, green and blue."""
    import imagecodecs

    levels = np.linspace(0, 1, 1024)
    curve = np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
    return imagecodecs.cms_profile(
        "rgb",
        whitepoint=(0.3127, 0.3290, 1.0),
        primaries=[value for x, y in np.reshape(chromaticities, (3, 2)) for value in (x, y, 1.0)],
        transferfunction=np.rint(curve * 65535).astype(np.uint16),
    )


def _is_srgb(profile: bytes) -> bool:
    """Judge by primaries and curves: names mislead, as linear profiles are called sRGB too."""
    try:
        (count,) = struct.unpack_from(">I", profile, 128)
        tags = {name: at for name, at, _ in struct.iter_unpack(">4sII", profile[132 : 132 + 12 * count])}
        errors = [
            np.frombuffer(profile, ">i4", 3, tags[name] + 8) / 65536 - primary
            for name, primary in _SRGB_PRIMARIES.items()
        ] + [
            _tone_curve(profile, tags[name], np.array(list(_SRGB_CURVE))) - list(_SRGB_CURVE.values())
            for name in (b"rTRC", b"gTRC", b"bTRC")
        ]
    except (struct.error, KeyError, ValueError):
        return False
    return b"A2B0" not in tags and bool(np.abs(errors).max() < _SRGB_TOLERANCE)


def _tone_curve(profile: bytes, at: int, levels: NDArray[Any]) -> NDArray[Any]:
    """Evaluate a curve above its linear toe. Only the two forms that can express sRGB are understood."""
    kind, size = struct.unpack_from(">4s4xI", profile, at)
    if kind == b"curv":
        table = np.frombuffer(profile, ">u2", size, at + 12) / 65535
        return np.asarray(np.interp(levels, np.linspace(0, 1, size), table))
    if kind == b"para" and size >> 16 in (3, 4):
        gamma, slope, offset = np.frombuffer(profile, ">i4", 3, at + 12) / 65536
        with np.errstate(all="ignore"):
            return np.asarray((slope * levels + offset) ** gamma)
    raise ValueError("not an sRGB curve")
