"""A cache of the predictions for colours that have been classified: ``codes`` has a byte for each key.

A code is 0 for a new colour. Otherwise its top bit says "unfamiliar", and the rest is the label plus an offset.
"""

import numpy as np

from segment_kernels.compiler import kernel
from segment_kernels.declarations import In1, Out1, Out2
from segment_kernels.lanes import WIDTH, any_of, load, store

_OFFSET = 3  # In seven bits, this wraps the labels 254 and 255 round to 1 and 2, and leaves 0 free.
MOST_CLASSES = 128 - _OFFSET


@kernel
def recall(
    keys: In1[np.uint32],
    codes: Out1[np.uint8],
    predictions: Out2[np.uint8],
    places: Out1[np.uint32],
    new: Out1[np.uint32],
) -> tuple[int, int]:
    """Write the labels and unfamiliar flags of (N,) keys to ``predictions`` (2, N), N being a multiple of WIDTH.

    Lists the ``places`` of new colours, and those colours once each in ``new``, both (N,); returns the two counts.
    Their ``codes`` are overwritten with a placeholder, which ``remember`` must replace.
    """
    missed = distinct = 0
    for i in range(len(keys)):
        predictions[0, i] = codes[keys[i]]
    for i in range(0, len(keys), WIDTH):
        found = load(predictions, (0, i))
        if any_of(found == 0):
            for place in range(np.uint64(i), np.uint64(i + WIDTH)):
                places[np.uint64(missed)] = place
                missed += predictions[0, place] == 0
        store(predictions, (0, i), (found & 127) - _OFFSET)
        store(predictions, (1, i), found >> 7)
    for i in range(missed):
        key = new[np.uint64(distinct)] = keys[places[i]]
        distinct += codes[key] == 0
        codes[key] = 1
    return missed, distinct


@kernel
def remember(
    new: In1[np.uint32], labels: In1[np.uint8], unfamiliar: In1[np.uint8], codes: Out1[np.uint8]
) -> None:
    """Write to ``codes`` the (N,) labels and unfamiliar flags of the first N keys in ``new``."""
    for i in range(len(labels)):
        codes[new[i]] = (labels[i] + _OFFSET) & 127 | unfamiliar[i] << 7


@kernel
def recall_at(
    keys: In1[np.uint32], codes: In1[np.uint8], places: In1[np.uint32], predictions: Out2[np.uint8]
) -> None:
    """Fill in ``predictions`` (2, N) at the ``places`` that ``recall`` missed."""
    for i in range(len(places)):
        code = codes[keys[places[i]]]
        predictions[0, places[i]], predictions[1, places[i]] = (code & 127) - _OFFSET, code >> 7
