"""The one path from a source, through a model, to its outputs."""

from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from segment.base.journal import Journal
from segment.base.request import Request
from segment.base.workers import Workers
from segment.model.color_model import ColorModel
from segment.model.fitting import remembering
from segment.model.segmentation import Segmentation
from segment.run.sources.loading import UNCORRECTED_EXAMPLE, load_example
from segment.run.sources.source import Source, WholeImage
from segment.run.task import Task

if TYPE_CHECKING:
    from segment.run.saving import Saver


def named_model(request: Request, journal: Journal) -> ColorModel | None:
    """The model of the option ``classes``, which needs none of the images."""
    if (classes := request.guides.classes) is None:
        return None
    from segment.model.examples import model_from_classes

    workers = Workers(request.running.threads)
    load = partial(load_example, reading=request.reading, workers=workers, journal=journal)
    model = remembering(
        model_from_classes(classes, load, request.reading.bands, request.fitting, workers, journal),
        request.reading,
    )
    return replace(model, notices=(UNCORRECTED_EXAMPLE,) * (UNCORRECTED_EXAMPLE in journal.notices))


def model_for(source: Source, given: ColorModel | None) -> ColorModel:
    """The model that was given, or else that of the named classes, or else the source's own fit."""
    request = source.request
    return given or named_model(request, source.task.journal) or remembering(source.fit(), request.reading)


def segment_source(
    source: Source, model: ColorModel | None = None, saver: "Saver[Any] | None" = None
) -> Segmentation:
    """Fit a model unless one is given, label each part, and hand it to the writers of the ``saver``."""
    model = model_for(source, model)
    with ExitStack() as stack:
        writers = saver.open_writers(model, stack) if saver else []
        parts = source.parts(model, lambda part: [writer.prepare(part) for writer in writers])
        for prepared in stack.enter_context(closing(parts)):
            for writer, item in zip(writers, prepared, strict=True):
                writer.add(item)
    if saver:
        saver.finish()
    return source.result


def segment_given(
    image: Any, request: Request, notices: list[str], model: ColorModel | None = None
) -> Segmentation:
    """Segment one image that a program passed, and write nothing."""
    return segment_source(WholeImage(Task.given(image, request, notices)), model)
