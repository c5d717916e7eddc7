"""``GaussianMixture``, with scikit-learn's parameters, stopping rule and attributes."""

import math
import time
import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from segment.base.errors import InvalidValue
from segment.base.limits import MAX_CLASSES
from segment.base.planes import Doubles, Planes
from segment.estimators import double
from segment.estimators.arguments import (
    check_choice,
    check_numbers,
    checked_array,
    checked_rows,
    checked_weights,
    float_type,
)
from segment.estimators.rows import Rows, Scaling
from segment.estimators.textbook import EmResult, Gaussians, TextbookEM
from segment.mixture.mixture import Mixture


class GaussianMixture(DensityMixin, BaseEstimator):  # type: ignore[misc]
    """A Gaussian mixture of up to 16 features, in place of ``sklearn.mixture.GaussianMixture``.

    Parameters
    ----------
    n_components : int
        At most 254.
    covariance_type : "full", "tied", "diag" or "spherical"
        For K components and D features, covariances and precisions are (K, D, D), (D, D), (K, D) or (K,).
    tol : float
        Stop when the mean log-likelihood changes by less than this.
    reg_covar : float
        Added to every variance.
    max_iter : int
        Most iterations from each start.
    n_init : int
        Starts to try; the likeliest fit wins.
    init_params : "kmeans", "k-means++", "random" or "random_from_data"
        Start from clusters, from rows that lie far apart, from random shares of each row, or from any rows.
    weights_init, means_init, precisions_init : arrays, optional
        Each replaces that part of the start.
    random_state : int, RandomState or None
        For the starts and for ``sample``.
    warm_start : bool
        Go on from the last fit.
    verbose, verbose_interval : int
        1 prints each start and every so many iterations; 2 adds the time and the gain.

    Attributes
    ----------
    weights_, means_, covariances_, precisions_, precisions_cholesky_
        As in scikit-learn. The methods read ``weights_``, ``means_`` and ``precisions_cholesky_``.
    converged_, n_iter_, lower_bound_, lower_bounds_, n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> mixture = GaussianMixture(2, means_init=[[0], [9]]).fit([[0], [1], [10], [12]])
    >>> mixture.means_.round(2).tolist(), mixture.predict([[2], [9]]).tolist()
    ([[0.5], [11.0]], [0, 1])
    """

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: str = "full",
        tol: float = 1e-3,
        reg_covar: float = 1e-6,
        max_iter: int = 100,
        n_init: int = 1,
        init_params: str = "kmeans",
        weights_init: ArrayLike | None = None,
        means_init: ArrayLike | None = None,
        precisions_init: ArrayLike | None = None,
        random_state: int | np.random.RandomState | None = None,
        warm_start: bool = False,
        verbose: int = 0,
        verbose_interval: int = 10,
    ) -> None:
        self.n_components, self.covariance_type, self.reg_covar = n_components, covariance_type, reg_covar
        self.tol, self.max_iter, self.n_init, self.init_params = tol, max_iter, n_init, init_params
        self.weights_init, self.means_init, self.precisions_init = weights_init, means_init, precisions_init
        self.random_state, self.warm_start = random_state, warm_start
        self.verbose, self.verbose_interval = verbose, verbose_interval

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the mixture by EM. A weight counts as that many copies of its row."""
        self._fit(X, sample_weight)
        return self

    def fit_predict(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> NDArray[np.int64]:
        """Fit, and return each row's most probable component."""
        return self._labels(self._fit(X, sample_weight))

    def predict(self, X: ArrayLike) -> NDArray[np.int64]:
        """Each row's most probable component."""
        return self._labels(Rows(checked_rows(self, X, fitting=False)))

    def predict_proba(self, X: ArrayLike) -> NDArray[Any]:
        """(n_samples, n_components): the components' probabilities."""
        return self._posterior_or_likelihood(X, likelihoods=False)

    def score_samples(self, X: ArrayLike) -> NDArray[Any]:
        """Each row's log-likelihood."""
        return self._posterior_or_likelihood(X, likelihoods=True)

    def score(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """The rows' mean log-likelihood."""
        likelihoods = self.score_samples(X).astype(np.float64, copy=False)
        return float(np.average(likelihoods, weights=checked_weights(sample_weight, len(likelihoods))))

    def bic(self, X: ArrayLike) -> float:
        """The Bayesian information criterion on X; lower is better."""
        likelihoods = self.score_samples(X)
        return self._n_parameters() * math.log(len(likelihoods)) - 2 * float(likelihoods.sum(dtype=float))

    def aic(self, X: ArrayLike) -> float:
        """Akaike's information criterion on X; lower is better."""
        return -2 * float(self.score_samples(X).sum(dtype=float)) + 2 * self._n_parameters()

    def sample(self, n_samples: int = 1) -> tuple[NDArray[Any], NDArray[np.int64]]:
        """Random rows, and the component of each, in rising order."""
        check_is_fitted(self)
        if n_samples < 1:
            raise InvalidValue(f"n_samples must be 1 or more, not {n_samples}")
        random, (weights, means, covariances) = check_random_state(self.random_state), self._gaussians()
        counts = random.multinomial(n_samples, weights / weights.sum())
        rows = [random.multivariate_normal(*drawn) for drawn in zip(means, covariances, counts, strict=True)]
        return np.vstack(rows).astype(float_type(self.means_)), np.repeat(np.arange(len(counts)), counts)

    def _fit(self, X: ArrayLike, sample_weight: ArrayLike | None) -> Rows:
        self._check_parameters()
        k, is_warm = self.n_components, self.warm_start and hasattr(self, "converged_")
        values = checked_rows(self, X, fitting=not is_warm, least=2)
        if len(values) < k:
            raise InvalidValue(f"Expected n_samples >= n_components, but they are {len(values)} and {k}")
        if is_warm and (len(self.weights_), self._fitted_type) != (k, self.covariance_type):
            raise InvalidValue("with warm_start, n_components and covariance_type must stay as they were")
        given = self._gaussians()._asdict() if is_warm else self._given_start(values.shape[1])
        weights = checked_weights(sample_weight, len(values))
        rows, random = Rows(values), check_random_state(self.random_state)
        em, axes = self._em_for(rows, weights)

        def run(number: int) -> EmResult:
            began = time.perf_counter()

            def report(iteration: int, change: float) -> None:
                if self.verbose and iteration % self.verbose_interval == 0:
                    detail = f"\t{time.perf_counter() - began:.5f} s\tchange {change:.5f}"
                    print(f"  Iteration {iteration}{detail if self.verbose > 1 else ''}")

            if self.verbose:
                print(f"Initialization {number}")
            drawn = {} if len(given) == 3 else em.start(k, self.init_params, random).along(axes.T)._asdict()
            earlier = self.lower_bound_ if is_warm else -math.inf
            start = Gaussians(**drawn | given).along(axes)
            fitted = em.run(start, "means" in given, self.tol, self.max_iter, earlier, report)
            if self.verbose:
                print(f"Initialization {'converged' if fitted.converged else 'did not converge'}.")
            return fitted

        best = max(map(run, range(1 if is_warm else self.n_init)), key=lambda fitted: fitted.bounds[-1:])
        self._set_attributes(best._replace(gaussians=best.gaussians.along(axes.T)), float_type(values))
        if not best.converged and self.max_iter:
            warnings.warn(
                f"The best start did not converge in {self.max_iter} iterations; raise max_iter or tol",
                ConvergenceWarning,
                stacklevel=3,
            )
        return rows

    def _em_for(self, rows: Rows, weights: Doubles | None) -> tuple[TextbookEM | double.DoubleEM, Doubles]:
        """The EM, and the axes along which it sees the rows."""
        values, kind, axes = rows.values, self.covariance_type, np.eye(rows.values.shape[1])
        if rows.need_doubles():
            weights = np.ones(len(values)) if weights is None else weights
            return double.DoubleEM(rows.columns(), weights, kind, self.reg_covar), axes
        # Full and tied fits are unchanged by rotation, so nearly collinear features are fitted on principal axes.
        found = rows.principal_axes_if_collinear() if kind in ("full", "tied") else None
        rotated, axes = (rows, axes) if found is None else (Rows(values @ found), found)
        problem, scaling = rotated.as_problem(
            weights, self.n_components, kind == "spherical", math.sqrt(self.reg_covar)
        )
        return TextbookEM(problem, scaling, kind, self.reg_covar, rows.workers), axes

    def _check_parameters(self) -> None:
        check_numbers(self, int, n_components=1, max_iter=0, n_init=1, verbose=0, verbose_interval=1)
        check_numbers(self, float, tol=0, reg_covar=0)
        check_choice(self, "covariance_type", ("full", "tied", "diag", "spherical"))
        check_choice(self, "init_params", ("kmeans", "k-means++", "random", "random_from_data"))
        check_choice(self, "warm_start", (True, False))
        if self.n_components > MAX_CLASSES:
            raise InvalidValue(f"n_components is {self.n_components}, and the limit is {MAX_CLASSES}")

    def _given_start(self, features: int) -> dict[str, Doubles]:
        """The parts of ``Gaussians`` that the user chose."""
        k, given = self.n_components, {}
        if self.weights_init is not None:
            weights = given["weights"] = checked_array(self.weights_init, "weights_init", (k,))
            if weights.min() < 0 or abs(weights.sum() - 1) > 1e-6:
                raise InvalidValue("weights_init must be 0 or more, and sum to 1")
        if self.means_init is not None:
            given["means"] = checked_array(self.means_init, "means_init", (k, features))
        if self.precisions_init is not None:
            shape = self._packed(np.empty((k, features, features))).shape
            precisions = self._matrices(
                checked_array(self.precisions_init, "precisions_init", shape), k, features
            )
            if not np.allclose(precisions, precisions.mT) or np.linalg.eigvalsh(precisions).min() <= 0:
                raise InvalidValue("precisions_init must be symmetric and positive-definite")
            given["covariances"] = np.linalg.inv(precisions).astype(np.float64)
        return given

    def _set_attributes(self, fitted: EmResult, dtype: type) -> None:
        weights, means, covariances = fitted.gaussians
        factors = np.triu(np.linalg.inv(np.linalg.cholesky(covariances)).mT)
        self.weights_: NDArray[Any] = weights.astype(dtype)
        self.means_: NDArray[Any] = means.astype(dtype)
        self.covariances_: NDArray[Any] = self._packed(covariances).astype(dtype)
        self.precisions_: NDArray[Any] = self._packed(factors @ factors.mT).astype(dtype)
        self.precisions_cholesky_: NDArray[Any] = self._packed(factors).astype(dtype)
        self.converged_, self.lower_bounds_ = fitted.converged, fitted.bounds
        self.n_iter_ = len(fitted.bounds)
        self.lower_bound_: float = fitted.bounds[-1] if fitted.bounds else -math.inf
        self._fitted_type: str = self.covariance_type

    def _packed(self, matrices: Doubles) -> Doubles:
        """(K, D, D) matrices in the shape of the covariance type."""
        diagonals = np.diagonal(matrices, axis1=1, axis2=2)
        forms = {"full": matrices, "tied": matrices[0], "diag": diagonals, "spherical": diagonals[:, 0]}
        return np.asarray(forms[self.covariance_type])

    def _matrices(self, packed: NDArray[Any], k: int, features: int) -> Doubles:
        """The reverse of ``_packed``."""
        if self.covariance_type in ("diag", "spherical"):
            packed = packed.reshape(k, -1, 1) * np.eye(features)
        return np.broadcast_to(packed, (k, features, features)).astype(np.float64)

    def _gaussians(self) -> Gaussians:
        roots = np.linalg.inv(self._matrices(self.precisions_cholesky_, *self.means_.shape))
        return Gaussians(self.weights_.astype(np.float64), self.means_.astype(np.float64), roots.mT @ roots)

    def _n_parameters(self) -> int:
        k, features = self.means_.shape
        triangle = features * (features + 1) // 2
        shapes = {"full": k * triangle, "tied": triangle, "diag": k * features, "spherical": k}
        return int(shapes[self.covariance_type] + k * features + k - 1)

    def _needs_doubles(self, rows: Rows, gaussians: Gaussians) -> bool:
        # The median, because a component that has collapsed on one value is narrow without having any detail.
        variances = np.sort(gaussians.covariances.diagonal(axis1=1, axis2=2), axis=0)
        return rows.reach_beyond(gaussians.means, np.sqrt(variances[(len(variances) - 1) // 2]))

    def _mixture_for(self, rows: Rows, gaussians: Gaussians) -> tuple[Mixture, Scaling]:
        deviations = np.sqrt(np.diagonal(gaussians.covariances, axis1=1, axis2=2).max(axis=0))
        scaling = rows.scaling_about(gaussians.means, deviations)
        weights, means, covariances = gaussians.into(scaling)
        weights = np.maximum(weights, np.finfo(np.float64).tiny)
        return Mixture(weights, means, np.ascontiguousarray(covariances), np.arange(len(weights))), scaling

    def _labels(self, rows: Rows) -> NDArray[np.int64]:
        if self._needs_doubles(rows, gaussians := self._gaussians()):
            return np.asarray(double.e_step(rows.columns(), gaussians)[0].argmax(axis=0))
        (mixture, scaling), labels = self._mixture_for(rows, gaussians), np.empty(len(rows.values), np.int64)

        def label(span: slice, planes: Planes) -> None:
            labels[span] = mixture.classify(planes, span.stop - span.start).labels

        rows.each_chunk(scaling, label)
        return labels

    def _posterior_or_likelihood(self, X: ArrayLike, likelihoods: bool) -> NDArray[Any]:
        rows = Rows(checked_rows(self, X, fitting=False))
        if self._needs_doubles(rows, gaussians := self._gaussians()):
            shares, logs = double.e_step(rows.columns(), gaussians)
            return np.ascontiguousarray(logs if likelihoods else shares.T, float_type(rows.values))
        (mixture, scaling), size = self._mixture_for(rows, gaussians), len(rows.values)
        found: NDArray[Any] = np.empty(
            size if likelihoods else (size, len(self.weights_)), float_type(rows.values)
        )

        def fill(span: slice, planes: Planes) -> None:
            count = span.stop - span.start
            soft = mixture.classify(planes, count, soft=True).soft[:, :count]
            if likelihoods:
                found[span] = soft[-1] - np.log(scaling.unit).sum()
            else:  # they must sum to 1 in float64 too, as NumPy's random choices demand
                found[span] = (soft[:-1] / soft[:-1].sum(axis=0, dtype=np.float64)).T

        rows.each_chunk(scaling, fill)
        return found
