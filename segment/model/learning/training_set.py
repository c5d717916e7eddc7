"""From the samples of labelled images to a model, and its accuracy on each image when that is left out."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segment.base.errors import InvalidValue
from segment.base.journal import Journal
from segment.base.planes import Doubles, Planes, planes_of
from segment.base.settings import Fitting
from segment.base.workers import ONE_THREAD, Workers
from segment.color.ranges import agreed_range, range_setting
from segment.color.spaces import default_noise, hex_color
from segment.io.annotations.legend import Legend
from segment.mixture.methods import fit_rows
from segment.mixture.mixture import Mixture
from segment.model.color_model import ColorModel
from segment.model.fitting import shown_colors
from segment.model.learning import spills
from segment.model.learning.augmentation import augment_light
from segment.model.learning.fine_trial import TRIAL_DRAWS, fine_weight
from segment.model.learning.labelled_samples import Samples
from segment.model.learning.learnt_model import LearntModel
from segment.model.learning.plain_colors import PlainColors
from segment.model.learning.training import DRAWS, STROKE_COVERAGE, Draws, train_ensemble
from segment.model.scores import Counts, Score

_MOST_SAMPLES = 400_000  # of all images together
_PRIOR_POWER = 0.75  # below 1, because the next image's shares differ, and small classes count as much
_FINE_FOR_THIN_STROKES = 0.6  # more finds fainter lines, but trusts a few strokes too far
# If colour alone gets this much of every class's strokes right, fine features could only move the unpainted borders.
_SETTLED_BY_COLOR = 0.995
_COMPONENTS = 4  # of each class
_DRAWS_PER_MIXTURE = 2048
_NEVER = 1e-30  # the weight of a class that nothing is labelled as


class _Pool(NamedTuple):
    """The labelled samples of some images."""

    rows: Planes
    labels: NDArray[np.int64]
    weights: Doubles  # the pixels that each stands for
    at_edge: NDArray[np.bool_]  # of a stroke
    patches: NDArray[np.int64]  # numbered from the top of each image

    @classmethod
    def of(cls, samples: Samples, legend: Legend) -> "_Pool":
        labels = np.repeat(np.array(legend.table(samples.values), np.int64), samples.counts)
        weights, kept = np.repeat(samples.areas / samples.counts, samples.counts), labels >= 0
        are_strokes = weights[kept].sum() < STROKE_COVERAGE * samples.counted
        patches = spills.patches_of(samples.places, samples.shape[1], labels + 1)
        parts = samples.rows, labels, weights, samples.at_edge & are_strokes, patches
        return cls(*(part.compress(kept, axis=-1) for part in parts))


def bounded(each: Iterable[Samples]) -> list[Samples]:
    """The images' samples, thinned alike so that any number of images fit in memory."""
    kept: list[Samples] = []
    share, total = 1.0, 0
    for samples in each:
        kept.append(samples.thinned(share) if share < 1 else samples)
        total += kept[-1].rows.shape[1]
        if total > _MOST_SAMPLES + 2 * len(kept) * len(samples.values):
            kept, share = [earlier.thinned(0.5) for earlier in kept], share / 2
            total = sum(earlier.rows.shape[1] for earlier in kept)
    return kept


def _color_suffices(mixture: Mixture, draws: Draws) -> bool:
    found = mixture.classify(planes_of(draws.samples[: draws.channels].T), len(draws.labels)).labels
    right, all_drawn = np.bincount(draws.labels, found == draws.labels), np.bincount(draws.labels)
    return bool((right >= _SETTLED_BY_COLOR * all_drawn).all())


