"""Georeferenced rasters: GDAL writes the inputs, says what they hold, and opens our maps."""

import json
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import rasterio
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from rasterio.control import GroundControlPoint
from rasterio.enums import ColorInterp
from rasterio.features import rasterize
from rasterio.rpc import RPC
from rasterio.warp import transform_geom

from scenes import BLUE, GREEN, RED, files_in, picture, save, stripes, table
from segment import SegmentError, read_image, segment_files, segment_image
from segment.io.images import open_tiled, read_picture
from segment.io.orientation import upright

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

PHOTO = stripes([RED, GREEN, BLUE], 32, 64, noise=4)
INSIDE = np.pad(np.ones((32, 64), bool), ((16, 16), (0, 32)))
TRANSFORM = rasterio.Affine(0.5, 0.1, 4e5, 0.1, -0.5, 5e6)
CRS = rasterio.CRS.from_epsg(32633)
TILES = {"tiled": True, "blockxsize": 16, "blockysize": 16}
WORLD = "0.5\n0.1\n0.1\n-0.5\n400000.3\n4999999.8\n"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def geotiff(array=PHOTO, name="a.tif", mask=None, roles=None, internal=True, **options):
    height, width, count = array.shape
    options = {"transform": TRANSFORM, "crs": CRS, "driver": "GTiff", "dtype": array.dtype, **options}
    with (
        rasterio.Env(GDAL_TIFF_INTERNAL_MASK=internal),
        rasterio.open(name, "w", width=width, height=height, count=count, **options) as file,
    ):
        if roles:
            file.colorinterp = [ColorInterp[role] for role in roles.split()]
        file.write(np.moveaxis(array, 2, 0))
        if mask is not None:
            file.write_mask(mask)
    return name


def with_margin(value, array=PHOTO / np.float32(255)):  # noqa: B008
    return np.where(INSIDE[..., None], array, array.dtype.type(value))


def rounded_no_data():
    tags = [(42113, "s", 0, "-3.402823e+38", True)]
    tifffile.imwrite("a.tif", with_margin(np.finfo("f4").min), photometric="rgb", extratags=tags)


def no_data_in_a_sidecar():
    tifffile.imwrite("a.tif", with_margin(0, PHOTO))
    bands = "".join(f'<PAMRasterBand band="{n}"><NoDataValue>0</NoDataValue></PAMRasterBand>' for n in "123")
    Path("a.tif.aux.xml").write_text(f"<PAMDataset>{bands}</PAMDataset>")


DEEP = PHOTO.astype(np.uint16) * 257
GAPS = {
    "mask band": lambda: geotiff(mask=INSIDE, compress="deflate", **TILES),
    "mask beside it": lambda: geotiff(mask=INSIDE, internal=False),
    "cloud-optimised": lambda: geotiff(mask=INSIDE, driver="COG", blocksize=128),
    "sparse": lambda: geotiff(
        with_margin(np.finfo("f4").min), nodata=np.finfo("f4").min, sparse_ok=True, **TILES
    ),
    "lerc": lambda: geotiff(with_margin(np.nan), nodata=np.nan, compress="lerc", **TILES),
    "rounded tag": rounded_no_data,
    "one band": lambda: geotiff(np.dstack([with_margin(65535, DEEP[..., :1]), DEEP[..., 1:]]), nodata=65535),
    "aux.xml": no_data_in_a_sidecar,
}


@pytest.mark.parametrize("kind", GAPS)
def test_gdals_mask_says_what_counts(kind):
    GAPS[kind]()
    with rasterio.open("a.tif") as file:
        assert_array_equal(file.read_masks(1) > 0, INSIDE)
    result = segment_image("a.tif", 2)
    assert_array_equal(result.labels, segment_image(PHOTO, 2, mask=INSIDE).labels)
    whole, windows = read_picture("a.tif"), [(top, top + 3, 21, 50) for top in range(0, 40, 3)]
    with open_tiled("a.tif", min_pixels=1) as image, ThreadPoolExecutor(4) as pool:
        image.find_levels()
        for (top, left, height, width), part in zip(windows, pool.map(image.read, windows), strict=True):
            assert_array_equal(part.counted, INSIDE[top : top + height, left : left + width])
            assert_array_equal(part.array, whole.array[top : top + height, left : left + width])


