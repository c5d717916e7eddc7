import json

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import adjusted_rand_score

from evaluation import drawings
from evaluation.robustness import color_errors, nearest_class
from scenes import ROOT
from segment import fit_model, fit_points, load_model, read_image, segment_image
from segment.color.spaces import rgb_of
from segment.mixture.ascent import Ascent


def areas_over_truth(picture, shares, colors, **options):
    result = segment_image(picture, len(colors), **options)
    return np.array([nearest_class(result, color)[0].share for color in colors[1:]]) / shares[1:]


@pytest.mark.parametrize("seed", [0, 1, 2, 175, 217])  # in the last two, K-means spends a class on the edges
def test_soft_specks_have_their_true_areas(seed):
    drawing = drawings.specks(seed)
    assert areas_over_truth(*drawing) == pytest.approx(1, abs=0.05)
    assert areas_over_truth(*drawing, robust=False).max() > 1.2


@pytest.mark.parametrize("seed", range(3))
def test_a_small_slice_keeps_its_colour_and_share(seed):
    picture, shares, colors = drawings.chart(seed)
    found, gap = nearest_class(segment_image(picture, 6), colors[-1])
    assert gap < 3 and found.share == pytest.approx(shares[-1], abs=0.001)


@pytest.mark.parametrize("seed", range(4))
def test_a_vivid_spot_gets_a_class(seed):
    picture, color = drawings.with_spot(read_image(ROOT / "images" / "chelsea.png"), seed)
    found, gap = nearest_class(segment_image(picture, 4), color)
    assert gap < 10 and found.share < 0.005


def test_a_spot_does_not_take_the_class_of_a_large_colour():
    colors = [(200, 30, 30), (40, 160, 60), (240, 240, 240)]
    picture = np.repeat(np.uint8(colors), 40, axis=0)[None].repeat(100, axis=0)
    picture[:5, :5] = (0, 60, 255)
    result = segment_image(picture, 3)
    assert all(nearest_class(result, color)[1] < 3 for color in colors)


@pytest.mark.parametrize("seed", range(8))
def test_flat_colours_stay_apart_however_close(seed):
    rng = np.random.default_rng(seed)
    colors = rng.integers(10, 240, (3 + 4 * seed, 3), np.uint8)
    colors[1] = colors[0] + 1 + seed
    picture = np.repeat(colors, [2000, *rng.integers(20, 200, len(colors) - 1)], axis=0)[None]
    assert (segment_image(picture, len(colors)).render() == picture).all()


def test_colours_are_truer_than_the_textbook_fits():
    image = read_image(ROOT / "images" / "astronaut.png")
    robust, textbook = (color_errors(image, segment_image(image, robust=on)) for on in (True, False))
    assert robust.mean() < 0.95 * textbook.mean()


def test_no_class_collects_the_vivid_things():
    rng = np.random.default_rng(0)
    dull = rng.normal((110, 100, 80), 4, (8000, 3)) * rng.uniform(0.4, 1.6, (8000, 1))
    vivid = np.repeat(drawings.VIVID[:4], 300, axis=0) * 0.7 + rng.normal(35, 16, (1200, 3))
    picture = np.vstack([dull, vivid]).clip(0, 255).astype(np.uint8)[None]
    result = segment_image(picture)
    is_far, labels = color_errors(picture, result) > 30, result.labels.ravel()
    assert (np.bincount(labels, is_far) / np.bincount(labels)).max() < 0.2


@pytest.mark.parametrize("k", range(2, 7))
@pytest.mark.parametrize("space", ["lab", "rgb", "bands"])
def test_one_peak_of_grey_still_gives_k_classes(k, space):
    picture = np.random.default_rng(k).laplace(120, 4, (200, 200)).clip(0, 255).astype(np.uint8)
    result = segment_image(picture, k, space=space)
    assert np.count_nonzero(np.bincount(result.labels.ravel()) > 10) == k and not result.notices


def test_kmeans_takes_over_when_a_class_collapses():
    picture = np.random.default_rng(0).normal(120, 2, (100, 100, 3)).astype(np.uint8)
    default, textbook, kmeans = (
        segment_image(picture, 5, noise=30, **options)
        for options in ({}, {"robust": False}, {"method": "kmeans"})
    )
    assert len(textbook.classes) < len(default.classes) == 5
    assert (default.labels == kmeans.labels).all()


