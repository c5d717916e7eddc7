"""What a model is: its classes, and the evidence that they give about pixels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from segment.base.errors import InvalidValue
from segment.base.limits import MAX_CLASSES
from segment.base.rules import ValueRange, checked_range
from segment.base.settings import Labelling, Space
from segment.base.workers import Workers
from segment.color.pixels import Pixels
from segment.color.ranges import check_levels
from segment.mixture.mixture import Mixture
from segment.model.color_posterior import ColorPosterior, ColorTable
from segment.model.posterior import PosteriorMap

if TYPE_CHECKING:
    from segment.model.learning.ensemble import Ensemble
    from segment.model.scores import Score

_SPECKS_IN_A_ROW = 24
_DEPTHS = {"1.0": "float", "255.0": "8-bit", "65535.0": "16-bit"}  # by the value of white


@dataclass(frozen=True, eq=False)
class ClassSet:
    """The content of a ``ColorModel``, which is all that results and model files need of it."""

    mixture: Mixture = field(repr=False)
    space: Space
    names: tuple[str, ...]
    colors: tuple[str, ...]
    settings: dict[str, Any] = field(default_factory=dict, repr=False)
    notices: tuple[str, ...] = field(default=(), repr=False)
    # The rest come from labelled images.
    accuracy: "Score | None" = field(default=None, repr=False)
    label_keys: tuple[tuple[int | str, ...], ...] = field(default=(), repr=False)  # each class's values there
    ensemble: "Ensemble | None" = field(default=None, repr=False)  # they label in place of the mixture

    @property
    def value_range(self) -> ValueRange | None:
        """Black and white of the float, signed or 32-bit images that it was made of, if it was."""
        recorded = self.settings.get("value_range")
        return None if recorded is None or self.space == "bands" else checked_range(recorded)

    def margin(self, labelling: Labelling) -> int | None:
        """How many pixels around a part of an image its labels depend on; None if they depend on all of it."""
        if labelling.whole_image_option:
            return None
        margin = 0 if self.ensemble is None else self.ensemble.reach
        if labelling.min_area > 1:  # no speck is longer than its area, but it may join a few others in a row
            margin += labelling.min_area + _SPECKS_IN_A_ROW * math.isqrt(labelling.min_area)
        return margin

    def posterior(
        self, pixels: Pixels, labelling: Labelling, workers: Workers, table: ColorTable | None = None
    ) -> PosteriorMap:
        """``table`` has the labels of the pixels' colours, if those are known already."""
        if self.space == "bands":
            self._check_bands(pixels)
        else:  # the first release's models have no such key, and were fitted on the same guess of 16 bits
            check_levels(pixels.levels, self.value_range, may_guess="value_range" not in self.settings)
        own = None
        if self.ensemble is not None:
            from segment.model.learning.learnt_model import LearntPosterior

            own = LearntPosterior.of(pixels, self.mixture, self.space, self.ensemble, workers)
        if not labelling.smooth:
            return own or ColorPosterior(pixels, self.mixture, self.space, table)
        from segment.model.smoothing import SmoothedPosterior

        return SmoothedPosterior(pixels, self.mixture, self.space, labelling.smooth, workers, own)

    def _check_bands(self, pixels: Pixels) -> None:
        if pixels.channels != (bands := self.mixture.means.shape[1]):
            raise InvalidValue(f"the model was fitted to {bands} bands, but the image has {pixels.channels}")
        if (white := self.settings.get("white", pixels.white)) != pixels.white:
            fitted, given = (_DEPTHS.get(str(value), "other") for value in (white, pixels.white))
            raise InvalidValue(
                f"the model was fitted to {fitted} bands, but the image's are {given}; convert it to match"
            )


def checked_names(names: Sequence[Any]) -> tuple[str, ...]:
    """Class names, refused if a table or ``--exclude-class`` could not tell them apart."""
    if not 1 <= len(names) <= MAX_CLASSES:
        raise InvalidValue(f"there must be 1 to {MAX_CLASSES} classes, not {len(names)}")
    for name in names:
        if not isinstance(name, str) or not name.strip():
            raise InvalidValue(f"a class's name must be text that is not blank, not {name!r}")
        if names.count(name) > 1:
            raise InvalidValue(f"two classes are named {name!r}; give each a name of its own")
    return tuple(names)
