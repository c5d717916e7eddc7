import json
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from skimage.color import deltaE_ciede2000, rgb2lab

from evaluation.drawn_cards import with_card
from scenes import picture, save, table, under_light
from segment import (
    SegmentError,
    cut_out,
    find_regions,
    fit_model,
    load_model,
    read_image,
    segment_frames,
    segment_image,
)
from segment.color.card.correction import TRUE_COLORS, Correction
from segment.color.card.difference import difference_terms
from segment.color.spaces import linear_to_srgb, srgb_to_linear

PAPER, LEAF = (190, 185, 175), (70, 120, 50)
CLASSES = {"paper": PAPER, "leaf": LEAF}
GROUND = np.full((330, 480, 3), PAPER, np.uint8)
GROUND[20:80, 20:80] = LEAF
SCENE = with_card(GROUND, 30, 8)  # with patches of 15 mm, the leaf has 900 mm2
IS_CARD = (SCENE != GROUND).any(axis=2)


def by_a_camera(image, stops=(-0.3, -0.8, -1.6)):
    """In other light, with more contrast and more saturation."""
    values = (under_light(image, stops) / 255) ** 1.2
    return np.rint(255 * (1.15 * values - 0.15 * values.mean(axis=2, keepdims=True)).clip(0, 1)).astype(
        np.uint8
    )


WARM, COLD = by_a_camera(SCENE), by_a_camera(SCENE, (-1.5, -0.7, 0))


def error_off_the_card(colors):
    return deltaE_ciede2000(rgb2lab(colors[[5, 50], [5, 50], :3]), rgb2lab(np.uint8([PAPER, LEAF]))).max()


def test_the_difference_is_ciede2000():
    one, other = rgb2lab(np.random.default_rng(0).random((2, 500, 3)))
    found = np.linalg.norm(difference_terms(one.T, other.T), axis=0)
    assert found == pytest.approx(deltaE_ciede2000(one, other))


def test_the_kernel_agrees_with_numpy():
    rng = np.random.default_rng(0)
    colors, saturation = rng.uniform(30, 230, (100, 3)), np.eye(3) + rng.normal(0, 0.02, (3, 3))
    matrix = np.eye(3, 4) + rng.normal(0, 0.05, (3, 4))
    mixed = colors @ saturation.T / 255
    light = (srgb_to_linear(mixed) ** 0.8 * 2 ** (0.5 * mixed**4)) @ matrix[:, :3].T + matrix[:, 3]
    correction = Correction(*map(np.float32, (saturation, (0.8, 0.5), matrix)))
    assert correction.of_colors(colors) == pytest.approx(255 * linear_to_srgb(light.clip(0, 1)), abs=0.1)
    assert np.ptp(correction._replace(matrix=correction.matrix / 4).of_colors(np.full((1, 3), 255.0))) < 0.01


@pytest.mark.parametrize(
    ("image", "options"),
    [
        (WARM, {}),
        (COLD[..., ::-1], {"channel_order": "bgr"}),
        (WARM.astype(np.uint16) * 16 + 3, {}),
        (WARM / 256, {}),
        (WARM * 7.0 - 100, {"value_range": (-100, 1685)}),
        (WARM, {"mask": ~IS_CARD}),
    ],
)
def test_colours_are_corrected_and_the_card_is_left_out(image, options):
    assert error_off_the_card(WARM) > 10
    result = segment_image(image, 2, card=True, **options)
    assert error_off_the_card(result.render()) < 2
    assert (result.labels[IS_CARD] == 255).all() and (result.labels == 255).sum() < 1.1 * IS_CARD.sum()


