"""Getting the results: the run's options, the run, its files, and cut-outs."""

import re
import threading
from typing import Any
from urllib.parse import quote

from flask import Blueprint, Response

from segment.base.errors import InvalidValue
from segment.base.workers import Workers
from segment.paint.adviser import Adviser
from segment.paint.folder_run import FolderRun, checked_options, command_of
from segment.paint.messages import field
from segment.paint.named_classes import NAMING, naming
from segment.paint.page_files import file_below, result_file
from segment.paint.project import id_of_key
from segment.paint.steps import Step
from segment.paint.studio import Studio
from segment.reports.text import printable
from segment.run.folder.ledger import GALLERY

_NOT_IN_FILE_NAMES = re.compile(r'[\\/:*?"<>|%]')


class ResultsStep(Step):
    def __init__(self, studio: Studio, adviser: Adviser, steps: list[Step]) -> None:
        super().__init__(studio, adviser, steps)
        self._run: FolderRun | None = None
        self._starting = threading.Lock()

    def add_routes(self, routes: Blueprint) -> None:
        routes.get("/results/<path:name>")(self.result_file)
        routes.get("/cutouts/<path:name>")(self.cutout_file)
        routes.post("/images/<int:place>/cutout")(self.cutout)
        for action in (self.options, self.run, self.stop):
            routes.post(f"/{action.__name__}")(action)

    def own_state(self) -> dict[str, Any]:
        results, run = self.project.results, self._run
        tables = sorted(path.name for path in results.glob("*.csv") if path.name != "timings.csv")
        return {
            "options": self.project.stored.options,
            "command": command_of(self.project),
            "run": run and run.state(),
            "results": {
                "hasGallery": (results / GALLERY).exists(),
                "tables": tables,
                "isCurrent": bool(run and run.is_whole and run.is_current()),
            },
        }

    def close(self) -> None:
        if self._run:
            self._run.stop()

    def result_file(self, name: str) -> Response:
        return result_file(self.project.results, name, "painting")

    def cutout_file(self, name: str) -> Response:
        return file_below(self.project.cutouts, name)

    def cutout(self, place: int) -> dict[str, str]:
        photo, trained = self.photograph(place), self.studio.trained
        model, label = trained.required_model(), id_of_key(field("label", int), trained.classes)
        of_class = _NOT_IN_FILE_NAMES.sub(lambda found: f"%{ord(found[0]):02X}", model.names[label])
        name = f"{photo.name}.{of_class}.png"
        strokes = self.studio.strokes(photo, photo.whole, trained)
        self.project.write_own(self.project.cutouts / name, photo.cutout(model, label, strokes, Workers()))
        return {
            "path": printable(str(self.project.cutouts / name)),
            "address": f"cutouts/{quote(name, errors='replace')}",
        }

    def options(self) -> dict[str, Any]:
        """Change the options that are given. Null takes one out. ``kinds`` has those that name classes, by key."""
        project, given = self.project, field("kinds", dict, type(None)) or {}
        with self.studio.lock, project.lock:
            both = project.stored.options | field("options", dict)
            options = {name: value for name, value in both.items() if value is not None}
            try:
                kinds = {
                    option: [
                        [id_of_key(key, project.stored.classes) for key in kind] for kind in given[option]
                    ]
                    for option in NAMING
                    if option in given
                }
            except TypeError:
                raise InvalidValue("the request lacks proper kinds") from None
            options = naming(options, kinds, project.names)
            project.save(options=checked_options(options, self.studio.trained.required_model()))
        return self.state()

    def run(self) -> dict[str, Any]:
        self.studio.rescan()
        with self._starting:
            if not (self._run and self._run.thread.is_alive() and self._run.is_current()):
                self.close()
                self._run = FolderRun(self.studio, self.adviser)
        return self.state()

    def stop(self) -> dict[str, Any]:
        self.close()
        return self.state()
