"""The Measure step: the drawings, and the open photograph's figures under the run's own options."""

import math
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, cast

from flask import Blueprint, Response

from segment.base.errors import InvalidValue, SegmentError
from segment.base.journal import Journal
from segment.base.request import Request
from segment.base.settings import DEFAULT_KINDS, Labelling, Reading
from segment.model.segmentation import Segmentation
from segment.paint.adviser import Adviser
from segment.paint.drawings import ROLES, Drawing, Role, Shape, drawing_for, with_drawing
from segment.paint.drawn_files import Canvas, canvas_of, write_files
from segment.paint.messages import field, with_planes
from segment.paint.named_classes import kinds_in
from segment.paint.photograph import MOST_SHOWN, Photograph
from segment.paint.steps import Step
from segment.paint.studio import CancellableWorkers, Outdated, Studio, TrainedState
from segment.reports.text import printable
from segment.run.folder.fingerprints import fingerprint
from segment.run.runner import segment_source
from segment.run.scheduling import reason
from segment.run.sources.source import WholeImage
from segment.run.task import Task
from segment.run.validation import checked_request

if TYPE_CHECKING:
    from segment.paint.measured import Measured

_SIZES_SAMPLED = 30  # images read to warn that one pixel size may not suit all; each must be decoded
_FARTHEST = 1e9  # in pixels; a click may lie beside the photograph
_UNDRAWN = {
    "mask": "it has no area to count; draw one, or tick “This photograph has its own” to count all of it",
    "zones": "it has no zones; draw some, or tick “This photograph has its own” to make it one zone",
}


