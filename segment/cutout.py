"""Cutting objects out of a photograph from a few scribbles."""

from typing import Any

from segment.color.pixels import Pixels
from segment.color.sources import ImageSource, load_pixels
from segment.context import Context, timed
from segment.errors import SegmentError
from segment.model import label_evidence
from segment.options import checked_options
from segment.result import Segmentation
from segment.spatial.cutout import CutoutEvidence
from segment.spatial.scribbles import model_from_marks, read_marks

# The marks define the classes, and a cut-out is smooth already.
_MEANINGLESS_OPTIONS = ("k", "method", "init", "classes", "smooth")


def cut_out(image: ImageSource, scribbles: Any, **options: Any) -> Segmentation:
    """Divide an image among the marked classes, by where the marks lie as well as by their colours.

    ``scribbles`` is an (H, W) integer array in which 0 is unmarked, or a picture of strokes. Marks keep their
    class. A class's probabilities are 1 or 0 except along its boundary, so they serve as its alpha.

    >>> import numpy as np
    >>> scribbles = np.zeros((400, 600), int)
    >>> scribbles[20:380, 20], scribbles[140, 240:340] = 1, 2
    >>> cut_out("images/coffee.png", scribbles).probabilities(1).shape
    (400, 600)
    """
    for name in _MEANINGLESS_OPTIONS:
        if options.get(name) is not None:
            raise SegmentError(f"the option {name} has no meaning in this call")
    context = Context(
        checked_options({**options, "scribbles": scribbles}, "points", "fit", "pixels", "labels")
    )
    return cut_out_pixels(load_pixels(image, context), context)


def cut_out_pixels(pixels: Pixels, context: Context) -> Segmentation:
    """``cut_out`` for loaded pixels, with the scribbles among the options."""
    if context.options.scribbles is None:
        raise SegmentError("a cut-out needs scribbles that mark at least two classes")
    marks = read_marks(pixels, context)
    # The mixtures only tell which colours are unfamiliar, for which one start is enough.
    model = model_from_marks(pixels, marks, context.with_options(restarts=context.options.restarts or 1))
    with timed(context.timings, "cutout"):
        evidence = CutoutEvidence(pixels, model.mixture, marks, context)
    result = label_evidence(model, evidence, context)
    result.labels.put(marks.places, marks.labels)  # against min_area and reject_unfamiliar
    return result
