"""``segment_frames`` on noisy 1080p arrays, beside a fixed model on the same frames, and on files of them."""

import tempfile
from collections import deque
from pathlib import Path

import av
import numpy as np

from benchmarks.measure import figure, near_12_megapixels, seconds
from evaluation.video import NOISE, filmed
from segment import fit_model, read_image, segment_frames

HEIGHT, WIDTH, DISTINCT, ROUNDS, PAN = 1080, 1920, 16, 5, 4
FILES = {"8 bits": ("yuv420p", (1, 1)), "10-bit HLG": ("yuv420p10le", (9, 18))}


def run(data):
    photo, rng = read_image(near_12_megapixels(data))[::2, ::2][:HEIGHT], np.random.default_rng(0)
    model = fit_model(photo, 4)
    clips = {"still": (0, 1), "falling light": (0, 0.2), "panning": (PAN, 1), "both": (PAN, 0.2)}
    for name, (pan, least_light) in clips.items():
        lights = enumerate(np.geomspace(1, least_light, DISTINCT))
        frames = [filmed(photo[:, pan * step :][:, :WIDTH], rng, light, NOISE) for step, light in lights]
        frames = (frames + frames[::-1]) * ROUNDS
        ours = seconds(lambda frames=frames: deque(segment_frames(frames, model=model), 1), 3)[0]
        figure(f"segment_frames, k = 4: {name}", len(frames) / ours, "frames/s", ">= 150")
    fixed = seconds(lambda: deque(map(model.segment, frames), 1), 3)[0]
    figure("a fixed model", len(frames) / fixed, "frames/s")
    with tempfile.TemporaryDirectory() as folder:
        for name, (pixel_format, codes) in FILES.items():
            save(path := Path(folder, "clip.mp4"), frames[: 2 * DISTINCT], pixel_format, codes)
            ours = seconds(lambda path=path: deque(segment_frames(path, model=model), 1), 3)[0]
            figure(f"from an H.264 file: {name}", 2 * DISTINCT / ours, "frames/s")


def save(path, frames, pixel_format, codes):
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 30, {"preset": "veryfast"})
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = WIDTH, HEIGHT, pixel_format
        codec.color_primaries, codec.color_trc = codes
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame)))
        container.mux(stream.encode())
