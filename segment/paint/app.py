"""Putting ``segment paint`` together: the project, its steps and the server."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from werkzeug.serving import BaseWSGIServer

from segment.paint.adviser import Adviser
from segment.paint.check_step import CheckStep
from segment.paint.measure_step import MeasureStep
from segment.paint.paint_step import PaintStep
from segment.paint.project import Project
from segment.paint.results_step import ResultsStep
from segment.paint.server import serving
from segment.paint.steps import Step
from segment.paint.studio import Studio
from segment.run.inputs import find_inputs

STEPS: tuple[type[Step], ...] = (PaintStep, MeasureStep, CheckStep, ResultsStep)


@contextmanager
def serving_project(photos: str, folder: str, port: int = 0) -> Iterator[tuple[BaseWSGIServer, str]]:
    """Like ``serving``. The folder is not touched unless the port is free."""
    project, images = Project(photos, folder), find_inputs(photos)
    studio, steps = Studio(project, images), list[Step]()
    adviser = Adviser(studio)
    steps += [kind(studio, adviser, steps) for kind in STEPS]
    with serving(steps, port) as served, project.ledger.held():
        project.open()
        threading.Thread(target=adviser.work, daemon=True).start()
        try:
            yield served
        finally:
            adviser.closed.set()
            for step in reversed(steps):
                step.close()
