"""Cutting objects out of a photograph from a few scribbles."""

from dataclasses import replace

from segment.base.errors import InvalidValue
from segment.base.journal import Journal
from segment.base.request import Request
from segment.base.workers import Workers
from segment.classes.examples import model_from_marks
from segment.classes.model import Segmentation, label_evidence
from segment.cutouts.rounds import CutoutEvidence
from segment.pixels.pixels import Pixels
from segment.reading.marks import read_marks


def cut_out_pixels(pixels: Pixels, request: Request, workers: Workers, journal: Journal) -> Segmentation:
    if request.guides.scribbles is None:
        raise InvalidValue("a cut-out needs scribbles that mark at least two classes")
    marks = read_marks(request.guides.scribbles, pixels, request.reading.max_pixels, journal)
    # The mixtures only tell which colours are unfamiliar, for which one start is enough.
    fitting = replace(request.fitting, restarts=request.fitting.restarts or 1, robust=False)
    model = model_from_marks(pixels, marks, fitting, workers, journal)
    with journal.timed("cutout"):
        evidence = CutoutEvidence(pixels, model.mixture, marks, fitting.space, fitting.seed, workers)
    result = label_evidence(model, evidence, request.labelling, workers, journal)
    result.labels.put(marks.places, marks.labels)  # against min_area and reject_unfamiliar
    return result
