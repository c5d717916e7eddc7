"""PosteriorMap from each pixel's colour and its surroundings, by the networks of a learnt model."""

from segment.base.planes import Bytes, Planes
from segment.base.workers import Workers
from segment.color.pixels import Pixels
from segment.mixture.mixture import Mixture
from segment.model.learning.ensemble import NEARBY, Ensemble
from segment.model.learning.pyramid import FeaturePyramid
from segment.model.posterior import SpatialPosterior

_PIXELS_AT_A_TIME = 16_000  # their features and scores stay in the L2 cache


class LearntPosterior(SpatialPosterior):
    """The mixture says which colours are plain or unfamiliar. ``pyramid`` may serve another model."""

    def __init__(
        self, pixels: Pixels, mixture: Mixture, ensemble: Ensemble, pyramid: FeaturePyramid, workers: Workers
    ) -> None:
        super().__init__(pixels, mixture, pyramid.space)
        self.chunk = min(self.chunk, _PIXELS_AT_A_TIME)
        self._ensemble, self._nearby = ensemble, pyramid.levels[NEARBY][: pyramid.channels]
        self._square_scores = ensemble.square_scores(pyramid, workers)

    @classmethod
    def of(
        cls, pixels: Pixels, mixture: Mixture, space: str, ensemble: Ensemble, workers: Workers
    ) -> "LearntPosterior":
        return cls(pixels, mixture, ensemble, FeaturePyramid(pixels, space, workers), workers)

    def weigh(self, span: slice) -> tuple[Planes, Bytes]:
        colors = self.colors(span)
        prediction = self._ensemble.prediction(self.mixture, colors, span.stop - span.start)
        probabilities = self._ensemble.probabilities(
            colors, span, self.pixels.shape[1], self._nearby, self._square_scores, prediction.soft
        )
        return probabilities, prediction.unfamiliar

    def probabilities(self, span: slice) -> Planes:
        return self.weigh(span)[0]
