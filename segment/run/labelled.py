"""Going over images that have label pictures, to learn from them or to score a model."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from segment.base.errors import InvalidValue, SegmentError
from segment.base.request import Request
from segment.base.settings import PathLike
from segment.base.workers import Workers
from segment.model.color_model import ColorModel
from segment.model.learning.labelled_samples import Samples, sample_image
from segment.model.learning.training_set import learn
from segment.model.scoring import listed_names
from segment.run.inputs import PAINT_FILE, PAINT_FOLDERS, Input, absolute, find_inputs, painted_name
from segment.run.jobs import Task, for_workers
from segment.run.scheduling import Schedule, outcome_of

Outcome = TypeVar("Outcome")


def labelled_inputs(inputs: PathLike | Iterable[PathLike], mask: Any, labels: Any) -> list[Input]:
    """The images, each paired with its labels: from a folder, from a list in the same order, or the only ones."""
    if isinstance(labels, list | tuple):
        given = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
        if len(given) != len(labels) or any(Path(path).is_dir() for path in given):
            raise InvalidValue(
                "a list of labels needs a list of as many image files; otherwise name a folder"
            )
        pictures = {str(absolute(path)): picture for path, picture in zip(given, labels, strict=True)}
        images = find_inputs(given, mask)
        for image in images:
            image.paired["labels"] = _shareable(pictures[image.path])
        return images
    if isinstance(labels, str | os.PathLike) and _is_painted(folder := absolute(labels)):
        return _painted(find_inputs(inputs, mask), folder)
    images = find_inputs(inputs, mask, labels)
    if "labels" not in images[0].paired:
        if len(images) > 1:
            raise InvalidValue(
                "one label picture fits one image; for several, name the folder of their labels"
            )
        images[0].paired["labels"] = _shareable(labels)
    for image in images:  # before any work is done
        image.companion("labels", None)
    return images


def _is_painted(labels: Path) -> bool:
    return labels.name == PAINT_FOLDERS[0] and (labels.parent / PAINT_FILE).exists()


def _painted(images: list[Input], labels: Path) -> list[Input]:
    """In a paint project, only some of the images have strokes."""
    for image in images:
        if (path := labels / painted_name(image.name)).exists():
            image.paired["labels"] = path
    if not (painted := [image for image in images if "labels" in image.paired]):
        raise InvalidValue(f"{labels} has no strokes on these images; name the folder that was painted")
    return painted


def _shareable(picture: Any) -> Any:
    return absolute(picture) if isinstance(picture, str | os.PathLike) else picture


def over_files(
    activity: str,
    work: Callable[[Request, Task], Outcome],
    images: list[Input],
    request: Request,
    schedule: Schedule,
) -> Iterator[Outcome]:
    """Each image's outcome, in order. Any failure ends it: figures from only some of the images would mislead."""
    shared_out = for_workers(request, schedule.threads_for(len(images)))
    schedule.watcher.begin(activity, len(images))
    with closing(schedule.run(partial(_with_notices, work, shared_out), images)) as futures:
        for image, future in futures:
            outcome, notices = outcome_of(future)
            schedule.watcher.finished(image.name, None, notices)
            yield outcome


def _with_notices(
    work: Callable[[Request, Task], Outcome], request: Request, image: Input
) -> tuple[Outcome, list[str]]:
    task = Task.of(image, request)
    try:
        return work(request, task), task.journal.notices
    except SegmentError as error:
        if Path(image.path).name in str(error):
            raise
        raise type(error)(f"{image.name}: {error}") from error


def learnt_model(inputs: PathLike | Iterable[PathLike], request: Request, schedule: Schedule) -> ColorModel:
    learning = request.learning
    names, images = (
        listed_names(learning.names),
        labelled_inputs(inputs, request.guides.mask, learning.labels),
    )
    samples = over_files("fit", _samples, images, request.without_labels(), schedule)
    model = learn(samples, names, request.fitting, Workers(request.running.threads))
    for notice in model.notices:
        schedule.watcher.notice(notice)
    return model


def _samples(request: Request, task: Task) -> Samples:
    pixels, labels = task.pixels(request.reading), task.image.companion("labels", None)
    return sample_image(task.image.name, pixels, labels, request, task.workers)
