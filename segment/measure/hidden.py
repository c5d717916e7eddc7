"""Which objects may be cut off by a mask, by transparency or by missing data."""

import numpy as np
from numpy.typing import NDArray

from segment.color.pixels import Pixels
from segment.measure.runs import Runs

# Where more of an object's border than this meets hidden pixels, they are its outline, as in a cut-out.
# Lower would miss what a mask cuts on several sides; higher would mark cut-outs with a fringe of another class.
_OUTLINED = 0.8


def hidden_pixels(pixels: Pixels) -> NDArray[np.bool_]:
    """(H, W): those that are not counted, unless that is for their colour: a backdrop hides no object."""
    return ~(pixels.counted() if pixels.backdrop is None else pixels.counted() | pixels.backdrop)


def cut_by(hidden: Runs, objects: Runs) -> NDArray[np.bool_]:
    """Which objects border on the pixels that have a label in ``hidden``."""
    (starts, owners, marks), width = objects.overlaid(hidden), objects.shape[1]
    count, end = objects.label_count, objects.starts[-1]
    both = objects._replace(
        starts=np.append(starts, end), labels=np.where(marks < 0, owners, np.int32(count))
    )
    # The map, laid over itself a row lower, gives the pairs of labels that lie one above the other.
    lowered = both._replace(
        starts=np.append(0, both.starts + width), labels=np.append(np.int32(-1), both.labels)
    )
    places, lower, upper = both.overlaid(lowered)
    lengths = np.where(places >= width, np.diff(places, append=end), 0)
    beside = both.labels[:-1], both.labels[1:], starts[1:] % width > 0
    border, contact = np.zeros((2, count + 2))
    for first, second, sides in (upper, lower, lengths), beside:
        for own, other in (first, second), (second, first):
            border += np.bincount(own + 1, sides * (own != other), count + 2)
            contact += np.bincount(own + 1, sides * (other == count), count + 2)
    return np.asarray((contact > 0) & (contact <= _OUTLINED * border))[1:-1]
