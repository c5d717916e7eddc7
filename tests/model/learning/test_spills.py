import numpy as np
import pytest
from scipy import ndimage

from segment import fit_model
from segment.model.learning import spills
from segment_kernels.stroke_centres import centrality

SOIL, LEAF = (120, 95, 70), (85, 130, 60)


def centralities(painted, radius=32.0):
    shares = np.empty(painted.size, np.float32)
    centrality(np.uint8(painted), *np.indices(painted.shape).reshape(2, -1), radius, shares)
    return shares.reshape(painted.shape)


@pytest.mark.parametrize("angle", [0, 0.4, np.pi / 4, np.pi / 2])
def test_centrality_follows_the_distance_transform(angle):
    ys, xs = np.indices((90, 90)) - 45
    painted, inner = abs(xs * np.cos(angle) + ys * np.sin(angle)) < 10.5, np.hypot(ys, xs) < 25
    expected = np.minimum(1, (ndimage.distance_transform_edt(painted) + 1) / 11)
    assert np.abs(centralities(painted) - expected)[painted & inner].max() < 0.1


def test_thin_strokes_and_the_inside_of_broad_paint_are_all_middle():
    painted = np.zeros((60, 120), bool)
    painted[:, 3:6] = painted[:, 20:] = True
    shares = centralities(painted, 8.0)
    assert (shares[:, :20] == 1).all() and (shares[:, 26:] == 1).all() and (shares[:, 20] < 0.3).all()


def blades(seed):
    """Leaves that are 6 pixels wide."""
    truth = np.uint8(np.indices((150, 200))[1] % 40 // 6 == 3)
    colors = np.array([SOIL, LEAF])[truth] + np.random.default_rng(seed).normal(0, 10, (150, 200, 3))
    return np.uint8(colors.clip(0, 255)), truth


@pytest.mark.parametrize("texture", [True, False])
def test_a_wide_brush_along_a_leaf_does_not_widen_it(monkeypatch, texture):
    (image, truth), strokes = blades(0), np.full((150, 200), 255, np.uint8)
    strokes[20:130, 51:71], strokes[40:90, 115:127] = 1, 0
    inside = np.where((strokes == 1) & (truth == 0), np.uint8(255), strokes)

    def cover(labels):
        return np.mean(fit_model(image, labels=labels, texture=texture).segment(blades(1)[0]).labels)

    careful = cover(inside)
    assert cover(strokes) == pytest.approx(careful, abs=0.03)
    monkeypatch.setattr(spills, "DOUBTED", 1)
    assert cover(strokes) > careful + 0.15


def test_only_the_odd_few_in_a_wide_stroke_count_as_crossed():
    """The patches of class 0 hold a spill, a correction, and a thin stroke over a hard place."""
    places, patches = np.tile(np.arange(30), 4), np.repeat(np.arange(4), 30)
    is_on_a_line, labels = places < np.repeat([2, 8, 2, 30], 30), patches // 3
    samples, at_edge = np.tile(np.float32(is_on_a_line), (4, 1)), (places >= 10) & (patches < 2)
    assert spills.thin_class(samples, labels) == 1 and spills.thin_class(samples, places % 2) is None
    assert np.flatnonzero(spills.crossed(1, samples, labels, patches, at_edge)).tolist() == [0, 1]
