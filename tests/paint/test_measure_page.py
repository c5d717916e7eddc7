"""Each job of the recipes, finished in the browser alone."""

import shlex
from pathlib import Path

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from browsing import drag, draw, measured, name_classes, on_screen, type_into, wait_for
from scenes import BLUE, GREEN, RED, picture, save, stripes, table

SIZE, RESULTS = (400, 300), Path("segment-paint/results")


def dish():
    """Green on blue: five discs, of which two touch, a bar and a speck; one more disc far off; a red square."""
    image = stripes([BLUE], 400, 300)
    for centre in (100, 100), (160, 100), (100, 200), (160, 160), (188, 160), (350, 250):
        cv2.circle(image, centre, 15, GREEN, -1)
    image[220:230, 130:200] = image[60:66, 150:156] = GREEN
    image[30:70, 330:370] = RED
    return (image + np.random.default_rng(0).normal(0, 3, image.shape)).clip(0, 255).astype(np.uint8)


@pytest.fixture
def page(cli, serve, page):
    for name in ("a.png", "b.png"):
        save(f"in/{name}", dish() if name == "a.png" else dish()[::-1])
    page.goto(serve("in"))
    wait_for(page, "detail")
    assert page.is_disabled("#tabs [value=measure]")
    name_classes(page, ["ground", "<i>seed", "red"])
    for label, line in (
        (0, [(20, 20), (80, 80), (80, 120), (125, 120), (130, 75), (310, 50), (325, 75), (380, 75)]),
        (1, [(88, 100), (100, 88), (112, 100), (100, 112), (88, 100), (112, 100)]),
        (1, [(140, 225), (190, 225)]),
        (2, [(333, 33), (366, 33), (366, 66), (333, 66), (333, 33), (366, 66)]),
    ):
        draw(page, SIZE, label, line)
    page.click("#tabs [value=measure]")
    measured(page)
    return page


def count(page, name, row=0):
    page.locator("#kinds li").nth(row).get_by_label(name).click()


def click(page, *points):
    for point in points:
        page.mouse.click(*on_screen(page, SIZE, point))


def select(page, selector, letters):
    page.focus(selector)
    page.keyboard.type(letters)


def run(page):
    """The first photograph's row of summary.csv."""
    page.click("#run")
    page.wait_for_url("**/results/index.html")
    return table(RESULTS / "summary.csv")[0]


def colors_near(page, point):
    x, y = map(round, on_screen(page, SIZE, point))
    page.screenshot(path="shot.png")
    return picture("shot.png")[y - 8 : y + 8, x - 8 : x + 8, :3].reshape(-1, 3).astype(int)


def test_seeds_in_a_dish_are_counted_and_sized(cli, page):
    count(page, "<i>seed")
    page.get_by_label("Split those").click()
    type_into(page, "[data-option=min_size]", "100")
    assert "<i>seed: 7." in measured(page)
    page.click("summary:has-text('Area')")
    page.click("#mask-tools [value=circle]")
    drag(page, SIZE, (20, 150), (280, 150))
    assert "<i>seed: 6." in measured(page)
    page.click("#add-condition")
    page.keyboard.type("0.7")
    assert "<i>seed: 5 (1 rejected)" in measured(page)
    for point, color in ((100, 85), (255, 230, 0)), ((165, 220), (79, 125, 255)):
        assert abs(colors_near(page, point) - color).sum(axis=1).min() < 60
    page.click("summary:has-text('Scale')")
    select(page, "#scale-by", "R")
    drag(page, SIZE, (50, 280), (350, 280))
    page.keyboard.type("30")
    measured(page)
    click(page, (165, 225))
    expect(page.locator("#clicked caption")).to_have_text("<i>seed, rejected by circularity>0.7")
    click(page, (160, 100))
    expect(page.locator("#clicked caption")).to_have_text("<i>seed 1")
    area = page.locator("#clicked tr", has_text="area").locator("td").inner_text()
    page.reload()
    assert "5 (1 rejected)" in measured(page)
    assert (page.input_value("#amount"), page.input_value("#conditions input")) == ("30", "0.7")
    command = page.inner_text("#command")
    assert run(page)["count_<i>seed"] == "5"
    written = float(table(RESULTS / "objects.csv")[1]["area"])
    assert area == f"{written:.4g} mm²" and written == pytest.approx(np.pi * 1.5**2, rel=0.1)
    assert "2 already done" in cli(*shlex.split(command)[1:]).stdout


