"""Smoothed labels beside unsmoothed ones: on the labelled jobs, on BSDS500, and the time for 12 MP."""

import time
import timeit
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from evaluation import bsds, jobs
from segment import read_image, segment_image

STRENGTHS = (0, 1, 2, 4)
_TIMED_PHOTO = Path("photos", "mountain_lake_11mp.jpg")
_TIMED_SIZE = (4000, 3000)


def evaluate(data_folder: Path, split: str = "val") -> None:
    on_jobs(data_folder, "test" if split == "val" else "train")
    print()
    on_photographs(data_folder, split)


def on_jobs(data_folder: Path, split: str) -> None:
    """Print each job's IoU with named classes, for each strength."""
    print(f"{f'IoU, {split} images':<26}" + "".join(f"{f'smooth={strength}':>10}" for strength in STRENGTHS))
    rows = []
    for job in jobs.JOBS:
        model = jobs.named_classes(jobs.load(data_folder, job, "train"))
        names, images, truths = jobs.load(data_folder, job, split)
        rows.append(
            [
                jobs.scores(
                    (model.segment(image, smooth=strength).labels for image in images), truths, len(names)
                ).iou
                for strength in STRENGTHS
            ]
        )
    for name, row in zip([*jobs.JOBS, "mean"], [*rows, np.mean(rows, axis=0)], strict=True):
        print(f"{name:<26}" + "".join(f"{iou:10.3f}" for iou in row))


def on_photographs(data_folder: Path, split: str) -> None:
    """Print the scores at k = 6 for each strength, with the mean time there and the best of 7 at 12 MP."""
    images, truths = bsds.load(data_folder, split)
    large = cv2.resize(read_image(data_folder / _TIMED_PHOTO), _TIMED_SIZE, interpolation=cv2.INTER_CUBIC)
    print(f"{f'Smoothing, BSDS500 {split}':<26}{'covering':>9}{'PRI':>7}{'VI':>7}{'ms':>7}{'12 MP, ms':>11}")
    plain_seconds = 0.0
    for strength in STRENGTHS:
        run = partial(segment_image, k=6, smooth=strength)
        large_seconds = min(timeit.repeat(partial(run, large), number=1, repeat=7))
        plain_seconds = plain_seconds or large_seconds
        started = time.perf_counter()
        label_maps = [run(image).labels for image in images]
        seconds = (time.perf_counter() - started) / len(images)
        covering, pri, vi = bsds.scores(label_maps, truths)
        print(
            f"{f'smooth={strength}':<26}{covering:9.3f}{pri:7.3f}{vi:7.2f}{seconds * 1000:7.1f}"
            f"{large_seconds * 1000:11.1f}  ({large_seconds / plain_seconds:.1f}x)"
        )
