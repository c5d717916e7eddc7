"""Fit the merge cost of ``find_regions`` to the training split of BSDS500, and write region_weights.json.

    python scripts/fit_region_weights.py DATA_FOLDER [--hold-out 50]

The segmentations were drawn by people for UC Berkeley (Arbeláez, Maire, Fowlkes and Malik, TPAMI 2011).
Each round merges the photographs, and some generated drawings, at the current cost; then it refits on all the
pairs priced so far.
"""

import argparse
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize
from scipy.special import entr, expit
from skimage.measure import label

from evaluation import bsds
from segment.base.journal import Journal
from segment.base.settings import Reading
from segment.base.workers import Workers
from segment.regions.hierarchy import WEIGHTS_FILE, Graph, MergeCost, build_hierarchy, leaves_and_graph
from segment.run.sources.loading import load_pixels
from segment_kernels.descriptors import BORDER_RELIEF
from segment_kernels.merging import (
    CENTRES,
    FEATURES,
    FLOORS,
    LARGE_AREA,
    LINEAR,
    MOST_DEVIATIONS,
    SCALES,
    SMALL_AREA,
)
from segment_kernels.run_lengths import unite

Floats = NDArray[np.float32]
ROUNDS = 4
DRAWINGS = 60
PAIRS_PER_EXAMPLE = 150
STAKE_POWER = 0.8  # a pair is drawn in proportion to this power of what the decision changes in VI
RIDGE, PRODUCT_RIDGE = 5e-4, 8e-3
SIZE_WEIGHT = 0.05
FLOOR_SHARE = 0.25  # of a feature's lower quartile, added before its logarithm
CUTS = np.arange(-1.0, 1.5, 0.1)
SCORE_WEIGHTS = np.array([1, 1, -0.25])  # VI moves about four times as far as covering and PRI
CREDIT = "BSDS500 train (Arbelaez, Maire, Fowlkes and Malik, TPAMI 2011), by scripts/fit_region_weights.py"
_JOURNAL_ROWS = 200_000


class Example(NamedTuple):
    graph: Graph
    overlaps: Floats  # (leaves, the true regions of every truth)
    splits: NDArray[np.intp]  # where each truth's columns begin, after the first's


