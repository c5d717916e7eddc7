"""Whether masks gain by the fine features: quick models of half the labels are tried on the other half.

Strokes cannot be tried so. They miss the borders and the faint lines, where those features gain and lose the most.
"""

from collections.abc import Sequence

import numpy as np

from segment.base.planes import Planes
from segment.base.settings import Fitting
from segment.base.workers import ONE_THREAD, Workers
from segment.model.grid.links import softmax
from segment.model.learning.network import BATCH
from segment.model.learning.training import Draws, train_ensemble

TRIAL_DRAWS = 24 * BATCH
_WEIGHTS = (0.4, 0.6, 0.8)
# The share of the error that they must remove, since they double the time of labelling. The halves of one image are
# more alike than two images, which flatters the fine network.
_LEAST_GAIN, _LEAST_GAIN_IN_ONE_IMAGE = 0.01, 0.15
_NEGLIGIBLE_ERROR = 0.02  # a Brier score that leaves too little to gain


def fine_weight(halves: Sequence[Draws], images: int, fitting: Fitting, workers: Workers) -> float:
    """The fine network's part of the scores; 0 if it does not earn one."""

    def left_out(half: int) -> Planes:
        ensemble, other = (
            train_ensemble(halves[1 - half], 0.5, fitting, ONE_THREAD, is_trial=True),
            halves[half],
        )
        both = ensemble.sample_scores(other.samples, other.channels)
        coarse = ensemble._replace(fine=None).sample_scores(other.samples, other.channels)
        return 2 * np.stack([coarse, both - coarse])

    coarse, fine = np.concatenate(workers.map(left_out, range(2)), axis=2)
    truth = np.concatenate([half.labels for half in halves]) == np.arange(len(coarse))[:, None]

    def brier_score(weight: float) -> float:
        return float(np.square(softmax(coarse * (1 - weight) + fine * weight) - truth).sum(axis=0).mean())

    best, without = min(_WEIGHTS, key=brier_score), brier_score(0)
    least = _LEAST_GAIN if images > 1 else _LEAST_GAIN_IN_ONE_IMAGE
    return best if without > _NEGLIGIBLE_ERROR and brier_score(best) < without * (1 - least) else 0.0
