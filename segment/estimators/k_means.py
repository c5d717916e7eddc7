"""``KMeans``, with scikit-learn's parameters, stopping rule and attributes."""

import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from segment.base.errors import InvalidValue
from segment.base.limits import MAX_CLASSES
from segment.base.planes import Doubles, Planes, Points
from segment.base.workers import Workers, spans
from segment.estimators import double
from segment.estimators.arguments import (
    check_choice,
    check_numbers,
    checked_array,
    checked_rows,
    checked_weights,
    float_type,
)
from segment.estimators.rows import Rows, drawn_centres, pieces, stages
from segment.mixture.kmeans import Clustering, lloyd_steps
from segment.mixture.mixture import Mixture
from segment.mixture.problem import Problem

_RANDOM_STARTS = 10  # This is what n_init="auto" means in scikit-learn.
_CENTRES_AT_ONCE = 64  # bounds the memory for the distances between centres


class _Run(NamedTuple):
    centres: Doubles
    inertia: float
    iterations: int
    occupied: int  # the clusters that have points


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """K-means of up to 16 features, in place of ``sklearn.cluster.KMeans``.

    Parameters
    ----------
    n_clusters : int
    init : "k-means++", "random", (n_clusters, n_features) array or callable
        A callable gets ``(X, n_clusters, random_state=...)`` and returns such an array.
    n_init : int or "auto"
        Starts to try; the least inertia wins. "auto" is 10 for "random" or a callable, and otherwise 1.
    max_iter : int
        Most iterations from each start.
    tol : float
        Stop when the centres' squared moves add up to no more than this times the features' mean variance.
    verbose : int
        Print the inertia at each iteration.
    random_state : int, RandomState or None
    copy_x : bool
        Whether X must stay as it is. It always does.
    algorithm : "lloyd" or "elkan"
        They are two ways to the same iterations, and one kernel computes both.

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, n_iter_, n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> KMeans(2, init=[[0], [9]]).fit([[0], [1], [10], [12]]).cluster_centers_.tolist()
    [[0.5], [11.0]]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: int | np.random.RandomState | None = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
    ) -> None:
        self.n_clusters, self.init, self.n_init = n_clusters, init, n_init
        self.max_iter, self.tol, self.verbose = max_iter, tol, verbose
        self.random_state, self.copy_x, self.algorithm = random_state, copy_x, algorithm

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the centres. A weight counts as that many copies of its row."""
        starts = self._start_count()
        values = checked_rows(self, X, fitting=True)
        if len(values) < self.n_clusters:
            raise InvalidValue(f"n_samples={len(values)} should be >= n_clusters={self.n_clusters}")
        weights, rows = checked_weights(sample_weight, len(values)), Rows(values)
        runs = self._double_runs if rows.need_doubles() else self._runs
        best = min(
            runs(rows, weights, starts, check_random_state(self.random_state)), key=lambda run: run.inertia
        )
        self.cluster_centers_: NDArray[Any] = best.centres.astype(float_type(values))
        self.inertia_, self.n_iter_ = best.inertia, best.iterations
        self.labels_, self._n_features_out = self._nearest(rows), self.n_clusters
        if best.occupied < self.n_clusters:
            warnings.warn(
                f"Number of distinct clusters ({best.occupied}) is under n_clusters ({self.n_clusters}); "
                "X may have too few different rows",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def fit_predict(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> NDArray[np.int32]:
        """Fit, and return ``labels_``."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def predict(self, X: ArrayLike) -> NDArray[np.int32]:
        """The nearest centre to each row."""
        return self._nearest(Rows(checked_rows(self, X, fitting=False)))

    def transform(self, X: ArrayLike) -> NDArray[Any]:
        """(n_samples, n_clusters): the distances to the centres."""
        rows = Rows(checked_rows(self, X, fitting=False))
        distances: NDArray[Any] = np.empty((len(rows.values), self._n_features_out), float_type(rows.values))

        def fill(span: slice) -> None:
            columns = rows.columns(span)
            for label, centre in enumerate(self.cluster_centers_):
                distances[span, label] = np.sqrt(double.squared_distances(columns, centre))

        rows.workers.map(fill, spans(len(distances), 1 << 13))
        return distances

    def score(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the weighted sum of the rows' squared distances to their nearest centres."""
        rows = Rows(checked_rows(self, X, fitting=False))
        weights = checked_weights(sample_weight, len(rows.values))
        offsets = np.subtract(rows.values, self.cluster_centers_[self._nearest(rows)], dtype=np.float64)
        squares = np.einsum("nd,nd->n", offsets, offsets)
        return -float(squares.sum() if weights is None else (squares * weights).sum())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _start_count(self) -> int:
        """Check the parameters, and return how many starts they ask for."""
        check_numbers(self, int, n_clusters=1, max_iter=1, verbose=0)
        check_numbers(self, float, tol=0)
        check_choice(self, "algorithm", ("lloyd", "elkan"))
        check_choice(self, "copy_x", (True, False))
        if is_named := isinstance(self.init, str):
            check_choice(self, "init", ("k-means++", "random"))
        if isinstance(self.n_init, str):
            check_choice(self, "n_init", ("auto",))
            return _RANDOM_STARTS if callable(self.init) or (is_named and self.init == "random") else 1
        check_numbers(self, int, n_init=1)
        if self.n_init > 1 and not is_named and not callable(self.init):
            warnings.warn("init lists the centres, so there is one start only", RuntimeWarning, stacklevel=3)
            return 1
        return self.n_init

    def _runs(
        self, rows: Rows, weights: Doubles | None, starts: int, random: np.random.RandomState
    ) -> Iterator[_Run]:
        problem, scaling = rows.as_problem(weights, self.n_clusters, isotropic=True)
        inertia_unit = float(scaling.unit[0] ** 2 * (len(rows.values) if weights is None else weights.sum()))
        for _ in range(starts):
            start: NDArray[Any] = (
                drawn_centres(problem, self.n_clusters, self.init == "k-means++", random)
                if isinstance(self.init, str)
                else scaling.inward(self._given_start(rows.values, random))
            )
            run = self._run(problem, start, inertia_unit, rows.workers)
            yield run._replace(centres=scaling.outward(run.centres))

    def _double_runs(
        self, rows: Rows, weights: Doubles | None, starts: int, random: np.random.RandomState
    ) -> Iterator[_Run]:
        columns, weights = rows.columns(), np.ones(len(rows.values)) if weights is None else weights
        for _ in range(starts):
            start = (
                double.drawn_centres(columns, weights, self.n_clusters, self.init == "k-means++", random)
                if isinstance(self.init, str)
                else self._given_start(rows.values, random)
            )
            centres, iterations = double.lloyd(columns, weights, start, self.tol, self.max_iter)
            labels, squares = double.nearest(columns, centres)
            yield _Run(centres, float(weights @ squares), iterations, len(np.unique(labels[weights > 0])))

    def _given_start(self, values: NDArray[Any], random: np.random.RandomState) -> Doubles:
        given = self.init
        if callable(given):
            given = given(values.astype(float_type(values)), self.n_clusters, random_state=random)
        return checked_array(given, "init", (self.n_clusters, values.shape[1]))

    def _run(self, problem: Problem, start: NDArray[Any], inertia_unit: float, workers: Workers) -> _Run:
        def lloyd_step(points: Points, centres: Doubles) -> tuple[Doubles, Doubles, float]:
            """The means of the points nearest each centre, their weights, and the centres' error."""
            sums = np.column_stack([np.ones(len(centres)), centres])

            def step(span: slice) -> Clustering:
                return lloyd_steps(points, span, centres.astype(np.float32), sums, 0.0, 1)

            parts = workers.map(step, pieces(problem, points, len(centres) // 2))
            sums = np.add.reduce([part.sums for part in parts])
            error = sum(float(part.errors[0]) for part in parts) / points.mass + points.inner_variance
            means = np.divide(sums[:, 1:], sums[:, :1], out=centres.copy(), where=sums[:, :1] > 0)
            if error > 0 and not sums[:, 0].all():  # the kernel moves an empty cluster to the worst point
                moved = lloyd_steps(points, slice(0, 0), means.astype(np.float32), sums, 0.0, 1).centres
                means = np.where(sums[:, :1] > 0, means, moved)
            return means, sums[:, 0], error

        cells, centres, done = problem.cells, start.astype(np.float64), 0
        offsets = cells.rows - np.average(cells.rows, axis=0, weights=cells.weights[: cells.size])
        variance = (np.square(offsets).sum(axis=1) * cells.weights[: cells.size]).sum() / cells.mass
        least_move = self.tol * (variance + cells.inner_variance) / len(cells.axes)
        for points, last in stages(problem, self.max_iter, not isinstance(self.init, str)):
            error = np.inf
            while done < last:
                before, earlier_error, done = centres, error, done + 1
                centres, _, error = lloyd_step(points, centres)
                if self.verbose:
                    print(f"Iteration {done - 1}, inertia {error * inertia_unit}.")
                # Once no label changes, only rounding moves the centres, and the error stops falling.
                if np.square(centres - before).sum() <= least_move or error >= earlier_error:
                    break
        _, masses, error = lloyd_step(problem.points, centres)
        return _Run(centres, error * inertia_unit, done, int(np.count_nonzero(masses)))

    def _nearest(self, rows: Rows) -> NDArray[np.int32]:
        given = self.cluster_centers_.astype(np.float64)
        gaps = (np.abs(given[some, None] - given).max(axis=2) for some in spans(len(given), _CENTRES_AT_ONCE))
        if rows.reach_beyond(given, min(gap.min(where=gap > 0, initial=np.inf) for gap in gaps)):
            return double.nearest(rows.columns(), given)[0]
        scaling = rows.scaling_about(given, float(np.ptp(given, axis=0).max()) or 1.0)
        centres, labels = scaling.inward(given), np.empty(len(rows.values), np.int32)
        # The kernel's labels are bytes, so more centres than that are searched in groups.
        # With a tiny variance, the distance outweighs the log-density's constant, which would round it away.
        groups = [
            (group.start, Mixture.of_spheres(centres[group], 1e-12))
            for group in spans(len(centres), MAX_CLASSES)
        ]

        def label(span: slice, planes: Planes) -> None:
            size = span.stop - span.start
            found = [np.int32(first) + mixture.classify(planes, size).labels for first, mixture in groups]
            if len(found) > 1:
                squares = [np.square(planes[:, :size] - centres.T[:, some]).sum(axis=0) for some in found]
                found = [np.array(found)[np.argmin(squares, axis=0), np.arange(size)]]
            labels[span] = found[0]

        rows.each_chunk(scaling, label)
        return labels
