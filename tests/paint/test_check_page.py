import csv
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from browsing import draw, name_classes, served, until, wait_for
from scenes import BLUE, GREEN, RED, ROOT, picture, save, stripes, table
from segment import SegmentError, fit_model
from segment.run.commands.check import CheckFolder, Subject
from segment.run.scheduling import Schedule

WIDTHS, NAMES = [150, 100, 50], ["<b>red", "=green", "blue"]
TRUTH = np.repeat([0, 1, 2], WIDTHS)


@pytest.fixture
def model(cli):
    for name in ("dry/a.png", "wet/b.png"):
        save(f"in/{name}", stripes([RED, GREEN, BLUE], WIDTHS, 200, noise=6))
    model = fit_model(classes=dict(zip(NAMES, (RED, GREEN, BLUE), strict=True)))
    model.save("m.json")
    return model


def opened(model, points=20, **options):
    return CheckFolder(Path("out"), Subject.asked("in", model, options, ()), points, Schedule())


def answer(page, folder, first, last):
    rows = table(f"{folder}/points.csv")
    for place in range(first, last):
        expect(page.locator("#title")).to_contain_text(f"Point {place + 1} of")
        expect(page.locator("#file")).to_have_text(rows[place]["file"])
        page.keyboard.press(str(TRUTH[int(rows[place]["x"])] + 1))
    expect(page.locator("#saved")).to_have_text("All saved")


def test_keys_answer_and_starting_again_continues(cli, model, page):
    cli("run", "in", "--model", "m.json", "-o", "out")
    command = "check", "in", "--model", "m.json", "-o", "out", "--points", "14"
    with served(*command) as (_, address):
        page.goto(address)
        answer(page, "out", 0, 3)
        expect(page.locator("#file")).not_to_be_empty()
        row, box = table("out/points.csv")[3], page.locator("#near canvas").bounding_box()
        page.wait_for_timeout(100)
        shown = picture(page.screenshot(path="shot.png") and "shot.png")
        centre = shown[round(box["y"] + box["height"] / 2), round(box["x"] + box["width"] / 2), :3]
        assert centre.tolist() == picture(f"in/{row['file']}")[int(row["y"]), int(row["x"])].tolist()
        page.keyboard.press("Backspace")
        expect(page.locator("#choices [aria-pressed=true]")).to_have_count(1)
        expect(page.locator("#file")).not_to_be_empty()
        page.keyboard.press("x")
        expect(page.locator("#title")).to_have_text("Point 4 of 14")
        expect(page.locator("#saved")).to_have_text("All saved")
    assert [row["answer"] for row in table("out/points.csv")][2:4] == ["cannot tell", ""]
    with served(*command) as (_, address):
        page.goto(address)
        page.route("**/check/answer", lambda route: route.abort(), times=1)
        expect(page.locator("#file")).not_to_be_empty()
        page.keyboard.press("1")
        expect(page.locator("#message")).to_contain_text("point 4 is not saved")
        answer(page, "out", 3, 14)
        expect(page.locator("#sentence")).to_contain_text("14 pixels")
        page.click("#gallery")
        expect(page.locator("header svg")).to_contain_text("<b>red")
        expect(page.locator("article")).to_have_count(2)
    for row, share in zip(table("out/checked.csv"), (1 / 2, 1 / 3, 1 / 6), strict=True):
        assert float(row["low"]) < share < float(row["high"]) and float(row["found"]) == pytest.approx(
            share, abs=1e-3
        )
    assert cli("run", "in", "--model", "m.json", "-o", "out").exit_code == 0
    assert Path("out/index.html").read_text("utf-8").count("14 checked points") == 1


