import json
import os
import shlex
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import numpy as np
import pytest

from browsing import painting
from paint_client import IMAGE, WHOLE, Client
from scenes import files_in, picture, save, stripes, table
from segment import load_model
from segment.paint.server import private_link


@pytest.fixture
def photos(cli):
    save("in/a.png", IMAGE)
    save("in/sub/b.jpg", IMAGE[::-1])
    save("in/torn.png", stripes([(120, 95, 45)], 120, 60, noise=6))
    Path("in/z.jpg").write_text("no image")


@pytest.fixture
def client(photos, serve):
    return Client(serve("in"))


def test_the_strokes_give_the_same_model_on_the_command_line(cli, client):
    originals = {name: Path("in", name).read_bytes() for name in files_in("in")}
    assert client.stroke(0, 20)["found"] is None and not Path("segment-paint/model.json").exists()
    for label, x, place in ((1, 60, 1), (1, 60, 0), (0, 20, 1)):
        client.stroke(label, x, place)
    advice = client.when(lambda state: state["advice"]["isCurrent"] and not state["advice"]["isLooking"])[
        "advice"
    ]
    assert advice["accuracy"]["mean_iou"] > 0.95 and advice["leastSure"] == [2]
    cli("fit", "in", "--labels", "segment-paint/labels", "--names", "background,object", "-o", "again.json")
    assert Path("again.json").read_bytes() == Path("segment-paint/model.json").read_bytes()
    assert originals == {name: Path("in", name).read_bytes() for name in files_in("in")}


def test_views_cut_outs_and_the_run_are_the_librarys(cli, client):
    client.stroke(0, 20)
    draft = client.stroke(1, 60)
    result = load_model("segment-paint/model.json").segment(IMAGE)
    shares = [found.share for found in result.classes]
    assert draft["found"]["shares"] == pytest.approx(shares, abs=0.02)
    header, _, planes = client.ask("images/0/view", {"window": [30, 5, 20, 10, 20, 10], "shade": 1})[
        1
    ].partition(b"\n")
    _, labels, shades = np.frombuffer(planes, np.uint8).reshape(3, 10, 20)
    assert (labels == result.labels[5:15, 30:50]).all() and json.loads(header)["found"]["shares"] == shares
    assert np.abs(shades - 255 * result.probabilities(1)[5:15, 30:50]).max() <= 0.501
    cut = picture(client.json("images/0/cutout", {"label": 1})["path"])
    assert (cut == np.dstack([IMAGE, np.full(IMAGE.shape[:2], 255)]) * (result.labels == 1)[..., None]).all()
    client.json("run", {})
    state = client.when(lambda state: not state["run"]["isRunning"])
    assert (state["run"]["done"], state["run"]["failed"]) == (4, 1)
    assert [float(row["share"]) for row in table("segment-paint/results/classes.csv")[:2]] == pytest.approx(
        shares
    )
    assert "3 already done" in cli(*shlex.split(state["command"].replace("\\", "/"))[1:], status=1).stdout
    assert "0 finished" not in cli("run", ".", "-k", 2, "--save", "none", status=1).stdout
    assert {row["file"].partition("/")[0] for row in table()} == {"in"}


def test_a_run_can_be_stopped(photos, serve):
    for number in range(100):
        save(f"in/more/{number}.png", IMAGE)
    client = Client(serve("in"))
    client.stroke(0, 20)
    client.stroke(1, 60)
    client.json("run", {})
    run = client.json("stop", {})["run"]
    assert not run["isRunning"] and run["done"] < run["files"] and "Stopped" in run["error"]


def test_undo_leaves_what_another_tab_has_painted_since(client):
    mine = client.stroke(0, 20, width=21)
    painted = picture("segment-paint/labels/a.png.png")
    theirs = client.stroke(1, 20)
    both = picture("segment-paint/labels/a.png.png")
    undone = client.undo(mine)
    assert (picture("segment-paint/labels/a.png.png") == np.where(both == 1, 1, 255)).all()
    client.undo(undone)
    client.undo(theirs)
    assert (picture("segment-paint/labels/a.png.png") == painted).all()
    client.stroke(None, 20, width=40)
    assert files_in("segment-paint") == ["segment-paint.json"]


def test_a_killed_server_loses_nothing(photos, serve):
    with painting("in", "segment-paint") as (process, address):
        first = Client(address)
        first.json("classes/rename", {"label": 1, "name": "<b>é"})
        first.stroke(0, 20)
        first.stroke(1, 60)
        process.kill()
    model = Path("segment-paint/model.json").read_bytes()
    state = Client(serve("in")).when(lambda state: state["isResumed"])
    assert state["painted"] == [0] and [found["name"] for found in state["classes"]] == ["background", "<b>é"]
    assert Path("segment-paint/model.json").read_bytes() == model


def test_any_class_can_be_removed_with_its_strokes_and_brought_back(client, cli):
    client.json("classes/add", {})
    client.stroke(0, 20)
    for label, x, place in ((1, 60, 0), (2, 100, 0), (1, 60, 1)):
        client.stroke(label, x, place)
    before = {name: picture(f"segment-paint/labels/{name}") for name in files_in("segment-paint/labels")}
    stroke = client.stroke(2, 110)
    state = client.json("classes/remove", {"label": 1})
    assert [found["name"] for found in state["classes"]] == ["background", "class 3"] and state[
        "painted"
    ] == [0]
    assert picture("segment-paint/labels/a.png.png")[30, [20, 60, 100]].tolist() == [0, 255, 1]
    assert not Path("segment-paint/labels/sub/b.jpg.png").exists()
    client.undo(stroke)  # it was made with the old ids
    cli("fit", "in", "--labels", "segment-paint/labels", "--names", "background,class 3", "-o", "m.json")
    assert Path("m.json").read_bytes() == Path("segment-paint/model.json").read_bytes()
    assert client.ask("classes/remove", {"label": 1})[0] == 400
    assert client.json("classes/restore", {"label": 1})["painted"] == [0, 1]
    assert len(before) == 2
    for name, strokes in before.items():
        assert (picture(f"segment-paint/labels/{name}") == strokes).all()


