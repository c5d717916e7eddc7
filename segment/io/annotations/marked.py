"""Pixels whose class is known."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Bytes


class Marks(NamedTuple):
    """The marked pixels that are counted."""

    places: NDArray[np.intp]  # rising indices into the pixels in row order
    labels: Bytes
    classes: int

    def within(self, span: slice) -> tuple[NDArray[np.intp], Bytes]:
        """The places, from the span's start, and the labels of the marks in a span."""
        first, stop = np.searchsorted(self.places, (span.start, span.stop))
        return self.places[first:stop] - span.start, self.labels[first:stop]
