"""An image's light against that of the images from which a model was made."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from segment.base.planes import Doubles, Planes
from segment.base.workers import Workers
from segment.color.pixels import Pixels
from segment.color.spaces import convert, convert_rows, rgb_of
from segment.light.relighting import brightened, relit
from segment.light.sampling import sample_of
from segment.light.support import Support
from segment.mixture.mixture import Mixture
from segment.model.color_model import ColorModel
from segment_kernels.classify import UNSURE

_LUMINANCE = np.array([0.2126729, 0.7151521, 0.0721750])
# A model in chroma knows lightness only from its classes' colours, with about this standard deviation.
_LIGHTNESS_DEVIATION = 15.0
# A colour this far from its class's mean was chosen by the user, so the class gets this vague mean and deviation.
_EDITED_CHROMA, _VAGUE_LIGHTNESS = 10.0, (55.0, 40.0)
_MOVED = 0.1  # Other light matters if it relabels this share of some class.
# A smaller class counts as this share of the image, so that a few pixels raise no notice.
_LEAST_CLASS = 0.03
_NOTICEABLE_STOPS = 0.2  # smaller differences get no notice


class Light(NamedTuple):
    """How much more red, green and blue light an image has than its model, in stops."""

    red: float = 0.0
    green: float = 0.0
    blue: float = 0.0

    @property
    def exposure(self) -> float:
        """The change in the luminance of grey, in stops."""
        return math.log2(float(_LUMINANCE @ np.exp2(self))) if any(self) else 0.0

    @property
    def undoing(self) -> Doubles:
        """The stops by which to brighten the image."""
        return -np.array(self)

    def in_words(self) -> list[str]:
        """The differences that are large enough for a notice."""
        warmth, tint = self.red - self.blue, self.green - (self.red + self.blue) / 2
        amount = f"{abs(self.exposure):.1f} stops"
        differences = [
            (self.exposure, f"{amount} brighter", f"{amount} darker"),
            (warmth, "warmer", "cooler"),
            (tint, "greener", "more magenta"),
        ]
        return [
            more if stops > 0 else less
            for stops, more, less in differences
            if abs(stops) >= _NOTICEABLE_STOPS
        ]


SAME_LIGHT = Light()


class LightMeter:
    """Measures an image's light when first asked, so that a loop over frames pays only for what it reads.

    ``source`` is the image or its sample, and ``is_matched`` says whether its light is undone before labelling.
    A light that is already ``known``, as a video's is, is reported without measuring.
    """

    def __init__(
        self, model: ColorModel, source: Pixels | Planes, is_matched: bool, known: Light | None = None
    ) -> None:
        self._model, self._source, self._is_matched, self._known = model, source, is_matched, known

    @cached_property
    def light(self) -> Light:
        """``SAME_LIGHT``, unless other light explains the image."""
        if self._known is not None:
            return self._known
        likeliest, support = self._estimate
        return SAME_LIGHT if support is Support.NONE else likeliest

    def matched(self, pixels: Pixels, workers: Workers) -> Pixels:
        """The image, or a tile of it, in light that the model knows."""
        return relit(pixels, self._correction(self.light), workers)

    def notices(self) -> list[str]:
        """One, if the image differs from the model's in a way that matters and that matching has not clearly undone."""
        likeliest, support = self._estimate
        if self._is_matched and support is Support.CLEAR:
            return []
        words = " and ".join(likeliest.in_words())
        if not words or not (effect := self._effect(likeliest)):
            return []
        if support is Support.CLEAR:
            return [f"the light is {words} than {effect}; match_light undoes it"]
        if self._is_matched and any(self.light):
            return [
                f"the image was matched as if its light were {words}, but its content may be what differs"
            ]
        return ["the image is unlike the model's"]

    def _correction(self, light: Light) -> Doubles:
        """The stops by which matching brightens the image."""
        if not (tolerance := self._model.light_tolerance):
            return light.undoing
        # A learnt model was trained under varied light, so only the excess is undone.
        excess = max(max(map(abs, light)) / tolerance[0], float(np.ptp(light)) / tolerance[1], 1)
        return light.undoing * (1 - 1 / excess)

    def _effect(self, light: Light) -> str | None:
        """The notice's words for what that light does to the labels; None if it does little."""
        model, sample, stops = self._model, self._sample, self._correction(light)
        if model.light_tolerance:  # the networks label, so the mixture's labels say nothing
            return "the model learnt to allow for" if np.abs(stops).max() >= _NOTICEABLE_STOPS else None
        before, after = (
            model.mixture.classify(convert(planes, model.space), sample.shape[1])
            for planes in (sample.copy(), brightened(sample, stops))
        )
        seen, meant = (np.where(each.unfamiliar, UNSURE, each.labels) for each in (before, after))
        moved = np.bincount(np.concatenate([seen[seen != meant], meant[seen != meant]]), minlength=256)
        sizes = np.maximum(np.bincount(meant, minlength=256), _LEAST_CLASS * len(meant))
        if (moved < _MOVED * sizes)[:UNSURE].all():
            return None
        if (changed := np.mean(before.labels != after.labels)) < 0.01:
            return "the model's, which makes colours unfamiliar"
        return f"the model's, which changes about {changed:.0%} of the labels"

    @cached_property
    def _estimate(self) -> tuple[Light, Support]:
        """The light that suits the model best, even if the real cause is other content. Bands have no light."""
        from segment.light.search import likeliest_stops

        model = self._model
        if model.space == "bands" or not self._sample.size:
            return SAME_LIGHT, Support.NONE
        mixture = (_with_lightness(model), "lab") if model.space == "chroma" else (model.mixture, model.space)
        stops, support = likeliest_stops(self._sample, *mixture)
        return Light(*(0 - stops).tolist()), support

    @cached_property
    def _sample(self) -> Planes:
        return sample_of(self._source) if isinstance(self._source, Pixels) else self._source


def _with_lightness(model: ColorModel) -> Mixture:
    """A mixture in chroma as one in Lab."""
    mixture, colors = model.mixture, convert_rows(np.array(list(map(rgb_of, model.colors))), "lab")
    is_fitted = (np.linalg.norm(colors[:, 1:] - mixture.class_means, axis=1) < _EDITED_CHROMA)[mixture.owners]
    lightness = np.where(is_fitted, colors[mixture.owners, 0], _VAGUE_LIGHTNESS[0])
    covariances = np.pad(mixture.covariances, ((0, 0), (1, 0), (1, 0)))
    covariances[:, 0, 0] = np.where(is_fitted, _LIGHTNESS_DEVIATION, _VAGUE_LIGHTNESS[1]) ** 2
    return Mixture(mixture.weights, np.column_stack([lightness, mixture.means]), covariances, mixture.owners)
