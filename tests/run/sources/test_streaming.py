import json
from pathlib import Path

import numpy as np
import pytest
import tifffile

from scenes import files_in, picture, table
from segment import fit_model, load_model, segment_files, segment_image
from segment.io.color_tags import ADOBE_RGB, profile_of
from segment.run.scheduling import Watcher

STREAM = ("--stream-pixels", 1000)
PLACE = [(33550, "d", 3, (0.5, 0.5, 0.0), True), (33922, "d", 6, (0, 0, 0, 4e5, 5e6, 0), True)]


@pytest.fixture(scope="module")
def mosaic(coffee):
    return np.tile(coffee, (5, 4, 1))[:1901, :2203]


@pytest.mark.parametrize("layout", [{"tile": (256, 256)}, {"rowsperstrip": 50, "bigtiff": True}])
def test_streaming_equals_the_in_memory_result(cli, mosaic, layout):
    tifffile.imwrite("a.tif", mosaic, resolution=(300, 300), extratags=PLACE, **layout)
    options = (
        "-k",
        3,
        "--min-confidence",
        0.7,
        "--save",
        "segmented,labels,probabilities,masks,confidence,overview,report",
    )
    cli("run", "a.tif", *options, *STREAM, "-o", "tiles")
    cli("run", "a.tif", *options, "-o", "whole")
    assert table("tiles/classes.csv") == table("whole/classes.csv")
    layers = [name for name in files_in("tiles") if name.endswith(".tif")]
    assert len(layers) == 9 and Path("tiles/overview/a.tif.png").exists()
    for name in layers:
        with tifffile.TiffFile(Path("tiles", name)) as file:
            page = file.pages[0]
            assert page.is_tiled and page.compression != 1 and page.resolution == (300, 300)
            assert page.tags[33922].value == PLACE[1][3]
            assert (page.asarray() == picture(Path("whole", name).with_suffix(".png"))).all()
    cli("fit", "a.tif", "-k", 3, *STREAM, "-o", "m.json")
    assert (load_model("m.json").mixture.means == fit_model(mosaic, 3).mixture.means).all()
    cli("run", "a.tif", "--model", "m.json", *options[2:4], "--save", "none", *STREAM, "-o", "saved")
    assert table("saved/classes.csv") == table("whole/classes.csv")


def test_many_bands_with_no_data_and_a_mask(cli):
    rng = np.random.default_rng(0)
    truth = np.arange(1700) >= 900
    image = (rng.normal(3000, 40, (1500, 1700, 5)) + 900 * truth[:, None]).astype(np.uint16)
    image[:100] = 0
    tifffile.imwrite(
        "a.tif",
        image,
        tile=(256, 256),
        photometric="minisblack",
        planarconfig="contig",
        extratags=[(42113, "s", 0, "0", True)],
    )
    tifffile.imwrite(
        "mask.tif", np.tile((np.arange(1700) >= 200).astype(np.uint8), (1500, 1)), tile=(128, 128)
    )
    cli(
        "run",
        "a.tif",
        "-k",
        2,
        "--space",
        "bands",
        "--mask",
        "mask.tif",
        "--save",
        "labels,overview",
        *STREAM,
    )
    expected = np.tile(truth.astype(np.uint8), (1500, 1))
    expected[:100] = expected[:, :200] = 255
    assert (tifffile.imread("segment-output/labels/a.tif.tif") == expected).all()


def test_sixteen_bit_colour_streams(cli, mosaic):
    image = mosaic.astype(np.uint16) * 250 + 9
    tifffile.imwrite("a.tif", image, tile=(256, 256))
    cli("run", "a.tif", "-k", 3, "--save", "labels", *STREAM)
    assert (
        tifffile.imread("segment-output/labels/a.tif.tif") == segment_image(image, 3).labels
    ).mean() > 0.99


