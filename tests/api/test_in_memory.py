import numpy as np
import pytest
from PIL import Image

from scenes import BLUE, GREEN, RED, WHITE, save, stripes
from segment import SegmentError, fit_model, segment_image
from segment.base.settings import METHODS, SPACES


def found(result):
    return [(found.color, found.share) for found in result.classes]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("space", SPACES)
def test_a_flat_colour_is_one_class_of_that_colour(space, method):
    for shape, color, name in [
        ((1, 1), (1, 158, 61), "#019e3d"),
        ((1000, 1000), 201, "#c9c9c9"),
        ((9, 9), 255, "#ffffff"),
    ]:
        result = segment_image(np.full((*shape, 3), color, np.uint8), space=space, method=method)
        assert found(result) == [(name, 1.0)]
        assert (result.probabilities() == 1).all()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("k", [4, "auto"])
def test_fewer_colours_than_classes(method, k):
    result = segment_image(stripes([(255, 0, 0), (0, 0, 255)], [3, 1], height=4), k, method=method)
    assert found(result) == [("#0000ff", 0.25), ("#ff0000", 0.75)]
    assert any("2 of the 4" in notice for notice in result.notices) == (k == 4)


@pytest.mark.parametrize("k", [2, 17, 254])
def test_kmeans_leaves_no_class_empty(coffee, k):
    result = segment_image(coffee[::8, ::8], k, method="kmeans")
    assert len(result.classes) == k and min(found.pixels for found in result.classes) > 0


def test_a_class_that_wins_no_pixel_is_dropped_with_a_notice():
    result = segment_image(stripes([GREEN], [100], 100, noise=2), 8, noise=30, robust=False)
    assert len(result.classes) < 8 and min(found.pixels for found in result.classes) > 0
    assert "won no pixel" in result.notices[0]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("noise", [None, 0])
def test_degenerate_colours_give_finite_parameters(method, noise):
    half_black = np.random.default_rng(0).integers(0, 256, (60, 60, 3), np.uint8)
    half_black[:30] = 0
    for image in (half_black, stripes([(level,) * 3 for level in range(256)], 1)):
        result = segment_image(image, method=method, noise=noise)
        assert (
            np.isfinite(result.model.mixture.means).all()
            and np.isfinite(result.model.mixture.covariances).all()
        )
        np.testing.assert_allclose(result.probabilities().sum(axis=2), 1, atol=1e-5)


@pytest.mark.parametrize("space", ["lab", "rgb"])
def test_nearly_white_joins_clipped_white(space):
    image = np.hstack([stripes([GREEN], noise=25), stripes([WHITE])])
    model = fit_model(image, 2, space=space)
    assert model.segment(np.full((1, 1, 3), 254, np.uint8)).probabilities(1) > 0.999
    assert model.colors[1] == "#ffffff"


@pytest.mark.parametrize("convert", [lambda a: a, lambda a: a.astype(np.uint16) * 257, lambda a: a / 255])
def test_transparent_pixels_are_not_counted(convert):
    result = segment_image(convert(np.array([[(255, 0, 0, 255), (0, 255, 0, 0)]], np.uint8)))
    assert found(result) == [("#ff0000", 1.0)]
    assert result.labels.tolist() == [[0, 255]] and result.confidence().tolist() == [[1, 0]]


def test_nothing_to_count_is_an_error():
    image = stripes([RED, BLUE])
    for call in (segment_image, fit_model, fit_model(image).segment):
        for arguments, options in [
            (np.zeros((4, 4, 4), np.uint8), {}),
            (image, {"mask": np.zeros((20, 20))}),
        ]:
            with pytest.raises(SegmentError, match="transparent, masked"):
                call(arguments, **options)


@pytest.mark.parametrize("space", SPACES)
def test_nan_is_not_counted(space):
    image = stripes([RED, BLUE]) / 255 * 0.999
    image[3, 4, 2], image[5, 15, 0] = np.nan, np.inf
    result = segment_image(image, 2, space=space)
    assert np.argwhere(result.labels == 255).tolist() == [[3, 4], [5, 15]]
    assert [found.pixels for found in result.classes] == [199, 199]


