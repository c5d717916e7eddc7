"""Video: labels kept as the light falls, still pixels that change with noise, trails, and content taken for light."""

from itertools import pairwise

import cv2
import numpy as np

from segment import fit_model, read_image, segment_frames

K, FRAMES, NOISE = 5, 24, 3.0


def filmed(photo, rng, light=1.0, noise=0.0):
    values = np.arange(256) / 255
    linear = np.where(values > 0.04045, ((values + 0.055) / 1.055) ** 2.4, values / 12.92)
    linear = linear[:, None] * np.broadcast_to(light, 3)
    levels = 255 * np.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, linear * 12.92)
    frame = levels.astype(np.float32)[photo, np.arange(3)] + noise * rng.standard_normal(
        photo.shape, np.float32
    )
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
    turns = (cv2.getRotationMatrix2D((200, 200), step / 4, 1 + step / 200) for step in range(FRAMES))
    zoom = [cv2.warpAffine(photo, turn, photo.shape[1::-1], borderMode=cv2.BORDER_REFLECT) for turn in turns]
    warming = np.exp2(np.linspace(0, (0, -0.4, -1), FRAMES))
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
        "the same, zooming and turning": (zoom, lights, 0, lambda found: least_kept(found, zoom)),
        "the same, as a thing passes": (crossed, lights, 0, lambda found: least_kept(found, crossed)),
        "kept, light rising from a fifth": (still, lights[::-1], 0, lambda found: least_kept(found, still)),
        "kept, light turning warmer": (still, warming, 0, lambda found: least_kept(found, still)),
        "kept, panning in even light": (pan, np.ones(FRAMES), 0, lambda found: least_kept(found, pan)),
        "still pixels that change with noise": (still, np.ones(FRAMES), NOISE, changed),
        "wrong where a thing has passed, with noise": (crossed, np.ones(FRAMES), NOISE, wrong_behind),
    }
    for name, (scenes, levels, noise, score) in trials.items():
        frames = [filmed(scene, rng, light, noise) for scene, light in zip(scenes, levels, strict=True)]
        ours = [result.labels for result in segment_frames(frames, model=model)]
        yield name, (score(ours), score(list(map(truth, frames))))


def content_scores(photo, other):
    """In constant light, the labels that are those of each frame taken as a still."""
    rng, (height, width) = np.random.default_rng(0), photo.shape[:2]
    model, other = fit_model(photo, K), cv2.resize(other, (width, height))
    rows, columns = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    radii = np.hypot(rows, columns)[..., None]

    def growing(cover, frames):
        return [np.where(radii < radius, cover, photo) for radius in np.linspace(0, 1.5, frames)]

    def ripening(share):
        # A gain is the hardest change of colour to tell from light.
        gains = np.exp2(np.linspace(0, (1.2, 0.3, -0.3), 2 * FRAMES))
        fruit = radii < np.quantile(radii, share)
        return [np.where(fruit, filmed(photo, rng, gain), photo) for gain in gains]

    trials = {
        "a flat cover grows to 100%": growing(np.uint8([110, 70, 40]), FRAMES),
        "another photograph does": growing(other, FRAMES),
        "the same, in three frames": growing(other, 4),
        "a shadow grows to 100%": growing(filmed(photo, rng, 0.4), FRAMES),
        "70% of the frame ripens": ripening(0.7),
        "95% of the frame ripens": ripening(0.95),
    }
    for name, frames in trials.items():
        pairs = zip(segment_frames(frames, model=model), map(model.segment, frames), strict=True)
        yield name, min(np.mean(ours.labels == alone.labels) for ours, alone in pairs)


def evaluate(data, split):
    paths = (
        sorted((data / "kodak").glob("*.png"))
        if split == "val"
        else sorted((data / "bsds500").rglob("train/*.jpg"))[:6]
    )
    photos = [read_image(path) for path in paths]
    found = [dict(scores(photo)) for photo in photos]
    print(f"{len(paths)} photographs, k = {K}, noise of {NOISE:g} levels; the worst of {FRAMES} frames\n")
    print("| | `segment_frames` | range | a fixed model |\n|---|---|---|---|")
    for name in found[0]:
        ours, fixed = np.array([each[name] for each in found]).T
        print(f"| {name} | {ours.mean():.1%} | {ours.min():.1%} to {ours.max():.1%} | {fixed.mean():.1%} |")
    found = [dict(content_scores(photo, photos[place - 1])) for place, photo in enumerate(photos)]
    print("\n| In constant light | labelled as a still is | range |\n|---|---|---|")
    for name in found[0]:
        ours = np.array([each[name] for each in found])
        print(f"| {name} | {ours.mean():.1%} | {ours.min():.1%} to {ours.max():.1%} |")
