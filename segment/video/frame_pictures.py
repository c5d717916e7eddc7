"""From a decoded frame to a Picture: square pixels, the right way up, and sRGB by the stills' conversion."""

from dataclasses import replace
from typing import Any

import numpy as np
from av.error import FFmpegError
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from segment.base.errors import SegmentError
from segment.base.workers import Workers
from segment.io.color_tags import Colorimetry
from segment.io.refusals import check_size
from segment.io.samples import Encoding, Interpreter, Picture

# Numbers of ITU-T H.273.
_BT709, _UNSTATED, _BT601, _BT2020 = 1, 2, 6, 9
_HD_SHORT_SIDE, _HD_LONG_SIDE = 720, 1280  # Players take a frame with either side this long for HD.
_CAMERA_BITS = 10  # Up to this depth, compression changes more than rounding to 8 bits does.
# The EXIF orientation for the signs of a display matrix's a, b, c and d.
_ORIENTATIONS = {
    (-1, 0, 0, 1): 2,
    (-1, 0, 0, -1): 3,
    (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5,
    (0, 1, -1, 0): 6,
    (0, -1, -1, 0): 7,
    (0, -1, 1, 0): 8,
}


class FrameConverter:
    """For the frames of one clip. The first settles the size and the orientation of all."""

    def __init__(self, pixel_aspect: Any, max_pixels: int, bands: bool, workers: Workers) -> None:
        self._aspect, self._max_pixels = float(pixel_aspect or 1), max_pixels
        self._bands, self._workers, self._reformatter = bands, workers, VideoReformatter()
        self._size: tuple[int, int] | None = None
        self._encoding = Encoding("rgb", 3)

    def picture(self, frame: Any) -> Picture:
        size = self._size = self._size or self._settle(frame)
        primaries, curve = _stated(frame.color_primaries), _stated(frame.color_trc)
        tags = self._encoding.profile or Colorimetry.of_codes(primaries, curve)
        components = frame.format.components
        bits, has_alpha = components[0].bits, any(component.is_alpha for component in components)
        is_converted = not self._bands and not (isinstance(tags, Colorimetry) and tags.is_srgb)
        is_deep = bits > (8 if is_converted else _CAMERA_BITS)
        samples = self._rgb(frame, size, (("rgb24", "rgba"), ("rgb48le", "rgba64le"))[is_deep][has_alpha])
        encoding = replace(self._encoding, alpha=3 if has_alpha else None, profile=tags)
        interpreter = Interpreter(encoding, samples.dtype, self._bands)
        picture = interpreter.picture(samples, None, None, self._workers)
        if is_deep and bits <= _CAMERA_BITS:
            return replace(picture, array=(picture.array >> 8).astype(np.uint8))
        return picture

    def _rgb(self, frame: Any, size: tuple[int, int], layout: str) -> NDArray[Any]:
        if _stated(frame.colorspace) == _UNSTATED and not frame.format.is_rgb:
            frame.colorspace = _usual_matrix(frame)
        try:
            return self._reformatter.reformat(
                frame, *size, layout, src_color_range=frame.color_range, threads=self._workers.threads
            ).to_ndarray()
        except FFmpegError as error:
            raise SegmentError(
                f"its frames are {frame.format.name} with H.273 matrix {frame.colorspace}, which is not supported"
            ) from error

    def _settle(self, frame: Any) -> tuple[int, int]:
        size = max(1, round(frame.width * self._aspect)), frame.height
        check_size(*size, self._max_pixels)
        side_data = frame.side_data
        if (matrix := side_data.get("DISPLAYMATRIX")) is not None:
            turn = np.frombuffer(bytes(matrix), np.int32)[[0, 1, 3, 4]].astype(float)
            signs = np.sign(turn) * (abs(turn) > abs(turn[[1, 0, 3, 2]]))  # of the nearest quarter turn
            self._encoding = replace(self._encoding, orientation=_ORIENTATIONS.get(tuple(signs), 1))
        if (profile := side_data.get("ICC_PROFILE")) is not None:
            self._encoding = replace(self._encoding, profile=bytes(profile))
        if size[0] != frame.width:
            applied = f"oblong pixels made square: {frame.width} columns became {size[0]}"
            self._encoding = replace(self._encoding, applied=(applied,))
        return size


def _stated(code: int) -> int:
    """Some cameras write the reserved numbers 0 and 3 for "not stated"."""
    return _UNSTATED if code in (0, 3) else code


def _usual_matrix(frame: Any) -> int:
    """What players take the YCbCr matrix to be where a clip does not state it."""
    if frame.color_primaries == _BT2020:
        return _BT2020
    short, long = sorted((frame.width, frame.height))
    return _BT709 if short >= _HD_SHORT_SIDE or long >= _HD_LONG_SIDE else _BT601
