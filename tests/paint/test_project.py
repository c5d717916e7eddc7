import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL.PngImagePlugin import PngInfo

from browsing import painting
from paint_client import IMAGE, WHOLE, Client
from scenes import files_in, picture, save, table
from segment import load_model

RELEASED = Path(__file__).parent.parent / "data" / "paint-format-1"
MODEL, LABELS = Path("segment-paint/model.json"), Path("segment-paint/labels")


@pytest.fixture
def client(cli, serve):
    """Both classes are painted on a.png, and one on b.png."""
    save("in/a.png", IMAGE)
    save("in/b.png", IMAGE[:, ::-1])
    client = Client(serve("in"))
    for label, x, place in ((0, 20, 0), (1, 60, 0), (0, 100, 1)):
        client.stroke(label, x, place)
    return client


def after_listing(client, change):
    before = client.json("state")["listing"]
    change()
    client.run()  # which lists the folder first
    return client.when(lambda state: state["listing"] > before)


def test_a_released_project_opens_whole(cli, serve):
    shutil.copytree(RELEASED / "photos", "photos")
    shutil.copytree(RELEASED / "project", "segment-paint")
    client = Client(serve("photos"))
    state = client.resumed()
    assert [found["name"] for found in state["classes"]] == ["red", "green", "blue é"]
    assert state["painted"] == [0, 1] and not state["problems"]
    stored = json.loads(Path("segment-paint/segment-paint.json").read_text())
    assert stored["format"] == 2 and list(stored["painted_on"]) == ["a.png", "sub/b.png"]
    assert load_model(MODEL).segment("photos/a.png").labels[8, [6, 18, 30]].tolist() == [0, 1, 2]
    client.json("images/0/cutout", {"label": 0})
    now = [Path("segment-paint", name).read_bytes() for name in files_in("segment-paint")]
    for name in ("labels/a.png.png", "labels/sub/b.png.png", "cutouts/a.png.1.png", "model.json"):
        assert (RELEASED / "project" / name).read_bytes() in now


def test_strokes_wait_for_their_own_photographs(cli):
    def opened(folder):
        with painting(folder, "segment-paint") as (_, address):
            return Client(address).resumed()

    save("june/a.png", IMAGE)
    save("july/a.png", IMAGE[:, ::-1])
    with painting("june", "segment-paint") as (_, address):
        Client(address).stroke(0, 20)
        Client(address).stroke(1, 60)
    model, strokes = MODEL.read_bytes(), picture(LABELS / "a.png.png")
    Path("june").rename("archive")
    state = opened("july")
    assert not state["painted"] and "a.png" in state["problems"][0] and MODEL.read_bytes() == model
    Path("archive/a.png").rename("archive/done.png")
    state = opened("archive")
    assert state["painted"] == [0] and not state["problems"]
    assert (picture(LABELS / "done.png.png") == strokes).all()


def test_strokes_follow_a_swap_of_names_and_outlast_new_tags(client):
    def swap():
        for old, new in ("ac", "ba", "cb"):
            Path(f"in/{old}.png").rename(f"in/{new}.png")

    first, second, tags = picture(LABELS / "a.png.png"), picture(LABELS / "b.png.png"), PngInfo()
    after_listing(client, swap)
    assert (
        client.ask("images/0/stroke", {"window": WHOLE, "label": 0, "width": 5, "points": [9, 9]})[0] == 400
    )
    tags.add_text("Rating", "5")
    save("tagged.png", IMAGE, pnginfo=tags)
    assert not after_listing(client, lambda: Path("tagged.png").replace("in/b.png"))["problems"]
    assert (picture(LABELS / "b.png.png") == first).all() and (picture(LABELS / "a.png.png") == second).all()


