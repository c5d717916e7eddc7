import numpy as np
import pytest

from segment.base.planes import flagged
from segment.base.workers import Workers
from segment.color.histogram import ExactHistogram
from segment.color.pixels import BytePixels
from segment.model.color_posterior import ColorTable
from segment_kernels.keys import BLOCK, UNCOUNTED_KEY, decode, paint_rows


@pytest.mark.parametrize("length", [1, 6, 16, 37])
@pytest.mark.parametrize("size", [1, 16, 100])
def test_rows_are_painted_as_by_indexing(length, size):
    random = np.random.default_rng(0)
    table, places = random.random((9 + 16, length), np.float32), random.integers(0, 9, 50, np.uint32)
    keys, rows = random.integers(0, 50, size, np.uint32), np.zeros((size + 16, length), np.float32)
    paint_rows(keys, places, table.ravel(), rows[:size].ravel())
    assert (rows[:size] == table[places[keys]]).all() and not rows[size:].any()


@pytest.mark.parametrize("share", [0, 0.05, 0.6, 1])
@pytest.mark.parametrize("size", [0, 1, 63, 64, 1000])
def test_flags_are_listed_as_by_numpy(size, share):
    flags = np.random.default_rng(0).random(size) < share
    assert np.array_equal(flagged(flags), np.flatnonzero(flags))


def random_keys(size, seed=0):
    """Many in a few blocks, a few far apart, one very often, and some uncounted."""
    random = np.random.default_rng(seed)
    kinds = random.integers(0, 5000, size), random.integers(0, 1 << 24, size), 777, UNCOUNTED_KEY
    return np.choose(random.choice(4, size, p=[0.7, 0.05, 0.2, 0.05]), kinds).astype(np.uint32)


@pytest.mark.parametrize(("size", "threads"), [(999, 1), (100_001, 1), (4_100_000, 3)])
def test_keys_are_counted_and_looked_up_as_by_numpy(size, threads):
    pixels = BytePixels((1, size), 3)
    pixels.grid[:] = random_keys(size)
    histogram = pixels.histogram(Workers(threads))
    keys, counts = np.unique(pixels.grid[pixels.counted()], return_counts=True)
    assert np.array_equal(histogram.keys[: len(histogram)], keys) and np.array_equal(histogram.counts, counts)
    painted = ColorTable.holding(histogram, np.uint8(keys % 251), 255).painted(pixels, Workers(threads))
    assert np.array_equal(painted, np.where(pixels.counted(), pixels.grid % 251, 255))


def test_many_counters_can_overflow_in_one_short_task():
    keys = np.concatenate([np.tile(np.arange(2000), 250), np.tile(np.arange(2000), 6)]).astype(np.uint32)
    assert (ExactHistogram.of_keys(keys, 3, Workers(1)).counts == 256).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_sample_keeps_each_blocks_pixels_and_the_mean(seed):
    whole = ExactHistogram.of_keys(random_keys(20_000, seed), 3, Workers(1))
    sample = whole.thinned(500)
    keys, sampled = (each.keys[: len(each)] for each in (whole, sample))
    assert np.isin(sampled, keys).all() and len(sample) <= 500 + len(set(keys // BLOCK))
    assert np.array_equal(
        np.bincount(keys // BLOCK, whole.counts), np.bincount(sampled // BLOCK, sample.counts)
    )
    means = (np.average(decode(k), axis=1, weights=h.counts) for k, h in ((keys, whole), (sampled, sample)))
    assert next(means) == pytest.approx(next(means), abs=0.2)
