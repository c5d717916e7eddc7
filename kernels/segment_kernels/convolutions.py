"""A layer of a convolutional network, over planes whose rows lie end to end."""

import numpy as np

from segment_kernels.compiler import kernel
from segment_kernels.declarations import In1, In2, Out2
from segment_kernels.lanes import WIDTH, load, registers, splat, store, where
from segment_kernels.networks import BLOCK, ROWS


@kernel
def convolve(
    inputs: In2[np.float32], taps: In1[np.int64], weights: In2[np.float32], out: Out2[np.float32]
) -> None:
    """Each column of ``out`` is a rectified sum over the columns of ``inputs`` that lie ``taps`` further on.

    ``weights`` is (outputs, inputs x taps + 1), with the bias last. Outputs come in fours, columns in BLOCKs.
    """
    sums = registers()
    for column in range(0, out.shape[1], BLOCK):
        for row in range(0, len(out), ROWS):
            for i in range(ROWS * ROWS):
                sums[i] = splat(weights[row + i // ROWS, -1])
            for plane in range(len(inputs)):
                for tap in range(len(taps)):
                    source = column + taps[np.uint64(tap)]
                    for i in range(ROWS):
                        weight = splat(weights[np.uint64(row + i), np.uint64(plane * len(taps) + tap)])
                        for j in range(ROWS):
                            sums[i * ROWS + j] += weight * load(inputs, (plane, source + j * WIDTH))
            for i in range(ROWS):
                for j in range(ROWS):
                    value = sums[i * ROWS + j]
                    store(out, (row + i, column + j * WIDTH), where(value > 0.0, value, 0.0))
