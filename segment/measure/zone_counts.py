"""Objects in zones: an object lies in each zone that holds the pixel at its centre."""

import numpy as np

from segment.base.planes import Doubles, counted_up
from segment.io.annotations.areas import LEFT, OWNER, RIGHT, Areas
from segment.measure.runs import Places
from segment.measure.zones import Table


def _pairs(areas: Areas, x: Doubles, y: Doubles) -> tuple[Places, Places]:
    """Each point with each zone that holds it, as two arrays of their numbers."""
    owners, rows, lefts, rights = areas.spans.astype(np.int64).T
    places = (np.floor(y + 0.5).astype(np.int64) << 32) + np.floor(x + 0.5).astype(np.int64)
    order = np.argsort(places, kind="stable")
    firsts, ends = np.searchsorted(places[order], [(rows << 32) + lefts, (rows << 32) + rights])
    return order[counted_up(firsts, ends - firsts)], owners.repeat(ends - firsts)


def zone_column(areas: Areas, table: Table) -> Table:
    """Each object's zone: the smallest if they overlap, and empty text if it is in none."""
    objects, zones = _pairs(areas, table["x"], table["y"])
    sizes = np.bincount(areas.spans[:, OWNER], areas.spans[:, RIGHT] - areas.spans[:, LEFT], len(areas.names))
    by_size = np.argsort(sizes, kind="stable")
    ranks = np.full(len(table["x"]), len(by_size))
    np.minimum.at(ranks, objects, np.argsort(by_size)[zones])
    return {"zone": np.append(np.array(areas.names, str)[by_size], "")[ranks]}


def count_columns(areas: Areas, table: Table, kinds: list[str]) -> Table:
    """For each kind, the number of its objects in each zone."""
    objects, zones = _pairs(areas, table["x"], table["y"])
    return {
        f"count_{kind}": np.bincount(zones[(table["of"] == kind)[objects]], minlength=len(areas.names))
        for kind in kinds
    }
