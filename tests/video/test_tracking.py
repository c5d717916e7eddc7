from itertools import pairwise

import cv2
import numpy as np
import pytest

from clips import CLASSES, ball, clip, noisy
from scenes import BLUE, GREEN, RED, stripes, table, under_light
from segment import fit_model, segment_frames
from segment_kernels.exposure import to_stops
from segment_kernels.holding import hold
from segment_kernels.keys import UNCOUNTED_KEY, decode

RNG = np.random.default_rng(0)


def labels_of(frames, **options):
    return [result.labels for result in segment_frames(frames, **options)]


@pytest.fixture(scope="module")
def model(coffee):
    return fit_model(coffee, 5)


def test_holding_agrees_with_numpy():
    held = RNG.integers(0, 1 << 24, 640).astype(np.uint32)
    seen = held ^ RNG.integers(0, 512, 640).astype(np.uint32)
    seen[5] = held[70] = UNCOUNTED_KEY
    change = np.array(decode(seen.astype(int))) - decode(held.astype(int))
    runs = np.square(change.reshape(3, -1, 16).mean(axis=2)).sum(axis=0) > 2
    moved = (np.square(change).sum(axis=0) > 40) | runs.repeat(16) | ((seen | held) >= UNCOUNTED_KEY)
    hold(seen, held, 40.0, 2.0, kept := np.empty_like(seen))
    assert np.array_equal(kept, np.where(moved, seen, held)) and 0 < runs.mean() < 1


@pytest.mark.parametrize("steps", [2, 12])
@pytest.mark.parametrize("white", [np.uint8(255), np.float32(1)])
def test_labels_hold_while_the_light_falls(coffee, model, steps, white):
    frames = [under_light(coffee, np.log2(light), white) for light in np.linspace(1, 0.2, steps)]
    results = list(segment_frames(frames, model=model))
    assert min(np.mean(result.labels == results[0].labels) for result in results) > 0.95
    assert results[-1].light == pytest.approx(np.log2(0.2), abs=0.05)
    assert results[-1].overlay().mean() < results[0].overlay().mean() - 10


@pytest.mark.parametrize(("noise", "channels"), [(2, 3), (6, 3), (4, 1)])
def test_noise_changes_no_label(coffee, noise, channels):
    found = labels_of([noisy(coffee, noise, channels) for _ in range(7)], k=5)
    assert max(np.mean(before != after) for before, after in pairwise(found)) < 0.01


def test_compressed_noise_changes_no_label(cli, coffee, model):
    found = labels_of(clip("a.avi", [noisy(coffee) for _ in range(7)], codec="mjpeg"), model=model)
    assert max(np.mean(before != after) for before, after in pairwise(found)) < 0.01


def test_another_scene_leaves_no_light_behind(coffee, model):
    other = stripes([(90, 60, 40), BLUE], 300, 400)
    found = labels_of([coffee, other, other, coffee[:, ::-1]], model=model)
    assert np.mean(found[-1][:, ::-1] == found[0]) > 0.99


def test_a_moving_camera_is_not_taken_for_noise_or_light(coffee, model):
    frames = [coffee[:, 4 * step : 400 + 4 * step] for step in range(12)]
    for frame, labels in zip(frames, labels_of(frames, model=model), strict=True):
        assert np.mean(labels == model.segment(frame).labels) > 0.98


@pytest.mark.parametrize(("down", "across"), [(0, 14), (7, -12)])
def test_light_is_followed_from_the_start_of_a_fade_while_the_camera_pans(coffee, down, across):
    grain = cv2.GaussianBlur(np.random.default_rng(1).normal(0, 90, (400, 600)), (0, 0), 3)
    scene = (coffee + grain[..., None] * 2).clip(0, 255).astype(np.uint8)
    views = [np.roll(scene, (down * step, across * step), (0, 1))[60:360, 100:500] for step in range(7)]
    frames = [under_light(view, -0.05 * step) for step, view in enumerate(views)]
    lights = [result.light for result in segment_frames(frames, k=5)]
    assert lights == pytest.approx(-0.05 * np.arange(7), abs=0.04)


