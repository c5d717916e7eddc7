"""What a fitting method is given: the points, a small summary of them to search on, and the noise floor."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Doubles, Points, padded
from segment.base.workers import ONE_THREAD, Workers, part_count, spans
from segment.mixture.blending import Mixer, mix_evenly
from segment.mixture.cells import cell_points, finest_step, gridded

CELLS = 2048  # few enough for an iteration to take microseconds, enough to find the same optimum
_CELLS_PER_COMPONENT = 32
_WORK_PER_SPAN = 1 << 19  # points times components that repay handing them to a thread
_MOST_SPANS = 64
# The farthest points, up to this share of the weight, are outliers if under this share of the variance is left
# without them.
_STRAY_SHARE, _TRIMMED_SHARE = 0.002, 0.5
_WORK_PER_START = 20_000  # cells times components that repay starting a thread


@dataclass(frozen=True)
class Problem:
    points: Points
    cells: Points  # the same weight and moments in far fewer points; ``points`` itself if they are few
    contrast: float  # see ``contrast_of``
    noise: float  # least standard deviation of a component
    sample_size: float  # how many independent samples the points are worth
    starts: Doubles | None = None  # (k, D) centres that the user chose
    unit: float = 0.0  # a just visible difference, if the points are colours; only then is a fit robust
    mix: Mixer = mix_evenly
    merged_colors: int = 0  # how many distinct colours the points stand for, if they are cells

    def only(self, kept: NDArray[np.bool_]) -> "Problem":
        """With no weight in the other cells."""
        return replace(self, cells=self.cells._replace(weights=self.cells.weights * kept))

    def spans(self, components: int) -> list[slice]:
        """Pieces of the points for threads. They depend on the problem alone, and so do sums over them."""
        size = len(self.points.weights)
        pieces = part_count(size * components, _WORK_PER_SPAN, _MOST_SPANS)
        return spans(size, padded(-(-size // pieces)))

    def workers_for(self, components: int, workers: Workers) -> Workers:
        """Threads for trying several starts on the cells, unless they would be over before a new thread could start."""
        return (
            workers if workers.have_started or self.cells.size * components >= _WORK_PER_START else ONE_THREAD
        )


def pose(
    points: Points,
    components: int,
    noise: Callable[[float], float],
    sample_size: float,
    workers: Workers,
    starts: Doubles | None = None,
    cells: int = CELLS,
    step: float | None = None,
    magnitude: float | None = None,
) -> Problem:
    """Summarise points for a fit of up to ``components``, in about ``cells`` cells.

    ``noise`` gives the floor from the contrast. The grid's step is ``step``, if given, times a power of two.
    ``magnitude`` bounds the values, and spares a pass over them.
    """
    magnitude = magnitude or max(-float(points.planes.min()), float(points.planes.max()))
    limit = max(cells, _CELLS_PER_COMPONENT * components)
    moments = gridded(points, limit, step or finest_step(magnitude), workers).moments()
    summary = cell_points(moments, len(points.axes))
    # Outliers, or many channels, can leave too few cells to place the components.
    if summary.size < min(points.size, 2 * components):
        summary = points
    contrast = contrast_of(summary)
    least = max(magnitude * 1e-7, 1e-15)  # float32 cannot tell points apart any closer
    return Problem(points, summary, contrast, max(noise(contrast), least), sample_size, starts)


def record(history: list[float], objectives: Iterable[float], falling: bool = False) -> None:
    """Add the best objective so far for each iteration. Momentum, or rounding at the optimum, can lose ground."""
    best = min if falling else max
    for objective in objectives:
        history.append(best(history[-1], objective) if history else objective)


def contrast_of(points: Points) -> float:
    """The root mean square distance of the points from their mean, less a few strays such as hot pixels."""
    planes, weights = points.planes.astype(np.float64), points.weights.astype(np.float64)

    def squares(weights: Doubles) -> Doubles:
        offsets = planes - (planes * weights).sum(axis=1, keepdims=True) / weights.sum()
        return np.asarray((offsets * offsets).sum(axis=0))

    distances = squares(weights)
    whole = (distances * weights).sum() / points.mass
    if distances.max() * _STRAY_SHARE < whole * (1 - _TRIMMED_SHARE) / 2:  # No point is far enough to stray.
        return math.sqrt(whole + points.inner_variance)
    farthest, kept = np.argsort(-distances, kind="stable"), weights.copy()
    kept[farthest[: np.searchsorted(np.cumsum(weights[farthest]), _STRAY_SHARE * points.mass)]] = 0
    trimmed = (squares(kept) * kept).sum() / kept.sum()
    # Ordinary data lose little by trimming; a flat image with a spot has no other contrast.
    is_stray = 0 < trimmed < whole * _TRIMMED_SHARE
    return math.sqrt((trimmed if is_stray else whole) + points.inner_variance)
