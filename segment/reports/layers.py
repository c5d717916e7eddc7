"""The one-channel pictures of a result, in groups that fit in memory."""

from collections.abc import Callable, Collection, Iterator
from itertools import groupby
from typing import NamedTuple

from segment.base.planes import Bytes
from segment.base.workers import Workers, spans
from segment.model.color_model import Segmentation
from segment.reports.outputs import OUTPUTS, MapKind

_GROUP_BYTES = 96 << 20  # of one kind's maps held at once


class Layer(NamedTuple):
    kind: MapKind
    class_id: int

    def path(self, name: str, suffix: str) -> str:
        return self.kind.path.format(name=name, id=self.class_id) + suffix


def layers_for(kinds: Collection[str], classes: int) -> list[Layer]:
    return [
        Layer(output, class_id)
        for kind, output in OUTPUTS.items()
        if kind in kinds and isinstance(output, MapKind)
        for class_id in range(classes if output.per_class else 1)
    ]


def layer_groups(
    result: Segmentation, layers: list[Layer], workers: Workers
) -> Iterator[list[tuple[Layer, Callable[[], Bytes]]]]:
    """The layers, each with a function that gives its (H, W) values. A group is valid until the next is made."""
    group: list[tuple[Layer, Callable[[], Bytes]]] = []
    for kind, found in groupby(layers, lambda layer: layer.kind):
        alike = list(found)
        for span in spans(len(alike), max(workers.threads, _GROUP_BYTES // result.labels.size)):
            if span.start:
                yield group
                group.clear()
            group += zip(alike[span], kind.write(result, range(span.start, span.stop), workers), strict=True)
    yield group