def test_a_share_leaves_out_the_ground_and_follows_a_new_name(page):
    page.locator("#shares").get_by_label("ground").click()
    count(page, "<i>seed")
    count(page, "red")
    page.click("#add-kind")
    count(page, "red", row=1)
    measured(page)
    share = page.locator("#shares output").last.inner_text()
    page.click("#tabs [value=paint]")
    name_classes(page, ["paper", "leaf", "lesion"])
    page.click("#views [value=doubt]")
    expect(page.locator("#command")).to_contain_text("paper --objects leaf+lesion --objects lesion")
    row = run(page)
    assert (f"{float(row['share_lesion']):.1%}", row["share_paper"], row["count_lesion"]) == (share, "", "1")
    assert float(row["share_lesion"]) == pytest.approx(1600 / (1600 + 6 * 709 + 736), abs=0.02)


def test_a_marker_gives_the_scale_once_something_is_counted(page):
    page.click("summary:has-text('Scale')")
    select(page, "#scale-by", "M")
    page.focus("#marker")
    page.keyboard.press("End")
    type_into(page, "#amount", "400")
    expect(page.locator("#scale-warning")).to_contain_text("Tick a class")
    count(page, "<i>seed")
    expect(page.locator("#command")).to_contain_text("--reference-area 400mm2 --reference red")
    measured(page)
    assert float(page.inner_text("#scale-is").split()[0]) == pytest.approx(0.5, rel=0.04)
    select(page, "#scale-by", "C")
    type_into(page, "#amount", "12")
    assert "would fail" in measured(page) and "card" in page.inner_text("#remarks")
    select(page, "#scale-by", "P")
    type_into(page, "#amount", "254")
    select(page, "#unit", "d")
    measured(page)
    assert page.inner_text("#scale-is") == "0.1 mm a pixel"
    assert float(run(page)["area_red"]) == pytest.approx(16, rel=0.08)


def test_zones_are_drawn_named_moved_and_undone(page):
    count(page, "<i>seed")
    type_into(page, "[data-option=min_size]", "100")
    page.click("summary:has-text('Zones')")
    page.click("#whole-grid")
    type_into(page, "#columns", "4")
    expect(page.locator("#command")).to_contain_text("--zones 2x4")
    measured(page)
    page.click("#zones-tools [value=grid]")
    drag(page, SIZE, (10, 10), (250, 290))
    page.click("#zones-tools [value=polygon]")
    click(page, (300, 100), (390, 100), (390, 180), (300, 180), (300, 100))
    type_into(page, "#zone-name", "far <b>")
    measured(page)
    drag(page, SIZE, (345, 140), (345, 250))
    page.keyboard.press("Delete")
    expect(page.locator("#zones-is")).to_have_text("8 drawn")
    page.keyboard.press("ControlOrMeta+z")
    expect(page.locator("#zones-is")).to_have_text("9 drawn")
    measured(page)
    click(page, (315, 275))
    expect(page.locator("#clicked")).to_contain_text("Zone: far <b>")
    shown = page.inner_text("#clicked")
    run(page)
    rows = {row["zone"]: row for row in table(RESULTS / "zones.csv")[:27] if row["name"] == "<i>seed"}
    assert [rows[name]["count_<i>seed"] for name in ("r1c1", "r1c2", "far <b>")] == ["0", "1", "1"]
    assert f"{float(rows['far <b>']['share']):.1%}" in shown


def test_a_photograph_gets_its_own_area_by_the_keyboard(page):
    page.click("summary:has-text('Area')")
    page.click("#mask-tools [value=rectangle]")
    drag(page, SIZE, (50, 50), (250, 250))
    page.click("#next")
    page.click("#mask-own")
    click(page, (150, 150))
    page.click("#mask-remove")
    page.click("#mask-tools [value=rectangle]")
    for key in ("Enter", "ArrowRight", "ArrowRight", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    measured(page)
    run(page)
    areas = [sum(int(row[name]) for name in row if "area_" in name) for row in table(RESULTS / "summary.csv")]
    assert areas[0] == pytest.approx(200 * 200, rel=0.02) and 300 < areas[1] < 1000


def test_masks_for_training_are_saved(page):
    page.click("summary:has-text('Labels')")
    page.get_by_label("Smooth along").click()
    type_into(page, "[data-option=min_confidence]", "0.99")
    page.get_by_label("Save label pictures").click()
    measured(page)
    unsure = page.inner_text("#unsure")
    run(page)
    (path,) = RESULTS.glob("labels/a.*")
    assert unsure == f"Unsure: {(picture(path) == 254).mean():.1%}"


def test_the_header_keeps_to_one_line_on_a_tablet(page):
    page.set_viewport_size({"width": 768, "height": 1024})
    for tab in ("measure", "paint"):
        page.click(f"#tabs [value={tab}]")
        assert page.locator("header").bounding_box()["height"] < 60
        assert page.locator("#image").bounding_box()["width"] > 80
        assert page.locator("#viewer").bounding_box()["height"] > 600