class MeasureStep(Step):
    def __init__(self, studio: Studio, adviser: Adviser, steps: list[Step]) -> None:
        super().__init__(studio, adviser, steps)
        self._labelled: tuple[Any, Segmentation] | None = None  # each with what it was made from
        self._measured: tuple[Any, Measured] | None = None
        self._measuring = threading.Lock()
        self._open_in: dict[str, int] = {}  # each tab's image
        self._surveyed: Any = None
        self._survey: dict[str, Any] = {}
        self._surveyor = ThreadPoolExecutor(1)

    def add_routes(self, routes: Blueprint) -> None:
        routes.get("/images/<int:place>/drawings")(self.drawings)
        for action in (self.draw, self.measured, self.rows):
            routes.post(f"/images/<int:place>/{action.__name__}")(action)

    def own_state(self) -> dict[str, Any]:
        """Asking for the state also starts a new survey of the folder, if one is due."""
        stored, wanted = self.project.stored, self._to_survey()
        if wanted != self._surveyed and not self.adviser.closed.is_set():
            self._surveyed = wanted
            self._surveyor.submit(self._survey_folder, wanted)
        kinds = kinds_in(stored.options, [each.name for each in stored.classes])
        return {
            "choices": stored.choices,
            "kinds": {
                option: [[stored.classes[label].key for label in kind] for kind in some]
                for option, some in kinds.items()
            },
            "drawn": self.project.drawn_roles,
            "survey": self._survey,
            "withLabels": ",".join([*DEFAULT_KINDS, "labels"]),
        }

    def close(self) -> None:
        self._surveyor.shutdown()

    def drawings(self, place: int) -> dict[str, Any]:
        canvas, found = _canvas_of(self.photograph(place)), dict[str, Any]()
        for role in ROLES:
            drawing = drawing_for(self.project.stored.drawings, role, canvas.size, canvas.content)
            shapes = drawing.shapes_at(canvas.size) if drawing else []
            found[role] = {"shapes": list(map(asdict, shapes)), "isOwn": bool(drawing and drawing.content)}
        return found

    def draw(self, place: int) -> dict[str, Any]:
        """Without shapes, the photograph gives up its own drawing for that of the others, if they have one."""
        photo, role = self.photograph(place), cast(Role, field("role", str))
        if role not in ROLES:
            raise InvalidValue("there is no such drawing")
        canvas, given, is_own = _canvas_of(photo), field("shapes", list, type(None)), field("isOwn", bool)
        new = Drawing(
            role, canvas.size, tuple(map(Shape.checked, given or ())), canvas.content * is_own, photo.name
        )
        with self.project.lock:
            drawings, options = self.project.stored.drawings, self.project.stored.options
            if given is None:
                kept = (drawing_for(drawings, role, canvas.size, content) for content in ("", canvas.content))
                new = replace(next(filter(None, kept), new), content="")
            options = {name: value for name, value in options.items() if name != role or not new.shapes}
            self.project.save(drawings=with_drawing(drawings, new, canvas.content), options=options)
            write_files(self.project, photo.name, canvas)
        return self.state()

    def measured(self, place: int) -> Response:
        """As a view in the Paint step, without strokes. Its second plane has the objects' outlines."""
        self._open_in[tab := field("tab", str)] = place
        photo, trained, choices = self.photograph(place), self.studio.trained, self.project.stored.choices
        window, scale = photo.window(field("window", list)), _number("scale")
        zoom = min(scale, (MOST_SHOWN / window.width / window.height) ** 0.5)  # lines are as wide at any zoom
        shown = window._replace(columns=math.ceil(window.width * zoom), rows=math.ceil(window.height * zoom))
        header: dict[str, Any] = {"version": trained.version, "classes": list(map(vars, trained.classes))}
        try:
            found = self._measure(place, trained, choices, lambda: self._open_in[tab] == place)
            planes = [shown.of(found.labels), found.outlines(shown)]
            header |= {"found": {"window": shown}, "figures": found.figures()}
        except SegmentError as error:
            planes = []
            header |= {"found": None, "figures": {"error": printable(reason(error))}}
        return with_planes(header | {"state": self.state(), "choices": choices}, planes)

    def rows(self, place: int) -> dict[str, Any]:
        found = self._measure(place, self.studio.trained, self.project.stored.choices, lambda: True)
        return found.at(_number("x", -_FARTHEST), _number("y", -_FARTHEST), _number("reach"))

    def _measure(
        self, place: int, trained: TrainedState, choices: str, is_wanted: Callable[[], bool]
    ) -> "Measured":
        from segment.paint.measured import Measured  # the page opens sooner without the code that measures

        def checkpoint() -> None:
            self.studio.require_current(trained)
            if choices != self.project.stored.choices or not is_wanted():
                raise Outdated
            self.adviser.hold_back()

        with self._measuring:
            checkpoint()
            key = place, trained.version, choices
            if self._measured is None or self._measured[0] != key:
                photo, model, options = self.photograph(place), trained.required_model(), self.project.options
                for role, path in write_files(self.project, photo.name, _canvas_of(photo)).items():
                    if path is None:
                        raise InvalidValue(_UNDRAWN[role])
                    options[role] = path
                request = checked_request({**options, "model": model}).with_model(model)
                task = Task(self.studio.image(place), request, CancellableWorkers(checkpoint))
                result = self._label(photo, trained, replace(task, journal=Journal()))
                found = Measured(task, result, options.get("exclude_class", []))
                checkpoint()
                self._measured = key, found
            return self._measured[1]

    def _label(self, photo: Photograph, trained: TrainedState, task: Task) -> Segmentation:
        """The labels outlast a change of the measuring options. A mask changes the features near its edge."""
        request, model = task.request, trained.required_model()
        options, mask = request.values(Reading, Labelling), request.guides.mask
        if mask is None and options == Request().values(Reading, Labelling):
            return photo.result(model, task.workers)
        key = photo.file_fingerprint, trained.version, options, fingerprint(mask)
        if self._labelled is None or self._labelled[0] != key:
            self._labelled = self._measured = None  # their memory is needed
            result = segment_source(WholeImage(task), model)
            self._labelled = key, result
        return self._labelled[1]

    def _to_survey(self) -> tuple[int, tuple[Drawing, ...], bool]:
        """What the survey depends on."""
        stored = self.project.stored
        return self.studio.listing, stored.drawings, "pixel_size" in stored.options

    def _survey_folder(self, wanted: Any) -> None:
        """Write every image's files, so that the command that is shown works, and note those that the choices miss."""
        (_, drawings, has_pixel_size), roles = wanted, self.project.drawn_roles
        canvases, undrawn = dict[str, Canvas](), []
        images = list(self.studio.images.items()) if roles or has_pixel_size else []
        for place, image in images if roles else images[:: 1 + len(images) // _SIZES_SAMPLED]:
            self.adviser.wait_for_quiet()  # decoding the folder would take a core from the open image
            if self.adviser.closed.is_set() or wanted != self._to_survey():
                return
            if canvas := canvas_of(image):
                canvases[image.name] = canvas
            if None in write_files(self.project, image.name, canvas).values() and canvas:
                undrawn.append(place)
        own = {(each.role, each.content): each.drawn_on for each in drawings if each.content}
        contents = {canvas.content for canvas in canvases.values()}
        changed = {
            name
            for (role, content), name in own.items()
            if content not in contents and name in canvases and (role, canvases[name].content) not in own
        }
        self._survey = {
            "undrawn": undrawn,
            "changed": sorted(map(printable, changed)),
            "sizes": len({canvas.size for canvas in canvases.values()}),
        }


def _canvas_of(photo: Photograph) -> Canvas:
    return Canvas((photo.shape[1], photo.shape[0]), photo.pixels.placement, photo.file_fingerprint)


def _number(name: str, least: float = 0) -> float:
    if not least <= (value := field(name, int, float)) < _FARTHEST:
        raise InvalidValue(f"the request lacks a proper {name}")
    return float(value)
