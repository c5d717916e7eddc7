"""The table of outputs: every kind of file that a run saves for an image, with its path and what makes it."""

import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

import numpy as np

from segment.base.errors import InvalidValue
from segment.base.planes import Bytes
from segment.base.settings import KINDS, Measuring
from segment.base.workers import Workers, in_order
from segment.color.painting import class_mask
from segment.io.encoding import jpeg, plain_png
from segment.model.model_document import readable_json
from segment.model.posterior import Maps
from segment.model.segmentation import Segmentation
from segment.reports.preview import card_picture, large_preview, thumbnail
from segment.reports.summary import Medium, Summary, report_of
from segment.reports.tables import Table, array_table, csv_chunks, frame_table

if TYPE_CHECKING:
    from segment.measure.measurer import Measures

FileContent = bytes | Iterator[bytes | memoryview]
Result = TypeVar("Result")


class Finished(NamedTuple, Generic[Result]):
    """An image or a frame whose files are to be written. If it was streamed, ``result`` is of a reduced copy."""

    result: Result
    summary: Summary
    workers: Workers
    measures: "Measures | None" = None
    options: Callable[[], dict[str, Any]] = dict  # for the report
    is_streamed: bool = False


@dataclass(frozen=True)
class Output:
    path: str  # below the output folder
    _: KW_ONLY
    media: tuple[Medium, ...] = ("image", "tiles")  # the sources that can give it
    needs: str | None = None  # the option without which there is nothing to write
    picture: Callable[[Finished[Any]], Bytes] | None = None  # for ``-o FILE``, and for the frames of a video

    @property
    def folder(self) -> str:
        return self.path.partition("/")[0]

    def path_for_frames(self, name: str) -> str:
        """The file that grows with each frame of a video; empty if this is made of the first frame alone."""
        return f"{self.folder}/{name}.mp4" if self.picture else ""


@dataclass(frozen=True)
class MapOutput(Output):
    """A value for each pixel. It goes to a PNG file or, a tile at a time, to a TIFF file."""

    maps: Callable[[Segmentation, range, Workers], Maps]  # one for each of those classes, or the only one
    _: KW_ONLY
    holds_labels: bool = False
    has_palette: bool = False


@dataclass(frozen=True)
class FileOutput(Output):
    """A file that is made at the end, of the whole result."""

    content: Callable[[Finished[Any]], FileContent]
    _: KW_ONLY
    is_picture: bool = True


@dataclass(frozen=True)
class TableOutput(Output):
    """Rows for an image, or for each frame. Those of all the inputs are joined in ``FOLDER.csv``."""

    table: Callable[[Finished[Any]], Table | None]

    def content(self, image: Finished[Any]) -> FileContent:
        table = self.table(image)
        assert table is not None
        return csv_chunks(table, {"file": image.summary.file})

    def path_for_frames(self, name: str) -> str:
        return self.path.format(name=name)


def _labels(result: Segmentation, class_ids: range, workers: Workers) -> Maps:
    return [result.labels.view]


def _confidence(result: Segmentation, class_ids: range, workers: Workers) -> Maps:
    return [result.posterior.grey_confidence(workers).view]


def _masks(result: Segmentation, class_ids: range, workers: Workers) -> Maps:
    return [partial(class_mask, result.labels, class_id) for class_id in class_ids]


def _probabilities(result: Segmentation, class_ids: range, workers: Workers) -> Maps:
    with result.journal.timed("probabilities"):
        return result.posterior.grey_maps(class_ids, workers)


def _raw(image: Finished[Segmentation]) -> Iterator[bytes | memoryview]:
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


def _preview(image: Finished[Segmentation]) -> bytes:
    return jpeg(large_preview(image.result, image.is_streamed), 80, has_lines=image.is_streamed)


def _overview(image: Finished[Segmentation]) -> Bytes:
    from segment.reports.overview import overview

    return overview(image.result, image.summary)


def _report(image: Finished[Segmentation]) -> bytes:
    result = image.result
    report = report_of(image.summary, result.model, result.posterior.pixels.applied, image.options())
    if card := result.posterior.pixels.card:
        report["card"] = card.facts()
    return readable_json(report).encode(errors="backslashreplace")


