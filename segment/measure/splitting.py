"""Separating objects that touch: cut across every neck, then undo the cuts that did not free a whole object.

A cut stays if the neck is narrow and both pieces are rounded. Where many objects are alike, as seeds are, it also
stays if it frees one of them, and what is still as large as two is cut again from each single notch.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Doubles, counted_up
from segment.measure.polygons import Rings, rings_of
from segment.measure.region_properties import covariances, moments, on_edge, typical_area
from segment.measure.runs import Ints, Places, Runs, connected
from segment_kernels import necks
from segment_kernels.run_lengths import unite
from segment_kernels.shapes import PIXELS

_ARM_PER_THICKNESS = 0.8  # A notch's angle is measured between two arms, which grow with the object.
_SHORTEST_ARM = 3  # Shorter arms would take the stairs of an outline for notches.
_LEAST_SHARE = 1 / 12  # A piece under this share of the one across the cut is a stalk or a tooth.
_WIDEST_NECK = 0.7  # A neck is at most this share of either piece's extent along the cut.
# Fullness is a piece's area over that of the ellipse with its moments: 0.95 for a rectangle, 0.83 for a triangle.
_ROUNDED, _NEARLY_ROUNDED = 0.96, 0.9
_ROUNDED_HOLE = 0.93  # A hole as full as this is a glint. Less would fill gaps between objects.
_CRUMB = 8  # A piece of fewer pixels, as a cut through a filled hole may leave, joins a neighbour.
_LEAST_WITH_A_SHAPE = 20  # In fewer pixels, even a stretch of a thin line seems rounded.
_ALIKE = 1.7  # Objects are of one kind if their areas are within this factor of the usual area.
# A usual size needs so many alike objects, and this share of all. Less would cut leaves into lobes.
_FEWEST_OF_A_KIND, _LEAST_SHARE_OF_A_KIND = 5, 0.25
# An object within these multiples of the usual area is cut again from single notches.
_SIZES_OF_A_CLUMP = 1.4, 8


class _Cuts(NamedTuple):
    """The pieces that cuts leave, and the pairs of pixels that they run between."""

    pieces: Runs
    sums: Doubles  # the pieces' moments
    pairs: Ints  # (N, 2): the pieces of the two pixels
    spans: Doubles  # (N, 3): each pair's part of its cut's length, times xx, xy and yy of the cut's direction


def split_touching(objects: Runs, least_pixels: int) -> Runs:
    """The same pixels, with objects that touch under labels of their own. No piece is under ``least_pixels``."""
    if not objects.label_count:
        return objects
    rings = rings_of(objects)
    is_suspect = np.bincount(rings.labels) > 1  # only those with a hole or a notch are looked at again
    is_suspect[_notches(objects, rings)[0][:, necks.LABEL]] = True
    if not is_suspect.any():
        return objects
    pieces = _split(
        _with_glints_filled(objects.kept(is_suspect)), moments(objects)[0][~is_suspect], least_pixels
    )
    starts, owners, parts = objects.overlaid(pieces)
    labels = np.where(np.append(is_suspect, False)[owners], objects.label_count + parts, owners)
    found = connected([(starts, labels)], objects.shape, max(least_pixels, _CRUMB))
    return found.kept(np.ones(found.label_count, np.bool_))


def split_at_corners_too(objects: Runs, least_pixels: int) -> Runs:
    """``split_touching`` for 8-connected objects. A corner is a neck, so it parts two rounded pieces."""
    pieces = connected([(objects.starts[:-1], objects.labels)], objects.shape)
    contacts, pieces = pieces.corner_contacts(), split_touching(pieces, least_pixels)
    sums, pairs = moments(pieces)[0], pieces.at(contacts)
    is_whole = (_fullness(sums) >= _ROUNDED) & (sums[:, PIXELS] >= max(least_pixels, _LEAST_WITH_A_SHAPE))
    return pieces.grouped(pairs[~is_whole[pairs].all(axis=1)], 1)


def _with_glints_filled(objects: Runs) -> Runs:
    """With their rounded holes filled: those are glints, while gaps between objects have cusps."""
    starts, shape = objects.starts[:-1], objects.shape
    holes = connected([(starts, np.where(objects.labels < 0, np.int32(0), np.int32(-1)))], shape)
    sums, boxes = moments(holes)
    is_glint = (_fullness(sums) >= _ROUNDED_HOLE) & ~on_edge(boxes, shape)
    if not is_glint.any():
        return objects
    solid = objects._replace(
        labels=np.where(np.append(is_glint, True)[holes.labels], np.int32(0), np.int32(-1))
    )
    starts, labels = solid.fused()
    return connected([(starts[:-1], labels)], shape)


def _split(objects: Runs, others: Doubles, least_pixels: int) -> Runs:
    """``others`` are the moments of the image's other objects."""
    cuts = _cut(objects, *_necks(objects))
    usual = _usual_area(np.vstack([cuts.sums, others]))
    objects = _rejoined(cuts, usual, least_pixels, both_of_the_kind=False)
    sizes = objects.areas() / usual
    is_clump = (sizes > _SIZES_OF_A_CLUMP[0]) & (sizes < _SIZES_OF_A_CLUMP[1])
    if not is_clump.any():
        return objects
    return _rejoined(_cut(objects, *_clefts(objects, is_clump)), usual, least_pixels, both_of_the_kind=True)


