"""From the levels of an HDR picture (ITU-R BT.2100) to those of sRGB."""

import numpy as np

from segment_kernels.compiler import kernel
from segment_kernels.declarations import In1, In2, Out1, Out2, helper
from segment_kernels.elementary import exp2, log2
from segment_kernels.lanes import WIDTH, Lanes, load, store, to_ints, where


@helper
def _clipped(light: Lanes) -> Lanes:
    return where(light > 0.0, where(light < 1.0, light, 1.0), 0.0)


@kernel
def hdr_to_srgb(
    levels: In1[np.uint16],
    to_light: In1[np.float32],
    gain: float,
    power: float,
    matrix: In2[np.float32],
    to_srgb: In1[np.uint16],
    light: Out2[np.float32],
    steps: Out2[np.int32],
    converted: Out1[np.uint16],
) -> None:
    """Write N pixels, flat in ``levels`` (3 * N,), to ``converted`` (3 * N,).

    ``to_light`` has the light of each level. A display multiplies that by ``gain`` and by the luminance to the
    ``power``. ``matrix`` (3, 3) changes the primaries, and ``to_srgb`` has the level of each step of light.
    ``light`` and ``steps`` are scratch space (3, whole vectors), for so many pixels at a time.
    """
    last_step, block = np.float32(len(to_srgb) - 1), 3 * light.shape[1]
    for start in range(0, len(levels), block):
        source, target = levels[start : start + block], converted[start : start + block]
        count = len(source) // 3
        for i in range(count):
            for channel in range(3):
                light[channel, i] = to_light[source[np.uint64(3 * i + channel)]]
        for i in range(0, count, WIDTH):
            red, green, blue = load(light, (0, i)), load(light, (1, i)), load(light, (2, i))
            shown = exp2(log2(red * 0.2627 + green * 0.6780 + blue * 0.0593) * power) * gain
            store(light, (0, i), _clipped(red * shown))
            store(light, (1, i), _clipped(green * shown))
            store(light, (2, i), _clipped(blue * shown))
        for i in range(0, count, WIDTH):
            red, green, blue = load(light, (0, i)), load(light, (1, i)), load(light, (2, i))
            for channel in range(3):
                mixed = red * matrix[channel, 0] + green * matrix[channel, 1] + blue * matrix[channel, 2]
                store(steps, (channel, i), to_ints(_clipped(mixed) * last_step + 0.5))
        for i in range(count):
            for channel in range(3):
                target[np.uint64(3 * i + channel)] = to_srgb[np.uint32(steps[channel, i])]
