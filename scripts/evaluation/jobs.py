"""The labelled jobs in ``jobs/``: reading them, and scoring label maps against their labels."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from segment import ColorModel, fit_model, read_image

JOBS = ("wheat", "coffee", "nuclei", "blood", "aerial", "alloy", "vessels")

Bytes = NDArray[np.uint8]


class Labelled(NamedTuple):
    names: list[str]
    images: list[Bytes]
    labels: list[Bytes]


class Scores(NamedTuple):
    iou: float  # of each class, pooled over the images; then the mean over the classes
    share_error: float  # half the sum of the errors in the classes' shares; then the mean over the images


def load(data_folder: Path, job: str, split: str, kind: str = "labels") -> Labelled:
    """``split`` is train or test. The train split also has the ``kind`` strokes."""
    root = data_folder / "jobs" / job
    paths = sorted((root / split / "images").iterdir())
    labels = [np.asarray(Image.open(root / split / kind / f"{path.stem}.png")) for path in paths]
    return Labelled((root / "names.txt").read_text("utf-8").split(), list(map(read_image, paths)), labels)


def named_classes(train: Labelled) -> ColorModel:
    """Named classes, with one example for each class and image: all the pixels that have its label."""
    pairs = list(zip(train.images, train.labels, strict=True))
    examples = {
        name: [image[labels == label][None] for image, labels in pairs if (labels == label).any()]
        for label, name in enumerate(train.names)
    }
    return fit_model(classes=examples)


def scores(label_maps: Iterable[Bytes], truths: Sequence[Bytes], classes: int) -> Scores:
    """An unsure pixel counts as a miss."""
    tables = []
    for labels, truth in zip(label_maps, truths, strict=True):
        pairs = truth.astype(np.uint16) << 8 | labels
        tables.append(np.bincount(pairs.ravel(), minlength=1 << 16).reshape(256, 256)[:classes])
    confusions = np.array(tables)
    true, found = confusions.sum(axis=2), confusions.sum(axis=1)[:, :classes]
    both = confusions.sum(axis=0).diagonal()
    iou = both / np.maximum(true.sum(axis=0) + found.sum(axis=0) - both, 1)
    share_errors = np.abs(found - true).sum(axis=1) / (2 * true.sum(axis=1))
    return Scores(float(iou.mean()), float(share_errors.mean()))


def evaluate(data_folder: Path, split: str = "val") -> None:
    from evaluation import counts, shares  # they import this module

    shares.print_table(data_folder)
    counts.print_table(data_folder)
