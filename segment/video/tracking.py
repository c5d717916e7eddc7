"""One set of classes through a run of frames."""

import numpy as np

from segment.base.journal import Journal
from segment.base.planes import CHUNK, NO_COLUMNS, Bytes, Planes
from segment.base.settings import Labelling
from segment.base.workers import Workers, spans
from segment.color.pixels import BytePixels, Pixels
from segment.color.spaces import USUAL_NOISE
from segment.light.meter import LightMeter
from segment.light.relighting import brightened, relit
from segment.model.color_model import ColorModel
from segment.model.labelling import label_pixels
from segment.model.segmentation import Segmentation, overlay_of
from segment.video.denoising import ROUNDING, denoised, noise_limits
from segment.video.lighting import LightFollower
from segment.video.probes import probes_of

_FRAMES_BETWEEN_CHECKS = 4  # The noise changes slowly, so it is not estimated in every frame.
_STOPS_BETWEEN_CHECKS = 0.2  # Undoing the light scales the noise, so this much of it calls for an estimate.
_BLACK = 20 / 255  # An 8-bit sensor gives up to this share of white behind a lens cap.
_FINE_CLASSES = 0.5  # Below this share of the usual noise floor, 8 bits would blur a model's classes.


class Frame(Segmentation):
    """A frame's ``Segmentation``. ``index`` counts from 0; ``seconds`` is None unless it comes from a file."""

    index: int
    seconds: float | None
    seen: Pixels | None = None  # before its light was undone and its noise held back

    def __init__(self, result: Segmentation) -> None:
        vars(self).update(vars(result))

    def overlay(self) -> Bytes:
        """(H, W, 3) uint8 RGB: the frame as it was filmed, with each class tinted and outlined."""
        if self.seen is None:
            return self.render()
        workers = Workers(self._threads)
        return overlay_of(self.seen.rgb(workers), self.labels, workers)


def is_blank(pixels: Pixels, probes: Planes, workers: Workers) -> bool:
    """Whether nothing counts, or all is black. Deep samples may use little of their range."""
    black = _BLACK * pixels.white if isinstance(pixels, BytePixels) else 0.0
    if (np.abs(probes) > black).any():
        return False
    pieces = spans(pixels.size, CHUNK)
    return not any(workers.map(lambda span: (np.abs(pixels.planes(span)) > black).any(), pieces))


class Tracker:
    def __init__(
        self, model: ColorModel, is_own_light: bool, first: Pixels, labelling: Labelling, workers: Workers
    ) -> None:
        self._labelling, self._workers = labelling, workers
        self._shape, self._channels, self._like = first.shape, model.mixture.means.shape[1], first
        self._model, self._lighting = model, LightFollower(model, is_own_light)
        self._held: BytePixels | None = None
        self._probes: Planes | None = None  # of the frame before, in the model's light
        self._limits, self._exposure, self._followed = ROUNDING, 0.0, 0

    def label(self, seen: Pixels | None, journal: Journal) -> Frame:
        with journal.timed("labelling"):
            pixels = self._nothing() if seen is None else self._prepared(seen, journal.notices)
        model = self._model
        frame = Frame(label_pixels(model, pixels, self._labelling, self._workers, journal))
        frame.meter, frame.seen = LightMeter(model, NO_COLUMNS, True, self._lighting.light), seen
        return frame

    def _prepared(self, seen: Pixels, notices: list[str]) -> Pixels:
        """The frame as the model should see it. A blank one leaves the light and the held pixels alone."""
        model, workers, probes = self._model, self._workers, probes_of(seen)
        if seen.shape != self._shape:
            self._shape, self._held, self._probes = seen.shape, None, None
        if is_blank(seen, probes, workers):
            return seen
        pixels = seen
        if model.space != "bands":
            stops = self._lighting.follow(seen, probes, notices).undoing
            pixels = _in_bytes(relit(seen, stops, workers), model, workers)
            probes = brightened(probes, stops) if stops.any() else probes
        elif seen.channels != self._channels:
            return seen  # the model refuses it
        exposure = self._lighting.light.exposure
        is_due = (
            self._followed % _FRAMES_BETWEEN_CHECKS == 1
            or abs(exposure - self._exposure) > _STOPS_BETWEEN_CHECKS
        )
        if is_due and self._probes is not None:
            self._exposure = exposure
            self._limits = self._limits.updated(noise_limits(self._probes, probes))
        self._probes, self._followed = probes, self._followed + 1
        if isinstance(pixels, BytePixels):
            if self._held:
                pixels = denoised(pixels, self._held, self._limits, workers)
            self._held = pixels
        pixels.backdrop = seen.backdrop
        return pixels

    def _nothing(self) -> Pixels:
        rows, columns = (np.zeros(side, np.intp) for side in self._shape)
        pixels = self._like.take(rows[:, None], columns)
        pixels.hide(np.zeros(self._shape, np.bool_), self._workers)
        return pixels


def _in_bytes(pixels: Pixels, model: ColorModel, workers: Workers) -> Pixels:
    """Only 8-bit pixels can be held, so deeper ones are rounded if the model cannot tell the difference."""
    usual = USUAL_NOISE[model.space]
    if isinstance(pixels, BytePixels) or model.settings.get("noise", usual) < _FINE_CLASSES * usual:
        return pixels
    rounded = BytePixels.packed(pixels.rgb(workers, stretched=False), 3, workers)
    if pixels.has_uncounted:
        rounded.hide(pixels.counted(), workers)
    return rounded