@pytest.mark.parametrize("value", [0, 255])
def test_a_colour_with_one_band_at_the_no_data_level_counts(value):
    photo = with_margin(value, PHOTO)
    photo[..., 0] = value
    with rasterio.open(geotiff(photo, nodata=value)) as file:
        assert_array_equal(read_picture("a.tif").counted, file.dataset_mask() > 0)
    assert_array_equal(read_picture("a.tif").counted, INSIDE)


@pytest.mark.filterwarnings("error::UserWarning")
def test_no_data_beside_alpha_and_in_half_floats():
    geotiff(np.dstack([with_margin(0, PHOTO), np.full(INSIDE.shape, 255, np.uint8)]), nodata=0)
    assert_array_equal(read_image("a.tif")[..., 3] > 0, INSIDE)
    tifffile.imwrite(
        "b.tif", with_margin(-1).astype("f2"), photometric="rgb", extratags=[(42113, "s", 0, "-1", True)]
    )
    assert_array_equal(read_picture("b.tif").counted, INSIDE)


def test_declared_band_order():
    geotiff(PHOTO[..., ::-1], roles="blue green red", photometric="minisblack")
    assert_array_equal(read_image("a.tif"), PHOTO)
    assert_array_equal(read_picture("a.tif", bands=True).array, PHOTO[..., ::-1])


@pytest.mark.parametrize("photometric", ["minisblack", "rgb", "ycbcr"])
@pytest.mark.parametrize("nodata", [None, 0])
def test_jpeg_is_decoded_as_gdal_does(photometric, nodata):
    with rasterio.open(geotiff(compress="jpeg", photometric=photometric, nodata=nodata)) as file:
        errors = read_image("a.tif")[..., :3] - np.moveaxis(file.read(), 0, 2).astype(int)
    assert np.percentile(np.abs(errors), 90) <= 2  # decoders fill in subsampled chroma differently


@pytest.mark.parametrize("compress", ["lerc", "deflate", "jpeg", "webp"])
def test_alpha_stays_alpha(compress):
    with rasterio.open(
        geotiff(np.dstack([PHOTO, INSIDE * np.uint8(255)]), compress=compress, **TILES)
    ) as file:
        assert_allclose(read_image("a.tif")[INSIDE], np.moveaxis(file.read(), 0, 2)[INSIDE], atol=2)
    assert_array_equal(read_picture("a.tif", bands=True).counted, INSIDE)


@pytest.mark.parametrize("place", [{}, {"transform": None, "crs": None}])
def test_infrared_that_was_tagged_as_alpha_is_a_band(place):
    infrared = np.random.default_rng(0).integers(0 if not place else 20, 200, PHOTO.shape[:2], np.uint8)
    stored = np.dstack([PHOTO, infrared])
    bands = read_picture(geotiff(stored, **place), bands=True)
    assert_array_equal(bands.array, stored)
    assert bands.counted is None and "infrared" in bands.notices[0]
    if not place:
        assert_array_equal(read_image("a.tif"), PHOTO)


def test_a_codec_that_gdal_lacks_is_placed_but_its_no_data_is_refused():
    tags = [(33550, "d", 3, (2, 2, 0), True), (33922, "d", 6, (0, 0, 0, 4e5, 5e6, 0), True)]
    tifffile.imwrite("a.tif", PHOTO, compression="png", extratags=tags)
    assert read_picture("a.tif").placement.transform == (4e5, 2, 0, 5e6, 0, -2)
    tifffile.imwrite("a.tif", PHOTO, compression="png", extratags=[(42113, "s", 0, "0", True)])
    with pytest.raises(SegmentError, match="PNG compression"):
        read_image("a.tif")


