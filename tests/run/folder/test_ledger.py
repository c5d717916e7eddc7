import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from scenes import BLUE, GREEN, RED, files_in, save, stripes, table
from segment import SegmentError, segment_files
from segment.run.folder.ledger import Ledger

OUT = Path("segment-output")


@pytest.fixture(autouse=True)
def photos(cli):
    save("in/a.png", stripes([RED, GREEN]))
    save("in/b.png", stripes([RED, BLUE]))


def test_a_second_writer_is_refused_while_the_first_runs(cli):
    refusals = []

    def intrude(summary):
        with pytest.raises(SegmentError, match="another run is writing"):
            segment_files("in", k=1)
        refusals.append(cli("regions", "in", status=1).stderr)

    assert segment_files("in", k=2, on_image=intrude).finished == 2
    assert len(refusals) == 2 and len(table()) == 4 and segment_files("in", k=2).skipped == 2


@pytest.mark.parametrize("earlier_run", [False, True])
@pytest.mark.parametrize("is_edited", [False, True])
def test_a_killed_run_leaves_no_lock_and_its_maps_are_known(cli, earlier_run, is_edited):
    if earlier_run:
        cli("run", "in/a.png", "-k", 1)
    code = """
import os, sys, segment
def kill(event, given):
    if event == "os.rename" and given[0] != given[1] and "overview" in str(given[1]):
        os.kill(os.getpid(), 9)
sys.addaudithook(kill)
segment.segment_files("in/a.png", k=2)
"""
    assert abs(subprocess.run([sys.executable, "-c", code]).returncode) == 9
    if is_edited:
        edit = save(OUT / "segmented/a.png.png", stripes([BLUE])).read_bytes()
        assert "has been edited" in cli("run", "in/a.png", "-k", 2, status=1).stderr
        assert (OUT / "segmented/a.png.png").read_bytes() == edit
    else:
        cli("run", "in/a.png", "-k", 2)


def test_a_changed_image_is_redone_with_a_notice(cli):
    cli("run", "in", "-k", 2)
    save("in/a.png", stripes([RED, GREEN], [10, 30]))
    assert "a.png: the image has changed" in cli("run", "in", "-k", 2).stderr
    assert {row["share"] for row in table() if row["file"] == "a.png"} == {"0.25", "0.75"}
    assert not cli("run", "in", "-k", 2).stderr


@pytest.mark.parametrize(
    "damage",
    [
        *("", "[]", "null", '{"format": 1}', '["a", "b"]', "\0" * 50),
        *({"summary": []}, {"summary": {"x": 1}}, {"name": "b.png"}, {"kinds": 3}, {"files": {"a": 5}}),
        *(
            {"summary": {"file": "a.png", "classes": [{}]}},
            {"summary": {"file": "a.png", "timings": {"em": "x"}}},
        ),
    ],
    ids=str,
)
def test_a_damaged_record_fails_its_image_alone_until_forced(cli, damage):
    options = ("run", "in", "-k", 2, "--save", "segmented")
    cli(*options)
    before, path = table(), Ledger(OUT, "run")._path("a.png")
    path.write_text(
        damage
        if isinstance(damage, str)
        else json.dumps(json.loads(path.read_text().splitlines()[-1]) | damage)
    )
    for _ in range(2):
        assert "use --force" in cli(*options, status=1).stderr
        assert [row["status"][:6] for row in table()] == ["failed", "ok", "ok"]
    cli(*options, "--force")
    assert table() == before and "2 already done" in cli(*options).stdout


@pytest.mark.parametrize("command", [["run", "--save", "all"], ["regions"]])
def test_a_side_too_long_for_jpeg_loses_only_that_file(cli, command):
    save("long.png", stripes([RED, BLUE], 35_000, 2))
    assert "too large for a JPEG" in cli(*command, "long.png").stderr
    written = files_in(OUT)
    assert len(written) >= 5 and not any(name.endswith(".jpg") for name in written)


def test_no_full_path_is_passed_on(cli, tmp_path):
    save("in/c.png", stripes([RED]))
    save("in/d.png", stripes([RED]))
    for name in ("a.png", "b.png"):
        save(f"masks/{name}", np.eye(20, dtype=bool))
    Path("masks/c.png").touch()
    save(OUT / "segmented/b.png.png", stripes([RED]))
    cli("run", "in", "--mask", tmp_path / "masks", status=1)
    assert sum(row["status"].startswith("failed") for row in table()) == 3
    for name in ("classes.csv", "index.html", "reports/a.png.json"):
        assert str(tmp_path) not in (OUT / name).read_text()


def test_a_file_system_without_locks_is_one_error(cli, monkeypatch):
    def refuse(*_):  # as older releases of filelock do
        raise NotImplementedError

    monkeypatch.setattr("filelock.FileLock.acquire", refuse)
    assert "has no locks" in cli("run", "in", status=1).stderr
