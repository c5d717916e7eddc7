"""objects.csv and zones.csv, through the command."""

import json
from pathlib import Path

import numpy as np
import pytest
from rasterio.transform import Affine

from evaluation.trays import photographed, tray
from scenes import BLUE, GREEN, RED, files_in, save, save_placed, stripes, table
from segment import segment_files
from segment.io import tiles
from segment.measure import features

CLASSES = "--class", "card=#c4cad0", "--class", "seed=#6e4628"
SEEDS = *CLASSES, "--objects", "seed", "--split"
OBJECTS, ZONES = "segment-output/objects.csv", "segment-output/zones.csv"
TRAY = photographed(tray((300, 400), 40, 30, 16))


def test_a_folder_resumes_and_follows_its_options(cli):
    save("trays/a.png", TRAY), save("trays/=b.png", TRAY[::-1])
    options = *SEEDS, "--pixel-size", "0.5mm", "--zones", "2x2"
    assert "80 objects of seed" in cli("run", "trays", *options).stdout
    rows = table(OBJECTS)
    columns = "file id of pixels area length width perimeter unit x y color on_edge share_card share_seed"
    columns += " diameter circularity solidity angle lab_l lab_a lab_b mean_0 mean_1 mean_2 zone"
    assert (
        list(rows[0]) == columns.split()
        and [row["file"] for row in rows] == ["'=b.png"] * 40 + ["a.png"] * 40
    )
    assert list(table(ZONES)[0]) == [
        *("file", "zone", "class_id", "name", "pixels", "area", "unit", "share"),
        "count_seed",
    ]
    seed_area = float(table()[-1]["area"])
    assert sum(float(row["area"]) for row in rows[40:]) == seed_area == int(table()[-1]["pixels"]) / 4
    assert {"objects/a.png.jpg", "objects/a.png.geojson", "zones/a.png.jpg"} <= {*files_in("segment-output")}
    save("trays/c.png", TRAY[:, ::-1])
    assert "1 finished, 2 already done" in cli("run", "trays", *options).stdout
    assert table(OBJECTS)[:80] == rows and len(table(OBJECTS)) == 120 and len(table(ZONES)) == 24
    assert len(cli("run", "trays/a.png", *options, "--json").stdout) < 3000
    cli("run", "trays", *CLASSES, "--save", "all")
    assert not [name for name in files_in("segment-output") if name.startswith(("objects", "zones"))]


def test_images_with_different_classes_share_the_table(cli):
    save("in/a.png", stripes([RED, BLUE])), save("in/b.png", stripes([RED, BLUE, GREEN]))
    cli("run", "in", "-k", 3, "--objects", "0", "--objects", "0+1", "--save", "none")
    rows = [(row["id"], row["of"], row["share_class 2"]) for row in table(OBJECTS)]
    assert rows == [
        ("0", "class 0", ""),
        ("1", "class 0+class 1", ""),
        *((*row[:2], "0.0") for row in rows[:2]),
    ]


def test_streaming_gives_the_same_files_and_outlines_are_placed(cli, monkeypatch):
    monkeypatch.setattr(features, "_FEATURES_AT_ONCE", 7)
    monkeypatch.setattr(tiles, "_WINDOW_PIXELS", 64 * 64)
    placed = Affine(0.01, 0, 500_000, 0, -0.01, 5_000_000)
    save_placed("a.tif", TRAY, placed, "EPSG:32633", tiled=True, blockxsize=32, blockysize=32)
    assert "count" in cli("run", "a.tif", *SEEDS).stdout
    Path("segment-output/objects/a.tif.geojson").rename("seeds.geojson")
    seeds = json.loads(Path("seeds.geojson").read_text())["features"]
    x, y = np.array(seeds[0]["geometry"]["coordinates"][0]).T
    assert (x[0], y[0]) == pytest.approx((15, 45.153), abs=1e-3) and (
        (x[:-1] - x[1:]) * (y[1:] - y[0])
    ).sum() > 0
    pixels = [row["pixels"] for row in table(OBJECTS)]
    for mask in ((), ("--mask", "seeds.geojson")):
        options = *SEEDS, "--objects", "card+seed", "--zones", "seeds.geojson", *mask
        cli("run", "a.tif", *options, "-o", "whole")
        cli("run", "a.tif", *options, "-o", "streamed", "--stream-pixels", 1)
        for name in ("objects.csv", "zones.csv", "summary.csv", "objects/a.tif.geojson"):
            assert Path("streamed", name).read_bytes() == Path("whole", name).read_bytes()
        assert [row["pixels"] for row in table("whole/zones.csv") if row["name"] == "seed"] == pixels
    assert table("streamed/classes.csv")[0]["pixels"] == "0"


