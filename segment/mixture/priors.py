"""The weak, conjugate prior that ``bayes`` and ``gibbs`` share."""

from typing import NamedTuple

import numpy as np

from segment.base.planes import Doubles
from segment.mixture.problem import Problem

_COMPONENT_SPREAD = 0.1  # a component's expected standard deviation, as a share of the data's


class Prior(NamedTuple):
    """Weights ~ Dirichlet(concentration) over ``slots``; covariance ~ inverse Wishart(freedom, scatter * I);
    mean ~ Normal(centre, covariance / mean_strength).
    """

    concentration: float
    slots: int
    mean_strength: float
    freedom: float
    scatter: float
    centre: Doubles


def weak_prior(problem: Problem, k: int) -> Prior:
    """A concentration far below 1 empties the components that the data do not need."""
    cells = problem.cells
    channels = len(cells.axes)
    variance = max((_COMPONENT_SPREAD * problem.contrast) ** 2 / channels, problem.noise**2)
    centre = np.average(cells.rows, axis=0, weights=cells.weights[: cells.size].astype(np.float64))
    # With this strength, the means are expected to spread as widely as the data.
    return Prior(0.01, k, _COMPONENT_SPREAD**2, channels, channels * variance, centre)
