"""The parts of a model file that learning from labels adds. What belongs to a class lies in its entry."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segment.base.errors import SegmentError
from segment.base.planes import Planes
from segment.io.annotations.legend import Keys
from segment.model.definition import ClassSet
from segment.model.learning.ensemble import Ensemble, rows_seen
from segment.model.learning.network import Network
from segment.model.learning.plain_colors import PlainColors
from segment.model.learning.pyramid import FEATURES
from segment.model.scores import Score
from segment_kernels.networks import ROWS

_NETWORKS = ("squares", "pixels")
_MOST_UNITS = 1024
_LARGEST_WEIGHT = 1e20
_DAMAGE = (AttributeError, KeyError, TypeError, ValueError, OverflowError)


def _short(weights: Planes) -> Any:
    """As lists, with no more digits than float32 needs."""
    return weights.astype(str).astype(np.float64).tolist()


def add_learnt(model: ClassSet, document: dict[str, Any]) -> None:
    entries = document["classes"]
    for entry, keys in zip(entries, model.label_keys, strict=False):
        entry["label_values"] = list(keys)
    if (score := model.accuracy) is not None:
        document["accuracy"] = {
            "mean_iou": score.mean_iou,
            "share_error": score.share_error,
            "label_values": [list(keys) for keys in model.label_keys],
            "images": list(score.images),
            "tables": score.tables.tolist(),
        }
    if (ensemble := model.ensemble) is not None:
        networks = dict(zip(_NETWORKS, (ensemble.of_squares, ensemble.of_pixels), strict=True))
        for output, owner in enumerate(ensemble.owners):
            weights = {name: _short(network.second[output]) for name, network in networks.items()}
            if ensemble.plain:
                weights["components"] = int(np.sum(ensemble.plain.outputs == output))
            entries[owner].setdefault("outputs", []).append(weights)
        hidden = {name: _short(network.first) for name, network in networks.items()}
        document["texture"] = {"features": FEATURES, "sides": list(ensemble.sides), **hidden}
        if ensemble.plain:
            document["texture"]["plain"] = ensemble.plain.level


def read_learnt(
    document: dict[str, Any], classes: list[list[Any]], names: tuple[str, ...], channels: int
) -> dict[str, Any]:
    """Those fields of a ``ClassSet``. ``classes`` has the entries that make up each class."""
    keys = _keys(classes)
    try:
        accuracy = _accuracy(document.get("accuracy"), keys, names)
    except _DAMAGE:
        raise SegmentError('its "accuracy" record is damaged; it may be removed') from None
    try:
        ensemble = _ensemble(document["texture"], classes, channels) if "texture" in document else None
    except SegmentError:
        raise
    except _DAMAGE:
        raise SegmentError(
            'its "texture", or the "outputs" that each class needs with it, are damaged; fit it again'
        ) from None
    return {"label_keys": keys, "accuracy": accuracy, "experts": ensemble}


def _keys(classes: list[list[Any]]) -> Keys:
    def is_key(key: Any) -> bool:
        return type(key) is int or (isinstance(key, str) and bool(re.fullmatch("#[0-9a-f]{6}", key)))

    lists = [[entry.get("label_values", []) for entry in entries] for entries in classes]
    if not all(isinstance(keys, list) and all(map(is_key, keys)) for some in lists for keys in some):
        raise SegmentError('"label_values" must list whole numbers, or colours like "#00ff7f"')
    merged = tuple(tuple(key for keys in some for key in keys) for some in lists)
    return merged if all(merged) else ()


def _accuracy(record: Any, keys: Keys, names: tuple[str, ...]) -> Score | None:
    """None once classes have been merged, moved or removed, because it is no longer theirs."""
    if record is None or tuple(map(tuple, record["label_values"])) != keys:
        return None
    images, tables = tuple(map(str, record["images"])), np.array(record["tables"], np.int64)
    if tables.shape != (len(images), len(names), len(names) + 1) or tables.sum(axis=(1, 2)).min() <= 0:
        raise ValueError
    return Score(names, images, tables, tuple(range(len(names))))


def _ensemble(record: Any, classes: list[list[Any]], channels: int) -> Ensemble:
    if record["features"] != FEATURES:
        raise SegmentError("its texture is of a kind that this release does not know; upgrade colorseg")
    outputs = [[output for entry in entries for output in entry["outputs"]] for entries in classes]
    networks = []
    for name, rows in zip(_NETWORKS, rows_seen(channels), strict=True):
        first = _weights(record[name], len(rows) + 1)
        if len(first) % ROWS or not all(outputs):
            raise ValueError
        networks.append(Network(first, _weights([one[name] for some in outputs for one in some], len(first))))
    least, most = map(int, record["sides"])
    owners = np.repeat(np.arange(len(classes)), list(map(len, outputs)))
    plain = _plain(float(record["plain"]), classes) if "plain" in record else None
    return Ensemble(networks[0], networks[1], owners, (least, most), plain)


def _plain(level: float, classes: list[list[Any]]) -> PlainColors:
    """Each output says how many of its entry's components are its own. The last one takes the rest."""
    counts: list[int] = []
    for entry in (entry for entries in classes for entry in entries):
        earlier = [int(output["components"]) for output in entry["outputs"][:-1]]
        counts += [*earlier, len(entry["components"]) - sum(earlier) if entry["outputs"] else 0]
    if min(counts) < 1 or not abs(level) < _LARGEST_WEIGHT:
        raise ValueError
    return PlainColors(level, np.repeat(np.arange(len(counts)), counts))


def _weights(rows: Any, columns: int) -> Planes:
    weights: NDArray[np.float64] = np.array(rows, np.float64)
    if (
        weights.shape[1:] != (columns,)
        or len(weights) > _MOST_UNITS
        or not abs(weights).max() < _LARGEST_WEIGHT
    ):
        raise ValueError
    return weights.astype(np.float32)
