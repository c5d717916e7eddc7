import json
import pickle

import numpy as np
import pytest
from scipy.ndimage import distance_transform_edt

from evaluation.trays import photographed, tray
from fields import NAMES, field
from scenes import BLUE, GREEN, RED, ROOT, stripes, under_light
from segment import SegmentError, fit_model, load_model
from segment.color.spaces import rgb_of
from segment.model.learning import training_set

IMAGES, LABELS = zip(*map(field, range(4)), strict=True)
NEW, TRUTHS = zip(*map(field, range(4, 8)), strict=True)


@pytest.fixture(scope="module")
def model():
    return fit_model(IMAGES, labels=LABELS, names=NAMES)


def test_texture_parts_classes_of_one_colour(model):
    plain = fit_model(IMAGES, labels=LABELS, texture=False)
    assert model.score(NEW, TRUTHS).mean_iou > 0.85
    assert plain.score(NEW, TRUTHS).iou[0] > 0.9 and plain.score(NEW, TRUTHS).mean_iou < 0.7
    assert plain.accuracy.mean_iou < 0.7
    assert (plain.segment(NEW[0][::2, ::-1]).labels == plain.segment(NEW[0]).labels[::2, ::-1]).all()


def test_a_class_has_the_mean_colour_of_its_pixels(model):
    for label, color in enumerate(model.colors):
        assert rgb_of(color) == pytest.approx(
            np.array(IMAGES)[np.array(LABELS) == label].mean(axis=0), abs=1.5
        )


@pytest.mark.parametrize("darker", [35, 80])
def test_lines_one_pixel_wide_are_found(darker):
    random = np.random.default_rng(0)
    truths = np.uint8(random.random((4, 150, 1)) < 0.02) | (random.random((4, 1, 150)) < 0.02)
    images = np.uint8(
        np.array([150, 140, 130]) - darker * truths[..., None] + random.normal(0, 4, (4, 150, 150, 3))
    )
    assert fit_model(images[:3], labels=truths[:3]).score(images[3], truths[3]).mean_iou > 0.9


def test_strokes_are_enough():
    strokes = [np.where(np.arange(320) % 60 < 2, labels, np.uint8(255)) for labels in LABELS]
    assert fit_model(iter(IMAGES), labels=iter(strokes)).score(NEW, TRUTHS).mean_iou > 0.8


def test_full_labels_within_a_small_mask_are_no_strokes():
    mask = np.indices((240, 320))[1] < 100
    assert fit_model(IMAGES[0], labels=LABELS[0], mask=mask, texture=False).settings["labels"] == "masks"


def test_a_grey_image_is_not_labelled_by_its_shades_alone():
    assert fit_model(IMAGES[0][..., 1], labels=LABELS[0]).ensemble.plain is None
    flat, truth = stripes([(60,) * 3, (180,) * 3], [150, 50], 60), np.repeat(np.uint8([0, 1]), [150, 50])
    strokes = np.full((60, 200), 255, np.uint8)
    strokes[10:50, [70, 180]] = 0, 1
    assert (fit_model(flat, labels=strokes).segment(flat).labels == truth).all()


@pytest.mark.parametrize("space", ["lab", "rgb", "chroma", "bands"])
@pytest.mark.parametrize("noise", [0, 6])
def test_borders_that_no_stroke_touches_are_exact(space, noise):
    image, truth = (
        stripes([RED, GREEN, BLUE], [150, 100, 50], 200, noise=noise),
        np.repeat([0, 1, 2], [150, 100, 50]),
    )
    strokes = np.full((200, 300), 255, np.uint8)
    strokes[30:170, [75, 200, 275]] = 0, 1, 2
    assert (fit_model(image, labels=strokes, space=space).segment(image).labels == truth).all()


def test_twenty_flat_colours_are_told_apart():
    random = np.random.default_rng(1)
    colors = random.permutation(np.mgrid[60:201:35, 60:201:35, 60:201:35].reshape(3, -1).T)[:20]
    truths = (
        np.uint8([random.permutation(36).reshape(6, 6) % 20 for _ in range(2)]).repeat(37, 1).repeat(37, 2)
    )
    images, middles = (
        np.uint8(colors[truths] + random.normal(0, 3, (2, 222, 222, 3))),
        abs(np.arange(222) % 37 - 18) < 5,
    )
    strokes = np.where(middles & middles[:, None], truths[0], np.uint8(255))
    assert fit_model(images[0], labels=strokes).score(images[1], truths[1]).mean_iou > 0.995


