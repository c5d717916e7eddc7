import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from scenes import BLUE, GREEN, RED, ROOT, files_in, picture, save, stripes, table
from segment import SegmentError, fit_files, load_model, segment_files
from segment.base.workers import in_order

QUICK = ("--save", "segmented")


@pytest.fixture
def photos(cli):
    save("in/a.png", stripes([RED, GREEN, BLUE], noise=3))
    save("in/a.jpg", stripes([RED, BLUE], 16, noise=3))
    save("in/sub/a.png", stripes([GREEN, BLUE], [30, 10], noise=3))
    return ["a.jpg", "a.png", "sub/a.png"]


def names(rows):
    return sorted({row["file"] for row in rows})


def test_clutter_is_passed_over_and_a_broken_file_gets_its_row(cli, photos):
    for clutter in (".DS_Store", "._a.jpg", "Thumbs.db", "notes.txt", "broken.JPG"):
        Path("in", clutter).write_text("not an image")
    with suppress(OSError):  # Windows keeps links for administrators
        Path("in/sub/loop").symlink_to("..")
    assert "broken.JPG" in cli("run", "in", *QUICK, status=1).stderr
    assert files_in("segment-output/segmented") == [f"{name}.png" for name in photos]
    (failed,) = [row for row in table() if row["status"] != "ok"]
    assert failed["file"] == "broken.JPG" and "cannot read broken.JPG" in failed["status"]
    assert "broken.JPG" in Path("segment-output/index.html").read_text()
    assert names(table("segment-output/timings.csv")) == photos


@pytest.mark.parametrize("output", ["in/out", "in"])
def test_outputs_inside_the_inputs_are_never_read(cli, photos, output):
    save("in/labels/mine.png", stripes([RED]))
    for k in (2, 3):
        cli("run", "in", "-o", output, "-k", k, "--save", "all")
    cli("run", "in", "-o", "elsewhere", *QUICK)
    assert (
        names(table(f"{output}/classes.csv"))
        == names(table("elsewhere/classes.csv"))
        == sorted([*photos, "labels/mine.png"])
    )


def test_no_file_of_the_users_is_overwritten(cli, photos):
    mine = save("out/segmented/a.png.png", stripes([RED])).read_bytes()
    assert "in the way" in cli("run", "in", "-o", "out", "--force", status=1).stderr
    assert Path("out/segmented/a.png.png").read_bytes() == mine
    Path("in/index.html").write_text("my page")
    cli("run", "in", "-o", "in", status=1)
    assert Path("in/index.html").read_text() == "my page"


def test_a_shared_model_keeps_absent_classes_and_ignores_order(cli, photos):
    cli("run", "in", "--shared", "-k", 3, *QUICK)
    shares = {name: [float(row["share"]) for row in table() if row["file"] == name] for name in photos}
    assert shares["sub/a.png"] == [0.25, 0, 0.75] and len({row["model"] for row in table()}) == 1
    cli("fit", *(f"in/{name}" for name in reversed(photos)), "-k", 3, "-o", "other.json")
    assert Path("other.json").read_text() == Path("segment-output/model.json").read_text()


def test_renamed_shared_classes_survive_later_runs(cli, photos):
    cli("run", "in", "--shared", "-k", 3, *QUICK)
    model = Path("segment-output/model.json")
    model.write_text(model.read_text().replace("class 2", "leaf"))
    cli("run", "in", "--shared", "-k", 3, *QUICK)
    assert table()[2]["name"] == "leaf"
    cli("run", "in", "--shared", "-k", 2, *QUICK)
    assert "leaf" in next(model.parent.glob("model-*.json")).read_text()


def test_a_second_run_skips_only_what_is_finished(cli, photos):
    def counts(**options):
        result = segment_files("in", **{"save": "segmented", **options})
        return result.finished, result.skipped

    assert [counts(), counts(), counts(threads=1), counts(force=True)] == [(3, 0), (0, 3), (0, 3), (3, 0)]
    save("in/a.png", stripes([RED, BLUE]))
    Path("segment-output/segmented/a.jpg.png").unlink()
    assert [counts(), counts(save="labels"), counts(), counts(k=2)] == [(2, 1), (3, 0), (0, 3), (3, 0)]


