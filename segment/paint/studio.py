"""The painting in progress. Every tab changes this one copy, a stroke at a time, so none can undo another's work."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import count

from segment.base.errors import InvalidValue, SegmentError
from segment.base.planes import Bytes
from segment.base.settings import Fitting
from segment.base.workers import Item, Outcome, Workers
from segment.model.color_model import ColorModel
from segment.model.learning.labelled_samples import Samples
from segment.model.learning.training_set import TrainingSet
from segment.model.scores import Score
from segment.paint.brush import Edit
from segment.paint.photograph import Photograph, ScreenWindow
from segment.paint.project import UNPAINTED, Project
from segment.run.inputs import Input
from segment.run.scheduling import reason

_OPEN_IMAGES = 2
_PIXELS_OF_UNDO = 30_000_000


class Outdated(Exception):
    """A newer model has made this work useless."""


class CancellableWorkers(Workers):
    """Workers that call ``checkpoint`` before each item, so that it can hold them up or end their work."""

    def __init__(self, checkpoint: Callable[[], None], threads: int | None = None) -> None:
        super().__init__(threads)
        self._checkpoint = checkpoint

    def map(self, function: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
        def checked(item: Item) -> Outcome:
            self._checkpoint()
            return function(item)

        return super().map(checked, items)


@dataclass(frozen=True)
class TrainedState:
    """What has been learnt from the strokes so far."""

    version: int = 0
    painted: tuple[str, ...] = ()
    classes: frozenset[int] = frozenset()  # that have strokes
    training_set: TrainingSet | None = None
    model: ColorModel | None = None


class Studio:
    def __init__(self, project: Project, images: list[Input]) -> None:
        self.project, self.images = project, images
        self.trained = TrainedState()
        self.problems: list[str] = []  # with earlier strokes
        self.resumed = threading.Event()
        self.lock = threading.RLock()  # for the strokes and all that is made of them
        self._samples: dict[str, Samples] = {}
        self._changes: OrderedDict[int, tuple[str, Edit]] = OrderedDict()
        self._numbers = count(1)
        self._opening = threading.Lock()
        self._open = lru_cache(_OPEN_IMAGES)(lambda place: Photograph(images[place], Workers()))

    def photograph(self, place: int) -> Photograph:
        if not 0 <= place < len(self.images):
            raise InvalidValue("there is no such image")
        with self._opening:
            return self._open(place)

    def resume(self) -> None:
        """Learn from the strokes of an earlier visit to the project."""
        try:
            with suppress(SegmentError):
                self.photograph(0)  # the page's first request, before the browser has even started
            self._learn_saved_strokes()
        except Exception as error:
            self.problems.append(reason(error))
        finally:
            self.resumed.set()

    def strokes(self, photo: Photograph, window: ScreenWindow) -> Bytes:
        with self.lock:
            return window.of(self.project.strokes(photo.name, photo.shape))

    def change(self, photo: Photograph, make: Callable[[Bytes], Edit]) -> int:
        """Change the strokes, learn from them and save both. Returns a number by which to take it back."""
        self.resumed.wait()
        with self.lock:
            strokes = self.project.strokes(photo.name, photo.shape)
            change = make(strokes)
            if photo.pixels.has_uncounted:
                change = change.only(photo.pixels.counted().take(change.places))
            if (change.after[change.after != UNPAINTED] >= len(self.project.names)).any():
                raise InvalidValue("that class has been removed")
            if len(change.places):
                self._apply(photo, strokes, change)
            self._changes[number := next(self._numbers)] = photo.name, change
            held = sum(len(kept.places) for _, kept in self._changes.values())
            while held > _PIXELS_OF_UNDO and len(self._changes) > 1:
                held -= len(self._changes.popitem(last=False)[1][1].places)
            return number

    def take_back(self, photo: Photograph, number: int) -> int:
        """Taking back the number that this returns is redoing."""

        def reverse(strokes: Bytes) -> Edit:
            name, change = self._changes.pop(number, ("", None))
            if change is None or name != photo.name:
                raise InvalidValue("that stroke is too old to undo; use the eraser")
            return change.reversed(strokes)

        return self.change(photo, reverse)

    def name_class(self, label: int | None, name: str | None) -> None:
        """Rename a class; add one, without a ``label``; or remove one and its strokes, without a ``name``."""
        self.resumed.wait()
        with self.lock:
            names = list(self.project.names)
            if label is None:
                names.append(next(new for n in count(len(names) + 1) if (new := f"class {n}") not in names))
            elif not 0 <= label < len(names):
                raise InvalidValue("there is no such class")
            elif name is None:
                self._remove_class(label)
                return
            else:
                names[label] = name
            self.project.rename(names)
            self.trained = self._learnt(self._samples)
            self.project.save_model(self.trained.model)

    def keep_accuracy(self, trained: TrainedState, accuracy: Score | None) -> None:
        with self.lock:
            if trained is self.trained and trained.model and accuracy:
                self.project.save_model(replace(trained.model, accuracy=accuracy))

    def require_current(self, trained: TrainedState) -> None:
        if trained is not self.trained:
            raise Outdated

    def _remove_class(self, label: int) -> None:
        if len(self.project.names) <= 2:
            raise InvalidValue("there must be at least two classes")
        self.project.remove_class(label)
        if label <= max(self.trained.classes, default=-1):
            self._samples = {}
        self._changes.clear()  # they hold the old ids
        self._learn_saved_strokes()

    def _learn_saved_strokes(self) -> None:
        self.problems = []
        for image in self.images:
            try:
                if image.name not in self._samples and self.project.path_of(image.name).exists():
                    photo = Photograph(image, Workers())
                    strokes = self.project.read_strokes(image.name, photo.shape)
                    self._samples[image.name] = photo.samples(strokes)
            except Exception as error:
                self.problems.append(f"The strokes on {image.name} are left out: {reason(error)}")
        with self.lock:
            self.trained = self._learnt(self._samples)
            if not self.problems:
                self.project.save_model(self.trained.model)

    def _apply(self, photo: Photograph, strokes: Bytes, change: Edit) -> None:
        """The strokes are written while the model is fitted. If either fails, both stay as they were."""
        strokes.put(change.places, change.after)
        try:
            with ThreadPoolExecutor(1) as saver:
                saved = saver.submit(self.project.save_strokes, photo.name, strokes)
                samples = self._samples | {photo.name: photo.samples(strokes)}
                trained = self._learnt(samples)
            saved.result()
        except Exception:
            strokes.put(change.places, change.before)
            if not saved.exception():
                self.project.save_strokes(photo.name, strokes)
            raise
        self._samples, self.trained = samples, trained
        self.project.save_model(trained.model)

    def _learnt(self, samples: dict[str, Samples]) -> TrainedState:
        held = {name: {value.number for value in some.values} - {UNPAINTED} for name, some in samples.items()}
        painted = tuple(sorted(name for name, classes in held.items() if classes))
        trained = TrainedState(self.trained.version + 1, painted, frozenset().union(*held.values()))
        if len(trained.classes) < 2:
            return trained
        training_set = TrainingSet([samples[name] for name in painted], self.project.names, Fitting())
        return replace(trained, training_set=training_set, model=training_set.model(Workers()))
