"""Shapefiles, GeoPackages and data frames, and vectors on images that are placed in every way."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyogrio.raw
import pytest
import shapely
from rasterio.control import GroundControlPoint
from rasterio.crs import CRS
from rasterio.rpc import RPC
from rasterio.transform import Affine
from rasterio.warp import transform_geom

from scenes import BLUE, RED, TWO_CLASSES, save, save_placed, table
from segment import SegmentError, segment_files, segment_image

pytestmark = [
    pytest.mark.usefixtures("cli"),
    pytest.mark.filterwarnings(
        "ignore:'crs' was not provided", "ignore::rasterio.errors.NotGeoreferencedWarning"
    ),
]

INSIDE = np.pad(np.ones((20, 30), bool), ((10, 30), (40, 10)))
IMAGE = np.array([BLUE, RED], np.uint8)[INSIDE.astype(int)]
UTM, PLACE = "EPSG:25832", Affine(1, 0, 500_000, 0, -1, 5_500_060)
IN_PIXELS, IN_UTM = shapely.box(40, 10, 70, 30), shapely.box(500_040, 5_500_030, 500_070, 5_500_050)
CONTROL = [
    GroundControlPoint(row, column, 500_000 + column, 5_500_060 - row)
    for row in (0, 60)
    for column in (0, 80)
]


def moved(crs):
    return shapely.geometry.shape(transform_geom(UTM, crs, IN_UTM))


def write(path, shapes, crs=None, layer=None, missing=None, **columns):
    fields = [np.array(values, object if isinstance(values[0], str) else None) for values in columns.values()]
    options = {"layer": layer, "crs": crs, "geometry_type": shapes[0].geom_type, "field_mask": missing}
    pyogrio.raw.write(path, shapely.to_wkb(shapes), fields, list(columns), **options)
    return path


def geojson(shape, crs=None):
    return shape.__geo_interface__ | ({"crs": {"properties": {"name": crs}}} if crs else {})


def assert_covers_the_red(image, vectors):
    assert segment_image(image, classes=TWO_CLASSES).zones(vectors).table["pixels"].tolist() == [0, 600]
    np.testing.assert_array_equal(
        segment_image(image, classes=TWO_CLASSES, mask=vectors).labels != 255, INSIDE
    )


@pytest.mark.parametrize("name", ["plots.shp", "plots.gpkg", "é #1; new!/plots!.shp"])
def test_a_file_keeps_its_system_and_properties(name):
    Path(name).parent.mkdir(exist_ok=True)
    write(f"plots{Path(name).suffix}", [moved("EPSG:4230")], "EPSG:4230", PlotID=[7], crop=["blé"])
    for part in list(Path().glob("plots.*")):
        part.rename(Path(name).with_suffix(part.suffix))
    image = save_placed("a.tif", IMAGE, PLACE, UTM)
    assert_covers_the_red(image, name)
    zones = segment_image(image, 2).zones(name)
    assert zones.names == ["7"] and zones.table["crop"][0] == "blé"


@pytest.mark.parametrize("name", ["plots.shp", "plots.gpkg"])
@pytest.mark.filterwarnings("ignore:Layer .* non-Z")
def test_holes_heights_and_missing_values(name):
    holed = shapely.force_3d(shapely.box(0, 0, 10, 10) - shapely.box(2, 2, 4, 4), 9)
    write(
        name,
        [holed, holed, None],
        missing=[None, np.array([False, True, False])],
        name=list("abc"),
        rep=[1, 2, 3],
    )
    found = segment_image(IMAGE, classes=TWO_CLASSES).zones(name).table
    assert found["pixels"][::2].tolist() == [96, 96, 0] and list(map(str, found["rep"][::2])) == [
        "1",
        "None",
        "3",
    ]


def test_a_geopackages_key_and_layers():
    result = segment_image(IMAGE, 2)
    write("a.gpkg", [shapely.Point(1, 1)], layer="posts")
    write("a.gpkg", [IN_PIXELS] * 2, layer="plots", fid=[4, 9])
    assert result.zones("a.gpkg").names == ["4", "9"]
    write("a.gpkg", [IN_PIXELS], layer="blocks")
    with pytest.raises(SegmentError, match=r"several layers.*'plots', 'blocks'"):
        result.zones("a.gpkg")


@pytest.mark.parametrize(
    ("name", "kept", "message"),
    [
        ("a.shp", 0, "not a shapefile"),
        ("a.shp", -9, "truncated"),
        ("a.shx", None, r"without a\.shx"),
        ("a.shx", -9, "cannot read a.shp"),
        ("a.dbf", -30, "cannot read a.shp"),
        ("a.prj", 30, "cannot read a.shp"),
        ("a.gpkg", 5000, "cannot read a.gpkg"),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_damage_is_named(name, kept, message):
    path, main = (
        Path(name),
        write("a.gpkg" if "gpkg" in name else "a.shp", [IN_UTM] * 2, UTM, name=["a", "b"]),
    )
    path.unlink() if kept is None else path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(SegmentError, match=message):
        segment_image(save_placed("a.tif", IMAGE, PLACE, UTM), 2).zones(main)


def test_lost_properties_are_noticed():
    Path(write("a.shp", [IN_PIXELS], name=["a"])).with_suffix(".dbf").unlink()
    result = segment_image(IMAGE, 2)
    assert result.zones("a.shp").names == ["1"] and "a.dbf is missing" in result.notices[-1]


def test_the_missing_extra_is_named(monkeypatch):
    write("a.shp", [IN_PIXELS])
    monkeypatch.setitem(sys.modules, "pyogrio", None)
    with pytest.raises(SegmentError, match=r'pip install "\.\[gis\]"'):
        segment_image(IMAGE, 2).zones("a.shp")


def test_an_edited_sidecar_redoes_its_image(cli):
    for name in "ab":
        save(f"in/{name}.png", IMAGE), write(f"in/{name}.shp", [IN_PIXELS], plot=[name])
    options = "run", "in", "-k", 2, "--zones", "in", "--save", "none"
    cli(*options)
    Path(write("new.shp", [IN_PIXELS], plot=["c"])).with_suffix(".dbf").replace("in/b.dbf")
    assert "1 finished, 1 already done" in cli(*options).stdout
    assert [row["zone"] for row in table("segment-output/zones.csv")] == list("aacc")


@pytest.mark.parametrize("crs", ["EPSG:4230", "EPSG:3857"])
def test_a_data_frame_keeps_its_system(crs):
    feature = {
        "geometry": geojson(moved(crs)),
        "properties": {"sown": np.datetime64("2020-01-02"), "id": np.int8(4)},
    }
    shapes = {"type": "FeatureCollection", "features": [feature]}
    frame = SimpleNamespace(__geo_interface__=shapes, crs=CRS.from_user_input(crs), __array__=None)
    assert_covers_the_red(save_placed("a.tif", IMAGE, PLACE, UTM), frame)
    segment_files("a.tif", "out", classes=TWO_CLASSES, zones=frame, mask=frame, save="none", stream_pixels=1)
    assert [(row["zone"], row["pixels"], row["sown"]) for row in table("out/zones.csv")][1] == (
        "4",
        "600",
        "2020-01-02",
    )


@pytest.mark.parametrize(
    "crs",
    [
        "EPSG:25832+5783",
        "urn:ogc:def:crs,crs:EPSG::25832,crs:EPSG::5783",
        "http://www.opengis.net/def/crs/EPSG/0/25832",
        CRS.from_user_input("EPSG:25832+5783").to_wkt(),
    ],
)
def test_compound_systems(crs):
    image = save_placed("a.tif", IMAGE, PLACE, "EPSG:25832+5783")
    assert_covers_the_red(image, geojson(IN_UTM, crs))
    assert segment_image(image, 2).zones(geojson(moved("EPSG:4326"))).table["area"].sum() == 600


def test_an_image_placed_by_control_points():
    image = save_placed("a.tif", IMAGE, None, UTM, gcps=CONTROL)
    for vectors in (geojson(IN_UTM), geojson(moved("EPSG:4326")), geojson(moved("EPSG:4230"), "EPSG:4230")):
        assert_covers_the_red(image, vectors)
    segment_files(image, "out", classes=TWO_CLASSES, objects=1, save="polygons")
    (found,) = json.loads(Path("out/objects/a.tif.geojson").read_text())["features"]
    assert shapely.geometry.shape(found["geometry"]).bounds == pytest.approx(
        moved("EPSG:4326").bounds, abs=1e-8
    )
    assert found["properties"]["color"] == list(RED)  # QuPath takes no text


def test_degrees_are_not_taken_for_pixels():
    terms = {f"{axis}_{end}_coeff": [1] + [0] * 19 for axis in ("line", "samp") for end in ("num", "den")}
    scales = {
        f"{of}_{end}": 1 for of in ("height", "lat", "long", "line", "samp") for end in ("off", "scale")
    }
    for image, crs, message in (
        (IMAGE, "EPSG:4326", "no place on a map"),
        (save_placed("a.tif", IMAGE, None, None, rpcs=RPC(**terms, **scales)), None, "orthorectify"),
        (save_placed("b.tif", IMAGE, None, UTM, gcps=CONTROL[:1]), None, "control points"),
    ):
        with pytest.raises(SegmentError, match=message):
            segment_image(image, 2).zones(geojson(IN_PIXELS, crs))
    beyond_degrees = geojson(shapely.box(0, 0, 10, 100), "urn:ogc:def:crs:OGC:1.3:CRS84")
    assert segment_image(IMAGE, 2).zones(beyond_degrees).table["pixels"].sum() == 600
