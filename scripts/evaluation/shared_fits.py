"""One fit for all the test images of each job, without teaching, scored against the job's labels."""

from functools import cache
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from evaluation import bsds, jobs
from segment import fit_model

MANY_CLASSES = 6


@cache
def _load(data, job):
    return jobs.load(data, job, "test")


def _confusion(job, k, options):
    """(true classes, k): the pixels that each pair shares."""
    model = fit_model(job.images, k, **options)
    table = np.zeros((256, k))
    for image, truth in zip(job.images, job.labels, strict=True):
        part = bsds.overlaps(truth, model.segment(image).labels)
        table[: part.shape[0], : part.shape[1]] += part
    return table[: len(job.names)]


def _ious(table):
    return table / np.maximum(table.sum(axis=0) + table.sum(axis=1, keepdims=True) - table, 1)


def matched_iou(table):
    """Each true class is paired with one found class, so that the mean IoU is highest."""
    ious = _ious(table)
    return ious[linear_sum_assignment(ious, maximize=True)].mean()


def majority_iou(table):
    """Each found class is named for what most of it is."""
    return _ious(table @ np.eye(len(table))[table.argmax(axis=0)]).diagonal().mean()


def scores(data: Path, options):
    own, many = {}, {}
    for name in sorted(path.parent.name for path in data.glob("jobs/*/names.txt")):
        job = _load(data, name)
        own[f"shared fit, k = its classes: {name}"] = matched_iou(_confusion(job, len(job.names), options))
        many[f"shared fit, k = {MANY_CLASSES}: {name}"] = majority_iou(_confusion(job, MANY_CLASSES, options))
    own["shared fit, k = its classes: mean IoU"] = np.mean(list(own.values()))
    many[f"shared fit, k = {MANY_CLASSES}: mean IoU"] = np.mean(list(many.values()))
    return own | many
