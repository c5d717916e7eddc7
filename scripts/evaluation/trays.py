"""Generated trays of seeds, whose number is known."""

import numpy as np

_STEP = 0.5  # pixels by which a seed slides towards the one that it will touch


def ellipse(length, width, angle, offset=(0.0, 0.0)):
    """A square mask of odd side, with the ellipse's centre that far from its middle pixel."""
    reach = int(length / 2) + 3
    y, x = np.ogrid[-reach : reach + 1, -reach : reach + 1]
    x, y = x - offset[0], y - offset[1]
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    return np.hypot(2 * along / length, 2 * across / width) <= 1


def tray(shape, count, length, width, seed=0, touching=1 / 3, overlap=0.02):
    """(H, W) mask of that many seeds, within 15% of that size; that share of them touch, in twos and threes.

    A seed that touches another shares about ``overlap`` of its pixels with it.
    """
    rng, mask = np.random.default_rng(seed), np.zeros(shape, bool)
    kept_clear, margin = np.zeros(shape, bool), int(0.6 * length) + 6

    def window(centre, stamp):
        top, left = np.rint(centre).astype(int) - len(stamp) // 2
        return np.s_[top : top + len(stamp), left : left + len(stamp)]

    def group(size):
        """Centres, stamps and stamps with a margin; None if there is no room here."""
        centre, seeds = rng.uniform(margin, np.subtract(shape, margin)), []
        for _ in range(size):
            scale, angle, offset = rng.uniform(0.85, 1.15), rng.uniform(0, np.pi), rng.uniform(-0.5, 0.5, 2)
            stamp = ellipse(scale * length, scale * width, angle, offset)
            if seeds:
                heading = np.exp(2j * np.pi * rng.random())
                heading = np.array([heading.real, heading.imag])
                centre = centre + 2.4 * length * heading
                while np.all((centre > margin) & (centre < np.subtract(shape, margin))):
                    shared = sum(
                        _shared(stamp, other, np.rint(centre) - np.rint(at)) for at, other, _ in seeds
                    )
                    if shared > overlap * stamp.sum():
                        break
                    centre = centre - _STEP * heading
                else:
                    return None
            if kept_clear[window(centre, stamp)][stamp].any():
                return None
            seeds.append((centre, stamp, ellipse(scale * length + 6, scale * width + 6, angle, offset)))
        return seeds

    placed = 0
    while placed < count:
        size = min(rng.choice([2, 2, 3]) if placed < touching * count else 1, count - placed)
        for centre, stamp, grown in group(size) or ():
            mask[window(centre, stamp)] |= stamp
            kept_clear[window(centre, grown)] |= grown
            placed += 1
    return mask


def _shared(first, second, shift):
    """The pixels that two stamps share when the first one's middle is that far from the second's."""
    top, left = shift.astype(int) - len(first) // 2 + len(second) // 2
    if min(top, left) <= -len(first) or max(top, left) >= len(second):
        return 0
    under = second[max(top, 0) : top + len(first), max(left, 0) : left + len(first)]
    return (first[max(-top, 0) :, max(-left, 0) :][: len(under), : under.shape[1]] & under).sum()


def photographed(mask, seed=0):
    """Brown seeds on a grey card, with soft edges and some noise."""
    import cv2

    cover = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 0.6)[..., None]
    image = np.float32([196, 202, 208]) + cover * np.float32([-86, -132, -168])
    image += 3 * np.random.default_rng(seed).standard_normal(image.shape, np.float32)
    return image.clip(0, 255).astype(np.uint8)


def single_things():
    """Long, bent and lobed shapes by name, each of which is one object."""
    y, x = np.mgrid[-150:150, -150:150] + 0.3
    radius, angle = np.hypot(x, y), np.arctan2(y, x)
    bars = ((abs(x) < 10) | (abs(y) < 10)) & (radius < 100)
    return {
        "rod": np.hypot((x + y) / 190, (x - y) / 12) < 1,
        "arc": (abs(radius - 80) < 10) & (angle > -2),
        "ring": abs(radius - 80) < 10,
        "worm": (abs(y - 30 * np.sin(x / 15)) < 14) & (abs(x) < 130),
        "elbow": bars & (x > -10) & (y > -10),
        "fork": bars & (y > -10),
        "cross": bars,
        **{f"{count} lobes": radius < 90 + 35 * np.cos(count * angle + 0.4) for count in (3, 4, 5, 8)},
    }
