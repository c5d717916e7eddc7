"""Models learnt from four images of each labelled job, scored on its 16 others."""

from pathlib import Path

import cv2
import numpy as np

from evaluation import jobs
from segment import SegmentError, fit_model

_BINS = 15
_WAYS = {
    "named classes": jobs.named_classes,
    "texture=False": lambda train: fit_model(train.images, labels=train.labels, texture=False),
    "learnt": lambda train: fit_model(train.images, labels=train.labels),
}


def calibration_error(results, truths):
    """The mean gap between confidence and accuracy, over bins of confidence."""
    gaps, pixels = np.zeros(_BINS + 1), 0
    for result, truth in zip(results, truths, strict=True):
        scored = truth != 255
        confidence, is_right = result.confidence()[scored], (result.labels == truth)[scored]
        gaps += np.bincount((confidence * _BINS).astype(np.intp), confidence - is_right, _BINS + 1)
        pixels += len(confidence)
    return np.abs(gaps).sum() / pixels


def spilt(strokes):
    """As a brush that is 10 pixels wider leaves them."""
    wide = strokes.copy()
    for label in np.unique(strokes[strokes != 255]):
        near = cv2.dilate(np.uint8(strokes == label), np.ones((11, 11), np.uint8))
        wide[(near > 0) & (strokes == 255)] = label
    return wide


def evaluate(data_folder: Path, split: str = "val") -> None:
    figures = {}
    for job in jobs.JOBS:
        names, images, truths = jobs.load(data_folder, job, "test" if split == "val" else "train")
        masks, strokes = (jobs.load(data_folder, job, "train", kind) for kind in ("labels", "strokes"))
        wide = strokes._replace(labels=list(map(spilt, strokes.labels)))
        for kind, train in ("masks", masks), ("strokes", strokes), ("spilt", wide):
            for way, fit in _WAYS.items():
                try:
                    results = list(map(fit(train).segment, images))
                except SegmentError as error:  # Colour alone never finds the thinnest classes.
                    print(f"{job}, {kind}, {way}: {error}")
                    figures.setdefault(f"{kind}, {way}", []).append([np.nan] * 3)
                    continue
                scores = jobs.scores((result.labels for result in results), truths, len(names))
                figures.setdefault(f"{kind}, {way}", []).append([*scores, calibration_error(results, truths)])
    for column, title in enumerate(("IoU", "Share error", "Calibration error")):
        print(f"{title:<26}" + "".join(f"{job:>8}" for job in (*jobs.JOBS, "mean")))
        for row, each in figures.items():
            values = np.array(each)[:, column]
            print(f"{row:<26}" + "".join(f"{value:8.3f}" for value in (*values, values.mean())))
        print()
