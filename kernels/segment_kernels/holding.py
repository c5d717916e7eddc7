"""Temporal denoising: a pixel keeps its earlier value while a new frame differs from that only by noise."""

import numpy as np

from segment_kernels.compiler import kernel
from segment_kernels.declarations import In1, Out1
from segment_kernels.keys import UNCOUNTED_KEY, channels_of
from segment_kernels.lanes import WIDTH, load, store, to_floats, total, where


@kernel
def hold(
    seen: In1[np.uint32], held: In1[np.uint32], pixel_limit: float, run_limit: float, kept: Out1[np.uint32]
) -> None:
    """Write to ``kept`` each of the (N,) keys ``held``, or the one ``seen`` where it has changed.

    A pixel has changed if its squared distance exceeds ``pixel_limit``, or if that of the mean of its run of
    WIDTH pixels exceeds ``run_limit``. N is a multiple of WIDTH.
    """
    for i in range(0, len(kept), WIDTH):
        new, old = load(seen, i), load(held, i)
        new_red, new_green, new_blue = channels_of(new)
        old_red, old_green, old_blue = channels_of(old)
        red, green = to_floats(new_red - old_red), to_floats(new_green - old_green)
        blue = to_floats(new_blue - old_blue)
        if total(red) ** 2 + total(green) ** 2 + total(blue) ** 2 > run_limit * WIDTH**2:
            store(kept, i, new)
        else:
            is_far = red * red + green * green + blue * blue > pixel_limit
            store(kept, i, where(is_far | ((new | old) > UNCOUNTED_KEY - 1), new, old))
