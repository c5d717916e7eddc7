import io
import json
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
import tifffile

from scenes import BLUE, GREEN, RED, ROOT, WHITE, picture, save, stripes, table, under_light
from segment import fit_files, fit_model, load_model, read_image, segment_image
from segment.base.workers import Workers
from segment.color.pixels import BytePixels
from segment.light.meter import Light, LightMeter

WARM = (0.3, 0, -0.5)


@pytest.fixture(scope="module")
def cat():
    return read_image(ROOT / "images" / "chelsea.png")


@pytest.fixture(scope="module")
def model(cat):
    return fit_model(cat)


def field(cover, seed=0):
    """Plants on soil, both unevenly lit."""
    rng = np.random.default_rng(seed)
    is_plant = np.broadcast_to(np.arange(200) < cover * 200, (150, 200))
    colors = np.where(is_plant[..., None], (70, 110, 50), (140, 115, 90)) * rng.normal(1, 0.1, (150, 200, 1))
    return (colors + rng.normal(0, 4, colors.shape)).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("stops", [-1, -2, 0.5, WARM])
def test_other_light_is_measured_told_and_undone(cat, model, stops):
    labels, changed = model.segment(cat).labels, under_light(cat, stops)
    plain, matched = model.segment(changed), model.segment(changed, match_light=True)
    assert [plain.light, matched.light] == pytest.approx([0.05 if stops == WARM else stops] * 2, abs=0.1)
    (notice,) = plain.notices
    assert {-1: "darker", -2: "darker", 0.5: "brighter", WARM: "warmer"}[stops] in notice
    assert not matched.notices
    assert (plain.labels == labels).mean() < 0.92 and (matched.labels == labels).mean() > 0.96


@pytest.mark.parametrize("space", ["lab", "rgb", "chroma"])
@pytest.mark.parametrize("cover", [0, 0.03, 0.6, 1])
def test_other_content_is_not_other_light(space, cover):
    model, frame = fit_model(field(0.2), 2, space=space), field(cover, seed=1)
    same = model.segment(frame)
    assert same.light == 0 and not same.notices
    assert np.array_equal(model.segment(frame, match_light=True).labels, same.labels)
    if 0 < cover < 1:
        dark = model.segment(under_light(frame, -2), match_light=True)
        assert dark.light == pytest.approx(-2, abs=0.25) and (dark.labels == same.labels).mean() > 0.99


def test_a_grey_image_is_matched_on_request_but_never_advised_to_be(cat):
    grey = cat[..., [1, 1, 1]]
    model, dim = fit_model(grey, method="kmeans"), under_light(grey, -2)
    plain, matched = model.segment(dim), model.segment(dim, match_light=True)
    assert plain.notices == ["the image is unlike the model's"]
    assert matched.light < -0.5 and "content may be what differs" in matched.notices[0]


def assert_left_alone(model, image):
    plain, matched = model.segment(image), model.segment(image, match_light=True)
    assert plain.notices == matched.notices == ["the image is unlike the model's"]
    assert plain.light == matched.light == 0 and np.array_equal(plain.labels, matched.labels)


def test_surfaces_that_disagree_about_the_light_are_left_alone():
    model, frame = fit_model(field(0.3), 2), field(0.3, seed=1)
    frame[:, 60:] = under_light(frame[:, 60:], -1.5)  # wet soil beside the same plants
    assert_left_alone(model, frame)


def test_one_surface_alone_cannot_tell_the_light():
    assert_left_alone(fit_model(field(0.3), 2), under_light(field(0, seed=1), -2))


def test_a_stray_object_does_not_hide_other_light(cat, model):
    frame = cat.copy()
    frame[:60, :70] = BLUE
    assert model.segment(under_light(frame, -1)).light == pytest.approx(-1, abs=0.1)