def test_a_stray_follows_the_removal_and_return_of_a_class(client):
    client.json("classes/add", {})
    client.stroke(2, 100)
    client.stroke(2, 20, place=1)
    strokes = picture(LABELS / "b.png.png")
    assert after_listing(client, lambda: Path("in/b.png").rename("away.png"))["problems"]
    client.json("classes/remove", {"label": 0})
    client.json("classes/rename", {"label": 1, "name": "background"})
    assert not after_listing(client, lambda: Path("away.png").rename("in/c.png"))["problems"]
    assert picture(LABELS / "c.png.png")[30, [20, 100]].tolist() == [1, 255]
    state = client.json("classes/restore", {"label": 0})
    assert [found["name"] for found in state["classes"]] == ["background (old)", "background", "class 3"]
    assert (picture(LABELS / "c.png.png") == strokes).all()


def test_an_edited_model_is_kept(client):
    client.when(lambda state: state["advice"]["isCurrent"])
    MODEL.write_text(edited := MODEL.read_text().replace('"object"', '"mine"'))
    client.stroke(1, 70)
    assert "model-kept.json" in client.stroke(1, 50)["state"]["notices"][0]
    assert [path.read_text() for path in MODEL.parent.glob("model-*")] == [edited]


def test_results_of_the_users_own_command_are_kept(cli, client):
    command = shlex.split(client.run()["command"].replace("\\", "/"))[1:]
    cli(*command)
    client.stroke(1, 70)
    assert not client.run()["notices"]
    cli(*command, "--objects", "object")
    theirs = {
        name: Path("segment-paint/results", name).read_bytes() for name in files_in("segment-paint/results")
    }
    state = client.run()
    assert "objects.csv" in theirs and state["command"].endswith("results-2")
    assert theirs == {name: Path("segment-paint/results", name).read_bytes() for name in theirs}
    assert client.ask("results/objects.csv")[0] == 404 and client.ask("results/classes.csv")[0] == 200


def test_cut_outs_go_by_their_classes_names_and_an_edited_one_is_kept(client):
    client.json("classes/add", {})
    client.json("classes/rename", {"label": 2, "name": "a/b\u202fc"})
    client.stroke(2, 100)
    first = Path(client.json("images/0/cutout", {"label": 1})["path"])
    content = first.read_bytes()
    client.json("classes/remove", {"label": 0})
    second = client.json("images/0/cutout", {"label": 2})
    assert first.read_bytes() == content and Path(second["path"]).name == "a.png.a%2Fb\u202fc.png"
    assert client.ask(second["address"]) == (200, Path(second["path"]).read_bytes())
    save(first, np.zeros((2, 2), np.uint8))
    client.json("images/0/cutout", {"label": 1})
    assert picture(first.with_name("a.png.object-kept.png")).shape == (2, 2)


def test_options_go_to_the_run_and_to_the_command(cli, client):
    options = {
        "objects": [["object"], ["object+background"]],
        "split": True,
        "exclude_class": ["background"],
    }
    client.json("options", {"options": options | {"min_size": 9, "smooth": 1}})
    client.json("options", {"options": {"smooth": None}})
    for wrong in ({"force": True}, {"min_size": -1}, {"objects": "absent"}, {"zones": {}}):
        assert client.ask("options", {"options": wrong})[0] == 400
    state = client.run()
    assert {row["of"] for row in table("segment-paint/results/objects.csv")} == {
        "object",
        "object+background",
    }
    assert "2 already done" in cli(*shlex.split(state["command"].replace("\\", "/"))[1:]).stdout
    stored = json.loads(Path("segment-paint/segment-paint.json").read_text())
    assert stored["options"] == state["options"] == options | {"min_size": 9}


@pytest.mark.parametrize("change", [{"results": "../elsewhere"}, {"classes": []}, {"painted_on": {"a": 1}}])
def test_a_damaged_project_file_is_refused(cli, client, change):
    stored = json.loads(Path("segment-paint/segment-paint.json").read_text())
    Path("other").mkdir()
    Path("other/segment-paint.json").write_text(json.dumps(stored | change))
    assert "cannot read" in cli("paint", "in", "-o", "other", "--no-browser", status=1).stderr
