"""The interface of every model, and its implementation for a mixture of colours."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from segment.base.class_names import as_texts
from segment.base.errors import InvalidValue
from segment.base.planes import Bytes, Planes, planes_of
from segment.base.public import public
from segment.base.request import UNUSED_BESIDE_A_MODEL, Request
from segment.base.rules import ValueRange, checked_bands, checked_range
from segment.base.settings import (
    ChannelOrder,
    Colors,
    Fitting,
    Labelling,
    Measuring,
    PathLike,
    Reading,
    Space,
)
from segment.base.workers import Workers
from segment.color.pixels import Pixels
from segment.color.ranges import check_levels
from segment.color.spaces import rgb_of
from segment.io.atomic import write_text
from segment.io.image_types import ImageSource, unused_on
from segment.mixture.mixture import Mixture
from segment.model.color_posterior import ColorPosterior, ColorTable
from segment.model.model_document import class_entries, model_document, model_path, readable_json
from segment.model.notebook import legend_html, swatches_png
from segment.model.posterior import PosteriorMap
from segment_kernels.classify import UNSURE

if TYPE_CHECKING:
    from segment.check.point_check import Check
    from segment.model.scores import Score
    from segment.model.segmentation import Segmentation


UNSURE_COLOR = "#ff00ff"  # rare in photographs, so it cannot be taken for a class
# A tile's margin allows for a chain of this many specks that join one another. More would slow the tiles.
_SPECKS_IN_A_ROW = 24
_DEPTHS = {"1.0": "float", "255.0": "8-bit", "65535.0": "16-bit"}  # by the value of white


@dataclass(frozen=True, eq=False)
class ColorModel:
    """A mixture in a colour space, with a name and a colour ("#rrggbb") for each of its classes.

    ``settings`` records how it was fitted, and ``notices`` anything unexpected that the fit met. A model
    that was learnt from two or more labelled images has an ``accuracy``: its ``Score`` with each left out in turn.
    """

    mixture: Mixture = field(repr=False)
    space: Space
    names: tuple[str, ...]
    colors: tuple[str, ...]
    settings: dict[str, Any] = field(default_factory=dict, repr=False)
    notices: tuple[str, ...] = field(default=(), repr=False)
    accuracy: "Score | None" = field(default=None, repr=False)
    # The values that stand for each class in label pictures.
    label_keys: tuple[tuple[int | str, ...], ...] = field(default=(), repr=False)

    # Another kind of model overrides these three values and the four methods that follow.
    reach: ClassVar[int] = 0  # how far away a pixel can still change a probability
    alignment: ClassVar[int] = 1  # Tiles that start at multiples of this match the whole image.
    # The stops of other light that it withstands, in any channel and between two; None if its mixture tells.
    light_tolerance: ClassVar[tuple[float, float] | None] = None

    def posterior(self, pixels: Pixels, workers: Workers, table: ColorTable | None = None) -> PosteriorMap:
        """The classes' probabilities at those pixels. ``table`` has the labels of their colours, if known."""
        return ColorPosterior(pixels, self.mixture, self.space, table)

    def sample_probabilities(self, samples: Planes) -> Planes:
        """(classes, N) for (features, N) samples, whose first features are their colours in the model's space."""
        size, colors = samples.shape[1], planes_of(samples[: self.mixture.means.shape[1]].T)
        return self.mixture.classify(colors, size, soft=True).soft[:-1, :size]

    def size_notices(self, shape: tuple[int, int]) -> list[str]:
        """Why the model may not suit an image of that shape."""
        return []

    def document(self) -> dict[str, Any]:
        """The content of its file."""
        return model_document(self)

    def class_documents(self) -> list[dict[str, Any]]:
        """The "classes" of its file, without the work of the rest."""
        return class_entries(self)

    @property
    def value_range(self) -> ValueRange | None:
        """Black and white of the float, signed or 32-bit images that it was made of, if it was."""
        recorded = self.settings.get("value_range")
        return None if recorded is None or self.space == "bands" else checked_range(recorded)

    @property
    def reading(self) -> dict[str, Any]:
        """The options ``card`` and ``bands``, if it was made with them. It reads every image that way."""
        card, bands = self.settings.get("card"), self.settings.get("bands")
        return ({"card": True} if card else {}) | ({} if bands is None else {"bands": checked_bands(bands)})

    @property
    def palette(self) -> Bytes:
        """(256, 3): the colour of each label; black for uncounted pixels."""
        palette = np.zeros((256, 3), np.uint8)
        palette[: len(self.colors)] = [rgb_of(color) for color in self.colors]
        palette[UNSURE] = rgb_of(UNSURE_COLOR)
        return palette

    def margin(self, labelling: Labelling) -> int:
        """How many pixels around a tile its labels depend on, unless ``labelling`` has a whole-image option."""
        area = labelling.min_area  # no speck is longer than its area, but it may join a few others in a row
        return self.reach + (area + _SPECKS_IN_A_ROW * math.isqrt(area) if area > 1 else 0)

    def check_pixels(self, pixels: Pixels) -> None:
        """Refuse an image that is not on the model's scale."""
        if self.space != "bands":
            # The first release's models record no range, and were fitted on the same guess of 16 bits.
            check_levels(pixels.levels, self.value_range, may_guess="value_range" not in self.settings)
        elif pixels.channels != (bands := self.mixture.means.shape[1]):
            raise InvalidValue(f"the model was fitted to {bands} bands, but the image has {pixels.channels}")
        elif (white := self.settings.get("white", pixels.white)) != pixels.white:
            fitted, given = (_DEPTHS.get(str(value), "other") for value in (white, pixels.white))
            raise InvalidValue(
                f"the model was fitted to {fitted} bands, but the image's are {given}; convert it to match"
            )

    @public
    def segment(
        self,
        image: ImageSource,
        *,
        mask: ImageSource | None = None,
        ignore: Colors | None = None,
        ignore_distance: float | None = None,
        drop_background: bool = Reading.drop_background,
        card: bool = Reading.card,
        card_patch: str | None = None,
        bands: int | Sequence[int] | None = None,
        channel_order: ChannelOrder = Reading.channel_order,
        channel_axis: int = Reading.channel_axis,
        value_range: ValueRange | None = None,
        max_pixels: int = Reading.max_pixels,
        min_confidence: float = Labelling.min_confidence,
        reject_unfamiliar: bool = Labelling.reject_unfamiliar,
        smooth: float = Labelling.smooth,
        min_area: int = Labelling.min_area,
        match_light: bool = Labelling.match_light,
        seed: int = Fitting.seed,
        threads: int | None = None,
    ) -> "Segmentation":
        """Label an image with these classes.

        Parameters
        ----------
        image : path, bytes, open file, PIL image or array
            An array is (H, W) or (H, W, channels), and is never modified.
        {options}
        """
        request = Request.of(locals()).for_model(self)
        from segment.run.runner import segment_given

        notices = request.unused_option_notices(**UNUSED_BESIDE_A_MODEL, **unused_on(image))
        return segment_given(image, request, notices, self)

    @public
    def score(
        self,
        images: ImageSource | Iterable[ImageSource],
        labels: ImageSource | Iterable[ImageSource],
        *,
        names: str | Sequence[str] | None = None,
        unlabelled: int | None = None,
        mask: ImageSource | None = None,
        ignore: Colors | None = None,
        ignore_distance: float | None = None,
        drop_background: bool = Reading.drop_background,
        card: bool = Reading.card,
        card_patch: str | None = None,
        bands: int | Sequence[int] | None = None,
        channel_order: ChannelOrder = Reading.channel_order,
        channel_axis: int = Reading.channel_axis,
        value_range: ValueRange | None = None,
        max_pixels: int = Reading.max_pixels,
        min_confidence: float = Labelling.min_confidence,
        reject_unfamiliar: bool = Labelling.reject_unfamiliar,
        smooth: float = Labelling.smooth,
        min_area: int = Labelling.min_area,
        match_light: bool = Labelling.match_light,
        objects: int | str | Sequence[int | str] | None = None,
        split: bool = Measuring.split,
        min_size: int = Measuring.min_size,
        where: str | Sequence[str] | None = None,
        connectivity: int = Measuring.connectivity,
        pixel_size: str | None = None,
        reference_area: str | None = None,
        reference: int | str | Sequence[int | str] | None = None,
        threads: int | None = None,
    ) -> "Score":
        """Label the images, and compare with their true labels. Unnamed classes are matched to the true ones.

        With ``objects``, the labels have an id for each object, and the score has ``f1`` and ``count_error``.

        Parameters
        ----------
        images : an image, or any iterable of them
            They are read one at a time.
        {options}
        """
        request = Request.of(locals()).for_model(self)
        from segment.run import counting, labelled
        from segment.run.labelled_inputs import labelled_images
        from segment.run.scheduling import OneByOne

        job = self, labelled_images(images, labels), request, OneByOne()
        found = labelled.score(*job)[0] if objects is None else counting.score_outlines(*job)
        return replace(found, notices=(*request.unused_option_notices(**unused_on(images)), *found.notices))

    @public
    def check(
        self,
        images: ImageSource | Iterable[ImageSource],
        points: int = 200,
        *,
        exclude_class: str | int | Iterable[str | int] = (),
        mask: ImageSource | None = None,
        ignore: Colors | None = None,
        ignore_distance: float | None = None,
        drop_background: bool = Reading.drop_background,
        card: bool = Reading.card,
        card_patch: str | None = None,
        bands: int | Sequence[int] | None = None,
        channel_order: ChannelOrder = Reading.channel_order,
        channel_axis: int = Reading.channel_axis,
        value_range: ValueRange | None = None,
        max_pixels: int = Reading.max_pixels,
        min_confidence: float = Labelling.min_confidence,
        reject_unfamiliar: bool = Labelling.reject_unfamiliar,
        smooth: float = Labelling.smooth,
        min_area: int = Labelling.min_area,
        match_light: bool = Labelling.match_light,
        seed: int = Fitting.seed,
        threads: int | None = None,
    ) -> "Check":
        """Draw points for a person to check. Their answers correct the images' mean shares, and give error bars.

        Parameters
        ----------
        images : an image, or any iterable of them
            They are read one at a time.
        points : int
            How many to draw, up to 10,000. More of them lie where the model is in doubt.
        exclude_class : names or ids
            Classes to leave out of the shares' total.
        {options}
        """
        request = Request.of(locals()).for_model(self)
        from segment.run.check_points import POINTS, check_given

        check = check_given(self, images, POINTS.checked("points", points), as_texts(exclude_class), request)
        return replace(check, notices=(*request.unused_option_notices(**unused_on(images)), *check.notices))

    def save(self, path: PathLike) -> None:
        """Write the model to ``path``, as JSON that ``load_model`` reads and people can edit."""
        write_text(model_path(path), readable_json(self.document()))

    def _repr_png_(self) -> bytes:
        return swatches_png(len(self.names), self.palette)

    def _repr_html_(self) -> str:
        return legend_html(zip(self.colors, range(len(self.names)), self.names, self.colors, strict=True))
