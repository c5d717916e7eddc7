"""Shares corrected by checked points, on the real jobs, with the answers read from the true labels."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from evaluation import jobs
from segment import ColorModel, fit_model
from segment.base.request import Request
from segment.check.design import Survey
from segment.run.check_points import draw_check, survey_images
from segment.run.inputs import Input
from segment.run.scheduling import OneByOne

POINTS, FEW_POINTS = 200, 50
SURVEYS, SEEDS = 5, 200  # the seeds share a few surveys, since labelling the images is most of the work


def evaluate(data_folder: Path, split: str = "val") -> None:
    print(f"Errors of the mean shares in points, and how often the intervals hold the truth; {SEEDS} seeds")
    columns = "model", "even", "checked", "ratio", "bias", "held", "worst", "after 50", "worst", "IoU error"
    for kind in ("strokes", "named classes", "wrong"):
        print(f"\n{kind:<16}", *(f"{column:>9}" for column in columns))
        rows = []
        for job in jobs.JOBS:
            test = jobs.load(data_folder, job, "test")
            rows.append(_figures(_model(data_folder, job, kind), test))
            _print_row(job, rows[-1])
        _print_row("mean", np.mean(rows, axis=0))


def _model(data_folder: Path, job: str, kind: str) -> ColorModel:
    train = jobs.load(data_folder, job, "train", "strokes")
    if kind == "strokes":
        return fit_model(train.images, labels=train.labels, names=train.names)
    model = jobs.named_classes(train)
    if kind == "wrong":  # Each class is called by the next one's name.
        owners = (model.mixture.owners + 1) % len(model.names)
        return replace(model, mixture=replace(model.mixture, owners=owners))
    return model


def _print_row(name: str, row: Any) -> None:
    model, even, checked, bias, *held, iou_error = row
    errors = (f"{100 * error:9.2f}" for error in (model, even, checked))
    rest = (
        f"{checked / even:9.2f} {100 * bias:9.2f}",
        *(f"{share:9.1%}" for share in held),
        f"{iou_error:9.3f}",
    )
    print(f"{name:<16}", *errors, *rest, flush=True)


def _surveys(model: ColorModel, test: jobs.Labelled, seed: int) -> list[Survey]:
    """Only the pixels that have a true label count."""
    images = [
        Input(f"image {place}", paired={"mask": labels != 255}, given=image)
        for place, (image, labels) in enumerate(zip(test.images, test.labels, strict=True))
    ]
    return survey_images(model, images, POINTS, Request.of({"seed": seed}), OneByOne())


def _figures(model: ColorModel, test: jobs.Labelled) -> list[float]:
    classes = len(test.names)
    counts = np.array([np.bincount(labels.ravel(), minlength=256)[:classes] for labels in test.labels])
    truth = (counts / counts.sum(axis=1, keepdims=True)).mean(axis=0)
    surveys, estimates, early = [_surveys(model, test, seed) for seed in range(SURVEYS)], [], []
    for seed in range(SEEDS):
        check = draw_check(model, surveys[seed % SURVEYS], POINTS, (), seed)
        answers = [test.labels[point["image"]][point["y"], point["x"]] for point in check.points]
        estimates.append(check.estimate(answers))
        early.append(check.estimate(answers[:FEW_POINTS]))

    def error(shares: Any) -> float:
        return float(np.abs(shares - truth).sum(axis=-1).mean() / 2)

    shares = np.array([estimate.shares for estimate in estimates])
    even = np.random.default_rng(0).multinomial(POINTS, truth, 20_000) / POINTS
    held = [
        np.mean([(e.low <= truth) & (truth <= e.high) for e in some], axis=0) for some in (estimates, early)
    ]
    true_iou = model.score(test.images, test.labels).iou
    return [
        *map(error, (estimates[0].found, even, shares, shares.mean(axis=0))),
        *(figure for by_class in held for figure in (by_class.mean(), by_class.min())),
        float(np.nanmean([np.abs(estimate.iou - true_iou) for estimate in estimates])),
    ]
