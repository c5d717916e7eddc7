"""The job of ``segment check``: a folder's points and their answers, kept in files, and the result."""

import csv
import io
import json
import os
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from segment.base.class_names import is_numbered
from segment.base.errors import InvalidValue, SegmentError
from segment.base.request import Request
from segment.base.settings import Reading
from segment.base.wording import listing
from segment.check.design import Design
from segment.check.point_check import Check, Estimate
from segment.io.atomic import replacing, write_text
from segment.io.spreadsheets import delimiter_of
from segment.model.color_model import ColorModel
from segment.reports import check_files
from segment.reports.summary import digest, model_id
from segment.reports.tables import table_bytes
from segment.run.check_points import draw_check, excluded_by, relabelled, survey_images
from segment.run.folder.fingerprints import fingerprint
from segment.run.folder.gallery_check import show_in_gallery
from segment.run.inputs import Input, find_inputs
from segment.run.jobs import describe, described
from segment.run.scheduling import Schedule
from segment.run.validation import checked_request

CHECK_FILES = DESIGN, ANSWERS, TABLE, PLOT = "points.json", "points.csv", "checked.csv", "checked.svg"
UNKNOWN = "cannot tell"
_FORMAT = 1
_LEAST_DRAWN = 1000  # so that more points can be asked later, from the same design


class OtherSample(SegmentError):
    """The folder's answers are not about these images or classes."""


@dataclass(frozen=True)
class Subject:
    """What is checked. A class keeps its key when it is renamed."""

    model: ColorModel
    images: list[Input]
    request: Request
    exclude: Sequence[str | int] = ()
    keys: Sequence[Any] = ()

    @classmethod
    def asked(
        cls, inputs: Any, model: ColorModel, options: dict[str, Any], exclude: Sequence[str | int]
    ) -> "Subject":
        request = checked_request(options | {"model": model}).with_model(model)
        return cls(model, find_inputs(inputs, request.guides.mask), request, exclude)

    def class_keys(self) -> list[Any]:
        """The numbered classes of a fit mean nothing in another model."""
        names, own = self.model.names, model_id(self.model)
        return [*self.keys] or [f"{name} of {own}" if is_numbered(name) else name for name in names]

    def population(self) -> dict[str, Any]:
        """Whatever decides which pixels the points were drawn from, under the words for it in a message."""

        def content(given: Any) -> Any:
            return fingerprint(given) or describe(given)

        masks = [content(image.companion("mask", self.request.guides.mask)) for image in self.images]
        chosen = {name: value for name, value in described(self.request, Reading).items() if value}
        return {
            "images": digest([[image.name, content(image.path)] for image in self.images]),
            "masks": digest(masks),
            "reading options": chosen,
            "classes": sorted(self.class_keys()),
        }

    def labelling(self) -> str:
        return digest([self.model.document(), vars(self.request.labelling)])


