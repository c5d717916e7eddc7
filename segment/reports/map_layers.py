"""The one-channel pictures of a result, in groups that fit in memory."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from segment.base.planes import Bytes
from segment.base.workers import Workers, spans
from segment.model.segmentation import Segmentation
from segment.reports.outputs import MapOutput, Output
from segment_kernels.classify import UNCOUNTED

_GROUP_BYTES = 96 << 20  # of one kind's maps held at once


class Layer(NamedTuple):
    output: MapOutput
    class_id: int

    def path(self, name: str, suffix: str) -> str:
        return self.output.path.format(name=name, id=self.class_id) + suffix

    @property
    def nodata(self) -> int | None:
        """The value of uncounted pixels, if the map has one to spare."""
        return UNCOUNTED if self.output.holds_labels else None


def layers_for(outputs: Iterable[Output], classes: int) -> list[Layer]:
    return [
        Layer(output, class_id)
        for output in outputs
        if isinstance(output, MapOutput)
        for class_id in range(classes if "{id}" in output.path else 1)
    ]


def layer_groups(
    result: Segmentation, layers: list[Layer], workers: Workers
) -> Iterator[list[tuple[Layer, Callable[[], Bytes]]]]:
    """The layers, each with a function that gives its (H, W) values. A group is valid until the next is made."""
    group: list[tuple[Layer, Callable[[], Bytes]]] = []
    for output, found in groupby(layers, lambda layer: layer.output):
        alike = list(found)
        for span in spans(len(alike), max(workers.threads, _GROUP_BYTES // result.labels.size)):
            if span.start:
                yield group
                group.clear()
            group += zip(alike[span], output.maps(result, range(span.start, span.stop), workers), strict=True)
    yield group
