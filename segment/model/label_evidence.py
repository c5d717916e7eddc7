"""Gathering what the legend needs to know of each label picture: its values' shapes, and the colours under them."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from segment.base.errors import InvalidValue
from segment.base.limits import MAX_CLASSES
from segment.base.planes import Doubles, counted_up
from segment.io.annotations.label_pictures import NONE, WHITES, LabelPicture, Numbers, Value, void_id
from segment.io.annotations.label_sets import SINGLE_PATCHES, Contents
from segment.measure.runs import connected, encoded
from segment.model.learning.labelled_samples import Samples

NO_OBJECT, NOT_SCORED = -1, -2
# More single patches than this are objects, whatever their colours. Each value that is kept costs its own samples.
_MOST_PATCHES = 32
_WHOLE = 0.9  # the share of a value that its largest piece must hold
# Fewer bins would mix the classes' colours, and more would need more samples of each value.
_BINS, _SAMPLES_PER_VALUE = 96, 1000


def wholeness(picture: LabelPicture) -> Doubles:
    """For each value, the share of it in its largest piece. Pixels that touch at a corner are joined."""
    codes = picture.spread(np.array([*range(len(picture.values)), NONE], np.int32)).reshape(picture.shape)
    pieces = connected([encoded(codes)], picture.shape)
    contacts = pieces.corner_contacts()
    pieces = pieces.grouped(pieces.at(contacts[np.equal(*codes.take(contacts.T))]), 1)
    largest = np.zeros(len(picture.values))
    np.maximum.at(largest, codes.take(pieces.first_pixels()), pieces.areas().astype(np.float64))
    return largest / picture.areas


def object_ids(picture: LabelPicture, unlabelled: int | None) -> Numbers:
    """For each value of a picture that numbers objects: its code, NO_OBJECT or NOT_SCORED."""
    void = void_id(picture.values) if unlabelled is None else unlabelled
    ids = [
        NO_OBJECT if value.is_ground else NOT_SCORED if NONE != value.number == void else code
        for code, value in enumerate(picture.values)
    ]
    return np.array(ids, np.int64)


def surveyed(
    image: str, picture: LabelPicture, classes: int | None, unlabelled: int | None
) -> tuple[LabelPicture, Contents]:
    """The picture, with its objects merged if it numbers many; and its contents, as yet without colours."""
    values, patches = picture.values, frozenset[Value]()
    may_be_objects = classes in (None, 2) and unlabelled != 0 and not (picture.channels or picture.label_map)
    if may_be_objects and values and values[0].is_ground:
        # Masks, the commonest labels, say nothing either way, and are spared the search.
        is_mask = all(value.number in (0, 1, *WHITES) for value in values)
        patches = frozenset(values if is_mask else compress(values, wholeness(picture) >= _WHOLE))
    are_many = len(patches) > max(_MOST_PATCHES, SINGLE_PATCHES * len(values))
    is_merged = are_many and picture.areas[0] > np.median(picture.areas)
    if is_merged:
        picture, patches = _merged(picture, unlabelled), frozenset()
    elif len(values) > MAX_CLASSES + 1:
        cause = (
            "; they may be ids that were blended by resizing"
            if picture.blends
            else "; an id for each object needs a ground of 0, and two names or none"
        )
        raise InvalidValue(
            f"the labels of {image} hold {len(values):,} values, and the limit is {MAX_CLASSES} classes{cause}"
        )
    facts = patches, is_merged, picture.blends, picture.fringes, picture.channels, picture.label_map
    return picture, Contents(image, picture.values, np.empty((0, 0)), *facts)


def _merged(picture: LabelPicture, unlabelled: int | None) -> LabelPicture:
    """As a mask of 0 and 1."""
    ids = np.append(object_ids(picture, unlabelled), NOT_SCORED)[picture.codes]
    codes = np.where(ids == NOT_SCORED, NONE, ids != NO_OBJECT)
    values = [picture.values[0], Value(1, NONE)]
    return picture._replace(values=values, codes=codes, blends=frozenset(), fringes=frozenset())


def color_tables(images: Sequence[Samples]) -> list[Doubles]:
    """For each image, its pixels by value and by the nearest of some colours that are spread over all the values."""
    if len({samples.channels for samples in images}) != 1 or not any(samples.values for samples in images):
        return [samples.areas[:, None].astype(np.float64) for samples in images]
    few = [_first_colors(samples) for samples in images]
    every = np.concatenate([colors for colors, _ in few])
    centre = every.mean(axis=0)
    anchors = every[np.random.default_rng(0).integers(len(every), size=_BINS)] - centre
    tables = []
    for samples, (colors, counts) in zip(images, few, strict=True):
        nearest = (np.square(anchors).sum(axis=1) - 2 * (colors - centre) @ anchors.T).argmin(axis=1)
        cells = np.repeat(np.arange(len(counts)) * _BINS, counts) + nearest
        table = np.bincount(cells, minlength=len(counts) * _BINS).reshape(-1, _BINS)
        tables.append(table * (samples.areas / counts)[:, None])
    return tables


def _first_colors(samples: Samples) -> tuple[Doubles, Numbers]:
    """(N, channels) colours, grouped by value, and how many each value has."""
    counts = np.minimum(samples.counts, _SAMPLES_PER_VALUE)
    places = counted_up(samples.counts.cumsum() - samples.counts, counts)
    return samples.rows[: samples.channels, places].T.astype(np.float64), counts
