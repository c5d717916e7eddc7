"""Connected regions: right values on drawn scenes, the hierarchy's invariants, and kernels against peers."""

import itertools
import json
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
from scipy import ndimage
from skimage import measure

from scenes import coffee_parts, iou
from segment import SegmentError, find_regions, read_image
from segment.base.journal import Journal
from segment.base.settings import Reading
from segment.base.workers import Workers
from segment.color.pixels import centres
from segment.measure.polygons import trace_polygons
from segment.measure.runs import connected, encoded
from segment.regions.hierarchy import build_hierarchy, fitted_cost, leaves_and_graph
from segment.regions.region_files import geojson, svg
from segment.run.sources.loading import load_pixels
from segment_kernels import merging
from segment_kernels.descriptors import AREA, LENGTH
from segment_kernels.lanes import WIDTH
from segment_kernels.watershed import descend

PALETTE = np.array([(235, 235, 225), (200, 40, 40), (40, 90, 200), (50, 160, 70), (200, 40, 40)], np.uint8)


@pytest.fixture(scope="module")
def photo() -> Any:
    return read_image(Path(__file__).parents[2] / "images" / "coffee.png")


def shapes(height: int, width: int) -> Any:
    """A background, a box, a ring around a disc, and a triangle in the box's colour."""
    y, x = np.ogrid[0 : 1 : height * 1j, 0 : 1.5 : width * 1j]  # type: ignore[misc]
    radius = np.hypot(y - 0.5, x - 1.05)
    box, triangle = (abs(y - 0.27) < 0.17) & (abs(x - 0.35) < 0.25), (y < 0.9) & (x > 0.1) & (y - x > 0.42)
    return np.select([box, radius < 0.15, radius < 0.35, triangle], [1, 3, 2, 4])


def nests(fine: Any, coarse: Any) -> bool:
    owners = np.zeros(fine.max() + 2, coarse.dtype)
    owners[fine] = coarse
    return bool((owners[fine] == coarse).all())


def agreement(labels: Any, truth: Any) -> float:
    """The share of pixels in the true region that holds most of their region."""
    table = np.zeros((labels.max() + 1, truth.max() + 1))
    np.add.at(table, (labels, truth), 1)
    return float(table.max(axis=1).sum() / labels.size)


def pieces(labels: Any) -> Any:
    return measure.label(labels, background=-1, connectivity=1) - 1


def random_labels(seed: int) -> Any:
    random = np.random.default_rng(seed)
    return random.choice(np.arange(-1, 2, dtype=np.int32), random.integers(1, 30, 2), p=[0.1, 0.6, 0.3])


@pytest.mark.parametrize("size", [(24, 36), (200, 300), (1201, 1803)])
@pytest.mark.parametrize("form", ["colour", "grey", "16-bit", "faint", "faint 16-bit"])
def test_flat_shapes_come_back_exactly(size: tuple[int, int], form: str) -> None:
    truth = shapes(*size)
    palette = {
        "colour": PALETTE,
        "grey": PALETTE[:, 0],
        "16-bit": PALETTE.astype(np.uint16) * 256 + 3,
        "faint": np.array([100, 101, 102, 104, 99], np.uint8),
        "faint 16-bit": np.array([3000, 3020, 3040, 3080, 2980], np.uint16),
    }[form]
    labels = find_regions(palette[truth]).labels
    assert labels.dtype == np.int32
    np.testing.assert_array_equal(labels, pieces(truth))


@pytest.mark.parametrize("size", [(64, 96), (200, 300), (321, 481), (1000, 1500)])
@pytest.mark.parametrize("noise", [2, 8])
def test_noisy_shapes_follow_their_edges(size: tuple[int, int], noise: int) -> None:
    truth = shapes(*size)
    image = (PALETTE[truth] + np.random.default_rng(0).normal(0, noise, (*size, 3))).clip(0, 255)
    labels = find_regions(image.astype(np.uint8)).labels
    assert labels.max() == 4
    assert agreement(labels, truth) > 0.998  # the very tips of corners may be lost


def test_shading_is_not_a_boundary() -> None:
    truth = shapes(600, 900)
    labels = find_regions((PALETTE[truth] * np.linspace(0.6, 1, 900)[:, None]).astype(np.uint8)).labels
    assert labels.max() == 4
    assert agreement(labels, truth) > 0.999


