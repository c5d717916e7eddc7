"""Make the pictures of the recipes. images/README.md credits the photographs."""

import json
import tempfile
from contextlib import chdir
from pathlib import Path

import cv2
import numpy as np
import skimage.data
from PIL import Image, ImageOps

from segment import fit_model, read_image, segment_files

PICTURES = Path(__file__).resolve().parent.parent / "docs" / "pictures"
SHAPE = 300, 800
STROKE_COLORS = np.uint8([(40, 110, 255), (255, 220, 0), (255, 50, 50)])


def _blotches(seed, size):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=SHAPE), (0, 0), size)
    return noise / noise.std()


def _painted(labels, colors):
    image = cv2.GaussianBlur(np.float32(colors)[labels], (0, 0), 0.6) * (
        1 + 0.04 * _blotches(9, 2)[..., None]
    )
    return image.clip(0, 255).astype(np.uint8)


def _taught(photo, strokes):
    """The model of some strokes, each a line through x, y, x, y and so on; and the photograph with them on it."""
    labels = np.full(photo.shape[:2], 255, np.uint8)
    for label, lines in enumerate(strokes.values()):
        cv2.polylines(labels, [np.int32(line).reshape(-1, 2) for line in lines], False, label, 5)
    shown = photo.copy()
    shown[labels != 255] = STROKE_COLORS[labels[labels != 255]]
    return fit_model([photo], labels=[labels], names=[*strokes]), shown


def _saved(kind, photo, **options):
    Image.fromarray(photo).save("a.png")
    segment_files("a.png", "out", save=kind, **options)
    return read_image(f"out/{kind}/a.png.jpg")


def coins():
    photo = np.dstack([skimage.data.coins()] * 3)
    strokes = {
        "cloth": [
            (8, 8, 200, 12),
            (10, 90, 375, 92),
            (74, 30, 74, 145),
            (20, 230, 370, 228),
            (208, 230, 208, 290),
        ],
        "coin": [
            (27, 54, 62, 54),
            (335, 20, 335, 68),
            (190, 124, 221, 124),
            (90, 266, 130, 266),
            (358, 250, 358, 285),
        ],
    }
    model, shown = _taught(photo, strokes)
    return [shown, _saved("objects", photo, model=model, objects="coin", split=True, min_size=300)]


def stain():
    photo = skimage.data.immunohistochemistry()
    strokes = {
        "glass": [(8, 305, 36, 345, 28, 385), (445, 415, 445, 465), (345, 135, 372, 183)],
        "tissue": [(110, 255, 200, 295, 285, 240), (180, 350, 215, 480), (490, 30, 485, 280, 405, 370)],
        "stain": [
            (30, 100, 215, 235),
            (290, 160, 400, 275),
            (410, 60, 445, 180),
            (70, 300, 140, 470),
            (270, 380, 350, 470),
        ],
    }
    model, shown = _taught(photo, strokes)
    return [shown, model.segment(photo).overlay()]


def plots():
    """A drawing, for want of an openly licensed photograph of a trial."""
    y, x = np.indices(SHAPE)
    vigour = np.random.default_rng(2).uniform(-0.8, 1.2, (2, 5))[y // 150, x // 160]
    in_a_plot = (abs(x % 160 - 80) < 66) & (abs(y % 150 - 75) < 60)
    plants = in_a_plot & (np.cos((y % 150 - 75) / 6.4) + vigour + 0.6 * _blotches(3, 2.5) > 0.5)
    ring = np.array([[10, 10], [150, 10], [150, 140], [10, 140], [10, 10]])
    features = [
        {
            "type": "Feature",
            "properties": {"name": f"{'AB'[row]}{column + 1}"},
            "geometry": {
                "type": "Polygon",
                "coordinates": [np.add(ring, (160 * column, 150 * row)).tolist()],
            },
        }
        for row, column in np.ndindex(2, 5)
    ]
    Path("plots.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    colors = {"soil": (120, 95, 75), "plant": (70, 140, 55)}
    photo = _painted(plants.astype(int), [*colors.values()])
    return [_saved("zones", photo, classes=colors, zones="plots.geojson")]


def make():
    for scene in coins, stain, plots:
        with tempfile.TemporaryDirectory() as place, chdir(place):
            pictures = [ImageOps.contain(Image.fromarray(picture), (800, 420)) for picture in scene()]
            Image.fromarray(np.hstack(pictures)).save(PICTURES / f"{scene.__name__}.jpg", quality=80)
