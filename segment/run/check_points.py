"""Going over images, be they files or arrays, to draw the points of a check or to label them with another model."""

import os
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from segment.base.class_names import as_texts
from segment.base.errors import InvalidValue
from segment.base.planes import Doubles
from segment.base.request import Request
from segment.base.rules import Rule
from segment.base.settings import STREAM_PIXELS
from segment.base.workers import Outcome
from segment.check.candidates import Candidates, Indices
from segment.check.design import Survey, draw_points
from segment.check.point_check import Check
from segment.model.color_model import ColorModel
from segment.reports.summary import excluded_ids
from segment.run.inputs import Input, given_images, names_of
from segment.run.scheduling import NoticeList, OneByOne, Schedule
from segment.run.sources.opening import open_source
from segment.run.sources.source import LabelledPart
from segment.run.sources.streaming import StreamedImage
from segment.run.task import Task, over_images
from segment_kernels.classify import UNCOUNTED

POINTS = Rule(200, "How many points to check.", int, 1, 10_000)
# Drawing in two phases adds to the variance: a few percent with this many candidates for each point.
_CANDIDATES_PER_POINT, _LEAST_CANDIDATES = 64, 1 << 16
_LEAST_PER_IMAGE = (
    64  # Memory grows by this many for each image of a large folder; fewer would miss rare classes.
)


def check_given(
    model: ColorModel, images: Any, points: int, exclude: Iterable[str | int], request: Request
) -> Check:
    """For the images that a program passed. Paths are named below their common folder, which gives the subfolders."""
    heard, paths, exclude = NoticeList(), list[str](), excluded_by(model, exclude)

    def inputs() -> Generator[Input]:
        for image in given_images(images):
            is_path = isinstance(image.given, str | os.PathLike)
            paths.append(os.fspath(image.given) if is_path else "")
            yield replace(image, path=paths[-1])

    surveys = survey_images(model, inputs(), points, request, OneByOne(watcher=heard))
    if all(paths):
        surveys = [survey._replace(name=name) for survey, name in zip(surveys, names_of(paths), strict=True)]
    check = draw_check(model, surveys, points, exclude, request.fitting.seed)
    return replace(check, notices=tuple(dict.fromkeys(heard.notices)))


def survey_images(
    model: ColorModel, images: Iterable[Input], points: int, request: Request, schedule: Schedule
) -> list[Survey]:
    """Any failure ends it, because a mean over only some of the images would mislead."""
    most = max(_LEAST_CANDIDATES, _CANDIDATES_PER_POINT * points)
    random = np.random.default_rng([request.fitting.seed, 1])
    with closing(over_images("check", partial(_survey, model, most), images, request, schedule)) as found:
        # The number of images may be unknown. Keeping ever fewer of each bounds the memory all the same.
        surveys = [
            survey._replace(
                candidates=survey.candidates.thinned(max(most // place, _LEAST_PER_IMAGE), random)
            )
            for place, survey in enumerate(found, 1)
        ]
    if not surveys:
        raise InvalidValue("there is no image to check")
    return surveys


def excluded_by(model: ColorModel, exclude: Iterable[str | int]) -> tuple[int, ...]:
    if len(excluded := excluded_ids(model, as_texts(exclude))) == len(model.names):
        raise InvalidValue("every class is excluded, so there is no share to estimate")
    return tuple(sorted(excluded))


def draw_check(
    model: ColorModel, surveys: list[Survey], points: int, exclude: Iterable[str | int], seed: int
) -> Check:
    excluded = excluded_by(model, exclude)
    design, labels = draw_points(surveys, points, excluded, np.random.default_rng([seed, 2]))
    images, found = tuple(survey.name for survey in surveys), np.array([survey.shares for survey in surveys])
    return Check(model.names, images, design, labels, found, excluded)


def relabelled(
    check: Check, model: ColorModel, images: list[Input], request: Request, schedule: Schedule
) -> Check:
    """The same points, with the labels and shares of another model that has the same classes."""
    design, labels, found = check.design, check.labels.copy(), check.found.copy()
    asked = [np.flatnonzero(design.image == place) for place in range(len(images))]
    where = {image.name: (design.y[own], design.x[own]) for image, own in zip(images, asked, strict=True)}
    outcomes = over_images("check", partial(_labels_at, model, where), images, request, schedule)
    for place, outcome in enumerate(outcomes):
        found[place], labels[asked[place]] = outcome
    return replace(check, labels=labels, found=found)


def _survey(model: ColorModel, count: int, task: Task) -> Survey:
    def candidates(part: LabelledPart, size: int) -> Candidates:
        origin, random = part.window[:2], np.random.default_rng([task.request.fitting.seed, 0, *part.window])
        return Candidates.of(part.result, origin, -(-count * part.result.labels.size // size), random)

    shares, parts = _label(model, task, candidates)
    pool = Candidates.joined(parts)
    return Survey(task.image.name, shares, pool._replace(weight=pool.weight / pool.weight.sum()))


def _labels_at(
    model: ColorModel, where: Mapping[str, tuple[Indices, Indices]], task: Task
) -> tuple[Doubles, Indices]:
    y, x = where[task.image.name]
    labels = np.zeros(len(y), np.intp)

    def look_up(part: LabelledPart, size: int) -> None:
        top, left, height, width = part.window
        is_inside = (y >= top) & (y < top + height) & (x >= left) & (x < left + width)
        labels[is_inside] = part.result.labels[y[is_inside] - top, x[is_inside] - left]

    return _label(model, task, look_up)[0], labels


def _label(
    model: ColorModel, task: Task, take: Callable[[LabelledPart, int], Outcome]
) -> tuple[Doubles, list[Outcome]]:
    """The classes' shares, and what ``take`` makes of each labelled part and the size of the whole."""
    with open_source(task, STREAM_PIXELS) as source:
        if source.medium == "frames":
            raise InvalidValue("a video cannot be checked; save some of its frames as images")
        if isinstance(source, StreamedImage):
            source.is_shown = False
            if option := task.request.labelling.whole_image_option:
                source.refuse(option)
        taken = list(source.parts(model, lambda part: take(part, source.shape[0] * source.shape[1])))
        counts = source.totals()[0]
    return counts[: len(model.names)] / counts[:UNCOUNTED].sum(), taken
