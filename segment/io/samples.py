"""From a decoder's samples to a Picture. Every format, in memory or streamed, passes through here."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from segment.base.errors import SegmentError
from segment.base.limits import MAX_CHANNELS
from segment.base.placement import NOWHERE, Placement
from segment.base.workers import ONE_THREAD, Workers
from segment.color.opacity import faintness, full_scale
from segment.color.ranges import Levels, Part, has_own_white, to_unit
from segment.io.orientation import TURNS, upright

if TYPE_CHECKING:
    from segment.io.color_tags import ColorTags
    from segment.io.profiles import Conversion

Window = tuple[int, int, int, int]  # top, left, height, width
Photometric = Literal["grey", "inverted grey", "palette", "rgb", "cmyk", "YCbCr", "LAB", "bands"]

OTHER_FRAMES = "the file holds several frames or pages; only the first is used"
NOT_STORED = "tiles or strips that the file does not store not counted"
CLIPPED = (
    "some colours are brighter or more vivid than sRGB can hold and were clipped, which can make different ones "
    'alike; space="bands" (--space bands) keeps them apart'
)
NOTICED_CLIPPING = 0.01  # the share of clipped pixels from which the user is told


@dataclass(frozen=True)
class Picture:
    """An upright image.

    `array` is (H, W, C) and may be a read-only or strided view. It holds sRGB as uint8, uint16 or float32
    (C is 1 for grey, 3 for RGB, and one more with straight alpha) or else bands as stored. `applied` says
    what the reader did, and `notices` what the user should know. `counted`, (H, W), is False at no-data
    pixels and, for bands, at transparent ones.
    """

    array: NDArray[Any]
    applied: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()
    counted: NDArray[np.bool_] | None = None
    placement: Placement = NOWHERE  # Of the whole image, even if this is a part.
    stored: "tuple[NDArray[Any], Encoding] | None" = None  # For bands: all the samples, upright.
    levels: Levels | None = None  # What became 0 and 1, if the samples had no white of their own.
    clipped: float = 0.0  # The share of the pixels whose colours sRGB cannot hold.
    unscaled: NDArray[Any] | None = None  # The upright channels as stored, if `array` has them rescaled.


@dataclass(frozen=True)
class Encoding:
    """What a file's (H, W, S) samples mean. The first `channels` are colour; `alpha` indexes another."""

    space: Photometric
    channels: int
    alpha: int | None = None
    premultiplied: bool = False
    bits: int | None = None  # Given when the samples may not fill their dtype.
    palette: NDArray[np.uint8] | None = None  # (entries, 3), or (entries, 4) with alpha
    transparent_color: int | tuple[int, ...] | None = None
    profile: "ColorTags | None" = None
    orientation: int = 1
    placement: Placement = NOWHERE
    applied: tuple[str, ...] = ()  # What the decoder has already done.
    notices: tuple[str, ...] = ()