def test_streamed_sixteen_bit_colour_counts_its_unfamiliar_pixels(cli, mosaic):
    image = mosaic[:1024, :2048].astype(np.uint16) * 250 + 9
    image[:20, :50] = 9, 60000, 9
    tifffile.imwrite("a.tif", image, tile=(256, 256))
    cli("run", "a.tif", "-k", 2, "--save", "labels,report", *STREAM)
    whole = segment_image(image, 2)
    assert (tifffile.imread("segment-output/labels/a.tif.tif") == whole.labels).mean() > 0.99
    report = json.loads(Path("segment-output/reports/a.tif.json").read_text())
    assert report["unfamiliar"] * whole.labels.size == pytest.approx(whole.unfamiliar_pixels, rel=0.1)
    assert whole.unfamiliar_pixels


def test_a_corrupt_tile_is_named_and_leaves_nothing(cli, mosaic):
    fit_model(mosaic, 3).save("m.json")
    tifffile.imwrite("a.tif", mosaic, tile=(256, 256), compression="zlib", compressionargs={"level": 1})
    with tifffile.TiffFile("a.tif") as file:
        offset = file.pages[0].dataoffsets[70]
    with Path("a.tif").open("r+b") as file:
        file.seek(offset)
        file.write(bytes(500))
    for options in ([], ["--model", "m.json"]):
        assert "tile 70" in cli("run", "a.tif", *options, *STREAM, status=1).stderr
        assert files_in("segment-output") == ["classes.csv", "summary.csv"]


@pytest.mark.parametrize("option", [["--smooth", 1], ["--min-area", 9000], ["--save", "raw"]])
def test_what_needs_the_whole_image_is_refused(cli, coffee, option):
    tifffile.imwrite("a.tif", coffee, tile=(64, 64))
    assert "--stream-pixels above 240,000" in cli("run", "a.tif", *option, *STREAM, status=1).stderr


def test_progress_counts_tiles(cli, mosaic):
    tifffile.imwrite("a.tif", mosaic, tile=(256, 256))
    heard, watcher = [], Watcher()
    watcher.tiles = lambda name, done, total: heard.append((done, total))
    segment_files("a.tif", save="none", stream_pixels=1000, watcher=watcher)
    assert len(heard) >= 4 and heard == sorted(heard) and heard[-1][0] == heard[-1][1] >= 2 * 20


def test_a_streamed_mask_is_judged_as_a_whole_and_a_wrong_one_costs_nothing(cli, mosaic):
    tifffile.imwrite("a.tif", mosaic, tile=(256, 256))
    fit_model(mosaic, 3).save("m.json")
    inside = np.zeros(mosaic.shape[:2], np.uint8)
    inside[:1700] = 1
    tifffile.imwrite("layer.tif", inside[..., None] * np.array([0, 0, 0, 255], np.uint8), tile=(256, 256))
    tifffile.imwrite("gis.tif", 255 - 254 * inside, tile=(256, 256), extratags=[(42113, "s", 0, "255", True)])
    tifffile.imwrite("black.tif", 0 * inside, tile=(256, 256))
    for mask, status in (("layer.tif", 0), ("gis.tif", 0), ("black.tif", 1)):
        cli("run", "a.tif", "--model", "m.json", "--mask", mask, "--save", "labels", *STREAM, status=status)
        assert ((tifffile.imread("segment-output/labels/a.tif.tif") != 255) == inside).all()


def test_a_window_may_lie_wholly_within_a_mask_of_ids(cli, mosaic):
    tifffile.imwrite("a.tif", mosaic, tile=(256, 256))
    ids = np.broadcast_to(np.arange(mosaic.shape[1])[::-1] // 100, mosaic.shape[:2]).astype(np.uint8)
    segment_files("a.tif", k=2, mask=ids, stream_pixels=1000, save=())
    assert sum(int(row["pixels"]) for row in table()) == np.count_nonzero(ids)


@pytest.mark.parametrize(("side", "is_named"), [(300, True), (150, False)])
def test_clipping_is_judged_over_the_whole_image(cli, side, is_named):
    image = np.full((1901, 2203, 3), 90, np.uint8)
    image[-side:, -side:] = (0, 220, 0)
    tifffile.imwrite("a.tif", image, tile=(256, 256), iccprofile=profile_of(ADOBE_RGB))
    assert cli("run", "a.tif", "-k", 2, *STREAM, "--save", "none").stderr.count("were clipped") == is_named
