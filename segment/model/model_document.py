"""A model as JSON that people can read, and in which they can rename, recolour and merge classes."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from segment.base.errors import SegmentError
from segment.mixture.mixture import Blends, Mixture

if TYPE_CHECKING:
    from segment.model.color_model import ColorModel

KIND = "colorseg model"
# The newest. A model is written in the oldest that holds it: 2 added blends and learning, and 3 fine features.
FORMAT = 3
# What reading a damaged record raises.
DAMAGE = (AttributeError, KeyError, TypeError, ValueError, OverflowError)
_as_json = json.JSONEncoder(ensure_ascii=False).encode


def _entries(gaussians: Mixture | Blends) -> list[dict[str, Any]]:
    return [
        {"weight": weight, "mean": mean, "covariance": covariance}
        for weight, mean, covariance in zip(
            gaussians.weights.tolist(), gaussians.means.tolist(), gaussians.covariances.tolist(), strict=True
        )
    ]


def class_entries(model: "ColorModel") -> list[dict[str, Any]]:
    """What belongs to a class lies in its entry."""
    mixture = model.mixture
    components = _entries(mixture)
    if mixture.blends:  # inside their components, so that they follow every edit
        for parent, blend in zip(mixture.blends.parents, _entries(mixture.blends), strict=True):
            components[parent].setdefault("blends", []).append(blend)
    classes: list[dict[str, Any]] = [
        {
            "name": name,
            "color": color,
            "components": [components[i] for i in np.flatnonzero(mixture.owners == label)],
        }
        for label, (name, color) in enumerate(zip(model.names, model.colors, strict=True))
    ]
    for entry, keys in zip(classes, model.label_keys, strict=False):
        entry["label_values"] = list(keys)
    return classes


def model_document(model: "ColorModel") -> dict[str, Any]:
    """The parts that every kind of model has."""
    mixture = model.mixture
    fit = {"converged": mixture.converged, "history": mixture.history, "details": mixture.details}
    document: dict[str, Any] = {
        "kind": KIND,
        # The least format that holds it. An older release must refuse a model rather than pass over its card or bands.
        "format": 3 if model.reading else 2 if mixture.blends or model.label_keys else 1,
        "space": model.space,
        "classes": model.class_documents(),
        "settings": model.settings,
        "fit": fit,
    }
    if (score := model.accuracy) is not None:
        document["accuracy"] = {
            "mean_iou": score.mean_iou,
            "share_error": score.share_error,
            "label_values": [list(keys) for keys in model.label_keys],
            "images": list(score.images),
            "tables": score.tables.tolist(),
        }
    return document


def readable_json(document: Any) -> str:
    """Indented JSON with each list of numbers on one line."""
    return _indented(document, "\n") + "\n"


def _indented(value: Any, line: str) -> str:
    inner = f"{line}  "
    if isinstance(value, dict) and value:
        entries = (f"{_as_json(str(key))}: {_indented(item, inner)}" for key, item in value.items())
        return f"{{{inner}{f',{inner}'.join(entries)}{line}}}"
    if isinstance(value, list | tuple) and value and not isinstance(value[0], int | float):
        return f"[{inner}{f',{inner}'.join(_indented(item, inner) for item in value)}{line}]"
    return _as_json(value)


def model_path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise SegmentError(f"a model file is named by a path, not by {type(path).__name__}")
    return Path(path)
