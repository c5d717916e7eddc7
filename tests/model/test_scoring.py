import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, jaccard_score

from fields import field
from scenes import BLUE, GREEN, RED, stripes
from segment import SegmentError, fit_model

IMAGE = stripes([RED, GREEN, BLUE], [10, 20, 10])
TRUTH = np.tile(np.repeat([0, 1, 2], [10, 20, 10]), (20, 1))


def test_the_figures_are_those_of_scikit_learn():
    images, truths = zip(*map(field, range(2)), strict=True)
    truths[0][:50] = 255
    model = fit_model(classes={"soil": "#7a6048", "crop": "#54843c", "moss": "#406830"})
    score = model.score(images, truths, min_confidence=0.7)
    found = [
        model.segment(image, min_confidence=0.7).labels[t < 255]
        for image, t in zip(images, truths, strict=True)
    ]
    true = [truth[truth < 255] for truth in truths]
    pooled = np.concatenate(true), np.concatenate(found)
    assert (score.confusion == confusion_matrix(*pooled, labels=range(3))).all()
    assert np.allclose(score.iou, jaccard_score(*pooled, labels=range(3), average=None))
    errors = [
        sum(abs(np.mean(a == label) - np.mean(b == label)) for label in range(3)) / 2
        for a, b in zip(true, found, strict=True)
    ]
    assert np.allclose(score.share_errors, errors) and score.share_error == pytest.approx(np.mean(errors))


def test_unnamed_classes_are_matched_and_named_ones_are_not():
    score = fit_model(IMAGE, 3).score(IMAGE, TRUTH)
    assert score.mean_iou == 1 and score.matches == (2, 0, 1) and "matched" in score.notices[0]
    assert fit_model(IMAGE, 3).score(IMAGE, TRUTH == 1).iou.tolist() == [1, 1]
    assert fit_model(IMAGE, 1).score(IMAGE, TRUTH).iou.tolist() == [0, 0.5, 0]
    named = fit_model(classes={"b": BLUE, "g": GREEN, "r": RED})
    assert named.score(IMAGE, TRUTH).iou.tolist() == [0, 1, 0]
    assert named.score(IMAGE, TRUTH, names="r,g,b").mean_iou == 1
    assert named.score(IMAGE, IMAGE).mean_iou == 1  # colours have no order


def test_truth_with_a_class_that_the_model_lacks_is_refused():
    with pytest.raises(SegmentError, match="labels hold 3"):
        fit_model(classes={"r": RED, "g": GREEN}).score(IMAGE, TRUTH)
