import numpy as np
import pytest
from skimage.color import rgb2lab

from segment import segment_image
from segment.base.workers import Workers
from segment.color.histogram import ExactHistogram, HistogramPool
from segment.color.spaces import convert_rows
from segment.io.arrays import pixels_from_array
from segment_kernels.keys import decode


def pixels_of(array, threads=1, bands=False):
    return pixels_from_array(array, bands, False, Workers(threads))


def as_dict(histogram):
    colors = np.column_stack(decode(histogram.keys[: len(histogram)])).tolist()
    return dict(zip(map(tuple, colors), histogram.counts.tolist(), strict=True))


def counted_by_numpy(rows):
    keys, counts = np.unique(rows.astype(int) @ [1 << 16, 1 << 8, 1], return_counts=True)
    return {
        (key >> 16, key >> 8 & 255, key & 255): n
        for key, n in zip(keys.tolist(), counts.tolist(), strict=True)
    }


VIEWS = {
    "plain": lambda a: a[..., :3].copy(),
    "three of four": lambda a: a[..., 1:],
    "reversed channels": lambda a: a[..., :3].copy()[..., ::-1],
    "reversed of four": lambda a: a[..., 2::-1],
    "mirrored": lambda a: a[::-1, ::-1, :3],
    "stepped": lambda a: a[1::2, 2::3, :3],
    "transposed": lambda a: a[..., :3].transpose(1, 0, 2),
    "fortran": lambda a: np.asfortranarray(a[..., :3]),
    "planar": lambda a: np.moveaxis(np.moveaxis(a[..., :3], 2, 0).copy(), 0, 2),
    "grey": lambda a: a[..., :1].copy(),
    "one column": lambda a: a[:, 3:4, :3],
}


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("width", [16, 17, 101])
def test_any_strides_give_the_same_pixels(view, width):
    array = VIEWS[view](np.random.default_rng(width).integers(0, 256, (37, width, 4), np.uint8))
    assert (pixels_of(array).rgb(Workers(1)) == array).all()


@pytest.mark.parametrize(
    ("shape", "threads"), [((1, 1), 1), ((33, 47), 1), ((1001, 799), 1), ((2101, 2003), 3)]
)
def test_the_histogram_is_exact(shape, threads):
    rng = np.random.default_rng(0)
    image = (rng.geometric(0.3, (*shape, 4)) * 37 % 256).astype(np.uint8)
    image[..., 3] = rng.random(shape) < 0.9
    image[0, 0, 3] = 1
    assert as_dict(pixels_of(image, threads).histogram(Workers(threads))) == counted_by_numpy(
        image[image[..., 3] > 0, :3]
    )


def test_histograms_add(coffee):
    pool = HistogramPool()
    for part in (coffee[:100], coffee[100:350], coffee[350:]):
        pool.add(pixels_of(part).histogram(Workers(1)))
    assert as_dict(pool.total()) == counted_by_numpy(coffee.reshape(-1, 3))


@pytest.mark.parametrize(("channels", "side"), [(1, 40), (1, 300), (3, 40), (3, 300), (5, 300)])
def test_deep_histograms_keep_every_pixel_in_their_moments(channels, side):
    image = np.random.default_rng(1).normal(30_000, 4000, (side, side, channels)).astype(np.uint16)
    points = pixels_of(image, bands=True).histogram(Workers(2)).points("bands", Workers(2))
    rows, weights = image.reshape(-1, channels).astype(float), points.weights[: points.size].astype(float)
    mean = np.average(points.rows, axis=0, weights=weights)
    variance = np.average(np.square(points.rows - mean).sum(axis=1), weights=weights) + points.inner_variance
    assert points.mass == side * side
    np.testing.assert_allclose(mean, rows.mean(axis=0), rtol=3e-5)
    assert variance == pytest.approx(rows.var(axis=0).sum(), rel=1e-3)


def test_lab_matches_scikit_image_and_greys_have_no_chroma():
    colors = np.random.default_rng(0).integers(0, 256, (5000, 3))
    np.testing.assert_allclose(convert_rows(colors, "lab"), rgb2lab(colors / 255), atol=0.02)
    greys = convert_rows(np.repeat(np.arange(256)[:, None], 3, axis=1), "lab")
    assert not greys[:, 1:].any()
    assert greys[[0, -1], 0] == pytest.approx([0, 100], abs=1e-3)


def test_pooled_counts_pass_32_bits():
    pool, one = HistogramPool(), ExactHistogram(np.full(16, 7, np.uint32), np.array([1 << 30]))
    for added in range(1, 7):
        pool.add(one)
        assert pool.total().counts.tolist() == [added << 30]


@pytest.mark.parametrize("hidden", [0, 7])
def test_a_sample_of_many_bands_weighs_every_pixel_and_misses_no_stripe(hidden):
    truth = np.tile(np.arange(1600) % 2, (1001, 1))
    truth[500:510, 500:520] = 2
    image = np.random.default_rng(0).integers(0, 50, (*truth.shape, 5), np.uint16) + 1000 * truth[
        ..., None
    ].astype(np.uint16)
    mask = np.ones(truth.shape, bool)
    mask[:hidden, :hidden] = False
    result = segment_image(image, 3, space="bands", mask=mask if hidden else None)
    assert (result.labels == truth)[mask].all() and result.model.settings["pixels"] == mask.sum()
