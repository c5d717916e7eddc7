import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.shell_completion import ShellComplete
from click.testing import CliRunner
from PIL import Image, PngImagePlugin

from scenes import BLUE, RED, files_in, picture, save, stripes, table
from segment import segment_image
from segment.cli import main

IMAGE = stripes([RED, BLUE], noise=3)


@pytest.fixture
def photo(cli):
    return save("a.png", IMAGE)


def in_terminal(*arguments, **environment):
    """The status, and what a terminal gets."""
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "segment", *map(str, arguments)]
    ends = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    status = subprocess.run(command, env={**os.environ, **environment}, **ends).returncode
    shown = os.read(screen, 1 << 16)
    os.close(screen), os.close(terminal)
    return status, shown


def test_one_file_is_all_that_is_written(cli, photo):
    for k in (1, 2):  # the second run replaces the first's
        cli("run", photo, "-k", k, "-o", "out.png")
        cli("run", photo, "-k", k, "-o", "over.png", "--save", "overlay")
        cli("run", photo, "-k", k, "-o", "out.JPG")
    result = segment_image(IMAGE, 2)
    assert files_in(".") == ["a.png", "out.JPG", "out.png", "over.png"]
    assert Path("out.png").read_bytes() == result.to_png()
    assert np.array_equal(picture("over.png"), result.overlay())
    assert Path("out.JPG").read_bytes()[:2] == b"\xff\xd8"


def test_one_file_costs_no_other(cli, photo):
    other, before = save("b.png", IMAGE), photo.read_bytes()
    os.link(photo, "twin.png")
    for needed in (["-o", photo], ["-o", "twin.png"], ["-o", other, "--class", f"x={other}"]):
        assert "is read by this run" in cli("run", photo, *needed, "--force", status=1).stderr
    assert "--force" in cli("run", "-o", other, photo, status=1).stderr
    Path("broken.png").write_text("no image")
    cli("run", "broken.png", "-o", other, "--force", status=1)
    assert photo.read_bytes() == other.read_bytes() == before
    cli("run", photo, "-o", other, "--force")
    assert picture(other).ndim == 2


@pytest.mark.parametrize(
    ("name", "kind"), [("o.png", "segmented"), ("o.png", "overlay"), ("o.jpg", "overlay")]
)
def test_one_file_that_was_edited_since_is_kept(cli, photo, name, kind):
    cli(*(command := ("run", photo, "-o", name, "--save", kind)))
    with Image.open(name) as image:
        image.putpixel((3, 3), 7)
        comments = PngImagePlugin.PngInfo()  # an editor keeps the palette and the comments
        comments.add_text("Comment", image.info.get("Comment", ""))
        image.save(name, pnginfo=comments if "Comment" in image.info else None, compress_level=1)
    edited = Path(name).read_bytes()
    assert "edited" in cli(*command, status=1).stderr and Path(name).read_bytes() == edited
    cli(*command, "--force")
    cli(*command)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("words", ["fit a.png -qo -", "run a.png -qo -", "palette a.png -q", "--help"])
def test_a_full_standard_output_is_one_line(photo, words):
    command, usual = [sys.executable, "-m", "segment", *words.split()], os.environ | {"PYTHONUNBUFFERED": ""}
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(command, env=usual, stdout=full, stderr=subprocess.PIPE, text=True)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1 and line.endswith("cannot write standard output: no space left on device")


@pytest.mark.parametrize(
    "wrong",
    [
        "b.png -o out.png",
        "-o out.gif",
        "-o out.png --save masks",
        "-o out.jpg --save labels",
        "-o - --json",
        "-",
    ],
)
def test_what_one_file_cannot_hold_is_wrong_usage(cli, photo, wrong):
    save("b.png", IMAGE)
    cli("run", photo, *wrong.split(), status=2)
    assert files_in(".") == ["a.png", "b.png"]


def test_a_folder_with_a_pictures_name_stays_a_folder(cli, photo):
    cli("run", photo, "-o", "out.png/")
    assert "Skipped" in cli("run", photo, "-o", "out.png").stdout


def test_standard_input_and_output(cli, photo):
    def piped(*arguments, data=photo.read_bytes()):  # noqa: B008
        return CliRunner().invoke(main, arguments, input=data, catch_exceptions=False)

    for quiet in ([], ["-q"]):
        done = piped("run", "-", "-k", "2", "-o", "-", "--draws", "20", *quiet)
        assert done.stdout_bytes == segment_image(IMAGE, 2).to_png()
        assert ("no effect" in done.stderr) != bool(quiet)
    assert picture(io.BytesIO(done.stdout_bytes)).shape == (20, 20) and files_in(".") == ["a.png"]
    assert json.loads(piped("palette", "-", "--json").stdout)[0]["file"] == "stdin"
    assert len(json.loads(piped("fit", "-", "-k", "2", "-o", "-", "-q").stdout)["classes"]) == 2
    assert piped("regions", "-", "-o", "-").exit_code == 2 and files_in(".") == ["a.png"]
    assert piped("run", "-").exit_code == 0 and table()[0]["file"] == "stdin"
    failed = piped("run", "-", "-o", "-", data=b"")
    assert (failed.exit_code, failed.stdout) == (
        1,
        "",
    ) and "cannot read stdin: the file is empty" in failed.stderr


def test_quiet_keeps_errors_and_answers(cli, photo):
    assert cli("run", photo, "-q", "--draws", 20).output == ""
    assert cli("run", photo, "gone.png", "-q", status=1).output.startswith("Error: gone.png")
    assert "share" in cli("palette", photo, "-q").stdout
    assert json.loads(cli("run", photo, "-q", "--json").stdout)


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a terminal")
def test_a_terminal_gets_no_png_and_on_request_no_colour(photo):
    status, shown = in_terminal("run", photo, "-o", "-")
    assert status == 2 and b"\x89PNG" not in shown
    assert b"nothing is piped in" in in_terminal("run", "-")[1]
    assert b"\x1b[" in in_terminal("palette", photo, NO_COLOR="")[1]
    assert b"\x1b[" not in in_terminal("palette", photo, NO_COLOR="1")[1]


def test_a_bare_file_gets_a_hint(cli, photo):
    assert "run a.png -k 3" in cli(photo, "-k", 3, status=2).stderr
    assert "No such command" in cli("rnu", status=2).stderr


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("run --method g", ["gmm", "gibbs"]),
        ("run - --space ", ["lab", "rgb", "chroma", "bands"]),
        ("run --save labels,ov", ["labels,overview", "labels,overlay"]),
        ("fit --init r", ["random", "rare"]),
        ("palette -k a", ["auto"]),
        ("compare --method gmm,g", ["gmm,gibbs"]),
    ],
)
def test_completion_offers_the_choices(line, offered):
    *words, typed = line.split(" ")
    found = ShellComplete(main, {}, "segment", "_SEGMENT_COMPLETE").get_completions(words, typed)
    assert [item.value for item in found] == offered


def test_fish_gets_whole_lists():
    source = CliRunner().invoke(main, prog_name="segment", env={"_SEGMENT_COMPLETE": "fish_source"}).stdout
    assert 'string split ","' not in source and "complete --no-files" in source


@pytest.mark.parametrize("name", main.commands)
def test_each_command_has_its_own_help(name):
    assert main.commands[name].callback.__doc__.split()[:4] == main.commands[name].help.split()[:4]