@pytest.mark.parametrize("noise", [0, 1])
def test_a_cast_on_burnt_out_paper_costs_no_labels(noise):
    scan = np.hstack([field(1), np.full((150, 300, 3), 255, np.uint8)])
    model, cast = fit_model(scan, 3), under_light(scan, (-1, -0.15, 0.6))
    cast = (
        (cast + np.random.default_rng(0).normal(0, noise, cast.shape)).round().clip(0, 255).astype(np.uint8)
    )
    labels = model.segment(scan).labels
    plain, matched = ((model.segment(cast, match_light=on).labels == labels).mean() for on in (False, True))
    assert matched >= (plain if noise else 0.97)


def test_classes_wider_than_their_colours_do_not_ask_for_more_light():
    frame = field(0.4)
    model = fit_model(classes={"plant": frame[:, :80], "soil": frame[:, 80:]}, noise=3)
    assert model.segment(frame).light == 0
    assert model.segment(under_light(frame, -2)).light == pytest.approx(-2, abs=0.15)


def test_flat_colours_are_found_from_afar():
    chart = stripes([RED, GREEN, BLUE, (200, 200, 200)], noise=1)
    model, dim = fit_model(chart, 4), under_light(chart, (-0.9, -1.3, -1.7))
    assert "darker and warmer" in model.segment(dim).notices[0]
    assert model.segment(dim, match_light=True).unfamiliar < 0.01


def test_black_and_burnt_out_areas_do_not_mislead(cat):
    framed = np.hstack([cat, np.zeros_like(cat), np.full_like(cat, 255)])
    model = fit_model(framed)
    assert model.segment(framed).light == 0
    framed[:, : cat.shape[1]] = under_light(cat, -1)
    assert model.segment(framed).light == pytest.approx(-1, abs=0.15)
    assert model.segment(stripes([WHITE, (0, 0, 0)]), match_light=True).light == 0


@pytest.mark.parametrize("white", [np.uint8(255), np.uint16(65535), np.float32(1)])
def test_only_counted_pixels_tell_the_light_at_any_depth(cat, model, white):
    image, mask = np.tile(cat, (5, 5, 1)).astype(white.dtype), np.zeros((1500, 2255), bool)
    image[:300, :451], mask[:300, :451] = under_light(cat, -1, white), True
    image[~mask] = white / 2
    result = model.segment(image, mask=mask, match_light=True)
    assert result.light == pytest.approx(-1, abs=0.1) and np.array_equal(result.labels != 255, mask)
    assert (result.labels[:300, :451] == model.segment(cat).labels).mean() > 0.96


def test_a_model_in_chroma_survives_edited_colours(tmp_path):
    fit_model(field(0.3), 2, space="chroma").save(path := tmp_path / "m.json")
    document = json.loads(path.read_text())
    for entry, color in zip(document["classes"], ("#00ff00", "#000000"), strict=True):
        entry["color"] = color
    path.write_text(json.dumps(document))
    assert load_model(path).segment(field(0.3, 1)).light == 0
    assert load_model(path).segment(under_light(field(0.3, 1), -2)).light == pytest.approx(-2, abs=0.4)


def test_where_there_is_nothing_to_match(cat):
    own = segment_image(cat, 2, match_light=True)
    assert own.light == 0 and own.notices[0].startswith("match_light has no effect")
    bands = fit_model(cat, 2, space="bands").segment(under_light(cat, -1), match_light=True)
    assert bands.light is None and bands.notices[0].startswith("match_light has no effect on bands")


def test_a_known_light_is_reported_without_measuring(cat, model):
    pixels, known = BytePixels.packed(under_light(cat, -1), 3, Workers(1)), Light(-0.3, -0.3, -0.3)
    assert LightMeter(model, pixels, True, known).light == known


def test_a_result_measures_the_frame_it_was_given(cat, model):
    frame = under_light(cat, -1)
    result = model.segment(frame)
    frame[:] = cat
    assert pickle.loads(pickle.dumps(result)).light == pytest.approx(-1, abs=0.1)


