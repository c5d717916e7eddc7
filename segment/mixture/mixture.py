"""The one form that every fitting method produces: Gaussian components, grouped into classes."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from segment.base.errors import InvalidValue
from segment.base.limits import LARGEST_VALUE, MAX_BANDS
from segment.base.planes import CHUNK, NO_COLUMNS, Bytes, Doubles, Planes, axes_of, padded, planes_of
from segment.base.workers import Workers, spans
from segment_kernels.classify import classify
from segment_kernels.gaussians import room_rows
from segment_kernels.lanes import WIDTH

_UNFAMILIAR_DEVIATIONS = 3.72  # a component's own points lie further out once in 10,000 times
_LABELLING_WORK = 1 << 20  # points times components


def familiar_distance(channels: int) -> float:
    """The squared Mahalanobis distance beyond which a point is unfamiliar (Wilson and Hilferty's quantile)."""
    variance = 2 / (9 * channels)
    return float(channels * (1 - variance + _UNFAMILIAR_DEVIATIONS * math.sqrt(variance)) ** 3)


def checked_points(points: ArrayLike) -> Doubles:
    """A user's points as a finite (N, D) array; (N,) counts as (N, 1)."""
    try:
        rows = np.asarray(points, np.float64)
    except (TypeError, ValueError):
        raise InvalidValue("points must be an (N, D) array of numbers") from None
    rows = rows[:, None] if rows.ndim == 1 else rows
    if rows.ndim != 2 or not len(rows) or not 1 <= rows.shape[1] <= MAX_BANDS:
        raise InvalidValue(f"points must have shape (N, 1 to {MAX_BANDS}) with N above 0, not {rows.shape}")
    if not (rows.min() >= -LARGEST_VALUE * 10 and rows.max() <= LARGEST_VALUE * 10):
        raise InvalidValue(f"points must be finite and within {LARGEST_VALUE * 10:g} of 0")
    return rows


class Prediction(NamedTuple):
    """What a mixture makes of N points."""

    labels: Bytes  # (N,)
    unfamiliar: Bytes  # (N,): 1 where far from every component
    soft: Planes  # (classes + 1, N rounded up): probabilities, then the log-likelihood; if asked for


class Blends(NamedTuple):
    """Further Gaussians for the colours along edges. Each counts for the class of its parent component."""

    weights: Doubles  # (B,), as multiples of the parent's
    means: Doubles  # (B, D)
    covariances: Doubles  # (B, D, D)
    parents: NDArray[np.int64]  # (B,), in rising order

    def of_components(self, kept: NDArray[np.intp]) -> "Blends | None":
        """Those of the components in ``kept``, which are numbered by their place in it."""
        parents, rows = np.nonzero(kept[:, None] == self.parents)
        return (
            Blends(self.weights[rows], self.means[rows], self.covariances[rows], parents)
            if len(rows)
            else None
        )


@dataclass(frozen=True, eq=False)
class Mixture:
    """K Gaussian components in D dimensions.

    ``owners`` (K,) gives each component's class. ``history`` is the best objective at each iteration: the mean
    squared error for K-means, which falls; otherwise a mean log-likelihood or its bound, which rises.
    ``details`` holds what the method found besides, as it appears in reports. A robust fit may have ``blends``.
    """

    weights: Doubles  # (K,)
    means: Doubles  # (K, D)
    covariances: Doubles  # (K, D, D)
    owners: NDArray[np.int64]
    history: tuple[float, ...] = ()
    converged: bool = True
    details: dict[str, Any] = field(default_factory=dict)
    notices: tuple[str, ...] = ()  # from ``fit_points``
    blends: Blends | None = None

    @classmethod
    def of_spheres(cls, means: NDArray[Any], variance: float) -> "Mixture":
        """Equal, spherical components, one class each: the nearest mean is the most probable."""
        k, channels = means.shape
        covariances = np.tile(variance * np.eye(channels), (k, 1, 1))
        return cls(np.full(k, 1 / k), means.astype(np.float64), covariances, np.arange(k))

    @classmethod
    def of_parts(cls, parts: Sequence["Mixture"], shares: Iterable[float], classes: ArrayLike) -> "Mixture":
        """Each part has that share of the weight, and all its components belong to that class."""
        return cls(
            np.concatenate([part.weights * share for part, share in zip(parts, shares, strict=True)]),
            np.concatenate([part.means for part in parts]),
            np.concatenate([part.covariances for part in parts]),
            np.repeat(np.asarray(classes, np.int64), [len(part.weights) for part in parts]),
        )

    @property
    def class_means(self) -> Doubles:
        members = (self.owners == np.arange(self.class_count)[:, None]) * self.weights
        return np.asarray(members @ self.means / members.sum(axis=1, keepdims=True))

    @cached_property
    def class_count(self) -> int:
        return int(self.owners.max()) + 1

    @cached_property
    def gaussians(self) -> tuple[Doubles, Doubles, Doubles, NDArray[np.int64]]:
        """The weights, means, covariances and owners of the components and then of the blends."""
        if (blends := self.blends) is None:
            return self.weights, self.means, self.covariances, self.owners
        weights = np.concatenate([self.weights, self.weights[blends.parents] * blends.weights])
        return (
            weights / weights.sum(),
            np.concatenate([self.means, blends.means]),
            np.concatenate([self.covariances, blends.covariances]),
            np.concatenate([self.owners, self.owners[blends.parents]]),
        )

    def predict(self, points: ArrayLike) -> NDArray[np.int64]:
        """The most probable class of each of the (N, D) points."""
        parts = self._classify_rows(points, soft=False)
        return np.concatenate([part.labels for part in parts], dtype=np.int64)

    def predict_proba(self, points: ArrayLike) -> Doubles:
        """(N, classes) probabilities."""
        parts = self._classify_rows(points, soft=True)
        return np.concatenate([part.soft[:-1, : len(part.labels)].T for part in parts], dtype=np.float64)

    def score(self, points: ArrayLike) -> float:
        """The mean log-likelihood of the (N, D) points, in nats."""
        parts = self._classify_rows(points, soft=True)
        likelihoods = np.concatenate([part.soft[-1, : len(part.labels)] for part in parts])
        return float(likelihoods.mean(dtype=np.float64))

    def classify(
        self,
        planes: Planes,
        size: int,
        soft: bool = False,
        min_confidence: float = 0.0,
        reach: float | None = None,
    ) -> Prediction:
        """Classify the first ``size`` points of planes. ``reach`` replaces the usual ``familiar_distance``."""
        classes = self.class_count
        labels, unfamiliar = np.empty((2, padded(size)), np.uint8)
        values = np.empty((classes + 1, padded(size)), np.float32) if soft else NO_COLUMNS
        reach = familiar_distance(len(planes)) if reach is None else reach
        components = (*self.gaussians, classes, len(self.weights))
        outputs = labels, unfamiliar, values
        classify(axes_of(planes), planes, *components, min_confidence, reach, *outputs, self.room())
        return Prediction(labels[:size], unfamiliar[:size], values)

    def room(self) -> Planes:
        """Scratch space for the kernel that classifies."""
        lanes = len(self.weights) + 2 * self.class_count
        return np.empty((room_rows(self.means.shape[1], len(self.gaussians[0]), lanes), WIDTH), np.float32)

    def classify_spans(
        self, planes_at: Callable[[slice], Planes], size: int, workers: Workers, min_confidence: float = 0.0
    ) -> Prediction:
        """Classify any number of points, in spans whose labelling is worth a thread."""
        labels, unfamiliar = np.empty((2, size), np.uint8)

        def fill(span: slice) -> None:
            found = self.classify(planes_at(span), span.stop - span.start, min_confidence=min_confidence)
            labels[span], unfamiliar[span] = found.labels, found.unfamiliar

        workers.map(fill, spans(size, padded(min(3 * CHUNK, _LABELLING_WORK // len(self.weights)))))
        return Prediction(labels, unfamiliar, NO_COLUMNS)

    def with_classes(self, order: NDArray[np.intp]) -> "Mixture":
        """Only the classes in ``order``, numbered by their place in it."""
        places = np.full(self.class_count, len(order))
        places[order] = np.arange(len(order))
        owners = places[self.owners]
        kept = np.argsort(owners, kind="stable")[: np.count_nonzero(owners < len(order))]
        details = dict(self.details)
        if "components" in details:
            details["components"] = [details["components"][index] for index in kept]
        return replace(
            self,
            weights=self.weights[kept] / self.weights[kept].sum(),
            means=self.means[kept],
            covariances=self.covariances[kept],
            owners=owners[kept],
            details=details,
            blends=self.blends and self.blends.of_components(kept),
        )

    def with_blends_apart(self) -> "Mixture":
        """A mixture that gives blended colours a label after those of the classes."""
        if self.blends is None:
            return self
        *parameters, _ = self.gaussians
        apart = self.class_count + np.arange(len(self.blends.parents))
        return Mixture(parameters[0], parameters[1], parameters[2], np.concatenate([self.owners, apart]))

    def shifted(self, offset: Doubles) -> "Mixture":
        """The same mixture moved by a (D,) offset."""
        details = dict(self.details)
        if "components" in details:
            details["components"] = [
                {**entry, "mean_interval": (entry["mean_interval"] + offset[:, None]).tolist()}
                for entry in details["components"]
            ]
        blends = self.blends and self.blends._replace(means=self.blends.means + offset)
        return replace(self, means=self.means + offset, details=details, blends=blends)

    def _classify_rows(self, points: ArrayLike, soft: bool) -> list[Prediction]:
        rows = checked_points(points)
        if rows.shape[1] != self.means.shape[1]:
            raise InvalidValue(
                f"the mixture has {self.means.shape[1]} dimensions, the points {rows.shape[1]}"
            )
        centre = np.average(self.means, axis=0, weights=self.weights)  # float32 is precise only near 0
        centred = self.shifted(-centre)
        return Workers().map(
            lambda span: centred.classify(planes_of(rows[span] - centre), span.stop - span.start, soft),
            spans(len(rows), CHUNK),
        )
