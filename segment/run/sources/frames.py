"""Frames in order, from a video file or from any iterable, as a source with one part for each frame."""

from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segment.base.errors import InvalidValue
from segment.base.journal import Journal
from segment.base.planes import Planes
from segment.base.workers import Outcome
from segment.color.histogram import Histogram, HistogramPool
from segment.color.pixels import Pixels
from segment.io.annotations.masks import read_mask
from segment.io.image_types import NOTHING_COUNTED
from segment.io.images import is_picture
from segment.model.color_model import ColorModel
from segment.model.fitting import fit_histogram
from segment.reports.summary import Summary
from segment.run.sources.loading import load_pixels
from segment.run.sources.source import LabelledPart, Source, WholeImage
from segment.run.task import Task
from segment.video.losses import FramesLost
from segment.video.probes import probes_of
from segment.video.refitting import outgrows, pooled, reduced
from segment.video.tracking import Tracker, is_blank
from segment_kernels.classify import UNCOUNTED

if TYPE_CHECKING:
    from segment.video.decoding import Clip

_FRAMES_POOLED = 16  # A fit of a whole clip decodes this many frames; fewer would miss what shows briefly.
_MOST_NOTICES = 20  # a bound, because each frame may repeat a notice with other figures


class _Loaded(NamedTuple):
    seconds: float | None
    pixels: Pixels | None  # None if the frame is missing
    journal: Journal


class Frames(Source):
    """``images`` has each frame's time and its image, or None. They can be gone through only once."""

    medium = "frames"

    def __init__(self, task: Task, images: Iterable[tuple[float | None, Any]]) -> None:
        super().__init__(task)
        self._frames = self._loaded(images)
        self._read_ahead: list[_Loaded] = []

    def pixels(self) -> Pixels:
        return self._first(may_be_blank=False)

    def fit(self) -> ColorModel:
        """A model of the first frame that shows anything."""
        self.is_own_fit, pixels = True, self.pixels()
        return WholeImage(replace(self.task, journal=self._read_ahead[-1].journal), pixels).fit()

    def histogram(self, light: ColorModel | None = None) -> Histogram:
        pool = HistogramPool()
        for still in self._stills():
            pool.add(still.histogram(light))
        return pool.total()

    def light_samples(self) -> list[Planes]:
        return [sample for still in self._stills() for sample in still.light_samples()]

    def parts(self, model: ColorModel, take: Callable[[LabelledPart], Outcome]) -> Generator[Outcome]:
        workers, first = self.task.workers, self._first(may_be_blank=True)
        tracker = Tracker(model, self.is_own_fit, first, self.request.labelling, workers)
        frames, self._read_ahead = chain(self._read_ahead, self._frames), []
        for index, loaded in enumerate(frames):
            frame = tracker.label(loaded.pixels, loaded.journal)
            if loaded.pixels:
                frame.posterior.pixels.standing_for(loaded.pixels)
            frame.index, frame.seconds = index, loaded.seconds
            yield take(LabelledPart(frame, (0, 0, *frame.posterior.pixels.shape), workers))

    def _first(self, may_be_blank: bool) -> Pixels:
        """Read ahead to the first usable frame. Those before it count as missing."""
        ahead = self._read_ahead
        while not ahead or ahead[-1].pixels is None:
            if (loaded := next(self._frames, None)) is None:
                raise InvalidValue("every frame is empty: black, masked or missing")
            pixels = loaded.pixels
            is_usable = pixels and (
                may_be_blank or not is_blank(pixels, probes_of(pixels), self.task.workers)
            )
            ahead.append(loaded if is_usable else loaded._replace(pixels=None))
        return ahead[-1].pixels

    def _stills(self) -> Iterator[WholeImage]:
        """Frames that are spread over the clip. A damaged one says so when it is segmented."""
        for _, pixels, journal in self._spread():
            self._gather_notices(journal.notices)
            if pixels:
                yield WholeImage(self.task, pixels)

    def _spread(self) -> Iterator[_Loaded]:
        return self._frames

    def _gather_notices(self, more: list[str]) -> None:
        notices = self.task.journal.notices
        notices[:] = list(dict.fromkeys(notices + more))[:_MOST_NOTICES]

    def _loaded(self, images: Iterable[tuple[float | None, Any]]) -> Iterator[_Loaded]:
        mask, reading, workers, card = self.request.guides.mask, self.request.reading, self.task.workers, None
        for index, (seconds, image) in enumerate(images):
            journal = Journal([] if index else self.task.journal.notices.copy())
            # A camera gives None or an empty array when a read fails.
            is_missing = image is None or 0 in getattr(image, "shape", ())
            try:
                pixels = None if is_missing else load_pixels(image, reading, workers, journal, mask, card)
            except InvalidValue as error:
                raise InvalidValue(f"frame {index}: {error}") from error
            card = pixels.card if pixels else card
            if pixels and is_picture(mask):  # or it would be decoded for each frame
                mask = read_mask(mask, pixels.shape, reading.max_pixels, [])
            yield _Loaded(seconds, pixels, journal)


