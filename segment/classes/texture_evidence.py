"""Evidence from each pixel's colour and its surroundings, by the networks of a learnt model."""

from segment.base.workers import Workers
from segment.classes.evidence import SpatialEvidence
from segment.mixtures.mixture import Mixture
from segment.pixels.pixels import Pixels
from segment.points.planes import Bytes, Planes
from segment.texture.experts import NEARBY, Experts
from segment.texture.surroundings import Surroundings

_PIXELS_AT_A_TIME = 16_000  # their features and scores stay in the L2 cache


class TextureEvidence(SpatialEvidence):
    """The mixture says which colours are plain or unfamiliar. ``surroundings`` may serve another model."""

    def __init__(
        self, pixels: Pixels, mixture: Mixture, experts: Experts, surroundings: Surroundings, workers: Workers
    ) -> None:
        super().__init__(pixels, mixture, surroundings.space)
        self.chunk = min(self.chunk, _PIXELS_AT_A_TIME)
        self._experts, self._nearby = experts, surroundings.levels[NEARBY][: surroundings.channels]
        self._square_scores = experts.square_scores(surroundings, workers)

    @classmethod
    def of(
        cls, pixels: Pixels, mixture: Mixture, space: str, experts: Experts, workers: Workers
    ) -> "TextureEvidence":
        return cls(pixels, mixture, experts, Surroundings(pixels, space, workers), workers)

    def weigh(self, span: slice) -> tuple[Planes, Bytes]:
        colors = self.colors(span)
        verdict = self._experts.verdict(self.mixture, colors, span.stop - span.start)
        probabilities = self._experts.probabilities(
            colors, span, self.pixels.shape[1], self._nearby, self._square_scores, verdict.soft
        )
        return probabilities, verdict.unfamiliar

    def probabilities(self, span: slice) -> Planes:
        return self.weigh(span)[0]
