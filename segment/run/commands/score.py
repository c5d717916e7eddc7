"""The job of ``segment score``: a model's labels against true ones, and the files that show the errors."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np

from segment.base.paths import absolute
from segment.base.request import Request
from segment.base.settings import PathLike
from segment.io.annotations.counts import read_counts
from segment.io.annotations.legend import Legend
from segment.io.encoding import plain_png
from segment.model.color_model import ColorModel
from segment.model.scores import CountScore, Score
from segment.reports import score_files
from segment.reports.tables import table_bytes
from segment.run import counting, labelled
from segment.run.folder.image_files import ImageFiles
from segment.run.folder.ledger import Ledger
from segment.run.folder.records import Record
from segment.run.inputs import find_inputs
from segment.run.labelled_inputs import labelled_files
from segment.run.scheduling import Schedule
from segment.run.task import Task, over_images


def score_folder(
    inputs: PathLike | Iterable[PathLike],
    counts: PathLike | None,
    model: ColorModel,
    request: Request,
    schedule: Schedule,
    output: PathLike | None,
    force: bool,
) -> Score | CountScore:
    """Against the table of true ``counts`` if there is one, or else against the request's labels."""
    request = request.with_model(model)
    if counts is not None:
        images = find_inputs(inputs, request.guides.mask)
        true, notices = read_counts(Path(counts), [image.name for image in images])
        for notice in notices:
            schedule.watcher.notice(notice)
        listed = [image for image in images if image.name in true]
        counted = counting.score_counts(model, listed, true, request, schedule)
        _write_counts(counted, output, force)
        return counted
    images = labelled_files(inputs, request.guides.mask, request.learning.labels)
    if request.measuring.objects is not None:
        score = counting.score_outlines(model, images, request, schedule, reports_light=True)
        assert score.counts
        _write_counts(score.counts, output, force)
        return score
    score, legend = labelled.score(model, images, request, schedule, reports_light=True)
    if output is None:
        return score
    by_name = {image.name: image for image in images}
    worst = np.argsort(-score.share_errors, kind="stable")[: score_files.MOST_IMAGES].tolist()
    shown = [by_name[score.images[place]] for place in worst]
    quiet = Schedule(schedule.jobs, schedule.executor)  # these images' notices have been shown already
    draw = partial(_panels, model, score, legend, labelled.Expected.of(request, model))
    panels = list(over_images("pictures", draw, shown, request.without_labels(), quiet))
    contents = {
        "score.csv": table_bytes(score_files.share_rows(score)),
        "confusion.csv": table_bytes(score_files.confusion_rows(score)),
        "score/shares.png": plain_png(score_files.share_plot(score)),
        "score/errors.png": plain_png(score_files.error_sheet(score, worst, panels)),
    }
    _write(output, contents, force)
    return score


def _write_counts(score: CountScore, output: PathLike | None, force: bool) -> None:
    if output is not None:
        table, plot = table_bytes(score_files.count_rows(score)), plain_png(score_files.count_plot(score))
        _write(output, {"count_errors.csv": table, "score/counts.png": plot}, force)


def _panels(
    model: ColorModel, score: Score, legend: Legend, expected: labelled.Expected, task: Task
) -> score_files.Panels:
    result, truth, _ = labelled.result_and_truth(model, expected, task)
    classes = truth.spread(np.array([*legend.table(truth.values), -1]).astype(np.uint8))
    return score_files.panels_of(result, classes.reshape(result.labels.shape), score)


def _write(folder: PathLike, contents: dict[str, bytes], force: bool) -> None:
    """A record for each file, under its stem, by which later runs know it from an image or a file of the user's."""
    ledger = Ledger(absolute(folder), "score")
    with ledger.held():
        outputs = {}
        for path in contents:
            stem = path.rpartition("/")[2].partition(".")[0]
            outputs[path] = ImageFiles(ledger, Record(stem), ledger.read(stem).files, force)
            outputs[path].claim([path])
        for path, output in outputs.items():
            output.write(path, contents[path])
            output.finish()
