from typing import Any

import cv2
import numpy as np
import pytest

from scenes import coffee_parts, iou
from segment import SegmentError, cut_out

COLORS = np.array([[60, 110, 70], [200, 70, 60], [70, 80, 200], [220, 210, 90]])


def scene(zoom: int = 1, noise: float = 0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Three objects on a background, an unmarked twin of the first, thin scribbles, and the true classes."""
    truth, scribbles = np.zeros((2, 200 * zoom, 300 * zoom), np.uint8)
    for label, (x, y, radius) in enumerate([(60, 60, 35), (220, 130, 50), (70, 160, 12)], 1):
        cv2.circle(truth, (x * zoom, y * zoom), radius * zoom, label, -1)
        scribbles[y * zoom, (x - 5) * zoom : (x + 5) * zoom] = label + 1
    scribbles[10 * zoom, 20 * zoom : 280 * zoom] = 1
    shown = cv2.circle(truth.copy(), (160 * zoom, 50 * zoom), 20 * zoom, 1, -1)
    image = COLORS[shown] + np.random.default_rng(0).normal(0, noise, (*truth.shape, 3))
    return image.clip(0, 255).astype(np.uint8), scribbles, truth


@pytest.mark.parametrize("zoom", [1, 5])
def test_clean_objects_are_exact_and_an_unmarked_twin_is_background(zoom: int) -> None:
    image, scribbles, truth = scene(zoom)
    result = cut_out(image, scribbles)
    assert np.array_equal(result.labels, truth)
    assert [c.color for c in result.classes] == ["#3c6e46", "#c8463c", "#4650c8", "#dcd25a"]


@pytest.mark.parametrize("space", ["lab", "rgb", "chroma", "bands"])
def test_noisy_objects_in_every_space(space: str) -> None:
    image, scribbles, truth = scene(noise=12)
    assert (cut_out(image, scribbles, space=space).labels != truth).mean() < 1e-3


def test_probabilities_are_solid_inside_and_soft_along_boundaries() -> None:
    image, scribbles, truth = scene(3, noise=8)
    result = cut_out(image, scribbles, threads=3)
    probabilities, confidence = result.probabilities(), result.confidence()
    assert np.array_equal(probabilities, cut_out(image, scribbles, threads=1).probabilities())
    assert np.array_equal(result.labels, probabilities.argmax(axis=2))
    np.testing.assert_allclose(probabilities.sum(axis=2), 1, atol=1e-6)
    edge, band = (cv2.morphologyEx(truth, cv2.MORPH_GRADIENT, np.ones((n, n), np.uint8)) > 0 for n in (3, 17))
    assert (confidence[~band] == 1).all()
    assert (confidence[edge] < 1).mean() > 0.95


@pytest.mark.parametrize("options", [{}, {"min_area": 50, "reject_unfamiliar": True, "min_confidence": 1}])
def test_marks_keep_their_class(options: dict[str, Any]) -> None:
    image, scribbles, _ = scene(2, noise=8)
    scribbles[100, 100], scribbles[390, 590] = 1, 3
    result, marked = cut_out(image, scribbles, **options), scribbles > 0
    assert np.array_equal(result.labels[marked], scribbles[marked] - 1)
    assert result.probabilities(0)[100, 100] == result.probabilities(2)[390, 590] == 1


def test_uncounted_pixels_have_no_influence() -> None:
    image, scribbles, truth = scene(4, noise=8)
    mask = np.random.default_rng(1).random(truth.shape) > 0.1
    mask[400:500, 300:900] = False
    first, second = (
        cut_out(np.where(mask[..., None], image, np.uint8(fill)), scribbles, mask=mask) for fill in (0, 200)
    )
    assert np.array_equal(first.probabilities(), second.probabilities())
    np.testing.assert_allclose(first.probabilities().sum(axis=2), mask, atol=1e-6)
    assert (first.labels != np.where(mask, truth, 255)).mean() < 1e-3


@pytest.mark.parametrize("shape", [(1, 2), (2, 1), (1, 50), (40, 40), (2, 100_000)])
@pytest.mark.parametrize("level", [0, 130])
def test_a_flat_image_is_divided_by_distance(shape: tuple[int, int], level: int) -> None:
    scribbles = np.zeros(shape, int)
    scribbles[0, 0], scribbles[-1, -1] = 1, 2
    result = cut_out(np.full(shape, level, np.uint8), scribbles)
    assert 0.3 < result.classes[0].share < 0.7
    np.testing.assert_allclose(result.probabilities().sum(axis=2), 1, atol=1e-6)


def test_refusals() -> None:
    image, scribbles, _ = scene()
    with pytest.raises(SegmentError, match="needs scribbles"):
        cut_out(image, None)
    with pytest.raises(SegmentError, match="no meaning"):
        cut_out(image, scribbles, k=3)


def test_a_cup_and_saucer_come_off_a_table_of_their_hue(coffee: np.ndarray) -> None:
    marks = np.zeros(coffee.shape[:2], np.uint8)
    marks[20:380, [30, 560]] = 1
    marks[50:360, 290] = marks[220, 110:450] = 2
    assert iou(cut_out(coffee, marks).labels == 1, coffee_parts()["crockery"]) > 0.88


def test_the_result_does_not_depend_on_which_class_comes_first(coffee):
    marks = np.zeros(coffee.shape[:2], np.uint8)
    marks[20:380, [30, 560]] = 1
    marks[50:360, 290] = marks[220, 110:450] = 2
    swapped = np.array([0, 2, 1], np.uint8)[marks]
    assert (cut_out(coffee, marks).labels == cut_out(coffee, swapped).labels).mean() < 1e-3
