"""What ``segment run`` does with a video: its frames go, one at a time, to videos and to tables."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np

from segment.base.errors import InvalidValue
from segment.base.planes import Bytes
from segment.base.request import Request
from segment.model.color_model import ColorModel
from segment.reports.summary import Summary, class_entries, excluded_ids, summary_of
from segment.reports.tables import FRAME_COLUMNS, frame_rows, table_bytes
from segment.run.commands.measured import survey_for
from segment.run.jobs import Interrupted, Task
from segment.run.sources.loading import NOTHING_COUNTED
from segment.video.clips import ClipCutShort, open_clip, writing_clip
from segment.video.tracking import Frame, tracked
from segment_kernels.classify import UNCOUNTED

VIDEO_KINDS: dict[str, Callable[[Frame], Bytes]] = {"segmented": Frame.render, "overlay": Frame.overlay}
_MOST_NOTICES = 20  # those of the frames may differ only in their figures

Opener = Callable[[], AbstractContextManager[Path]]


class ClipRun:
    """``files`` has, by kind, what gives a path to write to: for videos, and for the tables of frames and measures."""

    def __init__(
        self, task: Task, request: Request, exclude: Collection[str], files: Mapping[str, Opener]
    ) -> None:
        self._task, self._request, self._exclude, self._files = task, request, exclude, files
        self._videos: dict[str, Callable[[Bytes], None]] = {}
        self._tables: dict[str, IO[bytes]] = {}
        self._counts, self._unfamiliar, self._frames = np.zeros(256, np.int64), 0, 0
        self._first: Frame | None = None  # that has counted pixels

    def run(self, model: ColorModel | None) -> tuple[Frame, Summary]:
        """The first frame, and the totals of all. If the clip is cut short, the files hold what came before."""
        task, request, error = self._task, self._request, None
        request = replace(request, guides=replace(request.guides, mask=task.mask))
        with ExitStack() as stack:
            clip = stack.enter_context(open_clip(task.image.path, request.reading.max_pixels))
            frames = tracked(_timed(clip.frames(), task), model, request, task.workers, [])
            try:
                for frame in frames:
                    if not frame.index:
                        self._open(stack, clip.rate, frame.labels.shape)
                    self._add(frame, clip.count)
            except ClipCutShort as cut:
                if self._first is None:
                    raise
                error = f"{cut}; the frames before that are kept"
            if (first := self._first) is None:
                raise InvalidValue(NOTHING_COUNTED)
        summary = summary_of(
            task.image.name,
            first.labels.shape,
            first,
            self._counts,
            self._unfamiliar,
            request.labelling,
            self._exclude,
        )
        summary.error, summary.light, summary.details = (
            error,
            None,
            {"frames": self._frames, "rate": clip.rate},
        )
        summary.timings, summary.notices = task.journal.timings, task.journal.notices
        return first, summary

    def _open(self, stack: ExitStack, rate: float, shape: tuple[int, ...]) -> None:
        for kind, opener in self._files.items():
            path = stack.enter_context(opener())
            if kind in VIDEO_KINDS:
                self._videos[kind] = stack.enter_context(writing_clip(path, rate, shape))
            else:
                self._tables[kind] = stack.enter_context(path.open("wb"))

    def _add(self, frame: Frame, claimed: int) -> None:
        task, journal = self._task, self._task.journal
        if task.watcher:
            if task.watcher.stopping.is_set():
                raise Interrupted
            task.watcher.tiles(task.image.name, frame.index + 1, max(claimed, frame.index + 1))
        self._counts += frame.counts
        self._unfamiliar, self._frames = self._unfamiliar + frame.unfamiliar_pixels, frame.index + 1
        when = task.image.name, frame.index, round(frame.seconds or 0.0, 6)
        if frame.counts[:UNCOUNTED].any():
            self._first = self._first or frame
            self._measure(frame, when)
        with journal.timed("write"):
            entries = class_entries(frame.model, frame.counts, self._exclude, self._request.labelling)
            self._write("frame_table", FRAME_COLUMNS, frame_rows(when, entries))
            for kind, add in self._videos.items():
                add(VIDEO_KINDS[kind](frame))
        for stage, seconds in frame.timings.items():
            journal.add(stage, seconds)
        journal.notices[:] = list(dict.fromkeys(journal.notices + frame.notices))[:_MOST_NOTICES]

    def _measure(self, frame: Frame, when: tuple[Any, ...]) -> None:
        task, pixels = self._task, frame.posterior.pixels
        if not (measurer := survey_for(task, self._request, frame.model, pixels.shape, pixels.placement)):
            return
        from segment.reports.measure_files import rows_of

        with task.journal.timed("measuring"):
            excluded = excluded_ids(frame.model, self._exclude)
            try:
                measures = measurer.of_whole(frame.labels, pixels, task.workers, excluded)
            except InvalidValue as error:  # such as a black frame, which shows no reference
                task.journal.notices.append(f"some frames are not measured: {error}")
                return
            for kind, found in (("object_table", measures.objects), ("zone_table", measures.zones)):
                if found is not None:
                    rows = ((*when, *row) for batch in rows_of(found.table) for row in batch)
                    self._write(kind, [*FRAME_COLUMNS[: len(when)], *found.table], rows)

    def _write(self, kind: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        if file := self._tables.get(kind):
            file.write(table_bytes(rows if file.tell() else chain([columns], rows)))


def _timed(frames: Iterator[tuple[float, Any]], task: Task) -> Iterator[tuple[float, Any]]:
    while True:
        with task.journal.timed("read"):
            frame = next(frames, None)
        if frame is None:
            return
        yield frame