def test_a_tile_that_gdal_cannot_decode_is_named(capfd):
    with tifffile.TiffFile(geotiff(nodata=0, compress="deflate", **TILES)) as tiff:
        offset = tiff.pages.first.dataoffsets[7]
    with Path("a.tif").open("r+b") as file:
        file.seek(offset)
        file.write(bytes(40))
    with pytest.raises(SegmentError, match=r"tile 7 \(row 16, column 16\)"):
        read_image("a.tif")
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("stream_pixels", [1, 10**6])
@pytest.mark.parametrize("kind", ["mask band", "lerc"])
def test_maps_open_in_gdal_in_their_place(kind, stream_pixels, monkeypatch):
    monkeypatch.setattr("segment.io.tiles._WINDOW_PIXELS", 1 << 10)
    GAPS[kind]()
    kinds = "segmented,labels,masks,probabilities,confidence"
    segment_files("a.tif", "plain", k=2, save=kinds)
    segment_files("a.tif", "out", k=2, save=kinds, stream_pixels=stream_pixels)
    maps = [name for name in files_in("out") if name.endswith(".tif")]
    assert len(maps) == 7
    for name in maps:
        with rasterio.open(Path("out", name)) as file:
            assert (file.transform, file.crs) == (TRANSFORM, CRS)
            assert_array_equal(file.read_masks(1) > 0, INSIDE)
            assert_array_equal(file.read(1), picture(Path("plain", name).with_suffix(".png")))
    with rasterio.open("out/segmented/a.tif.tif") as file:
        assert "#{:02x}{:02x}{:02x}".format(*file.colormap(1)[0]) == table("out/classes.csv")[0]["color"]


def test_regions_and_cut_outs_are_placed(cli):
    marks = np.zeros(PHOTO.shape, np.uint8)
    marks[20:40, 10:14], marks[20:40, 50:54] = (255, 0, 0), (0, 0, 255)
    cli("regions", geotiff(mask=INSIDE), "-o", "out")
    cli("cutout", "a.tif", "--scribbles", save("marks.png", marks), "-o", "out")
    maps = [Path("out", name) for name in files_in("out") if name.endswith(".tif")]
    assert len(maps) == 6
    for path in maps:
        with rasterio.open(path) as file:
            assert (file.transform, file.crs) == (TRANSFORM, CRS)
            assert_array_equal(
                np.moveaxis(file.read(), 0, 2), np.atleast_3d(picture(path.with_suffix(".png")))
            )
            shown = file.dataset_mask() > 0
            assert_array_equal(shown, shown & INSIDE if file.count == 4 else INSIDE)


@pytest.mark.parametrize("stream_pixels", [1, 10**6])
def test_unrectified_scenes_keep_their_control_points(stream_pixels):
    points = [
        GroundControlPoint(row, col, 4e5 + col, 5e6 - row, 7) for row, col in ((0, 0), (0, 90), (60, 0))
    ]
    terms = [1.0] + [0.0] * 19
    rpcs = RPC(10, 5, 45, 1, terms, terms, 32, 32, 9, 1, terms, terms, 48, 48)
    segment_files(
        geotiff(transform=None, gcps=points, rpcs=rpcs), "out", save="labels", stream_pixels=stream_pixels
    )
    with rasterio.open("a.tif") as source, rasterio.open("out/labels/a.tif.tif") as file:
        assert [at.asdict() for at in file.gcps[0]] == [at.asdict() for at in source.gcps[0]]
        assert (file.gcps[1], file.rpcs) == (CRS, source.rpcs)


@pytest.mark.parametrize(
    ("name", "world"),
    [
        ("a.tif", "a.tfw"),
        ("a.jpg", "a.jgw"),
        ("a.png", "a.pngw"),
        ("a.bmp", "a.bpw"),
        ("a.gif", "a.gfw"),
        ("a #1!.png", "a #1!.WLD"),
    ],
)
def test_a_sidecar_places_an_image_and_a_changed_one_has_it_redone(name, world):
    save(name, PHOTO)
    Path(f"{name}.aux.xml").write_text(f"<PAMDataset><SRS>{CRS.to_wkt()}</SRS></PAMDataset>")
    for shift in (0, 7):
        Path(world).write_text(WORLD.replace("400000", str(400000 + shift)))
        segment_files(name, "out", k=3, save="labels")
        with rasterio.open(f"./out/labels/{name}.tif") as file:
            assert file.crs == CRS
            assert_allclose(
                file.transform.to_gdal(), np.add(TRANSFORM.to_gdal(), [shift, 0, 0, 0, 0, 0]), rtol=1e-12
            )
    with Image.open(name) as opened:
        assert pickle.loads(pickle.dumps(read_picture(opened).placement)) == read_picture(name).placement


def test_a_new_mask_beside_an_image_has_the_shared_model_fitted_again():
    segment_files(save("a.png", PHOTO), "out", k=2, save="none", shared=True)
    Path(geotiff(mask=INSIDE, internal=False) + ".msk").rename("a.png.msk")
    result = segment_files("a.png", "out", k=2, save="none", shared=True)
    assert sum(int(row["pixels"]) for row in table("out/classes.csv")) == INSIDE.sum()
    assert result.model.settings["pixels"] == INSIDE.sum()


