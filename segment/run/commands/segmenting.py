"""The job of ``segment run`` and ``segment palette``: fit or apply a model, and write the files asked for."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any, Self

from segment.base.class_names import as_texts
from segment.base.request import UNUSED_BESIDE_A_MODEL, UNUSED_ON_ITS_OWN_FIT, Request
from segment.base.settings import (
    STREAM_PIXELS,
    Fitting,
    Guides,
    Labelling,
    Measuring,
    PathLike,
    Reading,
)
from segment.model.color_model import ColorModel
from segment.reports.outputs import OUTPUTS, Output, chosen_kinds
from segment.reports.progress import Progress
from segment.reports.summary import Summary, excluded_ids, model_id
from segment.run.folder.folder_tables import FolderTables
from segment.run.folder.ledger import Ledger
from segment.run.inputs import PAINT_FILE, Input
from segment.run.jobs import Job, described
from segment.run.runner import segment_source
from segment.run.saving import SAVERS
from segment.run.scheduling import Schedule
from segment.run.sources.opening import open_source
from segment.run.task import Task
from segment.run.validation import (
    DEFINE_CLASSES,
    check_colors,
    checked_measuring,
    checked_named_model,
    given_model,
    unused_in_files,
)
from segment.run.writers import Destination
from segment.video.clips import is_clip


@dataclass(frozen=True)
class SegmentJob(Job):
    command = "run"
    model_id: str = ""
    shared: Request | None = None  # the request for the folder's shared model, until that is fitted
    exclude: tuple[str, ...] = ()
    stream_pixels: int | None = STREAM_PIXELS  # with None, nothing is streamed
    startup_seconds: float = 0.0  # spent before the run began
    first_file: str = ""  # whose timings include the start-up

    @classmethod
    def asked(
        cls,
        request: Request,
        model: ColorModel | PathLike | None,
        stream_pixels: int | None,
        save: str | Iterable[str] = (),
        shared: bool = False,
        exclude_class: str | int | Iterable[str | int] = (),
        startup_seconds: float = 0.0,
    ) -> Self:
        """The job for a command's arguments, with its model if that is known beforehand."""
        if model is None:
            model = checked_named_model(request)
            notices = unused_in_files(request, **({} if model or shared else UNUSED_ON_ITS_OWN_FIT))
            notices += model.notices if model else ()
        else:
            model = given_model(request, model, shared)
            notices = unused_in_files(request.for_model(model), **UNUSED_BESIDE_A_MODEL)
        exclude = as_texts(exclude_class)
        job = cls(
            checked_measuring(request, model),
            tuple(notices),
            kinds=chosen_kinds(save, request.measuring),
            shared=request if shared else None,
            exclude=exclude,
            stream_pixels=stream_pixels,
            startup_seconds=startup_seconds,
        )
        if model is not None:
            job = job._with(model)
            check_colors(job.request)
            excluded_ids(model, exclude)
        return job

    def settings(self) -> Any:
        return [self.model_id, self.exclude, self.stream_pixels]

    @contextmanager
    def over_folder(
        self, images: list[Input], ledger: Ledger, schedule: Schedule, force: bool, progress: Progress
    ) -> Iterator[Job]:
        has_clips = any(is_clip(image.path) for image in images)
        names, job = [image.name for image in images], self
        is_painted = (ledger.folder.parent / PAINT_FILE).exists()  # the paint page ends in the gallery
        extra = ("frame_table",) * has_clips + ("gallery",) * is_painted
        tables = FolderTables(ledger, names, force, self.kinds + extra)
        progress.startup = self.startup_seconds
        if self.shared:
            from segment.run.commands.shared_model import shared_model
            from segment.run.pooling import NothingToFit

            # With nothing to fit, each file fails again below, and gets its row.
            with progress.fitting(), suppress(NothingToFit):
                job = self._with(
                    shared_model(self.model, images, self.shared, schedule, self.stream_pixels, ledger, force)
                )
        for_gallery = ("thumbnail", "preview") if "overview" in self.kinds else ("thumbnail",)
        try:
            kinds = job.kinds + for_gallery * tables.has_gallery
            kinds += ("card",) * (job.request.reading.finds_card and "overview" in kinds)
            yield replace(job, shared=None, kinds=kinds, first_file=images[0].name)
        finally:
            tables.write(progress, job.model_id)

    def produce(self, task: Task, destination: Destination | None) -> Summary:
        if task.image.name == self.first_file and self.startup_seconds:
            task.journal.add("startup", self.startup_seconds)
        with open_source(task, self.stream_pixels) as source:
            saver = SAVERS[source.medium](
                source, self.outputs(), destination, self.exclude, self.model_id, self._reported_options
            )
            segment_source(source, self.model, saver)
        return saver.summary

    def outputs(self) -> dict[str, Output]:
        return {kind: output for kind, output in OUTPUTS.items() if kind in (*self.kinds, "frame_table")}

    def _with(self, model: ColorModel) -> Self:
        return replace(self, request=self.request.with_model(model), model=model, model_id=model_id(model))

    def _reported_options(self) -> dict[str, Any]:
        options = described(
            self.request, Fitting, Guides, Reading, Labelling, Measuring, path=os.path.basename
        ).items()
        used = {name: value for name, value in options if not (self.model and name in DEFINE_CLASSES)}
        return used | {"exclude_class": self.exclude}