def _notches(objects: Runs, rings: Rings) -> tuple[Ints, Places]:
    """The rows of ``find_notches``, and each label's scale."""
    lengths, areas = rings.lengths(np.eye(2)), objects.areas()
    # In a packed layer most outlines are hidden, and the number of gaps gives the scale.
    thickness = np.minimum(
        2 * areas / np.bincount(rings.labels, lengths), np.sqrt(areas / np.bincount(rings.labels) / 3)
    )
    arms = np.maximum(np.rint(_ARM_PER_THICKNESS * thickness), _SHORTEST_ARM).astype(np.int64)
    longest = int(2 * lengths.max()) + 8  # stairs are 1.42 times as long as their ramp
    notches = np.empty((len(rings.corners), 8), np.int32)
    count = necks.find_notches(*rings, arms, np.empty((longest, 2), np.int32), np.empty(longest), notches)
    return notches[:count], arms


def _necks(objects: Runs) -> tuple[Ints, Ints, Ints]:
    """The two ends (N, 2) of the line across each neck, and its object."""
    notches, arms = _notches(objects, rings_of(objects))
    # Sorted into bands as high as a neck can be long, a notch's partners lie in three short ranges.
    height, width = objects.shape
    x, y, labels = notches[:, [necks.X, necks.Y, necks.LABEL]].astype(np.int64).T
    reach = necks.LONGEST_NECK * arms[labels]
    bands = (labels * (height + 2) + y // reach) * (width + 1)
    order = np.argsort(bands + x, kind="stable")
    limits = bands[:, None] + (x[:, None] + reach[:, None] * (-1, 1)).clip(0, width) + (0, 1)
    nearby = np.searchsorted(
        (bands + x)[order], limits[order, None] + np.array([[-1], [0], [1]]) * (width + 1)
    )
    notches = notches[order]
    partners, crossed = np.empty(len(notches), np.int64), np.zeros(len(notches), np.bool_)
    necks.pair_notches(notches, arms, nearby, partners)
    necks.mark_crossings(notches, nearby, partners, crossed)
    own = np.flatnonzero((partners >= 0) & ~crossed)
    own = own[(partners[partners[own]] != own) | (own < partners[own])]  # a mutual pair once
    return notches[own, :2], notches[partners[own], :2], notches[own, necks.LABEL]


def _clefts(objects: Runs, wanted: NDArray[np.bool_]) -> tuple[Ints, Ints, Ints]:
    """Like ``_necks``, from each notch of the wanted objects to the far side. Two seeds in a V have one notch."""
    labels = np.flatnonzero(wanted).astype(np.int32)
    clumps = objects.kept(wanted)
    notches = _notches(clumps, rings := rings_of(clumps))[0]
    ends = notches[:, :2].copy()
    necks.face_notches(*rings, notches, ends)
    return notches[:, :2], ends, labels[notches[:, necks.LABEL]]


def _cut(objects: Runs, starts: Ints, ends: Ints, owners: Ints) -> _Cuts:
    """Each line becomes stairs along the sides of pixels, and parts the pixels of its own object."""
    height, width = objects.shape
    rises = starts[:, 1:] > ends[:, 1:]
    tops = np.where(rises, ends, starts).astype(np.int64)
    across, down = (np.where(rises, starts, ends) - tops).T
    sides = abs(across) + down
    line, step = np.arange(len(sides)).repeat(sides), counted_up(np.zeros_like(sides), sides)
    across, down, sides = across[line], down[line], sides[line]
    fallen, next_fallen = ((2 * taken * down + sides) // (2 * sides) for taken in (step, step + 1))
    falls = next_fallen > fallen
    x, y = tops[line, 0] + np.sign(across) * (step - fallen) - ((across < 0) & ~falls), tops[line, 1] + fallen
    pixels = np.column_stack([y * width + x - np.where(falls, 1, width), y * width + x])
    used = np.flatnonzero(np.where(falls, (x > 0) & (x < width), (y > 0) & (y < height)))
    used = used[(objects.at(pixels[used]) == owners[line[used], None]).all(axis=1)]
    spans = np.column_stack([across**2, across * down, down**2]) / (np.hypot(across, down) * sides)[:, None]
    pixels, falls = pixels[used], falls[used]
    added = np.unique(pixels[falls, 1])
    places = np.searchsorted(objects.starts, added)
    band = np.insert(objects.starts, places, added)[:-1], np.insert(objects.labels, places, objects.at(added))
    pieces = connected([band], objects.shape, severed=pixels[~falls, 1]) if len(used) else objects
    return _Cuts(pieces, moments(pieces)[0], pieces.at(pixels), spans[used])


def _fullness(sums: Doubles) -> Doubles:
    (xx, xy), (_, yy) = covariances(sums).transpose(1, 2, 0)
    return np.asarray(sums[:, PIXELS] / (4 * np.pi * np.sqrt(xx * yy - xy * xy)))


def _usual_area(sums: Doubles) -> float:
    """That of the rounded pieces, if many are alike; otherwise infinity."""
    areas = np.sort(sums[_fullness(sums) >= _ROUNDED, PIXELS])
    if len(areas) < _FEWEST_OF_A_KIND:
        return np.inf
    usual = typical_area(areas)
    alike = areas[(areas > usual / _ALIKE) & (areas < usual * _ALIKE)]
    is_a_kind = np.sqrt(alike).sum() >= _LEAST_SHARE_OF_A_KIND * np.sqrt(sums[:, PIXELS]).sum()
    return usual if is_a_kind and len(alike) >= _FEWEST_OF_A_KIND else np.inf


def _rejoined(cuts: _Cuts, usual: float, least_pixels: int, both_of_the_kind: bool) -> Runs:
    """Round by round, the lesser piece at a bad cut joins the one that it touches most."""
    pieces, sums, pairs, spans = cuts
    groups = np.arange(len(sums), dtype=np.int32)
    while (apart := pairs[:, 0] != pairs[:, 1]).any():
        keys, which = np.unique(np.sort(pairs[apart]) @ np.array([len(sums), 1]), return_inverse=True)
        pairs = np.column_stack(np.divmod(keys, len(sums))).astype(np.int32)
        pairs = np.take_along_axis(pairs, np.argsort(sums[pairs, PIXELS], kind="stable"), axis=1)
        spans = np.column_stack([np.bincount(which, column) for column in spans[apart].T])
        lengths, sides = spans[:, 0] + spans[:, 2], sums[pairs.T.ravel()]
        areas, fullness = sides[:, PIXELS].reshape(2, -1), _fullness(sides).reshape(2, -1)
        variances = (covariances(sides).reshape(2, -1, 4) * spans[:, [0, 1, 1, 2]]).sum(axis=2) / lengths
        is_narrow = (lengths <= _WIDEST_NECK * 4 * np.sqrt(variances)).all(axis=0)
        is_large_enough = areas[0] > usual / _ALIKE
        of_the_kind = (fullness >= _NEARLY_ROUNDED) & (areas < usual * _ALIKE) & is_large_enough
        is_good = of_the_kind.all(axis=0) if both_of_the_kind else of_the_kind.any(axis=0)
        is_good |= is_narrow & (fullness >= _ROUNDED).all(axis=0) & (areas[0] >= _LEAST_SHARE * areas[1])
        is_bad = ~is_good | (areas[0] < least_pixels)
        if (is_sliver := is_bad & ~is_narrow & ~is_large_enough).any():
            is_bad = is_sliver  # Slivers rejoin first, because they distort the other shapes.
        if not is_bad.any():
            break
        bad = pairs[is_bad][np.argsort(-lengths[is_bad], kind="stable")]
        joined = np.empty(len(sums), np.int32)
        unite(bad[np.unique(bad[:, 0], return_index=True)[1]], 1, joined)
        sums = np.column_stack([np.bincount(joined, column) for column in sums.T])
        groups, pairs = joined[groups], joined[pairs]
    return pieces.relabelled(groups, len(sums))
