"""Areas and colours by the default fit, beside the textbook fit and K-means."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np

from evaluation import bsds, drawings
from segment import fit_model, read_image, segment_image
from segment.pixels.spaces import convert_rows, rgb_of

FITS = {
    "default": {},
    "robust=False": {"robust": False},
    "kmeans": {"method": "kmeans"},
    "palette": {"method": "kmeans", "init": "rare"},
}
FLAX_SEEDS, FLAX_CARD = 16.75, 6.0  # square centimetres, from pliman's documentation
DRAWINGS = 30


def lab(colors):
    return convert_rows(np.reshape(colors, (-1, 3)), "lab")


def class_colors(result):
    return lab([rgb_of(found.color) for found in result.classes])


def color_errors(image, result):
    return np.linalg.norm(lab(image) - class_colors(result)[result.labels.ravel()], axis=1)


def nearest_class(result, color):
    """The class nearest to a colour, and how far it is in Lab."""
    gaps = np.linalg.norm(class_colors(result) - lab(color), axis=1)
    return result.classes[gaps.argmin()], gaps.min()


def flax(data, options):
    dark = segment_image(data / "measure" / "flax_grains.jpg", 2, **options).labels == 0
    areas = cv2.connectedComponentsWithStats(dark.view(np.uint8))[2][1:, cv2.CC_STAT_AREA]
    return {
        "flax: seed area over the published, %": 100
        * ((areas.sum() / areas.max() - 1) * FLAX_CARD / FLAX_SEEDS - 1)
    }


def specks(seeds, options):
    errors = []
    for picture, shares, colors in map(drawings.specks, seeds):
        result = segment_image(picture, len(colors), **options)
        found = [nearest_class(result, color)[0].share for color in colors[1:]]
        errors.append(np.abs(found / shares[1:] - 1).mean())
    return {"specks: mean area error, %": 100 * np.mean(errors), "specks: worst, %": 100 * max(errors)}


def charts(seeds, options):
    errors = []
    for picture, shares, colors in map(drawings.chart, seeds):
        found, gap = nearest_class(segment_image(picture, len(colors), **options), colors[-1])
        errors.append((gap, 100 * abs(found.share - shares[-1])))
    color, share = np.max(errors, axis=0)
    return {
        "small pie slice: worst colour error, Lab": color,
        "small pie slice: worst share error, points": share,
    }


def spots(images, options):
    spotted = (drawings.with_spot(image, seed) for seed, image in enumerate(images))
    gaps = [nearest_class(segment_image(picture, **options), color)[1] for picture, color in spotted]
    return {"vivid spot: has a class within 15 Lab, %": 100 * np.mean(np.array(gaps) <= 15)}


def photographs(images, truths, options):
    results = [segment_image(image, 6, **options) for image in images]
    return {
        "BSDS500, k = 6: mean Lab error": np.mean(
            [color_errors(*pair).mean() for pair in zip(images, results, strict=True)]
        ),
        "BSDS500, k = 6: covering": bsds.scores([result.labels for result in results], truths).covering,
    }


def beetles(data, options):
    paths = sorted((data / "measure" / "beetles").glob("*.png"))
    model, labels, far = fit_model(paths, **options), [], []
    for path in paths:
        result = model.segment(path)
        counted = result.labels.ravel() < len(model.names)
        labels.append(result.labels.ravel()[counted])
        offsets = lab(read_image(path)[..., :3])[counted] - class_colors(result)[labels[-1]]
        far.append(np.linalg.norm(offsets, axis=1) > 30)
    labels = np.concatenate(labels)
    worst = (np.bincount(labels, np.concatenate(far)) / np.bincount(labels)).max()
    return {"beetles: worst class's pixels over 30 Lab off, %": 100 * worst}


def evaluate(data_folder: Path, split: str = "val") -> None:
    images, truths = bsds.load(data_folder, split)
    first = 0 if split == "train" else 2000
    seeds = range(first, first + DRAWINGS)
    print(f"{'':<52}" + "".join(f"{name:>14}" for name in FITS))
    for part in (
        partial(flax, data_folder),
        partial(specks, seeds),
        partial(charts, seeds),
        partial(spots, images),
        partial(photographs, images, truths),
        partial(beetles, data_folder),
    ):
        columns = [part(options) for options in FITS.values()]
        for name in columns[0]:
            print(f"{name:<52}" + "".join(f"{column[name]:14.3f}" for column in columns), flush=True)
