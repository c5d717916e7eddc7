"""Which points to ask about: a stratified sample with unequal chances, of which any first part is a sample too."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from segment.base.planes import Doubles
from segment.check.candidates import Candidates, Indices

# This share of the points ignores the model's doubt. More guards against a model that is sure and wrong;
# less serves a good model better. ``scripts/evaluate.py DATA checks`` shows both.
_EVEN_SHARE = 0.3
_DOUBT_POWER = 0.7  # 1 is best for a model whose probabilities are right, but most are too sure
_EXCLUDED_WEIGHT = 0.2  # of a pixel that is surely of an excluded class, in that even part
_GOLDEN_STEP = (5**0.5 - 1) / 2  # Any number of such steps round a circle leaves nearly equal gaps.


class Survey(NamedTuple):
    """What a model finds in one image."""

    name: str
    shares: Doubles  # of the counted pixels, for each class
    candidates: Candidates  # their weights sum to 1


@dataclass(frozen=True, eq=False)
class Design:
    """The points in the order to ask them, and the prediction that their answers correct.

    That prediction is the one from before any answer was given, so no later training can bias the result.
    """

    image: Indices
    y: Indices
    x: Indices
    weight: Doubles  # an even chance, divided by the point's own
    position: Doubles  # from 0 to 1, along the line of all candidates; neighbours there are alike
    predicted: Doubles  # (points, classes)
    mean_predicted: Doubles  # (images, classes), over all the counted pixels


def group_of(image: str) -> str:
    """The subfolder of an image, which is empty at the top."""
    return image.rpartition("/")[0]


def draw_points(
    surveys: Sequence[Survey], count: int, excluded: Collection[int], random: np.random.Generator
) -> tuple[Design, Indices]:
    """The design, and the model's label at each of its points. Every image counts the same, whatever its size."""
    pool = Candidates.joined([survey.candidates for survey in surveys])
    image = np.repeat(np.arange(len(surveys)), [len(survey.candidates.y) for survey in surveys])
    weight = pool.weight / len(surveys)
    chance = _chances(pool, weight, excluded)
    # The candidates line up by label, image and confidence, and even steps along that line stratify by all three.
    # The images are shuffled, and every other one runs backwards, so that the steps follow no pattern in them.
    turn = _shuffled_within_groups([survey.name for survey in surveys], random)[image]
    confidence = pool.predicted.max(axis=1)
    line = np.lexsort((np.where(turn % 2, -confidence, confidence), turn, pool.label))
    ends = np.cumsum((weight * chance)[line])
    position = (random.random() + _GOLDEN_STEP * np.arange(count)) % 1
    drawn = line[np.searchsorted(ends, position * ends[-1])]
    design = Design(
        image[drawn],
        pool.y[drawn],
        pool.x[drawn],
        ends[-1] / chance[drawn],
        position,
        pool.predicted[drawn].astype(float),
        np.array([_mean_predicted(survey) for survey in surveys]),
    )
    return design, pool.label[drawn].astype(np.intp)


def _chances(pool: Candidates, weight: Doubles, excluded: Collection[int]) -> Doubles:
    """Rising with the answer's expected deviation (Neyman allocation), with more for classes that have few."""
    variance = (pool.predicted * (1 - pool.predicted)).clip(0)
    doubt = (np.sqrt(variance @ (1 / np.sqrt(weight @ variance + 1e-6))) + 1e-6) ** _DOUBT_POWER
    even = 1 - (1 - _EXCLUDED_WEIGHT) * pool.predicted[:, list(excluded)].sum(axis=1)
    return np.asarray((1 - _EVEN_SHARE) * doubt / (weight @ doubt) + _EVEN_SHARE * even / (weight @ even))


def _shuffled_within_groups(images: list[str], random: np.random.Generator) -> Indices:
    """Each image's turn. Those of one subfolder stay together, so that each subfolder gets its due of points."""
    return np.lexsort((random.random(len(images)), np.array([*map(group_of, images)]))).argsort()


def _mean_predicted(survey: Survey) -> Doubles:
    """The labels' shares are exact, so the candidates need tell only how the prediction differs from the labels."""
    pool, classes = survey.candidates, len(survey.shares)
    labelled = np.bincount(pool.label, pool.weight, classes)[:classes]
    return np.asarray(survey.shares + pool.weight @ pool.predicted - labelled)
