"""The one conversion to sRGB: by Little CMS, or for HDR by tables."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from segment.base.workers import Workers, row_spans
from segment.color.opacity import full_scale
from segment.io.color_tags import Colorimetry, ColorTags, profile_of

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

_MODES = {"GRAY": "L", "RGB": "RGB", "CMYK": "CMYK"}  # Pillow's mode for each of ICC's colour spaces
# These colours tell whether a profile is sRGB: vendors' versions move them by a level at most, gamma 2.2 by several.
_PROBES = np.array(
    [[(30, 30, 30), (128, 128, 128), (210, 210, 210), (200, 90, 90), (90, 200, 90), (90, 90, 200)]], np.uint8
)
# From this size, converting each distinct colour once takes a third of the time.
_LARGE_IMAGE_PIXELS = 1 << 21
_CLIPPING_SAMPLES = 48  # along each side: enough to see NOTICED_CLIPPING, at no cost to a small image
# A colour counts as clipped only if it still is when moved this far towards mid-grey, so that slight cases pass.
_WELL_OUTSIDE = 0.03
_DARK = 32  # In colours darker than this, a channel at 0 is only rounding.


@dataclass(frozen=True)
class Conversion:
    """A checked profile, ready to be applied to samples in its colour space."""

    profile: bytes
    space: str
    name: str
    transform: "ImageCmsTransform"
    hdr: Callable[[NDArray[Any]], NDArray[Any]] | None = None  # takes the place of the profile

    def to_srgb(self, samples: NDArray[Any], workers: Workers) -> NDArray[Any]:
        """Convert (H, W, S) colours to (H, W, 3), or (H, W, 1) for grey, keeping the dtype."""
        if samples.dtype.kind == "f":
            levels = np.rint(np.nan_to_num(samples).clip(0, 1) * 65535).astype(np.uint16)
            converted = self.to_srgb(levels, workers) / np.float32(65535)
            converted[np.isnan(samples).any(axis=2)] = np.nan
            return np.asarray(converted)
        if self.space == "GRAY":
            ramp = np.arange(np.iinfo(samples.dtype).max + 1).astype(samples.dtype)
            return np.asarray(self._convert(ramp[None, :, None])[0, :, 1][samples])
        is_large = samples[..., 0].size >= _LARGE_IMAGE_PIXELS
        if is_large and samples.dtype == np.uint8 and self.space == "RGB":
            from segment.color.painting import recolor

            return recolor(samples, partial(self._convert_in_bands, workers=workers), workers)
        return self._convert_in_bands(samples, workers)

    def clipped_share(self, samples: NDArray[Any]) -> float:
        """The share of the pixels that lie well outside the sRGB gamut, estimated on a grid."""
        if self.space != "RGB":
            return 0.0
        rows, columns = (max(1, side // _CLIPPING_SAMPLES) for side in samples.shape[:2])
        levels = np.nan_to_num(samples[::rows, ::columns] / full_scale(samples)).clip(0, 1)
        duller = np.rint(255 * (levels + _WELL_OUTSIDE * (0.5 - levels))).astype(np.uint8)
        red, green, blue = np.moveaxis(self._convert(duller), 2, 0)
        high, low = np.maximum(np.maximum(red, green), blue), np.minimum(np.minimum(red, green), blue)
        return float(np.mean((high == 255) | ((low == 0) & (high > _DARK))))

    def _convert_in_bands(self, samples: NDArray[Any], workers: Workers) -> NDArray[Any]:
        result = np.empty((*samples.shape[:2], 3), samples.dtype)
        workers.map(
            lambda rows: np.copyto(result[rows], self._convert(samples[rows])),
            row_spans(samples.shape, 1 << 17),
        )
        return result

    def _convert(self, samples: NDArray[Any]) -> NDArray[Any]:
        if self.hdr:
            return self.hdr(samples)
        # Pillow handles only 8 bits. It is used for those because imagecodecs is no quicker, and differs from
        # Pillow's results by a level in 0.6% of the samples.
        if samples.dtype == np.uint8 and self.space != "GRAY":
            return _transformed(self.transform, samples)
        import imagecodecs

        colors = np.ascontiguousarray(samples)
        return imagecodecs.cms_transform(
            colors[..., 0] if self.space == "GRAY" else colors,
            self.profile,
            imagecodecs.cms_profile("srgb"),
            colorspace=self.space.lower(),
            outcolorspace="rgb",
            planar=False,
            outplanar=False,
            outdtype=samples.dtype,
            # The optimised form is a coarse table, several 8-bit levels out near the edge of the gamut.
            flags=imagecodecs.CMS.FLAGS.NOOPTIMIZE,
        )


def _transformed(transform: "ImageCmsTransform", samples: NDArray[np.uint8]) -> NDArray[np.uint8]:
    image = Image.frombytes(transform.input_mode, samples.shape[1::-1], np.ascontiguousarray(samples))
    return np.asarray(transform.apply(image))


@lru_cache(maxsize=16)
def conversion_from(tags: ColorTags, space: str) -> Conversion | None:
    """The conversion for "GRAY", "RGB" or "CMYK" samples; None for sRGB. ValueError if a profile is unusable."""
    described = tags if isinstance(tags, Colorimetry) else None
    if described and described.is_srgb:
        return None
    from PIL import ImageCms

    try:
        profile = profile_of(tags, space == "GRAY") if isinstance(tags, Colorimetry) else tags
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        mode = _MODES[source.profile.xcolor_space.strip()]
        transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
        name = (source.profile.profile_description or "").strip() or "unnamed"
    except (OSError, KeyError, RuntimeError, ImageCms.PyCMSError) as error:
        raise ValueError("the profile is damaged") from error
    # An sRGB profile is recognised by its effect, because some linear profiles are named sRGB too.
    if mode == "RGB" and space != "CMYK" and np.allclose(_transformed(transform, _PROBES), _PROBES, 0, 1):
        return None
    if mode != _MODES[space]:
        raise ValueError("the profile is for another colour space")
    hdr = None
    if described and described.is_hdr:
        srgb = _primaries(ImageCms.createProfile("sRGB"))
        matrix = np.linalg.solve(srgb, _primaries(source.profile) if mode == "RGB" else srgb)
        hdr = partial(described.hdr_to_srgb, matrix=matrix.astype(np.float32))
    title = described.source if described else f"ICC profile '{name}'"
    return Conversion(profile, space, title, transform, hdr)


def _primaries(profile: Any) -> NDArray[np.float64]:
    """The matrix from a profile's linear RGB to XYZ."""
    return np.transpose([profile.red_colorant[0], profile.green_colorant[0], profile.blue_colorant[0]])
