"""A model that was learnt from labelled images: networks label each pixel by its colour and its surroundings."""

from dataclasses import dataclass, field
from typing import Any

from segment.base.planes import Bytes, Planes
from segment.base.workers import Workers
from segment.color.pixels import Pixels
from segment.model.color_model import ColorModel
from segment.model.color_posterior import ColorTable
from segment.model.learning.ensemble import Ensemble
from segment.model.learning.ensemble_file import add_ensemble, with_outputs
from segment.model.learning.pyramid import ALIGNMENT, REACH, FeaturePyramid
from segment.model.posterior import PosteriorMap, SpatialPosterior

_OTHER_RESOLUTION = 2.0  # the ratio of longer sides beyond which an image is unlike the training images


@dataclass(frozen=True, eq=False)
class LearntModel(ColorModel):
    """Its mixture only says which colours are unfamiliar, and which are plain enough to overrule the networks."""

    ensemble: Ensemble = field(kw_only=True, repr=False)

    reach, alignment = REACH, ALIGNMENT
    light_tolerance = 1.25, 0.45  # it was trained under that much changed light

    def posterior(self, pixels: Pixels, workers: Workers, table: ColorTable | None = None) -> PosteriorMap:
        return _LearntPosterior(pixels, self, workers)

    def sample_probabilities(self, samples: Planes) -> Planes:
        return self.ensemble.of_samples(samples, self.mixture)

    def size_notices(self, shape: tuple[int, int]) -> list[str]:
        least, most = self.ensemble.sides
        if least / _OTHER_RESOLUTION < max(shape) < most * _OTHER_RESOLUTION:
            return []
        learnt = f"{least:,}" if least == most else f"{least:,} to {most:,}"
        return [
            f"the image is {max(shape):,} pixels long, but the model learnt texture at a resolution of {learnt}; "
            "that is fine if things are as many pixels across in both, and otherwise resize the image"
        ]

    def document(self) -> dict[str, Any]:
        document = super().document()
        add_ensemble(self.ensemble, document)
        return document

    def class_documents(self) -> list[dict[str, Any]]:
        return with_outputs(self.ensemble, super().class_documents())


class _LearntPosterior(SpatialPosterior):
    def __init__(self, pixels: Pixels, model: LearntModel, workers: Workers) -> None:
        super().__init__(pixels, model.mixture, model.space)
        self._ensemble, is_fine = model.ensemble, model.ensemble.fine is not None
        self._pyramid = FeaturePyramid.of(pixels, model.space, workers, is_fine)
        self._square_scores = model.ensemble.square_scores(self._pyramid, workers)

    def weigh(self, span: slice) -> tuple[Planes, Bytes]:
        colors = self.colors(span)
        prediction = self._ensemble.prediction(self.mixture, colors, span.stop - span.start)
        probabilities = self._ensemble.probabilities(
            colors, span, self.pixels.shape[1], self._pyramid, self._square_scores, prediction.soft
        )
        return probabilities, prediction.unfamiliar
