"""What is worked out while the pen rests: the left-out accuracy, and the image that the model is least sure of."""

import threading
import time
from contextlib import suppress
from typing import Any

import numpy as np

from segment.api.in_memory import fit_model
from segment.base.errors import SegmentError
from segment.base.workers import ONE_THREAD
from segment.classes.scores import Score
from segment.paint.photograph import Photograph, Points
from segment.paint.studio import Heedful, Lesson, Outdated, Studio
from segment.pixels.pixels import centres
from segment_kernels.classify import UNCOUNTED

MOST_IMAGES = 500  # that are looked through, spread evenly over the folder
_POINTS = 1024  # kept of each
_REST, _NAP = 0.7, 0.1  # seconds


def _load_kernels() -> None:
    """Or compile them, while the user is still naming the classes."""
    image = np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8)
    fit_model([image], labels=[image[..., 0] >> 7]).segment(image)


class Adviser:
    def __init__(self, studio: Studio) -> None:
        self._studio, images = studio, len(studio.images)
        self._waiting = (
            np.random.default_rng(0).permutation(centres(images, min(images, MOST_IMAGES))).tolist()
        )
        self._points: dict[int, Points] = {}
        self._doubts: dict[int, float] = {}
        self._accuracy: Score | None = None
        self._lesson = studio.lesson
        self._quiet_at = 0.0
        self.closed = threading.Event()

    def hold_back(self, seconds: float = _REST) -> None:
        """Leave the cores to the page for so long."""
        self._quiet_at = time.monotonic() + seconds

    def advice(self) -> dict[str, Any]:
        lesson, accuracy, images = self._studio.lesson, self._accuracy, self._studio.images
        doubts = {
            at: doubt for at, doubt in self._doubts.copy().items() if images[at].name not in lesson.painted
        }
        return {
            "accuracy": accuracy and {key: accuracy.as_dict()[key] for key in ("mean_iou", "names", "iou")},
            "isCurrent": lesson is self._lesson,
            "leastSure": sorted(doubts, key=doubts.__getitem__, reverse=True)[:2] if lesson.model else [],
            "looked": len(self._points),
            "isLooking": bool(self._waiting),
        }

    def work(self) -> None:
        try:
            self._work()
        except RuntimeError:  # no thread can start while the process ends
            if not self.closed.is_set():
                raise

    def _work(self) -> None:
        self.hold_back()
        self._studio.resume()
        with suppress(Outdated):
            self._heed(self._studio.lesson)
            _load_kernels()
        while not self.closed.is_set():
            lesson = self._studio.lesson
            try:
                self._heed(lesson)
                if lesson is not self._lesson:
                    self._judge(lesson)
                elif self._waiting and lesson.model:
                    self._look(lesson)
                else:
                    self.closed.wait(_NAP)
            except Outdated:
                continue
            except (SegmentError, MemoryError):  # advice can be done without
                self._lesson = lesson

    def _heed(self, lesson: Lesson) -> None:
        while time.monotonic() < self._quiet_at and not self.closed.wait(_NAP):
            pass
        if self.closed.is_set():
            raise Outdated
        self._studio.require_current(lesson)

    def _judge(self, lesson: Lesson) -> None:
        workers, places = Heedful(lambda: self._heed(lesson)), list(self._points) if lesson.model else []
        accuracy = lesson.course.accuracy(workers) if lesson.course else None
        doubts = workers.map(lambda place: self._doubt(place, lesson), places)
        self._accuracy, self._doubts = accuracy, dict(zip(places, doubts, strict=True))
        self._studio.keep_accuracy(lesson, accuracy)
        self._lesson = lesson

    def _look(self, lesson: Lesson) -> None:
        """An image that cannot be read is passed over; it shows its reason when it is opened."""
        place = self._waiting[-1]
        try:
            photo = Photograph(self._studio.images[place], ONE_THREAD)
            self._points[place] = Points(photo, photo.whole.thinned(_POINTS), ONE_THREAD)
            self._doubts[place] = self._doubt(place, lesson)
        finally:
            self._waiting.pop()

    def _doubt(self, place: int, lesson: Lesson) -> float:
        assert lesson.model is not None
        labels, doubts = self._points[place].judged(lesson.model, "doubt", ONE_THREAD)
        counted = labels != UNCOUNTED
        return float(doubts[counted].sum() / max(1, counted.sum()))
