"""Which paint to doubt. A wide brush spills over the sides of a thin thing, and over thin things that it crosses."""

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Planes
from segment.io.annotations.label_pictures import LabelPicture, Numbers
from segment.model.learning.fine_features import curvatures
from segment_kernels.stroke_centres import centrality

DOUBTED = 1e-6  # the weight that such paint keeps, so that no class loses all its samples
_BRUSH_RADIUS = 32.0  # pixels; paint that lies deeper than this has not spilt
_MIDDLE = (
    0.8  # the least centrality of a stroke's middle: more forgives a wider brush, and leaves fewer samples
)
_PATCH = 32  # the side of the squares within which paint is compared
# How far towards a thin class's curvature a sample must be: less removes more spills, and more of the hard examples.
_LIKE_THIN = 0.7
_THIN = 0.8  # standard deviations between a class's curvature and the others'
_FLAT = 0.25  # the least such deviation, so that faint ripples on flat colours are no lines


def at_edges(labels: LabelPicture, shape: tuple[int, int], ys: Numbers, xs: Numbers) -> NDArray[np.bool_]:
    """Which of those pixels are off the middle of their stroke, if the commonest value is the unpainted ground."""
    is_paint, shares = np.ones(len(labels.values) + 1, np.uint8), np.empty(len(ys), np.float32)
    is_paint[np.bincount(labels.codes + 1, labels.lengths).argmax() - 1] = 0
    centrality(labels.spread(is_paint).reshape(shape), ys, xs, _BRUSH_RADIUS, shares)
    return shares < _MIDDLE


def patches_of(places: Numbers, width: int, labels: Numbers) -> Numbers:
    """A number for each sample of an image, which those of one class in one small square share."""
    ys, xs = np.divmod(places, width)
    squares = ys // _PATCH * width + xs // _PATCH
    return np.unique(squares * (labels.max(initial=0) + 1) + labels, return_inverse=True)[1]


def thin_class(samples: Planes, labels: Numbers) -> int | None:
    """The class that lies most plainly on lines or dots, be they light or dark, if any does."""
    curvature, bends = curvatures(samples), {}
    for label in np.unique(labels).tolist():
        own, rest = curvature[labels == label], curvature[labels != label]
        if len(rest) and abs(own.mean() - rest.mean()) > _THIN * max(
            _FLAT, np.sqrt((own.var() + rest.var()) / 2)
        ):
            bends[label] = abs(own.mean())
    return max(bends, key=bends.__getitem__, default=None)


def crossed(
    thin: int, samples: Planes, labels: Numbers, patches: Numbers, at_edge: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """The samples in the middle of a wide stroke that are curved like the ``thin`` class, unlike most of their patch.

    A patch that is so throughout is a correction of the model, and must be heeded.
    """
    curvature = curvatures(samples)
    means = np.bincount(labels, curvature * ~at_edge) / np.maximum(np.bincount(labels, ~at_edge), 1)
    gaps = means[thin] - means[labels]
    looks_thin = ~at_edge & ((curvature - means[labels]) * gaps > _LIKE_THIN * gaps * gaps)
    edges, middles, odd = (np.bincount(patches, some) for some in (at_edge, ~at_edge, looks_thin))
    return np.asarray(looks_thin & ((edges > middles) & (2 * odd < middles))[patches])
