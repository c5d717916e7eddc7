import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy import ndimage

from scenes import BLUE, RED, ROOT, stripes
from segment import SegmentError, fit_model, load_model
from segment.base.journal import Journal
from segment.base.settings import Reading
from segment.base.workers import Workers
from segment.model.learning import training_set
from segment.model.learning.fine_features import FineFeatures
from segment.model.learning.pyramid import ALIGNMENT, REACH, FeaturePyramid
from segment.run.sources.loading import load_pixels

STORED = ROOT / "tests" / "data" / "model-format-3-fine.json"


def veins(seed, shape=(160, 200)):
    """Lines on a mottled ground, among dots that are as dark."""
    random = np.random.default_rng(seed)
    truth, dots = np.zeros((2, *shape), np.uint8)
    for start, end in (random.random((10, 2, 2)) * shape[::-1]).astype(int).tolist():
        cv2.line(truth, start, end, 1)
    for centre in (random.random((120, 2)) * shape[::-1]).astype(int).tolist():
        cv2.circle(dots, centre, 2, 1, -1)
    mottle = ndimage.gaussian_filter(random.normal(0, 200, shape), 5)
    grey = 150 + mottle - 25.0 * (truth | dots) + random.normal(0, 3, shape)
    return np.uint8(grey[..., None] * [1, 0.8, 0.6]), truth


IMAGES, TRUTHS = zip(*map(veins, range(4)), strict=True)


@pytest.fixture(scope="module")
def model():
    return fit_model(IMAGES[:3], labels=TRUTHS[:3])


def derivatives(plane):
    def filtered(down, across):
        return ndimage.correlate(plane, np.outer(down, across), mode="nearest")

    same, slope, bend = [0, 1, 0], [-0.5, 0, 0.5], [1, -2, 1]
    xx, yy, xy = filtered(same, bend), filtered(bend, same), filtered(slope, slope)
    smaller, larger = np.linalg.eigvalsh(np.array([[xx, xy], [xy, yy]]).transpose(2, 3, 0, 1)).transpose(
        2, 0, 1
    )
    return larger, smaller, np.hypot(filtered(same, slope), filtered(slope, same))


def blurred(plane):
    return ndimage.correlate(plane, np.outer([1, 2, 1], [1, 2, 1]) / 16, mode="nearest")