@pytest.mark.parametrize("stops", [-1, 0.7, (0.2, 0, -0.3)])
def test_other_light_changes_little(model, stops):
    assert model.score([under_light(image, stops) for image in NEW], TRUTHS).mean_iou > 0.8


def test_only_light_beyond_the_training_gets_a_notice(model):
    notices = [" ".join(model.segment(under_light(IMAGES[0], stops)).notices) for stops in (-0.5, -2.5)]
    assert not notices[0] and "match_light" in notices[1]
    assert model.score(under_light(NEW[0], -2.5), TRUTHS[0], match_light=True).mean_iou > 0.85


def test_accuracy_is_that_of_leaving_each_image_out(model):
    for place in (0, 3):
        others = [other for other in range(4) if other != place]
        left_out = fit_model([IMAGES[i] for i in others], labels=[LABELS[i] for i in others])
        exact, estimate = left_out.score(IMAGES[place], LABELS[place]), model.accuracy.of_image(place)
        assert (estimate.confusion.sum(axis=1) == exact.confusion.sum(axis=1)).all()
        assert estimate.mean_iou == pytest.approx(exact.mean_iou, abs=0.025)
    assert fit_model(IMAGES[0], labels=LABELS[0]).accuracy is None


def test_the_model_is_the_same_at_any_thread_count_and_after_a_journey(model, tmp_path):
    model.save(tmp_path / "a.json")
    for threads in (1, 3):
        fit_model(IMAGES, labels=LABELS, names="soil,crop,moss", threads=threads).save(tmp_path / "b.json")
        assert (tmp_path / "a.json").read_bytes() == (tmp_path / "b.json").read_bytes()
    expected = model.segment(NEW[0], threads=1).probabilities()
    for other in (load_model(tmp_path / "a.json"), pickle.loads(pickle.dumps(model))):
        assert (other.segment(NEW[0], threads=3).probabilities() == expected).all()
        assert other.accuracy.as_dict() == model.accuracy.as_dict()


def test_the_options_of_labelling_apply(model):
    mask = np.arange(320) + np.zeros((240, 1)) >= 50
    result = model.segment(NEW[0], mask=mask, min_confidence=0.8)
    probabilities = result.probabilities()
    assert np.allclose(probabilities.sum(axis=2), mask, atol=1e-5)
    expected = np.where(probabilities.max(axis=2) < 0.8, 254, probabilities.argmax(axis=2))
    assert (result.labels == np.where(mask, expected, 255)).all() and result.unsure.pixels
    assert model.score(NEW, TRUTHS, mask=mask, smooth=1).mean_iou > 0.8
    assert model.segment(stripes([BLUE], [320], 240)).unfamiliar == 1
    assert model.segment(NEW[0][:1, :1]).labels.shape == (1, 1)


def test_another_resolution_gets_a_notice(model):
    notices = [" ".join(model.segment(image).notices) for image in (NEW[0], NEW[0][::3, ::3])]
    assert "resolution" not in notices[0] and "resolution" in notices[1]


@pytest.mark.parametrize("space", ["bands", "rgb", "chroma", "lab"])
def test_other_spaces_and_depths(space):
    def deep(image):
        return np.dstack([image, image[..., :2]]).astype(np.uint16) * 9 if space == "bands" else image / 255.1

    learnt = fit_model(map(deep, IMAGES[:2]), labels=LABELS[:2], space=space)
    assert learnt.score(map(deep, NEW), TRUTHS).mean_iou > (0.6 if space == "chroma" else 0.75)


def test_flat_drawings_and_a_class_without_labels():
    image, labels = stripes([RED, BLUE]), np.repeat([[0, 2]], 10, axis=1).repeat(20, axis=0)
    for texture in (True, False):
        learnt = fit_model(
            [image] * 3, labels=[labels, labels, labels * 0 + 255], names=NAMES, texture=texture
        )
        assert (learnt.segment(image).labels == labels).all()
        assert np.array_equal(learnt.accuracy.iou, [1, np.nan, 1], equal_nan=True)
        assert "image 2" in learnt.notices[0] and "crop" in learnt.notices[1]


def test_samples_stay_bounded(monkeypatch):
    monkeypatch.setattr(training_set, "_MOST_SAMPLES", 9000)
    kept, bounded = [], training_set.bounded
    monkeypatch.setattr(training_set, "bounded", lambda each: kept.extend(bounded(each)) or kept)
    assert fit_model(IMAGES, labels=LABELS).score(NEW, TRUTHS).mean_iou > 0.85
    assert sum(samples.rows.shape[1] for samples in kept) < 9100


