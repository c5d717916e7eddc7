"""Where colour alone settles a pixel, as on flat surfaces, a learnt model's mixture overrules its networks."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segment.mixture.mixture import Mixture

# The log-likelihood of colours that evenly fill a box some 20 units of Lab wide. Bands have no such unit.
_DENSE = {"lab": -8.9, "rgb": -11.65, "chroma": -4.9}


class PlainColors(NamedTuple):
    level: float  # the log-likelihood above which the mixture overrules the networks
    outputs: NDArray[np.int64]  # the networks' output for each component, which merging classes leaves alone

    @classmethod
    def of(cls, mixture: Mixture, space: str, classes: int) -> "PlainColors | None":
        """With more ``classes``, each has less of the likelihood, and the networks confuse more pairs."""
        if space not in _DENSE:
            return None
        return cls(_DENSE[space] - 2 * math.log(classes), mixture.owners)

    def by_output(self, mixture: Mixture) -> Mixture:
        """The mixture with a class for each output."""
        return replace(mixture, owners=self.outputs, blends=None)
