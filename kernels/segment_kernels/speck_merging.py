"""Joining the small patches of a label map, held as in ``run_lengths``, to their neighbours."""

from typing import Any

import numpy as np

from segment_kernels.compiler import kernel
from segment_kernels.declarations import In1, In2, Out1, Out2, helper
from segment_kernels.run_lengths import root_of

# A patch's row of ``work`` has its area, the neighbour it will join, that one's lead in the vote, and its value.
_AREA, _CHOICE, _LEAD, _VALUE = range(4)


@helper
def _vote(work: Any, first: Any, second: Any, border: int, min_area: int) -> None:
    """Count a border towards the smaller patch's choice, by Boyer and Moore's majority vote.

    Patches of one value count as one, so it does not matter whether they meet somewhere far away.
    """
    small, large = np.uint64(max(first, second)), np.uint64(min(first, second))
    if work[small, _AREA] > work[large, _AREA]:
        small, large = large, small
    if small == large or work[small, _AREA] >= min_area:
        return
    choice = np.uint64(work[small, _CHOICE])
    if work[choice, _VALUE] == work[large, _VALUE]:
        if work[choice, _AREA] < min(work[large, _AREA], min_area):
            work[small, _CHOICE] = large
        work[small, _LEAD] += border
    elif work[small, _LEAD] < border:
        work[small, _CHOICE], work[small, _LEAD] = large, border - work[small, _LEAD]
    else:
        work[small, _LEAD] -= border


@kernel
def join_specks(
    starts: In1[np.int64],
    patches: In1[np.int32],
    links: In2[np.int32],
    width: int,
    min_area: int,
    work: Out2[np.int64],
    values: Out1[np.int32],
) -> bool:
    """Overwrite the ``values`` (runs,) of each patch under ``min_area`` with that of a larger neighbour, if any.

    ``patches`` (runs,) numbers them; ``work`` (patches, 4) is scratch space. Returns whether any joined another.
    """
    for patch in range(len(work)):
        work[patch, _AREA], work[patch, _CHOICE], work[patch, _LEAD] = 0, patch, 0
    for run in range(len(patches)):
        if patches[run] >= 0:
            work[np.uint64(patches[run]), _AREA] += starts[run + 1] - starts[run]
            work[np.uint64(patches[run]), _VALUE] = values[run]
    link, row_start = np.uint64(0), 0
    for run in range(len(patches)):
        row_start = starts[run] if starts[run] == row_start + width else row_start
        if starts[run] > row_start and (patches[run] | patches[np.uint64(run - 1)]) >= 0:
            _vote(work, patches[run], patches[np.uint64(run - 1)], 1, min_area)
        while link < np.uint64(len(links)) and links[link, 1] == run:
            above = np.uint64(links[link, 0])
            left = max(starts[run], starts[above] + width)
            right = min(starts[run + 1], starts[above + np.uint64(1)] + width)
            _vote(work, patches[run], patches[above], right - left, min_area)
            link += np.uint64(1)
    joined = False
    for patch in range(len(work)):
        winner = root_of(work[:, _CHOICE], patch)
        joined |= winner != patch
        work[patch, _VALUE] = work[winner, _VALUE]
    for run in range(len(patches)):
        if patches[run] >= 0:
            values[run] = work[np.uint64(patches[run]), _VALUE]
    return joined
