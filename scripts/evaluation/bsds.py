"""BSDS500 (Arbeláez, Maire, Fowlkes and Malik, TPAMI 2011): reading it, and its region scores."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.io import loadmat

from segment import read_image

LabelMap = NDArray[Any]


class Scores(NamedTuple):
    covering: float  # higher is better
    pri: float  # probabilistic Rand index; higher is better
    vi: float  # variation of information in bits; lower is better


def read_truths(path: Path) -> list[LabelMap]:
    """The segmentations that people drew of one image."""
    return [entry["Segmentation"][0, 0] for entry in loadmat(path)["groundTruth"][0]]


def load(data_folder: Path, split: str) -> tuple[list[NDArray[np.uint8]], list[list[LabelMap]]]:
    """The images of a split and each one's truths, from a folder that holds ``bsds500``."""
    root = data_folder / "bsds500"
    paths = sorted((root / "images" / split).glob("*.jpg"))
    if not paths:
        raise FileNotFoundError(f"no images in {root / 'images' / split}")
    truths = [read_truths(root / "groundTruth" / split / f"{path.stem}.mat") for path in paths]
    return [read_image(path) for path in paths], truths


def overlaps(labels: LabelMap, truth: LabelMap) -> NDArray[np.float64]:
    """(labels, true labels): the pixels that each pair shares. Labels start from 0 or more."""
    rows, columns = int(labels.max()) + 1, int(truth.max()) + 1
    pairs = labels.astype(np.intp).ravel() * columns + truth.ravel()
    return np.bincount(pairs, minlength=rows * columns).reshape(rows, columns).astype(np.float64)


def table_scores(table: NDArray[np.float64]) -> Scores:
    """The scores of one label map against one truth, from their ``overlaps``."""
    found, true, size = table.sum(axis=1), table.sum(axis=0), table.sum()
    best = (table / np.maximum(found[:, None] + true - table, 1)).max(axis=0)
    disagreements = (found**2).sum() + (true**2).sum() - 2 * (table**2).sum()
    information = 2 * _entropy(table / size) - _entropy(found / size) - _entropy(true / size)
    return Scores(float(best @ true / size), float(1 - disagreements / (size * (size - 1))), information)


def _entropy(shares: NDArray[np.float64]) -> float:
    shares = shares[shares > 0]
    return float(-(shares * np.log2(shares)).sum())


def scores(label_maps: Iterable[LabelMap], truths: Sequence[Sequence[LabelMap]]) -> Scores:
    """Covering pooled over all truths by area; PRI and VI averaged over each image's truths, then images."""
    per_image, areas = [], []
    for labels, drawn in zip(label_maps, truths, strict=True):
        per_image.append(np.mean([table_scores(overlaps(labels, truth)) for truth in drawn], axis=0))
        areas.append(labels.size * len(drawn))
    covering, pri, vi = np.transpose(per_image)
    return Scores(float(np.average(covering, weights=areas)), float(pri.mean()), float(vi.mean()))


def check_scorer(data_folder: Path) -> None:
    """Fail unless ``scores`` reproduces the figures of the data set's own benchmark example."""
    bench = data_folder / "bsds500" / "bench" / "data"
    paths = sorted((bench / "segs").glob("*.mat"))
    truths = [read_truths(bench / "groundTruth" / path.name) for path in paths]
    first, second = (scores([loadmat(path)["segs"][0, i] for path in paths], truths) for i in (0, 1))
    np.testing.assert_allclose([second.covering, first.pri, second.vi], [0.654023, 0.826926, 1.36877], 1e-5)
