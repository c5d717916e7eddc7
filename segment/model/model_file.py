"""Reading a model file, which its user may have edited."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from segment.base.class_names import checked_names
from segment.base.errors import SegmentError
from segment.base.limits import MAX_BANDS, MAX_CLASSES
from segment.base.planes import Doubles
from segment.base.rules import checked_range
from segment.base.settings import RULES, PathLike
from segment.color.spaces import CHANNELS, hex_color, parse_colors
from segment.mixture.mixture import Blends, Mixture
from segment.model.color_model import ColorModel
from segment.model.model_document import DAMAGE, FORMAT, KIND, model_path
from segment.model.scores import Score

_MOST_BYTES = 64 << 20
_MOST_COMPONENTS = 4096


def load_model(path: PathLike) -> ColorModel:
    """Read the model that ``ColorModel.save`` or ``segment fit`` wrote to ``path``, in any release up to this."""
    path = model_path(path)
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
    """Each component is a pair: where it lies, as an error message would put it, and its JSON entry."""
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


def _model_from(document: Any) -> ColorModel:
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
    mixture = Mixture(weights, means, covariances, owners, *record, blends=_blends(entries, channels))
    by_class = [[entry for _, entry in parts] for parts in merged.values()]
    keys = _keys(by_class)
    accuracy = _accuracy(document.get("accuracy"), keys, names) if keys else None
    model = ColorModel(mixture, space, names, tuple(map(hex_color, colors)), settings, (), accuracy, keys)
    if "texture" not in document:
        return model
    from segment.model.learning.ensemble_file import read_ensemble
    from segment.model.learning.learnt_model import LearntModel

    return LearntModel(**vars(model), ensemble=read_ensemble(document["texture"], by_class, channels))


def _keys(classes: list[list[Any]]) -> tuple[tuple[int | str, ...], ...]:
    def is_key(key: Any) -> bool:
        return type(key) is int or (isinstance(key, str) and bool(re.fullmatch("#[0-9a-f]{6}", key)))

    lists = [[entry.get("label_values", []) for entry in entries] for entries in classes]
    if not all(isinstance(keys, list) and all(map(is_key, keys)) for some in lists for keys in some):
        raise SegmentError('"label_values" must list whole numbers, or colours like "#00ff7f"')
    merged = tuple(tuple(key for keys in some for key in keys) for some in lists)
    return merged if all(merged) else ()


def _accuracy(record: Any, keys: Any, names: tuple[str, ...]) -> Score | None:
    """The stored score, or None if classes have since been merged, moved or removed."""
    with suppress(*DAMAGE):
        if record is None or tuple(map(tuple, record["label_values"])) != keys:
            return None
        images, tables = tuple(map(str, record["images"])), np.array(record["tables"], np.int64)
        if tables.shape == (len(images), len(names), len(names) + 1) and tables.sum(axis=(1, 2)).min() > 0:
            return Score(names, images, tables, tuple(range(len(names))))
    raise SegmentError('its "accuracy" record is damaged; it may be removed')
