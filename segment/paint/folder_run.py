"""Running the whole folder from the page, and the command that does the same."""

import os
import shlex
import subprocess
import threading
from contextlib import suppress
from typing import Any

from segment.api.on_files import segment_files
from segment.base.errors import InvalidValue, SegmentError
from segment.base.settings import Labelling, Measuring, Reading, options_of
from segment.model.color_model import ColorModel
from segment.paint.adviser import Adviser
from segment.paint.drawn_files import write_drawn
from segment.paint.project import Project, unused
from segment.paint.studio import Studio
from segment.reports.summary import Summary, digest
from segment.reports.text import printable
from segment.run.commands.segmenting import SegmentJob
from segment.run.folder.cards import change_in_source
from segment.run.folder.ledger import Ledger
from segment.run.folder.records import Record
from segment.run.inputs import PAINT_FOLDERS
from segment.run.scheduling import Watcher, reason
from segment.run.task import Interrupted
from segment.run.validation import checked_request

_OPTIONS = {*options_of(Reading, Labelling, Measuring), "exclude_class", "mask", "save"} - {
    "channel_order",
    "channel_axis",
}
_REPEATABLE = ("exclude_class", "ignore", "where")


def checked_options(options: dict[str, Any], model: ColorModel) -> dict[str, Any]:
    """The options in the form that a command line gives them. It refuses those that have no such form, or are wrong."""
    if unknown := sorted(options.keys() - _OPTIONS):
        raise InvalidValue(f"{unknown[0]} is not an option of the page's run")
    for name, value in options.items():
        if not all(isinstance(item, str | int | float) for item in _items(name, value)):
            raise InvalidValue(f"{name} must be text or a number")
    options = {name: _as_parsed(name, value) for name, value in options.items() if _items(name, value)}
    request = checked_request({**options, "model": model})
    SegmentJob.asked(
        request, model, None, options.get("save", ()), exclude_class=options.get("exclude_class", ())
    )
    return options


def command_of(project: Project) -> str:
    """To be given in the folder in which ``segment paint`` was started."""
    words = ["segment", "run", project.photos, "--model", str(project.model), "-o", str(project.results)]
    for name, value in project.options.items():
        flag = f"--{name.replace('_', '-')}"
        for item in _items(name, value):
            words += [flag] * item if isinstance(item, bool) else [flag, str(item)]
    return printable(subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words))


def _items(name: str, value: Any) -> list[Any]:
    """What follows the option's flag, each time that it is given."""
    if name == "objects" and isinstance(value, list):
        kinds = value if any(isinstance(kind, list) for kind in value) else [value]
        return ["+".join(map(str, kind)) if isinstance(kind, list) else kind for kind in kinds]
    return value if name in _REPEATABLE and isinstance(value, list) else [value]


def _as_parsed(name: str, value: Any) -> Any:
    """An output folder tells options apart by their form, so the page and its command must agree in that."""
    items = _items(name, value)
    if name == "objects" and len(items) > 1:
        return [[kind] for kind in items]
    return items if name in _REPEATABLE else items[0]


class FolderRun(Watcher):
    """A run with the model and the options of the moment at which it starts."""

    def __init__(self, studio: Studio, adviser: Adviser) -> None:
        super().__init__()
        self._studio, self._project, self._adviser = studio, studio.project, adviser
        with studio.lock:
            self._model, self._images = studio.trained.required_model(), studio.images
            self._options, self._choices = self._project.options, self._project.stored.choices
            studio.save_model()  # the command reads it
        self._is_stopped = self.is_whole = False
        self._state: dict[str, Any] = {"done": 0, "files": 0, "failed": 0, "error": None}
        self.thread = threading.Thread(target=self._run)
        self.thread.start()

    def state(self) -> dict[str, Any]:
        return {"isRunning": self.thread.is_alive()} | self._state

    def is_current(self) -> bool:
        is_alike = self._model is self._studio.trained.model and self._images is self._studio.images
        return is_alike and self._choices == self._project.stored.choices and not self._is_stopped

    def stop(self) -> None:
        self._is_stopped = not self.is_whole
        self.stopping.set()
        self.thread.join()

    def begin(self, activity: str, files: int) -> None:
        self._state["files"] = files

    def _count(self, summary: Summary) -> None:
        self._state["done"] += 1
        self._state["failed"] += bool(summary.error)
        self._checkpoint()

    def _checkpoint(self) -> None:
        self._adviser.hold_back()
        if self._is_stopped:
            raise Interrupted

    def _run(self) -> None:
        try:
            write_drawn(self._project, self._images.values(), self._checkpoint)
            options = checked_options(self._options, self._model)
            self._choose_folder()
            try:
                photos, results = self._project.photos, self._project.results
                segment_files(
                    photos, results, model=self._model, watcher=self, on_image=self._count, **options
                )
            finally:
                with suppress(SegmentError):  # without the mark, the next run takes a new folder
                    self._project.save(results_mark=_mark(self._records()))
            self.is_whole = True
        except Interrupted:
            self._state["error"] = "Stopped. Running again goes on from here."
        except Exception as error:
            self._state["error"] = printable(reason(error))

    def _choose_folder(self) -> None:
        """Results of another command, or of photographs that have gone, stay; the run then takes a new folder."""
        project, names = self._project, {image.name for image in self._images.values()}
        records = self._records()
        has_others = any(
            each.summary and (each.name not in names or change_in_source(each)) for each in records
        )
        if has_others or (records and _mark(records) != project.stored.results_mark):
            earlier = project.results
            project.save(results=unused(project.folder / PAINT_FOLDERS[1]).name)
            project.notices.append(f"The results in {earlier} are kept. New ones go to {project.results}.")

    def _records(self) -> list[Record]:
        ledger = Ledger(self._project.results, SegmentJob.command)
        with suppress(OSError):
            return list(ledger.records(ledger.names(())))
        return []


def _mark(records: list[Record]) -> str:
    """A digest of a folder's records. It changes with any run that does more than skip the images."""
    return digest([[record.name, record.settings, sorted(record.files)] for record in records])
