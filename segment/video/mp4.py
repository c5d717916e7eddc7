"""Writing a video that browsers and players show: H.264 in MP4, with its colours tagged."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from segment.base.errors import SegmentError
from segment.base.planes import Bytes

_TICKS = 90_000  # in a second; the usual rates divide it
# A slower preset would give smaller files. This one has no B-frames, so frames are stored in their order.
_X264 = {"preset": "ultrafast", "crf": "20"}
_BT709, _SRGB_CURVE, _NARROW_RANGE = 1, 13, 1  # These are numbers of ITU-T H.273.


@contextmanager
def writing_clip(
    path: Path, rate: float, shape: tuple[int, ...], threads: int
) -> Iterator[Callable[[Bytes, float], None]]:
    """A function that adds an RGB frame at a time in seconds. An odd side gains a copy of its last line."""
    height, width = (side + side % 2 for side in shape)
    reformatter, last_tick = VideoReformatter(), -1

    def add(rgb: Bytes, seconds: float) -> None:
        nonlocal last_tick
        if rgb.shape[:2] != (height, width):
            rgb = np.pad(rgb, ((0, shape[0] % 2), (0, shape[1] % 2), (0, 0)), "edge")
        with _naming_failures(width, height):
            frame = reformatter.reformat(
                av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(rgb), "rgb24"),
                format="yuv420p",
                dst_colorspace="ITU709",
                dst_color_range=_NARROW_RANGE,
                threads=threads,
            )
            frame.pts = last_tick = max(round(seconds * _TICKS), last_tick + 1)
            mux(frame)

    def mux(frame: Any) -> None:
        for packet in stream.encode(frame):
            packet.duration = round(_TICKS / rate)  # only the last frame's is kept
            container.mux(packet)

    # With the index at the start, a page can play the file while it loads.
    container = av.open(f"file:{path}", "w", "mp4", container_options={"movflags": "+faststart"})
    try:
        with _naming_failures(width, height):
            stream = container.add_stream("libx264", Fraction(rate).limit_denominator(1001) or 1, _X264)
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = width, height, "yuv420p"
        codec.time_base, codec.thread_type, codec.thread_count = Fraction(1, _TICKS), "FRAME", threads
        codec.colorspace = codec.color_primaries = _BT709
        codec.color_trc, codec.color_range = _SRGB_CURVE, _NARROW_RANGE
        yield add
        with _naming_failures(width, height):
            mux(None)
            container.close()
    finally:
        with suppress(av.FFmpegError):
            container.close()


@contextmanager
def _naming_failures(width: int, height: int) -> Iterator[None]:
    try:
        yield
    except OSError:  # such as a full disk, which is reported as for any file
        raise
    except (av.FFmpegError, av.codec.codec.UnknownCodecError) as error:
        raise SegmentError(f"cannot write an H.264 video of {width} x {height} pixels ({error})") from error
