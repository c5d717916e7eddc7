import json
import shlex
import shutil
from pathlib import Path

import pytest
from rasterio import Affine

from browsing import painting
from paint_client import IMAGE, WHOLE, Client
from scenes import save, save_placed, table
from segment.paint.drawings import Shape
from segment.paint.measured import Measured
from segment.paint.named_classes import following, kinds_in

HALF = {"kind": "rectangle", "points": [[0, 0], [60, 60]]}


@pytest.fixture
def client(cli, serve):
    save("in/a.png", IMAGE)
    save("in/b.png", IMAGE.repeat(2, axis=0).repeat(2, axis=1))
    save_placed("in/c.tif", IMAGE, Affine(0.5, 0, 500_000, 0, -0.5, 4_000_000), "EPSG:32633")
    save("in/sub/upright.png", IMAGE.transpose(1, 0, 2))
    client = Client(serve("in"))
    client.stroke(0, 20)
    client.stroke(1, 60)
    return client


def draw(client, shapes, place=0, is_own=False, role="mask"):
    return client.json(f"images/{place}/draw", {"role": role, "shapes": shapes, "isOwn": is_own})


def ask_figures(client, place=0):
    return client.ask(f"images/{place}/measured", {"window": WHOLE, "scale": 1, "tab": "a"})


def figures(client, place=0):
    return json.loads(ask_figures(client, place)[1].partition(b"\n")[0])["figures"]


def counted(client):
    """Each image's pixels in a run, or None if it fails."""
    found = {}
    for row in table(shlex.split(client.run()["command"].replace("\\", "/"))[6] + "/classes.csv"):
        found[row["file"]] = found.get(row["file"], 0) + int(row["pixels"]) if row["pixels"] else None
    return list(found.values())


def test_a_drawing_serves_the_photographs_of_its_proportions(client):
    draw(client, [HALF])
    client.when(lambda state: state["survey"].get("undrawn") == [3])
    assert counted(client) == [3600, 4 * 3600, 3600, None]
    draw(client, [], place=3, is_own=True)
    assert not client.json("state")["results"]["isCurrent"]
    draw(client, [HALF | {"points": [[0, 0], [30, 60]]}], is_own=True)
    assert counted(client) == [1800, 4 * 3600, 3600, 7200]
    draw(client, None)
    assert counted(client)[0] == 3600
    assert "--mask" not in draw(client, [])["command"]


def test_an_own_drawing_follows_its_photograph_and_is_missed_if_that_changes(client):
    draw(client, [HALF])
    draw(client, [HALF | {"points": [[0, 0], [30, 60]]}], is_own=True)
    Path("in/a.png").rename("in/a2.png")
    assert counted(client)[0] == 1800
    Path("in/a2.png").unlink()
    save("in/a.png", IMAGE[::-1])
    client.when(lambda state: state["survey"].get("changed") == ["a.png"])


def test_the_figures_and_a_clicked_row_are_the_runs(client):
    draw(client, [{"kind": "circle", "points": [[20, 30], [76, 30]]}])
    client.json("options", {"options": {"smooth": 1, "pixel_size": "2mm"}, "kinds": {"objects": [[1]]}})
    shown = figures(client)
    (found,) = client.json("images/0/rows", {"x": 60, "y": 30, "reach": 0})["objects"]
    client.run()
    (written,) = (row for row in table("segment-paint/results/objects.csv") if row["file"] == "a.png")
    assert {"file": "a.png"} | {name: str(cell) for name, cell in found["row"]} == written
    rows = table("segment-paint/results/classes.csv")[:2]
    assert [row["area"] for row in shown["classes"]] == [float(row["area"]) for row in rows]


@pytest.mark.parametrize(("x", "y"), [(-40, 30), (60, -0.5), (500, 30)])
def test_a_click_beside_the_photograph_finds_nothing(client, x, y):
    client.json("options", {"options": {"zones": "2x2"}, "kinds": {"objects": [[1]]}})
    assert client.json("images/0/rows", {"x": x, "y": y, "reach": 0}) == {"objects": [], "zones": []}


def test_the_check_keeps_to_the_drawn_area(client):
    draw(client, [HALF | {"points": [[0, 0], [30, 60]]}])
    draw(client, [{"kind": "rectangle", "points": [[0, 0], [60, 120]]}], place=3)
    while "progress" in client.json("check/begin", {}):
        pass
    places = [int(row["x"]) for row in table("segment-paint/points.csv") if row["file"] == "a.png"]
    assert places and max(places) < 30


def test_work_for_earlier_choices_is_dropped(client, monkeypatch):
    def overtaken(*arguments):
        client.json("options", {"options": {"min_size": 5}})
        return Measured(*arguments)

    monkeypatch.setattr("segment.paint.measured.Measured", overtaken)
    client.json("options", {"options": {"objects": "object"}})
    assert ask_figures(client)[0] == 204
    assert figures(client)["objects"][0]["count"] == 1
    assert client.ask("images/0/view", {"window": WHOLE, "shade": "doubt"})[0] == 200


def test_a_project_keeps_its_drawings_when_it_is_moved(cli, client):
    draw(client, [HALF | {"rows": 2, "columns": 3}], role="zones")
    client.run()
    shutil.copytree("segment-paint", "moved")
    with painting("in", "moved") as (_, address):
        again = Client(address)
        assert shlex.split(again.resumed()["command"].replace("\\", "/"))[-1] == "moved/drawn/zones"
        assert figures(again)["zones"]["count"] == 6
    cli("run", ".", "-k", 2, "--save", "none")
    assert {row["file"].partition("/")[0] for row in table()} == {"in"}


def test_a_removed_class_leaves_the_options_and_returns_to_them(client):
    client.json("classes/add", {})
    client.stroke(2, 100)
    options = {"where": ["share_object>0.1", "area>5"], "reference_area": "1cm2"}
    kinds = {"objects": [[1, 2]], "reference": [[1]], "exclude_class": [[1]]}
    before = client.json("options", {"options": options, "kinds": kinds})["options"]
    assert client.json("classes/remove", {"label": 1})["options"] == {
        "objects": "class 3",
        "where": ["area>5"],
    }
    assert client.json("classes/restore", {"label": 1})["options"] == before


def test_options_follow_names_that_hold_a_plus():
    options = {"objects": [["a+b"], ["b"]], "exclude_class": ["c"], "where": ["share_b>=0.5", "share_bb<1"]}
    names = ["a", "CD3+", "a+c", "bb"]
    renamed = following(options, ["a", "b", "c", "bb"], names, {0: 0, 1: 1, 2: 2, 3: 3})
    assert renamed["where"] == ["share_CD3+>=0.5", "share_bb<1"]
    assert kinds_in(renamed, names) == {"objects": [[0, 1], [1]], "reference": [], "exclude_class": [[2]]}


@pytest.mark.parametrize(
    "change",
    [{"kind": "star"}, {"points": [[0, 0]]}, {"points": [[0, "x"], [1, 1]]}, {"rows": 0}, {"rows": 10**6}],
)
def test_a_wrong_shape_is_refused(change):
    with pytest.raises(ValueError, match=r"a shape|a grid"):
        Shape.checked(HALF | change)
