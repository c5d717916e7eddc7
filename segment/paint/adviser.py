"""What is worked out while the pen rests: the accuracy, the least sure image, and changes in the folder."""

import threading
import time
from contextlib import suppress
from typing import Any

import numpy as np

from segment.api.in_memory import fit_model
from segment.base.errors import SegmentError
from segment.base.workers import ONE_THREAD
from segment.color.pixels import centres
from segment.model.scores import Score
from segment.paint.photograph import FeatureGrid, Photograph
from segment.paint.studio import CancellableWorkers, Outdated, Studio, TrainedState
from segment_kernels.classify import UNCOUNTED

# More of either finds the least sure image more reliably, but takes longer after each stroke.
_MOST_IMAGES = 500  # spread evenly over the folder
_POINTS = 1024  # sampled from each image to measure the model's doubt there
_REST = 0.7  # seconds after a request; less would compete with the next stroke
_NAP = 0.1  # seconds between looks for new work
_SCAN_GAP = 1.0  # the least seconds between listings of the folder
_SCAN_SHARE = 0.05  # of the time, which listing a large folder may take


def _load_kernels() -> None:
    """Load or compile the kernels while the user is still naming the classes."""
    image = np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8)
    fit_model([image], labels=[image[..., 0] >> 7]).segment(image)


class Adviser:
    def __init__(self, studio: Studio) -> None:
        self._studio, images = studio, len(studio.images)
        self._waiting = (
            np.random.default_rng(0).permutation(centres(images, min(images, _MOST_IMAGES))).tolist()
        )
        self._points: dict[int, FeatureGrid] = {}
        self._doubts: dict[int, float] = {}
        self._accuracy: Score | None = None
        self._trained = studio.trained
        self._quiet_at = self._scan_at = 0.0
        self._newest = images - 1
        self.closed = threading.Event()

    def hold_back(self, seconds: float = _REST) -> None:
        """Pause for that many seconds, so that the page's requests have the cores."""
        self._quiet_at = time.monotonic() + seconds

    def wait_for_quiet(self) -> None:
        """Return once nothing holds the background work back, or the server is ending."""
        while time.monotonic() < self._quiet_at and not self.closed.wait(_NAP):
            pass

    def advice(self) -> dict[str, Any]:
        trained, accuracy, images = self._studio.trained, self._accuracy, self._studio.images
        doubts = {
            at: doubt
            for at, doubt in self._doubts.copy().items()
            if at in images and images[at].name not in trained.painted
        }
        return {
            "accuracy": accuracy and {key: accuracy.as_dict()[key] for key in ("mean_iou", "names", "iou")},
            "isCurrent": trained is self._trained,
            "leastSure": sorted(doubts, key=doubts.__getitem__, reverse=True)[:2] if trained.model else [],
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
            self._checkpoint(self._studio.trained)
            _load_kernels()
        while not self.closed.is_set():
            trained = self._studio.trained
            try:
                self._checkpoint(trained)
                if time.monotonic() > self._scan_at:
                    self._rescan()
                elif trained is not self._trained:
                    self._evaluate(trained)
                elif self._waiting and trained.model:
                    self._sample_next_image(trained)
                else:
                    self.closed.wait(_NAP)
            except Outdated:
                continue
            except (SegmentError, MemoryError):  # painting can go on without advice
                self._trained = trained

    def _rescan(self) -> None:
        started = time.monotonic()
        with suppress(SegmentError):  # a folder that is away for now keeps its list
            self._studio.rescan()
        self._scan_at = time.monotonic() + max(_SCAN_GAP, (time.monotonic() - started) / _SCAN_SHARE)
        images = self._studio.images
        self._points = {place: points for place, points in self._points.items() if place in images}
        added = [place for place in images if place > self._newest]
        self._waiting += added[: _MOST_IMAGES - len(self._points) - len(self._waiting)]
        self._newest = max(added, default=self._newest)

    def _checkpoint(self, trained: TrainedState) -> None:
        self.wait_for_quiet()
        if self.closed.is_set():
            raise Outdated
        self._studio.require_current(trained)

    def _evaluate(self, trained: TrainedState) -> None:
        workers = CancellableWorkers(lambda: self._checkpoint(trained))
        places = list(self._points) if trained.model else []
        accuracy = trained.training_set.accuracy(workers) if trained.training_set else None
        doubts = workers.map(lambda place: self._doubt(place, trained), places)
        self._accuracy, self._doubts = accuracy, dict(zip(places, doubts, strict=True))
        self._studio.keep_accuracy(trained, accuracy)
        self._trained = trained

    def _sample_next_image(self, trained: TrainedState) -> None:
        """An image that cannot be read is passed over; it shows its reason when it is opened."""
        place = self._waiting[-1]
        try:
            photo = Photograph(self._studio.image(place), ONE_THREAD)
            self._points[place] = FeatureGrid(photo, photo.whole.thinned(_POINTS), ONE_THREAD)
            self._doubts[place] = self._doubt(place, trained)
        finally:
            self._waiting.pop()

    def _doubt(self, place: int, trained: TrainedState) -> float:
        assert trained.model is not None
        labels, doubts = self._points[place].predicted(trained.model, "doubt", ONE_THREAD)
        counted = labels != UNCOUNTED
        return float(doubts[counted].sum() / max(1, counted.sum()))
