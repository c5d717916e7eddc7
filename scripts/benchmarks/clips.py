"""``segment_frames`` on noisy 1080p arrays, beside a fixed model on the same frames."""

from collections import deque

import numpy as np

from benchmarks.measure import figure, near_12_megapixels, seconds
from evaluation.video import NOISE, filmed
from segment import fit_model, read_image, segment_frames

HEIGHT, WIDTH, DISTINCT, ROUNDS, PAN = 1080, 1920, 16, 5, 4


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
