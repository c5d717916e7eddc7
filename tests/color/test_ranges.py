"""One range rule for files and arrays, and one range under one model."""

import json

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

from scenes import stripes, table
from segment import fit_model, load_model, read_image, segment_image

PHOTO = stripes([(50, 130, 40), (110, 80, 50)], [30, 70], 80, noise=4)
FINE = (PHOTO + np.random.default_rng(0).random(PHOTO.shape) / 2).astype(np.float32)
PLANT = np.broadcast_to(np.arange(100) < 30, PHOTO.shape[:2])
INSIDE = np.pad(np.ones((60, 90), bool), ((10, 10), (5, 5)))
TWELVE_BITS = PHOTO.astype(np.int32) * 16


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def tiff(array, name="a.tif", **options):
    tifffile.imwrite(name, array, photometric="rgb" if array.ndim == 3 else "minisblack", **options)
    return name


def spoiled(array, value, where=np.s_[3, 4:7]):
    array = array.copy()
    array[where] = value
    return array


def refused():
    return pytest.raises(ValueError, match="value_range")


@pytest.mark.parametrize(
    ("array", "white"),
    [
        (FINE / 255, 1),
        (FINE / 95, 1),
        (spoiled(FINE / 255, 2.5), 1),
        (spoiled(FINE / 255, -9999), 1),
        (spoiled(PHOTO / 255, 40_000), 1),
        (FINE, 255),
        (FINE * 1.9, 255),
        (spoiled(FINE, 255.5), 255),
        (spoiled(PHOTO.astype(np.int16), 3000), 255),
        ((PHOTO // 20).astype(float), 255),
        (TWELVE_BITS, 65535),
        (FINE * 400, 65535),
    ],
)
def test_files_and_arrays_follow_one_rule_that_a_few_samples_do_not_move(array, white):
    assert_allclose(read_image(tiff(array)), np.clip(array / white, 0, 1), atol=1e-6)
    from_file, from_array = segment_image("a.tif", 2), segment_image(array, 2)
    assert_array_equal(from_file.labels, from_array.labels)
    assert (from_file.classes, from_file.notices) == (from_array.classes, from_array.notices)
    assert from_file.model.settings["value_range"] == from_array.model.settings["value_range"] == [0, white]


@pytest.mark.parametrize("form", [tiff, np.asarray])
@pytest.mark.parametrize("white", [1, 255])
@pytest.mark.parametrize("left_out_by", ["mask", "alpha", np.nan, np.inf, -np.inf])
def test_uncounted_pixels_play_no_part(form, white, left_out_by):
    clean = FINE / 255 * white
    image = spoiled(clean, -9999 if isinstance(left_out_by, str) else left_out_by, ~INSIDE)
    image = np.dstack([image, INSIDE]) if left_out_by == "alpha" else image
    result = segment_image(form(image), 2, mask=INSIDE if left_out_by == "mask" else None)
    assert result.classes == segment_image(clean, 2, mask=INSIDE).classes


def test_a_small_counted_part_of_a_large_image_sets_the_range():
    image, mask = np.full((900, 900, 3), 0.5, np.float32), np.zeros((900, 900), bool)
    image[501:504, 301:304], mask[501:504, 301:304] = FINE[:3, :3], True
    assert segment_image(image, 1, mask=mask).model.settings["value_range"] == [0, 255]


@pytest.mark.parametrize("form", [tiff, np.asarray])
@pytest.mark.parametrize(
    ("image", "value_range"),
    [
        (FINE / 20, (0, 12.75)),
        (FINE - 128, (-128, 127)),
        (FINE * 1e4, (0, 255e4)),
        (spoiled(FINE[..., 1] / 255, -9999, np.s_[:2]), (0, 1)),
        (spoiled(FINE / 255, 65535, np.s_[:2]), (0, 1)),
    ],
)
def test_an_unclear_range_is_refused_until_it_is_given(form, image, value_range):
    with refused():
        segment_image(form(image), 2)
    model = fit_model(form(image), 2, value_range=value_range, mask=INSIDE)
    labels = model.segment(form(image)).labels
    assert_array_equal((labels == labels[40, 10])[INSIDE], PLANT[INSIDE])


@pytest.mark.parametrize("value", [(1, 1), (2, 1), (0, np.inf), (0,), 255, "a,b", (0, 1, 2), (np.nan, 1)])
def test_value_range_is_checked(value):
    with refused():
        segment_image(FINE, value_range=value)


def test_value_range_says_when_it_has_no_effect(cli):
    for image, space in ((PHOTO, "lab"), (tiff(PHOTO), "lab"), (FINE, "bands")):
        assert (
            "value_range has no effect" in segment_image(image, 2, space=space, value_range=(0, 9)).notices[0]
        )
    assert "no effect" in cli("run", "a.tif", "--value-range", "0,9", "--stream-pixels", 1).stderr


def test_much_clipping_gets_a_notice():
    assert "clipped" in segment_image(FINE / 95, 2).notices[0]
    assert not segment_image(spoiled(FINE / 255, 2.5), 2).notices


@pytest.mark.parametrize("form", [tiff, np.asarray])
def test_a_model_holds_dark_images_to_its_own_range(form):
    for bright in (TWELVE_BITS, FINE, FINE[..., 1] - 100):
        black = bright.min() if bright.ndim == 2 else 0
        dark = (black + (bright - black) / 16).astype(bright.dtype)
        fit_model(np.vstack([bright, dark]), 3).save("m.json")
        model = load_model("m.json")
        assert_array_equal(
            model.segment(form(dark)).labels, model.segment(np.vstack([bright, dark])).labels[80:]
        )


@pytest.mark.parametrize(("fitted", "other"), [(FINE / 255, FINE), (FINE, FINE / 255), (FINE, TWELVE_BITS)])
def test_one_model_never_meets_two_scales(cli, fitted, other):
    for call in (
        lambda: fit_model(fitted, 2).segment(other),
        lambda: fit_model([fitted, other], 2),
        lambda: fit_model([fitted, other], labels=[PLANT, PLANT], texture=False),
        lambda: fit_model(classes={"a": fitted[:, :30], "b": other[:, 30:]}),
        lambda: segment_image(other, classes={"a": fitted[:, :30], "b": fitted[:, 30:]}),
    ):
        with refused():
            call()
    files = tiff(fitted), tiff(other, "b.tif")
    for options in ([], ["--stream-pixels", 1], ["--match-light"]):
        assert "--value-range" in cli("fit", *files, "-o", "m.json", *options, status=1).stderr


def test_black_images_and_plain_pictures_suit_any_model():
    assert fit_model([FINE, 0 * FINE, PHOTO], 3).settings["value_range"] == [0, 255]
    model = fit_model(PHOTO / 255, 2)
    assert_array_equal(model.segment(PHOTO.astype(int)).labels, model.segment(PHOTO).labels)


def test_a_model_without_a_range_takes_only_the_unmistakable_ones():
    model = fit_model(classes={"plant": "#328228", "soil": "#6e5032"})
    for image in (FINE / 255, FINE, FINE * 257):
        assert_array_equal(model.segment(image).labels == 0, PLANT)
    with refused():
        model.segment(TWELVE_BITS)
    assert_array_equal(model.segment(TWELVE_BITS, value_range=(0, 4080)).labels == 0, PLANT)


@pytest.mark.parametrize("stream_pixels", [1, 10**6])
def test_a_folder_with_glints_and_a_masked_border(cli, stream_pixels):
    tile = spoiled(FINE / 510, -9999, ~INSIDE)
    files = tiff(tile, tile=(16, 16)), tiff(spoiled(tile, 2.5, np.s_[20, 50]), "b.tif")
    options = ("--mask", tiff(INSIDE, "inside.tif"), "--stream-pixels", stream_pixels, "--save", "none")
    cli("run", *files, "--shared", "-k", 2, *options)
    shares = [float(row["share"]) for row in table("segment-output/classes.csv")]
    assert_allclose(sorted(shares), [25 / 90] * 2 + [65 / 90] * 2, atol=1e-3)


def test_the_command_takes_a_range_and_an_edited_one_is_checked(cli, tmp_path):
    cli("fit", tiff(FINE - 128), "-k", 2, "--value-range", "-128,127", "-o", "m.json")
    cli("run", "a.tif", "--model", "m.json", "--stream-pixels", 1)
    document = json.loads((tmp_path / "m.json").read_text())
    assert document["settings"]["value_range"] == [-128, 127]
    document["settings"]["value_range"] = "wide"
    (tmp_path / "m.json").write_text(json.dumps(document))
    with pytest.raises(Exception, match=r"m\.json: value_range must be"):
        load_model("m.json")


@pytest.mark.parametrize("form", [tiff, np.asarray])
def test_a_model_of_the_first_release_never_meets_an_image_on_a_scale_of_its_own(form):
    model = fit_model(TWELVE_BITS, 2)
    del model.settings["value_range"]
    assert_array_equal(model.segment(form(TWELVE_BITS)).labels, segment_image(TWELVE_BITS, 2).labels)
    heights = FINE[..., 1] - 100
    model = fit_model(heights, 2)
    fitted_range = model.settings.pop("value_range")
    with refused():
        model.segment(form(heights[:, 30:]))
    assert len(np.unique(model.segment(form(heights[:, 30:]), value_range=fitted_range).labels)) == 1
