"""A fitted set of classes, and the one path by which it labels an image, a tile or a frame."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from segment.base.errors import InvalidValue
from segment.base.journal import Journal
from segment.base.public import public
from segment.base.request import Request
from segment.base.rules import ValueRange
from segment.base.settings import ChannelOrder, Colors, Fitting, Labelling, PathLike, Reading
from segment.base.workers import Workers
from segment.color.pixels import Pixels
from segment.model.color_posterior import ColorTable
from segment.model.definition import ClassSet
from segment.model.model_file import read_classes, write_classes
from segment.model.notebook import legend_html, swatches_png
from segment.model.posterior import PosteriorMap
from segment.model.segmentation import LabelledImage, palette_of
from segment.run.sources.loading import NOTHING_COUNTED, ImageSource, load_pixels, unused_on
from segment_kernels.classify import UNCOUNTED

if TYPE_CHECKING:
    from segment.model.scores import Score

UNUSED_BESIDE_A_MODEL = {"seed": "when a model is given"}
UNUSED_ON_ITS_OWN_FIT = {"match_light": "unless the model is given, shared or made of named classes"}


class ColorModel(ClassSet):
    """A mixture in a colour space, with a name and a colour ("#rrggbb") for each of its classes.

    ``settings`` records how it was fitted, and ``notices`` anything unexpected that the fit met. A model
    that was learnt from two or more labelled images has an ``accuracy``: its ``Score`` with each left out in turn.
    """

    @public
    def segment(
        self,
        image: ImageSource,
        *,
        mask: ImageSource | None = None,
        ignore: Colors | None = None,
        ignore_distance: float | None = None,
        drop_background: bool = Reading.drop_background,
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
        request = Request.of(locals()).in_space(self.space, self.value_range)
        workers, journal = (
            Workers(request.running.threads),
            Journal(request.unused_option_notices(**UNUSED_BESIDE_A_MODEL, **unused_on(image))),
        )
        pixels = load_pixels(image, request.reading, workers, journal, request.guides.mask)
        return require_counted(apply_given_model(self, pixels, request.labelling, workers, journal))

    @public
    def score(
        self,
        images: ImageSource | Iterable[ImageSource],
        labels: ImageSource | Iterable[ImageSource],
        *,
        names: str | Sequence[str] | None = None,
        mask: ImageSource | None = None,
        ignore: Colors | None = None,
        ignore_distance: float | None = None,
        drop_background: bool = Reading.drop_background,
        channel_order: ChannelOrder = Reading.channel_order,
        channel_axis: int = Reading.channel_axis,
        value_range: ValueRange | None = None,
        max_pixels: int = Reading.max_pixels,
        min_confidence: float = Labelling.min_confidence,
        reject_unfamiliar: bool = Labelling.reject_unfamiliar,
        smooth: float = Labelling.smooth,
        min_area: int = Labelling.min_area,
        match_light: bool = Labelling.match_light,
        threads: int | None = None,
    ) -> "Score":
        """Label the images, and compare with their true labels. Unnamed classes are matched to the true ones.

        Parameters
        ----------
        images : an image, or any iterable of them
            They are read one at a time.
        {options}
        """
        request = Request.of(locals()).in_space(self.space, self.value_range)
        from segment.io.annotations.label_pictures import read_labels
        from segment.model import scoring

        workers, listed = Workers(request.running.threads), scoring.listed_names(names)

        def tally(name: str, image: ImageSource, picture: ImageSource) -> scoring.Confusion:
            pixels = load_pixels(image, request.reading, workers, Journal(), request.guides.mask)
            result = apply_given_model(self, pixels, request.labelling, workers, Journal())
            return scoring.Confusion.of(
                name, result.labels, read_labels(picture, pixels.shape, name, request.reading.max_pixels)
            )

        tallies = [tally(*pair) for pair in scoring.paired(images, labels)]
        return scoring.score_of(self, tallies, listed, request.unused_option_notices(**unused_on(images)))[0]

    def save(self, path: PathLike) -> None:
        """Write the model to ``path``, as JSON that ``load_model`` reads and people can edit."""
        write_classes(self, path)

    def _repr_png_(self) -> bytes:
        return swatches_png(len(self.names), palette_of(self))

    def _repr_html_(self) -> str:
        return legend_html(zip(self.colors, range(len(self.names)), self.names, self.colors, strict=True))


class Segmentation(LabelledImage):
    """``labels`` is (H, W) uint8: class ids, 254 where unsure and 255 where not counted."""

    model: ColorModel


def load_model(path: PathLike) -> ColorModel:
    """Read the model that ``ColorModel.save`` or ``segment fit`` wrote to ``path``, in any release up to this."""
    return ColorModel(**vars(read_classes(path)))


def apply_given_model(
    model: ColorModel, pixels: Pixels, labelling: Labelling, workers: Workers, journal: Journal
) -> Segmentation:
    """``label_pixels`` for a model that was made of other images, perhaps in other light."""
    from segment.light.meter import LightMeter

    meter = LightMeter(model, pixels, labelling.match_light)
    if model.ensemble is not None:
        journal.notices.extend(model.ensemble.resolution_notices(pixels.shape))
    if labelling.match_light:
        with journal.timed("labelling"):
            pixels = meter.matched(pixels, workers)
    result = label_pixels(model, pixels, labelling, workers, journal)
    result.meter = meter
    return result


def label_pixels(
    model: ColorModel,
    pixels: Pixels,
    labelling: Labelling,
    workers: Workers,
    journal: Journal,
    table: ColorTable | None = None,
) -> Segmentation:
    with journal.timed("smoothing" if labelling.smooth else "labelling"):
        posterior = model.posterior(pixels, labelling, workers, table)
    return label_posterior(model, posterior, labelling, workers, journal)


def label_posterior(
    model: ColorModel, posterior: PosteriorMap, labelling: Labelling, workers: Workers, journal: Journal
) -> Segmentation:
    """Give each pixel its most probable class, then apply the options that overrule it."""
    with journal.timed("labelling"):
        labels, unfamiliar = posterior.label(labelling, workers)
    if labelling.min_area > 1:
        from segment.measure.specks import absorb_specks

        with journal.timed("specks"):
            labels = absorb_specks(labels, labelling.min_area, workers)
    return Segmentation(labels, model, posterior, unfamiliar, workers.threads, journal)


def require_counted(result: Segmentation) -> Segmentation:
    if result.posterior.pixels.has_uncounted and result.labels.min() == UNCOUNTED:
        raise InvalidValue(NOTHING_COUNTED)
    return result