def _measured_table(subject: str, image: Finished[Segmentation]) -> Table | None:
    measured = getattr(image.measures, subject, None)
    return None if measured is None else array_table(measured.table, getattr(measured, "properties", ()))


def _measured_file(maker: str, image: Finished[Segmentation]) -> FileContent:
    from segment.reports import measure_files  # most runs measure nothing, and need not import it

    content: FileContent = getattr(measure_files, maker)(
        image.measures, image.result.posterior.pixels, image.workers
    )
    return content


_ALL: tuple[Medium, ...] = ("image", "tiles", "frames")

# In the order of writing, so the report comes last. Users may ask for those in ``settings.Kind``.
OUTPUTS: dict[str, Output] = {
    "segmented": MapOutput(
        "segmented/{name}",
        _labels,
        holds_labels=True,
        has_palette=True,
        media=_ALL,
        picture=lambda image: image.result.render(),
    ),
    "overlay": FileOutput(
        "overlay/{name}.jpg",
        lambda image: jpeg(image.result.overlay()),
        media=("image", "frames"),
        picture=lambda image: image.result.overlay(),
    ),
    "labels": MapOutput(
        "labels/{name}", _labels, holds_labels=True, picture=lambda image: image.result.labels
    ),
    "confidence": MapOutput(
        "confidence/{name}",
        _confidence,
        picture=lambda image: image.result.posterior.grey_confidence(image.workers),
    ),
    "masks": MapOutput("masks/{name}.{id}", _masks),
    "probabilities": MapOutput("probabilities/{name}.{id}", _probabilities),
    "raw": FileOutput("raw/{name}.npy", _raw, media=("image",)),
    "object_table": TableOutput(
        "objects/{name}.csv", partial(_measured_table, "objects"), needs="objects", media=_ALL
    ),
    "objects": FileOutput("objects/{name}.jpg", partial(_measured_file, "objects_picture"), needs="objects"),
    "polygons": FileOutput(
        "objects/{name}.geojson",
        partial(_measured_file, "object_polygons"),
        needs="objects",
        is_picture=False,
    ),
    "zone_table": TableOutput(
        "zones/{name}.csv", partial(_measured_table, "zones"), needs="zones", media=_ALL
    ),
    "zones": FileOutput("zones/{name}.jpg", partial(_measured_file, "zones_picture"), needs="zones"),
    "frame_table": TableOutput(
        "frames/{name}.csv", lambda image: frame_table(image.summary), media=("frames",)
    ),
    "card": FileOutput("card/{name}.jpg", lambda image: jpeg(card_picture(image.result)), media=_ALL),
    "thumbnail": FileOutput(
        "thumbnails/{name}.jpg", lambda image: jpeg(thumbnail(image.result), quality=80), media=_ALL
    ),
    "preview": FileOutput("previews/{name}.jpg", _preview, media=_ALL),
    "overview": FileOutput(
        "overview/{name}.png", lambda image: plain_png(_overview(image)), picture=_overview
    ),
    "report": FileOutput("reports/{name}.json", _report, is_picture=False, media=_ALL),
}
TABLES = {kind: output for kind, output in OUTPUTS.items() if isinstance(output, TableOutput)}


def chosen_kinds(save: str | Iterable[str], measuring: Measuring) -> tuple[str, ...]:
    """The kinds that ``save`` names, less those of things that are not measured; then the tables of those that are."""
    wanted = {kind.strip() for kind in (save.split(",") if isinstance(save, str) else save)} - {"", "none"}
    if unknown := sorted(wanted - {*KINDS, "all"}):
        raise InvalidValue(f"cannot save {unknown[0]!r}; choose from {', '.join(KINDS)}, all and none")
    kinds = [kind for kind in KINDS if kind in wanted or "all" in wanted]
    kinds += [kind for kind, output in TABLES.items() if output.needs]
    return tuple(
        kind for kind in kinds if not (needs := OUTPUTS[kind].needs) or getattr(measuring, needs) is not None
    )
