"""Files that are open elsewhere, and names in another case. Other systems imitate the first, and skip the second."""

import os
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from scenes import BLUE, GREEN, RED, files_in, save, stripes, table
from segment import segment_files
from segment.run.inputs import find_inputs

RUN = ("run", "in", "-o", "out", "--save", "segmented,labels")
PICTURE, TABLE = Path("out/segmented/b.png.png"), Path("out/classes.csv")


@pytest.fixture(autouse=True)
def photos(cli):
    for name in ("A.PNG", "b.png"):
        save(f"in/{name}", stripes([RED, GREEN, BLUE]))


@pytest.fixture
def ignoring_case():
    if not Path("IN").exists():
        pytest.skip("this file system tells cases apart")


@contextmanager
def open_elsewhere(path):
    def refusing(act):
        def refuse(*paths, **options):
            if path.absolute() in (Path(each).absolute() for each in paths):
                error = PermissionError(13, "Access is denied")
                error.winerror = 32
                raise error
            return act(*paths, **options)

        return refuse

    with path.open("rb"), pytest.MonkeyPatch.context() as patch:
        for name in ("replace", "unlink") if sys.platform != "win32" else ():
            patch.setattr(os, name, refusing(getattr(os, name)))
        yield


def test_an_open_picture_fails_its_image_only_until_it_is_closed(cli):
    cli(*RUN, "-k", 2)
    before = files_in("out")
    with open_elsewhere(PICTURE):
        assert "b.png.png is open in another program" in cli(*RUN, "-k", 3, status=1).stderr
    assert files_in("out") == before
    assert "1 finished, 1 already done" in cli(*RUN, "-k", 3).stdout and len(table(TABLE)) == 6


def test_a_picture_that_is_opened_during_the_run_stays_known(cli, monkeypatch):
    cli(*RUN, "-k", 2)
    monkeypatch.setattr("segment.run.jobs.refuse_if_open", lambda path: None)
    with open_elsewhere(PICTURE):
        assert "close it" in cli(*RUN, "-k", 3, status=1).stderr
    cli(*RUN, "-k", 3)
    assert len(table(TABLE)) == 6


@pytest.mark.parametrize("shared", [[], ["--shared"]])
def test_an_open_table_stops_only_a_run_that_has_work_and_before_it(cli, shared):
    cli(*RUN, *shared, "-k", 2)
    before = {path: path.stat().st_mtime_ns for path in (PICTURE, TABLE, *Path("out").glob("model*"))}
    with open_elsewhere(TABLE):
        assert "2 already done" in cli(*RUN, *shared, "-k", 2).stdout
        assert "classes.csv is open in another program" in cli(*RUN, *shared, "-k", 3, status=1).stderr
    assert before == {path: path.stat().st_mtime_ns for path in before}
    assert "2 finished" in cli(*RUN, *shared, "-k", 3).stdout


def test_one_file_that_is_open(cli):
    cli("run", "in/b.png", "-o", "one.png")
    with open_elsewhere(Path("one.png")):
        assert "close it" in cli("run", "in/b.png", "-o", "one.png", "-k", 2, status=1).stderr


def test_an_input_in_another_case_is_the_same_file(ignoring_case):
    segment_files("in/b.png", "out")
    assert segment_files(["IN/B.PNG", "in/b.png"], "OUT").skipped == 1
    assert {row["file"] for row in table(TABLE)} == {"b.png"}


def test_an_input_that_is_renamed_to_another_case_keeps_one_set_of_files(cli, ignoring_case):
    cli(*RUN)
    Path("in/A.PNG").rename("in/between").rename("in/a.png")  # Wine ignores a change of case alone
    cli(*RUN, "-k", 2)
    assert [row["file"] for row in table(TABLE)] == ["a.png"] * 2 + ["b.png"] * 2
    assert len(files_in("out/segmented")) == 2


def test_masks_in_another_case_are_not_photographs(ignoring_case):
    for name in ("A.png", "b.png", "spare.png"):
        save(f"in/Masks/{name}", np.ones((20, 30), bool))
    assert [image.name for image in find_inputs("in", mask="in/masks")] == ["A.PNG", "b.png"]


def test_names_that_differ_in_case_stay_apart_where_they_can():
    save("in/B.PNG", stripes([RED]))
    assert [image.name for image in find_inputs(Path("in").iterdir())] == sorted(
        path.name for path in Path("in").iterdir()
    )