def test_the_light_is_in_every_output(cli, cat, model):
    model.save("m.json")
    save("in/a.png", cat), save("in/b.png", under_light(cat, -1)), Path("in/c.png").write_text("broken")
    told = cli("run", "in", "--model", "m.json", "--save", "report", status=1).stderr
    assert re.search(r"b.png: the light is \S+ stops darker", told) and "a.png" not in told
    lights = {row["file"]: row["light"] for row in table()}
    assert (lights["a.png"], lights["c.png"]) == ("0.0", "")
    report = json.loads(Path("segment-output/reports/b.png.json").read_text())
    assert report["light"] == float(lights["b.png"]) == pytest.approx(-1, abs=0.1)
    words = f"light {report['light']:.1f} stops"
    assert f'"warning">{words}' in Path("segment-output/index.html").read_text()
    assert words in cli("palette", "in/b.png", "--model", "m.json").stdout


@pytest.mark.parametrize("options", [(), ("--match-light",)])
def test_a_streamed_image_has_the_light_of_the_whole(cli, cat, model, options):
    model.save("m.json")
    image = under_light(np.tile(cat, (6, 5, 1)), -1)
    image[:300] = under_light(image[:300], -1)  # tiles that were measured alone would differ
    tifffile.imwrite("a.tif", image, tile=(256, 256))
    for folder, least in (("tiles", 1000), ("whole", 10**9)):
        saved = ("--save", "labels", "-o", folder)
        told = cli("run", "a.tif", "--model", "m.json", *options, *saved, "--stream-pixels", least).stderr
        assert ("darker" in told) == (not options)
    assert table("tiles/classes.csv") == table("whole/classes.csv")
    assert np.array_equal(tifffile.imread("tiles/labels/a.tif.tif"), picture("whole/labels/a.tif.png"))


def test_a_shared_fit_spends_no_class_on_the_exposures(cli):
    covers, exposures = (0.1, 0.5, 0.3, 0.2, 0.7), (0, -2, -1, 0.5, -2)
    for place, (cover, stops) in enumerate(zip(covers, exposures, strict=True)):
        Path("in").mkdir(exist_ok=True)
        tifffile.imwrite(f"in/{place}.tif", under_light(field(cover, place), stops), tile=(64, 64))
    cli("run", "in", "--shared", "-k", 2, "--save", "none")  # this model must not be reused
    cli("run", "in", "--shared", "-k", 2, "--save", "none", "--match-light")
    plants = table()[::2]
    np.testing.assert_allclose([float(row["share"]) for row in plants], covers, atol=0.005)
    np.testing.assert_allclose([float(row["light"]) - 1 for row in plants], exposures, atol=0.15)
    streamed = fit_files("in", 2, match_light=True, stream_pixels=1000)
    np.testing.assert_allclose(streamed.mixture.means, load_model("segment-output/model.json").mixture.means)


@pytest.mark.parametrize("stops", [-1, -2])
def test_swatches_of_slightly_other_colours_are_no_cast(stops):
    swatches = {"back": [(0, 85, 253)], "leaf": [(40, 135, 40), (60, 160, 35)]}
    model = fit_model(classes={name: stripes(colors, noise=12) for name, colors in swatches.items()})
    scene = stripes([(0, 85, 253), (33, 135, 40), (50, 160, 35)], [60, 30, 30], 60, noise=12, seed=1)
    pixels = BytePixels.packed(under_light(scene, stops), 3, Workers(1))
    assert LightMeter(model, pixels, is_matched=True).light == pytest.approx([stops] * 3, abs=0.15)


def test_fit_model_brings_images_to_one_light_as_fit_files_does(tmp_path):
    images = [under_light(field(0.2 * place + 0.1, place), stops) for place, stops in enumerate((0, -2, -1))]
    paths = [save(tmp_path / f"{place}.png", image) for place, image in enumerate(images)]
    expected = fit_files(paths, 2, match_light=True)
    for given in (images, iter(paths), [io.BytesIO(Path(path).read_bytes()) for path in paths]):
        np.testing.assert_allclose(
            fit_model(given, 2, match_light=True).mixture.means, expected.mixture.means
        )
    assert fit_model(images, 2).colors != expected.colors
