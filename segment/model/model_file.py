"""Models as JSON files that people can read, and in which they can rename, recolour and merge classes."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from segment.base.errors import SegmentError
from segment.base.limits import MAX_BANDS, MAX_CLASSES
from segment.base.planes import Doubles
from segment.base.rules import checked_range
from segment.base.settings import RULES
from segment.color.spaces import CHANNELS, hex_color, parse_colors
from segment.io.atomic import write_text
from segment.mixture.mixture import Blends, Mixture
from segment.model.definition import ClassSet, checked_names

KIND = "colorseg model"
FORMAT = 2  # the newest; a model that needs nothing of it is written as format 1
_MOST_BYTES = 64 << 20
_MOST_COMPONENTS = 4096
_as_json = json.JSONEncoder(ensure_ascii=False).encode


def _entries(gaussians: Mixture | Blends) -> list[dict[str, Any]]:
    return [
        {"weight": weight, "mean": mean, "covariance": covariance}
        for weight, mean, covariance in zip(
            gaussians.weights.tolist(), gaussians.means.tolist(), gaussians.covariances.tolist(), strict=True
        )
    ]


def _format_of(model: ClassSet) -> int:
    """The oldest format whose readers label as the model does."""
    return FORMAT if model.mixture.blends or model.ensemble or model.label_keys else 1


def model_document(model: ClassSet) -> dict[str, Any]:
    mixture = model.mixture
    components = _entries(mixture)
    if mixture.blends:  # inside their components, so that they follow every edit
        for parent, blend in zip(mixture.blends.parents, _entries(mixture.blends), strict=True):
            components[parent].setdefault("blends", []).append(blend)
    classes = [
        {
            "name": name,
            "color": color,
            "components": [components[i] for i in np.flatnonzero(mixture.owners == label)],
        }
        for label, (name, color) in enumerate(zip(model.names, model.colors, strict=True))
    ]
    fit = {"converged": mixture.converged, "history": mixture.history, "details": mixture.details}
    document = {
        "kind": KIND,
        "format": _format_of(model),
        "space": model.space,
        "classes": classes,
        "settings": model.settings,
        "fit": fit,
    }
    if model.ensemble or model.label_keys:
        from segment.model.learning.ensemble_file import add_learnt

        add_learnt(model, document)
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


def _checked_path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise SegmentError(f"a model file is named by a path, not by {type(path).__name__}")
    return Path(path)


def write_classes(model: ClassSet, path: str | os.PathLike[str]) -> None:
    write_text(_checked_path(path), readable_json(model_document(model)))


def read_classes(path: str | os.PathLike[str]) -> ClassSet:
    path = _checked_path(path)
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
        if len(data) > _MOST_BYTES:
            raise SegmentError(f"it is over {_MOST_BYTES >> 20} MB, far larger than any model")
        return _model_from(json.loads(data, object_pairs_hook=_without_repeats))
    except OSError as error:
        cause = str(error.strerror).lower()
    except json.JSONDecodeError as error:
        cause = f"it is not valid JSON: {error.msg} at line {error.lineno}, column {error.colno}"
    except UnicodeDecodeError:
        cause = "it is not UTF-8 text; if you edited it, save it again as UTF-8"
    except SegmentError as error:
        cause = str(error)
    except (RecursionError, ValueError):
        cause = "it is not a colorseg model"
    raise SegmentError(f"cannot load the model {path}: {cause}")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise SegmentError(f'"{key}" is given twice in one place')
        found[key] = value
    return found


def _field(holder: Any, key: str, kind: type, where: str) -> Any:
    value = holder.get(key) if isinstance(holder, dict) else None
    if not isinstance(value, kind) or value == []:
        wanted = {list: "a list that is not empty", str: "text in quotes", int: "a whole number"}[kind]
        raise SegmentError(f'{where} needs "{key}", as {wanted}')
    return value


def _numbers(holder: Any, key: str, where: str, is_valid: Callable[[Doubles], Any], wanted: str) -> Doubles:
    try:
        values = np.array(holder[key], np.float64)
        if np.abs(values).max() < 1e32 and is_valid(values):
            return values
    except (KeyError, TypeError, ValueError, OverflowError):
        pass
    raise SegmentError(f'each component of {where} needs "{key}", as {wanted}')


def _component(component: Any, where: str, channels: int) -> tuple[Doubles, Doubles, Doubles]:
    def is_covariance(matrix: Doubles) -> bool:
        square = matrix.shape == (channels, channels)
        return (
            square
            and np.allclose(matrix, matrix.T, atol=0)
            and np.linalg.cholesky(matrix).diagonal().min() > 1e-17
        )

    return (
        _numbers(
            component, "weight", where, lambda weight: weight.ndim == 0 and weight > 0, "a number above 0"
        ),
        _numbers(component, "mean", where, lambda mean: mean.shape == (channels,), f"{channels} numbers"),
        _numbers(component, "covariance", where, is_covariance, "a symmetric, positive definite matrix"),
    )


def _blends(components: list[tuple[str, Any]], channels: int) -> Blends | None:
    """From each component's place in words, and its entry."""
    listed = [
        (parent, where, blend)
        for parent, (where, entry) in enumerate(components)
        if entry.get("blends", []) != []
        for blend in _field(entry, "blends", list, where)
    ]
    if len(listed) > _MOST_COMPONENTS:
        raise SegmentError(f"a model has at most {_MOST_COMPONENTS} blends")
    rows = [
        (*_component(blend, f"the blends of {where}", channels), parent) for parent, where, blend in listed
    ]
    return Blends(*map(np.array, zip(*rows, strict=True))) if rows else None


