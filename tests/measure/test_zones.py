import json

import numpy as np
import pytest
import tifffile
from rasterio.features import rasterize
from rasterio.transform import Affine
from rasterio.warp import transform_geom

from scenes import BLUE, RED, TWO_CLASSES, labelled, save, save_placed
from segment import SegmentError, segment_image

MASK = np.random.default_rng(0).random((60, 80)) < 0.4
IMAGE = np.array([BLUE, RED], np.uint8)[MASK.astype(int)]
UTM = Affine(0.05, 0, 500_000.1, 0, -0.05, 5_000_000.3)
TURNED = Affine(0.04, 0.03, 500_000.1, 0.03, -0.04, 5_000_000.3)


def box(left, top, right, bottom, **properties):
    ring = [[left, top], [right, top], [right, bottom], [left, bottom], [left, top]]
    return {
        "type": "Feature",
        "properties": properties,
        "geometry": {"type": "Polygon", "coordinates": [ring]},
    }


def collection(features, **members):
    return {"type": "FeatureCollection", "features": features, **members}


def counts(zones):
    return zones.table["pixels"].reshape(len(zones), -1).tolist()


def shapes(rng, transform, on_centres):
    """Stars, with holes, in twos, boxes drawn either way round, and some partly off the image."""

    def ring(centre, size):
        angles = ((np.arange(7) + rng.uniform(0, 0.5, 7)) * 2 * np.pi / 7)[:: rng.choice([-1, 1])]
        points = centre + size * rng.uniform(0.6, 1, (7, 1)) * np.column_stack(
            [np.cos(angles), np.sin(angles)]
        )
        if rng.random() < 0.4:
            points = centre + size * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])[:: rng.choice([-1, 1])]
        points = np.floor(points) + 0.5 if on_centres else points
        return [list(np.reshape(transform, (3, 3))[:2] @ (*point, 1)) for point in (*points, points[0])]

    for _ in range(40):
        centres = rng.uniform(0, (80, 60), (rng.integers(1, 3), 2))
        yield {
            "type": "MultiPolygon",
            "coordinates": [[ring(at, 20), ring(at, 7)][: rng.integers(1, 3)] for at in centres],
        }


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
@pytest.mark.parametrize("on_centres", [False, True])
@pytest.mark.parametrize("transform", [Affine.identity(), UTM, TURNED, Affine(2, 0, 1000, 0, -4, 9000)])
def test_counts_equal_gdals(tmp_path, transform, on_centres):
    source = (
        IMAGE if transform.is_identity else save_placed(tmp_path / "a.tif", IMAGE, transform, "EPSG:32633")
    )
    drawn = list(shapes(np.random.default_rng(1), transform, on_centres))
    burnt = [rasterize([shape], MASK.shape, transform=transform) > 0 for shape in drawn]
    zones = segment_image(source, classes=TWO_CLASSES).zones(
        collection([{"geometry": shape} for shape in drawn])
    )
    assert counts(zones) == [[(inside & ~MASK).sum(), (inside & MASK).sum()] for inside in burnt]
    masked = segment_image(
        source, classes=TWO_CLASSES, mask=collection([{"geometry": shape} for shape in drawn[:3]])
    )
    np.testing.assert_array_equal(masked.labels != 255, np.any(burnt[:3], axis=0))