class TrainingSet:
    """What there is to learn from. The same samples and options always give the same model."""

    def __init__(self, each: Iterable[Samples], legend: Legend, fitting: Fitting) -> None:
        given, self._fitting = bounded(each), fitting
        self._legend, self._names = legend, legend.names
        pools = [_Pool.of(samples, legend) for samples in given]
        self._images = [samples for samples, pool in zip(given, pools, strict=True) if len(pool.labels)]
        self._notices = [
            *legend.notices,
            *(
                f"no pixel of {samples.image} is labelled"
                for samples, pool in zip(given, pools, strict=True)
                if not len(pool.labels)
            ),
        ]
        if len({(samples.channels, samples.white) for samples in given}) > 1:
            raise InvalidValue("the images differ in their bands or depth, and bands are compared as stored")
        self._channels, self._range = (
            given[0].channels,
            agreed_range(samples.value_range for samples in given),
        )
        self._pools = [pool for pool in pools if len(pool.labels)]
        self._all = _Pool(*(np.concatenate(parts, axis=-1) for parts in zip(*pools, strict=True)))
        self._sources = np.repeat(np.arange(len(self._pools)), [len(pool.labels) for pool in self._pools])
        areas = self._areas(self._all.weights)
        if np.count_nonzero(areas) < 2:
            raise InvalidValue("the labels hold only one class; label at least two, such as plant and soil")
        self._notices += [
            f"no pixel is labelled as {name}, so it will never be found"
            for name, area in zip(self._names, areas, strict=True)
            if not area
        ]
        self._has_texture = len(self._all.rows) > self._channels
        self._fine_weight: float | None = None  # until the first model has chosen it

    def model(self, workers: Workers) -> ColorModel:
        """The model of all the images, as yet without its accuracy."""
        return self._fit(np.ones(len(self._images), bool), workers)

    def accuracy(self, workers: Workers) -> Score | None:
        """Leave-one-out cross-validation: each image's samples, as a model of the other images labels them.

        Only the fine features' weight is chosen once, from all the images.
        """
        if len(self._images) < 2:
            return None
        if self._has_texture and self._fine_weight is None:
            self.model(workers)
        tables = np.array(workers.map(self._left_out, range(len(self._images))))
        images = tuple(samples.image for samples in self._images)
        return Score(self._names, images, tables, tuple(range(len(self._names))))

    def _fit(self, used: NDArray[np.bool_], workers: Workers) -> ColorModel:
        """The model of the images that are ``used``."""
        weights, has_thin_strokes = self._trusted(used)
        pixels = self._all.weights[used[self._sources]].sum()
        are_strokes = self._coverage(used) < STROKE_COVERAGE
        fitting, mixture = self._fitting, self._mixture(weights, workers)
        settings = {"method": "labels", "k": len(self._names), "seed": fitting.seed}
        settings |= range_setting([self._range]) | {"images": int(used.sum()), "pixels": round(pixels)}
        settings |= {"labels": "strokes" if are_strokes else "masks"}
        settings |= {"white": self._images[0].white} if fitting.space == "bands" else {}
        notices, keys = tuple(self._notices), self._legend.keys
        model = ColorModel(mixture, fitting.space, self._names, self._colors, settings, notices, None, keys)
        if not self._has_texture:
            return model
        draws = self._draws(weights, DRAWS, used)
        if self._fine_weight is None:
            of_strokes = _FINE_FOR_THIN_STROKES * (has_thin_strokes and not _color_suffices(mixture, draws))
            self._fine_weight = of_strokes if are_strokes else self._try_fine_features(weights, workers)
        ensemble = train_ensemble(draws, self._fine_weight, fitting, workers)
        plain = PlainColors.of(mixture, fitting.space, draws.samples[: self._channels], draws.labels)
        return LearntModel(**vars(model), ensemble=ensemble._replace(plain=plain))

    def _trusted(self, used: NDArray[np.bool_]) -> tuple[Doubles, bool]:
        """The samples' weights in those images, less any spills; and whether a thin class has strokes."""
        pool, thin = self._all, None
        weights = pool.weights * used[self._sources] * np.where(pool.at_edge, spills.DOUBTED, 1)
        if self._has_texture and self._coverage(used) < STROKE_COVERAGE:
            draws = self._draws(weights, TRIAL_DRAWS, used)
            thin = spills.thin_class(draws.samples, draws.labels)
        if thin is not None:
            patches = pool.patches + self._sources * (pool.patches.max() + 1)
            ignored = pool.at_edge | ~used[self._sources]
            weights[spills.crossed(thin, pool.rows, pool.labels, patches, ignored)] *= spills.DOUBTED
        return weights, thin is not None

    def _try_fine_features(self, weights: Doubles, workers: Workers) -> float:
        """Each class is cut in two: its first images and its last, or the top and the bottom of its only one."""
        labels, every = self._all.labels, np.ones(len(self._images), bool)
        order, counts = np.lexsort((self._all.patches, self._sources, labels)), np.bincount(labels)
        is_first = order.argsort() < (counts.cumsum() - counts / 2)[labels]
        if is_first.all():
            return 0.0
        halves = [self._draws(weights * half, TRIAL_DRAWS, every) for half in (is_first, ~is_first)]
        return fine_weight(halves, len(self._images), self._fitting, workers)

    def _left_out(self, image: int) -> Counts:
        """The image's confusion matrix under a model that has seen none of its samples."""
        pool, classes = self._pools[image], len(self._names)
        model = self._fit(np.arange(len(self._images)) != image, ONE_THREAD)
        found = model.sample_probabilities(pool.rows).argmax(axis=0)
        table = np.bincount(pool.labels * (classes + 1) + found, pool.weights, classes * (classes + 1))
        # Rounding the running sums keeps each class's pixels exact.
        running = np.rint(table.reshape(classes, -1).cumsum(axis=1)).astype(np.int64)
        return np.asarray(np.diff(running, prepend=0))

    def _areas(self, weights: Doubles) -> Doubles:
        return np.bincount(self._all.labels, weights, len(self._names)).astype(np.float64)

    def _priors(self, weights: Doubles) -> Doubles:
        priors = self._areas(weights) ** _PRIOR_POWER
        return np.asarray(priors / priors.sum())

    def _draw(self, chances: Doubles, count: int, random: np.random.Generator) -> NDArray[np.intp]:
        """Systematic resampling: that many samples, each in proportion to its chance, in random order."""
        running = chances.cumsum()
        drawn = np.searchsorted(running, (np.arange(count) + 0.5) * (running[-1] / count))
        return random.permutation(drawn)

    def _draws(self, weights: Doubles, count: int, used: NDArray[np.bool_]) -> Draws:
        labels, areas = self._all.labels, self._areas(weights)
        chances = weights * (self._priors(weights) / np.maximum(areas, 1e-9))[labels]
        drawn = self._draw(chances, count, np.random.default_rng(self._fitting.seed))
        longer = np.array([max(samples.shape) for samples in self._images])[used]
        rows, sides = self._all.rows.take(drawn, axis=1), (int(longer.min()), int(longer.max()))
        return Draws(rows, labels[drawn], self._channels, areas, self._coverage(used), sides)

    def _coverage(self, used: NDArray[np.bool_]) -> float:
        """The share of those images' counted pixels that is labelled."""
        counted = np.array([samples.counted for samples in self._images])
        return float(self._all.weights[used[self._sources]].sum() / counted[used].sum())

    def _mixture(self, weights: Doubles, workers: Workers) -> Mixture:
        """A mixture of each class's colours. Without texture it does the labelling, so its light is augmented."""
        colors, fitting, priors = self._all.rows[: self._channels], self._fitting, self._priors(weights)
        contrast = float(np.sqrt(colors[:, weights > 0].var(axis=1, dtype=np.float64).sum()))
        noise = default_noise(fitting.space, contrast) if fitting.noise is None else fitting.noise
        options = replace(
            fitting, k=_COMPONENTS, method="gmm", noise=noise, init="kmeans++", restarts=1, robust=False
        )

        def fit(label: int) -> Mixture:
            if not priors[label]:
                return Mixture.of_spheres(np.full((1, self._channels), colors.mean()), max(noise, 1e-6) ** 2)
            random = np.random.default_rng([fitting.seed, label])
            rows = colors[:, self._draw(weights * (self._all.labels == label), _DRAWS_PER_MIXTURE, random)]
            rows = rows if self._has_texture else augment_light(rows, self._channels, fitting.space, random)
            return fit_rows(rows.T, None, options, ONE_THREAD, Journal())

        parts = workers.map(fit, range(len(priors)))
        return Mixture.of_parts(parts, [prior or _NEVER for prior in priors], range(len(parts)))

    @cached_property
    def _colors(self) -> tuple[str, ...]:
        """Each class's mean colour."""
        sums = np.zeros((len(self._names) + 1, self._images[0].stored_means.shape[1]))
        for samples in self._images:
            np.add.at(sums, self._legend.table(samples.values), samples.stored_means * samples.areas[:, None])
        means = sums[:-1] / np.maximum(self._areas(self._all.weights), 1)[:, None]
        return tuple(map(hex_color, shown_colors(means, self._images[0].white)))