@pytest.mark.parametrize("shape", [(1, 1), (3, 70), (67, 1031)])
def test_the_features_are_those_of_plain_filters(shape):
    lightness = np.random.default_rng(0).random(shape, np.float32)
    standard = np.ones((2, -(-shape[0] // 64), -(-shape[1] // 64)), np.float32) * np.float32([[[0.5]], [[3]]])
    features = FineFeatures(lightness.__getitem__, shape, standard, Workers())
    plane = blurred((lightness - 0.5) * 3.0)
    larger, smaller, slope = derivatives(plane)
    expected = [plane, *(4 * values / np.sqrt(1 + 4 * abs(values)) for values in (larger, smaller, slope))]
    scattered = features.at(*np.indices(shape).reshape(2, -1))
    assert np.allclose(scattered[:4], np.reshape(expected, (4, -1)), atol=1e-4)
    in_a_row = np.empty((8, lightness.size + 16), np.float32)
    features.fill(slice(0, lightness.size), in_a_row)
    assert np.allclose(in_a_row[:, :-16], scattered, atol=1e-5)

    level, pooled = features.of_squares[2]
    for found, values in zip(
        pooled, (slope, (larger - smaller) / 2, abs(larger + smaller) / 2), strict=False
    ):
        whole = np.pad(values, [(0, -side % 4) for side in shape], "edge")
        means = whole.reshape(len(whole) // 4, 4, -1, 4).mean(axis=(1, 3))
        assert level == 2 and np.allclose(found, np.sqrt(blurred(means)), atol=1e-3)


def test_lines_are_told_from_dots(model, monkeypatch):
    assert model.score(IMAGES[3], TRUTHS[3]).iou[1] > 0.7
    monkeypatch.setattr(training_set, "fine_weight", lambda *_: 0.0)
    assert fit_model(IMAGES[:3], labels=TRUTHS[:3]).score(IMAGES[3], TRUTHS[3]).iou[1] < 0.55


def test_one_image_or_a_few_strokes_show_that_they_are_needed():
    strokes = np.where(np.arange(200) % 40 < 6, TRUTHS[0], np.uint8(255))
    for labels in (TRUTHS[0], strokes):
        assert fit_model(IMAGES[0], labels=labels).document()["format"] == 3


def test_a_model_that_does_not_need_them_does_without():
    image, truth = stripes([RED, BLUE], [60, 60], 90, noise=6), np.uint8(np.indices((90, 120))[1] >= 60)
    for labels in (truth, np.where(np.arange(120) % 60 == 30, truth, np.uint8(255))):
        assert fit_model(image, labels=labels).document()["format"] == 2


def test_whole_images_get_the_probabilities_of_their_samples(model):
    """Not exactly, because the wide features reach a pixel by way of its square."""
    image = IMAGES[3][:157, :199]
    pixels = load_pixels(image, Reading(), Workers(), Journal(), None)
    posterior, (ys, xs) = model.posterior(pixels, Workers()), np.indices(pixels.shape).reshape(2, -1)
    everything = slice(0, pixels.size)
    features = FeaturePyramid(pixels, "lab", Workers()).at(ys, xs)
    samples = np.vstack([posterior.colors(everything)[:, : pixels.size], features])
    whole = posterior.probabilities(everything)[:, : pixels.size]
    assert np.abs(whole - model.sample_probabilities(samples)).mean() < 0.002
    for start, stop in (0, 1), (397, 399), (1000, 2345), (pixels.size - 300, pixels.size):
        assert (posterior.probabilities(slice(start, stop))[:, : stop - start] == whole[:, start:stop]).all()


@pytest.mark.parametrize("axis", [0, 1])
def test_a_tile_has_the_bytes_of_the_whole_at_any_thread_count(model, axis):
    image = veins(4, (130, 1301))[0].swapaxes(axis, 1)
    whole = model.segment(image, threads=1).probabilities()
    part = model.segment(image.take(range(ALIGNMENT, 1207), axis), threads=3).probabilities()
    inside = np.arange(ALIGNMENT + REACH, 1207 - REACH)
    assert (part.take(inside - ALIGNMENT, axis) == whole.take(inside, axis)).all()


def test_uncounted_pixels_leave_no_trace(model):
    mask = np.random.default_rng(0).random((160, 200)) < 0.9
    mask[:, 40:190] = False
    first, second = (
        model.segment(np.where(mask[..., None], IMAGES[3], other), mask=mask).probabilities()
        for other in np.uint8([0, 255])
    )
    assert (first == second).all() and np.allclose(first.sum(axis=2), mask, atol=1e-5)


def test_the_model_is_the_same_at_any_thread_count_and_in_its_file(model, tmp_path):
    fit_model(IMAGES[:3], labels=TRUTHS[:3], threads=3).save(tmp_path / "m.json")
    loaded = load_model(tmp_path / "m.json")
    assert (loaded.segment(IMAGES[3]).probabilities() == model.segment(IMAGES[3]).probabilities()).all()


def test_a_stored_model_labels_as_it_did():
    assert load_model(STORED).score(IMAGES[3], TRUTHS[3]).mean_iou == pytest.approx(0.9213, abs=2e-3)


@pytest.mark.parametrize(
    "change",
    [
        lambda file: file["texture"].pop("fine"),
        lambda file: file["texture"]["fine"].pop(),
        lambda file: file["classes"][1]["outputs"][0].pop("fine"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, change):
    document = json.loads(STORED.read_text("utf-8"))
    change(document)
    (tmp_path / "m.json").write_text(json.dumps(document))
    with pytest.raises(SegmentError, match="damaged"):
        load_model(tmp_path / "m.json")


def test_a_report_has_the_classes_of_the_model_file(cli, model):
    model.save("veins.json")
    cv2.imwrite("veins.png", IMAGES[3])
    cli("run", "veins.png", "--model", "veins.json", "--save", "report", "-o", "out")
    (report,) = (json.loads(path.read_text()) for path in Path("out").rglob("veins*.json"))
    assert report["model"]["classes"] == json.loads(Path("veins.json").read_text())["classes"]
