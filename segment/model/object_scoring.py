"""Matching the objects that were found in an image with outlined ones."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segment.base.errors import InvalidValue
from segment.base.wording import listing
from segment.io.annotations.label_pictures import LabelPicture
from segment.measure.runs import Ints, encoded
from segment.model.label_evidence import NO_OBJECT, NOT_SCORED, object_ids, wholeness
from segment.model.scores import Counts

_LEAST_WHOLENESS = 1 / 3  # An object that others cut up has a few pieces, and a class has many.


class Matches(NamedTuple):
    true: int
    found: int
    matched: int
    pixels: Counts  # (true, found), where 1 is in an object; the last column, for unsure pixels, is 0


def true_objects(
    picture: LabelPicture, unlabelled: int | None, connectivity: int, notices: list[str]
) -> Ints:
    """(H, W): the ids from 0. In a mask of one value, each connected piece is an object."""
    ids = np.append(object_ids(picture, unlabelled), NO_OBJECT).astype(np.int32)
    if unlabelled is None and NOT_SCORED in ids:
        notices.append("white was taken for not labelled; if it is an object, set unlabelled to -1")
    objects, codes = picture.spread(ids).reshape(picture.shape), np.flatnonzero(ids >= 0)
    if len(codes) == 1:
        import cv2

        count, pieces = cv2.connectedComponents((objects >= 0).view(np.uint8), connectivity=connectivity)
        if count > 2:
            notices.append(
                "a label picture with one value is a mask, so true objects that touch count as one"
            )
        return np.where(objects >= 0, pieces - 1, objects).astype(np.int32)
    if len(codes) and np.median(wholeness(picture)[codes]) < _LEAST_WHOLENESS:
        shown = (picture.values[code] for code in codes)
        held = listing(value.number if value.number >= 0 else f"#{value.color:06x}" for value in shown)
        raise InvalidValue(
            f"the values {held} each lie in many pieces, but each object needs an id of its own"
        )
    return objects


def match_objects(found: Ints, true: Ints, counted: NDArray[np.bool_]) -> Matches:
    """Both are (H, W) ids, and -1 outside the objects. Only pairs that overlap are looked at, run by run.

    An IoU above one half gives an object at most one partner, so there is no assignment to solve.
    """
    true = np.where(counted, true, np.int32(NOT_SCORED))
    begins = np.zeros(true.size, np.bool_)
    begins[encoded(found)[0]] = begins[encoded(true)[0]] = True
    starts = np.flatnonzero(begins)
    founds, trues, lengths = found.take(starts) + 1, true.take(starts) + 1, np.diff(starts, append=true.size)
    is_scored, whole_areas = trues >= 0, np.bincount(founds, lengths)
    found_areas = np.bincount(founds, lengths * is_scored)
    # An object that lies mostly where nothing is labelled is neither right nor wrong.
    is_judged = 2 * found_areas > whole_areas
    is_judged[0] = False
    founds, trues, lengths = (founds * is_judged[founds])[is_scored], trues[is_scored], lengths[is_scored]
    true_areas, both = np.bincount(trues, lengths, 1), (founds > 0) & (trues > 0)
    pairs, places = np.unique(founds[both] * np.int64(len(true_areas)) + trues[both], return_inverse=True)
    sums = found_areas[pairs // len(true_areas)] + true_areas[pairs % len(true_areas)]
    matched = np.count_nonzero(3 * np.bincount(places, lengths[both]) > sums)
    pixels = np.bincount(3 * (trues > 0) + (founds > 0), lengths, 6).astype(np.int64).reshape(2, 3)
    return Matches(int(np.count_nonzero(true_areas[1:])), int(is_judged.sum()), int(matched), pixels)
