"""Saving one source's outputs: which rows of the table of outputs it can have, and when each is written."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from segment.base.errors import TooLargeForFormat
from segment.base.settings import DEFAULT_KINDS, KINDS
from segment.io.placed_maps import map_suffixes
from segment.model.color_model import ColorModel
from segment.reports.map_layers import layers_for
from segment.reports.outputs import FileContent, FileOutput, Finished, Output, TableOutput
from segment.reports.summary import Medium, Summary, excluded_ids, model_id
from segment.run.sources.source import Source
from segment.run.writers import (
    Destination,
    FrameFiles,
    Measurements,
    TiledMaps,
    Writer,
    measurer_for,
    write_whole_maps,
)

if TYPE_CHECKING:
    from segment.measure.measurer import Measurer
    from segment.run.sources.frames import VideoFile  # noqa: F401  (a base class names it in a string)
    from segment.run.sources.streaming import StreamedImage  # noqa: F401

SomeSource = TypeVar("SomeSource", bound=Source)


def write_file(
    destination: Destination, path: str, content: Callable[[], FileContent], summary: Summary
) -> str | None:
    """Returns its path. A picture that its format cannot hold is left out, with a notice in the ``summary``."""
    try:
        destination.write(path, content())
    except TooLargeForFormat as error:
        summary.notices.append(f"{path} was not written: {error}")
        return None
    return path


class Saver(ABC, Generic[SomeSource]):
    """Writes one source's ``outputs``, which are by kind. Without a ``destination``, only the ``summary`` is made."""

    summary: Summary

    def __init__(
        self,
        source: SomeSource,
        outputs: Mapping[str, Output],
        destination: Destination | None,
        exclude: tuple[str, ...] = (),
        shared_model_id: str = "",
        reported_options: Callable[[], dict[str, Any]] = dict,
    ) -> None:
        self.source, self.destination, self.exclude = source, destination, exclude
        self._model_id, self._reported_options = shared_model_id, reported_options
        possible = {kind: row for kind, row in outputs.items() if source.medium in row.media}
        self._name = self.source.task.image.name
        self._outputs = list(possible.values()) if self.destination else []
        self._final_files = [row for row in self._outputs if isinstance(row, FileOutput | TableOutput)]
        self._measurer: Measurer | None = None
        self._check([kind for kind in KINDS if kind in outputs and kind not in possible])

    def _check(self, impossible: list[str]) -> None:
        """Before any work is done, deal with the kinds that were asked for and that this source cannot give."""

    @abstractmethod
    def open_writers(self, model: ColorModel, stack: ExitStack) -> list[Writer]:
        """Claim all the files, and open those that are written a part at a time."""

    def finish(self) -> None:
        """Make the summary, and write the files that need the whole result."""
        source, task, model, measures = self.source, self.source.task, self.source.result.model, None
        with task.journal.timed("labelling"):
            self.summary = summary = source.summary(self.exclude)
        summary.model = self._model_id or model_id(model)
        if source.is_own_fit:
            summary.iterations = model.mixture.details.get("iterations", {})
        if self._measurer:
            from segment.reports.measure_files import add_measures

            with task.journal.timed("measuring"):
                excluded = excluded_ids(model, self.exclude)
                measures = self._measurer.finish(source.revisit, task.workers, excluded)
            add_measures(summary, measures)
        if self.destination:
            is_streamed = source.medium == "tiles"
            image = Finished(
                source.result, summary, task.workers, measures, self._reported_options, is_streamed
            )
            self._write(image, self.destination)

    def _write(self, image: Finished[Any], destination: Destination) -> None:
        for output in self._final_files:
            # Each file is timed alone, so that the report, which comes last, includes the others.
            with self.source.task.journal.timed("write"):
                path = output.path.format(name=self._name)
                write_file(destination, path, partial(output.content, image), image.summary)

    def _claim(self, paths: Iterable[str]) -> None:
        if self.destination:
            self.destination.claim([*paths, *(row.path.format(name=self._name) for row in self._final_files)])

    def _open_measuring(self, model: ColorModel) -> list[Writer]:
        self._measurer = measurer_for(self.source.task, model, self.source.shape, self.source.placement)
        return [Measurements(self._measurer)] if self._measurer else []


class ImageSaver(Saver[Source]):
    """An image in memory has all its files written at the end."""

    def open_writers(self, model: ColorModel, stack: ExitStack) -> list[Writer]:
        writers, suffixes = self._open_measuring(model), map_suffixes(self.source.placement)
        self._layers = layers_for(self._outputs, len(model.names))
        self._claim(layer.path(self._name, suffix) for layer in self._layers for suffix in suffixes)
        return writers

    def _write(self, image: Finished[Any], destination: Destination) -> None:
        with self.source.task.journal.timed("write"):
            write_whole_maps(image, self._layers, destination)
        super()._write(image, destination)


class StreamSaver(Saver["StreamedImage"]):
    """A streamed image has its maps written a tile at a time, and its pictures made of a reduced copy."""

    def _check(self, impossible: list[str]) -> None:
        for refused in filter(None, (*impossible, self.source.request.labelling.whole_image_option)):
            self.source.refuse(refused)

    def open_writers(self, model: ColorModel, stack: ExitStack) -> list[Writer]:
        writers, layers = self._open_measuring(model), layers_for(self._outputs, len(model.names))
        self.source.is_shown = any(isinstance(row, FileOutput) and row.is_picture for row in self._outputs)
        self._claim(layer.path(self._name, ".tif") for layer in layers)
        if self.destination:
            writers.append(TiledMaps(self._name, self.source.tiled, model, layers, self.destination, stack))
        return writers


class VideoSaver(Saver["VideoFile"]):
    """A video's own videos and tables grow with each frame. Its other files show the first frame."""

    def _check(self, impossible: list[str]) -> None:
        if asked := sorted(set(impossible) - set(DEFAULT_KINDS)):
            notice = f"a video has no {' or '.join(asked)}; segment_frames gives each frame's"
            self.source.task.journal.notices.append(notice)

    def open_writers(self, model: ColorModel, stack: ExitStack) -> list[Writer]:
        growing = [row for row in self._outputs if row.path_for_frames(self._name)]
        self._final_files = [row for row in self._final_files if row not in growing]
        self._claim(row.path_for_frames(self._name) for row in growing)
        if self.destination is None:
            return []
        self._frames = FrameFiles(self.source, growing, self.exclude, self.destination, stack)
        return [self._frames]

    def _write(self, image: Finished[Any], destination: Destination) -> None:
        if counts := self._frames.counts:
            image.summary.measures["objects"] = [{"of": kind, "count": counts[kind]} for kind in counts]
        super()._write(image, destination)


SAVERS: dict[Medium, type[Saver[Any]]] = {"image": ImageSaver, "tiles": StreamSaver, "frames": VideoSaver}
