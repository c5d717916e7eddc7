"""Labels for 16-bit and float colours by way of their 8-bit lattice, with the same result as one by one.

A lattice point stands for a small cube of colours. A class that clearly holds all eight corners holds the whole cube.
"""

import math
from itertools import product

import numpy as np

from segment.base.planes import CHUNK, Bytes
from segment.base.workers import Workers, spans
from segment.color.deep import Lattice
from segment.color.spaces import convert
from segment.mixture.mixture import Mixture, familiar_distance
from segment_kernels.classify import UNSURE

# In steps of the lattice. The excess over a half allows for rounding, and for the curvature of Lab.
_CORNERS = np.array(list(product((-0.55, 0.55), repeat=3)), np.float32)[:, :, None]
_RADIUS = 1.5  # No corner is further from its centre, in any space, for a step of one level.
_LEAST_PIXELS_PER_COLOR = 32  # With fewer, the corners cost more than they save.
_WIDEST_CUBE = 1.0  # in standard deviations; a narrower class would leave most cubes in doubt


def cube_labels(lattice: Lattice, mixture: Mixture, space: str, workers: Workers) -> Bytes | None:
    """For each of the lattice's colours, the label of its whole cube, or UNSURE. None if that would not pay."""
    histogram = lattice.pixels.histogram(workers)
    radius = _RADIUS * lattice.step / math.sqrt(np.linalg.eigvalsh(mixture.covariances).min())
    is_simple = len(mixture.gaussians[0]) == mixture.class_count  # Several Gaussians could enclose a rival.
    if not is_simple or radius > _WIDEST_CUBE or histogram.pixels < _LEAST_PIXELS_PER_COLOR * len(histogram):
        return None
    # Between the corners, a class's lead can sag by half the radius squared, and a distance grow by the radius.
    confidence = 1 / (1 + math.exp(-(radius**2) / 2))
    reach = (math.sqrt(familiar_distance(mixture.means.shape[1])) - radius) ** 2

    def label(span: slice) -> Bytes:
        centres, size = histogram.stored_planes(span), span.stop - span.start
        corners = (convert((centres + corner) * np.float32(lattice.step), space) for corner in _CORNERS)
        found = [mixture.classify(corner, size, False, confidence, reach) for corner in corners]
        is_split = np.any([(one.labels != found[0].labels) | one.unfamiliar for one in found], axis=0)
        return np.where(is_split, np.uint8(UNSURE), found[0].labels)

    return np.concatenate(workers.map(label, spans(len(histogram), CHUNK // 2)))
