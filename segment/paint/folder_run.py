"""Running the whole folder from the page."""

import os
import shlex
import subprocess
import threading
from typing import Any

from segment.api.on_files import segment_files
from segment.model.color_model import ColorModel
from segment.paint.adviser import Adviser
from segment.paint.project import Project
from segment.reports.summary import Summary
from segment.reports.text import printable
from segment.run.scheduling import Watcher, reason
from segment.run.task import Interrupted


def command_of(project: Project) -> str:
    """The command that does the same, from the folder in which ``segment paint`` was started."""
    words = ["segment", "run", project.photos, "--model", str(project.model), "-o", str(project.results)]
    return printable(subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words))


class FolderRun(Watcher):
    def __init__(self, project: Project, model: ColorModel, adviser: Adviser) -> None:
        super().__init__()
        self._adviser, self._is_stopped = adviser, False
        self._state: dict[str, Any] = {"done": 0, "files": 0, "failed": 0, "error": None}
        self.thread = threading.Thread(target=self._run, args=(project, model))
        self.thread.start()

    def state(self) -> dict[str, Any]:
        return {"isRunning": self.thread.is_alive()} | self._state

    def stop(self) -> None:
        self._is_stopped = True
        self.stopping.set()
        self.thread.join()

    def begin(self, activity: str, files: int) -> None:
        self._state["files"] = files

    def _count(self, summary: Summary) -> None:
        self._state["done"] += 1
        self._state["failed"] += bool(summary.error)
        self._adviser.hold_back()
        if self._is_stopped:
            raise Interrupted

    def _run(self, project: Project, model: ColorModel) -> None:
        try:
            segment_files(project.photos, project.results, model=model, watcher=self, on_image=self._count)
        except Interrupted:
            self._state["error"] = "Stopped. Running again goes on from here."
        except Exception as error:
            self._state["error"] = printable(reason(error))
