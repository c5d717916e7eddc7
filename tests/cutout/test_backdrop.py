import cv2
import numpy as np
import pytest
import tifffile

from scenes import ROOT, save
from segment import find_regions, fit_model, segment_image

SIDE = 360
DOWN = np.linspace(0, 1, SIDE)[:, None, None]
BACKDROPS = {"white": 254, "shaded": (235 - 60 * DOWN) * [1, 0.98, 0.95], "blue": np.array([90, 170, 200])}


def mug(left=70):
    mask = np.zeros((SIDE, SIDE), np.uint8)
    mask[100:270, left : left + 130] = 1
    return cv2.ellipse(mask, (left + 130, 185), (60, 52), 0, -90, 90, 1, 20) > 0


def photograph(subject, paint, backdrop="white"):
    """With folds, a soft shadow, noise and JPEG's artefacts."""
    shadow = 1 - 0.3 * cv2.GaussianBlur(np.roll(subject, (8, 6), (0, 1)).astype(float), (0, 0), 7)
    folds = 1 + 0.03 * np.sin(np.arange(SIDE) / 9)[:, None]
    image = np.where(subject[..., None], folds * paint, shadow[..., None] * BACKDROPS[backdrop] * np.ones(3))
    image = (image + np.random.default_rng(0).normal(0, 1, image.shape)).clip(0, 255).astype(np.uint8)
    return cv2.imdecode(cv2.imencode(".jpg", image)[1], cv2.IMREAD_COLOR)


def overlap(found, truth):
    return (found & truth).sum() / (found | truth).sum()


def kept(image, **options):
    return segment_image(image, 2, drop_background=True, **options).labels != 255


@pytest.mark.parametrize("backdrop", BACKDROPS)
@pytest.mark.parametrize("paint", [(30, 45, 110), (238, 237, 232), (120, 120, 120)])
def test_the_backdrop_goes_with_its_shadow_and_what_shows_through_a_handle(backdrop, paint):
    found = kept(photograph(mug(), paint, backdrop))
    hole = cv2.ellipse(np.zeros((SIDE, SIDE), np.uint8), (200, 185), (50, 42), 0, -90, 90, 1, -1) > 0
    assert overlap(found & ~hole, mug()) > 0.93
    if (backdrop, paint[0]) != ("white", 238):  # there the hole's shadow has the mug's own colour
        assert found[hole].mean() < 0.1


def test_no_blend_with_the_backdrop_is_left_as_a_colour():
    image = cv2.GaussianBlur(photograph(mug(), (30, 45, 110)), (0, 0), 0.6)
    assert np.mean(image[kept(image), 0] > 100) < 0.001


def test_subjects_may_be_several_and_touch_the_frame():
    subject = mug(left=0)
    subject[20:70, 250:330] = True
    assert overlap(kept(photograph(subject, (170, 30, 40), "shaded")), subject) > 0.93


@pytest.mark.parametrize("name", ["coffee.png", "chelsea.png", "astronaut.png", "rocket.jpg"])
def test_a_scene_is_left_whole_with_a_notice(name):
    result = segment_image(ROOT / "images" / name, 2, drop_background=True)
    assert result.labels.max() < 255 and any("no plain backdrop" in notice for notice in result.notices)


@pytest.mark.parametrize("shape", [(1, 1, 3), (3, 500, 3), (64, 64, 3)])
def test_an_image_with_nothing_on_it_is_left_whole(shape):
    assert kept(np.full(shape, 200, np.uint8)).all()


def test_any_depth_or_space_and_a_mask_besides():
    image, mask = photograph(mug(), (30, 45, 110)), np.ones((SIDE, SIDE), bool)
    mask[200:230, 90:120] = False
    assert overlap(kept(image.astype(np.uint16) * 256), mug()) > 0.93
    assert overlap(kept(image[..., 0], space="bands"), mug()) > 0.93
    assert overlap(kept(image, mask=mask), mug() & mask) > 0.93


def test_the_other_calls_take_it():
    image = photograph(mug(), (170, 30, 40))
    model = fit_model([image, image], 1, drop_background=True)
    assert int(model.colors[0][3:5], 16) < 45
    assert overlap(model.segment(image, drop_background=True).labels != 255, mug()) > 0.93
    assert overlap(find_regions(image, drop_background=True).labels >= 0, mug()) > 0.93