@pytest.mark.parametrize("names_were_saved", [False, True])
def test_a_removal_that_was_killed_is_whole_or_not_at_all(photos, serve, names_were_saved):
    old, new = np.full((2, 60, 120), 255, np.uint8)
    old[30, [20, 60, 100]], new[30, [20, 100]] = (0, 1, 2), (0, 1)
    save("segment-paint/labels/a.png.png", old)
    save("segment-paint/.renumbered/a.png.png", new)
    stored = {"names": ["a", "c"], "renumbering": True} if names_were_saved else {"names": ["a", "b", "c"]}
    Path("segment-paint/segment-paint.json").write_text(
        json.dumps({"format": 1, "photos": "../in", **stored})
    )
    assert not Client(serve("in")).when(lambda state: state["isResumed"])["problems"]
    assert (picture("segment-paint/labels/a.png.png") == (new if names_were_saved else old)).all()
    assert not Path("segment-paint/.renumbered").exists()


def test_a_stroke_that_cannot_be_saved_is_refused_whole(client):
    Path("segment-paint/labels").write_text("in the way")
    status, answer = client.ask(
        "images/0/stroke", {"window": WHOLE, "label": 0, "width": 5, "points": [9, 9]}
    )
    assert status == 400 and b"cannot write" in answer
    Path("segment-paint/labels").unlink()
    client.stroke(1, 60)
    assert set(picture("segment-paint/labels/a.png.png").ravel()) == {1, 255}


def test_grey_deep_and_transparent_images_share_a_model(cli, serve):
    save("in/a.png", np.dstack([IMAGE, stripes([(255,), (0,)], [100, 20], 60)]))
    save("in/b.png", IMAGE[..., 0].astype(np.uint16) * 250)
    client = Client(serve("in"))
    client.stroke(0, 20, place=1)
    assert not client.stroke(1, 110)["state"]["hasModel"]
    assert sum(client.stroke(1, 60)["found"]["shares"]) == pytest.approx(1)


def test_only_the_page_is_answered_and_only_about_its_own_files(client):
    own = client.address
    assert (
        own.hostname == "127.0.0.1" and client.ask("", headers={"Origin": f"http://{own.netloc}"})[0] == 200
    )
    for path in ("/", "/state", f"{own.path[:-2]}/state", "/%C3%A9/state"):
        assert client.ask(path)[0] == 403
    for headers in ({"Host": f"other.test:{own.port}"}, {"Origin": "http://other.test"}, {"Origin": "null"}):
        assert client.ask("classes/add", {}, headers)[0] == 403
    Path("segment-paint/results").mkdir()
    Path("segment-paint/results/link").symlink_to(Path("in/a.png").absolute())
    for path in (
        "results/../segment-paint.json",
        "results/link",
        "results/%00",
        "cutouts/../model.json",
        "paint/page/..%2Fserver.py",
    ):
        assert client.ask(path)[0] == 404
    assert client.ask("classes/rename", {}, {"Content-Length": "2000000"})[0] == 413
    assert len(client.json("state")["classes"]) == 2


def test_bad_requests_get_a_reason(client):
    good = {"window": WHOLE, "label": 0, "width": 5, "points": [9, 9]}
    for change in (
        *({"label": label} for label in (2, -1, "0")),
        *({"points": points} for points in ([], [1], [1, None], [1, float("nan")])),
        *({"window": window} for window in ([0, 0, 121, 60, 1, 1], [0, 0, 9, 9, 0, 1], [0])),
        *({"width": 0}, {"shade": "5"}),
    ):
        assert client.ask("images/0/stroke", good | change)[0] == 400, change
    for name in ("object", " ", "a,b", None):
        assert client.ask("classes/rename", {"label": 0, "name": name})[0] == 400
    assert client.ask("images/4")[0] == client.ask("run", {})[0] == client.ask("classes/remove", [])[0] == 400
    assert b"not an image" in client.ask("images/3")[1]
    assert files_in("segment-paint") == ["segment-paint.json"]


def test_other_work_is_never_painted_over(cli, client):
    client.stroke(0, 20)
    save("other/a.png", IMAGE)
    save("mine/labels/a.png", IMAGE)
    for arguments, reason in (
        (["in"], "another run is writing"),
        (["other"], "holds strokes for"),
        (["in", "-o", "mine"], "is in the way"),
        (["in", "-o", "new", "--port", client.address.port], "cannot listen"),
    ):
        assert reason in cli("paint", *arguments, "--no-browser", status=1).stderr


def test_the_browser_is_given_a_private_file_in_place_of_the_token(client, page):
    address = client.address.geturl()
    with private_link(address, "segment-paint") as link:
        path = Path(url2pathname(urlsplit(link).path))
        assert client.address.path not in link and (os.name == "nt" or path.stat().st_mode & 0o077 == 0)
        page.goto(link)
        page.wait_for_url(f"{address}#a.png")
    assert not path.exists()
