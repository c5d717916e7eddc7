"""Scoring a model of any kind against label pictures."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from segment.base.class_names import checked_names, is_numbered
from segment.base.errors import InvalidValue
from segment.base.planes import Bytes
from segment.base.workers import spans
from segment.io.annotations.label_pictures import NONE, LabelPicture
from segment.io.annotations.label_sets import Contents
from segment.io.annotations.legend import Legend, Meaning, legend_of
from segment.model.color_model import ColorModel
from segment.model.scores import Counts, Score
from segment_kernels.classify import UNSURE


def confusion_of(labels: Bytes, truth: LabelPicture) -> Counts:
    """One image's pixels by their value in the label picture (rows) and their label (256 columns)."""
    rows = len(truth.values) + 1
    codes, found = truth.spread(np.arange(rows, dtype=np.int32) << 8), labels.reshape(-1)
    parts = (
        np.bincount(codes[span] | found[span], minlength=rows << 8) for span in spans(len(found), 1 << 20)
    )
    return np.reshape(sum(parts), (rows, 256))[:-1]


def listed_names(names: Any) -> tuple[str, ...] | None:
    """The option ``names``: a list, or text with commas."""
    if names is None:
        return None
    if not isinstance(names, Iterable):
        raise InvalidValue(f"names must list the classes' names, not {names!r}")
    return checked_names(
        [name.strip() for name in names.split(",")] if isinstance(names, str) else list(names)
    )


def with_meaning(model: ColorModel, meaning: Meaning) -> ColorModel:
    """The model, with what its keys alone do not say of its label pictures."""
    facts = {"unlabelled": meaning.unlabelled, "object_ids": meaning.are_objects or None}
    return replace(
        model, settings=model.settings | {key: fact for key, fact in facts.items() if fact is not None}
    )


def _remembered(model: ColorModel) -> Meaning:
    unlabelled = model.settings.get("unlabelled")
    are_objects = bool(model.settings.get("object_ids")) and len(model.label_keys) == 2
    return Meaning(model.label_keys, unlabelled if isinstance(unlabelled, int) else None, are_objects)


def expected_names(model: ColorModel, names: Sequence[str] | None) -> Sequence[str] | None:
    """Those of the true classes: the given ones, or else the model's, unless it found its classes itself."""
    is_defined = model.settings.get("method") in ("labels", "examples")
    has_ids = bool(model.label_keys) or (is_defined and not all(map(is_numbered, model.names)))
    return names or (model.names if has_ids else None)


def score_of(
    model: ColorModel, pictures: Sequence[Contents], names: Sequence[str] | None, unlabelled: int | None
) -> tuple[Score, Legend]:
    """The pictures' ``colors`` are from ``confusion_of``. The legend says how they were read."""
    if not pictures:
        raise InvalidValue("there is no image to score")
    expected, has_ids = expected_names(model, names), expected_names(model, None) is not None
    learnt = Meaning() if names and len(names) != len(model.names) else _remembered(model)
    # A list of colours brings its own names; and colours that the model has not met say nothing of its classes.
    are_new_colors = not any(isinstance(keys[0], str) for keys in model.label_keys) and any(
        value.number == NONE for some in pictures for value in some.values
    )
    is_listed = bool(pictures[0].label_map)
    legend = legend_of(pictures, names if is_listed or are_new_colors else expected, unlabelled, learnt)
    tables = np.zeros((len(pictures), len(legend.keys) + 1, 256), np.int64)
    for table, picture in zip(tables, pictures, strict=True):
        np.add.at(table, legend.table(picture.values), picture.colors)
    tables = tables[:, :-1, [*range(len(model.names)), UNSURE]]
    notices, true_names, matches = list(legend.notices), legend.names, []
    if (names or is_listed) and set(model.names) <= set(true_names):
        matches = [true_names.index(name) for name in model.names]
    elif (
        has_ids
        and len(true_names) == len(model.names)
        and (legend.has_order or legend.keys == model.label_keys)
    ):
        matches = list(range(len(model.names)))
    if not matches:
        matches = _best_matches(tables.sum(axis=0)[:, :-1])
        pairs = (f"{name} as {true_names[match]}" for name, match in zip(model.names, matches, strict=True))
        notices.append(f"the model's classes were matched to the true ones: {', '.join(pairs)}")
    tables = tables @ np.eye(len(true_names) + 1, dtype=np.int64)[[*matches, -1]]
    scored = tables.any(axis=(1, 2))
    if not scored.any():
        raise InvalidValue("no counted pixel is labelled, so there is nothing to score")
    images = np.array([picture.image for picture in pictures], object)
    notices += [f"no pixel of {image} is labelled" for image in images[~scored]]
    return Score(true_names, tuple(images[scored]), tables[scored], tuple(matches), tuple(notices)), legend


def _best_matches(table: Counts) -> list[int]:
    """For each column of (true, found) pixels, a true class: the best pairs by IoU, then the rest by majority."""
    overlaps = table / np.maximum(table.sum(axis=0) + table.sum(axis=1, keepdims=True) - table, 1)
    matches: list[int] = table.argmax(axis=0).tolist()
    while overlaps.max() > 0:
        true, found = np.unravel_index(overlaps.argmax(), overlaps.shape)
        matches[found], overlaps[true], overlaps[:, found] = int(true), 0, 0
    return matches
