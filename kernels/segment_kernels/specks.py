"""Connected patches of a label image that is held as runs along its rows."""

from typing import Any

import numpy as np

from segment_kernels.classify import UNCOUNTED
from segment_kernels.compiler import In1, Out1, Out2, helper, kernel
from segment_kernels.runs import root_of


@helper
def _vote(work: Any, first: Any, second: Any, border: int, min_area: int) -> None:
    """Count a border towards the smaller patch's choice, by Boyer and Moore's majority vote."""
    parents, areas, choices, leads = work[0], work[1], work[2], work[3]
    small, large = np.uint64(parents[first]), np.uint64(parents[second])
    if areas[small] > areas[large] or (areas[small] == areas[large] and small < large):
        small, large = large, small
    if small == large or areas[small] >= min_area:
        return
    if np.uint64(choices[small]) == large:
        leads[small] += border
    elif leads[small] < border:
        choices[small], leads[small] = large, border - leads[small]
    else:
        leads[small] -= border


@kernel
def join_specks(starts: In1[Any], width: int, min_area: int, labels: Out1[np.uint8], work: Out2[Any]) -> bool:
    """Give each 4-connected patch under ``min_area`` the label of a larger neighbour, if it has one.

    Run i has ``labels[i]`` and covers pixels ``starts[i]`` to ``starts[i + 1]`` of one row. ``work`` (4, runs)
    is scratch space. Returns whether any patch joined another.
    """
    parents, areas, choices, leads = work[0], work[1], work[2], work[3]
    runs, step = np.uint64(len(labels)), np.uint64(1)
    for voting in range(2):
        above, row_start = np.uint64(0), 0
        for run in range(runs):
            start, stop = starts[run], starts[run + step]
            row_start = start if start == row_start + width else row_start
            if not voting:
                parents[run], areas[run], choices[run], leads[run] = run, 0, run, 0
            elif start > row_start and labels[run] != UNCOUNTED and labels[run - step] != UNCOUNTED:
                _vote(work, run, run - step, 1, min_area)
            while start < stop and row_start > 0:
                end = min(stop, starts[above + step] + width)
                if not voting:
                    if labels[above] == labels[run]:
                        first, second = root_of(parents, above), root_of(parents, run)
                        parents[max(first, second)] = min(first, second)
                elif labels[run] != UNCOUNTED and labels[above] != UNCOUNTED:
                    _vote(work, run, above, end - start, min_area)
                above += np.uint64(end == starts[above + step] + width)
                start = end
        if not voting:
            for run in range(runs):  # parents come before their children
                parents[run] = parents[np.uint64(parents[run])]
                areas[np.uint64(parents[run])] += starts[run + step] - starts[run]
    joined = False
    for run in range(runs):
        winner = root_of(choices, parents[run])
        joined |= winner != parents[run]
        labels[run] = labels[winner]
    return joined