TWINS = {
    "float": lambda a: (a / 255, {}),
    "float32": lambda a: (a.astype(np.float32) / 255, {}),
    "float to 255": lambda a: (a.astype(float), {}),
    "int64": lambda a: (a.astype(np.int64), {}),
    "uint16": lambda a: (a.astype(np.uint16) * 257, {}),
    "big-endian": lambda a: ((a.astype(np.uint16) * 257).astype(">u2"), {}),
    "bgr": lambda a: (a[..., ::-1].copy(), {"channel_order": "bgr"}),
    "bgra": lambda a: (
        np.dstack([a[..., ::-1], np.full(a.shape[:2], 255, np.uint8)]),
        {"channel_order": "bgr"},
    ),
    "pil": lambda a: (Image.fromarray(a), {}),
}


@pytest.mark.parametrize("twin", TWINS)
def test_other_forms_of_a_picture_give_the_same_result(coffee, twin):
    image, options = TWINS[twin](coffee)
    before = np.array(image)
    result, expected = segment_image(image, **options), segment_image(coffee)
    assert (result.labels == expected.labels).all() and result.classes == expected.classes
    assert (np.asarray(image) == before).all()


@pytest.mark.parametrize("depth", [lambda a: a, lambda a: a.astype(np.uint16) * 200 + 7])
def test_a_mirrored_picture_gets_the_same_ids(coffee, depth):
    assert (
        segment_image(depth(coffee)[:, ::-1]).labels == segment_image(depth(coffee)).labels[:, ::-1]
    ).all()


