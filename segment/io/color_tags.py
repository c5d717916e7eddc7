"""A file's colour tags: an ICC profile, or primaries and a transfer curve, of which a profile is made."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segment.base.errors import SegmentError
from segment.base.planes import Doubles
from segment.color.spaces import srgb_to_linear

Chromaticities = tuple[float, ...]  # x and y of white, red, green and blue

_D65 = (0.3127, 0.3290)
_SRGB = (*_D65, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06)
_P3 = (0.680, 0.320, 0.265, 0.690, 0.150, 0.060)
# By their numbers in ITU-T H.273, where 2 is "not stated". Those of standard-definition video, 5 to 7, are within
# _SAME_CHROMATICITY of sRGB.
_PRIMARIES: dict[int, Chromaticities] = {
    1: _SRGB,
    2: _SRGB,
    4: (0.310, 0.316, 0.67, 0.33, 0.21, 0.71, 0.14, 0.08),
    5: _SRGB,
    6: _SRGB,
    7: _SRGB,
    9: (*_D65, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, *_P3),
    12: (*_D65, *_P3),
    22: (*_D65, 0.630, 0.340, 0.295, 0.605, 0.155, 0.077),
}
_WHITE_NITS = 203  # HDR reference white (ITU-R BT.2408)
_HLG_PEAK_NITS, _HLG_GAMMA = 1000, 1.2
_HDR_BLOCK = 512  # The light of so many pixels fits in the fastest cache.
_CURVE_ENTRIES = 4081  # 16 to each 8-bit level
# Writers put tags this near to sRGB in PNG files that are plain sRGB, so they are read as sRGB.
_USUAL_GAMMAS, _SAME_CHROMATICITY = (2.05, 2.35), 0.01
_VIDEO_GAMMA = 1.961  # stands for BT.709 in a PNG file that FFmpeg saved from a clip


def _from_pq(levels: Doubles) -> Doubles:
    """The perceptual quantizer of SMPTE ST 2084, with reference white as 1."""
    root = levels ** (32 / 2523)
    of_peak = (np.maximum(root - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * root)) ** (8192 / 1305)
    return of_peak * 1e4 / _WHITE_NITS


def _from_hlg(levels: Doubles) -> Doubles:
    """Hybrid log-gamma (ITU-R BT.2100) as scene light, which a display then raises to a power."""
    return np.where(
        levels <= 0.5, levels**2 / 3, (np.exp((levels - 0.55991073) / 0.17883277) + 0.28466892) / 12
    )


_CURVES: dict[str, Callable[[Doubles], Doubles]] = {"sRGB": srgb_to_linear, "PQ": _from_pq, "HLG": _from_hlg}
_CURVE_CODES: dict[int, str | float] = {2: "sRGB", 13: "sRGB", 4: 2.2, 5: 2.8, 8: 1.0, 16: "PQ", 18: "HLG"}
# BT.709 and its kin describe a camera, not a display. Browsers show their levels as sRGB, and a frame that is saved
# without tags keeps them, so only this reading makes a clip and its stills agree.
_CURVE_CODES |= dict.fromkeys((1, 6, 7, 11, 14, 15), "sRGB")


class Colorimetry(NamedTuple):
    """Primaries, and a curve by name or as a gamma. Either is None if ``source`` names one that is not known."""

    source: str
    primaries: Chromaticities | None
    curve: str | float | None
    is_narrow: bool = False  # black and white are 16 and 235 of 255

    @classmethod
    def of_codes(cls, primaries: int, curve: int, is_narrow: bool = False) -> "Colorimetry":
        source = f"H.273 primaries {primaries} and curve {curve}"
        return cls(source, _PRIMARIES.get(primaries), _CURVE_CODES.get(curve), is_narrow)

    @classmethod
    def of_png(cls, gamma: float | None, chromaticities: Chromaticities | None) -> "Colorimetry":
        power = 1 / gamma if gamma and round(1 / gamma, 3) != _VIDEO_GAMMA else None
        if not chromaticities or np.allclose(chromaticities, _SRGB, atol=_SAME_CHROMATICITY):
            chromaticities = _SRGB
        is_usual = power is None or (chromaticities == _SRGB and _USUAL_GAMMAS[0] < power < _USUAL_GAMMAS[1])
        return cls("PNG gamma and primaries", chromaticities, "sRGB" if is_usual else power)

    @property
    def is_srgb(self) -> bool:
        return self[1:] == (_SRGB, "sRGB", False)

    def light(self, levels: Doubles) -> Doubles:
        """Linear light for stored levels from 0 to 1. HDR goes beyond 1, which is white."""
        if self.primaries is None or self.curve is None:
            raise SegmentError(
                f"its colours are encoded with {self.source}, which is not supported; export it as sRGB"
            )
        if self.is_narrow:
            levels = ((levels * 255 - 16) / 219).clip(0, 1)
        return _CURVES[self.curve](levels) if isinstance(self.curve, str) else levels**self.curve

    @property
    def is_hdr(self) -> bool:
        return self.curve in ("PQ", "HLG")

    def hdr_to_srgb(self, samples: NDArray[Any], matrix: NDArray[np.float32]) -> NDArray[Any]:
        """(H, W, 3) sRGB of the same dtype for (H, W, 1 or 3) samples. ``matrix`` changes the linear primaries.

        A profile cannot express HLG, which scales each channel by the pixel's luminance, and is too slow for video.
        """
        from segment_kernels.hdr import hdr_to_srgb

        to_light, to_srgb = _hdr_tables(self, samples.dtype)
        levels = np.ascontiguousarray(np.broadcast_to(samples, (*samples.shape[:2], 3)), np.uint16)
        gain, power = (_HLG_PEAK_NITS / _WHITE_NITS, _HLG_GAMMA - 1) if self.curve == "HLG" else (1.0, 0.0)
        scratch = np.zeros((3, _HDR_BLOCK), np.float32), np.empty((3, _HDR_BLOCK), np.int32)
        converted = np.empty_like(levels)
        hdr_to_srgb(levels.ravel(), to_light, gain, power, matrix, to_srgb, *scratch, converted.ravel())
        return converted.astype(samples.dtype, copy=False)


@lru_cache(maxsize=4)
def _hdr_tables(colors: Colorimetry, dtype: np.dtype[Any]) -> tuple[NDArray[np.float32], NDArray[Any]]:
    """The light of each stored level, and the sRGB level of each of 65,536 steps of light."""
    levels = np.linspace(0, 1, (white := np.iinfo(dtype).max) + 1)
    encoded = np.interp(np.linspace(0, 1, 1 << 16), srgb_to_linear(levels), levels * white)
    return colors.light(levels).astype(np.float32), np.rint(encoded).astype(np.uint16)


ColorTags = bytes | Colorimetry
ADOBE_RGB = Colorimetry("Adobe RGB, as EXIF says,", (*_D65, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06), 563 / 256)


@lru_cache(maxsize=8)
def profile_of(colors: Colorimetry, is_grey: bool = False) -> bytes:
    """The equivalent ICC profile. For HLG, only its primaries are right."""
    import imagecodecs

    curve = colors.light(np.linspace(0, 1, _CURVE_ENTRIES)).clip(0, 1)
    assert colors.primaries is not None
    white, *primaries = ((x, y, 1.0) for x, y in np.reshape(colors.primaries, (4, 2)))
    return imagecodecs.cms_profile(
        "gray" if is_grey else "rgb",
        whitepoint=white,
        primaries=None if is_grey else [value for primary in primaries for value in primary],
        transferfunction=np.rint(curve * 65535).astype(np.uint16),
    )
