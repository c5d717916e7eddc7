"""A Gibbs sampler for the Bayesian mixture, summarised by posterior means and credible intervals."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segment.base.journal import Journal
from segment.base.planes import Doubles, Planes, padded
from segment.base.settings import Fitting
from segment.base.workers import Workers
from segment.mixture.ascent import SHAPES
from segment.mixture.bayes import pruned_start, variational_ascent
from segment.mixture.mixture import Mixture
from segment.mixture.priors import Prior, weak_prior
from segment.mixture.problem import Problem
from segment_kernels.variational import floor_covariances

_INTERVAL = (2.5, 97.5)
_MOST_SAMPLES_FROM_WEIGHTS = 20_000
_SETTLED_DRIFT = 1.5  # between the halves of the chain, in standard deviations of the log-likelihood


class Draws(NamedTuple):
    """The occupied components of S sweeps."""

    weights: Doubles  # (S, K)
    means: Doubles  # (S, K, D)
    covariances: Doubles  # (S, K, D, D)


def fit_gibbs(problem: Problem, k: int, fitting: Fitting, workers: Workers, journal: Journal) -> Mixture:
    # The variational answer puts the chain in the bulk of the posterior; empty components can still fill.
    start, kmeans_iterations = pruned_start(
        problem, k, variational_ascent(problem, k, fitting.covariance), fitting, workers, journal
    )
    burn_in = fitting.draws // 3
    with journal.timed("sampling"):
        sweeps, history = sample(
            problem, start.mixture(), weak_prior(problem, k), burn_in + fitting.draws, fitting
        )
        draws = aligned(sweeps[burn_in:])
        weights, means = (
            np.moveaxis(np.percentile(values, _INTERVAL, axis=0), 0, -1) for values in draws[:2]
        )
    early, late = np.array_split(history[burn_in:], 2)
    details = {
        "objective": "mean log-likelihood of each sweep",
        "iterations": {"kmeans": kmeans_iterations, "sampling": len(history)},
        "sample_size": problem.sample_size,
        "burn_in": burn_in,
        "draws_used": len(draws.weights),
        "credible_level": (_INTERVAL[1] - _INTERVAL[0]) / 100,
        "components": [
            {"weight_interval": weight, "mean_interval": mean}
            for weight, mean in zip(weights.tolist(), means.tolist(), strict=True)
        ],
    }
    settled = bool(abs(early.mean() - late.mean()) <= _SETTLED_DRIFT * (early.std() + late.std()) / 2)
    posterior = [values.mean(axis=0) for values in draws]
    return Mixture(
        posterior[0], posterior[1], posterior[2], np.arange(len(weights)), tuple(history), settled, details
    )


def sample(
    problem: Problem, mixture: Mixture, prior: Prior, sweeps: int, fitting: Fitting
) -> tuple[list[Mixture], list[float]]:
    """The occupied components after each sweep, and the mean log-likelihood before it."""
    rng, points = np.random.default_rng(fitting.seed), problem.points
    size = round(min(problem.sample_size, max(points.size, _MOST_SAMPLES_FROM_WEIGHTS)))
    running = np.cumsum(points.weights[: points.size], dtype=np.float64)
    ladder, planes = np.arange(size), np.zeros((len(points.axes), padded(size)), np.float32)
    kept, history = [], []
    for _ in range(sweeps):
        # Evenly spaced in weight: whole weights that sum to the sample size give back exactly the data,
        # and an image's effective sample passes over all of its pixels as the sweeps go by.
        picked = np.searchsorted(running[:-1], (ladder + rng.random()) * (running[-1] / size), "right")
        planes[:, :size] = points.planes[:, picked]
        soft = mixture.classify(planes, size, soft=True).soft[:, :size]
        labels = (np.cumsum(soft[:-2], axis=0) < rng.random(size, np.float32)).sum(axis=0)
        history.append(float(soft[-1].mean()))
        mixture, occupied = _draw_components(planes[:, :size], labels, prior, fitting.covariance, rng)
        floor_covariances(mixture.covariances, SHAPES[fitting.covariance], problem.noise**2)
        weights = mixture.weights[occupied]
        kept.append(
            replace(
                mixture,
                weights=weights / weights.sum(),
                means=mixture.means[occupied],
                covariances=mixture.covariances[occupied],
            )
        )
    return kept, history


def _draw_components(
    planes: Planes, labels: NDArray[np.intp], prior: Prior, covariance: str, rng: np.random.Generator
) -> tuple[Mixture, NDArray[np.bool_]]:
    """Draw every parameter from its conjugate posterior given the labels. Also returns which components have points."""
    k, channels = prior.slots, len(planes)
    offsets = np.vstack([np.ones(planes.shape[1]), planes - prior.centre[:, None]])
    products = (offsets[:, None] * offsets).reshape(-1, planes.shape[1])
    bins = labels * len(products) + np.arange(len(products))[:, None]
    sums = np.bincount(bins.ravel(), products.ravel(), k * len(products)).reshape(
        k, channels + 1, channels + 1
    )
    counts = sums[:, 0, 0]
    strengths = counts + prior.mean_strength
    centres = sums[:, 0, 1:] / strengths[:, None]
    scatters = sums[:, 1:, 1:] - centres[:, :, None] * sums[:, :1, 1:] + prior.scatter * np.eye(channels)
    roots = _draw_covariance_roots(scatters, counts, prior.freedom, covariance, rng)
    deviations = (roots @ rng.standard_normal((k, channels, 1)))[:, :, 0] / np.sqrt(strengths)[:, None]
    weights = rng.standard_gamma(counts + prior.concentration) + 1e-300
    covariances = roots @ roots.transpose(0, 2, 1)
    means = prior.centre + centres + deviations
    return Mixture(weights / weights.sum(), means, covariances, np.arange(k)), counts > 0


def _draw_covariance_roots(
    scatters: Doubles, counts: NDArray[Any], freedom: float, covariance: str, rng: np.random.Generator
) -> Doubles:
    """Square roots of inverse-Wishart draws (by Bartlett's decomposition), or of inverse-gamma variances."""
    k, channels = scatters.shape[:2]
    identity, freedoms = np.eye(channels), (counts + freedom)[:, None]
    if covariance == "full":
        bartlett = rng.standard_normal((k, channels, channels)) * np.tri(channels, k=-1)
        bartlett += np.sqrt(rng.chisquare(freedoms - np.arange(channels)) + 1e-12)[:, :, None] * identity
        roots: Doubles = np.linalg.cholesky(scatters) @ np.linalg.inv(bartlett).transpose(0, 2, 1)
        return roots
    squares = scatters.diagonal(axis1=1, axis2=2)
    if covariance == "spherical":
        squares, freedoms = squares.sum(axis=1, keepdims=True), freedoms * channels
    roots = np.sqrt(squares / (rng.chisquare(freedoms, squares.shape) + 1e-12))[:, :, None] * identity
    return roots


def aligned(sweeps: list[Mixture]) -> Draws:
    """The sweeps with the commonest number of components, each in the order of a reference.

    Labels may switch between sweeps. Each component is matched to the reference's nearest by Kullback-Leibler
    divergence, and a sweep in which that is not one to one is left out.
    """
    k = int(np.bincount([len(sweep.weights) for sweep in sweeps]).argmax())
    chosen = [(sweep.weights, sweep.means, sweep.covariances) for sweep in sweeps if len(sweep.weights) == k]
    draws = Draws(*map(np.array, zip(*chosen, strict=True)))
    matched = _match(draws, draws.means[len(chosen) // 2], draws.covariances[len(chosen) // 2])
    again = _match(draws, matched.means.mean(axis=0), matched.covariances.mean(axis=0))
    return again if len(again.weights) > len(matched.weights) else matched


def _match(draws: Draws, means: Doubles, covariances: Doubles) -> Draws:
    precisions = np.linalg.inv(covariances)
    divergences = []
    for mean, precision in zip(means, precisions, strict=True):
        offsets = draws.means - mean
        spreads = draws.covariances + offsets[..., :, None] * offsets[..., None, :]
        divergences.append((spreads * precision).sum(axis=(2, 3)) - np.linalg.slogdet(precision)[1])
    nearest = np.argmin(divergences, axis=0)
    sweeps = np.flatnonzero((np.sort(nearest, axis=1) == np.arange(len(means))).all(axis=1))
    order = np.argsort(nearest[sweeps], axis=1)
    return Draws(*(values[sweeps[:, None], order] for values in draws))