@pytest.mark.parametrize(
    "crs", [None, "urn:ogc:def:crs:OGC:1.3:CRS84", "EPSG:4326", "urn:ogc:def:crs:EPSG::3857"]
)
def test_other_systems_are_converted(tmp_path, crs):
    plot = box(500_000.6, 5_000_000.05, 500_001.6, 4_999_999.05, name="A")
    plot["geometry"] = transform_geom("EPSG:32633", crs or "EPSG:4326", plot["geometry"])
    members = {"crs": {"type": "name", "properties": {"name": crs}}} if crs else {}
    (path := tmp_path / "plots.geojson").write_text(json.dumps(collection([plot], **members)), "utf-8-sig")
    result = segment_image(save_placed(tmp_path / "a.tif", IMAGE, UTM, "EPSG:32633"), classes=TWO_CLASSES)
    table = result.zones(path).table
    assert table["pixels"][1] == MASK[5:25, 10:30].sum() and table["area"].sum() == pytest.approx(1)
    assert table["unit"][0] == "m" and table["share"].sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("crs", "transform", "sides"),
    [
        ("EPSG:32633", Affine(0.03, 0.12, 5e5, 0.04, -0.09, 5e6), (0.05, 0.15)),
        ("EPSG:2263", Affine(2, 0, 1e6, 0, -2, 2e5), (0.6096, 0.6096)),  # US feet
        ("EPSG:4326", Affine(1e-5, 0, 10, 0, -1e-5, 60), (0.558, 1.114)),
        ("EPSG:3857", Affine(1, 0, 1e6, 0, -1, 8_399_738), (0.5013, 0.5004)),  # at 60 degrees north
        ("EPSG:4326", Affine(0.5, 0, 10, 0, -0.5, 60), None),
    ],
)
def test_units_are_those_of_the_ground(tmp_path, crs, transform, sides):
    image = np.array([BLUE, RED], np.uint8)[np.pad(np.ones((40, 10), int), 10)]
    result = segment_image(save_placed(tmp_path / "a.tif", image, transform, crs), classes=TWO_CLASSES)
    table, (across, down) = result.objects(1).table, sides or (1, 1)
    expected = 400 * across * down, 40 * down, 10 * across, 80 * down + 20 * across
    np.testing.assert_allclose(
        [table[name][0] for name in ("area", "length", "width", "perimeter")], expected, 2e-3
    )
    assert table["unit"][0] == ("m" if sides else "px")
    assert any("sizes are in" in notice for notice in result.notices) == (crs in ("EPSG:4326", "EPSG:3857"))
    assert result.objects(1, pixel_size="1cm").table["area"][0] == 400


def test_a_print_resolution_is_not_believed(tmp_path):
    for name in ("a.jpg", "a.tif"):
        result = segment_image(save(tmp_path / name, IMAGE, dpi=(300, 300)), classes=TWO_CLASSES)
        assert result.zones("1x1").table["unit"][0] == "px"


def test_names_and_empty_zones():
    point = {
        "type": "Feature",
        "id": "uuid",
        "properties": None,
        "geometry": {"type": "Point", "coordinates": [1, 1]},
    }
    from_qupath = box(0, 0, 9, 9, objectType="annotation", classification={"name": "Tumor"})
    features = [
        box(0, 0, 9, 9, Name="A", id=1),
        box(0, 0, 9, 9, id=0),
        from_qupath,
        from_qupath,
        box(99, 0, 109, 9),
        point,
    ]
    result = labelled(MASK)
    zones = result.zones(collection(features))
    assert zones.names == ["A", "0", "Tumor", "Tumor (2)", "5", "uuid"]
    assert list(map(sum, counts(zones))) == [81] * 4 + [0, 0] and np.isnan(zones.table["share"][8:]).all()
    assert "2 of the 6 zones" in result.notices[-1]


def test_grids_and_pictures_of_ids(tmp_path):
    result, ids = labelled(MASK), np.arange(6).reshape(2, 3).repeat(30, 0).repeat([26, 27, 27], 1)
    expected = [[(~MASK[ids == zone]).sum(), MASK[ids == zone].sum()] for zone in range(6)]
    assert counts(grid := result.zones("2x3")) == expected and grid.names[3] == "r2c1"
    for source in (ids * 300, ids * 300.0, save(tmp_path / "ids.png", (ids * 300).astype(np.uint16))):
        assert counts(zones := result.zones(source)) == expected[1:] and zones.names[0] == "300"
    assert result.zones(np.array([(0, 0, 0), RED], np.uint8)[ids % 2]).names == ["#c81e1e"]


