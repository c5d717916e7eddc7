from dataclasses import replace

import numpy as np
import pytest
import tifffile

from scenes import BLUE, GREEN, RED, save, stripes
from segment import SegmentError, fit_model
from segment.base.request import Request
from segment.run import check_points
from segment.run.inputs import given_images
from segment.run.scheduling import OneByOne

NAMES, COLORS = ("soil", "leaf", "spot"), np.array([(120, 95, 70), (95, 125, 70), (150, 135, 50)])


def scene(seed, shape, leaf):
    """Noisy enough for any model to err, and with light of its own."""
    random = np.random.default_rng(seed)
    coarse = random.choice(3, (shape[0] // 8, shape[1] // 8), p=[0.96 - leaf, leaf, 0.04])
    truth = coarse.repeat(8, axis=0).repeat(8, axis=1)
    return np.uint8(COLORS[truth] + random.normal(0, 9, (*shape, 3)) + random.normal(0, 5, 3)), truth


IMAGES, TRUTHS = zip(
    *map(scene, range(4), [(64, 64), (48, 96), (160, 120), (80, 80)], [0.1, 0.2, 0.7, 0.6]), strict=True
)
SHARES = np.array([np.bincount(truth.ravel(), minlength=3) / truth.size for truth in TRUTHS])


@pytest.fixture(scope="module")
def model():
    return fit_model(classes={name: tuple(color) for name, color in zip(NAMES, COLORS.tolist(), strict=True)})


def answers_to(check):
    return [TRUTHS[point["image"]][point["y"], point["x"]] for point in check.points]


def many_checks(model, exclude=(), names=None):
    surveys = check_points.survey_images(model, given_images(IMAGES), 200, Request(), OneByOne())
    surveys = [survey._replace(name=name) for survey, name in zip(surveys, names or "abcd", strict=True)]
    return [check_points.draw_check(model, surveys, 200, exclude, seed) for seed in range(120)]


def assert_honest(estimates, truth):
    shares, low, high = (
        np.array([getattr(e, name)[e.kept] for e in estimates]) for name in ("shares", "low", "high")
    )
    assert (np.abs(shares.mean(axis=0) - truth) < 3.5 * shares.std(axis=0) / len(shares) ** 0.5 + 0.001).all()
    assert ((low <= truth) & (truth <= high)).mean(axis=0).min() >= 0.9
    assert ((high - low).mean(axis=0) < 8 * shares.std(axis=0)).all()
    return np.abs(shares - truth).sum(axis=1).mean()


def test_any_first_part_gives_true_shares_and_the_whole_beats_even_points(model):
    checks, truth = many_checks(model), SHARES.mean(axis=0)
    assert_honest([check.estimate(answers_to(check)[:53]) for check in checks], truth)
    estimates = [check.estimate(answers_to(check)) for check in checks]
    even = np.abs(np.random.default_rng(0).multinomial(200, truth, 5000) / 200 - truth).sum(axis=1).mean()
    assert assert_honest(estimates, truth) < 0.6 * even
    labels = [model.segment(image).labels for image in IMAGES]
    assert estimates[0].found == pytest.approx(
        np.mean([np.bincount(each.ravel()) / each.size for each in labels], 0)
    )
    both, either = (
        [
            sum(join(own == c, true == c).mean() for own, true in zip(labels, TRUTHS, strict=True))
            for c in range(3)
        ]
        for join in (np.logical_and, np.logical_or)
    )
    assert np.mean([e.iou for e in estimates], axis=0) == pytest.approx(np.divide(both, either), abs=0.03)


def test_a_wrong_model_is_corrected_too(model):
    wrong = replace(model, mixture=replace(model.mixture, owners=(model.mixture.owners + 1) % 3))
    estimates = [check.estimate(answers_to(check)) for check in many_checks(wrong)]
    truth = SHARES.mean(axis=0)
    assert np.abs(estimates[0].found - truth).max() > 0.3
    assert np.mean([e.shares for e in estimates], axis=0) == pytest.approx(truth, abs=0.005)
    assert np.mean([(e.low <= truth) & (truth <= e.high) for e in estimates]) > 0.93


def test_an_excluded_class_leaves_shares_of_the_rest(model):
    estimates = [check.estimate(answers_to(check)) for check in many_checks(model, ["soil"])]
    assert_honest(estimates, SHARES.mean(axis=0)[1:] / SHARES.mean(axis=0)[1:].sum())
    assert np.isnan(estimates[0].shares[0]) and estimates[0].found[1:].sum() == pytest.approx(1)


def test_each_subfolder_with_enough_points_gets_its_own(model):
    checks = many_checks(model, names=["dry/a", "dry/b", "wet/a", "wet/b"])
    estimates = [check.estimate(answers_to(check)) for check in checks]
    for group, rows in (("dry", SHARES[:2]), ("wet", SHARES[2:])):
        assert_honest([estimate.groups[group] for estimate in estimates], rows.mean(axis=0))
    assert not checks[0].estimate(answers_to(checks[0])[:40]).groups


def test_paths_arrays_and_iterators_give_the_same_points(model, tmp_path):
    paths = [save(tmp_path / folder / f"{n}.png", IMAGES[n]) for n, folder in enumerate(["a", "a", "b", "b"])]
    check = model.check(paths, 120, seed=3)
    assert model.check(paths[:2], 120).points == model.check(iter(IMAGES[:2])).points[:120]
    assert check.points != model.check(paths, 120).points
    assert list(check.estimate([NAMES[answer] for answer in answers_to(check)]).groups) == ["a", "b"]


def test_points_that_nobody_can_tell_widen_the_interval_to_either_extreme(model):
    check = model.check(IMAGES)
    answers = answers_to(check)
    unsure = check.estimate([None] * 20 + answers[20:])
    assert (unsure.points, unsure.unknown) == (200, 20)
    for label in range(3):
        assert unsure.high[label] >= check.estimate([label] * 20 + answers[20:]).high[label] - 1e-9
        assert unsure.low[label] <= check.estimate([(label + 1) % 3] * 20 + answers[20:]).low[label] + 1e-9
    for empty in (check.estimate([]), check.estimate([None] * 200)):
        assert empty.low.max() < 0.01 and empty.high.min() > 0.9


def test_points_lie_on_counted_pixels_and_gather_where_the_model_doubts(model):
    mask = np.zeros(TRUTHS[2].shape, bool)
    mask[100:130, 7:60] = True
    rows, columns = np.array([[p["y"], p["x"]] for p in model.check(IMAGES[2], mask=mask).points]).T
    confidence = model.segment(IMAGES[2]).confidence()
    assert mask[rows, columns].all() and confidence[rows, columns].mean() < confidence[mask].mean()


@pytest.mark.parametrize("options", [{"smooth": 1}, {"min_confidence": 0.9}, {"min_area": 20}])
def test_a_learnt_model_and_the_labelling_options(options):
    learnt = fit_model(IMAGES[0], labels=np.uint8(TRUTHS[0]))
    check = learnt.check(IMAGES, 2000, **options)
    assert check.estimate(answers_to(check)).shares == pytest.approx(SHARES.mean(axis=0), abs=0.02)


@pytest.mark.parametrize("count", [0, 1, 500])
@pytest.mark.parametrize("options", [{}, {"smooth": 1}])
@pytest.mark.parametrize("image", [IMAGES[2], IMAGES[2] / 255.5], ids=["bytes", "deep"])
def test_the_probabilities_at_some_pixels_are_those_of_the_whole_image(model, image, options, count):
    result = model.segment(image, **options)
    places = np.sort(np.random.default_rng(0).integers(0, result.labels.size, count))
    whole = result.probabilities().reshape(-1, len(NAMES))
    assert pytest.approx(whole[places], abs=1e-6) == result.posterior.at(places).T


def test_a_streamed_file_is_checked_as_a_whole_one(model, tmp_path, monkeypatch):
    image, truth = scene(9, (1280, 1120), 0.4)
    tifffile.imwrite(tmp_path / "a.tif", image, tile=(256, 256))
    monkeypatch.setattr(check_points, "STREAM_PIXELS", 1)
    check = model.check(tmp_path / "a.tif", 1000)
    rows, columns = np.array([[p["y"], p["x"]] for p in check.points]).T
    assert (check.labels == model.segment(image).labels[rows, columns]).all()
    assert check.estimate(truth[rows, columns]).shares == pytest.approx(
        np.bincount(truth.ravel()) / truth.size, abs=0.02
    )


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda model: model.check([]), "no image"),
        (lambda model: model.check(IMAGES, 0), "points must be"),
        (lambda model: model.check(IMAGES, exclude_class=[0, 1, "spot"]), "every class"),
        (lambda model: model.check(IMAGES, 2).estimate([0, 0, 0]), "3 answers, but only 2"),
        (lambda model: model.check(IMAGES, 2).estimate([255]), "no class 255"),
        (lambda model: model.check(IMAGES, 2).estimate("soil"), "is a list"),
        (lambda model: model.check(stripes([RED, GREEN, BLUE]), ignore=[RED, GREEN, BLUE]), "count"),
    ],
)
def test_refusals(model, call, words):
    with pytest.raises(SegmentError, match=words):
        call(model)
