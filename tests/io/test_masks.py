import numpy as np
import pytest
import tifffile
from PIL import Image

from scenes import picture, save
from segment import SegmentError, fit_model, segment_files, segment_image

RADIUS = np.hypot(*np.ogrid[-150:150, -200:200])
INSIDE = RADIUS < 90


def counted(mask, shape=INSIDE.shape):
    result = segment_image(np.zeros(shape, np.uint8), 1, mask=mask)
    return result.labels != 255, result.notices


def indexed(path, indices, palette):
    image = Image.fromarray(indices.astype(np.uint8))
    image.putpalette(palette)
    image.save(path)
    return path


@pytest.mark.parametrize("rows", [2, 3])
@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(300)])
def test_thin_plots_all_count(tmp_path, rows, shuffled, scale):
    order = np.random.default_rng(0).permutation(200) if shuffled else np.arange(200)
    ids = np.tile(order.astype(np.uint8).repeat(rows)[:, None], 30) * scale
    assert (counted(save(tmp_path / "ids.png", ids), ids.shape)[0] == (ids > 0)).all()


@pytest.mark.parametrize("softness", [1, 10, 40])
@pytest.mark.parametrize(("dtype", "scale"), [("u1", 255), ("u2", 65535), ("f4", 1), ("f4", 100)])
def test_probabilities_are_cut_at_half_at_any_depth(tmp_path, softness, dtype, scale):
    probability = 1 / (1 + np.exp((RADIUS - 90) / softness))
    tifffile.imwrite(tmp_path / "p.tif", (probability * scale).astype(dtype))
    assert (counted(tmp_path / "p.tif")[0] != INSIDE).mean() < 0.006


def test_a_very_gentle_slope_is_soft_too(tmp_path):
    probability = np.exp(-np.square(np.hypot(*np.ogrid[-900:900, -900:900]) / 500))
    mask = save(tmp_path / "p.png", (probability * 255).round().astype(np.uint8))
    assert (counted(mask, probability.shape)[0] != (probability > 0.5)).mean() < 0.005


def test_a_mask_that_leaves_nothing_out_is_refused_with_its_values(tmp_path):
    ids = 2 - INSIDE.astype(np.uint8)
    for mask, values in [
        (ids, "1, 2"),
        (save(tmp_path / "a.png", ids), "1, 2"),
        (
            save(tmp_path / "b.png", np.array([(255, 0, 0), (0, 255, 0)], np.uint8)[ids - 1]),
            "#00ff00, #ff0000",
        ),
        (indexed(tmp_path / "c.png", INSIDE, [255, 255, 255, 200, 0, 0]), "#c80000, #ffffff"),
    ]:
        with pytest.raises(SegmentError, match=f"nothing out: its values are {values};"):
            counted(mask)
    assert counted(save(tmp_path / "white.png", ids * 0 + 255))[0].all()


def test_an_inverting_table_does_not_invert_the_mask(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", INSIDE * np.uint8(255), photometric="miniswhite")
    for mask in (
        tmp_path / "a.tif",
        indexed(tmp_path / "a.png", INSIDE * 255, np.arange(256)[::-1].repeat(3).tolist()),
    ):
        inside, notices = counted(mask)
        assert (inside == INSIDE).all() and not notices


def test_a_mask_that_reads_either_way_says_which_side_counts(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", INSIDE, photometric="miniswhite")
    for mask in (tmp_path / "a.tif", indexed(tmp_path / "a.png", INSIDE, [255, 255, 255, 0, 0, 0])):
        inside, (notice,) = counted(mask)
        assert (inside != INSIDE).all() and "black pixels are left out" in notice
    assert not counted(indexed(tmp_path / "b.png", INSIDE, [0, 0, 0, 128, 0, 0]))[1]


def test_a_layer_whose_background_is_all_but_transparent(tmp_path):
    layer = np.dstack([INSIDE * 0, np.where(INSIDE, 255, 1)]).astype(np.uint8)
    assert (counted(save(tmp_path / "a.png", layer))[0] == INSIDE).all()


def test_a_streamed_mask_follows_the_same_rule(cli):
    tifffile.imwrite("a.tif", np.zeros(INSIDE.shape, np.uint8), tile=(64, 64))
    tifffile.imwrite("m.tif", INSIDE * np.uint8(255), photometric="miniswhite", tile=(64, 64))
    cli("run", "a.tif", "--mask", "m.tif", "--stream-pixels", 1000, "--save", "labels")
    assert ((picture("segment-output/labels/a.tif.tif") != 255) == INSIDE).all()


def test_a_tensor_is_one_image(coffee):
    class Tensor:
        shape = coffee.shape

        def __array__(self, dtype=None, copy=None):
            return coffee

        def __iter__(self):
            return iter(coffee)

    assert fit_model(Tensor(), 3).colors == fit_model(coffee, 3).colors


@pytest.mark.parametrize(("dtype", "white"), [(np.float32, 255), (np.float64, 100), (np.int16, 10000)])
def test_whole_probabilities_are_cut_at_half_in_any_type(tmp_path, dtype, white):
    levels = np.rint(white / (1 + np.exp((RADIUS - 90) / 4)))
    tifffile.imwrite(tmp_path / "a.tif", levels.astype(dtype))
    assert (counted(tmp_path / "a.tif")[0] == (levels > white // 2)).all()
    plots = INSIDE * (1 + np.arange(400) // 10)
    tifffile.imwrite(tmp_path / "a.tif", plots.astype(dtype))
    assert (counted(tmp_path / "a.tif")[0] == INSIDE).all()


def test_a_matte_that_stops_just_short_of_opaque_is_still_alpha(tmp_path):
    matte = np.clip(100 - RADIUS, 0, 20) / 20 * 253 + 1
    layer = np.dstack([RADIUS * 0] * 3 + [np.where(RADIUS < 120, matte, 254)]).astype(np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", layer, photometric="rgb", extrasamples=["unassalpha"])
    assert (counted(tmp_path / "a.tif")[0] == (layer[..., 3] > 127)).all()


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float32])
def test_alpha_of_0_and_1_masks_in_any_type(dtype):
    assert (counted(np.dstack([np.ones((*INSIDE.shape, 3)), INSIDE]).astype(dtype))[0] == INSIDE).all()


@pytest.mark.parametrize("mask", [np.where(INSIDE, 1, -9999), np.ones(INSIDE.shape, bool)])
def test_what_a_masked_array_hides_is_not_counted(mask):
    assert (counted(np.ma.array(mask, mask=~INSIDE))[0] == INSIDE).all()


def test_an_empty_mask_is_refused():
    with pytest.raises(SegmentError, match=r"shape \(0, 0, 4\)"):
        counted(np.zeros((0, 0, 4)))


def test_a_rerun_notices_that_a_masked_array_hides_other_pixels(tmp_path):
    image = save(tmp_path / "a.png", INSIDE * np.uint8(200))
    for hidden in (INSIDE, ~INSIDE):
        mask = np.ma.array(np.ones(INSIDE.shape, bool), mask=hidden)
        segment_files(image, tmp_path / "out", k=1, mask=mask, save=["labels"])
        assert ((np.asarray(Image.open(tmp_path / "out/labels/a.png.png")) == 255) == hidden).all()
