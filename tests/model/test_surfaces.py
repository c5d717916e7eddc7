import cv2
import numpy as np
import pytest

from scenes import stripes, under_light
from segment import fit_model
from segment.color.mixing import mixer_of
from segment.color.spaces import convert_rows

GREENS, BROWNS = [(35, 115, 40), (60, 140, 50)], [(185, 175, 75), (160, 120, 90), (195, 165, 135)]
CLASSES = {"paper": "white", "healthy": stripes(GREENS, noise=8), "lesion": stripes(BROWNS, noise=12)}


def severity(model, photo):
    _, healthy, lesion = (found.pixels for found in model.segment(photo).classes)
    return lesion / (healthy + lesion)


@pytest.mark.parametrize("space", ["lab", "rgb"])
@pytest.mark.parametrize("stops", [0, -1, -2])
def test_severity_is_the_same_in_shade(space, stops):
    photo = stripes([(235, 235, 235), *GREENS, *BROWNS], [300, 135, 135, 10, 10, 10], 40, noise=6, seed=1)
    photo[20:] = under_light(photo[20:], stops)
    assert severity(fit_model(classes=CLASSES, space=space), photo) == pytest.approx(0.1, abs=0.005)


def test_the_rim_of_a_leaf_is_not_lesion():
    photo = cv2.GaussianBlur(stripes([(200, 200, 200), GREENS[1]] * 4, [20] * 8, noise=4), (0, 0), 2)
    assert severity(fit_model(classes=CLASSES), photo) < 0.002
    assert severity(fit_model(classes=CLASSES, robust=False), photo) > 0.05


@pytest.mark.parametrize("as_examples", [False, True])
def test_lightness_still_tells_apart_classes_that_differ_in_nothing_else(as_examples):
    greys = [(level,) * 3 for level in (30, 120, 170, 240)]
    classes = {str(grey): stripes([grey], noise=4) if as_examples else grey for grey in greys}
    result = fit_model(classes=classes).segment(stripes(greys, noise=4, seed=1))
    assert (result.labels == np.repeat(range(4), 10)).all() and result.confidence().mean() > 0.95


def test_colours_mix_as_their_stored_values_do():
    ends = np.random.default_rng(0).uniform(0, 255, (20, 2, 3))
    mixed = mixer_of("lab")(convert_rows(ends.reshape(-1, 3), "lab").reshape(ends.shape))
    assert mixed[:, 0] == pytest.approx(
        convert_rows(0.875 * ends[:, 0] + 0.125 * ends[:, 1], "lab"), abs=0.02
    )
