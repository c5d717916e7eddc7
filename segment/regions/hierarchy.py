"""The merge hierarchy: from leaves to a region adjacency graph, and from that to merges in order of cost."""

import json
import operator
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from segment.base.errors import InvalidValue
from segment.base.journal import Journal
from segment.base.planes import NO_COLUMNS, Planes
from segment.base.workers import Workers
from segment.color.pixels import Pixels
from segment.io.image_types import NOTHING_COUNTED
from segment.measure.runs import Ints, Neighbours, Places, Runs
from segment.model.grid.reduced import reduce_pixels
from segment.regions.feature_maps import FeatureMaps, describe_image, grid_shape
from segment.regions.leaves import flat_patches, patch_colors, watershed_leaves
from segment_kernels import descriptors as sums
from segment_kernels.merging import PORTRAIT, merge

WEIGHTS_FILE = Path(__file__).with_name("region_weights.json")
_UNSEEN = 0.25  # the area of a leaf, or length of a border, that falls between the samples of the grid
_LEAST_DISTINCT_AREA = 100.0  # cells; in a photograph, smaller patches are uniform by chance


class MergeCost(NamedTuple):
    """The log-odds that people would keep two regions apart, plus a term that merges small ones first."""

    weights: Planes  # laid out as the ``merge`` kernel takes them
    bias: float
    size_weight: float


class Graph(NamedTuple):
    pairs: Ints  # (borders, 2)
    regions: Planes  # (leaves, REGION_SUMS)
    borders: Planes  # (borders, BORDER_SUMS)
    least_distinct_area: float


class Hierarchy(NamedTuple):
    merges: Ints  # (N, 2): a leaf of each of the two regions, in the order of merging
    levels: Planes  # (N,): the highest cost so far; the default cut is at 0


@cache
def fitted_cost() -> MergeCost:
    stored = json.loads(WEIGHTS_FILE.read_text(encoding="utf-8"))
    return MergeCost(np.array(stored["weights"], np.float32), stored["bias"], stored["size_weight"])


def leaves_and_graph(pixels: Pixels, seed: int, workers: Workers, journal: Journal) -> tuple[Runs, Graph]:
    shape = grid_shape(pixels.shape)
    with journal.timed("edges"):
        small = reduce_pixels(
            pixels, (min(shape[0], pixels.shape[0]), min(shape[1], pixels.shape[1])), workers
        )
        if not small.counted.any():
            raise InvalidValue(NOTHING_COUNTED)
        maps = describe_image(small, shape, seed, workers)
    with journal.timed("watershed"):
        patches = flat_patches(pixels, maps.gain, workers)
        leaves = watershed_leaves(pixels, small, maps, workers) if patches is None else patches
    with journal.timed("borders"):
        labels = np.pad(leaves.sampled(shape), sums.FRAME_WIDTH, constant_values=-1)
        neighbours = leaves.neighbours()
        jobs = [
            partial(_region_sums, leaves, labels, maps),
            partial(_border_sums, leaves, neighbours, labels, maps),
        ]
        regions, borders = workers.map(operator.call, jobs)
        if patches is not None:
            _use_exact_colors(regions, patch_colors(pixels, patches), maps.gain)
    return leaves, Graph(neighbours.pairs, regions, borders, _LEAST_DISTINCT_AREA if patches is None else 0.0)


def _on_grid(places: Places, leaves: Runs, maps: FeatureMaps) -> Places:
    """(N, 2): the row and column of the cell that holds each pixel."""
    cells: Places = np.column_stack(np.divmod(places, leaves.shape[1])) * maps.relief.shape // leaves.shape
    return cells


def _region_sums(leaves: Runs, labels: Ints, maps: FeatureMaps) -> Planes:
    regions = np.zeros((leaves.label_count, sums.REGION_SUMS), np.float32)
    firsts = np.column_stack([np.arange(leaves.label_count), _on_grid(leaves.first_pixels(), leaves, maps)])
    sums.sum_regions(labels, firsts, _UNSEEN, maps.lab, maps.relief, maps.finest_roots, regions)
    return regions


def _border_sums(leaves: Runs, neighbours: Neighbours, labels: Ints, maps: FeatureMaps) -> Planes:
    borders = np.zeros((len(neighbours.pairs), sums.BORDER_SUMS), np.float32)

    def add(probes: Planes) -> None:
        pyramid = (maps.levels, maps.roots, maps.level_lab)
        sums.sum_borders(probes, maps.lab.reshape(3, -1), maps.relief, maps.salience, *pyramid, borders)

    probes = np.empty((labels.size, 6), np.float32)
    add(probes[: sums.find_probes(labels, neighbours.table, neighbours.pairs, probes)])
    unseen = np.flatnonzero(borders[:, sums.LENGTH] == 0)
    probes = np.empty((len(unseen), 6), np.float32)
    probes[:, 0], probes[:, 1:3] = unseen, _on_grid(neighbours.places[unseen], leaves, maps)
    probes[:, 3:] = 0.5**0.5, 0.5**0.5, _UNSEEN  # a diagonal normal crosses either kind of side
    add(probes)
    return borders


def _use_exact_colors(regions: Planes, lab: Planes, gain: float) -> None:
    """Flat patches have no spread, though the cells along their edges are mixed."""
    areas, color = regions[:, sums.AREA, None], slice(sums.L, sums.B + 1)
    mean = regions[:, color].sum(axis=0) / areas.sum()
    lab = (lab - np.average(lab, axis=0, weights=areas[:, 0])) * gain + mean
    regions[:, color] = lab * areas
    regions[:, sums.L_SQUARED] = lab[:, 0] ** 2 * areas[:, 0]
    regions[:, sums.AB_SQUARED] = (lab[:, 1:] ** 2 * areas).sum(axis=1)


def build_hierarchy(graph: Graph, cost: MergeCost, priced: Planes = NO_COLUMNS) -> Hierarchy:
    """Merge all that touch. ``priced`` receives a row for each pair whose cost was computed, to fit the cost on."""
    leaves, ends = len(graph.regions), graph.pairs.flatten()
    merges, costs = np.empty((leaves, 2), np.int32), np.empty(leaves, np.float32)
    scratch = np.full((4, max(leaves, len(ends))), -1, np.int32)
    region_features = np.empty((leaves + 1, PORTRAIT), np.float32)
    tree = np.full(2 << len(graph.pairs).bit_length(), np.inf, np.float32)
    summed = (graph.regions.copy(), graph.borders.copy(), ends)
    done = merge(
        *summed, *cost, graph.least_distinct_area, scratch, region_features, tree, merges, costs, priced
    )
    return Hierarchy(merges[:done], np.maximum.accumulate(costs[:done]))
