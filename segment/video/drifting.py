"""Following a class whose own colour changes slowly, as fruit ripens.

Only places that stay in the class are compared, each with itself. So a class that leaves the scene stays where
it was, and one whose share changes is not pulled about.
"""

from dataclasses import replace

import numpy as np

from segment.classes.model import ColorModel
from segment.pixels.spaces import USUAL_NOISE, convert
from segment.points.planes import Bytes, Doubles, Planes

_LEAST_PLACES = 24
_LEAST_STEP, _MOST_STEP = 0.75, 6.0  # in noise floors; a longer step is another thing, not drift
_ONE_WAY = 0.85  # of the places must move with the class; in a moving scene, half do
_NEAREST = 0.5  # two classes keep this share of the distance that the model gave them


class DriftFollower:
    def __init__(self, model: ColorModel) -> None:
        self.model = self._origin = model
        mixture = model.mixture
        self._centres = mixture.class_means
        self._offsets = np.zeros_like(self._centres)
        narrowest = np.sqrt(np.linalg.eigvalsh(mixture.covariances).min())
        self._noise = float(narrowest if model.space == "bands" else USUAL_NOISE[model.space])
        self._earlier: tuple[Planes, Bytes] | None = None

    def follow(self, probes: Planes) -> None:
        """``probes`` are in the model's light."""
        colors = convert(probes.copy(), self.model.space)
        labels = self.model.mixture.classify(colors, colors.shape[1]).labels
        if self._earlier is None:
            self._earlier = colors, labels
            return
        (old_colors, old_labels), has_moved = self._earlier, False
        stayed, changes = labels == old_labels, colors - old_colors
        renewed = ~stayed
        counts = np.bincount(labels[stayed], minlength=len(self._centres))[: len(self._centres)]
        for label in np.flatnonzero(counts >= _LEAST_PLACES).tolist():
            places = np.flatnonzero(stayed & (labels == label))
            own = changes.take(places, axis=1)
            step = np.partition(own, len(places) // 2)[:, len(places) // 2].astype(np.float64)
            if (length := np.linalg.norm(step) / self._noise) < _LEAST_STEP:
                continue
            is_sudden = length > _MOST_STEP
            if is_sudden or np.mean(step @ own > 0) >= _ONE_WAY:
                renewed[places] = True
                if not is_sudden and self._keeps_apart(label, step):
                    self._offsets[label] += step
                    has_moved = True
        self._earlier = np.where(renewed, colors, old_colors), labels
        if has_moved:
            self.model = self._moved()

    def _keeps_apart(self, label: int, step: Doubles) -> bool:
        centres = self._centres + self._offsets
        given = np.linalg.norm(self._centres - self._centres[label], axis=1)
        return bool((np.linalg.norm(centres - centres[label] - step, axis=1) >= _NEAREST * given).all())

    def _moved(self) -> ColorModel:
        mixture = self._origin.mixture
        offsets, blends = self._offsets[mixture.owners], mixture.blends
        blends = blends and blends._replace(means=blends.means + offsets[blends.parents])
        return replace(self._origin, mixture=replace(mixture, means=mixture.means + offsets, blends=blends))
