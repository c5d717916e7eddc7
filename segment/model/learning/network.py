"""A multilayer perceptron with one hidden layer of ReLUs: features in, a score for each class out."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Planes, empty_planes, padded
from segment.model.learning.resampling import lines_for
from segment_kernels.lanes import WIDTH
from segment_kernels.networks import BLOCK, ROWS, forward, forward_with_squares, project, train

BATCH = 4 * BLOCK
_LEARNING_RATE, _WEIGHT_DECAY, _WARM_UP_STEPS = 0.02, 0.3, 20


def blank_inputs(features: int, size: int) -> Planes:
    """Planes for that many samples' features, with room to spare, and then a row of ones."""
    blocks = (size + WIDTH) // BLOCK + 1 | 1  # an odd number keeps the rows in different cache sets
    inputs = empty_planes(features + 1, blocks * BLOCK)
    inputs[:, size:], inputs[-1] = 0, 1
    return inputs


def _padded_rows(rows: Planes) -> Planes:
    return np.concatenate([rows, np.zeros((-len(rows) % ROWS, rows.shape[1]), np.float32)])


class Network(NamedTuple):
    """The scores are ``second @ maximum(first @ [*features, 1], 0)``. The units come in fours."""

    first: Planes  # (units, features + 1)
    second: Planes  # (outputs, units)

    @classmethod
    def trained(
        cls, features: Planes, targets: Planes, units: int, steps: int, random: np.random.Generator
    ) -> "Network":
        """From standardised (F, N) features and (classes, N) probabilities, shuffled, in whole BATCHes."""
        count, classes = len(features), len(targets)
        batches = np.zeros((features.shape[1] // BATCH, padded(count + 1), BATCH), np.float32)
        batches[:, :count], batches[:, count] = features.reshape(count, -1, BATCH).swapaxes(0, 1), 1
        first = random.standard_normal((units, batches.shape[1]), np.float32) * np.float32(0.5 / count**0.5)
        second = _padded_rows(random.standard_normal((classes, units), np.float32) * np.float32(0.1))
        done = np.arange(steps)
        train(
            batches,
            np.ascontiguousarray(targets.reshape(classes, -1, BATCH).swapaxes(0, 1)),
            done % len(batches),
            _LEARNING_RATE * np.minimum((done + 1) / _WARM_UP_STEPS, 1) * (1 - done / steps),
            _WEIGHT_DECAY,
            first,
            second,
            np.zeros((3, *first.shape), np.float32),
            np.zeros((3, *second.shape), np.float32),
            empty_planes(units, BATCH),
            np.empty((len(second), BATCH), np.float32),
        )
        first = first[:, : count + 1].copy()
        first[-1, :-1], first[-1, -1] = 0, 1
        return cls(first, second[:classes])

    @classmethod
    def mean_of(cls, networks: Sequence["Network"]) -> "Network":
        """One network whose scores are the mean of theirs."""
        firsts, seconds = zip(*networks, strict=True)
        return cls(np.vstack(firsts), np.hstack(seconds)).times(1 / len(networks))

    def times(self, factor: float) -> "Network":
        return self._replace(second=self.second * np.float32(factor))

    def after(self, change: NDArray[Any]) -> "Network":
        """The network for features that the (F + 1, any) matrix turns into this one's."""
        return self._replace(first=np.einsum("uf,fg->ug", self.first, change).astype(np.float32))

    def scores(self, inputs: Planes) -> Planes:
        """(outputs, N) for the ``blank_inputs``, once they are filled."""
        scores = empty_planes(len(self.second), inputs.shape[1])
        forward(inputs, self.first, self.second, empty_planes(len(self.first), BLOCK), scores)
        return scores

    def scores_with_squares(
        self, inputs: Planes, of_squares: Planes, shape: tuple[int, int], width: int, span: slice
    ) -> Planes:
        """(outputs, N) for a span of pixels in rows of ``width``, whose last features belong to squares.

        Both are filled ``blank_inputs``, the second of a grid of that ``shape``. The first layer is linear, so
        the squares' part of it is worked out once for each square, and then enlarged.
        """
        own, second = len(inputs) - 1, _padded_rows(self.second)
        sums = np.empty((len(self.first), of_squares.shape[1]), np.float32)
        project(of_squares, self.first[:, own:].copy(), sums)
        grid = np.ascontiguousarray(sums[:, : shape[0] * shape[1]]).reshape(-1, *shape)
        scores = np.empty((len(second), inputs.shape[1]), np.float32)
        layers = self.first[:, :own].copy(), second
        forward_with_squares(grid, width, span.start, span.stop, inputs, *layers, lines_for(grid), scores)
        return scores[: len(self.second)]

    def scores_of(self, features: Planes) -> Planes:
        """(outputs, N) for (F, N) features."""
        inputs = blank_inputs(*features.shape)
        inputs[:-1, : features.shape[1]] = features
        return self.scores(inputs)[:, : features.shape[1]]
