"""Going over images to score the objects that a model finds, against outlines or against counts."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import numpy as np

from segment.base.errors import InvalidValue, blaming_usage
from segment.base.request import Request
from segment.base.settings import Measuring
from segment.base.wording import listing
from segment.measure.kinds import ObjectKind, object_kinds
from segment.measure.objects import Objects
from segment.model.color_model import ColorModel
from segment.model.object_scoring import Matches, match_objects, true_objects
from segment.model.scores import CountScore, Score
from segment.model.segmentation import Segmentation
from segment.run.inputs import Input
from segment.run.labelled import label_picture
from segment.run.runner import segment_source
from segment.run.scheduling import Schedule
from segment.run.sources.source import WholeImage
from segment.run.task import Task, over_images
from segment.run.validation import checked_measuring
from segment_kernels.classify import UNCOUNTED


def score_outlines(
    model: ColorModel,
    images: Iterable[Input],
    request: Request,
    schedule: Schedule,
    reports_light: bool = False,
) -> Score:
    """Each image's labels have an id for each object. ``reports_light`` adds each image's own notices."""
    kind = _kind(model, request)
    work = partial(_matches, model, kind, request.learning.unlabelled, reports_light)
    rows = list(over_images("score", work, images, request.without_labels(), schedule))
    notices = list(dict.fromkeys(notice for *_, some in rows for notice in some))
    notices += [f"no pixel of {image} is labelled" for image, found, _ in rows if not found.pixels.any()]
    if not (scored := [(image, *found) for image, found, _ in rows if found.pixels.any()]):
        raise InvalidValue("no counted pixel is labelled, so there is nothing to score")
    names, true, found, matched, pixels = zip(*scored, strict=True)
    counts = CountScore(names, np.array(true), np.array(found), np.array(matched))
    notices += _empty_notices(counts)
    for notice in notices:
        schedule.watcher.notice(notice)
    classes = f"not {kind.name}", kind.name
    matches = tuple(int(label in kind.classes) for label in range(len(model.names)))
    return Score(classes, names, np.array(pixels), matches, tuple(notices), counts)


def score_counts(
    model: ColorModel, images: Sequence[Input], true: Mapping[str, int], request: Request, schedule: Schedule
) -> CountScore:
    """``true`` has each image's count, by its name."""
    work = partial(_count, model, _kind(model, request))
    names = tuple(image.name for image in images)
    found = list(over_images("score", work, images, request, schedule))
    counts = CountScore(names, np.array([true[name] for name in names]), np.array(found))
    for notice in _empty_notices(counts):
        schedule.watcher.notice(notice)
    return counts


@blaming_usage()
def _kind(model: ColorModel, request: Request) -> ObjectKind:
    measuring = checked_measuring(request, model).measuring
    if len(kinds := object_kinds(measuring.objects, model.names)) != 1:
        raise InvalidValue("one kind of objects is scored at a time; join its classes with +")
    return kinds[0]


def _empty_notices(counts: CountScore) -> list[str]:
    empty = [f"{counts.images[at]} ({counts.found[at]:,} found)" for at in np.flatnonzero(counts.true == 0)]
    return [f"the count error leaves out images with no true object: {listing(empty)}"] if empty else []


def _objects(model: ColorModel, kind: ObjectKind, source: WholeImage) -> tuple[Segmentation, Objects]:
    options = source.request.values(Measuring)
    shaping = {name: options[name] for name in options.keys() - {"objects", "zones", "zone_name"}}
    result = segment_source(source, model)
    return result, result.objects(kind.classes, **shaping)


def _count(model: ColorModel, kind: ObjectKind, task: Task) -> int:
    result, objects = _objects(model, kind, WholeImage(task))
    task.journal.notices[:] = result.notices
    return len(objects)


def _matches(
    model: ColorModel, kind: ObjectKind, unlabelled: int | None, reports_light: bool, task: Task
) -> tuple[str, Matches, list[str]]:
    source, notices = WholeImage(task), list[str]()
    true = true_objects(label_picture(source), unlabelled, task.request.measuring.connectivity, notices)
    result, objects = _objects(model, kind, source)
    if reports_light:
        task.journal.notices[:] = result.notices
    return task.image.name, match_objects(objects.labels, true, result.labels != UNCOUNTED), notices