def test_answers_outlast_more_painting_and_a_new_name(model, serve, page):
    page.goto(serve("in"))
    wait_for(page, "detail")
    expect(page.get_by_role("button", name="Check")).to_be_disabled()
    name_classes(page, ["red", "green", "blue"])
    for label, x in enumerate((60, 200, 275)):
        with until(page, "detail"):
            draw(page, (300, 200), label, [(x, 30), (x, 170)])
    trained = Path("segment-paint/labels/dry/a.png.png").read_bytes()
    page.get_by_role("button", name="Check").click()
    expect(page.locator("#title")).to_have_text("Point 1 of 200", timeout=60_000)
    answer(page, "segment-paint", 0, 12)
    before = table("segment-paint/checked.csv")
    assert Path("segment-paint/labels/dry/a.png.png").read_bytes() == trained
    with page.expect_navigation():
        page.click("#painting")
    wait_for(page, "detail")
    name_classes(page, ["rust"])
    with until(page, "detail"):
        draw(page, (300, 200), 0, [(230, 30), (230, 170)])
    page.get_by_role("button", name="Check").click()
    expect(page.locator("#title")).to_have_text("Point 13 of 200", timeout=60_000)
    after = table("segment-paint/checked.csv")
    assert after[0]["name"] == "rust" and float(after[0]["found"]) > float(before[0]["found"]) + 0.02
    assert [row["share"] for row in after] == [row["share"] for row in before]
    shutil.copy("in/dry/a.png", "in/c.png")
    page.reload()
    expect(page.locator("#hint")).to_contain_text("other images", timeout=60_000)
    page.click("#afresh")
    expect(page.locator("#title")).to_have_text("Point 1 of 200", timeout=60_000)
    assert sum(bool(row["answer"]) for row in table("segment-paint/earlier-check/points.csv")) == 12


def test_the_table_may_be_filled_in_and_sorted_in_a_spreadsheet(model):
    opened(model)
    rows = [
        {**row, "answer": NAMES[TRUTH[int(row["x"])]].capitalize(), "note": "é"}
        for row in table("out/points.csv")
    ]
    rows[15]["answer"] = ""
    with Path("out/points.csv").open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=";")
        writer.writeheader()
        writer.writerows(rows[::-1])
    kept = opened(model, 30)
    assert kept.estimate(kept.answers()).points == 15 and sum(map(bool, kept.answers())) == 19
    assert [row["note"] for row in table("out/points.csv")] == ["é"] * 20 + [""] * 10
    assert opened(model).answers() == kept.answers()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda: save("in/dry/a.png", stripes([RED, BLUE])) and {}, "other images"),
        (lambda: {"ignore": "blue"}, "other reading options"),
        (lambda: {"mask": save("mask.png", np.uint8(255 * np.eye(200, 300)))}, "other masks"),
        (lambda: Path("out/points.json").unlink(), "is missing"),
        (lambda: Path("out/points.json").write_text("{") and {}, "damaged"),
        (lambda: edit("blue", "bleu"), "the answer 'bleu'"),
        (lambda: edit(r"\n2,.*", ""), "point 3 .* is gone"),
        (lambda: edit("answer", "class"), "keep its columns"),
    ],
)
def test_answers_that_no_longer_fit_are_refused_and_kept(model, change, words):
    opened(model).answer(0, "blue")
    options = change() or {}
    saved = Path("out/points.csv").read_bytes()
    with pytest.raises(SegmentError, match=words):
        opened(model, **options)
    assert Path("out/points.csv").read_bytes() == saved


def edit(pattern, text):
    Path("out/points.csv").write_text(re.sub(pattern, text, Path("out/points.csv").read_text()))


def test_another_model_takes_the_answers_only_if_its_classes_are_the_same(model):
    kept = opened(model)
    for place, point in enumerate(kept.check.points[:20]):
        kept.answer(place, NAMES[TRUTH[point["x"]]])
    turned = opened(fit_model(classes={"blue": RED, "=green": GREEN, "<b>red": BLUE}))
    before, after = (each.estimate(each.answers()) for each in (kept, turned))
    assert after.shares == pytest.approx(before.shares[::-1]) and after.iou.tolist() == [0, 1, 0]
    with pytest.raises(SegmentError, match="other classes"):
        opened(fit_model("in/dry/a.png", 3))


def test_a_stored_check_of_format_1_goes_on(cli):
    shutil.copytree(ROOT / "tests/data/check-format-1", ".", dirs_exist_ok=True)
    kept = opened(fit_model(classes={"red": RED, "blue": BLUE}), 12)
    estimate = kept.estimate(kept.answers())
    assert estimate.points == 12 and estimate.shares == pytest.approx([0.75, 0.25], abs=0.05)
