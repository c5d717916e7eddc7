"""Label pictures as annotation tools save them, from the files to the model's classes."""

from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from scenes import save
from segment import SegmentError, fit_files, fit_model, load_model

NAMES = ("soil", "plant", "straw")
PAINTS = np.uint8([(0, 0, 0), (250, 250, 55), (61, 61, 245)])  # not from dark to light
TRUTH = np.zeros((100, 140), np.uint8)
cv2.circle(TRUTH, (40, 50), 30, 1, -1)
cv2.circle(TRUTH, (105, 50), 22, 2, -1)
STROKES = np.where(np.arange(100)[:, None] % 15 < 2, TRUTH + 1, 0).astype(np.uint8)


def photo_of(classes, colors=((120, 85, 55), (55, 135, 45), (200, 190, 70))):
    noise = np.random.default_rng(0).normal(0, 5, (*classes.shape, 3))
    return np.uint8((np.array(colors)[classes] + noise).clip(0, 255))


def numbered(count):
    ids = np.zeros((240, 240), np.uint16)
    for place in range(count):
        cv2.circle(ids, (6 + place % 20 * 12, 6 + place // 20 * 12), 4, place + 1, -1)
    return ids


PHOTO = photo_of(TRUTH)


def learnt(labels, photo=PHOTO, **options):
    labels = labels if isinstance(labels, list) else [labels]
    return fit_model([photo] * len(labels), labels=labels, texture=False, **options)


def is_right(model, photo=PHOTO, truth=TRUTH):
    return len(model.names) == truth.max() + 1 and np.mean(model.segment(photo).labels == truth) > 0.99


@pytest.mark.parametrize("options", [{"names": NAMES}, {}, {"unlabelled": 0}])
@pytest.mark.parametrize(
    "values", [[0, 1, 2, 3], [0, 85, 170, 255], [(0, 0, 0), (0, 0, 200), (200, 0, 0), (0, 200, 0)]]
)
def test_strokes_on_a_ground_of_zeros(values, options):
    assert is_right(learnt(np.uint8(values)[STROKES], **options))


@pytest.mark.parametrize("rows", [5, 8, 12])
def test_dense_strokes_on_a_ground_of_zeros(rows):
    assert is_right(learnt(np.where(np.arange(100)[:, None] % 15 < rows, TRUTH + 1, 0)))


def test_zero_is_a_class_in_full_masks_and_unclear_where_strokes_leave_a_thing_out():
    assert is_right(model := learnt(TRUTH)) and not model.notices
    without_soil = np.where(TRUTH > 0, STROKES, 0)
    with pytest.raises(SegmentError, match=r"unclear whether 0.*unlabelled"):
        learnt(without_soil)
    assert len(learnt(without_soil, unlabelled=0, names=NAMES[1:]).names) == 2


@pytest.mark.parametrize(
    ("unlabelled", "values"), [(9, [9, 0, 1, 2]), (65535, [65535, 0, 1, 2]), (7, [7, 0, 1, 255])]
)
def test_any_value_can_mean_not_labelled(unlabelled, values):
    assert is_right(learnt(np.uint16(values)[STROKES], unlabelled=unlabelled, names=NAMES))


def test_the_model_remembers_what_the_values_meant(tmp_path):
    learnt(STROKES, names=NAMES).save(tmp_path / "m.json")
    score = load_model(tmp_path / "m.json").score(PHOTO, two := np.where(STROKES < 3, STROKES, 0))
    assert score.confusion.sum() == np.count_nonzero(two) and score.mean_iou > 0.99
    assert load_model(tmp_path / "m.json").score(PHOTO, TRUTH, unlabelled=255).mean_iou > 0.99
    mask = np.uint8(TRUTH == 1)
    model = learnt(mask)
    assert model.score(PHOTO, mask * 255).confusion.sum(axis=1).tolist() == [np.sum(mask == 0), 0]
    assert "255 means not labelled" in model.score(PHOTO, mask * 255).notices[0]
    assert model.score(PHOTO, mask * 255, unlabelled=-1).mean_iou == model.score(PHOTO, mask).mean_iou


@pytest.mark.parametrize(
    ("count", "names"), [(2, "a,b"), (3, "a,b"), (7, None), (7, "a,b"), (40, None), (300, "a,b")]
)
def test_an_id_for_each_object_makes_two_classes(count, names, tmp_path):
    ids = numbered(count)
    mask = np.uint8(ids > 0)
    photo, colors = photo_of(mask), np.random.default_rng(0).integers(1, 256, (count + 1, 3), np.uint8)
    colors[0] = 0
    for labels in (ids, ids * 100, colors[ids]):
        learnt(
            [labels, labels * (ids == 1).reshape(*ids.shape, *[1] * (labels.ndim - 2))], photo, names=names
        ).save(tmp_path / "m.json")
        model = load_model(tmp_path / "m.json")
        assert is_right(model, photo, mask)
        assert model.score(photo, labels).confusion.sum(axis=1).tolist() == np.bincount(mask.ravel()).tolist()


def test_single_patches_are_classes_if_their_colours_or_names_say_so():
    ids = numbered(7).astype(np.uint8)
    photo = photo_of(ids, np.mgrid[50:201:150, 50:201:150, 50:201:150].reshape(3, -1).T)
    assert is_right(learnt(ids, photo), photo, ids)
    with pytest.raises(SegmentError, match=r"classes or objects.*names"):
        learnt(numbered(4), photo_of(np.uint8(numbered(4) > 0)))


def test_one_stroke_for_each_class_is_no_object():
    strokes = np.zeros_like(TRUTH)
    strokes[2, 10:40], strokes[97, 10:40] = 1, 2
    assert fit_model(PHOTO, labels=strokes, names="a,b", texture=False).label_keys == ((1,), (2,))


def test_masks_of_1_and_of_255_have_one_class():
    mask = np.uint8(TRUTH > 0)
    model = learnt([mask, mask * 255])
    assert model.accuracy.confusion.sum(axis=1)[1] == 2 * mask.sum()
    assert model.score([PHOTO] * 2, [mask * 255, mask]).confusion.sum() == 2 * mask.size
    ground_strokes = np.where(STROKES == 1, 0, 255).astype(np.uint8)
    with pytest.raises(SegmentError, match=r"255, in the labels of image 1.*unlabelled"):
        learnt([mask, ground_strokes])
    assert is_right(learnt([mask, ground_strokes], unlabelled=255), truth=mask)
    assert learnt([mask, mask * 255], unlabelled=-1).label_keys == ((0,), (1, 255))
    assert learnt([mask, mask | 255]).label_keys == ((0,), (1,))


def test_masks_may_each_hold_one_class():
    masks = [0 * TRUTH, 0 * TRUTH + 1]
    model = fit_model(list(map(photo_of, masks)), labels=[mask * 255 for mask in masks], texture=False)
    assert model.label_keys == ((0,), (255,))


def test_masks_of_255_are_the_same_class_under_another_stain():
    mask = np.uint8(TRUTH > 0)
    photos = [photo_of(mask, [(ground,) * 3, (ground - 80,) * 3]) for ground in (160, 160, 240)]
    assert fit_model(photos, labels=[mask, mask, mask * 255]).label_keys == ((0,), (1, 255))


def test_slanted_fibres_are_objects_and_a_white_outline_is_none():
    ids = np.zeros_like(TRUTH)
    for number in range(1, 7):
        cv2.line(ids, (12 * number, 20), (12 * number + 50, 70), number)
    mask = np.uint8(ids > 0)
    photo = photo_of(mask)
    assert is_right(learnt(ids, photo), photo, mask)
    ids[:5] = 255
    assert is_right(learnt(ids, photo), photo, mask)


def test_strokes_of_pure_red_green_and_blue_are_no_channels():
    layer = np.uint8([(0, 0, 0, 0), (0, 0, 255, 255), (255, 0, 0, 255), (0, 255, 0, 255)])[STROKES]
    assert is_right(learnt(Image.fromarray(layer), names=NAMES))


@pytest.mark.parametrize("form", ["colours", "palette", "ids"])
def test_a_label_map_gives_each_colour_its_name(cli, form):
    save("photos/a.png", PHOTO)
    path = save("export/masks/a.png", PAINTS[TRUTH] if form == "colours" else TRUTH)
    if form == "palette":
        image = Image.fromarray(2 - TRUTH)
        image.putpalette(PAINTS[::-1].tobytes())
        image.save(path)
    text = (
        "\ufeff# label:color_rgb:parts:actions\r\nsoil:0,0,0::\r\nplant:250,250,55::\r\nstraw:61,61,245::\r\n"
    )
    Path("export/labelmap.txt").write_bytes(text.encode())
    model = fit_files("photos", labels="export/masks", texture=False)
    assert model.names == NAMES and is_right(model)
    turned = fit_files("photos", labels="export/masks", names=NAMES[::-1], texture=False)
    assert is_right(turned, truth=2 - TRUTH) and turned.score(PHOTO, path).mean_iou > 0.99
    with pytest.raises(SegmentError, match="does not list weed"):
        fit_files("photos", labels="export/masks", names="soil,weed,straw")
    Path("export/labelmap.txt").write_text("soil:0,0,0\nplant:250,250,55\n")
    with pytest.raises(SegmentError, match=r"does not list (#3d3df5|2), in the labels of a\.png"):
        fit_files("photos", labels="export/masks")


@pytest.mark.parametrize("layers", [[0, 1, 2], [1, 2], [0, 1, 2, 3], [0, 1, 2, 3, 4]])
def test_a_channel_for_each_class(tmp_path, layers):
    stack, names = np.array([layer == TRUTH for layer in layers]), [*NAMES, "moss", "stone"][: layers[-1] + 1]
    tifffile.imwrite(path := tmp_path / "a.tif", np.uint8(stack) * 255, imagej=True, metadata={"axes": "CYX"})
    tifffile.imwrite(pages := tmp_path / "b.tif", np.uint8(stack), photometric="minisblack")
    for labels in (path, pages, stack, np.uint8(stack) * 255, np.dstack(stack).astype(np.float32)):
        for model in (learnt(labels, names=names), learnt(labels)):
            assert len(model.names) == len(names) and np.mean(model.segment(PHOTO).labels == TRUTH) > 0.99
            assert model.score([PHOTO], [labels]).mean_iou == model.score(PHOTO, TRUTH).mean_iou > 0.99


def test_channels_that_are_unclear_are_refused():
    with pytest.raises(SegmentError, match="by channel or from dark to light"):
        learnt(np.eye(3, dtype=np.uint8)[TRUTH] * 255, names=NAMES)
    with pytest.raises(SegmentError, match="overlap"):
        learnt(np.array([TRUTH > 0, TRUTH > 1]))


@pytest.mark.parametrize("suffix", ["_Simple Segmentation", "_Labels", "_cp_masks"])
def test_the_suffixes_of_tools_are_paired(cli, suffix):
    save("photos/a_1.png", PHOTO)
    path = save(f"labels/a_1{suffix}.tif", TRUTH + 1)
    assert is_right(fit_files("photos", labels="labels", names=NAMES, texture=False))
    Path(path).rename("labels/a_1_truth.tif")
    with pytest.raises(SegmentError, match=r"looked for a_1, a_1\.png, a_1_labels"):
        fit_files("photos", labels="labels")


@pytest.mark.parametrize("values", [[0, 3, 9], [0, 2, 4], [0, 1, 255]])
def test_ids_that_were_blended_are_named(values):
    blended = cv2.resize(np.uint8(values)[TRUTH][::2, ::2], TRUTH.shape[::-1])
    for labels in (blended, Image.fromarray(blended)):
        with pytest.raises(SegmentError, match="blended by resizing"):
            learnt(labels, names=NAMES)


def test_a_fringe_of_a_true_id_gets_a_notice():
    blended = cv2.resize(TRUTH[::2, ::2], TRUTH.shape[::-1])
    assert "the value 1, in the labels of image 0" in learnt(blended, names=NAMES).notices[0]


def test_images_whose_ids_disagree_are_named():
    swapped = np.uint8([0, 2, 1])[TRUTH]
    assert "(value 1) in image 3 looks like straw" in learnt([TRUTH] * 3 + [swapped], names=NAMES).notices[0]


@pytest.mark.parametrize("images", [2, 3])
def test_a_class_that_is_never_found_is_an_error(images):
    labels = TRUTH.copy()
    labels[:8, :30] = 3
    with pytest.raises(
        SegmentError, match=r"never finds stone \(value 3\), and takes it for soil.*look alike"
    ):
        learnt([labels] * images, names=[*NAMES, "stone"])


def test_a_paint_project_holds_ids_even_if_one_class_is_painted(cli):
    save("photos/a.png", PHOTO)
    save("project/labels/a.png.png", np.where(STROKES == 1, 0, 255).astype(np.uint8))
    Path("project/segment-paint.json").write_text("{}")
    with pytest.raises(SegmentError, match="only one class"):
        fit_files("photos", labels="project/labels", names="a,b")
