"""Training the ensemble so that it holds on other images, although it sees only a few.

The samples are shown under changed light, and their surroundings blurred by noise: with a handful of images,
surroundings would otherwise tell the images apart instead of the classes.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Doubles, Planes
from segment.base.settings import Fitting
from segment.base.workers import Workers
from segment.model.learning.augmentation import augment_borders, augment_light
from segment.model.learning.ensemble import Ensemble, input_rows
from segment.model.learning.network import BATCH, Network
from segment.model.learning.pyramid import feature_kinds

DRAWS = 64 * BATCH
_FINEST_NOISE = 0.05  # in a network's finest colour; like all noise, in standard deviations of the feature


class _Hyperparameters(NamedTuple):
    networks: int
    units: int
    steps: int
    noise: dict[str, float]  # in each kind of the other features


_SQUARES = _Hyperparameters(2, 48, 700, {"color": 0.37, "contrast": 0.85, "direction": 0.85})
_PIXELS = _Hyperparameters(1, 32, 600, {"color": 1.5})
# With strokes and with full masks: the share of the samples that are moved to a made-up border,
# and the pixel's own part of the scores.
_NEAR_BORDERS, _PIXEL_WEIGHTS = (0.35, 0.15), (0.35, 0.2)
_GREATER_WEIGHTS, _GAIN_FOR_MORE_WEIGHT = (0.5, 0.7, 0.9), 0.005


def train_ensemble(
    samples: Planes,
    targets: Planes,
    channels: int,
    areas: Doubles,
    shapes: list[tuple[int, int]],
    fitting: Fitting,
    workers: Workers,
) -> Ensemble:
    """From (rows, DRAWS) shuffled samples and their (classes, DRAWS) targets.

    ``areas`` are the classes' labelled pixels in images of those ``shapes``.
    """
    kinds = np.array(["color"] * channels + feature_kinds(channels))
    all_settings, inputs = (_SQUARES, _PIXELS), input_rows(channels)
    coverage, sides = areas.sum() / sum(map(math.prod, shapes)), sorted(map(max, shapes))
    random = np.random.default_rng([fitting.seed, len(all_settings)])
    near = np.flatnonzero(random.random(DRAWS) < np.interp(coverage, (0, 1), _NEAR_BORDERS))
    samples = samples.copy()
    samples[:, near] = augment_borders(
        samples.take(near, axis=1), samples.take(near - 1, axis=1), channels, random
    )
    changed = augment_light(samples, channels, fitting.space, random)

    def train_one(job: tuple[int, int]) -> Network:
        settings, rows, random = (
            all_settings[job[0]],
            inputs[job[0]],
            np.random.default_rng([fitting.seed, *job]),
        )
        features, change = _standardised(changed[rows], np.flatnonzero(kinds[rows] == "color"), channels)
        noise = np.array(
            [_FINEST_NOISE] * channels + [settings.noise[kind] for kind in kinds[rows][channels:]], np.float32
        )
        features += (random.random(features.shape, np.float32) - 0.5) * (noise[:, None] * 12**0.5)
        return Network.trained(features, targets, settings.units, settings.steps, random).after(change)

    jobs = [(which, copy) for which, settings in enumerate(all_settings) for copy in range(settings.networks)]
    networks = workers.map(train_one, jobs)
    both = [Network.mean_of(networks[: _SQUARES.networks]), Network.mean_of(networks[_SQUARES.networks :])]
    usual = float(np.interp(coverage, (0, 1), _PIXEL_WEIGHTS))
    scores = [network.scores_of(samples[rows]) for network, rows in zip(both, inputs, strict=True)]
    weight = _pixel_weight(usual, scores[0], scores[1], targets.argmax(axis=0), areas)
    return Ensemble(
        both[0].times(1 - weight), both[1].times(weight), np.arange(len(targets)), (sides[0], sides[-1])
    )


def _pixel_weight(
    usual: float, of_squares: Planes, of_pixels: Planes, labels: NDArray[np.intp], areas: Doubles
) -> float:
    """More than the ``usual`` if that labels the samples better, as it does for things thinner than a square.

    Never less: on the images that they were learnt from, the surroundings always look better than they are.
    """
    weights = areas[labels] / np.bincount(labels)[labels]

    def mean_iou(weight: float) -> float:
        found = (of_squares * (1 - weight) + of_pixels * weight).argmax(axis=0)
        both = np.bincount(labels, weights * (found == labels), len(areas))
        either = areas + np.bincount(found, weights, len(areas)) - both
        return float(np.mean(both[areas > 0] / either[areas > 0])) + _GAIN_FOR_MORE_WEIGHT * (weight == usual)

    return max((usual, *_GREATER_WEIGHTS), key=mean_iou)


def _standardised(features: Planes, colors: NDArray[np.intp], channels: int) -> tuple[Planes, Doubles]:
    """In place: wider colours become differences from the finest, then all get mean 0 and deviation 1.

    The matrix does the same to features that are followed by a 1.
    """
    change = np.eye(len(features) + 1)
    wider, finest = colors[channels:], np.resize(colors[:channels], len(colors) - channels)
    features[wider] -= features[finest]
    change[wider, finest] = -1
    means = features.mean(axis=1, keepdims=True)
    features -= means
    deviations = np.sqrt(np.square(features).mean(axis=1, keepdims=True))
    # A feature that hardly varies, as in flat drawings, must not be magnified.
    deviations[colors] = np.maximum(deviations[colors], 0.01 * deviations[:channels].max() or 1)
    others = np.setdiff1d(np.arange(len(features)), colors)
    deviations[others] = np.maximum(deviations[others], 0.05)
    features /= deviations
    change[:-1, -1:] = -means
    change[:-1] /= deviations
    return features, change