class CheckFolder:
    """``points.csv`` is the one copy of the answers. It is read before each change, so a user may edit it too."""

    def __init__(self, folder: Path, subject: Subject, points: int, schedule: Schedule) -> None:
        """Goes on from the folder's answers, if it has any; otherwise draws new points."""
        self.folder, self.subject, self._lock = folder, subject, threading.RLock()
        excluded = excluded_by(subject.model, subject.exclude)
        population, stored, rows = json.loads(json.dumps(subject.population())), self._stored(), self._rows()
        if any(row["answer"] for row in rows):
            if changed := [what for what in population if population[what] != stored["population"][what]]:
                raise OtherSample(f"the answers in {folder / ANSWERS} were given for other {changed[0]}")
            self.check = replace(self._resumed(stored, rows, schedule), excluded=excluded)
        else:
            count, request, rows = max(points, _LEAST_DRAWN), subject.request, []
            surveys = survey_images(subject.model, subject.images, count, request, schedule)
            self.check = draw_check(subject.model, surveys, count, subject.exclude, request.fitting.seed)
        self._answers_of(rows)  # Nothing is written over a file that cannot be understood.
        self._store(population)
        self._save(rows + list(self._new_rows(len(rows), points)))

    def answers(self) -> list[str]:
        """For each point to ask: a class's name, ``UNKNOWN``, or nothing yet."""
        with self._lock:
            return self._answers_of(self._rows())

    def answer(self, point: int, answer: str) -> list[str]:
        """Save it, and return all the ``answers``."""
        with self._lock:
            rows = self._rows()
            if not 0 <= point < len(rows) or answer not in (*self.check.names, UNKNOWN):
                raise InvalidValue("there is no such point or class; load the page again")
            rows[point]["answer"] = answer
            return self._save(rows)

    def ask_more(self, points: int) -> None:
        with self._lock:
            rows = self._rows()
            self._save(
                rows + list(self._new_rows(len(rows), min(len(rows) + points, len(self.check.labels))))
            )

    def estimate(self, answers: list[str]) -> Estimate:
        """From the answers before the first gap: to pass over hard points would bias it."""
        first = answers[: [*answers, ""].index("")]
        return self.check.estimate(answer if answer in self.check.names else None for answer in first)

    def show_in_gallery(self, results: Path) -> None:
        with self._lock:
            if (estimate := self.estimate(self.answers())).points:
                section = check_files.gallery_section(estimate, model_id(self.subject.model))
                link = Path(os.path.relpath(self.folder / TABLE, results)).as_posix()
                show_in_gallery(results, section.replace(f'href="{TABLE}"', f'href="{link}"'))

    def _new_rows(self, start: int, stop: int) -> Iterator[dict[str, Any]]:
        if stop > (drawn := len(self.check.labels)):
            raise InvalidValue(f"{self.folder} has {drawn:,} points; for more, begin again in another folder")
        for place, point in enumerate(self.check.points[start:stop], start + 1):
            file = self.check.images[point["image"]]
            yield {"point": place, "file": file, "x": point["x"], "y": point["y"], "answer": ""}

    def _save(self, rows: list[dict[str, Any]]) -> list[str]:
        estimate = self.estimate(answers := self._answers_of(rows))
        columns = [*(rows[0] if rows else ())]
        contents = {
            ANSWERS: table_bytes([columns, *([row.get(column) for column in columns] for row in rows)]),
            TABLE: table_bytes(check_files.checked_rows(estimate)),
            PLOT: check_files.interval_plot(estimate).encode(),
        }
        for name, content in contents.items():
            with replacing(self.folder / name) as partial:
                partial.write_bytes(content)
        return answers

    def _rows(self) -> list[dict[str, Any]]:
        """In the order of the points, with any columns that the user has added."""
        path = self.folder / ANSWERS
        try:
            text = path.read_text("utf-8-sig") if path.exists() else ""
            delimiter = delimiter_of(text, lambda row: "point" in row)
            rows = [
                row
                for row in csv.DictReader(io.StringIO(text), None, None, "", delimiter=delimiter)
                if row["point"]
            ]
            return sorted(
                ({**row, "answer": row["answer"].strip()} for row in rows), key=lambda row: int(row["point"])
            )
        except (OSError, ValueError, KeyError, csv.Error) as error:
            raise SegmentError(
                f"cannot read {path} ({error}); keep its columns, and save it as CSV UTF-8"
            ) from error

    def _answers_of(self, rows: list[dict[str, Any]]) -> list[str]:
        design, known = self.check.design, _spellings(self.check.names, self.check.names)
        places = zip(range(1, len(design.x) + 1), design.x.tolist(), design.y.tolist(), strict=True)
        for row in rows:
            where = f"point {row['point']} of {self.folder / ANSWERS}"
            if [str(row.get(column)) for column in ("point", "x", "y")] != list(map(str, next(places, ()))):
                raise SegmentError(
                    f"{where} is not where it was drawn, or one before it is gone; change only the answers"
                )
            if row["answer"] not in known:
                choices = listing(map(repr, [*self.check.names, UNKNOWN]), most=None)
                raise SegmentError(f"{where} has the answer {row['answer']!r}; give one of {choices}")
        return [known[row["answer"]] for row in rows]

    def _stored(self) -> dict[str, Any]:
        path = self.folder / DESIGN
        if not path.exists():
            for other in filter(os.path.lexists, (self.folder / name for name in CHECK_FILES)):
                raise OtherSample(f"{other} is in the way, and the {DESIGN} of its points is missing")
            return {}
        try:
            stored: dict[str, Any] = json.loads(path.read_bytes())
            if stored["format"] != _FORMAT:
                raise SegmentError(f"{path} was written by a newer colorseg; upgrade")
            stored["design"] = Design(**{name: np.array(value) for name, value in stored["design"].items()})
        except (OSError, ValueError, TypeError, KeyError) as error:
            raise OtherSample(f"{path} is damaged ({error})") from error
        return stored

    def _resumed(self, stored: dict[str, Any], rows: list[dict[str, Any]], schedule: Schedule) -> Check:
        """The stored points, with the classes in their present order. The rows' answers get the present names."""
        subject, names, design = self.subject, self.subject.model.names, stored["design"]
        order = [stored["keys"].index(key) for key in subject.class_keys()]
        renamed = _spellings([stored["names"][old] for old in order], names)
        for row in rows:
            row["answer"] = renamed.get(row["answer"], row["answer"])
        design = replace(
            design, predicted=design.predicted[:, order], mean_predicted=design.mean_predicted[:, order]
        )
        images = tuple(image.name for image in subject.images)
        check = Check(names, images, design, np.array(stored["labels"]), np.array(stored["found"]))
        if stored["labelling"] == subject.labelling():
            return check
        return relabelled(check, subject.model, subject.images, subject.request, schedule)

    def _store(self, population: dict[str, Any]) -> None:
        subject, check = self.subject, self.check
        stored = {
            "format": _FORMAT,
            "population": population,
            "names": check.names,
            "keys": subject.class_keys(),
            "design": {name: values.tolist() for name, values in vars(check.design).items()},
            "labelling": subject.labelling(),
            "labels": check.labels.tolist(),
            "found": check.found.tolist(),
        }
        write_text(self.folder / DESIGN, json.dumps(stored) + "\n")


def _spellings(written: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """The answer for each text in a cell. Tables put an apostrophe before a name that looks like a formula."""
    pairs = [*zip(written, names, strict=True)]
    typed = {form: name for text, name in pairs for form in (text.lower(), text.capitalize(), f"'{text}")}
    return {"": "", "?": UNKNOWN, UNKNOWN: UNKNOWN} | typed | {text.strip(): name for text, name in pairs}
