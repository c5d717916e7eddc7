"""The Check page, for ``segment check`` and as a step of painting. No answer tells it the model's label of a point."""

import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from flask import Blueprint, Response

from segment.base.class_names import is_numbered
from segment.base.errors import InvalidValue, SegmentError
from segment.paint.close_ups import CloseUp, CloseUps
from segment.paint.messages import field
from segment.paint.page_files import file_below, page_file, result_file
from segment.reports.check_files import methods_sentence, share_in_words
from segment.reports.text import printable
from segment.run.check_points import POINTS
from segment.run.commands.check import CHECK_FILES, UNKNOWN, CheckFolder
from segment.run.folder.ledger import GALLERY


class CheckRoutes:
    """They serve one folder's check at a time. ``results`` is the folder of the gallery."""

    def __init__(self) -> None:
        self._open: tuple[CheckFolder, CloseUps, Path] | None = None
        self._lock = threading.Lock()

    def use(self, kept: CheckFolder, results: Path) -> None:
        close_ups, answers = CloseUps(kept.subject, kept.check.design), kept.answers()
        close_ups.prepare(min([*answers, ""].index(""), len(answers) - 1))
        earlier, self._open = self._open, (kept, close_ups, results)
        if earlier:
            earlier[1].close()

    def add_routes(self, routes: Blueprint) -> None:
        routes.get("/check", endpoint="page")(lambda: page_file("check.html"))
        routes.get("/check/points/<int:point>")(self.point)
        routes.get("/check/files/<name>")(self.file)
        for action in (self.begin, self.answer, self.more, self.publish):
            routes.post(f"/check/{action.__name__}")(action)

    def close(self) -> None:
        if self._open:
            self._open[1].close()
            self._try_to_publish()

    def begin(self) -> dict[str, Any]:
        kept = self._opened()[0]
        return _state(kept, kept.answers())

    def point(self, point: int) -> CloseUp:
        kept, close_ups, _ = self._opened()
        if point >= len(kept.check.labels):
            raise InvalidValue("there is no such point")
        design = kept.check.design
        return close_ups.of(point) | {"file": printable(kept.check.images[design.image[point]])}

    def answer(self) -> dict[str, Any]:
        """The page says which pixel and class it showed, in case another tab has changed the check since."""
        kept, point, name = self._opened()[0], field("point", int), field("name", str, type(None))
        design, names = kept.check.design, {printable(name): name for name in kept.check.names}
        if not 0 <= point < len(design.x) or field("at", list) != [design.x[point], design.y[point]]:
            raise InvalidValue("the points have changed; load the page again")
        answers = kept.answer(point, UNKNOWN if name is None else names.get(name, ""))
        if all(answers):
            self._try_to_publish()
        return _state(kept, answers)

    def more(self) -> dict[str, Any]:
        kept = self._opened()[0]
        kept.ask_more(POINTS.default // 2)
        return _state(kept, kept.answers())

    def publish(self) -> dict[str, str]:
        kept, _, results = self._opened()
        with self._lock:
            kept.show_in_gallery(results)
        return {"address": f"results/{GALLERY}"}

    def file(self, name: str) -> Response:
        return file_below(self._opened()[0].folder, name if name in CHECK_FILES else "")

    def _try_to_publish(self) -> None:
        with suppress(SegmentError):  # The gallery may be busy or edited; the next run then shows the result.
            self.publish()

    def _opened(self) -> tuple[CheckFolder, CloseUps, Path]:
        if self._open is None:
            raise InvalidValue("the check has not begun; load the page again")
        return self._open


class CheckAlone(CheckRoutes):
    """All that ``segment check`` serves."""

    def __init__(self, kept: CheckFolder) -> None:
        super().__init__()
        self.use(kept, kept.folder)

    def add_routes(self, routes: Blueprint) -> None:
        super().add_routes(routes)
        routes.get("/", endpoint="start")(lambda: page_file("check.html"))
        routes.get("/results/<path:name>")(self.result)

    def result(self, name: str) -> Response:
        return result_file(self._opened()[2], name, "checking")


def _state(kept: CheckFolder, answers: list[str]) -> dict[str, Any]:
    model = kept.subject.model
    estimate, choices = kept.estimate(answers), [*model.names, UNKNOWN]
    return {
        # A class's colour would sway the answer, but a numbered class is known by nothing else.
        "classes": [
            {"name": printable(name), "color": color if is_numbered(name) else None}
            for name, color in zip(model.names, model.colors, strict=True)
        ],
        "answers": [choices.index(answer) if answer else None for answer in answers],
        "hasMore": len(answers) < len(kept.check.labels),
        "shares": [
            {
                "name": printable(estimate.names[label]),
                "words": share_in_words(estimate, label),
                "ends": [estimate.low[label], estimate.high[label]],
            }
            for label in estimate.kept
        ],
        "sentence": methods_sentence(estimate) if estimate.points else "",
    }
