"""The painting in progress. Every tab changes this one copy, a stroke at a time, so none can undo another's work."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import count
from typing import NamedTuple

from segment.base.errors import InvalidValue, SegmentError
from segment.base.planes import Bytes
from segment.base.settings import Fitting
from segment.base.wording import listing
from segment.base.workers import Item, Outcome, Workers
from segment.io.annotations.legend import Legend
from segment.model.color_model import ColorModel
from segment.model.learning.labelled_samples import Samples
from segment.model.learning.training_set import TrainingSet
from segment.model.scores import Score
from segment.paint.brush import UNPAINTED, Edit
from segment.paint.label_store import LabelStore, new_ids
from segment.paint.photograph import Photograph, ScreenWindow
from segment.paint.project import PaintClass, Project
from segment.run.folder.fingerprints import stamp
from segment.run.inputs import Input, find_inputs
from segment.run.scheduling import reason

_OPEN_IMAGES = 2  # more would make going back quicker, but each holds its pixels and features
_STRAYS_NAMED = 5  # in the warning about them
_PIXELS_OF_UNDO = 30_000_000  # changed pixels that can be undone, at 10 bytes each


class Outdated(Exception):
    """A newer model or choice has made this work useless."""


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

    classes: tuple[PaintClass, ...]
    version: int = 0
    painted: tuple[str, ...] = ()
    painted_ids: frozenset[int] = frozenset()
    training_set: TrainingSet | None = None
    model: ColorModel | None = None

    def required_model(self) -> ColorModel:
        if self.model is None:
            raise InvalidValue("paint at least two classes first")
        return self.model


class _Change(NamedTuple):
    place: int
    edit: Edit
    classes: tuple[PaintClass, ...]  # whose ids the edit holds


class Studio:
    """An image's *place* is its number in ``images``. A file that changes gets a new one, and none is used twice."""

    def __init__(self, project: Project, images: list[Input]) -> None:
        self.project, self.images = project, dict(enumerate(images))
        self.places = {image.name: place for place, image in self.images.items()}
        self.listing = 0  # rises when ``images`` changes
        self.trained = TrainedState(project.stored.classes)
        self.problems: list[str] = []  # why saved strokes are left out
        self.resumed = threading.Event()
        self.lock = threading.RLock()  # for the strokes and all that is made of them
        self._store = LabelStore(project)
        self._known = {_version_of(image): place for place, image in self.images.items()}
        self._samples: dict[str, Samples] = {}
        self._accuracy: tuple[TrainedState, Score] | None = None
        self._changes: OrderedDict[int, _Change] = OrderedDict()
        self._numbers, self._new_places = count(1), count(len(images))
        self._opening, self._scanning = threading.Lock(), threading.Lock()
        self._open = lru_cache(_OPEN_IMAGES)(lambda place: Photograph(self.image(place), Workers()))

    def image(self, place: int) -> Input:
        if (image := self.images.get(place)) is None:
            raise InvalidValue("that photograph has changed, or is no longer in the folder")
        return image

    def photograph(self, place: int) -> Photograph:
        self.image(place)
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

    def rescan(self) -> None:
        """Take in the photographs that have been added, replaced, renamed or taken away."""
        self.resumed.wait()
        with self._scanning:
            found = {_version_of(image): image for image in find_inputs(self.project.photos)}
            if found.keys() == self._known.keys():
                return
            with self.lock:
                known = self._known
                self._known = {
                    each: known[each] if each in known else next(self._new_places) for each in found
                }
                unchanged = {name for name, *_ in found.keys() & known.keys()}
                self._samples = {name: self._samples[name] for name in unchanged & {*self.trained.painted}}
                self.images = {self._known[each]: image for each, image in found.items()}
                self.places = {image.name: place for place, image in self.images.items()}
                self.listing += 1
                self._learn_saved_strokes()

    def strokes(self, photo: Photograph, window: ScreenWindow, trained: TrainedState) -> Bytes:
        """With the ids of that state's classes."""
        with self.lock:
            strokes, classes = window.of(self._store.strokes(photo)), self.project.stored.classes
        return strokes if classes == trained.classes else new_ids(classes, trained.classes)[strokes]

    def change(self, place: int, make: Callable[[Bytes], Edit]) -> int:
        """Change the strokes, learn from them and save both. Returns a number by which to take it back."""
        self.resumed.wait()
        with self.lock:
            photo = self.photograph(place)
            edit = make(strokes := self._store.strokes(photo))
            if photo.pixels.has_uncounted:
                edit = edit.only(photo.pixels.counted().take(edit.places))
            if len(edit.places):
                self._apply(photo, strokes, edit)
            self._changes[number := next(self._numbers)] = _Change(place, edit, self.project.stored.classes)
            held = sum(len(kept.edit.places) for kept in self._changes.values())
            while held > _PIXELS_OF_UNDO and len(self._changes) > 1:
                held -= len(self._changes.popitem(last=False)[1].edit.places)
            return number

    def take_back(self, place: int, number: int) -> int:
        """Undo a change. To redo it, take back the number that this returns."""

        def reverse(strokes: Bytes) -> Edit:
            if (change := self._changes.get(number)) is None or change.place != place:
                raise InvalidValue("that stroke is too old to undo; use the eraser")
            ids = new_ids(change.classes, self.project.stored.classes)
            return change.edit.renumbered(ids).reversed(strokes)

        self.resumed.wait()
        with self.lock:
            undone = self.change(place, reverse)
            self._changes.pop(number, None)
        return undone

    def name_classes(self, change: Callable[[], None]) -> None:
        """Make a change to the classes that leaves the strokes' ids as they are."""
        self.resumed.wait()
        with self.lock:
            change()
            self.trained = self._learnt(self._samples)
            self.save_model()

    def move_class(self, key: int, is_removed: bool) -> None:
        """Remove a class with its strokes, or bring both back."""
        self.resumed.wait()
        with self.lock:
            (self._store.remove_class if is_removed else self._store.restore_class)(key)
            ids = new_ids(self.trained.classes, self.project.stored.classes)
            painted = list(self.trained.painted_ids)
            if not is_removed or ids[painted].tolist() != painted:
                self._samples = {}
            self._learn_saved_strokes()

    def keep_accuracy(self, trained: TrainedState, accuracy: Score | None) -> None:
        with self.lock:
            if trained is self.trained and accuracy:
                self._accuracy = trained, accuracy
                self.save_model()

    def save_model(self) -> None:
        """Having no model deletes the file, unless that may be because saved strokes are left out."""
        model = self.trained.model
        if model and self._accuracy and self._accuracy[0] is self.trained:
            model = replace(model, accuracy=self._accuracy[1])
        if model or not self.problems:
            self.project.save_model(model)

    def require_current(self, trained: TrainedState) -> None:
        if trained is not self.trained:
            raise Outdated

    def _learn_saved_strokes(self) -> None:
        with self.lock:
            before = len(self.project.stored.painted_on)
            strays = self._store.follow(list(self.images.values()))
            if len(self.project.stored.painted_on) < before and strays:
                self.project.disown(self.project.model)  # it cannot be made again without them
        problems, is_new = [_about_strays(strays)] if strays else [], not self._samples
        for image in self.images.values():
            try:
                if image.name not in self._samples and self._store.path_of(image.name).exists():
                    photo, is_new = Photograph(image, Workers()), True
                    self._samples[image.name] = photo.samples(strokes := self._store.read(photo))
                    if strokes.min() != UNPAINTED:
                        self._store.tie(photo)
            except Exception as error:
                problems.append(f"The strokes on {image.name} are left out: {reason(error)}")
        with self.lock:
            self.problems, trained = problems, self.trained
            has_other_images = {*trained.painted} != {*self._samples}
            if is_new or has_other_images or trained.classes != self.project.stored.classes:
                self.trained = self._learnt(self._samples)
                self.save_model()

    def _apply(self, photo: Photograph, strokes: Bytes, change: Edit) -> None:
        """The strokes are written while the model is fitted. If either fails, both stay as they were."""
        strokes.put(change.places, change.after)
        try:
            with ThreadPoolExecutor(1) as saver:
                saved = saver.submit(self._store.save, photo, strokes)
                samples = self._samples | {photo.name: photo.samples(strokes)}
                trained = self._learnt(samples)
            saved.result()
        except Exception:
            strokes.put(change.places, change.before)
            if not saved.exception():
                self._store.save(photo, strokes)
            raise
        self._samples, self.trained = samples, trained
        self.save_model()

    def _learnt(self, samples: dict[str, Samples]) -> TrainedState:
        held = {name: {value.number for value in some.values} - {UNPAINTED} for name, some in samples.items()}
        painted = tuple(sorted(name for name, ids in held.items() if ids))
        ids = frozenset[int]().union(*held.values())
        trained = TrainedState(self.project.stored.classes, self.trained.version + 1, painted, ids)
        if len(ids) < 2:
            return trained
        legend = Legend.of_ids(self.project.names)
        training_set = TrainingSet([samples[name] for name in painted], legend, Fitting())
        return replace(trained, training_set=training_set, model=training_set.model(Workers()))


def _version_of(image: Input) -> tuple[str, *tuple[int, ...]]:
    """Its name, size and time of writing."""
    return image.name, *stamp(image.path)[:2]


def _about_strays(names: list[str]) -> str:
    return (
        f"The photographs that were painted as {listing(names, _STRAYS_NAMED)} are not in this folder. "
        "Their strokes are kept, and count again when they return."
    )
