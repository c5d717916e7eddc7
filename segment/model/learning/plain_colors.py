"""Where colour alone settles a pixel, as on flat surfaces, a learnt model's mixture overrules its networks."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Planes, planes_of
from segment.mixture.mixture import Mixture

# The log-likelihood of colours that evenly fill a box some 20 units of Lab wide. Bands have no such unit.
_DENSE = {"lab": -8.9, "rgb": -11.65, "chroma": -4.9}
# Colours that spread this little across their main axis are shades of one, as in a grey image. So few shades exist that
# all are dense, and they count as plain only if they get this share of the samples right by themselves.
_ONE_TINT, _LEAST_RIGHT = 0.1, 0.98


class PlainColors(NamedTuple):
    level: float  # the log-likelihood above which the mixture overrules the networks
    outputs: NDArray[np.int64]  # the networks' output for each component, which merging classes leaves alone

    @classmethod
    def of(
        cls, mixture: Mixture, space: str, colors: Planes, labels: NDArray[np.int64]
    ) -> "PlainColors | None":
        """From (D, N) samples. With more classes, each has less of the likelihood, and the networks confuse more."""
        if space not in _DENSE:
            return None
        *_, across, along = np.linalg.eigvalsh(np.cov(colors))
        if across < _ONE_TINT**2 * along:
            found = mixture.classify(planes_of(colors.T), len(labels)).labels
            if np.mean(found == labels) < _LEAST_RIGHT:
                return None
        classes = np.count_nonzero(np.bincount(labels))
        return cls(_DENSE[space] - 2 * math.log(classes), mixture.owners)

    def by_output(self, mixture: Mixture) -> Mixture:
        """The mixture with a class for each output."""
        return replace(mixture, owners=self.outputs, blends=None)