@pytest.mark.parametrize("image", [WARM, WARM.astype(np.uint16) * 250, np.float32(WARM / 256)])
def test_read_image_keeps_the_depth_and_hides_the_card(image, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", image, photometric="rgb")
    corrected = read_image(tmp_path / "a.tif", card=True)
    assert corrected.dtype == image.dtype and error_off_the_card(corrected) < 2
    assert not corrected[IS_CARD, 3].any() and corrected[:50, :, 3].all()
    model = fit_model(tmp_path / "a.tif", 2, card=True)
    assert (model.segment(corrected).labels == model.segment(image).labels).mean() > 0.99


@pytest.mark.parametrize(
    ("image", "reason"),
    [
        (GROUND, "no 24-patch"),
        (SCENE[:2], "no 24-patch"),
        (cv2.circle(SCENE.copy(), (170, 130), 45, LEAF, -1), "partly hidden"),
        (with_card(GROUND, 30, colors=TRUE_COLORS * (np.arange(24) != 15)[:, None]), "partly hidden"),
        (under_light(SCENE, 1.3), "burnt out"),
    ],
)
def test_a_card_that_cannot_be_trusted_is_refused(image, reason):
    with pytest.raises(SegmentError, match=reason):
        segment_image(image, 2, card=True)


@pytest.mark.parametrize(("patch", "degrees", "gap"), [(20, 45, 0.25), (33.3, 180, 0.1), (36, 95, 0.3)])
def test_a_patch_gives_the_scale(patch, degrees, gap):
    image = with_card(GROUND, patch, degrees, gap)
    for found in (
        segment_image(image, classes=CLASSES, card_patch="1.2cm").objects("leaf"),
        segment_image(image, classes=CLASSES, card=True).objects("leaf", card_patch="1.2cm"),
    ):
        assert found.table["area"].tolist() == pytest.approx([(60 * 1.2 / patch) ** 2], rel=0.02)
        assert found.scale.unit == "cm"


def test_a_tray_is_not_taken_for_the_card():
    tray = with_card(GROUND, 40, colors=np.full((24, 3), 150.0))
    with pytest.raises(SegmentError, match="no ColorChecker"):
        segment_image(tray, card_patch="15mm")
    found = segment_image(np.hstack([tray, SCENE]), classes=CLASSES, card_patch="15mm").objects(
        "leaf", min_size=3000
    )
    assert found.table["area"][:2].tolist() == pytest.approx([900] * 2, rel=0.02)


def test_a_scale_that_cannot_be_right_is_refused():
    with pytest.raises(SegmentError, match="slant"):
        segment_image(cv2.resize(SCENE, None, fx=1, fy=0.75), card_patch="15mm")
    assert "slant" in segment_image(cv2.resize(SCENE, None, fx=1, fy=0.9), 2, card_patch="15mm").notices[0]
    with pytest.raises(SegmentError, match="not looked for"):
        segment_image(SCENE, 2).zones("1x1", card_patch="15mm")
    with pytest.raises(SegmentError, match="both set the scale"):
        segment_image(SCENE, 2).zones("1x1", card_patch="15mm", pixel_size="1mm")


@pytest.mark.parametrize(
    "options",
    [
        {"images": [WARM, SCENE], "k": 2},
        {"classes": CLASSES},
        {"classes": {"leaf": GROUND[20:80, 20:80], "paper": PAPER}},
        {"images": WARM, "labels": (GROUND == LEAF).all(axis=2).astype(np.uint8), "texture": False},
    ],
)
def test_a_model_remembers_its_card(options, tmp_path):
    made = fit_model(**options, card=True)
    assert any("shows no card" in notice for notice in made.notices) == (next(iter(made.names)) == "leaf")
    made.save(tmp_path / "model.json")
    model = load_model(tmp_path / "model.json")
    for result in (model.segment(COLD, match_light=True), *segment_frames([WARM, COLD], model=model)):
        assert (result.labels == result.labels[50, 50]).sum() == pytest.approx(3600, rel=0.02)
        assert result.objects(int(result.labels[50, 50]), card_patch="15mm").table[
            "area"
        ].max() == pytest.approx(900, rel=0.02)
    with pytest.raises(SegmentError, match="no 24-patch"):
        model.segment(GROUND)


def test_regions_and_cut_outs_leave_the_card_out():
    marks = np.zeros(IS_CARD.shape, np.uint8)
    marks[5, 100:400], marks[50, 30:70] = 1, 2
    assert (find_regions(WARM, card=True).labels[IS_CARD] == -1).all()
    assert (cut_out(WARM, marks, card=True).labels[IS_CARD] == 255).all()


def test_a_folder_gets_areas_errors_and_pictures(cli):
    save("in/warm.png", WARM), save("in/cold.png", COLD), save("in/none.png", GROUND)
    said = cli("run", "in", "--shared", "-k", 2, "--card", "--card-patch", "15mm", "--objects", 0, status=1)
    assert "none.png: no 24-patch" in said.output
    leaves = [row for row in table() if row["class_id"] == "0"] + table("segment-output/objects.csv")
    assert [float(row["area"]) for row in leaves] == pytest.approx([900] * 4, rel=0.02)
    card = json.loads(Path("segment-output/reports/warm.png.json").read_text())["card"]
    assert 0 < card["error"] < card["worst_error"] < 5 and card["patch_pixels"] == pytest.approx(30, rel=0.01)
    assert error_off_the_card(picture("segment-output/card/warm.png.jpg")) < 3


def test_what_the_card_cannot_serve_is_refused(cli):
    tifffile.imwrite("a.tif", WARM, tile=(128, 128))
    assert "--stream-pixels" in cli("run", "a.tif", "--card", "--stream-pixels", 1, status=1).output
    assert "taken as stored" in cli("run", "a.tif", "--card", "--bands", 1, status=2).output
    assert "such as 12mm" in cli("run", "a.tif", "--card-patch", 12, status=2).output
