"""A fitted set of colour classes, which can label any image."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from segment.color.pixels import Pixels
from segment.color.sources import NOTHING_COUNTED, ImageSource, load_pixels
from segment.context import Context, timed
from segment.errors import SegmentError
from segment.models.evidence import ColorEvidence
from segment.models.mixture import Mixture
from segment.options import MAX_CLASSES, checked_options
from segment.result import Segmentation
from segment_kernels.classify import UNCOUNTED

if TYPE_CHECKING:
    from segment.spatial.enlarged import SpatialEvidence

_DEPTHS = {"1.0": "float", "255.0": "8-bit", "65535.0": "16-bit"}  # by the value of white


@dataclass(frozen=True, eq=False)
class ColorModel:
    """A mixture in a colour space, with a name and a colour ("#rrggbb") for each of its classes.

    ``settings`` records how it was fitted, and ``notices`` anything unexpected that the fit met.
    """

    mixture: Mixture = field(repr=False)
    space: str
    names: tuple[str, ...]
    colors: tuple[str, ...]
    settings: dict[str, Any] = field(default_factory=dict, repr=False)
    notices: tuple[str, ...] = field(default=(), repr=False)

    def segment(self, image: ImageSource, **options: Any) -> Segmentation:
        """Label an image with these classes. It takes the options that choose and label pixels."""
        context = Context(checked_options(options, "pixels", "labels")).with_options(space=self.space)
        return require_counted(apply_model(self, load_pixels(image, context), context))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON that ``load_model`` reads and people can edit."""
        from segment.model_file import save_model

        save_model(self, path)


def apply_model(model: ColorModel, pixels: Pixels, context: Context) -> Segmentation:
    options = context.options
    bands = model.mixture.means.shape[1]
    if model.space == "bands" and pixels.channels != bands:
        raise SegmentError(f"the model was fitted to {bands} bands, but the image has {pixels.channels}")
    if model.space == "bands" and (white := model.settings.get("white", pixels.white)) != pixels.white:
        fitted, given = (_DEPTHS.get(str(value), "other") for value in (white, pixels.white))
        raise SegmentError(
            f"the model was fitted to {fitted} bands, but the image's are {given}; convert it to match"
        )
    if not options.smooth:
        return label_evidence(model, ColorEvidence(pixels, model.mixture, model.space), context)
    from segment.spatial.smoothing import SmoothEvidence

    with timed(context.timings, "smoothing"):
        evidence = SmoothEvidence(pixels, model.mixture, model.space, options.smooth, context.workers)
    return label_evidence(model, evidence, context)


def label_evidence(
    model: ColorModel, evidence: "ColorEvidence | SpatialEvidence", context: Context
) -> Segmentation:
    """Give each pixel its most probable class, then apply the options that overrule it."""
    options = context.options
    with timed(context.timings, "labelling"):
        labels, unfamiliar = evidence.label(
            context.workers, options.min_confidence, options.reject_unfamiliar
        )
    if options.min_area > 1:
        from segment.spatial.specks import absorb_specks

        with timed(context.timings, "specks"):
            labels = absorb_specks(labels, options.min_area)
    return Segmentation(labels, model, evidence, unfamiliar, context)


def require_counted(result: Segmentation) -> Segmentation:
    if result.evidence.pixels.has_uncounted and result.labels.min() == UNCOUNTED:
        raise SegmentError(NOTHING_COUNTED)
    return result


def checked_names(names: Sequence[Any]) -> tuple[str, ...]:
    """Class names, refused if a table or ``--exclude-class`` could not tell them apart."""
    if not 1 <= len(names) <= MAX_CLASSES:
        raise SegmentError(f"there must be 1 to {MAX_CLASSES} classes, not {len(names)}")
    for name in names:
        if not isinstance(name, str) or not name.strip():
            raise SegmentError(f"a class's name must be text that is not blank, not {name!r}")
        if names.count(name) > 1:
            raise SegmentError(f"two classes are named {name!r}; give each a name of its own")
    return tuple(names)
