"""The job of ``segment compare``: several methods and values of k on one image."""

import itertools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from segment.base.journal import Journal
from segment.base.planes import CHUNK, Points, padded
from segment.base.request import Request
from segment.base.settings import Method
from segment.base.workers import spans
from segment.io.encoding import plain_png
from segment.mixture.mixture import Mixture
from segment.model.fitting import fit_histogram
from segment.model.labelling import label_pixels
from segment.reports.compare_sheet import ComparisonSheet
from segment.reports.summary import Summary
from segment.reports.tables import table_bytes
from segment.run.jobs import Job
from segment.run.sources.source import WholeImage
from segment.run.task import Task
from segment.run.writers import Destination


@dataclass(frozen=True, kw_only=True)
class CompareJob(Job):
    command = "compare"
    methods: tuple[Method, ...]
    ks: tuple[Any, ...]

    @classmethod
    def asked(cls, request: Request, methods: tuple[Method, ...], ks: tuple[Any, ...]) -> "CompareJob":
        trials = (replace(request.fitting, k=k, method=method) for k in ks for method in methods)
        unused = set.intersection(
            *({*replace(request, fitting=trial).unused_option_notices()} for trial in trials)
        )
        return cls(request, tuple(sorted(unused)), methods=methods, ks=ks)

    def settings(self) -> Any:
        return [self.methods, self.ks]

    def produce(self, task: Task, destination: Destination | None) -> Summary:
        image, workers, request = task.image, task.workers, task.request
        assert destination is not None
        pixels = WholeImage(task).pixels()
        histogram = pixels.histogram(workers, request.fitting.noise)
        points = histogram.points(request.fitting.space, workers)
        sheet, fits = None, []
        for (row, k), (column, method) in itertools.product(enumerate(self.ks), enumerate(self.methods)):
            trial = Journal()
            model = fit_histogram(histogram, replace(request.fitting, k=k, method=method), workers, trial)
            result = label_pixels(model, pixels, request.labelling, workers, trial)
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
        destination.claim([picture, table])
        destination.write(picture, plain_png(sheet.array()))
        destination.write(table, table_bytes([list(fits[0]), *(list(fit.values()) for fit in fits)]))
        return Summary(
            image.name, notices=task.journal.notices, details={"fits": fits, "files": [picture, table]}
        )


def _goodness(mixture: Mixture, points: Points) -> dict[str, float]:
    """Over all pixels: the mean log-likelihood, and the root mean square distance from their class's mean."""
    likelihood, labels = 0.0, np.empty(points.size, np.uint8)
    for span in spans(points.size, CHUNK):
        size = span.stop - span.start
        prediction = mixture.classify(
            np.ascontiguousarray(points.planes[:, span.start : padded(span.stop)]), size, soft=True
        )
        labels[span] = prediction.labels
        likelihood += float((prediction.soft[-1, :size] * points.weights[span]).sum(dtype=np.float64))
    weights, squares = points.weights[: points.size].astype(np.float64), 0.0
    masses = np.maximum(np.bincount(labels, weights), 1e-300)
    for values in points.planes[:, : points.size]:
        squares += float(
            (weights * (values - (np.bincount(labels, weights * values) / masses)[labels]) ** 2).sum()
        )
    error = max(0.0, squares / points.mass + points.inner_variance) ** 0.5
    return {"log_likelihood": likelihood / points.mass, "rms_error": error}