@pytest.mark.parametrize("color", [RED, (58, 178, 78)])
def test_a_moving_thing_leaves_no_trail(color):
    places, model = range(0, 120, 7), fit_model(classes={"ground": GREEN, "ball": color})
    frames = [noisy(ball(place, color)) for place in places]
    for place, frame, labels in zip(places, frames, labels_of(frames, model=model), strict=True):
        truth = ball(place)[..., 0] == RED[0]
        ours, alone = (np.mean((found != truth)[32:64]) for found in (labels, model.segment(frame).labels))
        assert ours <= 1.3 * alone


def test_a_class_waits_for_its_object():
    places = [10, 20] + [None] * 40 + [90]
    frames = [noisy(under_light(ball(place), -step / 30), 2) for step, place in enumerate(places)]
    found = labels_of(frames, k=2)
    own = found[0][40, 20]
    assert [np.sum(labels == own) for labels in found[1:]] == [1024] + [0] * 40 + [1024]


@pytest.mark.parametrize("side", [40, 150, 160])
def test_a_fruit_ripens_when_it_does_in_stills_however_much_of_the_frame_it_fills(side):
    green, yellow, frames = (70, 140, 50), (220, 200, 60), []
    model = fit_model(classes={"green": green, "ripe": yellow, "cloth": (60, 70, 150)})
    for color in np.linspace(green, yellow, 80):
        frame = stripes([(60, 70, 150)], 160, 96).astype(float)
        frame[:, :side] = color
        frames.append(noisy(frame, 2))
    ours, alone = (
        np.argmax([result.classes[1].share > side / 320 for result in results])
        for results in (segment_frames(frames, model=model), map(model.segment, frames))
    )
    assert 20 < alone <= ours <= alone + 2


