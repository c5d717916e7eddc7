"""Small video files for the tests."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from scenes import GREEN, RED, stripes

CLASSES = "--class", "ground=#28a03c", "--class", "ball=#c81e1e"
_RNG = np.random.default_rng(0)


def noisy(image, noise=3.0, channels=3):
    return (image + _RNG.normal(0, noise, (*image.shape[:2], channels))).round().clip(0, 255).astype(np.uint8)


def ball(place, color=RED, ground=GREEN):
    frame = stripes([ground], 160, 96)
    if place is not None:
        frame[32:64, place : place + 32] = color
    return frame


def clip(
    name, frames, rate=10, codec="mpeg4", *, ticks=None, sound=0, matrix="ITU601", muxing=None, **settings
):
    """``ticks`` are the frames' times in steps of the rate, and ``sound`` is in seconds. The rest is the codec's."""
    settings = {"pix_fmt": "yuvj420p" if codec == "mjpeg" else "yuv420p", "gop_size": 10} | settings
    settings |= {"height": frames[0].shape[0], "width": frames[0].shape[1], "thread_count": 1}
    is_full = "yuvj" in settings["pix_fmt"] or settings.get("color_range") == 2
    with av.open(f"file:{name}", "w", container_options=muxing or {}) as container:
        stream = container.add_stream(codec, Fraction(str(rate)), {} if "lib" in codec else {"qmax": "4"})
        for setting, value in settings.items():
            setattr(stream.codec_context, setting, value)
        if sound:
            audio = container.add_stream("pcm_s16le" if Path(name).suffix != ".ts" else "mp2", 44100)
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 4410), np.int16), "s16", "mono")
            silence.sample_rate = 44100
            for silence.pts in range(0, sound * 44100, 4410):
                container.mux(audio.encode(silence))
        for tick, rgb in zip(ticks or range(len(frames)), frames, strict=True):
            form = "rgb48le" if rgb.dtype == np.uint16 else "rgba" if rgb.shape[2] == 4 else "rgb24"
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), form)
            frame = frame.reformat(
                format=settings["pix_fmt"], dst_colorspace=matrix, dst_color_range=1 + is_full
            )
            frame.pts = tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return Path(name)


def watched(path):
    """The RGB frames and their times, as PyAV alone reads them."""
    with av.open(f"file:{path}") as container:
        frames = list(container.decode(video=0))
    return np.array([frame.to_ndarray(format="rgb24") for frame in frames]), [frame.time for frame in frames]
