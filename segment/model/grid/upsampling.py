"""Probabilities that were solved on a grid of cells, and follow the edges of the full image."""

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Planes, axes_of
from segment_kernels.enlarge import MIXED, gather_votes


class JointBilateralUpsampler:
    """Joint bilateral upsampling (Kopf et al., 2007): cells vote on the nearby pixels of a similar colour.

    ``colors`` is (D, h, w) and ``probabilities`` (classes, h, w). The ``side`` x ``side`` nearest cells
    vote; at a colour difference of ``tolerance`` (D,) a vote counts a sixteenth.
    """

    def __init__(self, colors: Planes, probabilities: Planes, tolerance: Planes, side: int) -> None:
        self._scales, self._taps = (1 / tolerance).astype(np.float32), tuple(range(side))
        stacked = np.concatenate([colors * self._scales[:, None, None], probabilities])
        margin = (side // 2, side // 2)
        self.cells = np.pad(
            np.ascontiguousarray(stacked.transpose(1, 2, 0)), (margin, margin, (0, 0)), "edge"
        )
        self.settled: NDArray[np.int16] = np.full(self.cells.shape[:2], MIXED, np.int16)

    def votes(self, planes: Planes, span: slice, shape: tuple[int, int]) -> Planes:
        """(classes, N) for a span of an image's pixels, whose colours are planes (D, N) with slack."""
        votes = np.empty((self.cells.shape[2] - len(planes), planes.shape[1]), np.float32)
        votes[:, span.stop - span.start :] = 0
        grid = (self._scales, self.cells, self.settled, self._taps)
        gather_votes(axes_of(planes), planes, span.start, span.stop, shape[0], shape[1], *grid, votes)
        return votes
