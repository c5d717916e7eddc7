"""Going over images that have label pictures, be they files or arrays, to learn from them or to score a model."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from segment.base.errors import InvalidValue
from segment.base.request import Request
from segment.base.workers import Workers
from segment.io.annotations.label_pictures import LabelPicture, read_labels
from segment.io.annotations.label_sets import Contents
from segment.io.annotations.legend import Legend, legend_of
from segment.model.color_model import ColorModel
from segment.model.fitting import remembering
from segment.model.label_checks import checked_classes
from segment.model.label_evidence import color_tables, surveyed
from segment.model.learning.labelled_samples import Samples, sample_labels
from segment.model.learning.training_set import TrainingSet, bounded
from segment.model.scores import Score
from segment.model.scoring import confusion_of, expected_names, listed_names, score_of, with_meaning
from segment.model.segmentation import Segmentation
from segment.run.inputs import Input
from segment.run.labelled_inputs import is_painted
from segment.run.runner import segment_source
from segment.run.scheduling import Schedule
from segment.run.sources.source import WholeImage
from segment.run.task import Task, over_images
from segment_kernels.classify import UNCOUNTED


class Expected(NamedTuple):
    """What is known of a set of label pictures before any is read."""

    names: Sequence[str] | None
    unlabelled: int | None

    @classmethod
    def of(cls, request: Request, model: ColorModel | None = None) -> "Expected":
        names, unlabelled = listed_names(request.learning.names), request.learning.unlabelled
        if unlabelled is None and is_painted(request.learning.labels):
            unlabelled = UNCOUNTED
        return cls(expected_names(model, names) if model else names, unlabelled)


def learn(images: Iterable[Input], request: Request, schedule: Schedule) -> ColorModel:
    """Any failure ends it, because a model of only some of the images would mislead."""
    expected, workers, pictures = Expected.of(request), Workers(request.running.threads), []

    def samples_of(outcomes: Iterable[tuple[Samples, Contents]]) -> Iterator[Samples]:
        for samples, contents in outcomes:
            pictures.append(contents._replace(values=samples.values))
            yield samples

    work = partial(_samples, expected)
    with closing(over_images("fit", work, images, request.without_labels(), schedule)) as outcomes:
        if not (samples := bounded(samples_of(outcomes))):
            raise InvalidValue("there is no image to learn from")
    pictures = [
        some._replace(colors=table) for some, table in zip(pictures, color_tables(samples), strict=True)
    ]
    legend = legend_of(pictures, *expected)
    training = TrainingSet(samples, legend, request.fitting)
    model = replace(
        with_meaning(training.model(workers), legend.meaning), accuracy=training.accuracy(workers)
    )
    model = replace(model, notices=(*model.notices, *checked_classes(model, samples, legend)))
    for notice in model.notices:
        schedule.watcher.notice(notice)
    return remembering(model, request.reading)


def score(
    model: ColorModel,
    images: Iterable[Input],
    request: Request,
    schedule: Schedule,
    reports_light: bool = False,
) -> tuple[Score, Legend]:
    """The legend says how the label pictures were read. ``reports_light`` adds each image's notice of other light."""
    expected = Expected.of(request, model)
    work = partial(_confusion, model, expected, reports_light)
    pictures = list(over_images("score", work, images, request.without_labels(), schedule))
    found, legend = score_of(model, pictures, listed_names(request.learning.names), expected.unlabelled)
    for notice in found.notices:
        schedule.watcher.notice(notice)
    return found, legend


def result_and_truth(
    model: ColorModel, expected: Expected, task: Task
) -> tuple[Segmentation, LabelPicture, Contents]:
    source = WholeImage(task)
    truth, contents = _surveyed(source, expected)
    return segment_source(source, model), truth, contents


def label_picture(source: WholeImage) -> LabelPicture:
    image = source.task.image
    return read_labels(
        image.companion("labels", None), source.shape, image.name, source.request.reading.max_pixels
    )


def _surveyed(source: WholeImage, expected: Expected) -> tuple[LabelPicture, Contents]:
    classes = len(expected.names) if expected.names else None
    return surveyed(source.task.image.name, label_picture(source), classes, expected.unlabelled)


def _samples(expected: Expected, task: Task) -> tuple[Samples, Contents]:
    source, request = WholeImage(task), task.request
    (labels, contents), space = _surveyed(source, expected), request.fitting.space
    return sample_labels(
        task.image.name, source.pixels(), labels, space, request.learning.texture, task.workers
    ), contents


def _confusion(model: ColorModel, expected: Expected, reports_light: bool, task: Task) -> Contents:
    result, truth, contents = result_and_truth(model, expected, task)
    if reports_light:
        task.journal.notices[:] = result.notices
    return contents._replace(colors=confusion_of(result.labels, truth))
