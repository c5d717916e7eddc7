import numpy as np
import pytest

from segment import segment_image
from segment.model import color_posterior, lattice_labels
from segment_kernels.classify import UNSURE


@pytest.fixture(scope="module")
def deep(coffee):
    noise = np.random.default_rng(0).integers(-128, 129, coffee.shape)
    return (coffee * np.int64(257) + noise).clip(0, 65535).astype(np.uint16)


@pytest.fixture
def tables(monkeypatch):
    """What ``cube_labels`` returns, once it also serves small images."""
    found = []

    def recorded(*arguments):
        found.append(lattice_labels.cube_labels(*arguments))
        return found[-1]

    monkeypatch.setattr(lattice_labels, "_LEAST_PIXELS_PER_COLOR", 1)
    monkeypatch.setattr(color_posterior, "cube_labels", recorded)
    return found


@pytest.mark.parametrize("reject", [False, True])
@pytest.mark.parametrize("space", ["lab", "chroma", "rgb", "bands"])
@pytest.mark.parametrize("form", [np.copy, lambda deep: deep >> 4, lambda deep: (deep / 65535) ** 2])
def test_cubes_give_the_labels_of_the_pixels_one_by_one(deep, tables, form, space, reject):
    image, options = form(deep), {"mask": deep[..., 0] > 9000, "reject_unfamiliar": reject}
    looked_up = segment_image(image, 5, space=space, **options)
    one_by_one = looked_up.model.segment(image, **options)
    (table,) = tables
    assert 0 < np.mean(table == UNSURE) < 0.5
    assert np.array_equal(looked_up.labels, one_by_one.labels)
    assert looked_up.unfamiliar_pixels == one_by_one.unfamiliar_pixels


@pytest.mark.parametrize("form", [np.copy, lambda deep: deep / 65535])
def test_a_full_range_is_fitted_as_its_8_bit_copy_and_labelled_in_full(coffee, deep, form):
    result, plain = segment_image(form(deep), 5), segment_image(coffee, 5)
    assert np.array_equal(result.model.mixture.means, plain.model.mixture.means)
    assert 0.98 < np.mean(result.labels == plain.labels) < 1


def test_a_least_confidence_is_judged_at_each_pixel(deep, tables):
    result = segment_image(deep, 5, min_confidence=0.9)
    assert np.array_equal(result.labels, result.model.segment(deep, min_confidence=0.9).labels)
