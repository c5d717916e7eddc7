"""Going over images that have label pictures, be they files or arrays, to learn from them or to score a model."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from functools import partial

from segment.base.request import Request
from segment.base.workers import Workers
from segment.io.annotations.label_pictures import LabelPicture, read_labels
from segment.io.annotations.legend import Legend
from segment.model.color_model import ColorModel
from segment.model.fitting import remembering
from segment.model.learning.labelled_samples import Samples, sample_labels
from segment.model.learning.training_set import TrainingSet
from segment.model.scores import Score
from segment.model.scoring import Confusion, listed_names, score_of
from segment.model.segmentation import Segmentation
from segment.run.inputs import Input
from segment.run.runner import segment_source
from segment.run.scheduling import Schedule
from segment.run.sources.source import WholeImage
from segment.run.task import Task, over_images


def learn(images: Iterable[Input], request: Request, schedule: Schedule) -> ColorModel:
    """Any failure ends it, because a model of only some of the images would mislead."""
    names, workers = listed_names(request.learning.names), Workers(request.running.threads)
    with closing(over_images("fit", _samples, images, request.without_labels(), schedule)) as samples:
        training = TrainingSet(samples, names, request.fitting)
    model = replace(training.model(workers), accuracy=training.accuracy(workers))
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
    names = listed_names(request.learning.names)
    tables = over_images(
        "score", partial(_confusion, model, reports_light), images, request.without_labels(), schedule
    )
    found, legend = score_of(model, list(tables), names)
    for notice in found.notices:
        schedule.watcher.notice(notice)
    return found, legend


def result_and_truth(model: ColorModel, task: Task) -> tuple[Segmentation, LabelPicture]:
    source = WholeImage(task)
    truth = _label_picture(source)
    return segment_source(source, model), truth


def _label_picture(source: WholeImage) -> LabelPicture:
    image = source.task.image
    return read_labels(
        image.companion("labels", None), source.shape, image.name, source.request.reading.max_pixels
    )


def _samples(task: Task) -> Samples:
    source, request = WholeImage(task), task.request
    labels, space = _label_picture(source), request.fitting.space
    return sample_labels(
        task.image.name, source.pixels(), labels, space, request.learning.texture, task.workers
    )


def _confusion(model: ColorModel, reports_light: bool, task: Task) -> Confusion:
    result, truth = result_and_truth(model, task)
    if reports_light:
        task.journal.notices[:] = result.notices
    return Confusion.of(task.image.name, result.labels, truth)
