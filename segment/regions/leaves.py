"""The leaves of the merge hierarchy: small connected pieces of the image at full resolution."""

import cv2
import numpy as np

from segment.base.planes import Planes
from segment.base.workers import Workers, row_spans, spans
from segment.color.pixels import Pixels, centres
from segment.color.spaces import convert
from segment.measure.runs import Ints, Places, Runs, connected, encoded
from segment.model.grid.reduced import Reduced, planes_with_slack
from segment.regions.feature_maps import FeatureMaps, resized
from segment_kernels.lanes import WIDTH
from segment_kernels.watershed import descend, snap

_PIXELS_PER_BAND = 1 << 16  # The planes of so many pixels stay in the cache.
_RELIEF_BLUR = 0.8  # fills the shallowest minima, which would only add merges
_LEAST_CELLS = 4  # a smaller piece of a basin joins a neighbour
_TOLERANCE = 12.0  # in sRGB levels: where two basins' colours are closer, their boundary stays smooth
# These tell a flat drawing from a photograph. A drawing has long runs of one colour, and a limited number of
# patches, most of which are larger than the crumbs along a soft edge.
_TRIAL_ROWS = 16
_MOST_CHANGES = 256  # of colour along a row
_MOST_PATCHES = 10_000
_FEW_PATCHES = 16
_SHADING_STEP = 1.5  # in Lab units: if most patches have a neighbour this close, they are bands of a gradient
_MOST_COLORS = 512  # in the trial rows
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio


def flat_patches(pixels: Pixels, gain: float, workers: Workers) -> Runs | None:
    """The connected patches of one colour if the image is a flat drawing, or else None."""
    height, width = pixels.shape
    trial = pixels.take(centres(height, min(height, _TRIAL_ROWS))[:, None], np.arange(width))
    hashes = _color_hashes(trial, slice(0, trial.shape[0]))
    changes = np.count_nonzero(hashes[:, 1:] != hashes[:, :-1]) / len(hashes)
    if changes > np.clip(width / 2, _FEW_PATCHES, _MOST_CHANGES) or len(np.unique(hashes)) > _MOST_COLORS:
        return None
    bands = workers.map(
        lambda rows: encoded(_color_hashes(pixels, rows), rows.start),
        row_spans(pixels.shape, _PIXELS_PER_BAND),
    )
    patches = connected(bands, pixels.shape)
    if patches.label_count > _MOST_PATCHES:
        return None
    if patches.label_count <= _FEW_PATCHES:
        return patches
    pairs = patches.neighbours().pairs
    colors = patch_colors(pixels, patches)[pairs]
    steps = np.linalg.norm(colors[:, 0] - colors[:, 1], axis=1) * gain
    is_shaded = 2 * len(np.unique(pairs[steps < _SHADING_STEP])) > patches.label_count
    return None if is_shaded or np.median(patches.areas()) < _LEAST_CELLS else patches


def patch_colors(pixels: Pixels, patches: Runs) -> Planes:
    """(patches, 3): the Lab colour of each."""
    rows, columns = np.divmod(patches.first_pixels()[None], pixels.shape[1])
    span = slice(0, patches.label_count)
    return convert(pixels.take(rows, columns).planes(span), "lab")[:, span].T


def _color_hashes(pixels: Pixels, rows: slice) -> Ints:
    """(rows, W): a 31-bit hash of each colour, and -1 where not counted."""
    width = pixels.shape[1]
    span = slice(rows.start * width, rows.stop * width)
    planes = pixels.planes(span)[:, : span.stop - span.start]
    mixed = np.zeros(planes.shape[1], np.uint64)
    for plane in planes.view(np.uint32):
        mixed += plane
        mixed *= _HASH_MULTIPLIER
    hashes = (mixed >> np.uint64(33)).astype(np.int32)
    hashes[np.isnan(planes[0])] = -1
    return hashes.reshape(-1, width)


def watershed_leaves(pixels: Pixels, small: Reduced, maps: FeatureMaps, workers: Workers) -> Runs:
    """The watershed basins of the edge strength, with their boundaries redrawn at full resolution."""
    (height, width), shape = pixels.shape, small.coverage.shape
    smoothed = np.asarray(cv2.GaussianBlur(maps.relief, (0, 0), _RELIEF_BLUR), np.float32)
    relief = np.full((shape[0] + 2, shape[1] + WIDTH + 1), np.inf, np.float32)
    relief[1:-1, 1 : shape[1] + 1] = resized(smoothed, shape, cv2.INTER_AREA)
    basins = np.empty(shape, np.int32)
    descend(relief, np.empty(basins.size + WIDTH, np.int32), basins)
    colors, framed = _mean_colors(basins, small), np.pad(basins, 1, "edge")
    tops, row_offsets = _cell_bounds(height, shape[0])
    lefts, column_offsets = _cell_bounds(width, shape[1])
    tolerance = (_TOLERANCE / maps.gain) ** 2

    def redraw(rows: slice) -> tuple[Places, Ints]:
        bounds = tops[rows.start : rows.stop + 1]
        top, bottom = int(bounds[0]), int(bounds[-1])
        planes = planes_with_slack(pixels, slice(top * width, bottom * width))
        labels = np.empty((bottom - top, width + WIDTH), np.int32)
        near = framed[rows.start : rows.stop + 2]
        snap(planes, near, colors, tolerance, bounds, lefts, row_offsets, column_offsets, labels)
        return encoded(labels[:, :width], top)

    bands = workers.map(redraw, spans(shape[0], max(1, _PIXELS_PER_BAND * shape[0] // pixels.size)))
    return connected(bands, pixels.shape, _LEAST_CELLS * pixels.size // basins.size)


def _mean_colors(basins: Ints, small: Reduced) -> Planes:
    flat, coverage = basins.ravel().astype(np.intp), small.coverage.ravel()
    sums = np.column_stack([np.bincount(flat, plane.ravel() * coverage) for plane in small.planes])
    return (sums / np.maximum(np.bincount(flat, coverage), 1e-9)[:, None]).astype(np.float32)


def _cell_bounds(length: int, cells: int) -> tuple[Places, Planes]:
    """Each cell's first pixel along a side and then the length; and each pixel's offset in its cell."""
    owners = centres(cells, length)
    offsets = (np.arange(length) + 0.5) * (cells / length) - owners - 0.5
    return np.searchsorted(owners, np.arange(cells + 1)), np.pad(offsets.astype(np.float32), (0, WIDTH))


def split_leaves(leaves: Runs, count: int, workers: Workers) -> Runs:
    """Exactly ``count`` pieces, or single pixels: the leaves cut along ever finer grids, so that counts nest."""
    side = 1 << max(leaves.shape).bit_length()
    rows, columns = np.ogrid[: leaves.shape[0], : leaves.shape[1]]
    pieces = leaves
    while pieces.label_count < count and side > 1:
        leaves, side = pieces, side // 2
        parents = leaves.painted(workers)
        quadrants = (rows // side % 2 * 2).astype(np.int32) + (columns // side % 2).astype(np.int32)
        pieces = connected([encoded(4 * parents + quadrants)], leaves.shape)
    pairs = pieces.neighbours().pairs
    owners = leaves.at(pieces.first_pixels())
    siblings = pairs[owners[pairs[:, 0]] == owners[pairs[:, 1]]]
    return pieces.grouped(siblings[np.argsort(pieces.areas()[siblings].min(axis=1), kind="stable")], count)
