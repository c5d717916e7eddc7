import numpy as np
import pytest

from scenes import iou
from segment import fit_model, read_image, segment_image

COLORS = np.array([[60, 70, 150], [150, 110, 90], [140, 170, 120]])  # dark to light


def shapes(height: int, width: int) -> np.ndarray:
    y, x = np.ogrid[:height, :width]
    truth = np.where(x + y // 3 > width // 2, 1, 0)
    truth[np.hypot(y - height / 2, x - width / 2) < height / 4] = 2
    return truth


def noisy(truth: np.ndarray, deviation: float = 18) -> np.ndarray:
    noise = np.random.default_rng(0).normal(0, deviation, (*truth.shape, 3))
    return (COLORS[truth] + noise).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("shape", [(60, 90), (901, 1303)])
def test_noise_goes_at_any_resolution(shape: tuple[int, int]) -> None:
    truth = shapes(*shape)
    image = noisy(truth)
    model = fit_model(image, 3)
    before, after, strong = ((model.segment(image, smooth=s).labels != truth).mean() for s in (0, 1, 4))
    assert before > 0.01
    assert max(after, strong) < before / 5


@pytest.mark.parametrize("space", ["lab", "rgb", "chroma", "bands"])
@pytest.mark.parametrize("shape", [(50, 70), (700, 901)])
@pytest.mark.parametrize("strength", [1, 4])
def test_clean_shapes_stay_exact(space: str, shape: tuple[int, int], strength: int) -> None:
    truth = shapes(*shape)
    truth[5], truth[::7, 3] = 2, 1
    result = segment_image(COLORS[truth].astype(np.uint8), 3, space=space, smooth=strength)
    assert np.array_equal(result.labels, truth)


def test_the_recommended_strength_spares_thin_faint_things() -> None:
    truth = np.zeros((300, 400), int)
    truth[:, np.arange(400) % 40 < 4] = 1
    colors = np.array([[120, 105, 85], [105, 120, 70]])
    image = (colors[truth] + np.random.default_rng(0).normal(0, 7, (300, 400, 3))).astype(np.uint8)
    model = fit_model(classes={"soil": image[:, 4:40], "leaf": image[:, :4]})
    plain, recommended, strong = (
        iou(model.segment(image, smooth=s).labels == 1, truth == 1) for s in (0, 1, 4)
    )
    assert recommended > plain + 0.1 and recommended > strong + 0.1


def test_labels_are_the_maximum_of_soft_maps_whatever_the_threads() -> None:
    result, other = (segment_image("images/coffee.png", smooth=1, threads=n) for n in (1, 3))
    probabilities = result.probabilities()
    assert np.array_equal(probabilities, other.probabilities())
    assert np.array_equal(result.labels, probabilities.argmax(axis=2))
    np.testing.assert_allclose(probabilities.sum(axis=2), 1, atol=1e-5)
    assert (result.confidence() < 0.9).mean() > 0.01
    strict = result.model.segment("images/coffee.png", smooth=1, min_confidence=0.9)
    assert np.array_equal(strict.labels == 254, result.confidence() < np.float32(0.9))


def test_strength_rises_smoothly_from_nothing() -> None:
    image = read_image("images/coffee.png")
    model = fit_model(image)
    plain = model.segment(image).labels
    changed = [(model.segment(image, smooth=s).labels != plain).mean() for s in (1e-30, 0.3, 1, 4, 10)]
    assert changed[0] < 1e-5
    assert changed == sorted(changed)


def test_unfamiliar_pixels_are_still_rejected() -> None:
    image = noisy(shapes(60, 90), 5)
    model = fit_model(image, 3)
    image[10, 10] = (255, 0, 255)
    plain, smooth = (model.segment(image, smooth=s, reject_unfamiliar=True) for s in (0, 1))
    assert smooth.labels[10, 10] == 254
    assert smooth.unfamiliar == plain.unfamiliar


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_uncounted_pixels_have_no_influence(dtype: type) -> None:
    image = noisy(shapes(500, 700)).astype(dtype) * dtype(np.iinfo(dtype).max // 256 or 1)
    mask = np.random.default_rng(1).random((500, 700)) > 0.2
    mask[100:300, 200:400] = False
    model = fit_model(image, 3)
    first, second = (
        model.segment(np.where(mask[..., None], image, dtype(fill)), mask=mask, smooth=1) for fill in (0, 200)
    )
    assert np.array_equal(first.probabilities(), second.probabilities())
    assert np.array_equal(first.labels != 255, mask)
    np.testing.assert_allclose(first.probabilities().sum(axis=2), mask, atol=1e-5)


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 1), (2, 400_000)])
def test_slivers_and_flat_images(shape: tuple[int, int]) -> None:
    assert not segment_image(np.full(shape, 90, np.uint8), smooth=1).labels.any()
