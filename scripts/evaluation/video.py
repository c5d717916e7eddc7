"""Video: labels kept as the light falls, still pixels that change with noise, and trails behind what moves."""

from itertools import pairwise

import numpy as np

from segment import fit_model, read_image, segment_frames

K, FRAMES, NOISE = 5, 24, 3.0


def filmed(photo, rng, light=1.0, noise=0.0):
    values = np.arange(256) / 255
    linear = np.where(values > 0.04045, ((values + 0.055) / 1.055) ** 2.4, values / 12.92) * light
    levels = 255 * np.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, linear * 12.92)
    frame = levels.astype(np.float32)[photo] + noise * rng.standard_normal(photo.shape, np.float32)
    return frame.round().clip(0, 255).astype(np.uint8)


def scores(photo):
    """For each measure, the share with ``segment_frames`` and with a fixed model."""
    rng, model = np.random.default_rng(0), fit_model(photo, K)
    lights = np.linspace(1, 0.2, FRAMES)
    pan = [photo[:, 3 * step : 3 * (step - FRAMES)] for step in range(FRAMES)]
    swing = [photo[:, 8 * step : 8 * (step - FRAMES)] for step in range(FRAMES)]
    crossed = [photo.copy() for _ in range(FRAMES)]
    for step, frame in enumerate(crossed[1:-1]):
        frame[100:250, 7 * step : 7 * step + 150] = photo[-150:, -150:]

    def truth(frame):
        return model.segment(frame).labels

    def least_kept(labels, clean):
        return min(np.mean(found == truth(frame)) for found, frame in zip(labels, clean, strict=True))

    def kept_of_first(labels):
        return min(np.mean(found == labels[0]) for found in labels)

    def changed(labels):
        return max(np.mean(before != after) for before, after in pairwise(labels))

    def wrong_behind(labels):
        return np.mean((labels[-1] != truth(photo))[100:250, : 7 * FRAMES + 130])

    still = [photo] * FRAMES
    trials = {
        "kept, light falling to a fifth": (still, lights, 0, lambda found: least_kept(found, still)),
        "the same with noise, against the first frame": (still, lights, NOISE, kept_of_first),
        "the same with noise, against a clean frame": (
            still,
            lights,
            NOISE,
            lambda found: least_kept(found, still),
        ),
        "the same, panning without noise": (pan, lights, 0, lambda found: least_kept(found, pan)),
        "the same, panning fast": (swing, lights, 0, lambda found: least_kept(found, swing)),
        "kept, panning in even light": (pan, np.ones(FRAMES), 0, lambda found: least_kept(found, pan)),
        "still pixels that change with noise": (still, np.ones(FRAMES), NOISE, changed),
        "wrong where a thing has passed, with noise": (crossed, np.ones(FRAMES), NOISE, wrong_behind),
    }
    for name, (scenes, levels, noise, score) in trials.items():
        frames = [filmed(scene, rng, light, noise) for scene, light in zip(scenes, levels, strict=True)]
        ours = [result.labels for result in segment_frames(frames, model=model)]
        yield name, (score(ours), score(list(map(truth, frames))))


def evaluate(data, split):
    paths = (
        sorted((data / "kodak").glob("*.png"))
        if split == "val"
        else sorted((data / "bsds500").rglob("train/*.jpg"))[:6]
    )
    found = [dict(scores(read_image(path))) for path in paths]
    print(f"{len(paths)} photographs, k = {K}, noise of {NOISE:g} levels; the worst of {FRAMES} frames\n")
    print("| | `segment_frames` | range | a fixed model |\n|---|---|---|---|")
    for name in found[0]:
        ours, fixed = np.array([each[name] for each in found]).T
        print(f"| {name} | {ours.mean():.1%} | {ours.min():.1%} to {ours.max():.1%} | {fixed.mean():.1%} |")
