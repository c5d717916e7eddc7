"""summary.csv, through the command."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile

from scenes import BLUE, GREEN, RED, ROOT, save, stripes, table
from segment.io import tiles
from segment.run.folder.ledger import Ledger

OUT = Path("segment-output")
THINGS = "--class", "sol=#1428be", "--class", "blé=#c81e1e", "--objects", "blé", "--save", "none"


def summary(folder=OUT):
    with Path(folder, "summary.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_each_image_has_a_row_and_only_a_failure_has_no_count(cli):
    save("in/=a.png", stripes([RED, BLUE, RED, BLUE])), save("in/bare.png", stripes([BLUE]))
    Path("in/broken.png").write_text("not a picture")
    for _ in range(2):  # the second run takes them from the records
        cli("run", "in", *THINGS, "--pixel-size", "2mm", status=1)
        header, counted, bare, broken = summary()
        assert header == [
            "file",
            "status",
            "share_sol",
            "share_blé",
            "area_sol",
            "area_blé",
            "unit",
            "count_blé",
        ]
        assert counted == ["'=a.png", "ok", "0.5", "0.5", "1600.0", "1600.0", "mm", "2"]
        assert bare == ["bare.png", "ok", "1.0", "0.0", "800.0", "0.0", "mm", "0"]
        assert broken[1].startswith("failed: ") and broken[2:] == [""] * 6
    marked = [path.name for path in OUT.glob("*.csv") if path.read_bytes().startswith(b"\xef\xbb\xbf")]
    assert marked == ["summary.csv"]


def test_a_failure_shows_no_earlier_count(cli):
    save("a.png", stripes([RED, BLUE])), save("mask.png", np.ones((3, 50), bool))
    cli("run", "a.png", *THINGS)
    cli("run", "a.png", *THINGS, "--mask", "mask.png", status=1)
    assert summary()[1][1].startswith("failed: ") and not any(summary()[1][2:])


def test_a_released_folder_gains_the_table_and_its_columns_stay_in_groups(cli):
    ledger = Ledger(OUT, "run")
    ledger.open()
    shutil.copy(ROOT / "tests/data/record-format-1.jsonl", ledger._path("old.png"))
    cli("run", save("z.png", stripes([RED, BLUE, GREEN])), "-k", 3, "--objects", "2", "--exclude-class", "0")
    header, old, new = summary()
    shares, areas = ([f"{group}_class {label}" for label in range(3)] for group in ("share", "area"))
    assert header == ["file", "status", *shares, *areas, "unit", "count_class 2"]
    assert old == ["old.png", "ok", "0.25", "0.75", "", "200", "600", "", "px", ""]
    assert new == ["z.png", "ok", "", "0.5", "0.5", "200", "200", "200", "px", "1"]


@pytest.mark.parametrize("damage", [7, [7], [{"of": "blé"}], [{"of": [], "count": 1}]])
def test_damaged_counts_make_a_damaged_record(cli, damage):
    cli("run", save("a.png", stripes([RED, BLUE])), *THINGS)
    path = Ledger(OUT, "run")._path("a.png")
    record = json.loads(path.read_text().splitlines()[-1])
    record["summary"]["measures"]["objects"] = damage
    path.write_text(json.dumps(record))
    assert "use --force" in cli("run", "a.png", *THINGS, status=1).stderr


def test_a_marker_of_the_objects_colour_is_no_part_of_their_area(cli):
    mask = np.zeros((40, 100), int)
    mask[5:25, 40:60] = mask[30:35, 5:13] = 1
    cli("run", save("a.png", np.array([BLUE, RED], np.uint8)[mask]), *THINGS, "--reference-area", "4cm2")
    row = dict(zip(*summary(), strict=True))
    assert (row["area_blé"], row["count_blé"], table()[1]["pixels"]) == ("0.4", "1", "40")
    assert float(row["share_blé"]) == pytest.approx(40 / 3600)


@pytest.mark.parametrize("space", ["lab", "bands"])
def test_streaming_gives_the_same_traits(cli, monkeypatch, space):
    monkeypatch.setattr(tiles, "_WINDOW_PIXELS", 32 * 32)
    rng = np.random.default_rng(0)
    things = (rng.random((24, 32)) < 0.3).repeat(4, 0).repeat(4, 1)
    image = (things * 4e5 + rng.uniform(1e5, 2e5, things.shape)).astype(np.float32)
    tifffile.imwrite("a.tif", image, tile=(32, 32))
    save("mask.png", np.tile(np.arange(128) < 64, (96, 1)))  # it ends where a tile does
    cli("fit", "a.tif", "-k", 2, "--space", space, "-o", "m.json")
    run = "run", "a.tif", "--model", "m.json", "--mask", "mask.png", "--objects", "1", "--connectivity", 8
    for folder, least in ("whole", 10**6), ("streamed", 1):
        cli(*run, "--where", "pixels>16", "--zones", "2x2", "--stream-pixels", least, "-o", folder)
    rows = table("whole/objects.csv")
    assert table("streamed/objects.csv") == rows and {row["on_edge"] for row in rows} == {"True", "False"}
    assert summary("streamed") == summary("whole") and summary("whole")[1][-1] == str(len(rows))
