"""From answers to shares with intervals: a difference estimator (Särndal, Swensson and Wretman 1992, chapter 6).

The mean prediction, plus the weighted mean of its errors at the points, is unbiased whatever the model.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Doubles
from segment.check.candidates import Indices

CANNOT_TELL = -1
_LEAST_ANSWERS = 10  # fewer say too little about their own spread
_MISS = 0.05  # the share of intervals that may miss the truth
# A rare kind of error may not have turned up yet. The interval allows for this share of one such point, as the
# Agresti-Coull interval does for a proportion. More holds the truth more often where the model has a blind spot.
_UNSEEN_ERROR = 0.5
_NORMAL = NormalDist()

Flags = NDArray[np.bool_]


class Answered(NamedTuple):
    """Points in the order of their positions."""

    answer: Indices  # a class, or CANNOT_TELL
    label: Indices  # the model's
    weight: Doubles
    predicted: Doubles  # (points, classes)


def corrected_shares(points: Answered, mean_predicted: Doubles, is_kept: Flags) -> Doubles:
    """(3, classes): each class's share of the kept classes, and the low and high ends of its interval."""
    is_unknown, classes = points.answer == CANNOT_TELL, len(is_kept)
    truth = (points.answer[:, None] == np.arange(classes)).astype(float)
    # For the share itself, the answered points stand in for the others.
    weight = points.weight * ~is_unknown
    weight *= points.weight.sum() / (weight.sum() or 1) / max(len(weight), 1)
    totals = (mean_predicted + weight @ (truth - points.predicted)).clip(0) * is_kept
    shares = totals / (totals.sum() or np.nan)
    if len(weight) < _LEAST_ANSWERS:
        return np.stack([shares, np.zeros(classes), np.ones(classes)])
    # The ends allow that none, or all, of the points that nobody could tell belong to the class.
    is_any = truth @ is_kept + is_unknown
    low = _interval(points, truth, is_any, mean_predicted, is_kept)[0]
    high = _interval(points, truth + is_unknown[:, None], is_any, mean_predicted, is_kept)[1]
    return np.stack([shares, np.fmin(low, shares), np.fmax(high, shares)]).clip(0, 1)


def _interval(
    points: Answered, is_class: Doubles, is_any: Doubles, mean_predicted: Doubles, is_kept: Flags
) -> tuple[Doubles, Doubles]:
    """The ends for each class's share, which is a ratio of two totals and is linearised as one."""
    count, weight, predicted = len(is_any), points.weight[:, None], points.predicted
    predicted_any = (predicted @ is_kept)[:, None]
    errors, errors_any = weight * (is_class - predicted), weight * (is_any[:, None] - predicted_any)
    if (whole := mean_predicted @ is_kept + errors_any.mean()) <= 0:
        return np.zeros(len(is_kept)), np.ones(len(is_kept))
    shares = ((mean_predicted + errors.mean(axis=0)) / whole).clip(0, 1)
    # Neighbours on the line share a stratum, so their differences give the variance (Wolter 2007, chapter 8).
    steps = np.diff(errors - shares * errors_any, axis=0) / whole
    variance = (steps**2).sum(axis=0) / (2 * count * (count - 1)) + 1e-18
    # How far one more error would move the share. Inward, towards a half, the model may be sure and wrong, so the
    # largest possible error is allowed for. Outward, it is an error of the size that the model expects.
    is_small, others = shares < 0.5, predicted_any - predicted
    inward_steps, outward_steps = (
        weight * np.where(side, others, predicted) / (whole * count) for side in (is_small, ~is_small)
    )
    doubt = (weight * predicted * others).clip(1e-18)
    usual_square = (doubt * outward_steps**2).sum(axis=0) / doubt.sum(axis=0)
    inward = _NORMAL.inv_cdf(1 - _MISS / 2) * np.sqrt(
        variance + (_UNSEEN_ERROR * inward_steps.max(axis=0)) ** 2
    )
    # The wider side misses less than its half of _MISS, so the other side may miss the rest.
    unused = [_MISS - _NORMAL.cdf(-ratio) for ratio in inward / np.sqrt(variance)]
    outward = np.sqrt(variance + usual_square) * [_NORMAL.inv_cdf(1 - miss) for miss in unused]
    return shares - np.where(is_small, outward, inward), shares + np.where(is_small, inward, outward)


def estimated_iou(points: Answered, found: Doubles) -> Doubles:
    """Each class's IoU, from a confusion matrix scaled to the labels' exact shares (Olofsson et al. 2014)."""
    classes, is_known = len(found), points.answer != CANNOT_TELL
    confusion = np.zeros((classes + 1, classes))  # by label, with the unsure pixels last, and by answer
    cells = np.minimum(points.label, classes)[is_known], points.answer[is_known]
    np.add.at(confusion, cells, points.weight[is_known])
    asked = confusion.sum(axis=1)
    confusion *= (np.append(found, max(0, 1 - found.sum())) / np.where(asked, asked, 1))[:, None]
    both = confusion.diagonal()
    either = found + confusion.sum(axis=0) - both
    is_told = (either > 0) & ((asked[:-1] > 0) | (found == 0))
    return np.where(is_told, both / np.where(is_told, either, 1), np.nan)
