"""Edge-aware operations on (planes, h, w) values over a grid of cells."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Planes
from segment_kernels.grids import spread

TINY = np.float32(1e-12)  # stands in for 0, so that logarithms exist and products avoid slow denormals


class Links(NamedTuple):
    """(h, w) weights from 0 to 1 that join each cell to the one on its right, and to the one below."""

    across: Planes
    down: Planes

    @classmethod
    def between(cls, colors: Planes, counted: NDArray[np.bool_], reach: float) -> "Links":
        """Links that weaken by a factor e over ``reach`` cells, or over a colour difference of 1."""
        across, down = np.zeros((2, *counted.shape), np.float32)
        for links, here, there in (
            (across, np.s_[..., :-1], np.s_[..., 1:]),
            (down, np.s_[..., :-1, :], np.s_[..., 1:, :]),
        ):
            gaps = np.sqrt(np.square(colors[here] - colors[there]).sum(axis=0)) + np.float32(1 / reach)
            links[here] = np.exp(-np.minimum(gaps, -np.log(TINY))) * (counted[here] & counted[there])
        return cls(across, down)

    def spread(self, values: Planes) -> Planes:
        """Replace each value by the sum of all in its plane, weighted by the links on the way to them."""
        for plane in values:
            spread(self.across, self.down, plane)
        return values


def normalised(values: Planes) -> Planes:
    """Divide positive values, in place, by their sum over the planes."""
    values /= values.sum(axis=0)
    return values


def softmax(scores: Planes) -> Planes:
    """Turn log-probabilities that lack a constant into probabilities, in place."""
    scores -= scores.max(axis=0)
    return normalised(np.exp(np.maximum(scores, np.log(TINY), out=scores), out=scores))
