"""The Check step of painting: the Check page, for the model and the options of the moment at which it opens."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import Any

from segment.paint.adviser import Adviser
from segment.paint.check_routes import CheckRoutes
from segment.paint.drawn_files import write_drawn
from segment.paint.folder_run import checked_options
from segment.paint.messages import field
from segment.paint.project import move, unused
from segment.paint.steps import Step
from segment.paint.studio import Studio
from segment.reports.text import printable
from segment.run.check_points import POINTS
from segment.run.commands.check import CHECK_FILES, CheckFolder, OtherSample, Subject
from segment.run.scheduling import Schedule, Watcher
from segment.run.task import Interrupted

_PATIENCE = 0.3  # seconds for which a request waits, before it answers with the progress


class _Progress(Watcher):
    def __init__(self, adviser: Adviser) -> None:
        super().__init__()
        self._adviser, self.done = adviser, 0

    def finished(self, name: str, error: str | None, notices: list[str]) -> None:
        self.done += 1
        self._adviser.hold_back()
        if self._adviser.closed.is_set():
            raise Interrupted


class CheckStep(CheckRoutes, Step):
    def __init__(self, studio: Studio, adviser: Adviser, steps: list[Step]) -> None:
        Step.__init__(self, studio, adviser, steps)
        CheckRoutes.__init__(self)
        self._drawing: tuple[Future[None], _Progress] | None = None
        self._thread, self._starting = ThreadPoolExecutor(1), threading.Lock()

    def begin(self) -> dict[str, Any]:
        with self._starting:
            if self._drawing is None:
                progress = _Progress(self.adviser)
                is_afresh = bool(field("isAfresh", bool, type(None)))
                self._drawing = self._thread.submit(self._draw, progress, is_afresh), progress
            drawing, progress = self._drawing
            if wait([drawing], _PATIENCE).not_done:
                return {"progress": f"Labelling image {progress.done + 1} of {len(self.studio.images)}…"}
            self._drawing = None
        if isinstance(error := drawing.exception(), OtherSample):
            return {"isPainting": True, "refusal": f"The check cannot go on: {printable(str(error))}."}
        drawing.result()
        return {"isPainting": True, **super().begin()}

    def _draw(self, progress: _Progress, is_afresh: bool) -> None:
        self.studio.rescan()
        folder, trained = self.project.folder, self.studio.trained
        model = trained.required_model()
        write_drawn(self.project, self.studio.images.values())
        options = checked_options(self.project.options, model)
        subject = Subject.asked(self.project.photos, model, options, options.get("exclude_class", ()))
        subject = replace(subject, keys=[each.key for each in trained.classes])
        if is_afresh:
            aside = unused(folder / "earlier-check")
            for path in (folder / name for name in CHECK_FILES):
                if path.exists():
                    move(path, aside / path.name)
        self.use(
            CheckFolder(folder, subject, POINTS.default, Schedule(watcher=progress)), self.project.results
        )
