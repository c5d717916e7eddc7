"""What the runner needs of an image, a streamed TIFF or a video; and the source for an image in memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Generator
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segment.base.placement import NOWHERE, Placement
from segment.base.planes import Planes
from segment.base.workers import Outcome, Workers
from segment.color.histogram import Histogram
from segment.color.pixels import Pixels
from segment.io.samples import Window
from segment.model.color_model import ColorModel
from segment.model.fitting import fit_histogram
from segment.model.labelling import label_pixels, require_counted
from segment.model.segmentation import Segmentation
from segment.reports.summary import Medium, Summary, summary_of
from segment.run.sources.loading import load_pixels
from segment.run.task import Task


class LabelledPart(NamedTuple):
    """All of an image, one window of a streamed one, or one frame of a video."""

    result: Segmentation
    window: Window
    workers: Workers  # the threads that work on this part may use


class Source(ABC):
    medium: ClassVar[Medium]
    shape: tuple[int, int]
    placement: Placement = NOWHERE
    # Once all the parts are labelled, this stands for them in pictures: the image, a reduced copy or the first frame.
    result: Segmentation
    is_own_fit = False  # then the model is in the image's own light, which need not be measured

    def __init__(self, task: Task) -> None:
        self.task, self.request = task, task.request

    @abstractmethod
    def pixels(self) -> Pixels:
        """The whole image, for scribbles."""

    @abstractmethod
    def histogram(self, light: ColorModel | None = None) -> Histogram:
        """The counted colours. With ``light``, they are first brought to that model's light."""

    @abstractmethod
    def light_samples(self) -> list[Planes]:
        """The pixels by which the light is measured: a sample for the image, or for each of a few frames."""

    @abstractmethod
    def parts(self, model: ColorModel, take: Callable[[LabelledPart], Outcome]) -> Generator[Outcome]:
        """Label each part, and yield in order what ``take`` makes of it. ``take`` may run on any thread."""

    def totals(self) -> tuple[NDArray[np.int64], int]:
        """Over all the parts: the pixels with each label, and the unfamiliar ones."""
        return self.result.counts, self.result.unfamiliar_pixels

    def summary(self, exclude: Collection[str]) -> Summary:
        name, labelling = self.task.image.name, self.request.labelling
        return summary_of(name, self.shape, self.result, *self.totals(), labelling, exclude)

    def revisit(
        self, work: Callable[[int, int, Pixels, Workers], Outcome], gather: Callable[[Outcome], None]
    ) -> None:
        """Go over the pixels again, each window with its top and left, to measure the objects that were found."""
        gather(work(0, 0, self.result.posterior.pixels, self.task.workers))

    def fit(self) -> ColorModel:
        """A model of this source alone: from its scribbles, or else from its colours."""
        request, workers, journal = self.request, self.task.workers, self.task.journal
        self.is_own_fit = True
        if request.guides.scribbles is None:
            return fit_histogram(self.histogram(), request.fitting, workers, journal)
        from segment.io.annotations.marks import read_marks
        from segment.model.examples import model_from_marks

        marks = read_marks(request.guides.scribbles, self.pixels(), request.reading.max_pixels, journal)
        return model_from_marks(self.pixels(), marks, request.fitting, workers, journal)


class WholeImage(Source):
    """A file or an array that is held in memory, and labelled as one part."""

    medium = "image"

    def __init__(self, task: Task, pixels: Pixels | None = None) -> None:
        super().__init__(task)
        self._pixels = pixels or load_pixels(
            task.image.content, task.request.reading, task.workers, task.journal, task.request.guides.mask
        )
        self.shape, self.placement = self._pixels.shape, self._pixels.placement

    def pixels(self) -> Pixels:
        return self._pixels

    def histogram(self, light: ColorModel | None = None) -> Histogram:
        pixels, workers = self._pixels, self.task.workers
        with self.task.journal.timed("histogram"):
            if light:
                from segment.light.meter import LightMeter

                pixels = LightMeter(light, pixels, is_matched=True).matched(pixels, workers)
            return pixels.histogram(workers, self.request.fitting.noise)

    def light_samples(self) -> list[Planes]:
        from segment.light.sampling import sample_of

        return [sample_of(self._pixels)]

    def parts(self, model: ColorModel, take: Callable[[LabelledPart], Outcome]) -> Generator[Outcome]:
        self.result = require_counted(self._label(model))
        yield take(LabelledPart(self.result, (0, 0, *self.shape), self.task.workers))

    def _label(self, model: ColorModel) -> Segmentation:
        pixels, labelling, meter = self._pixels, self.request.labelling, None
        workers, journal = self.task.workers, self.task.journal
        if not self.is_own_fit:
            from segment.light.meter import LightMeter

            journal.notices.extend(model.size_notices(self.shape))
            meter = LightMeter(model, pixels, labelling.match_light)
            if labelling.match_light:
                with journal.timed("labelling"):
                    pixels = meter.matched(pixels, workers)
        result = label_pixels(model, pixels, labelling, workers, journal)
        result.meter = meter
        return result
