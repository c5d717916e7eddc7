"""Fit the weights of the cut-out's cues, and print them for ``CUE_WEIGHTS`` in segment/cutout/matte.py.

    python scripts/fit_cutout_weights.py DATA_FOLDER

It uses tasks simulated on BSDS500's training split, and the tuning half of the GrabCut photographs.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from evaluation import cutouts, simulated
from segment.base.journal import Journal
from segment.base.settings import Reading
from segment.base.workers import Workers
from segment.cutout.cues import CueGrid, Cues
from segment.io.annotations.marks import read_marks
from segment.run.sources.loading import load_pixels

Array = NDArray[np.floating]
ROUNDS = 4
CELLS_PER_TASK = 1000
REAL_SCRIBBLES_WEIGHT = 4
DRAWN_TASKS = 40
RIDGE = 1e-4


def grid_of(task: cutouts.Task) -> CueGrid:
    pixels = load_pixels(task.image, Reading(), Workers(1), Journal())
    return CueGrid(
        pixels, read_marks(task.scribbles, pixels, Reading.max_pixels, Journal()), "lab", 0, Workers(1)
    )


def sample(
    task: cutouts.Task, cues: Cues, posteriors: Array | None, random: np.random.Generator
) -> tuple[Array, Array]:
    """Some cells' cues for their true class less those for the other, and weights that mimic the IoU."""
    size = cues["colour"].shape[:0:-1]
    inside, outside = (
        cv2.resize((task.truth == level).astype(float), size, interpolation=cv2.INTER_AREA).ravel()
        for level in (255, 0)
    )
    scored = inside + outside
    # Most cells are easy, so draw the doubtful and the wrong ones more often.
    odds = scored.copy()
    if posteriors is not None:
        odds *= 0.1 + 4 * posteriors.prod(axis=0).ravel() + np.abs(posteriors[0].ravel() - inside)
    odds /= odds.sum()
    cells = random.choice(len(odds), CELLS_PER_TASK, p=odds)
    signs = np.where(random.random(len(cells)) * scored[cells] < inside[cells], 1, -1)
    margins = np.array([(cue[0] - cue[1]).ravel()[cells] * signs for cue in cues.values()]).T
    return margins, scored[cells] / odds[cells] / inside.sum()


def fit(margins: Array, importance: Array) -> Array:
    """Logistic regression under the loss 1 - sqrt(p), which hopeless cells cannot dominate."""

    def loss(weights: Array) -> tuple[float, Array]:
        right = expit(margins @ weights)
        value = 2 * importance @ (1 - np.sqrt(right)) + RIDGE * weights @ weights
        return value, 2 * RIDGE * weights - margins.T @ (importance * np.sqrt(right) * (1 - right))

    return minimize(loss, np.zeros(margins.shape[1]), jac=True, method="L-BFGS-B").x


def fit_rounds(tasks: list[cutouts.Task], emphasis: list[float]) -> list[dict[str, float]]:
    grids, random = [grid_of(task) for task in tasks], np.random.default_rng(0)
    posteriors, rounds = [None] * len(tasks), []
    for _ in range(ROUNDS):
        cues = [grid.cues(last) for grid, last in zip(grids, posteriors, strict=True)]
        margins, weights = zip(*map(sample, tasks, cues, posteriors, [random] * len(tasks)), strict=True)
        importance = np.concatenate(weights) * np.repeat(emphasis, CELLS_PER_TASK)
        fitted = fit(np.concatenate(margins), importance / importance.sum())
        rounds.append(dict(zip(cues[0], fitted.round(2).tolist(), strict=True)))
        posteriors = [grid.posteriors(some, rounds[-1]) for grid, some in zip(grids, cues, strict=True)]
    return rounds


def tuning_tasks(data_folder: Path) -> tuple[list[cutouts.Task], list[float]]:
    """The tasks, and how much each one counts."""
    real, made = [], simulated.drawn(DRAWN_TASKS)
    for first, density in enumerate(cutouts.SCRIBBLES):
        real += cutouts.load(data_folder, density)[cutouts.TUNING]
        regions = simulated.tasks(data_folder, "train", density)
        made += regions[first::2] + simulated.pasted(regions[1 - first :: 2])
    return real + made, [REAL_SCRIBBLES_WEIGHT] * len(real) + [1] * len(made)


if __name__ == "__main__":
    rounds = fit_rounds(*tuning_tasks(Path(sys.argv[1])))
    for name in rounds[-1]:
        print(f'    "{name}": {tuple(weights.get(name, 0.0) for weights in rounds)},')