@pytest.mark.parametrize(
    ("zones", "message"),
    [
        (box(-51.2, -23.1, -51.1, -23), "read in pixels.*x -51.2 to -51.1.*x 0 to 80"),
        ({"type": "Point", "coordinates": [1, 1]}, "no polygon"),
        ({"type": "Polygon", "coordinates": [[1, 2]]}, "not GeoJSON"),
        (box(0, 0, np.nan, 9), "not GeoJSON"),
        ("plots.kml", "ogr2ogr"),
        ("missing.geojson", "cannot read"),
        ("0x3", "at least one"),
        ("61x2", "finer"),
        (np.zeros(MASK.shape), "0 everywhere"),
        (np.full(MASK.shape, 0.5), "fractions"),
        (np.where(MASK, 1, np.finfo(np.float32).min), "no id"),
        (np.ones((3, 3)), "shape"),
        (None, "not None"),
    ],
)
def test_refusals(zones, message):
    with pytest.raises(SegmentError, match=message):
        labelled(MASK).zones(zones)


def test_a_large_picture_of_ids_is_read_in_windows(tmp_path, monkeypatch):
    monkeypatch.setattr("segment.measure.zones.STREAM_PIXELS", 1)
    monkeypatch.setattr("segment.io.tiles._WINDOW_PIXELS", 32 * 32)
    ids = np.random.default_rng(0).integers(0, 5, (6, 8), np.uint32).repeat(10, 0).repeat(10, 1) * 70_000
    tifffile.imwrite(tmp_path / "ids.tif", ids, tile=(16, 16))
    assert counts(labelled(MASK).zones(tmp_path / "ids.tif", max_pixels=9)) == counts(
        labelled(MASK).zones(ids)
    )


def plots(*properties):
    return collection([box(10 * at, 0, 10 * at + 10, 10, **own) for at, own in enumerate(properties)])


@pytest.mark.parametrize(
    ("columns", "names"),
    [
        ({"PlotID": [3, 1, 2], "crop": "aab"}, "312"),
        ({"fid": [3, 1, 2]}, "312"),
        ({"fid": [1, 2, 3], "plot_id": [3.0, 1.0, 2.0], "variety": "xyz"}, "312"),
        ({"parcelle": "cab", "OBJECTID": [1, 2, 3], "yield": [1.5, 2, 3]}, "cab"),
        ({"name": "aab", "id": [None] * 3, "Plot": "cab"}, "cab"),
        ({"name": "xyz", "PlotID": [3, 1, 2]}, "xyz"),
        ({"PlotID": [7], "crop": "a"}, "7"),
        ({"crop": "a"}, "1"),
        ({"id": [3, None, 2]}, ["3", "unnamed", "2"]),
        ({"PlotID": [3, None, 2]}, ["3", "unnamed", "2"]),
        ({"PlotID": [3, 3, 2]}, ["3", "3 (2)", "2"]),
    ],
)
def test_the_property_that_tells_zones_apart_names_them(columns, names):
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    assert labelled(MASK).zones(plots(*rows)).names == list(names)


def test_zone_name_settles_a_doubt():
    result, drawn = labelled(MASK), plots({"east": 5, "north": "b"}, {"east": 6, "north": "a"})
    with pytest.raises(SegmentError, match=r"'east', 'north'.*zone_name"):
        result.zones(drawn)
    with pytest.raises(SegmentError, match=r"'west'.*'east', 'north'"):
        result.zones(drawn, zone_name="west")
    assert result.zones(drawn, zone_name="North").names == ["b", "a"]
    assert (segment_image(IMAGE, 2, mask=drawn).labels != 255).sum() == 200  # a mask needs no names
    result.zones("1x1", zone_name="east")
    assert "zone_name has no effect" in result.notices[-1]


def test_properties_are_the_last_columns():
    first = {"name": "a", "area": 2.5, "zone_area": 1, "rep": np.int64(1), "tags": ["x"], "file": "f"}
    table = labelled(MASK).zones(plots(first, {"name": "b", "rep": 2})).table
    assert list(table)[7:] == ["zone_name", "zone_zone_area", "zone_area", "rep", "tags", "zone_file"]
    assert table["area"].sum() == 200 and table["name"][1] == "thing"
    assert table["rep"].tolist() == [1, 1, 2, 2] and table["tags"].tolist() == ['["x"]'] * 2 + [None] * 2
    np.testing.assert_array_equal(table["zone_zone_area"], [2.5, 2.5, np.nan, np.nan])