class ClipFrames(Frames):
    """The frames of a video file, in which a fit can look ahead."""

    def __init__(self, task: Task, clip: "Clip") -> None:
        super().__init__(
            task, _timed(clip.frames(task.request.reading.as_stored, task.workers), task.journal)
        )
        self.clip = clip

    def fit(self) -> ColorModel:
        """A model of the first frame that shows anything or, if later ones show more, of the whole clip."""
        model, workers, fitting = super().fit(), self.task.workers, self.request.fitting
        if self.request.guides.scribbles is not None:
            return model
        frames = [reduced(self.pixels())]
        for _, pixels, _ in self._spread():
            if pixels and not is_blank(pixels, probes_of(pixels), workers):
                frames.append(reduced(pixels))
        if not outgrows(frames, model, workers):
            return model
        self.is_own_fit, journal = False, self._read_ahead[-1].journal
        journal.notices[:] = [notice for notice in journal.notices if notice not in model.notices]
        return fit_histogram(pooled(frames, fitting, workers), fitting, workers, journal)

    def _spread(self) -> Iterator[_Loaded]:
        frames = self.clip.spread(_FRAMES_POOLED, self.request.reading.as_stored, self.task.workers)
        return self._loaded(_timed(frames, self.task.journal))


class VideoFile(ClipFrames):
    """A clip whose frames are summed up. If it is damaged, the good frames are kept."""

    def __init__(self, task: Task, clip: "Clip") -> None:
        super().__init__(task, clip)
        self._counts, self._unfamiliar, self._done = np.zeros(256, np.int64), 0, 0
        self._error: str | None = None

    def parts(self, model: ColorModel, take: Callable[[LabelledPart], Outcome]) -> Generator[Outcome]:
        journal, has_counted = self.task.journal, False
        try:
            for part in super().parts(model, lambda part: part):
                frame, self._done = part.result, self._done + 1
                self.task.report_progress(self._done, max(self.clip.count, self._done))
                self._counts += frame.counts
                self._unfamiliar += frame.unfamiliar_pixels
                if not has_counted and frame.counts[:UNCOUNTED].any():
                    has_counted, self.result, self.shape = True, frame, frame.posterior.pixels.shape
                yield take(part)
                for stage, seconds in frame.timings.items():
                    journal.add(stage, seconds)
                self._gather_notices(frame.notices)
        except FramesLost as loss:
            if not has_counted:
                raise
            self._error = f"{loss}; the other frames are kept"
        if not has_counted:
            raise InvalidValue(NOTHING_COUNTED)

    def totals(self) -> tuple[NDArray[np.int64], int]:
        return self._counts, self._unfamiliar

    def summary(self, exclude: Collection[str]) -> Summary:
        journal, details = self.task.journal, {"frames": self._done, "rate": self.clip.rate}
        return replace(
            super().summary(exclude),
            error=self._error,
            light=None,
            details=details,
            timings=journal.timings,
            notices=journal.notices,
        )


def _timed(frames: Iterator[tuple[float, Any]], journal: Journal) -> Iterator[tuple[float, Any]]:
    while True:
        with journal.timed("read"):
            frame = next(frames, None)
        if frame is None:
            return
        yield frame
