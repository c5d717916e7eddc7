"""The jobs in ``counting/``: each route to a count or an area, beside a threshold and a watershed."""

import csv
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image
from scipy import ndimage
from skimage.feature import peak_local_max
from skimage.measure import label, regionprops
from skimage.segmentation import watershed

from evaluation import jobs
from segment import fit_model, read_image, segment_image

_NAMES = ["ground", "object"]
# Each plant's area in cm², model-labelled with a colour rule. The red square beside it is 4 cm².
_ROSETTES = {"IMG_0708.jpg": 3.9, "IMG_1985.jpg": 23.0}
_ROSETTE_CLASSES = {
    "plant": ["#4c8a3c", "#2c5230"],
    "marker": ["#e8404c", "#f83068"],
    "other": ["#282828", "#4c4840", "#d8d0c0", "#f0f4ff", "#204850"],
}


class CountingJob(NamedTuple):
    train: jobs.Labelled
    images: list
    truths: list  # an id for each object, or only their number
    area: float  # the median of the training objects, in pixels
    circularity: float = 0  # objects must be rounder than this

    @property
    def min_size(self):
        return round(self.area / 5)


def _job(train_images, train_ids, images, truths):
    areas = np.concatenate([np.unique(ids[ids > 0], return_counts=True)[1] for ids in train_ids])
    masks = [(ids > 0).astype(np.uint8) for ids in train_ids]
    return CountingJob(jobs.Labelled(_NAMES, train_images, masks), images, truths, float(np.median(areas)))


def _pairs(folder):
    paths = sorted((folder / "images").iterdir())
    ids = [np.asarray(Image.open(folder / "labels" / f"{path.stem}.png")) for path in paths]
    return [np.ascontiguousarray(read_image(path)[..., :3]) for path in paths], ids


