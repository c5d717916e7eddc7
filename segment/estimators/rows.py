"""An estimator's (N, D) rows as the kernels take them. Rows that are pixels become a colour histogram."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import assert_all_finite

from segment.base.errors import InvalidValue
from segment.base.limits import MAX_BANDS
from segment.base.planes import CHUNK, Doubles, Planes, Points, planes_of
from segment.base.workers import Workers, spans
from segment.color.pixels import BytePixels
from segment.mixture.kmeans import starting_centres
from segment.mixture.problem import CELLS, Problem, pose
from segment_kernels.conversions import narrow

_FEW_ROWS = 8 * CELLS  # Up to this many rows are fitted directly, without first grouping them into cells.
_COLOR_CELLS, _COLOR_STEP = 4 * CELLS, 4.0  # fine enough to leave few iterations for the colours
_MOST_LOST_IN_CELLS = 0.02  # of the variance; with many features or outliers, cells would blur the clusters
_LEAST_INDEPENDENCE = 1e-4  # Features are collinear if their correlation matrix has a smaller eigenvalue.
_PROBED_ROWS = 256  # So many rows tell what kind of data X is. More would slow small calls.
# float32 has seven digits. Rows whose range is over this many times their detail go to float64, which is slower.
_MOST_REACH = 1e4
_LARGEST = 1e150  # squares must fit float64
_CELL_SHARE = 0.75  # The cells get at most this share of max_iter, which leaves the rest for the points.


class Scaling(NamedTuple):
    """The kernels work in float32, on ``(values - origin) / unit``. Both are (D,)."""

    origin: Doubles
    unit: Doubles

    def inward(self, values: NDArray[Any]) -> Doubles:
        return np.asarray((values - self.origin) / self.unit)

    def outward(self, values: NDArray[Any]) -> Doubles:
        return np.asarray(values * self.unit + self.origin)


class Rows:
    """The checked X of one call."""

    def __init__(self, values: NDArray[Any]) -> None:
        if values.shape[1] > MAX_BANDS:
            raise InvalidValue(
                f"X has {values.shape[1]} features, and the limit is {MAX_BANDS}; reduce them, as with PCA, "
                "or use scikit-learn's own estimator"
            )
        self.values, self.workers = values, Workers()
        self._pixels: BytePixels | None = None
        self._levels = 1.0  # 8-bit levels in one unit of the values
        if values.shape[1] in (1, 3) and len(values) > _FEW_ROWS:
            self._find_pixels()
        is_pixels = self._pixels is not None
        self._bounds = np.array([0, 255 / self._levels] if is_pixels else [values.min(), values.max()], float)
        if not np.abs(self._bounds).max() < _LARGEST:
            assert_all_finite(values, input_name="X")
            raise InvalidValue(f"X must be within {_LARGEST:g} of 0")

    def columns(self, span: slice = slice(None)) -> Doubles:
        """The (D, N) values in float64."""
        return np.array(self.values[span].T, np.float64, order="C")

    def need_doubles(self) -> bool:
        """Whether some rows are so far from the rest that float32 would blur those."""
        if self._pixels is not None:
            return False
        probe = self.columns(slice(None, None, -(-len(self.values) // _PROBED_ROWS)))
        # Each feature's width, if its gaps were all of the usual size. Two values do not say what is usual.
        gaps = [np.sort(np.diff(np.unique(column))) for column in probe]
        widths = np.array([len(some) * some[(len(some) - 1) // 2] if len(some) > 1 else 0 for some in gaps])
        return self.reach_beyond(probe.T[:1], np.where(widths > 0, widths, widths.max() or np.inf))

    def reach_beyond(self, centres: NDArray[Any], detail: NDArray[Any] | float) -> bool:
        """Whether float32 would lose that detail, over the range of the rows and the centres."""

        def is_lost(extremes: NDArray[Any]) -> bool:
            return bool((np.ptp(np.vstack([extremes, centres]), axis=0) > _MOST_REACH * detail).any())

        # The bounds of all the features together are known already, and settle most cases.
        if not is_lost(np.outer(self._bounds, np.ones(centres.shape[1]))):
            return False
        return is_lost(np.array([self.values.min(axis=0), self.values.max(axis=0)], float))

    def as_problem(
        self, weights: Doubles | None, components: int, isotropic: bool, least_unit: float = 0.0
    ) -> tuple[Problem, Scaling]:
        """The rows to fit. The scaling has one unit for all features if it is to be ``isotropic``."""
        if self._pixels is not None and weights is None:
            points = self._pixels.histogram(self.workers).points("rgb", self.workers)
            scaling = self._pixel_scaling()
            step = _COLOR_STEP if points.size > _FEW_ROWS else 1.0
        else:
            values, shares = self.values, np.ones(len(self.values)) if weights is None else weights
            if not shares.all():
                values, shares = values[shares > 0], shares[shares > 0]
            shares = shares / shares.max()
            columns = np.array(values.T, np.float64, order="C")
            origin = np.einsum("dn,n->d", columns, shares) / shares.sum()
            columns -= origin[:, None]
            spread = np.sqrt(np.einsum("dn,dn,n->d", columns, columns, shares) / shares.sum())
            spread[columns.min(axis=1) == columns.max(axis=1)] = 0
            spread = np.maximum(spread, least_unit)
            widest = spread.max() or 1.0
            scaling = Scaling(origin, _power_of_two(np.where(isotropic | (spread == 0), widest, spread)))
            columns /= scaling.unit[:, None]
            points = Points.from_rows(columns.T, shares)
            step = None
        cells = _FEW_ROWS if self._pixels is None else _COLOR_CELLS
        problem = pose(points, components, lambda _: 0.0, points.mass, self.workers, None, cells, step)
        if problem.cells.inner_variance > _MOST_LOST_IN_CELLS * problem.contrast**2:
            problem = replace(problem, cells=points)
        return problem, scaling

    def principal_axes_if_collinear(self) -> Doubles | None:
        """The principal axes, as columns, if some features all but follow from the others.

        Along the features' own axes, float32 would then lose the small variance beside the large ones.
        """
        if self._pixels is not None:
            return None
        probe = self.values[:: -(-len(self.values) // _FEW_ROWS)].astype(np.float64)
        covariance = np.atleast_2d(np.cov(probe.T))
        varying = np.flatnonzero(covariance.diagonal())
        deviations = np.sqrt(covariance.diagonal()[varying])
        correlation = covariance[np.ix_(varying, varying)] / deviations / deviations[:, None]
        if (np.linalg.eigvalsh(correlation) > _LEAST_INDEPENDENCE).all():
            return None
        return np.asarray(np.linalg.eigh(covariance).eigenvectors, np.float64)

    def scaling_about(self, centres: NDArray[Any], spread: NDArray[Any] | float) -> Scaling:
        """A scaling in which to evaluate the rows under a model with those centres and that spread."""
        if self._pixels is not None:
            return self._pixel_scaling()
        origin = np.median(centres.astype(np.float64), axis=0)
        return Scaling(origin, _power_of_two(np.broadcast_to(spread, origin.shape)))

    def each_chunk(self, scaling: Scaling, use: Callable[[slice, Planes], None]) -> None:
        """Call ``use`` on threads with each span of rows and its planes, in a scaling from ``scaling_about``."""

        def visit(span: slice) -> None:
            pixels = self._pixels
            use(span, planes_of(scaling.inward(self.values[span])) if pixels is None else pixels.planes(span))

        self.workers.map(visit, spans(len(self.values), CHUNK))

    def _pixel_scaling(self) -> Scaling:
        features = self.values.shape[1]
        return Scaling(np.zeros(features), np.full(features, 1 / self._levels))

    def _find_pixels(self) -> None:
        """Pack the rows as pixels if they are bytes, or floats that are all whole or all in 255ths.

        A few rows are tried first, which rules out most other data.
        """
        values = stored = self.values
        if values.dtype != np.uint8:
            probe = values[:: len(values) // _PROBED_ROWS]
            stored = np.empty(values.shape, np.uint8)
            self._levels = 255.0 if probe.max() <= 1 else 1.0

            def are_bytes(rows: NDArray[Any], target: NDArray[np.uint8]) -> bool:
                with np.errstate(over="ignore"):
                    flat = np.ascontiguousarray(rows, np.float32).reshape(-1)
                return bool(narrow(flat, self._levels, target.reshape(-1)))

            if not are_bytes(probe, stored[: len(probe)]):
                return
            chunks = spans(len(values), CHUNK)
            if not all(self.workers.map(lambda span: are_bytes(values[span], stored[span]), chunks)):
                return
            if not stored.any():  # perhaps only too small for float32
                return
        self._pixels = BytePixels.packed(stored[None], values.shape[1], self.workers)


def drawn_centres(problem: Problem, k: int, spread_out: bool, random: np.random.RandomState) -> Planes:
    """k centres by greedy k-means++, or else by weight alone. If too few points differ, some are repeated."""
    draws = random.random_sample((k, 2 + int(math.log(k)) if spread_out else 1))
    centres = starting_centres(problem, k, draws, spread_out)
    return np.resize(centres, (k, centres.shape[1]))


def stages(problem: Problem, max_iter: int, is_start_given: bool) -> Iterator[tuple[Points, int]]:
    """The points to iterate on in turn, each with the iteration at which to leave them at the latest.

    Many points begin on their cells, unless the user chose the start and so may expect the very same path.
    """
    if not is_start_given and problem.points.size > _FEW_ROWS and problem.cells is not problem.points:
        yield problem.cells, min(int(max_iter * _CELL_SHARE), max_iter - 2)
    yield problem.points, max_iter


def pieces(problem: Problem, points: Points, components: int) -> list[slice]:
    """The spans in which threads share one iteration."""
    return problem.spans(components) if points is problem.points else [slice(0, len(points.weights))]


def _power_of_two(values: NDArray[Any]) -> Doubles:
    """The next power of two above each value. Dividing by one is exact."""
    return np.asarray(np.ldexp(1.0, np.frexp(values)[1]))
