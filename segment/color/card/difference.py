"""The colour difference CIEDE2000, after Sharma, Wu and Dalal (2005)."""

import numpy as np

from segment.base.planes import Doubles


def difference_terms(one: Doubles, other: Doubles) -> Doubles:
    """For Lab colours (3, ...), three terms (3, ...) whose norm is CIEDE2000, so that least squares can lower it."""

    def vividness(chroma: Doubles) -> Doubles:
        return np.sqrt(chroma**7 / (chroma**7 + 25.0**7))

    stretch = 1.5 - vividness((np.hypot(*one[1:]) + np.hypot(*other[1:])) / 2) / 2
    first, second = (lab[1] * stretch + 1j * lab[2] for lab in (one, other))
    turn = np.angle(second * first.conj())
    chroma, hue = (abs(first) + abs(second)) / 2, (np.angle(first) + turn / 2) % (2 * np.pi)
    waves = (-0.17, 1, -30), (0.24, 2, 0), (0.32, 3, 6), (-0.2, 4, -63)
    hue_weight = 1 + sum(size * np.cos(count * hue + np.radians(phase)) for size, count, phase in waves)
    from_grey = ((one[0] + other[0]) / 2 - 50) ** 2
    in_lightness = (other[0] - one[0]) / (1 + 0.015 * from_grey / np.sqrt(20 + from_grey))
    in_chroma = (abs(second) - abs(first)) / (1 + 0.045 * chroma)
    in_hue = 2 * np.sqrt(abs(first * second)) * np.sin(turn / 2) / (1 + 0.015 * chroma * hue_weight)
    rotation = -vividness(chroma) * np.sin(np.pi / 3 * np.exp(-(((np.degrees(hue) - 275) / 25) ** 2)))
    return np.array([in_lightness, in_chroma + rotation * in_hue, np.sqrt(1 - rotation**2) * in_hue])
