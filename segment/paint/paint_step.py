"""The Paint step, and the page itself. Images go by their place, so no request can name another file.

In a request, a class is its key. In an answer's planes it is its id, the place in that answer's list of classes.
"""

from typing import Any

import numpy as np
from flask import Blueprint, Response, request

from segment.base.errors import InvalidValue
from segment.base.planes import Bytes
from segment.base.workers import Workers
from segment.paint.brush import UNPAINTED, Edit, stroke
from segment.paint.messages import field, with_planes
from segment.paint.page_files import page_file
from segment.paint.photograph import Photograph, ScreenWindow, Shade, View
from segment.paint.project import id_of_key
from segment.paint.steps import Step
from segment.paint.studio import CancellableWorkers, Outdated, TrainedState
from segment.reports.text import printable

_WIDEST_BRUSH = 10_000  # in the image's pixels
_LONGEST_STROKE = 10.0  # seconds for which a pen that is down holds back other work


class PaintStep(Step):
    def add_routes(self, routes: Blueprint) -> None:
        routes.app_errorhandler(Outdated)(lambda error: Response(status=204))  # the page then asks again
        routes.get("/", endpoint="page")(lambda: page_file("paint.html"))
        routes.get("/images")(self.images)
        routes.get("/state")(self.state)
        routes.get("/images/<int:place>")(self.size)
        routes.get("/images/<int:place>/photo")(self.photo)
        for action in (self.prepare, self.view, self.stroke, self.undo):
            routes.post(f"/images/<int:place>/{action.__name__}")(action)
        for change in (self.add, self.rename, self.remove, self.restore):
            routes.post(f"/classes/{change.__name__}")(change)

    def own_state(self) -> dict[str, Any]:
        studio, trained, places = self.studio, self.studio.trained, self.studio.places
        return {
            "version": trained.version,
            "listing": studio.listing,
            "isResumed": studio.resumed.is_set(),
            "hasModel": trained.model is not None,
            "classes": _classes(trained),
            "removed": [vars(each) for each in self.project.stored.removed],
            "painted": [places[name] for name in trained.painted if name in places],
            "problems": [printable(problem) for problem in studio.problems],
            "notices": [printable(notice) for notice in self.project.notices],
            "advice": self.adviser.advice(),
        }

    def close(self) -> None:
        with self.studio.lock:  # a stroke that is being saved
            pass

    def images(self) -> list[tuple[int, str]]:
        return [(place, printable(image.name)) for place, image in self.studio.images.items()]

    def size(self, place: int) -> list[int]:
        return list(self.photograph(place).shape[::-1])

    def photo(self, place: int) -> Response:
        photo = self.photograph(place)
        data, kind = photo.picture(photo.window(request.args.getlist("window", int)))
        return Response(data, mimetype=kind)

    def prepare(self, place: int) -> dict[str, Any]:
        photo = self.photograph(place)
        if field("isDrawing", bool):
            self.adviser.hold_back(_LONGEST_STROKE)
        photo.prepare(photo.window(field("window", list)))
        return {}

    def view(self, place: int) -> Response:
        photo = self.photograph(place)
        return self._shown(photo, *_wanted_view(photo))

    def stroke(self, place: int) -> Response:
        photo, width, key = self.photograph(place), field("width", int), field("label", int, type(None))
        wanted, given = _wanted_view(photo), field("points", list)
        are_numbers = all(type(at) in (int, float) and abs(at) < 1e15 for at in given)
        if not given or len(given) % 2 or not are_numbers:
            raise InvalidValue("a stroke is a list of x and y in turn")
        if not 0 < width <= _WIDEST_BRUSH:
            raise InvalidValue("there is no such brush")

        def paint(strokes: Bytes) -> Edit:
            label = UNPAINTED if key is None else id_of_key(key, self.project.stored.classes)
            return stroke(strokes, np.array(given, np.float64).reshape(-1, 2), width, label)

        return self._shown(photo, *wanted, change=self.studio.change(place, paint))

    def undo(self, place: int) -> Response:
        photo = self.photograph(place)
        return self._shown(
            photo, *_wanted_view(photo), change=self.studio.take_back(place, field("change", int))
        )

    def add(self) -> dict[str, Any]:
        self.studio.name_classes(self.project.add_class)
        return self.state()

    def rename(self) -> dict[str, Any]:
        self.studio.name_classes(lambda: self.project.rename_class(field("label", int), field("name", str)))
        return self.state()

    def remove(self) -> dict[str, Any]:
        self.studio.move_class(field("label", int), is_removed=True)
        return self.state()

    def restore(self) -> dict[str, Any]:
        self.studio.move_class(field("label", int), is_removed=False)
        return self.state()

    def _shown(
        self, photo: Photograph, window: ScreenWindow, shade: Shade, change: int | None = None
    ) -> Response:
        """The strokes in the window, and then the planes of the view.

        A change is answered with a draft, and the page asks for the exact view once the pen rests.
        """
        studio, trained, view = self.studio, self.studio.trained, None
        if isinstance(shade, int):  # another tab may have removed that class, which must not fail a stroke
            shade = next((label for label, each in enumerate(trained.classes) if each.key == shade), None)
        if trained.model and change is None:
            view = photo.exact(
                trained.model, window, shade, CancellableWorkers(lambda: studio.require_current(trained))
            )
        elif trained.model:
            view = photo.draft(trained.model, window, shade, Workers())
        header = {
            "state": self.state(),
            "version": trained.version,
            "classes": _classes(trained),
            "change": change,
            "window": window,
            "found": view and {"window": view.window, "shares": _shares(view, len(trained.classes))},
        }
        planes = [studio.strokes(photo, window, trained), *(view.planes if view else [])]
        self.adviser.hold_back()
        return with_planes(header, planes)


def _wanted_view(photo: Photograph) -> tuple[ScreenWindow, Shade]:
    shade = field("shade", int, str, type(None))
    if isinstance(shade, str) and shade != "doubt":
        raise InvalidValue("there is no such view")
    return photo.window(field("window", list)), shade


def _classes(trained: TrainedState) -> list[dict[str, Any]]:
    return [
        {**vars(each), "isPainted": label in trained.painted_ids}
        for label, each in enumerate(trained.classes)
    ]


def _shares(view: View, classes: int) -> list[float]:
    return list(view.counts[:classes] / max(1, view.counts[:classes].sum()))