def edited(model, path, change):
    model.save(path)
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))
    return load_model(path)


def test_learnt_classes_merge_and_move_in_the_file(model, tmp_path):
    path, before = tmp_path / "m.json", model.segment(NEW[0]).probabilities()
    merged = edited(model, path, lambda file: file["classes"][2].update(name="crop"))
    merged = edited(merged, path, lambda file: None)
    assert np.allclose(merged.segment(NEW[0]).probabilities(1), 1 - before[..., 0], atol=1e-5)
    assert merged.accuracy is None and merged.score(NEW, TRUTHS).mean_iou > 0.9
    moved = edited(model, path, lambda file: file["classes"].reverse())
    assert np.allclose(moved.score(NEW, TRUTHS).iou, model.score(NEW, TRUTHS).iou[::-1], atol=1e-4)


@pytest.mark.parametrize(
    "change",
    [
        lambda file: file["texture"]["squares"].pop(),
        lambda file: file["texture"].update(features=2),
        lambda file: file["texture"].update(plain="red"),
        lambda file: file["texture"]["pixels"][0].__setitem__(0, np.nan),
        lambda file: file["classes"][1].pop("outputs"),
        lambda file: file["classes"][1].update(label_values="red"),
        lambda file: file["accuracy"].update(tables=[1]),
    ],
)
def test_a_damaged_file_is_refused(model, tmp_path, change):
    with pytest.raises(SegmentError, match=r"m\.json"):
        edited(model, tmp_path / "m.json", change)


def test_a_stored_model_labels_as_it_did():
    stored = load_model(ROOT / "tests" / "data" / "model-format-2-learnt.json")
    assert stored.score(NEW, TRUTHS).mean_iou == pytest.approx(0.9804, abs=2e-3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"labels": LABELS[:1]}, "no labels for image 1"),
        ({"labels": LABELS[:3]}, "no image for"),
        ({"labels": [LABELS[0], LABELS[1][1:]]}, "image 1.*320 x 239"),
        ({"labels": "labels"}, "list a picture"),
        ({"labels": [LABELS[0] * 0] * 2}, "only one class"),
        ({"labels": LABELS[:2], "names": ["a"]}, "1 classes are named"),
        ({"labels": LABELS[:2], "classes": {"a": "red"}}, "both define"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(ValueError, match=cause):
        fit_model(IMAGES[:2], **options)


@pytest.mark.parametrize("texture", [True, False])
def test_a_left_out_image_is_never_trained_on(texture):
    """Each image has colours of its own, and the other images' nearest ones are of the opposite class."""
    truth = np.repeat(np.uint8([0, 1]), 64)[None].repeat(96, axis=0)
    images = [
        stripes(colors, [64, 64], 96, noise=3)
        for colors in ([(200, 40, 40), (40, 40, 200)], [(40, 110, 200), (200, 110, 40)])
    ]
    learnt = fit_model(images, labels=[truth, truth], texture=texture)
    assert learnt.score(images, [truth, truth]).mean_iou > 0.9  # what a leak would report
    assert learnt.accuracy.mean_iou < 0.2


def test_training_shows_the_samples_under_other_light():
    model = fit_model(IMAGES[:2], labels=LABELS[:2])
    assert model.score(under_light(IMAGES[2], -2), LABELS[2]).mean_iou > 0.93
    # These classes differ a little in hue and much in lightness, so only varied light teaches a mixture the hue.
    image = stripes([(110, 90, 70), (140, 150, 130)], [64, 64], 96, noise=3)
    truth = np.repeat(np.uint8([0, 1]), 64)[None].repeat(96, axis=0)
    plain = fit_model(image, labels=truth, texture=False)
    for stops in (-1.2, 1.2):
        assert np.mean(plain.segment(under_light(image, stops)).labels == truth) > 0.95


def test_dabs_on_seeds_of_a_plain_colour_do_not_swell_them():
    seeds = tray((240, 240), 60, 12, 6)
    image, depth = photographed(seeds), distance_transform_edt(seeds)
    strokes = np.where(depth > 1.9, 1, 255).astype(np.uint8)
    strokes[(distance_transform_edt(~seeds) > 9) & (np.arange(240) % 40 < 6)] = 0
    model = fit_model(image, labels=strokes)
    assert model.ensemble.fine is None
    assert (model.segment(image).labels == 1).sum() == pytest.approx(seeds.sum(), rel=0.15)