class Interpreter:
    """Settles once how an image's samples become a Picture, so that all of its parts are treated alike."""

    def __init__(self, encoding: Encoding, dtype: np.dtype[Any], bands: bool):
        self._encoding = encoding
        self._bands = bands
        self.needs_levels = not (bands or has_own_white(dtype)) and encoding.palette is None
        self._conversion: Conversion | None = None
        self.applied = encoding.applied
        self.notices = encoding.notices
        if dtype.kind not in "buif":
            raise SegmentError(f"its samples are of type {dtype}, which holds no colour")
        if encoding.channels > MAX_CHANNELS:
            raise SegmentError(f"it has {encoding.channels} bands, and at most {MAX_CHANNELS} can be read")
        if not bands:
            self._plan_color()
        if encoding.orientation in TURNS:
            self.applied += (f"EXIF orientation {encoding.orientation}: {TURNS[encoding.orientation]}",)

    def _plan_color(self) -> None:
        encoding = self._encoding
        if encoding.space == "bands":
            if encoding.channels != 3:
                raise SegmentError(
                    f"it has {encoding.channels} bands, which are neither grey nor RGB; "
                    'segment them as stored with space="bands" (--space bands), or choose some with --bands'
                )
            self.applied += ("three bands taken as red, green and blue",)
        if encoding.premultiplied:
            self.applied += ("premultiplied alpha undone",)
        if encoding.space in ("YCbCr", "LAB"):
            self.applied += (f"{encoding.space} converted to RGB",)
        if encoding.profile and encoding.space != "LAB":
            from segment.io.profiles import conversion_from

            space = {"grey": "GRAY", "inverted grey": "GRAY", "cmyk": "CMYK"}.get(encoding.space, "RGB")
            try:
                self._conversion = conversion_from(encoding.profile, space)
            except ValueError:
                self.notices += ("the ICC colour profile is unreadable or does not fit, and is ignored",)
        if self._conversion:
            subject = "CMYK with " if encoding.space == "cmyk" else ""
            self.applied += (f"{subject}{self._conversion.name} converted to sRGB",)
        elif encoding.space == "cmyk":
            self.applied += ("CMYK converted to RGB without a profile",)

    def part(self, samples: NDArray[Any], has_data: NDArray[np.bool_] | None) -> Part:
        """The upright samples and their masks, as `find_levels` takes them."""
        encoding = self._encoding
        masks = [] if has_data is None else [has_data]
        if encoding.alpha is not None:
            masks.append(samples[..., encoding.alpha] > faintness([samples[..., encoding.alpha]]))
        colors = upright(samples[..., : encoding.channels], encoding.orientation)
        return Part(colors, [upright(mask, encoding.orientation) for mask in masks])

    def picture(
        self,
        samples: NDArray[Any],
        has_data: NDArray[np.bool_] | None,
        levels: Levels | None,
        workers: Workers = ONE_THREAD,
    ) -> Picture:
        """Interpret (H, W, S) samples: the whole image or any part. Thread-safe; never writes to them."""
        encoding = self._encoding
        counted, clipped = has_data, 0.0
        applied = self.applied + (levels.describe(samples.dtype) if levels else ())
        if samples.dtype == np.bool_:
            samples = (samples != 0).view(np.uint8)
        if self._bands:
            array, alpha = self._colors_and_alpha(samples)
            if alpha is not None:
                visible = alpha > faintness([alpha])
                counted = visible if counted is None else counted & visible
        else:
            array, clipped = self._srgb(samples, levels, workers)
        if counted is not None:
            counted = upright(counted, encoding.orientation)
        stored = (upright(samples, encoding.orientation), encoding) if self._bands else None
        is_packed = 8 < (encoding.bits or 0) < 8 * samples.itemsize
        is_rescaled = not self._bands and encoding.palette is None and (levels or is_packed)
        return Picture(
            upright(array, encoding.orientation),
            applied,
            self.notices + (levels.notices if levels else ()) + (CLIPPED,) * (clipped >= NOTICED_CLIPPING),
            counted,
            encoding.placement,
            stored,
            levels,
            clipped,
            upright(samples[..., : encoding.channels], encoding.orientation) if is_rescaled else None,
        )

    def _colors_and_alpha(self, samples: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any] | None]:
        encoding = self._encoding
        colors = samples[..., : encoding.channels]
        alpha = None if encoding.alpha is None else samples[..., encoding.alpha]
        if encoding.palette is not None:
            entries = encoding.palette.take(colors[..., 0], axis=0, mode="clip")
            return entries[..., :3], entries[..., 3] if entries.shape[2] == 4 else alpha
        if encoding.transparent_color is not None:
            opaque = (colors != np.asarray(encoding.transparent_color)).any(axis=2)
            alpha = opaque.astype(colors.dtype) * full_scale(colors)
        return colors, alpha

    def _srgb(
        self, samples: NDArray[Any], levels: Levels | None, workers: Workers
    ) -> tuple[NDArray[Any], float]:
        """The colours with any alpha, and the share of them that was clipped."""
        encoding, clipped = self._encoding, 0.0
        if encoding.palette is None:
            samples = self._rescaled(samples, levels)
        stored, alpha = self._colors_and_alpha(samples)
        colors = stored
        if encoding.premultiplied and alpha is not None:
            colors = _divide_by_alpha(colors, alpha)
        if encoding.space == "inverted grey":
            colors = full_scale(colors) - colors
        elif encoding.space in ("YCbCr", "LAB"):
            image = Image.frombytes(encoding.space, colors.shape[1::-1], colors.tobytes())
            colors = np.asarray(image.convert("RGB"))
        untouched = colors is stored and encoding.palette is None
        if self._conversion:
            clipped = self._conversion.clipped_share(colors)
            colors = self._conversion.to_srgb(colors, workers)
        elif encoding.space == "cmyk":
            uninked = full_scale(colors) - colors
            lightness = uninked[..., 3:] / np.float32(full_scale(colors))
            colors = _as_dtype(uninked[..., :3] * lightness, colors.dtype)
        elif untouched and encoding.alpha == encoding.channels:
            return samples[..., : encoding.channels + 1], clipped
        return colors if alpha is None else np.dstack([colors, alpha]), clipped

    def _rescaled(self, samples: NDArray[Any], levels: Levels | None) -> NDArray[Any]:
        """The samples with white at the full scale of their type."""
        encoding = self._encoding
        if levels:
            scaled = to_unit(samples, levels.range)
            if encoding.alpha is not None:
                scaled[..., encoding.alpha] = to_unit(samples[..., encoding.alpha], (0, full_scale(samples)))
            return scaled
        if encoding.bits and encoding.bits < 8 * samples.itemsize:
            steps = _as_dtype(np.linspace(0, full_scale(samples), 1 << encoding.bits), samples.dtype)
            return steps.take(samples, mode="clip")
        return samples


def _as_dtype(values: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    return np.asarray(values if dtype.kind == "f" else np.rint(values), dtype)


def _divide_by_alpha(colors: NDArray[Any], alpha: NDArray[Any]) -> NDArray[Any]:
    white = full_scale(colors)
    gain = np.divide(white, alpha, out=np.zeros(alpha.shape, np.float32), where=alpha > 0)
    return _as_dtype(np.minimum(colors * gain[..., None], white), colors.dtype)