def test_a_second_run_leaves_nothing_stale_and_loses_nothing(cli, photos):
    cli("run", "in/a.png", "-k", 3, "--save", "probabilities,masks")
    Path("segment-output/probabilities/a.png.9.png").write_text("mine")
    cli("run", "in/a.jpg", "-k", 2, *QUICK)
    cli("run", "in/a.png", "-k", 2, "--save", "probabilities")
    assert files_in("segment-output/probabilities") == ["a.png.0.png", "a.png.1.png", "a.png.9.png"]
    assert (
        files_in("segment-output/masks") == []
        and [row["file"] for row in table()] == ["a.jpg"] * 2 + ["a.png"] * 2
    )
    # Neither another image of the same name nor a mistaken option costs the earlier result.
    assert "by this name" in cli("run", "in/sub/a.png", status=1).stderr
    cli("run", "in/a.png", "--mask", "in/a.jpg", status=1)
    assert len(files_in("segment-output/probabilities")) == 3
    assert [row["status"][:6] for row in table() if row["file"] == "a.png"] == ["ok", "ok", "failed"]


def test_a_mask_folder_mirrors_the_inputs(cli, photos):
    for name, width in (("a.jpg.png", 32), ("a.png", 30), ("sub/a.bmp", 40)):
        save(f"in/masks/{name}", np.tile(np.arange(width) < 5, (20, 1)))
    cli("run", "in", "--mask", "in/masks", "-k", 1, *QUICK)
    assert [(row["file"], row["pixels"]) for row in table()] == [(name, "100") for name in photos]
    Path("in/masks/sub/a.bmp").unlink()
    assert "mask of sub/a.png" in cli("run", "in", "--mask", "in/masks", "-k", 1, *QUICK, status=1).stderr


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse these names")
def test_names_stay_text(cli):
    odd = ["=SUM(A1).png", "<b>.png", 'a,b "c".png', "é #%?\x1b[31m.png", os.fsdecode(b"\xff.png")]
    for name in odd:
        save(Path("in", name), stripes([RED, BLUE]))
    classes = ["--class", "../x=red", "--class", "=1+<i>\x1b[2J=blue"]
    result = cli("run", "in", *classes, "--save", "all")
    assert files_in("segment-output/labels") == sorted(f"{name}.png" for name in odd)
    assert {row["file"] for row in table()} == {"'=SUM(A1).png", *odd[1:4], "\\udcff.png"}
    assert table()[1]["name"].startswith("'=1")
    page = Path("segment-output/index.html").read_text()
    assert "&lt;b&gt;.png" in page and "=1+&lt;i&gt;" in page and 'src="thumbnails/%FF.png.jpg"' in page
    assert "\\x1b[2J" in result.output and "\\x1b[31m" in cli("palette", "in").output
    assert sorted(path.name for path in Path().iterdir()) == ["in", "segment-output"]


def test_a_full_disk_leaves_no_half_file(cli, photos, monkeypatch):
    write = Path.write_bytes

    def fill_up(path, data):
        if data.startswith(b"\x89PNG"):
            write(path, data[:20])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, data)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill_up)
        assert "no space left" in cli("run", "in", *QUICK, status=1).stderr
    assert not list(Path("segment-output").rglob("*.png")) and not list(Path().rglob("*partial"))
    assert "3 finished" in cli("run", "in", *QUICK).stdout


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_the_same_command_finishes_a_stopped_run(cli, coffee, stop):
    if sys.platform == "win32" and stop == signal.SIGINT:
        pytest.skip("Windows cannot send Ctrl-C to one process")
    for i in range(40):
        save(f"in/{i}.jpg", coffee[i:])
    # A job in the background inherits deafness to Ctrl-C.
    code = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    code += "; from segment.__main__ import start; start()"
    process = subprocess.Popen([sys.executable, "-c", code, "run", "in"], stderr=subprocess.PIPE, text=True)
    while len(list(Path("segment-output/reports").glob("*"))) < 4 and process.poll() is None:
        time.sleep(0.005)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130 if stop == signal.SIGINT else process.returncode
    assert all(picture(path).size for path in Path("segment-output").rglob("*.png"))
    result = segment_files("in")
    assert result.skipped >= 2 and result.finished >= 1 and result.skipped + result.finished == 40
    assert len(names(table())) == 40 and not list(Path().rglob("*partial"))


def test_any_executor_gives_the_same_results(cli, photos):
    Path("in/broken.png").touch()
    with ThreadPoolExecutor(3) as executor:
        model = fit_files("in", 3, executor=executor)
        assert list(segment_files("in", "there", model=model, executor=executor).failures) == ["broken.png"]
    segment_files("in", "here", k=3, shared=True)
    assert (
        table("there/classes.csv") == table("here/classes.csv") and "left out broken.png" in model.notices[0]
    )


