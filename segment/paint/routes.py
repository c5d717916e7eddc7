"""What the page may ask. Images go by their place in the list, so no request can name another file."""

import json
import threading
from pathlib import Path
from typing import Any

import numpy as np
from flask import Blueprint, Response, request, send_from_directory

from segment.base.errors import InvalidValue
from segment.base.workers import Workers
from segment.color.outlines import distinct_color
from segment.model.color_model import ColorModel
from segment.paint.adviser import Adviser
from segment.paint.brush import stroke
from segment.paint.folder_run import FolderRun, command_of
from segment.paint.photograph import Photograph, ScreenWindow, Shade, View
from segment.paint.project import UNPAINTED
from segment.paint.studio import CancellableWorkers, Outdated, Studio
from segment.reports.gallery import PAGE_FILES
from segment.reports.text import printable

_OWN_FILES = Path(__file__).with_name("page")
_WIDEST_BRUSH = 10_000
_LONGEST_STROKE = 10.0  # seconds for which a pen that is down holds back other work


def _field(name: str, *kinds: type) -> Any:
    body = request.get_json()
    if not isinstance(body, dict) or type(body.get(name)) not in kinds:
        raise InvalidValue(f"the request lacks a proper {name}")
    return body.get(name)


def _window(photo: Photograph, numbers: list[Any]) -> ScreenWindow:
    if len(numbers) != len(ScreenWindow._fields) or any(type(number) is not int for number in numbers):
        raise InvalidValue("a window is six whole numbers")
    return photo.window(numbers)