@pytest.mark.parametrize("space", ["lab", "rgb", "bands"])
@pytest.mark.parametrize("height", [20, 2000])
def test_dim_images_get_the_classes_of_a_bright_twin(space, height):
    bright = stripes([BLUE, RED, GREEN, (230, 220, 90)], height=height, noise=6)
    twins = [bright.astype(np.uint16) * 16, bright // 12, (bright / 25500).astype(np.float32)]
    for twin in twins:
        labels = segment_image(twin, 4, space=space).labels
        assert (
            len({(a, b) for a, b in zip(labels.ravel(), np.tile(np.arange(40) // 10, height), strict=True)})
            == 4
        )
        assert len(np.unique(labels)) == 4
    close = np.tile(np.array([1000, 1010], np.uint16), (height, 20))
    assert (segment_image(close, 2, space=space).labels == (close == 1010)).all()


def test_sixteen_bands_separate_what_three_cannot():
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 2, (50, 50))
    image = rng.normal(5000, 30, (50, 50, 16))
    image[..., 15] += 1000 * truth
    labels = segment_image(image.astype(np.int16), 2, space="bands").labels
    assert (labels == truth).all() or (labels != truth).all()


def test_chroma_ignores_uneven_light():
    image = (stripes([RED, GREEN], height=100) * np.linspace(0.5, 1, 100)[:, None, None]).astype(np.uint8)
    labels = segment_image(image, 2, space="chroma").labels
    assert (labels == labels[0]).all() and labels[0, 0] != labels[0, -1]


@pytest.mark.parametrize(
    ("image", "options", "cause"),
    [
        (np.linspace(0, 7.5, 48).reshape(4, 4, 3), {}, "value_range"),
        (np.full((4, 4, 3), 100_000), {}, "value_range"),
        (np.zeros((3, 20, 20), np.uint8), {}, "channel_axis=0"),
        (np.zeros((0, 4, 3), np.uint8), {}, "empty"),
        (np.zeros(5), {}, "shape"),
        (None, {}, "a PIL image or an array"),
        ("missing.png", {}, "missing.png"),
        *(
            (np.zeros((4, 4), np.uint8), options, cause)
            for options, cause in [
                ({"k": 0}, "from 1 to 254"),
                ({"k": 300}, "from 1 to 254"),
                ({"k": 2.5}, "whole number"),
                ({"noise": -1}, "noise"),
                ({"noise": float("nan")}, "noise"),
                ({"mask": np.ones((5, 4))}, r"\(5, 4\)"),
                ({"method": "em"}, "'gmm'"),
                ({"treads": 2}, "did you mean threads"),
                ({"init": "best"}, "init"),
                ({"k": 3, "init": ["red", "blue"]}, "2 starts"),
                ({"ignore": "nocolour"}, "not a colour"),
                ({"classes": {"a": "red", "b": "#f00"}}, "same colour"),
                ({"classes": {"a": []}}, "class 'a'"),
            ]
        ),
    ],
)
def test_refusals_name_the_cause(image, options, cause):
    with pytest.raises(SegmentError, match=cause):
        segment_image(image, **options)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("repeat", [1, 2])  # the larger image is labelled through a table
def test_the_parts_of_a_result_agree(coffee, method, repeat):
    image = coffee.repeat(repeat, axis=0)
    result = segment_image(image, 4, method=method, min_confidence=0.7)
    probabilities, sure = result.probabilities(), result.labels != 254
    assert probabilities.dtype == np.float32 and probabilities.shape == (*image.shape[:2], 4)
    assert (result.labels[sure] == probabilities.argmax(axis=2)[sure]).all()
    assert (result.confidence() == probabilities.max(axis=2)).all() and (
        sure == (result.confidence() >= 0.7)
    ).all()
    assert (result.probabilities(2) == probabilities[..., 2]).all()
    assert sum(found.share for found in result.classes) + result.unsure.share == pytest.approx(1)
    winners = result.model.segment(image).labels
    for found in result.classes:
        color = list(bytes.fromhex(found.color[1:]))
        assert found.pixels == np.count_nonzero(result.labels == found.id)
        assert np.abs(image[winners == found.id].mean(axis=0) - color).max() <= 0.501
        assert (result.render()[result.labels == found.id] == color).all()


def test_editing_the_array_afterwards_changes_nothing(coffee):
    frame = coffee.copy()
    result = segment_image(frame)
    frame[:] = 0
    assert (result.probabilities().argmax(axis=2) == result.labels).all()


def test_pooling_is_exact_and_ignores_order(coffee):
    whole = fit_model(coffee)
    for parts in ((coffee[:90], coffee[90:]), (coffee[90:], coffee[:90])):
        assert (fit_model(iter(parts)).mixture.means == whole.mixture.means).all()
    with pytest.raises(SegmentError, match="no image"):
        fit_model([])


def test_named_classes_keep_their_order_and_their_absent_rows(tmp_path):
    shade = (10, 60, 25)
    swatch = save(tmp_path / "leaf.png", stripes([GREEN, shade], noise=4))
    classes = {"sky": "#1428be", "leaf": [swatch], "petal": [RED, "pink"]}
    result = segment_image(stripes([GREEN, shade, RED, RED], noise=4, seed=1), classes=classes)
    assert [(found.name, found.share) for found in result.classes] == [
        ("sky", 0),
        ("leaf", 0.5),
        ("petal", 0.5),
    ]
    assert result.probabilities("leaf")[:, :20].min() > 0.99


def test_init_colours_only_start_the_fit():
    assert [c.color for c in segment_image(stripes([RED, BLUE]), init=["red", "blue"]).classes] == [
        "#1428be",
        "#c81e1e",
    ]


def test_unfamiliar_colours_are_measured_and_can_be_rejected():
    model = fit_model(stripes([RED, BLUE], noise=3), 2)
    other = stripes([RED, BLUE, GREEN], [10, 20, 10])
    assert model.segment(other).unfamiliar == 0.25 and model.segment(other).unsure.pixels == 0
    assert (model.segment(other, reject_unfamiliar=True).labels[0, 29:31] == [0, 254]).all()


def test_ignore_leaves_out_nearby_colours():
    result = segment_image(stripes([RED, WHITE, (248, 250, 246), BLUE]), 2, ignore="white")
    assert found(result) == [("#1428be", 0.5), ("#c81e1e", 0.5)] and (result.labels[:, 10:30] == 255).all()


@pytest.mark.parametrize("form", ["ones", "jpeg", "black on transparent", "label image"])
def test_masks_as_people_save_them(tmp_path, form):
    inside = np.hypot(*np.ogrid[-20:20, -20:20]) < 13
    black = np.zeros((40, 40, 3))
    arrays = {"ones": inside, "jpeg": inside * 255, "black on transparent": np.dstack([black, inside * 255])}
    array = arrays.get(form, inside * np.where(np.arange(40) < 20, 1, 255)).astype(np.uint8)
    mask = save(tmp_path / ("mask.jpg" if form == "jpeg" else "mask.png"), array)
    assert ((segment_image(stripes([RED, BLUE], 20, 40), mask=mask).labels != 255) == inside).all()


def test_an_empty_float_frame_does_not_spoil_a_pool(coffee):
    pooled = fit_model([coffee, np.full((5, 5, 3), np.nan)])
    assert len(pooled.names) == 6 and pooled.settings["pixels"] == 240_000


@pytest.mark.parametrize("space", ["lab", "bands"])
@pytest.mark.parametrize("options", [{"k": 3}, {"k": "auto"}, {"method": "bayes"}])
def test_hot_pixels_do_not_hide_dim_classes(space, options):
    square = np.pad(np.ones((100, 100), bool), 50)
    image = np.random.default_rng(0).normal(1000 + 100 * square, 5).astype(np.uint16)
    image[0, :3] = 65535
    labels = segment_image(image, space=space, **options).labels
    assert ((labels == labels[100, 100]) == square).all()


@pytest.mark.parametrize(
    ("dtype", "space", "missing"),
    [
        (np.int32, "bands", -(2**31)),
        (np.float32, "bands", -3e38),
        (np.float32, "lab", -9999),
        (np.int16, "lab", -9999),
    ],
)
def test_masked_values_play_no_part(dtype, space, missing):
    image = (stripes([RED, GREEN, BLUE], noise=3) / (256 if dtype == np.float32 else 1)).astype(dtype)
    image[0, 0] = missing
    for result in (
        segment_image(np.ma.masked_less(image, 0), 3, space=space),
        segment_image(image, 3, space=space, mask=image[..., 0] >= 0),
    ):
        assert sorted(found.pixels for found in result.classes) == [199, 200, 200]


def test_auto_counts_classes_in_many_bands():
    rng = np.random.default_rng(0)
    image = rng.normal(rng.uniform(500, 5000, (8, 16))[rng.integers(8, size=(100, 100))], 50).astype(
        np.uint16
    )
    assert len(segment_image(image, "auto", space="bands").classes) == 8


def test_spectral_auto_keeps_flat_colours_apart():
    assert len(segment_image(stripes([RED, GREEN, BLUE, WHITE]), "auto", method="spectral").classes) == 4


def test_a_bands_model_refuses_another_depth(coffee):
    with pytest.raises(SegmentError, match=r"8-bit bands.*float"):
        fit_model(coffee, 3, space="bands").segment(coffee / 255)


def test_a_fine_noise_floor_gets_a_fine_histogram():
    rng = np.random.default_rng(0)
    image = np.vstack([rng.normal(1000, 5, (220, 300, 3)), rng.normal(40_000, 5000, (80, 300, 3))])
    mixture = fit_model(image.round().astype(np.uint16), 2, space="bands", noise=1).mixture
    assert mixture.means[0] == pytest.approx([1000] * 3, abs=0.1)
    assert np.diag(mixture.covariances[0]) == pytest.approx([25] * 3, rel=0.05)


def test_colours_in_their_natural_forms():
    grey = stripes([(0,), (90,), (200,)])
    for ignore in (0, "0", [0]):
        assert len(segment_image(grey, space="bands", ignore=ignore).classes) == 2
    assert segment_image(grey, space="bands", init=[10, 190]).model.colors == ("#2d2d2d", "#c8c8c8")
    assert fit_model(classes={"a": np.array([RED, RED], np.uint8), "b": "blue"}).colors[0] == "#c81e1e"
    with pytest.raises(SegmentError, match="0 to 255"):
        segment_image(stripes([RED]) / 255, ignore=(1.0, 1.0, 1.0))


def test_a_mask_of_many_instance_ids_is_not_taken_for_a_soft_one(tmp_path):
    ids = np.arange(225, dtype=np.uint8).reshape(15, 15).repeat(10, axis=0).repeat(10, axis=1)
    labels = segment_image(np.zeros_like(ids), mask=save(tmp_path / "ids.png", ids)).labels
    assert ((labels != 255) == (ids > 0)).all()
    with pytest.raises(SegmentError, match="where to cut"):
        segment_image(ids, mask=ids / 255)


@pytest.mark.parametrize("labels", [None, [np.eye(20, dtype=np.uint8)] * 2])
def test_a_model_keeps_the_notices_from_reading_its_images_once_each(labels):
    image = np.random.default_rng(0).integers(0, 256, (20, 20, 3), np.uint8)
    model = fit_model([image, image], labels=labels, value_range=(0, 100))
    assert sum("value_range has no effect" in notice for notice in model.notices) == 1
