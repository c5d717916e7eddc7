"""Make the pictures of the measuring recipes, from generated scenes."""

import json
import tempfile
from contextlib import chdir
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from evaluation.trays import ellipse, photographed, tray
from segment import segment_files

PICTURES = Path(__file__).resolve().parent.parent / "docs" / "pictures"
SHAPE = 300, 800


def _blotches(seed, size):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=SHAPE), (0, 0), size)
    return noise / noise.std()


def _painted(labels, colors):
    image = cv2.GaussianBlur(np.float32(colors)[labels], (0, 0), 0.6) * (
        1 + 0.04 * _blotches(9, 2)[..., None]
    )
    return image.clip(0, 255).astype(np.uint8)


def seeds():
    mask = np.pad(tray((SHAPE[0], SHAPE[1] - 130), 75, 34, 18, seed=3), ((0, 0), (130, 0)))
    mask[40:160, 30:110] = True
    options = {"objects": "seed", "split": True, "min_size": 8, "reference_area": "6cm2"}
    return photographed(mask), {"classes": {"card": "#c4cad0", "seed": "#6e4628"}, **options}


def leaves():
    labels, spots = np.zeros(SHAPE, int), _blotches(1, 4)
    for place, (angle, threshold) in enumerate([(1.2, 2.2), (1.7, 1.5), (1.4, 0.9), (2.0, 0.3)]):
        rows, columns = np.nonzero(ellipse(260, 130, angle))
        leaf = rows + 17, columns + 190 * place - 20
        labels[leaf] = 1 + (spots[leaf] > threshold)
    colors = {"paper": (245, 245, 240), "healthy": (70, 120, 50), "lesion": (150, 100, 40)}
    return _painted(labels, [*colors.values()]), {
        "classes": colors,
        "objects": "healthy+lesion",
        "min_size": 500,
    }


def plots():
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
    return _painted(plants.astype(int), [*colors.values()]), {"classes": colors, "zones": "plots.geojson"}


def make():
    for scene, folder in (seeds, "objects"), (leaves, "objects"), (plots, "zones"):
        with tempfile.TemporaryDirectory() as place, chdir(place):
            photo, options = scene()
            Image.fromarray(photo).save("a.png")
            segment_files("a.png", "out", save=folder, **options)
            Image.open(f"out/{folder}/a.png.jpg").save(PICTURES / f"{scene.__name__}.jpg", quality=80)