def test_texture_alone_is_a_boundary() -> None:
    truth = np.broadcast_to(np.arange(360) // 180, (240, 360))
    image = 128 + np.random.default_rng(0).normal(0, np.where(truth, 30, 4))
    assert agreement(find_regions(image.clip(0, 255).astype(np.uint8), count=2).labels, truth) > 0.98


@pytest.mark.parametrize("shape", [(1, 1), (1, 2), (1, 300), (300, 1), (2, 2), (1, 200_000)])
def test_thin_images(shape: tuple[int, int]) -> None:
    size = shape[0] * shape[1]
    truth = (np.arange(size) * 2 // size).reshape(shape)
    np.testing.assert_array_equal(find_regions(PALETTE[truth]).labels, truth)
    noise = find_regions(np.random.default_rng(0).random((*shape, 3))).labels
    np.testing.assert_array_equal(noise, pieces(noise))


def test_counts_are_exact_connected_and_nested(photo: Any) -> None:
    counts = [1, 2, 17, 400, 3000, 9000, 30_000]
    cuts = [find_regions(photo, count=count).labels for count in counts]
    for count, labels in zip(counts, cuts, strict=True):
        assert labels.max() + 1 == count
        np.testing.assert_array_equal(labels, pieces(labels))
    assert all(nests(fine, coarse) for coarse, fine in itertools.pairwise(cuts))


def test_larger_scales_give_fewer_regions_that_nest(photo: Any) -> None:
    cuts = [find_regions(photo, scale=scale).labels for scale in (0, 0.5, 1, 2, 1e9)]
    assert all(nests(fine, coarse) and fine.max() > coarse.max() for fine, coarse in itertools.pairwise(cuts))
    assert cuts[-1].max() == 0


def test_resolution_matters_little(photo: Any) -> None:
    usual = find_regions(photo).labels
    large = find_regions(cv2.resize(photo, None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC)).labels
    np.testing.assert_array_equal(large, pieces(large))
    assert 0.5 < (large.max() + 1) / (usual.max() + 1) < 2
    assert agreement(large[1::3, 1::3], usual) > 0.75


def test_threads_and_channel_order_change_nothing(photo: Any) -> None:
    labels = find_regions(photo, count=50, threads=1, seed=3).labels
    other = find_regions(photo[..., ::-1], count=50, threads=3, seed=3, channel_order="bgr").labels
    np.testing.assert_array_equal(labels, other)


def test_masked_pixels_are_left_out_and_divide_regions(photo: Any) -> None:
    mask = np.ones(photo.shape[:2], np.bool_)
    mask[:, 301], mask[:100, :100], mask[50, 50] = False, False, True
    found = find_regions(photo, count=1, mask=mask)
    np.testing.assert_array_equal(found.labels, pieces(mask - 1))
    assert "separate pieces" in found.notices[0]
    assert not found.render()[~mask].any()
    hidden = np.where(mask[..., None], photo, np.uint8(255))
    np.testing.assert_array_equal(
        find_regions(photo, mask=mask).labels, find_regions(hidden, mask=mask).labels
    )


def test_counts_beyond_the_image_give_notices() -> None:
    assert "no more pixels" in find_regions(np.zeros((2, 3)), count=7).notices[0]
    found = find_regions(PALETTE[shapes(40, 60)], count=9)
    assert len(found.regions) == 9
    assert "along a grid" in found.notices[0]


@pytest.mark.parametrize(
    "options",
    [{"scale": -1}, {"scale": np.nan}, {"count": 0}, {"count": 2.5}, {"count": 2, "scale": 2}, {"k": 3},
     {"seed": -1}, {"mask": np.zeros((4, 4))}],
)  # fmt: skip
def test_refusals(options: dict[str, Any]) -> None:
    with pytest.raises(SegmentError):
        find_regions(np.zeros((4, 4, 3), np.uint8), **options)


@pytest.mark.parametrize(("part", "floor"), [("drink", 0.9), ("china", 0.85), ("spoon", 0.7)])
def test_the_things_in_a_photograph_are_regions(photo: Any, part: str, floor: float) -> None:
    labels = find_regions(photo, count=8).labels
    assert max(iou(labels == label, coffee_parts()[part]) for label in range(8)) > floor


def test_measures_and_pictures(photo: Any) -> None:
    found = find_regions(photo, count=30)
    rendered = found.render()
    for region, peer in zip(found.regions, measure.regionprops(found.labels + 1, photo), strict=True):
        top, left, bottom, right = peer.bbox
        assert (region.id + 1, region.area, region.box) == (peer.label, peer.area, (left, top, right, bottom))
        np.testing.assert_allclose(region.centroid, peer.centroid[::-1])
        np.testing.assert_allclose(list(bytes.fromhex(region.color[1:])), peer.intensity_mean, atol=0.5)
        assert (rendered[found.labels == region.id] == list(bytes.fromhex(region.color[1:]))).all()
    changed = (found.outlines() != photo).any(axis=2)
    on_boundary = ndimage.maximum_filter(found.labels, 3) != ndimage.minimum_filter(found.labels, 3)
    assert changed.any()
    assert on_boundary[changed].all()


@pytest.mark.parametrize("seed", range(20))
def test_polygons_are_simple_and_tile_the_labels(seed: int) -> None:
    labels = pieces(random_labels(seed)).astype(np.int32)
    steps, sides = np.zeros((labels.shape[0] + 1, labels.shape[1] + 1), int), {}
    for polygon in trace_polygons(connected([encoded(labels)], labels.shape)):
        for place, ring in enumerate([polygon.exterior, *polygon.holes]):
            assert (ring[0] == ring[-1]).all()
            assert len(np.unique(ring, axis=0)) == len(ring) - 1
            area = (ring[:-1, 0] * ring[1:, 1] - ring[1:, 0] * ring[:-1, 1]).sum()
            assert (area > 0) == (place == 0)
            for (x, y), (next_x, next_y) in itertools.pairwise(ring.tolist()):
                steps[min(y, next_y) : max(y, next_y), x] += (polygon.id + 1) * np.sign(y - next_y)
                sides[x, y, next_x, next_y] = polygon.id
    np.testing.assert_array_equal(steps.cumsum(axis=1)[:-1, :-1] - 1, labels)
    framed = np.pad(labels, 1, constant_values=-1)
    for x, y, next_x, next_y in sides:
        if next_x > x and framed[y, x + 1] >= 0:  # the region above has the same side, reversed
            assert sides[next_x, next_y, x, y] == framed[y, x + 1]


def test_vector_files() -> None:
    found = find_regions(PALETTE[np.pad([[1, 1]], 1)])
    paths = [(path.get("fill"), path.get("d")) for path in ElementTree.fromstring(svg(found).decode())]
    assert paths == [("#ebebe1", "M4 0v3h-4v-3zM3 2v-1h-2v1z"), ("#c82828", "M3 1v1h-2v-1z")]
    feature = json.loads(geojson(found))["features"][1]
    assert feature["geometry"]["coordinates"] == [[[3, 1], [3, 2], [1, 2], [1, 1], [3, 1]]]
    expected = {"id": 1, "area": 2, "color": [200, 40, 40], "centroid": [1.5, 1], "box": [1, 1, 3, 2]}
    assert feature["properties"] == expected


@pytest.mark.parametrize("seed", range(20))
def test_runs_agree_with_pixels(seed: int) -> None:
    values = random_labels(seed)
    bands = [encoded(values[row : row + 1], row) for row in range(len(values))]
    runs, labels = connected(bands, values.shape), pieces(values)
    np.testing.assert_array_equal(runs.painted(Workers(1)), labels)
    np.testing.assert_array_equal(runs.sampled((7, 50)), labels[np.ix_(*map(centres, values.shape, (7, 50)))])
    touching = [zip(side[:-1].flat, side[1:].flat, strict=True) for side in (labels, labels.T)]
    pairs = {(min(pair), max(pair)) for pair in itertools.chain(*touching) if -1 < min(pair) < max(pair)}
    assert sorted(map(tuple, runs.neighbours().pairs)) == sorted(pairs)
    absorbed = connected(bands, values.shape, least_area=4)
    np.testing.assert_array_equal(pieces(absorbed.painted(Workers(1))), absorbed.painted(Workers(1)))
    assert (absorbed.areas()[absorbed.neighbours().pairs] >= 4).all()


def test_pixels_drain_to_their_lowest_neighbour() -> None:
    relief = np.random.default_rng(0).random((20, 37), np.float32)
    framed, basins = (
        np.pad(relief, ((1, 1), (1, WIDTH)), constant_values=np.inf),
        np.empty((20, 37), np.int32),
    )
    count = descend(framed, np.empty(relief.size + WIDTH, np.int32), basins)
    assert count == basins.max() + 1 == np.count_nonzero(relief == ndimage.minimum_filter(relief, 3))
    for y, x in np.ndindex(relief.shape):
        down, right = divmod(framed[y : y + 3, x : x + 3].argmin(), 3)
        assert basins[y, x] == basins[y + down - 1, x + right - 1]


def test_merging_keeps_its_sums_and_takes_the_cheapest_pair(photo: Any) -> None:
    cost = fitted_cost()
    _, graph = leaves_and_graph(
        load_pixels(photo[::8, ::8], Reading(), Workers(1), Journal()), 0, Workers(), Journal()
    )
    journal = np.full((50_000, merging.FEATURES + 3), -1, np.float32)
    merges, levels = build_hierarchy(graph._replace(least_distinct_area=np.inf), cost, journal)
    groups = np.arange(len(graph.regions))
    for step, (kept, absorbed) in enumerate(merges):
        for row in journal[journal[:, -1] == step][:3]:
            small, large = row[-3:-1]
            between = (np.sort(groups[graph.pairs]) == sorted([small, large])).all(axis=1)
            assert row[LENGTH] == pytest.approx(graph.borders[between, LENGTH].sum())
            assert row[merging.LARGE_AREA] == pytest.approx(graph.regions[groups == large, AREA].sum())
        groups[groups == absorbed] = kept
    assert len(set(groups)) == 1

    features, weights = journal[: len(graph.pairs), : merging.FEATURES].astype(np.float64), cost.weights
    values = (np.log2(features + weights[merging.FLOORS]) - weights[merging.CENTRES]) * weights[
        merging.SCALES
    ]
    values = values.clip(-merging.MOST_DEVIATIONS, merging.MOST_DEVIATIONS)
    odds = ((values @ weights[: merging.LINEAR] + weights[merging.LINEAR]) * values).sum(axis=1) + cost.bias
    sizes = 1 / (1 / features[:, [merging.SMALL_AREA, merging.LARGE_AREA]]).sum(axis=1)
    assert levels[0] == pytest.approx((odds + cost.size_weight * np.log(sizes)).min(), abs=1e-3)
