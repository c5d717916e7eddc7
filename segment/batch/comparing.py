"""The job of ``segment compare``: several methods and values of k on one image."""

import itertools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from segment.batch.inputs import Input
from segment.batch.jobs import Job
from segment.batch.outputs import Outputs
from segment.batch.scheduling import Watcher
from segment.color.points import CHUNK, Points, padded
from segment.color.sources import load_pixels
from segment.context import Context
from segment.fitting import fit_histogram
from segment.model import apply_model
from segment.models.mixture import Mixture
from segment.reports.comparison import ComparisonSheet
from segment.reports.encoding import plain_png
from segment.reports.summary import Summary
from segment.reports.tables import table_bytes
from segment.workers import spans


@dataclass(frozen=True)
class CompareJob(Job):
    command = "compare"
    methods: tuple[str, ...]
    ks: tuple[Any, ...]

    def settings(self) -> Any:
        return [self.methods, self.ks]

    def produce(
        self, image: Input, context: Context, outputs: Outputs | None, watcher: Watcher | None
    ) -> Summary:
        assert outputs is not None
        pixels = load_pixels(image.path, context)
        histogram = pixels.histogram(context.workers)
        points = histogram.points(context.options.space, context.workers)
        sheet, fits = None, []
        for (row, k), (column, method) in itertools.product(enumerate(self.ks), enumerate(self.methods)):
            trial = Context(replace(context.options, k=k, method=method))
            result = apply_model(fit_histogram(histogram, trial), pixels, trial)
            mixture = result.model.mixture
            fits.append(
                {
                    "method": method,
                    "k": k,
                    "classes": mixture.class_count,
                    **_goodness(mixture, points),
                    "seconds": sum(trial.timings.values()) - trial.timings.get("startup", 0.0),
                    "iterations": len(mixture.history),
                    "converged": mixture.converged,
                }
            )
            sheet = sheet or ComparisonSheet(image.name, result, len(self.methods), len(self.ks))
            sheet.add(column, row, result, fits[-1])
        assert sheet is not None
        picture, table = f"compare/{image.name}.png", f"compare/{image.name}.csv"
        outputs.claim([picture, table])
        outputs.write(picture, plain_png(sheet.array()))
        outputs.write(table, table_bytes([list(fits[0]), *(list(fit.values()) for fit in fits)]))
        return Summary(image.name, notices=context.notices, details={"fits": fits, "files": [picture, table]})


def _goodness(mixture: Mixture, points: Points) -> dict[str, float]:
    """Over all pixels: the mean log-likelihood, and the root mean square distance from their class's mean."""
    likelihood, labels = 0.0, np.empty(points.size, np.uint8)
    for span in spans(points.size, CHUNK):
        size = span.stop - span.start
        verdict = mixture.classify(
            np.ascontiguousarray(points.planes[:, span.start : padded(span.stop)]), size, soft=True
        )
        labels[span] = verdict.labels
        likelihood += float((verdict.soft[-1, :size] * points.weights[span]).sum(dtype=np.float64))
    weights, squares = points.weights[: points.size].astype(np.float64), 0.0
    masses = np.maximum(np.bincount(labels, weights), 1e-300)
    for values in points.planes[:, : points.size]:
        squares += float(
            (weights * (values - (np.bincount(labels, weights * values) / masses)[labels]) ** 2).sum()
        )
    error = max(0.0, squares / points.mass + points.inner_variance) ** 0.5
    return {"log_likelihood": likelihood / points.mass, "rms_error": error}
