import numpy as np
import pytest

from clips import CLASSES, ball, clip
from evaluation.drawn_cards import with_card
from scenes import table, under_light
from segment import SegmentError, segment_frames
from segment.base.workers import ONE_THREAD

PAPER, LEAF = (190, 185, 175), (70, 120, 50)
GROUND = np.full((330, 480, 3), PAPER, np.uint8)
GROUND[20:80, 20:80] = LEAF
WITH_CARD, WITHOUT = (under_light(image, (-0.3, -0.8, -1.6)) for image in (with_card(GROUND, 30, 8), GROUND))


def test_a_frame_without_the_card_keeps_the_last_one_and_says_so():
    options = {"classes": {"paper": PAPER, "leaf": LEAF}, "card": True, "card_patch": "15mm"}
    seen, missing, hidden, again = segment_frames([WITH_CARD, None, WITHOUT, WITH_CARD], **options)
    assert (hidden.labels == seen.labels).all() and (missing.labels == 255).all()
    assert np.abs(hidden.seen.rgb(ONE_THREAD)[50, 50].astype(int) - LEAF).max() <= 4
    assert hidden.objects("leaf").table["area"] == pytest.approx([900], rel=0.02)
    told = [
        any("no usable colour card" in notice for notice in frame.notices) for frame in (seen, hidden, again)
    ]
    assert told == [False, True, False]
    with pytest.raises(SegmentError, match="frame 0: no 24-patch"):
        list(segment_frames([WITHOUT, WITH_CARD], **options))


def test_a_clip_in_which_the_card_goes_missing_has_all_its_rows_and_one_notice(cli):
    clip("leaf.avi", [WITH_CARD, WITHOUT, WITHOUT, WITH_CARD])
    assert (
        cli("run", "leaf.avi", "-k", 2, "--card", "--save", "none").stderr.count("no usable colour card") == 1
    )
    assert len(table("segment-output/frames.csv")) == 8


def test_the_objects_of_a_clip_are_counted_over_its_frames(cli):
    clip("ball.avi", [ball(16), ball(None), ball(48), ball(80)])
    clip("none.avi", [ball(None)] * 2)
    options = *CLASSES, "--objects", "ball", "--min-size", 100, "--save", "none"
    assert "3 objects of ball in all the frames" in cli("run", "ball.avi", *options).stdout
    assert "3 objects of ball" in cli("run", "ball.avi", "none.avi", *options).stdout
    assert [row["count_ball"] for row in table("segment-output/summary.csv")] == ["3", "0"]
    assert len(table("segment-output/objects.csv")) == 3