@pytest.mark.parametrize("steps", [4, 30])
@pytest.mark.parametrize("cover", ["flat", "textured", "shadow"])
def test_a_cover_that_grows_over_the_whole_frame_is_not_light(coffee, cover, steps):
    photo = coffee[::3, ::3]
    covers = {"flat": np.uint8([110, 70, 40]), "textured": photo[::-1] // 2, "shadow": under_light(photo, -1)}
    columns = np.arange(photo.shape[1])[:, None]
    frames = [np.where(columns < edge, covers[cover], photo) for edge in np.linspace(0, len(columns), steps)]
    assert {result.light for result in segment_frames([*frames, frames[-1]], k=4)} == {0}


@pytest.mark.parametrize("margin", [0, 20])
def test_a_shaded_leaf_that_yellows_is_not_light_though_nothing_else_is_in_view(coffee, margin):
    leaf = (np.array([60, 110, 40]) * (0.6 + coffee[::4, ::4, 1:2] / 400)).astype(np.uint8)
    frames = [under_light(leaf, np.array([2, 0.9, 0]) * step / 30) for step in range(30)]
    frames = [np.pad(frame, ((margin,), (margin,), (0,)), constant_values=255) for frame in frames]
    assert {result.light for result in segment_frames(frames, k=3)} == {0}


def test_the_light_is_that_of_the_part_that_does_not_ripen(coffee):
    frames = [under_light(coffee, -step / 50) for step in range(30)]
    for step, frame in enumerate(frames):
        frame[:, 150:] = under_light(frame[:, 150:], -max(0, step - 10) / 20)
    assert list(segment_frames(frames, k=4))[-1].light == pytest.approx(-29 / 50, abs=0.15)


def dimmed_beside_a_logo(scene):
    frames = [noisy(under_light(scene, -step / 15), 2) for step in range(31)]
    for frame in frames:
        frame[10:40, 10:80] = 200, 60, 40
    return frames


def test_a_fade_is_followed_despite_a_logo(coffee):
    scene = coffee[::2, ::2].copy()
    scene[:, 200:] = scene[:, 200:, ::-1]
    results = list(segment_frames(dimmed_beside_a_logo(scene), k=4))
    assert results[-1].light == pytest.approx(-2, abs=0.1)
    assert not any("logo" in notice for result in results for notice in result.notices)


@pytest.mark.parametrize("color", [(150, 120, 50), (140, 140, 140)])
def test_one_material_that_darkens_beside_a_small_part_gets_a_notice_which_a_mask_answers(coffee, color):
    frames = dimmed_beside_a_logo((color * (0.6 + coffee[::2, ::2, 1:2] / 400)).astype(np.uint8))
    results = list(segment_frames(frames, k=3))
    assert results[-1].light == 0 and any("logo" in notice for each in results for notice in each.notices)
    mask = np.ones(frames[0].shape[:2], bool)
    mask[10:40, 10:80] = False
    assert list(segment_frames(frames, k=3, mask=mask))[-1].light == pytest.approx(-2, abs=0.1)


def test_stops_agree_with_numpy():
    levels = np.linspace(1, 255, 3 * 160, dtype=np.float32).reshape(3, -1)
    to_stops(levels, stops := np.empty_like(levels))
    values = levels / 255
    linear = np.where(values > 0.04045, ((values + 0.055) / 1.055) ** 2.4, values / 12.92)
    np.testing.assert_allclose(stops, np.log2(linear), atol=1e-3)


def test_empty_frames_are_rows_and_derail_nothing(coffee):
    dim, black, clear = under_light(coffee, -1), np.zeros_like(coffee), np.zeros((400, 600, 4), np.uint8)
    results = list(segment_frames([None, black, coffee, dim, None, black, clear, noisy(black, 8), dim], k=4))
    assert [result.index for result in results] == list(range(9))
    for empty in (results[place] for place in (0, 1, 4, 6)):
        assert (empty.labels == 255).all() and empty.labels.shape == (400, 600)
        assert (
            [found.share for found in empty.classes] == [0] * 4 and empty.unfamiliar == 0 and empty.to_png()
        )
    assert np.mean(results[-1].labels == results[2].labels) > 0.97


def test_an_array_without_pixels_is_a_missing_frame():
    found = labels_of([ball(0), np.empty((0, 0, 3), np.uint8), np.array([]), ball(0)], k=2)
    assert [labels.max() for labels in found] == [1, 255, 255, 1]


@pytest.mark.parametrize(("gaps", "frames"), [((1,), ["0", "2"]), ((0, 1, 2), [])])
def test_a_frame_without_the_reference_does_not_end_the_clip(cli, gaps, frames):
    pair = ball(0)
    pair[32:48, 96:112] = RED
    source = clip("a.mp4", [ball(None) if step in gaps else pair for step in range(3)])
    measuring = "--objects", "ball", "--min-size", 20, "--reference-area", "4cm2", "--reference", "ball"
    done = cli("run", source, *CLASSES, *measuring)
    assert "not measured" in done.output and len(table("segment-output/frames.csv")) == 6
    assert [row["frame"] for row in table("segment-output/objects.csv")] == frames


def test_frames_of_other_kinds():
    first = stripes([RED, BLUE], 4, 3)
    found = labels_of([first[..., ::-1], stripes([RED, BLUE])[..., ::-1]], k=2, channel_order="bgr")
    assert [labels.shape for labels in found] == [(3, 8), (20, 20)] and found[0][0, 0] == found[1][0, 0]
    bands = np.dstack([ball(5), ball(5)]).astype(np.uint16)
    assert len(labels_of([bands, None, bands], k=2, space="bands")) == 3 and not labels_of([])
    for frames, options in ((first, {}), ([None], {}), ([first], {"k": 2, "model": fit_model(first, 2)})):
        with pytest.raises(ValueError):
            labels_of(frames, **options)
