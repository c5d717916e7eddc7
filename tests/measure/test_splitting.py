import numpy as np
import pytest
from scipy import ndimage

from evaluation.trays import single_things, tray
from scenes import labelled


@pytest.mark.parametrize(("length", "width"), [(60, 20), (24, 24), (30, 16)])
def test_trays_are_counted(length, width):
    mask = tray((16 * length, 16 * length), 100, length, width, seed=7)
    result = labelled(mask)
    found = result.objects(1, split=True)
    assert len(result.objects(1)) < 86 and abs(len(found) - 100) <= 2
    np.testing.assert_array_equal(found.labels >= 0, mask)


def test_a_lone_pair_and_a_packed_layer():
    y, x = np.mgrid[:200, :200]
    pair = (np.hypot(x - 70, y - 90) < 30) | (np.hypot(x - 112, y - 110) < 22)
    assert labelled(pair).objects(1, split=True).table["length"] == pytest.approx([60, 44], rel=0.05)
    packed = np.hypot(x % 20 - 9.5, y % 20 - 9.5) < 10.3
    assert len(labelled(packed).objects(1)) == 1 and len(labelled(packed).objects(1, split=True)) == 100


@pytest.mark.parametrize("name", single_things())
def test_single_things_stay_whole_alone_and_among_seeds(name):
    thing = single_things()[name]
    assert len(labelled(thing).objects(1, split=True)) == 1
    seeds = tray(thing.shape, 12, 30, 16, touching=0)
    assert len(labelled(np.hstack([thing, seeds])).objects(1, split=True)) == 13


@pytest.mark.parametrize("seed", range(12))
def test_any_mask_is_parted_into_connected_pieces_in_reading_order(seed):
    rng = np.random.default_rng(seed)
    mask = ndimage.gaussian_filter(rng.normal(size=rng.integers(1, 120, 2)), seed % 4) > 0
    found = labelled(mask).objects(1, split=True, min_size=seed)
    np.testing.assert_array_equal(found.labels >= 0, labelled(mask).objects(1, min_size=seed).labels >= 0)
    assert all(ndimage.label(found.labels == label)[1] == 1 for label in range(len(found)))
    assert (np.diff(np.unique(found.labels[found.labels >= 0], return_index=True)[1]) > 0).all()
    assert (found.table["pixels"] >= seed).all()


def test_glints_do_not_hinder_it():
    mask = tray((500, 500), 60, 40, 24, seed=3)
    table = labelled(mask).objects(1, split=True).table
    y, x = np.indices(mask.shape)
    for left, top in zip(table["x"], table["y"], strict=True):
        mask &= np.hypot(x - left - 3, y - top) > 4
    assert len(labelled(mask).objects(1, split=True)) == 60
