"""The drawings as the library reads them: for each role, a folder with a GeoJSON file for each photograph."""

import json
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from segment.base.errors import SegmentError
from segment.base.placement import Placement
from segment.base.request import Request
from segment.base.settings import STREAM_PIXELS
from segment.base.workers import ONE_THREAD
from segment.io.projections import on_map
from segment.paint.drawings import Drawing, Role, Shape, Size, drawing_for
from segment.paint.project import Project
from segment.run.folder.fingerprints import fingerprint, stamp
from segment.run.inputs import Input
from segment.run.sources.opening import open_source
from segment.run.task import Task


class Canvas(NamedTuple):
    """What a drawing needs to know of a photograph."""

    size: Size
    placement: Placement
    content: str


def canvas_of(image: Input) -> Canvas | None:
    """None if it cannot be read, which the run reports."""
    return _canvas(image.path, *stamp(image.path))


@cache
def _canvas(path: str, *stamped: int) -> Canvas | None:
    try:
        with open_source(Task(Input("", path), Request(), ONE_THREAD), STREAM_PIXELS) as source:
            return Canvas((source.shape[1], source.shape[0]), source.placement, fingerprint(path))
    except (SegmentError, MemoryError):
        return None


def write_drawn(
    project: Project, images: Iterable[Input], checkpoint: Callable[[], None] = lambda: None
) -> None:
    """Bring every image's files up to date. ``checkpoint`` may end that, between two images."""
    for image in images if project.drawn_roles else ():
        checkpoint()
        write_files(project, image.name, canvas_of(image))


def write_files(project: Project, name: str, canvas: Canvas | None) -> dict[Role, Path | None]:
    """One image's file for each role that is in use. It has none if no drawing fits, and then fails in the run."""
    files: dict[Role, Path | None] = {}
    with project.lock:  # so that a slower thread cannot write an older drawing last
        for role in project.drawn_roles:
            drawing = canvas and drawing_for(project.stored.drawings, role, canvas.size, canvas.content)
            data = _geojson(drawing, canvas) if drawing and canvas else None
            path = project.drawn / role / f"{name}.geojson"
            if data != (path.read_bytes() if path.exists() else None):
                project.write_own(path, data)
            files[role] = path if data else None
    return files


def _geojson(drawing: Drawing, canvas: Canvas) -> bytes:
    """On a georeferenced image, the library reads vectors in the map's own system."""
    shapes = drawing.shapes_at(canvas.size) or [Shape("rectangle", [[0, 0], [*canvas.size]], "whole")]
    features = [
        {
            "type": "Feature",
            "properties": {"name": name},
            "geometry": {
                "type": "Polygon",
                "coordinates": [on_map(np.vstack([ring, ring[0]]), canvas.placement).tolist()],
            },
        }
        for shape in shapes
        for name, ring in shape.rings()
    ]
    return json.dumps({"type": "FeatureCollection", "features": features}).encode()
