import numpy as np
import pytest

from scenes import labelled


def box(name, left, top, right, bottom):
    ring = [[left, top], [right, top], [right, bottom], [left, bottom], [left, top]]
    return {
        "type": "Feature",
        "properties": {"name": name},
        "geometry": {"type": "Polygon", "coordinates": [ring]},
    }


def test_objects_count_in_every_zone_that_holds_their_centre():
    mask = np.zeros((40, 100), bool)
    mask[2:7, 2:7] = mask[10:15, 25:50] = mask[20:25, 5:10] = mask[30:35, 90:95] = True
    boxes = box("field", 0, 0, 80, 40), box("plot", 0, 0, 30, 18), box("bare", 60, 0, 80, 9)
    zones, result = {"type": "FeatureCollection", "features": list(boxes)}, labelled(mask)
    assert result.objects(1, zones=zones).table["zone"].tolist() == ["plot", "field", "field", ""]
    table = result.zones(zones, objects=[["thing"], ["ground"]], where="pixels!=125").table
    assert list(table)[7:] == ["count_thing", "count_ground", "zone_name"]
    assert table["count_thing"].tolist() == [2, 2, 1, 1, 0, 0]
    assert table["count_ground"].tolist() == [1, 1, 0, 0, 0, 0]
    assert not result.zones(zones, objects=1, min_size=999).table["count_thing"].any()
    assert "zone" not in result.objects(1).table and "count_thing" not in result.zones(zones).table


def test_counts_agree_with_a_picture_of_ids():
    rng = np.random.default_rng(0)
    ids, result = rng.integers(0, 9, (6, 8)).repeat(9, 0).repeat(7, 1), labelled(rng.random((54, 56)) < 0.3)
    table = result.objects(1, zones=ids).table
    expected = ids[(table["y"] + 0.5).astype(int), (table["x"] + 0.5).astype(int)]
    assert table["zone"].tolist() == [str(zone or "") for zone in expected]
    counts = result.zones(ids, objects=1).table["count_thing"][::2]
    np.testing.assert_array_equal(counts, np.bincount(expected)[1:])


def test_a_marker_among_the_objects_is_left_out_of_its_zone():
    mask = np.zeros((40, 100), bool)
    mask[5:25, 40:60] = mask[30:35, 5:13] = True
    table = labelled(mask).zones("1x2", objects=1, reference=1, reference_area="4cm2").table
    assert table["area"][1::2].tolist() == pytest.approx([0.4, 0])