def test_work_in_flight_is_bounded():
    started = []
    for item, future in in_order(started.append, range(1000), jobs=2):
        future.result()
        assert len(started) <= item + 8


def test_a_folder_of_format_1_keeps_its_rows(cli, photos):
    record = Path("segment-output/.segment/run/53829cb9b7bee13d25eb287f36930a29.jsonl")
    record.parent.mkdir(parents=True)
    # The last line is as a crash would leave it.
    record.write_text((ROOT / "tests" / "data" / "record-format-1.jsonl").read_text() + '\n{"name": "old')
    cli("run", "in", *QUICK)
    assert [row["share"] for row in table() if row["file"] == "old.png"] == ["0.25", "0.75"]
    record.write_text('{"format": 2}')
    assert "newer colorseg" in cli("run", "in", *QUICK, status=1).stderr


def test_a_folder_of_format_1_keeps_its_edited_model(cli):
    os.utime(save("in/a.ppm", stripes([RED, BLUE], [30, 10])), ns=(10**18, 10**18))
    record = Path("segment-output/.segment/model/08449dfe8b6c265b9ec864ad13b8d86e.jsonl")
    record.parent.mkdir(parents=True)
    shutil.copy(ROOT / "tests" / "data" / "shared-model-record-format-1.jsonl", record)
    edited = shutil.copy(ROOT / "tests" / "data" / "model-format-1.json", "segment-output/model.json")
    names = load_model(edited).names
    cli("run", "in", "--shared", "-k", 2, "--save", "none")
    assert tuple(row["name"] for row in table()) == names != ("class 0", "class 1")


def test_edited_outputs_and_the_runs_own_mask_are_kept(cli, photos):
    cli("run", "in/a.png", "-k", 2, "--save", "masks,labels,confidence")
    corrected = save("segment-output/labels/a.png.png", stripes([RED])).read_bytes()
    mask = ("--mask", "segment-output/masks/a.png.1.png")
    assert "edited" in cli("run", "in/a.png", "--save", "labels", status=1).stderr
    assert "needed" in cli("run", "in/a.png", "--save", "masks", *mask, "--force", status=1).stderr
    cli("run", "in/a.png", *mask, *QUICK)
    assert files_in("segment-output") == [
        "classes.csv",
        "labels/a.png.png",
        "masks/a.png.1.png",
        "segmented/a.png.png",
        "summary.csv",
    ]
    assert Path("segment-output/labels/a.png.png").read_bytes() == corrected
    Path("segment-output/index.html").write_text("my page")
    assert "in the way" in cli("run", "in/a.jpg", status=1).stderr


def test_a_failure_or_a_copy_of_the_inputs_costs_no_output(cli, photos):
    cli("run", "in", "--save", "all")
    before = files_in("segment-output")
    cli("run", "in", "--mask", save("wrong.png", stripes([RED])), status=1)
    shutil.copytree("in", "copy", copy_function=shutil.copyfile)
    assert "3 already done" in cli("run", "copy").stdout
    assert files_in("segment-output") == before and {row["status"] for row in table()} == {"ok"}


def test_failures_get_rows_until_their_files_are_gone(cli, photos):
    long = save(f"in/{'x' * 246}.png", stripes([RED]))
    Path("in/broken.png").touch()
    if hasattr(os, "mkfifo"):
        os.mkfifo("in/pipe.png")
    cli("run", "in", status=1)
    assert [row["file"] for row in table() if row["status"] != "ok"] == ["broken.png", long.name]
    Path("in/broken.png").unlink()
    cli("run", "in", *QUICK)
    assert names(table()) == sorted([*photos, long.name])


def test_a_shared_run_with_no_good_file_still_has_its_table(cli):
    Path("broken.png").touch()
    assert json.loads(cli("run", "broken.png", "--shared", "--json", status=1).stdout)[0]["error"]
    assert table()[0]["status"].startswith("failed")


def test_numpy_numbers_and_a_lone_class_id_are_accepted(cli, photos):
    numbers = {"k": np.int64(2), "jobs": np.int64(1), "stream_pixels": np.int64(10**9)}
    assert segment_files("in", save="report", exclude_class=0, **numbers).finished == 3
    assert [row["status"] for row in table()] == ["excluded", "ok"] * 3
    assert segment_files("in", save="report", exclude_class=np.uint8(0), **numbers).skipped == 3


def test_an_executor_that_breaks_between_files_is_one_error(cli, photos):
    class Broken(ThreadPoolExecutor):
        def submit(self, *_):
            raise BrokenExecutor

    with pytest.raises(SegmentError, match="workers were lost"):
        segment_files("in", executor=Broken())