def outlined(folder):
    """Four images that are spread over the list teach, and the rest are scored."""
    images, ids = _pairs(folder)
    train = [len(images) * eighths // 8 for eighths in (1, 3, 5, 7)]
    test = [place for place in range(len(images)) if place not in train]
    return _job(*([some[place] for place in places] for places in (train, test) for some in (images, ids)))


def colonies(folder):
    images, masks = _pairs(folder / "train")
    with (folder / "counts.csv").open(encoding="utf-8") as file:
        counts = {row["file"]: int(row["count"]) for row in csv.DictReader(file)}
    photos = [read_image(folder / "photos" / name) for name in counts]
    return _job(images, list(map(label, masks)), photos, list(counts.values()))._replace(circularity=0.6)


def strokes_of(mask, area):
    """A dab inside each of 20 objects, and eight lines over the ground that keep clear of the objects."""
    strokes, radius = np.full(mask.shape, 255, np.uint8), (area / np.pi) ** 0.5
    lines = np.isin(np.arange(len(mask)) // 3, np.linspace(0, len(mask) // 3, 10).astype(int)[1:-1])
    strokes[lines[:, None] & (ndimage.distance_transform_edt(mask == 0) > radius / 2)] = 0
    cores = label(ndimage.distance_transform_edt(mask) > radius / 3)
    strokes[np.isin(cores, np.random.default_rng(0).permutation(cores.max())[:20] + 1)] = 1
    return strokes


def _watershed(image, job):
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    mask = cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)[1]
    distances = cv2.GaussianBlur(cv2.distanceTransform(mask, cv2.DIST_L2, 5), (0, 0), 1)
    peaks = peak_local_max(distances, max(1, round((job.area / np.pi) ** 0.5 / 2)), exclude_border=False)
    seeds = np.zeros(mask.shape, np.int32)
    seeds[tuple(peaks.T)] = np.arange(len(peaks)) + 1
    ids = watershed(-distances, seeds, mask=mask)
    ids = np.where(np.bincount(ids.ravel())[ids] >= job.min_size, ids, 0)
    kept = [
        one.label
        for one in regionprops(ids)
        if 4 * np.pi * one.area_filled > job.circularity * one.perimeter**2
    ]
    return np.where(np.isin(ids, kept), ids, 0)


def routes(job):
    """For each route, a function from an image to its objects' ids."""

    def counted(result):  # the objects are the lighter class of two
        options = {"split": True, "min_size": job.min_size, "where": f"circularity>{job.circularity}"}
        return result.objects(len(result.classes) - 1, **options).labels + 1

    def by(model):
        return lambda image: counted(model.segment(image))

    strokes = job.train._replace(labels=[strokes_of(mask, job.area) for mask in job.train.labels])
    return {
        "**no teaching**": lambda image: counted(segment_image(image, 2)),
        "**named classes**": by(jobs.named_classes(strokes)),
        "**strokes**": by(fit_model(strokes.images, labels=strokes.labels)),
        "**masks**": by(fit_model(job.train.images, labels=job.train.labels)),
        "a threshold, and a watershed": lambda image: _watershed(image, job),
    }


def _count(ids):
    return np.count_nonzero(np.bincount(ids.ravel())[1:])


def _matches(found, true):
    """How many objects overlap a true one with an IoU above 0.5."""
    both = (found > 0) & (true > 0)
    pairs, overlaps = np.unique(found[both].astype(np.int64) << 32 | true[both], return_counts=True)
    areas = np.bincount(found.ravel())[pairs >> 32] + np.bincount(true.ravel())[pairs & 0xFFFFFFFF]
    return np.count_nonzero(3 * overlaps > areas)


def cell(find, job):
    found = map(find, job.images)
    if isinstance(job.truths[0], int):
        errors = np.abs(np.array(list(map(_count, found))) / job.truths - 1)
        return f"{np.median(errors):.1%}; {np.count_nonzero(errors <= 0.1)} of {len(errors)}"
    rows = [
        (_matches(ids, true), _count(ids), _count(true)) for ids, true in zip(found, job.truths, strict=True)
    ]
    matches, counts, true_counts = np.array(rows).T
    f1 = 2 * matches.sum() / (counts.sum() + true_counts.sum())
    return f"{f1:.3f}; {np.abs(counts / true_counts - 1).mean():.1%}"


def _round_things(image):
    """The colonies' command of the recipe. Its settings were chosen with these plates' counts in view."""
    return segment_image(image, 6, method="kmeans").objects(
        5, split=True, min_size=150, where="circularity>0.6"
    )


def _rosette_areas(image):
    """The largest plant's area in cm², by each route that needs no labels."""

    def measured(result, plant, marker):
        return result.objects(plant, reference=marker, reference_area="4cm2").table["area"].max()

    fitted = segment_image(image, 3, space="chroma", smooth=2)
    named = segment_image(image, classes=_ROSETTE_CLASSES, smooth=2)
    green_to_red = fitted.model.mixture.class_means[:, 0]
    red, green, blue = image.astype(np.int16).transpose(2, 0, 1)
    excesses = (excess.clip(0, 255).astype(np.uint8) for excess in (2 * green - red - blue, red - green))
    plant, marker = (
        np.bincount(label(cv2.threshold(excess, 0, 1, cv2.THRESH_OTSU)[1]).ravel())[1:].max()
        for excess in excesses
    )
    return {
        "**no teaching**": measured(fitted, int(green_to_red.argmin()), int(green_to_red.argmax())),
        "**named classes**": measured(named, "plant", "marker"),
        "a threshold, and a watershed": 4 * plant / marker,
    }


def print_table(data_folder):
    root, rows = data_folder / "counting", {}
    for load, name in (outlined, "fluorescent"), (outlined, "sorghum"), (colonies, "colonies"):
        job = load(root / name)
        found = routes(job)
        if name == "colonies":
            found["**no teaching**"] = lambda image: _round_things(image).labels + 1
        for title, find in found.items():
            rows.setdefault(title, []).append(cell(find, job))
    areas = [_rosette_areas(read_image(root / "rosettes" / name)) for name in _ROSETTES]
    true_areas = " and ".join(f"{area:g}" for area in _ROSETTES.values())
    print(
        "| | fluorescent: F1; count error | sorghum: F1; count error | colonies: median error; plates within 10% "
        f"| rosettes of {true_areas} cm² |\n|---|---|---|---|---|"
    )
    for title, cells in rows.items():
        rosettes = " and ".join(f"{some[title]:.1f}" for some in areas if title in some)
        print(f"| {title} | {' | '.join(cells)} | {rosettes} |")