def test_each_image_may_have_its_own_zones_and_an_edit_redoes_it(cli):
    def draw(name, side):
        ring = [[0, 0], [side, 0], [side, side], [0, side]]
        Path(f"in/{name}.geojson").write_text(
            json.dumps([{"geometry": {"type": "Polygon", "coordinates": [ring]}}])
        )

    save("in/a.png", TRAY), save("in/b.png", TRAY)
    for side in (3, 4):
        draw("a", 2), draw("b", side)
        printed = cli("run", "in", *CLASSES, "--zones", "in", "--mask", "in", "--save", "none").stdout
        assert [int(row["pixels"]) for row in table(ZONES)] == [4, 0, side * side, 0]
    assert "1 finished, 1 already done" in printed


def test_on_dask(tmp_path):
    from distributed import Client

    photos = [save(tmp_path / f"{name}.png", TRAY) for name in "ab"]
    options = {"k": 2, "objects": 0, "split": True, "where": "area>9", "zones": "3x1", "save": "none"}
    segment_files(photos, tmp_path / "here", **options)
    with Client(processes=False, dashboard_address=None) as client:
        result = segment_files(
            photos, tmp_path / "there", executor=client.get_executor(pure=False), **options
        )
    assert result.objects == {"class 0": 80}
    for name in ("objects.csv", "zones.csv", "summary.csv"):
        assert table(tmp_path / "there" / name) == table(tmp_path / "here" / name)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--objects", "sky"), "no class 'sky'"),
        (("--reference-area", "6cm2"), "needs objects"),
        (("--objects", "seed", "--where", "round>1"), "no column 'round'"),
        (("--objects", "seed", "--where", "area>1mm"), "plain number"),
        (("--objects", "seed", "--connectivity", "6"), "4 or 8"),
        (("--pixel-size", "3"), "such as 0.1mm"),
        (("--zones", "4by6"), "there is no 4by6"),
    ],
)
def test_wrong_usage_is_refused_before_any_file_is_written(cli, options, message):
    assert message in cli("run", save("a.png", TRAY), *CLASSES, *options, status=2).stderr
    assert not Path("segment-output").exists()


def test_a_users_own_table_is_kept(cli):
    Path("segment-output").mkdir()
    Path(OBJECTS).write_text("mine")
    assert "in the way" in cli("run", save("a.png", TRAY), *SEEDS, status=1).stderr
    assert "split has no effect" in cli("run", "a.png", *CLASSES, "--split").stderr
    assert Path(OBJECTS).read_text() == "mine"


def test_a_list_of_classes_is_one_kind_and_a_list_of_lists_is_several(cli):
    save("a.png", stripes([RED, BLUE]))
    assert segment_files("a.png", "one", k=2, objects=[0, 1]).objects == {"class 0+class 1": 1}
    assert segment_files("a.png", "two", k=2, objects=[[0], [1]]).objects == {"class 0": 1, "class 1": 1}


def test_timings_keep_their_first_columns(cli):
    save("in/a.png", TRAY), save("in/b.png", TRAY)
    cli("run", "in", *SEEDS, "--save", "none")
    row = table("segment-output/timings.csv")[0]
    first = (
        "file,megapixels,startup,read,histogram,scribbles,choosing k,kmeans,em,sampling,spectral,smoothing,"
        "labelling,specks,probabilities,write,total,"
    )
    assert ",".join(row).startswith(first)
    assert 2 * float(row["total"]) == pytest.approx(sum(map(float, list(row.values())[2:])), abs=1e-4)


def test_the_files_of_a_folder_may_have_different_properties(cli):
    own = {
        "a": {"PlotID": 7, "north": 5500100.123456, "note": "x" * 200_000},
        "b": {"plot": "=é", "north": -1e-12},
    }
    for name, properties in own.items():
        save(f"in/{name}.png", TRAY)
        shape = {"type": "Polygon", "coordinates": [[[0, 0], [9, 0], [9, 9]]]}
        Path(f"in/{name}.geojson").write_text(json.dumps([{"geometry": shape, "properties": properties}]))
    cli("run", "in", *CLASSES, "--zones", "in", "--save", "none")
    a, b = table(ZONES)[::2]
    assert list(a)[-4:] == ["PlotID", "north", "note", "plot"] and len(a["note"]) == 200_000
    assert [a[key] for key in ("zone", "PlotID", "north", "plot")] == ["7", "7", "5500100.123456", ""]
    assert [b[key] for key in ("zone", "PlotID", "north", "plot")] == ["'=é", "", "-1e-12", "'=é"]
