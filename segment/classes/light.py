"""An image's light against that of the images from which a model was made."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from segment.base.workers import Workers
from segment.classes.definition import ClassSet
from segment.mixtures.mixture import Mixture
from segment.pixels.pixels import Pixels
from segment.pixels.relighting import brightened, relit
from segment.pixels.sampling import sample_of
from segment.pixels.spaces import convert, convert_rows, rgb_of
from segment.points.planes import Doubles, Planes
from segment_kernels.classify import UNSURE

_LUMINANCE = np.array([0.2126729, 0.7151521, 0.0721750])
# A model in chroma has lightness only in its classes' colours, and only as far as those are still the fitted ones.
_LIGHTNESS_DEVIATION, _OPEN_LIGHTNESS, _EDITED_CHROMA = 15.0, (55.0, 40.0), 10.0
# Other light matters if it moves this share of some class's pixels, a small class counting as this share of all.
_MOVED, _LEAST_CLASS = 0.1, 0.03
_TOLD_STOPS = 0.2
_LEARNT_STOPS, _LEARNT_CAST = 1.25, 0.45  # what a learnt model allows for: in any channel, and between two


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
        """The differences that are large enough to tell."""
        warmth, tint = self.red - self.blue, self.green - (self.red + self.blue) / 2
        amount = f"{abs(self.exposure):.1f} stops"
        differences = [
            (self.exposure, f"{amount} brighter", f"{amount} darker"),
            (warmth, "warmer", "cooler"),
            (tint, "greener", "more magenta"),
        ]
        return [more if stops > 0 else less for stops, more, less in differences if abs(stops) >= _TOLD_STOPS]


SAME_LIGHT = Light()


class LightMeter:
    """Measures when it is first asked, so that a loop over frames pays only for what it reads.

    ``source`` is the image or its sample, and ``is_matched`` says whether its light is undone before labelling.
    ``start`` is the light of the frame before: a change that has begun is followed without further evidence.
    """

    def __init__(
        self, model: ClassSet, source: Pixels | Planes, is_matched: bool, start: Light = SAME_LIGHT
    ) -> None:
        self._model, self._source, self._is_matched, self._start = model, source, is_matched, start

    @cached_property
    def light(self) -> Light:
        """The model's own, unless there is clear evidence of another. Bands have no light that could be known."""
        from segment.optics.light_search import likeliest_stops

        model = self._model
        if model.space == "bands" or not self._sample.size:
            return self._start
        mixture, space = (
            (_with_lightness(model), "lab") if model.space == "chroma" else (model.mixture, model.space)
        )
        return Light(
            *(
                0 - likeliest_stops(self._sample, mixture, space, self._start.undoing, self._is_matched)
            ).tolist()
        )

    def matched(self, pixels: Pixels, workers: Workers) -> Pixels:
        """The image, or a tile of it, in the model's light."""
        return relit(pixels, self.light.undoing, workers)

    def notices(self) -> list[str]:
        """One, if undoing the light would give a class other pixels or make colours familiar."""
        if self._is_matched or not (words := self.light.in_words()) or not self._sample.size:
            return []
        model, sample = self._model, self._sample
        if model.experts is not None:  # they label, not the mixture, and were trained under other light
            is_beyond = max(map(abs, self.light)) > _LEARNT_STOPS or np.ptp(self.light) > _LEARNT_CAST
            told = f"the light is {' and '.join(words)} than the model learnt to allow for; match_light undoes it"
            return [told] if is_beyond else []
        before, after = (
            model.mixture.classify(convert(planes, model.space), sample.shape[1])
            for planes in (sample.copy(), brightened(sample, self.light.undoing))
        )
        seen, meant = (np.where(verdict.unfamiliar, UNSURE, verdict.labels) for verdict in (before, after))
        moved = np.bincount(np.concatenate([seen[seen != meant], meant[seen != meant]]), minlength=256)
        sizes = np.maximum(np.bincount(meant, minlength=256), _LEAST_CLASS * len(meant))
        if (moved < _MOVED * sizes)[:UNSURE].all():
            return []
        changed = np.mean(before.labels != after.labels)
        effect = (
            f"changes about {changed:.0%} of the labels" if changed >= 0.01 else "makes colours unfamiliar"
        )
        return [f"the light is {' and '.join(words)} than the model's, which {effect}; match_light undoes it"]

    @cached_property
    def _sample(self) -> Planes:
        return sample_of(self._source) if isinstance(self._source, Pixels) else self._source


def _with_lightness(model: ClassSet) -> Mixture:
    """A mixture in chroma as one in Lab."""
    mixture, colors = model.mixture, convert_rows(np.array(list(map(rgb_of, model.colors))), "lab")
    is_fitted = (np.linalg.norm(colors[:, 1:] - mixture.class_means, axis=1) < _EDITED_CHROMA)[mixture.owners]
    lightness = np.where(is_fitted, colors[mixture.owners, 0], _OPEN_LIGHTNESS[0])
    covariances = np.pad(mixture.covariances, ((0, 0), (1, 0), (1, 0)))
    covariances[:, 0, 0] = np.where(is_fitted, _LIGHTNESS_DEVIATION, _OPEN_LIGHTNESS[1]) ** 2
    return Mixture(mixture.weights, np.column_stack([lightness, mixture.means]), covariances, mixture.owners)