@pytest.mark.parametrize("white", [1020, 4080, 4095, 16383])
@pytest.mark.parametrize(("name", "light"), [("astronaut", 1), ("coffee", 0.8), ("chelsea", 1)])
def test_unused_bits_do_not_change_the_classes_in_rgb(name, light, white):
    image = (read_image(ROOT / "images" / f"{name}.png") * light).astype(np.uint8)
    deep = np.rint(image * (white / 255)).astype(np.uint16)
    for k in (3, 6):
        labels = (segment_image(picture, k, space="rgb").labels.ravel()[::11] for picture in (image, deep))
        assert adjusted_rand_score(*labels) > 0.95


def test_blends_follow_their_classes_through_a_file_and_its_edits(tmp_path):
    picture, path = drawings.chart(0)[0], tmp_path / "model.json"
    model = fit_model(picture, 6)
    assert model.mixture.blends is not None and len(model.mixture.weights) == 6
    model.save(path)
    before, document = model.segment(picture), json.loads(path.read_text())
    assert document["format"] == 2
    assert (load_model(path).segment(picture).probabilities() == before.probabilities()).all()
    path.write_text(json.dumps({**document, "classes": document["classes"][:0:-1]}))
    kept = before.labels > 0
    assert (load_model(path).segment(picture).labels[kept] == 5 - before.labels[kept]).all()
    fit_model(picture, 6, robust=False).save(path)
    assert json.loads(path.read_text())["format"] == 1


def test_the_palette_command_uses_kmeans_unless_told_otherwise(cli):
    photo = ROOT / "images" / "coffee.png"
    for given, options in [
        ((), {"method": "kmeans", "init": "rare"}),
        (("--method", "gmm"), {}),
        (("--no-robust",), {"robust": False}),
    ]:
        (printed,) = json.loads(cli("palette", photo, "--json", *given).stdout)
        assert tuple(row["color"] for row in printed["classes"]) == fit_model(photo, **options).colors


def test_the_palette_keeps_nine_in_ten_vivid_spots_and_plain_kmeans_few():
    photos = [read_image(ROOT / "images" / f"{name}.png") for name in ("astronaut", "coffee", "chelsea")]
    spotted = [drawings.with_spot(photo, seed) for photo in photos for seed in range(5)]

    def kept(init):
        results = ((segment_image(picture, method="kmeans", init=init), color) for picture, color in spotted)
        return np.mean([nearest_class(*pair)[1] < 15 for pair in results])

    assert kept("rare") >= 0.9 and kept("kmeans++") < 0.5


def test_the_palette_command_keeps_a_vivid_spot(cli, tmp_path):
    picture, color = drawings.with_spot(read_image(ROOT / "images" / "coffee.png"), 0)
    Image.fromarray(picture).save(tmp_path / "spot.png")
    (printed,) = json.loads(cli("palette", tmp_path / "spot.png", "--json").stdout)
    assert min(np.abs(rgb_of(row["color"]) - color).max() for row in printed["classes"]) < 6


def test_rare_starts_are_for_kmeans_on_colours_alone():
    (notice,) = segment_image(drawings.chart(0)[0], init="rare").notices
    assert "init" in notice and "kmeans" in notice
    (notice,) = fit_points([0, 1, 5], 2, method="kmeans", init="rare").notices
    assert "init" in notice and "points" in notice


@pytest.mark.parametrize(("draw", "seed"), [(drawings.specks, 0), (drawings.chart, 1), (drawings.chart, 2)])
def test_auto_counts_no_class_of_edges(draw, seed):
    picture, _, colors = draw(seed)
    mixture = fit_model(picture, "auto").mixture
    assert mixture.class_count == mixture.details["selection"]["chosen"] == len(colors)
    assert fit_model(picture, "auto", robust=False).mixture.class_count > len(colors)


def test_dim_things_are_not_taken_for_the_edge_of_a_burnt_out_speck():
    random = np.random.default_rng(0)
    image = random.normal(8, 1, (300, 400))
    image[:60] += random.exponential(20, (60, 400))
    image[0] = 255
    assert segment_image(np.uint8(image.clip(0, 255)), 2, space="bands").classes[1].share > 0.03


def test_an_iteration_that_overshoots_counts_like_any_other(coffee, monkeypatch):
    run, losses = Ascent.run, []

    def watched(*arguments):
        state = run(*arguments)
        losses.extend(np.diff(state.history) < 0)
        return state

    monkeypatch.setattr(Ascent, "run", watched)
    steps = np.diff(fit_model(coffee, 6, restarts=1, tol=1e-5).mixture.history)
    assert any(losses) and steps.min() == 0 and np.any(steps[:-2] == 0)
