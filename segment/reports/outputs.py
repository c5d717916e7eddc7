"""Every kind of file that a run can save for an image: its path, its writer, and whether it streams."""

import io
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from segment.base.errors import InvalidValue
from segment.base.planes import Bytes
from segment.base.settings import KINDS
from segment.base.workers import Workers, in_order
from segment.io.encoding import jpeg, plain_png
from segment.model.color_model import Segmentation
from segment.model.model_file import readable_json
from segment.model.posterior import Maps
from segment.reports.preview import large_preview, thumbnail
from segment.reports.summary import Summary, report_of

if TYPE_CHECKING:
    from segment.measure.measurer import Measures


class Finished(NamedTuple):
    """An image whose files are to be written. If it was streamed, ``result`` is that of a reduced copy."""

    result: Segmentation
    summary: Summary
    options: Callable[[], dict[str, Any]]
    workers: Workers
    measures: "Measures | None" = None


@dataclass(frozen=True)
class MapKind:
    """One-channel pictures, which go to PNG files or, a tile at a time, to TIFF files."""

    path: str
    write: Callable[[Segmentation, range, Workers], Maps]  # a map for each of those classes, or the only one
    per_class: bool = False
    holds_labels: bool = False
    has_palette: bool = False
    streams: bool = True


@dataclass(frozen=True)
class FileKind:
    path: str
    write: Callable[[Finished], bytes | Iterator[bytes | memoryview]]
    streams: bool = True
    shows_image: bool = True


def class_mask(labels: Bytes, class_id: int) -> Bytes:
    return np.negative(np.equal(labels, class_id).view(np.uint8))


def _labels(result: Segmentation, class_ids: range, workers: Workers) -> Maps:
    return [result.labels.view]


def _confidence(result: Segmentation, class_ids: range, workers: Workers) -> Maps:
    return [result.posterior.grey_confidence(workers).view]


def _masks(result: Segmentation, class_ids: range, workers: Workers) -> Maps:
    return [partial(class_mask, result.labels, class_id) for class_id in class_ids]


def _probabilities(result: Segmentation, class_ids: range, workers: Workers) -> Maps:
    with result.journal.timed("probabilities"):
        return result.posterior.grey_maps(class_ids, workers)


def _raw(image: Finished) -> Iterator[bytes | memoryview]:
    """The probabilities as a .npy file, a chunk at a time: all at once they can outgrow the memory."""
    posterior, header = image.result.posterior, io.BytesIO()
    shape = (*posterior.pixels.shape, posterior.classes)
    np.lib.format.write_array_header_1_0(
        header, {"descr": np.dtype(np.float32).str, "fortran_order": False, "shape": shape}
    )
    yield header.getvalue()
    fill = posterior.row_filler(image.workers)

    def rows_of(span: slice) -> memoryview:
        rows = np.empty((span.stop - span.start, posterior.classes), np.float32)
        fill(span, rows)
        return rows.data

    for _, rows in in_order(rows_of, posterior.chunks(), image.workers.threads):  # while the last are written
        yield rows.result()


def _preview(image: Finished) -> bytes:
    is_streamed = image.result.labels.shape != (image.summary.height, image.summary.width)
    return jpeg(large_preview(image.result, is_streamed), 80, has_lines=is_streamed)


def _overview(image: Finished) -> bytes:
    from segment.reports.overview import overview

    return plain_png(overview(image.result, image.summary))


def _measured(image: Finished, kind: str) -> bytes | Iterator[bytes]:
    from segment.reports.measure_files import measured_file

    assert image.measures is not None
    return measured_file(
        kind, image.measures, image.summary.file, image.result.posterior.pixels, image.workers
    )


def _report(image: Finished) -> bytes:
    report = report_of(
        image.summary, image.result.model, image.result.posterior.pixels.applied, image.options()
    )
    return readable_json(report).encode(errors="backslashreplace")


# In the order of writing: the report tells the time of all before it.
OUTPUTS: dict[str, MapKind | FileKind] = {
    "segmented": MapKind("segmented/{name}", _labels, holds_labels=True, has_palette=True),
    "labels": MapKind("labels/{name}", _labels, holds_labels=True),
    "confidence": MapKind("confidence/{name}", _confidence),
    "masks": MapKind("masks/{name}.{id}", _masks, per_class=True),
    "probabilities": MapKind("probabilities/{name}.{id}", _probabilities, per_class=True),
    "overlay": FileKind("overlay/{name}.jpg", lambda image: jpeg(image.result.overlay()), streams=False),
    "raw": FileKind("raw/{name}.npy", _raw, streams=False),
    "object_table": FileKind(
        "objects/{name}.csv", partial(_measured, kind="object_table"), shows_image=False
    ),
    "objects": FileKind("objects/{name}.jpg", partial(_measured, kind="objects")),
    "polygons": FileKind("objects/{name}.geojson", partial(_measured, kind="polygons"), shows_image=False),
    "zone_table": FileKind("zones/{name}.csv", partial(_measured, kind="zone_table"), shows_image=False),
    "zones": FileKind("zones/{name}.jpg", partial(_measured, kind="zones")),
    "thumbnail": FileKind("thumbnails/{name}.jpg", lambda image: jpeg(thumbnail(image.result), quality=80)),
    "preview": FileKind("previews/{name}.jpg", _preview),
    "overview": FileKind("overview/{name}.png", _overview),
    "report": FileKind("reports/{name}.json", _report, shows_image=False),
}
# Each input's part of the tables that cover a folder. Only a video has the first.
TABLE_PATHS = {"frame_table": "frames/{name}.csv"} | {
    kind: OUTPUTS[kind].path for kind in ("object_table", "zone_table")
}


def files_for(kinds: Collection[str], name: str) -> dict[str, FileKind]:
    """An image's files of those kinds that are not maps, by path."""
    return {
        output.path.format(name=name): output
        for kind, output in OUTPUTS.items()
        if kind in kinds and isinstance(output, FileKind)
    }


def checked_kinds(save: str | Iterable[str]) -> tuple[str, ...]:
    """Kinds from a list or from text with commas; ``all`` and ``none`` mean what they say."""
    wanted = {kind.strip() for kind in (save.split(",") if isinstance(save, str) else save)} - {"", "none"}
    if unknown := sorted(wanted - {*KINDS, "all"}):
        raise InvalidValue(f"cannot save {unknown[0]!r}; choose from {', '.join(KINDS)}, all and none")
    return tuple(kind for kind in KINDS if kind in wanted or "all" in wanted)
