"""The networks of a learnt model, as they are kept in its file."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from segment.base.errors import SegmentError
from segment.base.planes import Planes
from segment.model.learning.ensemble import Ensemble, input_rows
from segment.model.learning.network import Network
from segment.model.learning.plain_colors import PlainColors
from segment.model.learning.pyramid import FEATURES
from segment.model.model_document import DAMAGE
from segment_kernels.networks import ROWS

_NETWORKS = ("squares", "pixels", "fine")
_MOST_UNITS = 1024
_LARGEST_WEIGHT = 1e20


def _as_lists(weights: Planes) -> Any:
    """As lists, with no more digits than float32 needs."""
    return weights.astype(str).astype(np.float64).tolist()


def with_outputs(ensemble: Ensemble, classes: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The classes' entries, each given its own weights of the last layers."""
    networks = dict(zip(_NETWORKS, ensemble.networks, strict=False))
    for output, owner in enumerate(ensemble.owners):
        weights = {name: _as_lists(network.second[output]) for name, network in networks.items()}
        if ensemble.plain:
            weights["components"] = int(np.sum(ensemble.plain.outputs == output))
        classes[owner].setdefault("outputs", []).append(weights)
    return classes


def add_ensemble(ensemble: Ensemble, document: dict[str, Any]) -> None:
    """What the classes share. Their own weights come from ``with_outputs``."""
    hidden = {name: _as_lists(one.first) for name, one in zip(_NETWORKS, ensemble.networks, strict=False)}
    document["texture"] = {"features": FEATURES, "sides": list(ensemble.sides), **hidden}
    if ensemble.plain:
        document["texture"]["plain"] = ensemble.plain.level
    document["format"] = max(document["format"], 3 if ensemble.fine else 2)


def read_ensemble(record: Any, classes: list[list[Any]], channels: int) -> Ensemble:
    """From the file's "texture". ``classes`` has the entries that make up each class."""
    try:
        return _ensemble(record, classes, channels)
    except SegmentError:
        raise
    except DAMAGE:
        raise SegmentError(
            'its "texture", or the "outputs" that each class needs with it, are damaged; fit it again'
        ) from None


def _ensemble(record: Any, classes: list[list[Any]], channels: int) -> Ensemble:
    if record["features"] != FEATURES:
        raise SegmentError("its texture is of a kind that this release does not know; upgrade colorseg")
    outputs = [[output for entry in entries for output in entry["outputs"]] for entries in classes]
    networks = []
    has_fine = any("fine" in entry for entry in (record, *(one for some in outputs for one in some)))
    for name, rows in zip(_NETWORKS[: 2 + has_fine], input_rows(channels), strict=False):
        first = _weights(record[name], len(rows) + 1)
        if len(first) % ROWS or not all(outputs):
            raise ValueError
        networks.append(Network(first, _weights([one[name] for some in outputs for one in some], len(first))))
    least, most = map(int, record["sides"])
    owners = np.repeat(np.arange(len(classes)), list(map(len, outputs)))
    plain = _plain(float(record["plain"]), classes) if "plain" in record else None
    return Ensemble(networks[0], networks[1], owners, (least, most), plain, *networks[2:])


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
