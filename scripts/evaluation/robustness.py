"""Areas and colours by the default fit, beside the textbook fit and K-means."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np
from sklearn.metrics import adjusted_rand_score

from evaluation import bsds, drawings, shared_fits
from segment import fit_model, read_image, segment_image
from segment.color.spaces import convert_rows, rgb_of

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


def worst_class(images, k, options):
    """The largest share, in per cent, of any class of one shared fit that is over 30 Lab from the class's colour."""
    model, labels, far = fit_model(images, k, **options), [], []
    for image in images:
        result = model.segment(image)
        counted = result.labels.ravel() < len(model.names)
        labels.append(result.labels.ravel()[counted])
        offsets = lab(image[..., :3])[counted] - class_colors(result)[labels[-1]]
        far.append(np.linalg.norm(offsets, axis=1) > 30)
    labels = np.concatenate(labels)
    return 100 * (np.bincount(labels, np.concatenate(far)) / np.bincount(labels)).max()


def impure_classes(data, options):
    beetles, objects = (
        [read_image(path) for path in sorted(data.glob(pattern))]
        for pattern in ("measure/beetles/*.png", "grabcut/images/*")
    )
    worst = [worst_class([image], 4, options) for image in objects]
    return {
        "beetles: worst class's pixels over 30 Lab off, %": worst_class(beetles, 6, options),
        "GrabCut photographs, k = 4: the same, mean": np.mean(worst),
    }


def missing_classes(data, options):
    """Images with little colour, on which one class tends to swallow another."""
    cases = [(path, "lab") for path in sorted(data.glob("jobs/alloy/test/images/*"))]
    cases += [(data / "measure" / "fat_cells.jpg", "lab"), (data / "measure" / "two_channels.tif", "bands")]
    short = [
        len(segment_image(path, k, space=space, **options).classes) < k
        for path, space in cases
        for k in range(2, 7)
    ]
    return {f"grey images, k = 2 to 6: short of a class, of {len(short)}": sum(short)}


def twelve_bits(data, options):
    def labels(image, k):
        return segment_image(image, k, space="rgb", **options).labels.ravel()[::7]

    images = map(read_image, sorted(data.glob("kodak/*.png")))
    agreements = [
        adjusted_rand_score(labels(image, k), labels(image.astype(np.uint16) << 4, k))
        for image in images
        for k in (2, 4, 6)
    ]
    return {"Kodak, 12 bits against 8: worst adjusted Rand index": min(agreements)}


def parts(data_folder, split):
    """Functions from a fit's options to its named figures."""
    images, truths = bsds.load(data_folder, split)
    first = 0 if split == "train" else 2000
    seeds = range(first, first + DRAWINGS)
    return [
        partial(flax, data_folder),
        partial(specks, seeds),
        partial(charts, seeds),
        partial(spots, images),
        partial(photographs, images, truths),
        partial(impure_classes, data_folder),
        partial(missing_classes, data_folder),
        partial(twelve_bits, data_folder),
        partial(shared_fits.scores, data_folder),
    ]


def print_table(parts, names, column):
    """``column(part, name)`` gives a part's figures under that heading."""
    print(f"{'':<52}" + "".join(f"{name:>14}" for name in names))
    for part in parts:
        columns = [column(part, name) for name in names]
        for row in columns[0]:
            print(f"{row:<52}" + "".join(f"{figures[row]:14.3f}" for figures in columns), flush=True)


def evaluate(data_folder: Path, split: str = "val") -> None:
    print_table(parts(data_folder, split), FITS, lambda part, name: part(FITS[name]))