def _model_from(document: Any) -> ClassSet:
    if not isinstance(document, dict) or document.get("kind") != KIND:
        raise SegmentError(f'it is not a colorseg model, which has "kind": "{KIND}"')
    if not 1 <= (version := _field(document, "format", int, "the file")) <= FORMAT:
        raise SegmentError(
            f"it has format {version}, and this release reads formats 1 to {FORMAT}; upgrade colorseg"
        )
    space = RULES["space"].checked("space", document.get("space"))
    classes = _field(document, "classes", list, "the file")
    merged: dict[str, list[tuple[str, Any]]] = {}  # entries of one name are one class, in the first's colour
    for label, entry in enumerate(classes):
        merged.setdefault(_field(entry, "name", str, f"class {label}"), []).append((f"class {label}", entry))
    listed = [
        [(where, one) for where, entry in parts for one in _field(entry, "components", list, where)]
        for parts in merged.values()
    ]
    if len(classes) > MAX_CLASSES or sum(map(len, listed)) > _MOST_COMPONENTS:
        raise SegmentError(f"a model has at most {MAX_CLASSES} classes and {_MOST_COMPONENTS} components")
    channels = CHANNELS.get(space) or len(_field(listed[0][0][1], "mean", list, "a component")[:MAX_BANDS])
    entries = [entry for some in listed for entry in some]
    components = [_component(entry, where, channels) for where, entry in entries]
    weights, means, covariances = map(np.array, zip(*components, strict=True))
    if abs(weights.sum() - 1) > 1e-9:  # someone has removed a class, or favoured one
        weights = weights / weights.sum()
    owners = np.repeat(np.arange(len(listed)), [len(some) for some in listed])
    names = checked_names(list(merged))
    colors = parse_colors(
        [_field(entry, "color", str, where) for (where, entry), *_ in merged.values()], "rgb"
    )
    try:
        fit, settings = document.get("fit", {}), dict(document.get("settings", {}))
        record = (
            tuple(map(float, fit.get("history", ()))),
            bool(fit.get("converged", True)),
            dict(fit.get("details", {})),
        )
    except (AttributeError, TypeError, ValueError):
        raise SegmentError('its "fit" or "settings" record is damaged; it may be removed') from None
    if settings.get("value_range") is not None:
        checked_range(settings["value_range"])
    if len(merged) < len(classes):
        record[2].pop("components", None)  # they have changed places
    learnt = {}
    if "texture" in document or any("label_values" in entry for entry in classes):
        from segment.model.learning.ensemble_file import read_learnt

        learnt = read_learnt(
            document, [[entry for _, entry in parts] for parts in merged.values()], names, channels
        )
    return ClassSet(
        Mixture(weights, means, covariances, owners, *record, blends=_blends(entries, channels)),
        space,
        names,
        tuple(map(hex_color, colors)),
        settings,
        **learnt,
    )
