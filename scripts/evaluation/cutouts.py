"""Cut-outs beside OpenCV's grabCut, on the GrabCut photographs (Rother, Kolmogorov and Blake 2004).

The sparse scribbles are by Gulshan et al. (2010), the dense ones by Andrade and Carrera (2015).
"""

import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from evaluation import simulated
from evaluation.simulated import Bytes, Task
from segment import cut_out, read_image

SCRIBBLES = {"sparse": "scribbles_gulshan", "dense": "scribbles_andrade"}
TUNING, HELD_OUT = slice(0, None, 2), slice(1, None, 2)  # of the photographs in the order of their names


def load(data_folder: Path, density: str) -> list[Task]:
    """The photographs with their sparse or dense scribbles, from a folder that holds ``grabcut``."""
    root = data_folder / "grabcut"
    return [
        Task(
            path.stem,
            read_image(path),
            np.asarray(Image.open(root / SCRIBBLES[density] / f"{path.stem}-anno.png")),
            np.asarray(Image.open(root / "ground_truth" / f"{path.stem}.bmp").convert("L")),
        )
        for path in sorted((root / "images").iterdir())
    ]


def overlap(found: NDArray[np.bool_], truth: Bytes) -> float:
    """The object's intersection over union."""
    return float((found & (truth == 255)).sum() / ((found & (truth == 0)) | (truth == 255)).sum())


def ours(task: Task) -> NDArray[np.bool_]:
    return cut_out(task.image, task.scribbles).labels == 0


def grabcut(task: Task) -> NDArray[np.bool_]:
    """Five iterations, with unmarked pixels starting as probable background."""
    mask = np.array([cv2.GC_PR_BGD, cv2.GC_FGD, cv2.GC_BGD], np.uint8)[task.scribbles]
    cv2.setRNGSeed(0)
    cv2.grabCut(task.image, mask, None, np.zeros((1, 65)), np.zeros((1, 65)), 5, cv2.GC_INIT_WITH_MASK)
    return (mask == cv2.GC_FGD) | (mask == cv2.GC_PR_FGD)


METHODS = {"cut_out": ours, "cv2.grabCut": grabcut}


def measure(
    method: Callable[[Task], NDArray[np.bool_]], tasks: list[Task]
) -> tuple[NDArray[np.float64], float]:
    """Each task's overlap, and the mean seconds that one takes."""
    method(tasks[0])  # loads the kernels
    started = time.perf_counter()
    found = [method(task) for task in tasks]
    seconds = (time.perf_counter() - started) / len(tasks)
    return np.array([overlap(mask, task.truth) for mask, task in zip(found, tasks, strict=True)]), seconds


def evaluate(data_folder: Path, split: str = "val") -> None:
    """Print the mean overlaps and times. ``split`` names the part of BSDS500 that the easy tasks come from."""
    print(f"{'Cut-outs, mean IoU':<24}{'all':>8}{'tuning':>8}{'held out':>10}{'ms':>8}")
    for density in SCRIBBLES:
        tasks = load(data_folder, density)
        for name, method in METHODS.items():
            scores, seconds = measure(method, tasks)
            print(
                f"{f'{density}, {name}':<24}{scores.mean():8.3f}{scores[TUNING].mean():8.3f}"
                f"{scores[HELD_OUT].mean():10.3f}{seconds * 1000:8.1f}"
            )
    print(f"{f'Pasted objects, {split}':<24}{'mean':>8}{'median':>8}{'tasks':>10}{'ms':>8}")
    for density in SCRIBBLES:
        tasks = simulated.pasted(simulated.tasks(data_folder, split, density))
        for name, method in METHODS.items():
            scores, seconds = measure(method, tasks)
            print(
                f"{f'{density}, {name}':<24}{scores.mean():8.3f}{np.median(scores):8.3f}"
                f"{len(tasks):10}{seconds * 1000:8.1f}"
            )
