"""A file's classes are those of its first frame, unless later frames show more."""

import numpy as np
import pytest

from clips import ball, clip, noisy
from scenes import under_light
from segment import fit_model, segment_frames


def lossless(folder, frames):
    return clip(folder / "a.mkv", frames, codec="ffv1", pix_fmt="bgr0")


@pytest.mark.parametrize("space", ["lab", "bands"])
def test_a_thing_that_enters_later_gets_a_class(tmp_path, space):
    frames = [noisy(ball(place)) for place in [None] * 8 + [10, 40, 70, 100]]
    labels = list(segment_frames(lossless(tmp_path, frames), 2, space=space))[-1].labels
    assert np.array_equal(labels == labels[48, 110], ball(100)[..., 0] > 120)


def test_a_clip_that_fades_in_has_the_classes_of_its_full_light(tmp_path, coffee):
    photo = coffee[::3, ::3]
    frames = [under_light(photo, stops) for stops in [-5, -3, -2, -1] + [0] * 6]
    model = next(segment_frames(lossless(tmp_path, frames), 3)).model
    assert np.abs(model.mixture.means - fit_model(photo, 3).mixture.means).max() < 4


def test_light_that_falls_leaves_the_first_frame_its_classes(tmp_path, coffee):
    frames = [under_light(coffee[::3, ::3], -step / 5) for step in range(10)]
    model = next(segment_frames(lossless(tmp_path, frames), 3)).model
    assert np.array_equal(model.mixture.means, fit_model(frames[0], 3).mixture.means)