class Routes:
    def __init__(self, studio: Studio) -> None:
        self._studio, self._project, self.adviser = studio, studio.project, Adviser(studio)
        self._places = {image.name: place for place, image in enumerate(studio.images)}
        self._run: FolderRun | None = None
        self._starting = threading.Lock()

    def blueprint(self) -> Blueprint:
        routes = Blueprint("paint", __name__)
        routes.get("/", defaults={"name": "paint.html"})(self.page_file)
        routes.get("/paint/page/<name>", endpoint="own_file")(self.page_file)
        routes.get("/reports/page/<name>")(self.shared_file)
        routes.get("/results/<path:name>")(self.result_file)
        routes.get("/images")(self.images)
        routes.get("/state")(self.state)
        routes.get("/images/<int:place>")(self.size)
        routes.get("/images/<int:place>/photo")(self.photo)
        for action in (self.prepare, self.view, self.stroke, self.undo, self.cutout):
            routes.post(f"/images/<int:place>/{action.__name__}")(action)
        for general in (self.classes, self.run, self.stop):
            routes.post(f"/{general.__name__}")(general)
        return routes

    def close(self) -> None:
        self.adviser.closed.set()
        self.stop()
        with self._studio.lock:  # a stroke that is being saved
            pass

    def page_file(self, name: str) -> Response:
        return send_from_directory(_OWN_FILES, name)

    def shared_file(self, name: str) -> Response:
        return send_from_directory(PAGE_FILES, name)

    def result_file(self, name: str) -> Response:
        results = self._project.results.resolve()
        is_own = (
            not name.startswith(".")
            and "\0" not in name
            and (results / name).resolve().is_relative_to(results)
        )
        return send_from_directory(results, name if is_own else "")

    def images(self) -> list[str]:
        return [printable(image.name) for image in self._studio.images]

    def state(self) -> dict[str, Any]:
        studio, trained = self._studio, self._studio.trained
        return {
            "version": trained.version,
            "isResumed": studio.resumed.is_set(),
            "hasModel": trained.model is not None,
            "classes": [
                {"name": name, "color": distinct_color(label), "isPainted": label in trained.classes}
                for label, name in enumerate(self._project.names)
            ],
            "painted": [self._places[name] for name in trained.painted],
            "problems": [printable(problem) for problem in studio.problems],
            "advice": self.adviser.advice(),
            "run": self._run and self._run.state(),
            "command": command_of(self._project),
        }

    def size(self, place: int) -> list[int]:
        return list(self._photograph(place).shape[::-1])

    def photo(self, place: int) -> Response:
        photo = self._photograph(place)
        data, kind = photo.picture(_window(photo, request.args.getlist("window", int)))
        return Response(data, mimetype=kind)

    def prepare(self, place: int) -> dict[str, Any]:
        photo = self._photograph(place)
        if _field("isDrawing", bool):
            self.adviser.hold_back(_LONGEST_STROKE)
        photo.prepare(_window(photo, _field("window", list)))
        return {}

    def view(self, place: int) -> Response:
        photo = self._photograph(place)
        try:
            return self._shown(photo, *self._sight(photo))
        except Outdated:
            return Response(status=204)

    def stroke(self, place: int) -> Response:
        photo, width, label = self._photograph(place), _field("width", int), _field("label", int, type(None))
        sight, given = self._sight(photo), _field("points", list)
        if (
            not given
            or len(given) % 2
            or any(type(at) not in (int, float) or not abs(at) < 1e15 for at in given)
        ):
            raise InvalidValue("a stroke is a list of x and y in turn")
        if not 0 < width <= _WIDEST_BRUSH or label not in (None, *range(len(self._project.names))):
            raise InvalidValue("there is no such brush")
        points, paint = np.array(given, np.float64).reshape(-1, 2), UNPAINTED if label is None else label
        change = self._studio.change(photo, lambda strokes: stroke(strokes, points, width, paint))
        return self._shown(photo, *sight, change=change)

    def undo(self, place: int) -> Response:
        photo = self._photograph(place)
        return self._shown(
            photo, *self._sight(photo), change=self._studio.take_back(photo, _field("change", int))
        )

    def classes(self) -> dict[str, Any]:
        self._studio.name_class(_field("label", int, type(None)), _field("name", str, type(None)))
        return self.state()

    def cutout(self, place: int) -> dict[str, str]:
        photo, model, label = self._photograph(place), self._model(), _field("label", int)
        if not 0 <= label < len(model.names):
            raise InvalidValue("there is no such class")
        path = self._project.cutouts / f"{photo.name}.{label}.png"
        self._project.write(path, photo.cutout(model, label, Workers()))
        return {"path": printable(str(path))}

    def run(self) -> dict[str, Any]:
        with self._starting:
            if not (self._run and self._run.thread.is_alive()):
                self._run = FolderRun(self._project, self._model(), self.adviser)
        return self.state()

    def stop(self) -> dict[str, Any]:
        if self._run:
            self._run.stop()
        return self.state()

    def _photograph(self, place: int) -> Photograph:
        self.adviser.hold_back()
        return self._studio.photograph(place)

    def _model(self) -> ColorModel:
        if (model := self._studio.trained.model) is None:
            raise InvalidValue("paint at least two classes first")
        return model

    def _sight(self, photo: Photograph) -> tuple[ScreenWindow, Shade]:
        shade = _field("shade", int, str, type(None))
        if shade not in (None, "doubt", *range(len(self._project.names))):
            raise InvalidValue("there is no such view")
        return _window(photo, _field("window", list)), shade

    def _shown(
        self,
        photo: Photograph,
        window: ScreenWindow,
        shade: Shade,
        change: int | None = None,
    ) -> Response:
        """A line of JSON; the strokes, a byte for each point of the window; then the planes of the view.

        A change is answered with a draft, and the page asks for the exact view once the pen rests.
        """
        studio, trained, view = self._studio, self._studio.trained, None
        if trained.model and change is None:
            view = photo.exact(
                trained.model, window, shade, CancellableWorkers(lambda: studio.require_current(trained))
            )
        elif trained.model:
            view = photo.draft(trained.model, window, shade, Workers())
        header = {
            "state": self.state(),
            "version": trained.version,
            "change": change,
            "window": window,
            "found": view and {"window": view.window, "shares": _shares(view, len(self._project.names))},
        }
        planes = [studio.strokes(photo, window), *(view.planes if view else [])]
        self.adviser.hold_back()
        data = [json.dumps(header).encode(), b"\n", *(plane.tobytes() for plane in planes)]
        return Response(b"".join(data), mimetype="application/octet-stream")


def _shares(view: View, classes: int) -> list[float]:
    return list(view.counts[:classes] / max(1, view.counts[:classes].sum()))
