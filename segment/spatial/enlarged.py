"""Probabilities that were solved on a grid of cells, and follow the edges of the full image."""

from abc import abstractmethod

import numpy as np
from numpy.typing import NDArray

from segment.color.pixels import Pixels
from segment.color.points import Bytes, Planes, axes_of, padded
from segment.color.spaces import convert
from segment.models.evidence import Evidence
from segment.models.mixture import Mixture
from segment.spatial.reduced import planes_with_slack
from segment.workers import Workers
from segment_kernels.classify import UNSURE
from segment_kernels.enlarge import MIXED, gather_votes, most_probable


class Voters:
    """Cells that vote on the pixels near them whose colour is like their own.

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


class SpatialEvidence(Evidence):
    """Probabilities that depend on where a pixel lies as well as on its colour."""

    def __init__(self, pixels: Pixels, mixture: Mixture, space: str) -> None:
        super().__init__(pixels, mixture.class_count)
        self.mixture, self.space = mixture, space

    def colors(self, span: slice) -> Planes:
        """A span's colours in the space, with slack."""
        return convert(planes_with_slack(self.pixels, span), self.space)

    @abstractmethod
    def judge(self, span: slice) -> tuple[Planes, Bytes]:
        """A span's probabilities, in whole vectors, and 1 for each of its pixels that is unfamiliar."""

    def label(
        self, workers: Workers, min_confidence: float = 0.0, reject_unfamiliar: bool = False
    ) -> tuple[Bytes, int]:
        """The (H, W) labels, and the number of unfamiliar pixels."""
        labels = np.empty(padded(self.pixels.size), np.uint8)

        def label_span(span: slice) -> int:
            probabilities, unfamiliar = self.judge(span)
            most_probable(probabilities, min_confidence, labels[span.start : padded(span.stop)])
            if reject_unfamiliar:
                np.copyto(labels[span], UNSURE, where=unfamiliar.view(np.bool_))
            return int(np.count_nonzero(unfamiliar))

        unfamiliar = sum(workers.map(label_span, self.chunks()))
        return labels[: self.pixels.size].reshape(self.pixels.shape), unfamiliar
