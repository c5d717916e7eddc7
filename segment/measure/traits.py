"""The columns of one kind's objects."""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from segment.base.planes import Doubles
from segment.base.workers import Workers
from segment.measure.hidden import cut_by
from segment.measure.intensities import Intensities
from segment.measure.kinds import ObjectKind
from segment.measure.region_properties import moments, on_edge
from segment.measure.runs import Runs
from segment.measure.sizes import angles, convex_areas, lengths_and_widths, perimeters_and_circularities
from segment.measure.units import Scale
from segment.measure.zones import Table
from segment_kernels.shapes import PIXELS, X, Y


def traits(
    kind: ObjectKind,
    objects: Runs,
    intensities: Intensities,
    classes: Runs,
    hidden: Runs | None,
    names: Sequence[str],
    scale: Scale,
    workers: Workers,
) -> Table:
    """``classes`` is the map of the classes, and ``hidden`` that of the pixels that may hide part of an object."""
    sums, boxes = moments(objects)
    pixels = sums[:, PIXELS]
    jobs: tuple[Callable[[], Any], ...] = (
        partial(perimeters_and_circularities, objects, scale),
        partial(lengths_and_widths, objects, sums, scale.steps),
        partial(convex_areas, objects, boxes),
    )
    (perimeter, circularity), (length, width), convex = workers.map(operator.call, jobs)
    colors, shares = intensities.columns(pixels), _shares(kind, objects, pixels, classes)
    return {
        "of": np.full(len(pixels), kind.name),
        "pixels": pixels.astype(np.int64),
        "area": pixels * scale.pixel_area,
        "length": length,
        "width": width,
        "perimeter": perimeter,
        "unit": np.full(len(pixels), scale.unit),
        "x": sums[:, X] / pixels,
        "y": sums[:, Y] / pixels,
        "color": colors.pop("color"),
        "on_edge": on_edge(boxes, objects.shape) | (hidden is not None and cut_by(hidden, objects)),
        **{f"share_{name}": shares[label] for label, name in enumerate(names)},
        "diameter": np.sqrt(pixels * (4 / np.pi * scale.pixel_area)),
        "circularity": circularity,
        "solidity": pixels / convex,
        "angle": angles(sums, scale.steps),
        **colors,
    }


def _shares(kind: ObjectKind, objects: Runs, pixels: Doubles, classes: Runs) -> Doubles:
    """(classes, objects): each class's share of each object."""
    shares = np.zeros((classes.label_count, len(pixels)))
    if len(kind.classes) == 1:
        shares[kind.classes[0]] = 1
        return shares
    starts, owners, labels = objects.overlaid(classes)
    inside, lengths = owners >= 0, np.diff(starts, append=objects.starts[-1])
    places = labels[inside] * np.int64(len(pixels)) + owners[inside]
    return np.bincount(places, lengths[inside], shares.size).reshape(shares.shape) / pixels
