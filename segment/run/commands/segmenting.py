"""The job of ``segment run`` and ``segment palette``: fit or apply a model, and write the files asked for."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from segment.base.planes import Bytes
from segment.base.request import Request
from segment.base.settings import (
    DEFAULT_KINDS,
    STREAM_PIXELS,
    Fitting,
    Guides,
    Labelling,
    Measuring,
    PathLike,
    Reading,
)
from segment.color.histogram import Histogram
from segment.io.encoding import palette_png, plain_png
from segment.io.placed_maps import map_suffixes, placed_tiff
from segment.model.color_model import (
    UNUSED_BESIDE_A_MODEL,
    UNUSED_ON_ITS_OWN_FIT,
    ColorModel,
    Segmentation,
    apply_given_model,
    label_pixels,
    require_counted,
)
from segment.model.segmentation import palette_of
from segment.reports.layers import Layer, layer_groups, layers_for
from segment.reports.outputs import OUTPUTS, TABLE_PATHS, Finished, checked_kinds, files_for
from segment.reports.progress import Progress
from segment.reports.summary import Summary, excluded_ids, model_id, summary_of
from segment.run.checking import DEFINE_CLASSES, check_colors, given_model, known_model, unused_in_files
from segment.run.commands.fit import NothingToFit
from segment.run.commands.measured import add_measures, checked_measuring, measured_kinds, survey_for
from segment.run.commands.shared_model import shared_model
from segment.run.folder.folder_tables import FolderTables
from segment.run.folder.ledger import Ledger
from segment.run.inputs import Input
from segment.run.jobs import Job, Task, described
from segment.run.pooling import make_model, model_of_pixels
from segment.run.scheduling import Schedule
from segment.run.sources.streaming import Stream, open_stream
from segment.video.clips import is_clip
from segment_kernels.classify import UNCOUNTED

if TYPE_CHECKING:
    from segment.measure.measurer import Measures

_OF_THE_FIRST_FRAME = ("thumbnail", "preview", "report")
_CLIP_PATHS = {"segmented": "segmented/{name}.mp4", "overlay": "overlay/{name}.mp4", **TABLE_PATHS}


@dataclass(frozen=True)
class SegmentJob(Job):
    command = "run"
    model_id: str = ""
    shared: Request | None = None  # as it was asked, until the folder's one model is there
    exclude: tuple[str, ...] = ()
    stream_pixels: int = STREAM_PIXELS
    startup_seconds: float = 0.0  # before the run
    first_file: str = ""  # which bears them

    @classmethod
    def asked(
        cls,
        request: Request,
        model: ColorModel | PathLike | None,
        stream_pixels: int,
        save: str | Iterable[str] = (),
        shared: bool = False,
        exclude_class: str | Iterable[str | int] = (),
        startup_seconds: float = 0.0,
    ) -> Self:
        """The job for a command's arguments, with its model if that is known beforehand."""
        if model is None:
            model = known_model(request)
            notices = unused_in_files(request, **({} if model or shared else UNUSED_ON_ITS_OWN_FIT))
        else:
            model = given_model(request, model, shared)
            notices = unused_in_files(request.in_space(model.space), **UNUSED_BESIDE_A_MODEL)
        exclude = (exclude_class,) if isinstance(exclude_class, str) else tuple(map(str, exclude_class))
        job = cls(
            checked_measuring(request, model),
            tuple(notices),
            kinds=measured_kinds(checked_kinds(save), request.measuring),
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
        tables, job = FolderTables(ledger, images, force, self.kinds + ("frame_table",) * has_clips), self
        progress.startup = self.startup_seconds
        if self.shared:
            # With nothing to fit, each file fails again below, and gets its row.
            with progress.fitting(), suppress(NothingToFit):
                job = self._with(
                    shared_model(self.model, images, self.shared, schedule, self.stream_pixels, ledger, force)
                )
        for_gallery = ("thumbnail", "preview") if "overview" in self.kinds else ("thumbnail",)
        try:
            kinds = job.kinds + for_gallery * tables.has_gallery
            yield replace(job, shared=None, kinds=kinds, first_file=images[0].name)
        finally:
            tables.write(progress, job.model_id)

    def produce(self, task: Task) -> Summary:
        if task.image.name == self.first_file and self.startup_seconds:
            task.journal.add("startup", self.startup_seconds)
        kinds = self.kinds
        if is_clip(task.image.path):
            (result, summary), measures = self._clip(task), None
            kinds = tuple(kind for kind in kinds if kind in _OF_THE_FIRST_FRAME)
        else:
            with open_stream(task, self.request.reading, self.stream_pixels) as stream:
                result, summary, measures = self._streamed(task, stream) if stream else self._in_memory(task)
        if measures is not None:
            add_measures(summary, measures)
        self._note_model(result.model, summary)
        if task.outputs is not None:
            finished = Finished(result, summary, self._reported_options, task.workers, measures)
            for path, kind in files_for(kinds, summary.file).items():
                with task.journal.timed("write"):
                    task.outputs.write_if_possible(path, partial(kind.write, finished), summary.notices)
        return summary

    def _note_model(self, model: ColorModel, summary: Summary) -> None:
        summary.model = self.model_id or model_id(model)
        if self.model is None:
            summary.iterations = model.mixture.details.get("iterations", {})

    def _with(self, model: ColorModel) -> Self:
        return replace(
            self,
            request=self.request.with_model(model.space, model.value_range),
            model=model,
            model_id=model_id(model),
        )

    def _in_memory(self, task: Task) -> tuple[Segmentation, Summary, "Measures | None"]:
        workers, journal, outputs = task.workers, task.journal, task.outputs
        pixels = task.pixels(self.request.reading)
        model = self.model or model_of_pixels(self.request, pixels, workers, journal)
        apply = apply_given_model if self.model else label_pixels
        result = require_counted(apply(model, pixels, self.request.labelling, workers, journal))
        with journal.timed("labelling"):
            summary = self._summary(task, pixels.shape, result, result.counts, result.unfamiliar_pixels)
        measures = None
        if measurer := survey_for(task, self.request, model, pixels.shape, pixels.placement):
            with journal.timed("measuring"):
                excluded = excluded_ids(model, self.exclude)
                measures = measurer.of_whole(result.labels, result.posterior.pixels, workers, excluded)
        if outputs is None:
            return result, summary, measures
        layers, palette = self._claim(task, model, *map_suffixes(pixels.placement)), palette_of(model)
        counted = (
            result.labels != UNCOUNTED if pixels.placement.is_georeferenced and pixels.has_uncounted else None
        )

        def write_layer(job: tuple[Layer, Callable[[], Bytes]]) -> None:
            layer, values = job[0], job[1]()
            colors = palette if layer.kind.has_palette else None
            data = plain_png(values) if colors is None else palette_png(values, colors)
            outputs.write(layer.path(task.image.name, ".png"), data)
            if pixels.placement.is_georeferenced:
                nodata = UNCOUNTED if layer.kind.holds_labels else None
                data = placed_tiff(values, pixels.placement, palette=colors, nodata=nodata, counted=counted)
                outputs.write(layer.path(task.image.name, ".tif"), data)

        with journal.timed("write"):
            for group in layer_groups(result, layers, workers):
                workers.map(write_layer, group)
        return result, summary, measures

    def _clip(self, task: Task) -> tuple[Segmentation, Summary]:
        from segment.run.sources.frames import ClipRun

        files, name, kinds = {}, task.image.name, {*self.kinds, "frame_table"}
        if outputs := task.outputs:
            paths = {kind: path.format(name=name) for kind, path in _CLIP_PATHS.items() if kind in kinds}
            outputs.claim([*paths.values(), *files_for(kinds.intersection(_OF_THE_FIRST_FRAME), name)])
            files = {kind: partial(outputs.writing, path) for kind, path in paths.items()}
        if lacking := sorted(kinds - {*_CLIP_PATHS, *_OF_THE_FIRST_FRAME, *DEFAULT_KINDS}):
            task.journal.notices.append(
                f"a video has no {' or '.join(lacking)}; segment_frames gives each frame's"
            )
        return ClipRun(task, self.request, self.exclude, files).run(self.model)

    def _streamed(self, task: Task, stream: Stream) -> tuple[Segmentation, Summary, "Measures | None"]:
        request, histogram = self.request, None
        for kind in self.kinds:
            if not OUTPUTS[kind].streams:
                stream.refuse(kind)
        if option := request.labelling.whole_image_option:
            stream.refuse(option)

        def count() -> Histogram:
            nonlocal histogram
            histogram = stream.histogram(request.fitting.noise, passes=2)
            return histogram

        model = self.model or make_model(
            request, lambda: stream.refuse("scribbles"), count, task.workers, task.journal
        )
        if self.model:
            stream.measure_light(model, request.labelling.match_light)
        if model.ensemble is not None:
            task.journal.notices.extend(model.ensemble.resolution_notices(stream.shape))
        shown = any(kind.shows_image for kind in files_for(self.kinds, "").values())
        measurer, measures = survey_for(task, request, model, stream.shape, stream.placement), None
        counts, unfamiliar, reduced = stream.label(
            model, request.labelling, histogram, self._claim(task, model, ".tif"), shown, measurer
        )
        if measurer:
            with task.journal.timed("measuring"):
                measures = measurer.finish(stream.visit, task.workers, excluded_ids(model, self.exclude))
        with task.journal.timed("labelling"):
            return reduced, self._summary(task, stream.shape, reduced, counts, unfamiliar), measures

    def _summary(
        self, task: Task, shape: tuple[int, int], result: Segmentation, counts: Any, unfamiliar: int
    ) -> Summary:
        labelling = self.request.labelling
        return summary_of(task.image.name, shape, result, counts, unfamiliar, labelling, self.exclude)

    def _claim(self, task: Task, model: ColorModel, *suffixes: str) -> list[Layer]:
        if task.outputs is None:
            return []
        name, layers = task.image.name, layers_for(self.kinds, len(model.names))
        task.outputs.claim(
            [
                *(layer.path(name, suffix) for layer in layers for suffix in suffixes),
                *files_for(self.kinds, name),
            ]
        )
        return layers

    def _reported_options(self) -> dict[str, Any]:
        options = described(
            self.request, Fitting, Guides, Reading, Labelling, Measuring, path=os.path.basename
        ).items()
        used = {name: value for name, value in options if not (self.model and name in DEFINE_CLASSES)}
        return used | {"exclude_class": self.exclude}
