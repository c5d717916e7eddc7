"""Training the ensemble so that it holds on other images, although it sees only a few.

The samples are shown under changed light, and their surroundings blurred by noise: with a handful of images,
surroundings would otherwise tell the images apart instead of the classes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Doubles, Planes
from segment.base.settings import Fitting
from segment.base.workers import Workers
from segment.model.learning.augmentation import augment_borders, augment_light
from segment.model.learning.ensemble import Ensemble, input_rows
from segment.model.learning.network import BATCH, Network
from segment.model.learning.pyramid import sample_kinds

DRAWS = 64 * BATCH
_FINEST_NOISE = 0.05  # in a network's finest colour; like all noise, in standard deviations of the feature


class _Hyperparameters(NamedTuple):
    networks: int
    units: int
    steps: int
    noise: dict[str, float]  # in each kind of the other features


_SQUARES = _Hyperparameters(2, 48, 700, {"color": 0.37, "contrast": 0.85, "direction": 0.85})
_PIXELS = _Hyperparameters(1, 32, 600, {"color": 1.5})
# More units gain under 0.005 of IoU, and are most of the time of labelling. Strokes are few, and need more noise.
_FINE_OF_STROKES = _Hyperparameters(
    1, 32, 900, {"color": 0.37, "contrast": 0.85, "direction": 0.85, "fine": 0.4}
)
_FINE_OF_MASKS = _Hyperparameters(
    1, 32, 2000, {"color": 0.5, "contrast": 0.5, "direction": 0.5, "fine": 0.05}
)
# With strokes and with full masks: the share of the samples that are moved to a made-up border,
# and the pixel's own part of the scores.
_NEAR_BORDERS, _PIXEL_WEIGHTS = (0.35, 0.15), (0.35, 0.2)
_GREATER_WEIGHTS, _GAIN_FOR_MORE_WEIGHT = (0.5, 0.7, 0.9), 0.005
_TRIAL_STEPS = 200  # more judge no better
STROKE_COVERAGE = 0.5  # labels that cover less of their images count as strokes


class Draws(NamedTuple):
    """Samples in random order, in whole BATCHes."""

    samples: Planes  # (rows, N)
    labels: NDArray[np.int64]
    channels: int
    areas: Doubles  # each class's labelled pixels
    coverage: float  # the share of the images that is labelled
    sides: tuple[int, int]


def train_ensemble(
    draws: Draws, fine_weight: float, fitting: Fitting, workers: Workers, is_trial: bool = False
) -> Ensemble:
    """``fine_weight`` is the fine network's part of the scores. A trial's networks are trained briefly."""
    samples, labels, channels, areas, coverage, sides = draws
    kinds, inputs = np.array(sample_kinds(channels)), input_rows(channels)
    all_settings = [_SQUARES, _PIXELS]
    if fine_weight:
        all_settings.append(_FINE_OF_STROKES if coverage < STROKE_COVERAGE else _FINE_OF_MASKS)
    if is_trial:
        all_settings = [settings._replace(networks=1, steps=_TRIAL_STEPS) for settings in all_settings]
    targets = (labels == np.arange(len(areas))[:, None]).astype(np.float32)
    random = np.random.default_rng([fitting.seed, 2])
    near = np.flatnonzero(random.random(len(labels)) < np.interp(coverage, (0, 1), _NEAR_BORDERS))
    bordered = samples[: inputs[0][-1] + 1].copy()
    bordered[:, near] = augment_borders(
        bordered.take(near, axis=1), bordered.take(near - 1, axis=1), channels, random
    )
    changed = augment_light(bordered, channels, fitting.space, random)

    def train_one(job: tuple[int, int]) -> Network:
        settings, rows, random = (
            all_settings[job[0]],
            inputs[job[0]],
            np.random.default_rng([fitting.seed, *job]),
        )
        # No border can be made up in the fine features.
        shown = (
            augment_light(samples, channels, fitting.space, random) if "fine" in settings.noise else changed
        )
        features, change = _standardised(shown[rows], np.flatnonzero(kinds[rows] == "color"), channels)
        noise = np.array(
            [_FINEST_NOISE] * channels + [settings.noise[kind] for kind in kinds[rows][channels:]], np.float32
        )
        features += (random.random(features.shape, np.float32) - 0.5) * (noise[:, None] * 12**0.5)
        return Network.trained(features, targets, settings.units, settings.steps, random).after(change)

    jobs = [(which, copy) for which, settings in enumerate(all_settings) for copy in range(settings.networks)]
    jobs.sort(key=lambda job: -len(inputs[job[0]]))  # the longest first
    trained = dict(zip(jobs, workers.map(train_one, jobs), strict=True))
    of_squares, of_pixels, *fine = (
        Network.mean_of([trained[which, copy] for copy in range(settings.networks)])
        for which, settings in enumerate(all_settings)
    )
    usual = float(np.interp(coverage, (0, 1), _PIXEL_WEIGHTS))
    scores = of_squares.scores_of(bordered[inputs[0]]), of_pixels.scores_of(bordered[inputs[1]])
    weight, rest = _pixel_weight(usual, *scores, labels, areas), 1 - fine_weight
    return Ensemble(
        of_squares.times((1 - weight) * rest),
        of_pixels.times(weight * rest),
        np.arange(len(areas)),
        sides,
        fine=fine[0].times(fine_weight) if fine else None,
    )


def _pixel_weight(
    usual: float, of_squares: Planes, of_pixels: Planes, labels: NDArray[np.int64], areas: Doubles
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
