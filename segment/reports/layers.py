"""The one-channel pictures of a result, whether they go to PNG files or, a tile at a time, to TIFF files."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from segment.color.points import Bytes
from segment.context import timed
from segment.result import Segmentation
from segment.workers import Workers, spans

_KINDS = ("segmented", "labels", "confidence")
_KINDS_PER_CLASS = ("masks", "probabilities")
_GROUP_BYTES = 96 << 20  # of probability maps held at once


class Layer(NamedTuple):
    kind: str
    class_id: int | None = None

    def path(self, name: str, suffix: str) -> str:
        return f"{self.kind}/{name}{'' if self.class_id is None else f'.{self.class_id}'}{suffix}"


def layers_for(kinds: Collection[str], classes: int) -> list[Layer]:
    whole = [Layer(kind) for kind in _KINDS if kind in kinds]
    return whole + [Layer(kind, i) for kind in _KINDS_PER_CLASS if kind in kinds for i in range(classes)]


def class_mask(labels: Bytes, class_id: int) -> Bytes:
    return np.negative(np.equal(labels, class_id).view(np.uint8))


def layer_groups(
    result: Segmentation, layers: list[Layer], workers: Workers
) -> Iterator[list[tuple[Layer, Callable[[], Bytes]]]]:
    """The layers, each with a function that gives its (H, W) values, in groups that fit in memory together."""
    group: list[tuple[Layer, Callable[[], Bytes]]] = []
    for layer in layers:
        if layer.kind == "confidence":
            group.append((layer, result.evidence.grey_confidence(workers).view))
        elif layer.kind == "masks":
            group.append((layer, partial(class_mask, result.labels, layer.class_id or 0)))
        elif layer.kind != "probabilities":
            group.append((layer, result.labels.view))
    soft = [layer for layer in layers if layer.kind == "probabilities"]
    for span in spans(len(soft), max(workers.threads, _GROUP_BYTES // result.labels.size)):
        with timed(result.timings, "probabilities"):
            maps = result.evidence.grey_maps(range(span.start, span.stop), workers)
        group += [(layer, values.view) for layer, values in zip(soft[span], maps, strict=True)]
        del maps
        yield group
        group.clear()
    yield group
