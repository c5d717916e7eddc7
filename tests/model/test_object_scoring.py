import json
from pathlib import Path

import numpy as np
import pytest
from skimage.measure import label

from scenes import files_in, save, table
from segment import SegmentError, fit_model
from segment.model.object_scoring import match_objects

MODEL = fit_model(classes={"ground": "black", "cell": "white"})
IDS = np.zeros((40, 100), np.uint8)
for place, number in enumerate((7, 255, 3, 254)):
    IDS[10:20, 5 + 20 * place : 15 + 20 * place] = number
FOUND = np.uint8((IDS > 0) & (IDS != 3)) * 255
FOUND[10:15, 5:15] = 0  # an IoU of exactly one half
FOUND[30:32, 5:8] = FOUND[30:32, 20:23] = 255


@pytest.mark.parametrize("seed", range(3))
def test_matches_are_those_of_comparing_every_pair(seed):
    random = np.random.default_rng(seed)
    mask = (random.random((12, 12)) < 0.45).repeat(3, 0).repeat(3, 1)
    true, found = (label(one, connectivity=1) - 1 for one in (mask, mask & (random.random(mask.shape) < 0.7)))
    ious = [
        np.sum((true == a) & (found == b)) / np.sum((true == a) | (found == b))
        for a in range(true.max() + 1)
        for b in range(found.max() + 1)
    ]
    matches = match_objects(np.int32(found), np.int32(true), np.ones_like(mask))
    assert matches[:3] == (true.max() + 1, found.max() + 1, np.sum(np.array(ious) > 0.5)) and matches.matched


def test_f1_is_pooled_and_the_count_error_is_a_mean():
    score = MODEL.score([FOUND, np.uint8(IDS > 0) * 255], [IDS, IDS], objects="cell")
    assert score.f1 == 2 * (2 + 4) / (8 + 9) and score.count_error == (1 / 4 + 0) / 2
    assert score.of_image(1).f1 == score.of_image(1).mean_iou == 1
    assert MODEL.score(FOUND, IDS, objects="cell", min_size=10).counts.found.tolist() == [3]
    assert np.isnan(MODEL.score(FOUND, IDS > 0).f1)


def test_only_labelled_and_counted_objects_are_scored():
    right = np.arange(100) + np.zeros((40, 1)) > 18
    assert MODEL.score(FOUND, IDS, objects="cell", mask=right).f1 == 2 * 2 / (3 + 3)
    assert MODEL.score(FOUND, np.where(right, IDS, 99), objects="cell", unlabelled=99).f1 == 2 * 2 / (3 + 3)


def test_a_mask_is_taken_apart_and_classes_are_refused():
    score = MODEL.score(FOUND, IDS > 0, objects="cell")
    assert score.f1 == MODEL.score(FOUND, IDS, objects="cell").f1 and "mask" in score.notices[0]
    with pytest.raises(SegmentError, match="1, 2 each lie in many pieces"):
        MODEL.score(FOUND, np.tile(np.arange(100) // 5 % 3, (40, 1)), objects="cell")


def test_slanted_fibres_are_whole_objects():
    ids = np.uint8(np.eye(40, 100, 5) + 2 * np.eye(40, 100, 30))
    assert MODEL.score(np.uint8(ids > 0) * 255, ids, objects="cell", connectivity=8).f1 == 1


def test_white_far_above_the_ids_is_not_labelled():
    ids = np.select([IDS == 7, IDS == 254], [1, 2], 0)
    score = MODEL.score(FOUND, np.where(IDS == 255, 255, ids), objects="cell")
    assert score.counts.true == [2] and "unlabelled to -1" in score.notices[0]
    assert MODEL.score(FOUND, np.where(IDS == 255, 255, ids), objects="cell", unlabelled=-1).counts.true == [
        3
    ]
    assert MODEL.score(FOUND, np.where(IDS == 255, 255, 85 * ids), objects="cell").counts.true == [3]


def test_where_and_the_bands_of_the_model_shape_what_is_scored():
    photo = np.dstack([FOUND, 255 - FOUND, np.uint8(IDS == 255)])
    model = fit_model([photo], labels=[FOUND], names="ground,cell", bands=0, texture=False)
    assert model.score(photo, IDS, objects="cell").counts.found == [5]
    assert model.score(photo, IDS, objects="cell", where="mean_2>0.5").f1 == 2 * 1 / (4 + 1)


def test_an_image_without_objects_has_no_count_error():
    score = MODEL.score([FOUND, FOUND], [IDS, 0 * IDS], objects="cell")
    assert (
        score.count_error == 1 / 4
        and score.f1 == 2 * 2 / (4 + 10)
        and "image 1 (5 found)" in score.notices[0]
    )


def test_the_command_scores_outlines_and_counts(cli):
    MODEL.save("m.json")
    for name in "abc":
        save(f"photos/{name}.png", FOUND)
        save(f"outlines/{name}.png", IDS)
    Path("counts.csv").write_text("file,count\na.png,4\nb.png,10\n")
    command = "score", "photos", "--model", "m.json", "--objects", "cell"
    assert json.loads(cli(*command, "--labels", "outlines", "--json").stdout)["f1"] == 4 / 9
    assert "F1 0.444" in cli(*command, "--labels", "outlines", "-o", ".").stdout
    done = cli(*command, "--counts", "counts.csv", "-o", "out")
    assert "37.5% on average" in done.stdout and "no count for c.png" in done.stderr
    assert files_in("out") == ["count_errors.csv", "score/counts.png"]
    assert [row["count_error"] for row in table("out/count_errors.csv")] == ["0.25", "0.5"]
    assert "--objects" in cli(*command[:4], "--counts", "counts.csv", status=2).stderr
    assert "no class 'nut'" in cli(*command[:5], "nut", "--counts", "counts.csv", status=2).stderr