@pytest.mark.parametrize("orientation", range(1, 9))
def test_turning_an_image_upright_leaves_its_pixels_in_their_places(orientation):
    tifffile.imwrite("a.tif", PHOTO, extratags=[(274, "H", 1, orientation, True)])
    Path("a.tfw").write_text(WORLD)
    stored_row, stored_column = upright(np.dstack(np.indices(PHOTO.shape[:2])), orientation)[5, 9]
    ours = rasterio.Affine.from_gdal(*read_picture("a.tif").placement.transform)
    with rasterio.open("a.tif") as file:
        assert_allclose(rasterio.transform.xy(ours, 5, 9), file.xy(stored_row, stored_column), rtol=1e-12)


def test_sidecars_do_not_lead_gdal_to_other_files():
    Path(geotiff() + ".msk").write_text('<VRTDataset rasterXSize="96" rasterYSize="64"></VRTDataset>')
    with pytest.raises(SegmentError, match=r"a\.tif\.msk beside it is not a TIFF"):
        read_image("a.tif")
    item = '<Metadata domain="OVERVIEWS"><MDI key="OVERVIEW_FILE">other.vrt</MDI></Metadata>'
    Path(geotiff(name="b.tif") + ".aux.xml").write_text(f"<PAMDataset>{item}</PAMDataset>")
    with pytest.raises(SegmentError, match="OVERVIEW_FILE"):
        read_image("b.tif")


@pytest.mark.skipif(sys.platform != "linux", reason="names are Unicode elsewhere")
def test_a_name_that_gdal_cannot_spell():
    path = Path(geotiff(mask=INSIDE)).rename(os.fsdecode(b"caf\xe9.tif"))
    assert_array_equal(read_picture(path).counted, INSIDE)


@pytest.mark.skipif(sys.platform != "linux", reason="names are Unicode elsewhere")
@pytest.mark.parametrize("suffix", [".tif", ".png"])
def test_sidecars_that_gdal_cannot_spell_are_not_passed_over(suffix):
    path = Path(save(f"a{suffix}", PHOTO)).rename(os.fsdecode(b"caf\xe9") + suffix)
    path.with_suffix(".wld").write_text("2\n0\n0\n-2\n100\n100\n")
    with pytest.raises(SegmentError, match="path is not valid UTF-8"):
        read_picture(path)


def test_plain_files_do_not_import_rasterio():
    names = [str(save(name, PHOTO)) for name in ("a.jpg", "a.png", "a.tif")]
    code = f"import segment, sys; segment.segment_files({names}, k=2); assert 'rasterio' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_regions_have_outlines_on_the_map_beside_those_in_pixels(cli):
    cli("regions", geotiff(), "-o", "out")
    in_pixels, placed = (
        json.loads(Path(f"out/regions/a.tif.{ending}").read_text())["features"]
        for ending in ("geojson", "placed.geojson")
    )
    assert [found["properties"] for found in placed] == [found["properties"] for found in in_pixels]
    shapes = [(transform_geom("EPSG:4326", CRS, found["geometry"]), found["id"]) for found in placed]
    burnt = rasterize(shapes, PHOTO.shape[:2], fill=255, transform=TRANSFORM)
    assert_array_equal(burnt, picture("out/regions/a.tif.png"))
    assert max(x for found in in_pixels for x, _ in found["geometry"]["coordinates"][0]) == PHOTO.shape[1]


def test_a_loaded_pil_image_keeps_its_mask_unless_it_was_resized(cli):
    with Image.open(geotiff(mask=INSIDE)) as image:
        image.load()
        assert_array_equal(segment_image(image, 2).labels != 255, INSIDE)
        image.thumbnail((20, 20))
        assert segment_image(image, 2).labels.max() < 255


def test_jpeg_with_a_plane_for_each_band():
    with rasterio.open(path := geotiff(compress="jpeg", interleave="band", **TILES)) as file:
        assert_array_equal(read_image(path), np.moveaxis(file.read(), 0, 2))
    planes = np.moveaxis(PHOTO, 2, 0)
    tifffile.imwrite("b.tif", planes, photometric="rgb", planarconfig="separate", compression="jpeg")
    assert np.abs(read_image("b.tif") - PHOTO.astype(int)).mean() < 3
