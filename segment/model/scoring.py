"""Scoring a model of any kind against label pictures."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from segment.base.class_names import checked_names
from segment.base.errors import InvalidValue
from segment.base.planes import Bytes
from segment.base.workers import spans
from segment.io.annotations.label_pictures import LabelPicture, Value
from segment.io.annotations.legend import Legend, legend_of
from segment.model.color_model import ColorModel
from segment.model.scores import Counts, Score
from segment_kernels.classify import UNSURE

_UNNAMED = re.compile(r"class \d+")


class Confusion(NamedTuple):
    """One image's pixels by their value in the label picture (rows) and their label (256 columns)."""

    image: str
    values: list[Value]
    table: Counts

    @classmethod
    def of(cls, image: str, labels: Bytes, truth: LabelPicture) -> "Confusion":
        rows = len(truth.values) + 1
        codes, found = truth.spread(np.arange(rows, dtype=np.int32) << 8), labels.reshape(-1)
        parts = (
            np.bincount(codes[span] | found[span], minlength=rows << 8) for span in spans(len(found), 1 << 20)
        )
        return cls(image, truth.values, np.reshape(sum(parts), (rows, 256))[:-1])


def listed_names(names: Any) -> tuple[str, ...] | None:
    """The option ``names``: a list, or text with commas."""
    if names is None:
        return None
    if not isinstance(names, Iterable):
        raise InvalidValue(f"names must list the classes' names, not {names!r}")
    return checked_names(
        [name.strip() for name in names.split(",")] if isinstance(names, str) else list(names)
    )


def names_for(legend: Legend, names: Sequence[str] | None) -> tuple[str, ...]:
    if names is not None and len(names) != len(legend.keys):
        held = ", ".join(str(keys[0]) for keys in legend.keys)
        raise InvalidValue(
            f"{len(names)} classes are named, but the labels hold {len(legend.keys)}: {held}. "
            "Pixels that are not labelled must be 255 or transparent"
        )
    return tuple(names or (f"class {label}" for label in range(len(legend.keys))))


def score_of(
    model: ColorModel, confusions: Sequence[Confusion], names: Sequence[str] | None
) -> tuple[Score, Legend]:
    """``names`` are the true classes'. The legend says how the label pictures were read."""
    if not confusions:
        raise InvalidValue("there is no image to score")
    is_defined = model.settings.get("method") in ("labels", "examples")
    has_ids = bool(model.label_keys) or (is_defined and not all(map(_UNNAMED.fullmatch, model.names)))
    values = [value for confusion in confusions for value in confusion.values]
    count = len(names) if names else len(model.names) if has_ids else None
    legend = legend_of(values, count, () if names and len(names) != len(model.names) else model.label_keys)
    tables = np.zeros((len(confusions), len(legend.keys) + 1, 256), np.int64)
    for table, confusion in zip(tables, confusions, strict=True):
        np.add.at(table, legend.table(confusion.values), confusion.table)
    tables = tables[:, :-1, [*range(len(model.names)), UNSURE]]
    notices = list(legend.notices)
    if names and set(model.names) <= set(names):
        matches = [names.index(name) for name in model.names]
    elif has_ids and (legend.has_order or legend.keys == model.label_keys):
        names = names_for(legend, names or model.names)
        matches = list(range(len(model.names))) if len(names) == len(model.names) else []
    else:
        matches = []
    true_names = names_for(legend, names)
    if not matches:
        matches = _best_matches(tables.sum(axis=0)[:, :-1])
        pairs = (f"{name} as {true_names[match]}" for name, match in zip(model.names, matches, strict=True))
        notices.append(f"the model's classes were matched to the true ones: {', '.join(pairs)}")
    tables = tables @ np.eye(len(true_names) + 1, dtype=np.int64)[[*matches, -1]]
    scored = tables.any(axis=(1, 2))
    if not scored.any():
        raise InvalidValue("no counted pixel is labelled, so there is nothing to score")
    images = np.array([confusion.image for confusion in confusions], object)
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