def variants(image: NDArray[Any], truths: list[Any]) -> Iterator[tuple[NDArray[Any], list[Any]]]:
    """The photograph; its mirror image; and a copy at half the resolution."""
    yield image, truths
    yield image[:, ::-1], [truth[:, ::-1] for truth in truths]
    half = cv2.resize(image[:-1, :-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    yield half, [truth[1::2, 1::2] for truth in truths]


def drawing(seed: int) -> tuple[NDArray[Any], list[Any]]:
    """Random shapes with noise and soft edges, and their truth. Photographs alone teach nothing about these."""
    random = np.random.default_rng(seed)
    height = round(2 ** random.uniform(5.5, 9))
    width = round(height * random.uniform(0.7, 1.6))
    y, x = np.mgrid[:height, :width] / height
    kinds = np.zeros((height, width), np.intp)
    if seed % 4 == 0:  # tiles or stripes
        kinds += (y * random.uniform(0, 7)).astype(int) + (x * random.uniform(2, 7)).astype(int)
        kinds %= random.integers(2, 6)
    for kind in range(6, random.integers(7, 20)):
        down, across = abs(y - random.random()), abs(x - random.random() * x.max()) * random.uniform(0.5, 2)
        reach = np.hypot(down, across) if random.random() < 0.5 else np.maximum(down, across)
        kinds[reach < random.uniform(0.04, 0.3)] = kind
    levels = np.array([random.permutation(20) for _ in range(3)]).T[
        :, [0, 0, 0] if seed % 5 == 0 else [0, 1, 2]
    ]
    contrast = random.uniform(2, 11)
    image = cv2.GaussianBlur(128 + (levels[kinds] - 10) * contrast, (0, 0), random.uniform(0.1, 0.8))
    image = image + random.normal(0, contrast * random.uniform(0.1, 1), image.shape)
    return image.clip(0, 255).astype(np.uint8), [label(kinds + 1, connectivity=1)]


def example(image: NDArray[Any], truths: list[Any], seed: int) -> Example:
    leaves, graph = leaves_and_graph(
        load_pixels(image, Reading(), Workers(1), Journal()), seed, Workers(1), Journal()
    )
    labels = leaves.painted(Workers(1))
    tables = [bsds.overlaps(labels, truth - 1) for truth in truths]
    splits = np.cumsum([table.shape[1] for table in tables])[:-1]
    return Example(graph, np.hstack(tables, dtype=np.float32), splits)


def priced_pairs(item: Example, cost: MergeCost, random: np.random.Generator) -> tuple[Floats, Floats]:
    """Features of some pairs that the hierarchy meets, and the share of each decision's stake that says apart."""
    journal = np.empty((_JOURNAL_ROWS, FEATURES + 3), np.float32)
    journal[:, -1] = -1
    merges = build_hierarchy(item.graph, cost, journal).merges
    journal = journal[: np.count_nonzero(journal[:, -1] >= 0)]
    areas = journal[:, [SMALL_AREA, LARGE_AREA]].astype(np.float64)
    stakes = (areas.sum(axis=1) * entr(areas / areas.sum(axis=1, keepdims=True)).sum(axis=1)) ** STAKE_POWER
    drawn = journal[np.sort(random.choice(len(journal), PAIRS_PER_EXAMPLE, p=stakes / stakes.sum()))]
    overlaps, done, sides = item.overlaps.copy(), 0, []
    for small, large, step in drawn[:, -3:].astype(int):
        for kept, absorbed in merges[done:step].tolist():
            overlaps[kept] += overlaps[absorbed]
        done = step
        sides.append(overlaps[[small, large]])
    counts = np.array(sides, np.float64)
    # Merging loses what the side tells about the true region, and gains the rest of the side's entropy.
    stake = entr(counts.sum(axis=2)).sum(axis=1) - entr(counts.sum(axis=(1, 2)))
    gained = entr(counts).sum(axis=(1, 2)) - entr(counts.sum(axis=1)).sum(axis=1)
    return drawn[:, :FEATURES], (1 - gained / stake).astype(np.float32)


def regression(features: Floats, targets: Floats) -> MergeCost:
    """Logistic regression on the standardised logarithms of the features and their products, with a ridge."""
    weights = np.zeros((SCALES + 1, FEATURES), np.float32)
    weights[FLOORS] = FLOOR_SHARE * np.maximum(np.quantile(features, 0.25, axis=0), 0.01)
    logs = np.log2(features + weights[FLOORS])
    weights[CENTRES], weights[SCALES] = logs.mean(axis=0), 1 / logs.std(axis=0)
    values = ((logs - weights[CENTRES]) * weights[SCALES]).clip(-MOST_DEVIATIONS, MOST_DEVIATIONS)
    # In whitened coordinates the search needs far fewer steps.
    variances, axes = np.linalg.eigh(np.cov(values.T))
    whiten = (axes / np.sqrt(variances + 1)).astype(np.float32)
    white = values @ whiten

    def unpack(flat: NDArray[np.float64]) -> tuple[Floats, Floats, float]:
        rows = flat[:-1].reshape(-1, FEATURES).astype(np.float32)
        return rows[:-1], rows[-1], float(flat[-1])

    def loss(flat: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        products, linear, bias = unpack(flat)
        odds = np.einsum("ij,ij->i", white @ products + linear, white) + bias
        misses = (expit(odds) - targets) / len(odds)
        penalty = PRODUCT_RIDGE * np.square(products).sum() + RIDGE * np.square(linear).sum()
        slopes = [(white.T * misses) @ white + PRODUCT_RIDGE * products, misses @ white + RIDGE * linear]
        value = np.mean(np.logaddexp(0, odds) - targets * odds, dtype=np.float64) + penalty / 2
        return float(value), np.append(np.vstack(slopes), misses.sum()).astype(np.float64)

    start = np.zeros((FEATURES + 1) * FEATURES + 1)
    products, linear, bias = unpack(minimize(loss, start, jac=True, method="L-BFGS-B", tol=1e-5).x)
    weights[:LINEAR], weights[LINEAR] = whiten @ products @ whiten.T, whiten @ linear
    return MergeCost(weights, bias, SIZE_WEIGHT)


def first_cost() -> MergeCost:
    """Weak borders and small regions first."""
    weights = np.zeros((SCALES + 1, FEATURES), np.float32)
    weights[FLOORS], weights[SCALES], weights[LINEAR, BORDER_RELIEF] = 0.1, 0.5, 2
    return MergeCost(weights, 0.0, SIZE_WEIGHT)


def cut_scores(item: Example, cost: MergeCost, cuts: ArrayLike) -> NDArray[np.float64]:
    """(cuts, 3): covering, PRI and VI at each level."""
    merges, levels = build_hierarchy(item.graph, cost)
    groups, scores = np.empty(len(item.overlaps), np.int32), []
    for done in np.searchsorted(levels, cuts):
        table = np.zeros((unite(merges[:done], 1, groups), item.overlaps.shape[1]))
        np.add.at(table, groups, item.overlaps.astype(np.float64))
        scores.append(np.mean([bsds.table_scores(part) for part in np.hsplit(table, item.splits)], axis=0))
    return np.array(scores)


def fit(examples: Sequence[Example]) -> MergeCost:
    random, cost, pairs = np.random.default_rng(0), first_cost(), []
    for _ in range(ROUNDS):
        pairs += [priced_pairs(item, cost, random) for item in examples]
        cost = regression(*(np.concatenate(part) for part in zip(*pairs, strict=True)))
    return cost


def calibrated(cost: MergeCost, examples: Sequence[Example]) -> MergeCost:
    """The cost shifted so that its best cut, by the three scores together, lies at 0."""
    merits = np.mean([cut_scores(item, cost, CUTS) for item in examples], axis=0) @ SCORE_WEIGHTS
    smoothed = np.convolve(merits, np.ones(3), "valid")
    return cost._replace(bias=cost.bias - float(CUTS[1 + smoothed.argmax()]))


def write(cost: MergeCost) -> None:
    head = {"fitted_to": CREDIT, "bias": round(cost.bias, 4), "size_weight": cost.size_weight}
    rows = ",\n".join(f"[{','.join(f'{weight:.4g}' for weight in row)}]" for row in cost.weights)
    WEIGHTS_FILE.write_text(f'{json.dumps(head)[:-1]}, "weights": [\n{rows}\n]}}\n', encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(
        description="Fit the merge cost of find_regions to BSDS500's train split."
    )
    parser.add_argument("data_folder", type=Path, help="the folder that holds bsds500")
    parser.add_argument(
        "--hold-out", type=int, default=0, help="score on so many unseen images; write nothing"
    )
    arguments = parser.parse_args()
    images = [
        [example(*variant, seed) for seed, variant in enumerate(variants(image, truths))]
        for image, truths in zip(*bsds.load(arguments.data_folder, "train"), strict=True)
    ]
    held, seen = images[: arguments.hold_out], images[arguments.hold_out :]
    drawn = [example(*drawing(seed), seed) for seed in range(DRAWINGS)]
    cost = calibrated(fit([item for group in seen for item in group] + drawn), [group[0] for group in seen])
    scores = np.mean([cut_scores(group[0], cost, [0.0])[0] for group in held or seen], axis=0)
    print("held out:" if held else "fitted:", "covering {:.3f}, PRI {:.3f}, VI {:.3f}".format(*scores))
    if not held:
        write(cost)


if __name__ == "__main__":
    main()