def test_commands_take_it_but_not_for_a_stream(cli):
    image = photograph(mug(), (170, 30, 40))
    save("mug.png", image)
    tifffile.imwrite("mug.tif", image, tile=(128, 128))
    assert "brown" in cli("palette", "mug.png", "-k", 1, "--drop-background").stdout
    for command in (["palette"], ["fit", "-o", "model.json"]):
        refusal = cli(*command, "mug.tif", "--drop-background", "--stream-pixels", 9, status=1)
        assert "--drop-background needs the whole image" in refusal.stderr


@pytest.mark.parametrize("blur", [1.5, 3, 6])
@pytest.mark.parametrize("base", [150, 20])
def test_a_grey_subject_out_of_focus_is_no_shadow(blur, base):
    subject = cv2.circle(np.zeros((SIDE, SIDE), np.uint8), (180, 180), 100, 1, -1) > 0
    image = np.where(subject, np.where(DOWN[..., 0] > 0.6, base, 150), 235.0)
    image = cv2.GaussianBlur(image, (0, 0), blur)[..., None] + np.random.default_rng(0).normal(
        0, 2, (SIDE, SIDE, 3)
    )
    assert overlap(kept(image.astype(np.uint8)), subject) > 0.93


@pytest.mark.parametrize("widths", [((2, 2), (2, 2)), ((20, 6), (9, 14)), ((8, 0), (8, 0))])
@pytest.mark.parametrize("skew", [0, 1.5])
def test_the_dark_rim_of_a_scan_goes_with_the_paper(widths, skew):
    turn = cv2.getRotationMatrix2D((180, 180), skew, 1)
    image = np.pad(photograph(mug(), (170, 30, 40)), (*widths, (0, 0)), constant_values=25)
    image, subject = (
        cv2.warpAffine(layer, turn, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
        for layer in (image, np.pad(mug(), widths).view(np.uint8))
    )
    assert overlap(kept(image), subject > 0) > 0.93


@pytest.mark.parametrize("margins", [(5, 50), (5, 5)])
@pytest.mark.parametrize("backdrop", [255, 10])
def test_a_tightly_cropped_card_is_the_subject_and_not_its_label(margins, backdrop):
    subject = np.zeros((SIDE, SIDE), bool)
    subject[margins[0] : -margins[0], margins[1] : -margins[1]] = True
    image = np.where(subject[..., None], (200, 40, 40), backdrop).astype(np.uint8)
    image[120:220, 90:270] = 250, 220, 60
    found = kept(cv2.GaussianBlur(image, (0, 0), 0.6))
    assert found[subject].mean() > 0.97 and found[~subject].mean() < 0.05


@pytest.mark.parametrize(("widths", "notices"), [((6, 6), 1), ((6, 0), 0)])
def test_a_white_sheet_that_may_be_the_subject_is_not_dropped_in_silence(widths, notices):
    image = np.pad(photograph(mug(), (170, 30, 40)), (widths, widths, (0, 0)), constant_values=10)
    result = segment_image(image, 2, drop_background=True)
    assert sum("if the sheet is the subject" in notice for notice in result.notices) == notices


def test_a_subject_may_touch_all_four_sides():
    subject = cv2.circle(np.zeros((SIDE, SIDE), np.uint8), (180, 180), 180, 1, -1) > 0
    assert overlap(kept(photograph(subject, (170, 30, 40), "shaded")), subject) > 0.95


@pytest.mark.parametrize("bits", [8, 10, 12, 14])
def test_fewer_bits_in_a_16_bit_image_lose_the_same_backdrop(bits):
    image = photograph(mug(), (225, 200, 160))
    assert overlap(kept(image.astype(np.uint16) << bits - 8), kept(image)) > 0.98


def test_small_seeds_keep_their_area():
    subject = np.zeros((SIDE, SIDE), np.uint8)
    for x, y in np.mgrid[40:SIDE:40, 40:SIDE:40].reshape(2, -1).T.tolist():
        cv2.circle(subject, (x, y), 8, 1, -1)
    assert overlap(kept(photograph(subject > 0, (170, 30, 40))), subject > 0) > 0.9


def test_a_grey_subject_may_cover_a_corner():
    subject = mug()
    subject[-50:, -50:] = True
    assert kept(photograph(subject, (150, 150, 150)))[-45:, -45:].all()
