import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from browsing import drag, draw, name_classes, on_screen, painting, until, wait_for
from scenes import BLUE, GREEN, RED, picture, save, stripes, table

SIZE, LABELS = (300, 200), "segment-paint/labels/a.png.png"


@pytest.fixture
def opened(cli, serve, page):
    for name in ("a.png", "b<i>.png"):
        save(f"in/{name}", stripes([RED, GREEN, BLUE], [150, 100, 50], 200, noise=6))
    Path("in/c.jpg").touch()
    page.goto(serve("in"))
    wait_for(page, "detail")
    return page


def color_at(page, point):
    x, y = on_screen(page, SIZE, point)
    return picture(page.screenshot(path="shot.png") and "shot.png")[round(y), round(x), :3].tolist()


def paint_three(page):
    name_classes(page, ["red", "green", "blue"])
    for label, x in enumerate((60, 200, 275)):
        with until(page, "detail"):
            draw(page, SIZE, label, [(x, 30), (x, 170)])


def expect_classes(page, names):
    expect(page.locator("#classes li")).to_have_count(len(names))
    assert [field.input_value() for field in page.locator("#classes input").all()] == names


def many_images():
    for number in range(150):
        shutil.copy("in/a.png", f"in/more{number}.png")


def test_a_newcomer_gets_from_a_folder_to_its_table(opened):
    page = opened
    assert "Stay inside" in page.inner_text("#hint") and page.is_disabled("#run")
    name_classes(page, ["<b>red", "green", "blue"])
    plain = color_at(page, (100, 100))
    for label, x in enumerate((60, 200, 275)):
        with until(page, "detail"):
            draw(page, SIZE, label, [(x, 30), (x, 170)])
    shares = [float(text[:-1]) for text in page.locator("#classes output").all_inner_texts()]
    assert shares == pytest.approx([50, 33.3, 16.7], abs=0.11)
    assert color_at(page, (100, 100))[2] > plain[2] + 50  # the first class is tinted blue
    for view, color in (("photo", plain), ("probability", [0, 0, 0])):
        with until(page, "detail"):
            page.click(f"#views [value={view}]")
        assert color_at(page, (100, 100)) == pytest.approx(color, abs=12)
    page.click("#least-sure")
    page.wait_for_url("**/#b%3Ci%3E.png")
    page.click("#next")
    assert "the file is empty" in page.locator("#unreadable:visible").inner_text()
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.click("#run")
    page.wait_for_url("**/results/index.html")
    page.get_by_role("button", name="Enlarge a.png").click()
    assert "<b>red" in page.inner_text("#facts")
    found = [100 * float(row["share"]) for row in table("segment-paint/results/classes.csv")[:3]]
    assert found == pytest.approx(shares, abs=0.051)


def test_a_name_is_typed_with_keys_that_are_also_shortcuts(opened):
    page, field = opened, opened.locator("#classes input").first
    field.click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type("leaf 2 [e]x")
    page.keyboard.press("Backspace")
    assert field.input_value() == "leaf 2 [e]"
    page.keyboard.press("Enter")
    page.get_by_label("Paint leaf 2 [e]", exact=True).wait_for()
    assert "leaf 2 [e]" in page.inner_text("#hint")  # it is still the chosen class


def test_a_pen_paints_and_two_fingers_only_zoom(opened):
    page, (x, y) = opened, on_screen(opened, SIZE, (100, 100))
    send = page.context.new_cdp_session(page).send
    with until(page, "overlay"):
        for kind, shift in (("mousePressed", 0), ("mouseMoved", 80), ("mouseReleased", 80)):
            pen = {"pointerType": "pen", "button": "left", "clickCount": 1}
            send("Input.dispatchMouseEvent", {"type": kind, "x": x + shift, "y": y, **pen})
    painted, fitted = picture(LABELS), page.inner_text(".zoom")
    assert (painted[100, 100:120] == 0).all()
    for kind, gap in (("touchStart", 50), ("touchMove", 100), ("touchEnd", 0)):
        fingers = [{"x": x + way * gap, "y": y + 90, "id": way + 1} for way in (-1, 1) if gap]
        send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    with until(page, "detail"):
        page.click("#views [value=outlines]")
    assert page.inner_text(".zoom") != fitted and (picture(LABELS) == painted).all()


def test_single_pixels_keys_undo_and_a_second_tab(opened):
    page = opened
    other = page.context.new_page()
    other.goto(page.url)
    page.mouse.move(*on_screen(page, SIZE, (40, 70)))
    with until(page, "detail"):
        page.mouse.wheel(0, -5000)
    with until(page, "overlay"):
        page.mouse.down()
        page.mouse.up()
    assert [places.tolist() for places in (picture(LABELS) == 0).nonzero()] == [[70], [40]]
    with until(page, "overlay"):
        for key in ("0", "2", "Enter", "ArrowRight", "ArrowRight", "Enter"):
            page.keyboard.press(key)
    assert (picture(LABELS)[100, 150:170] == 1).all()
    other.locator("#classes output", has_text="%").first.wait_for()
    draw(other, SIZE, 0, [(20, 20), (20, 180)])
    with until(page, "detail"):
        page.keyboard.press("Control+z")
        page.wait_for_selector("#redo:enabled")
    assert set(picture(LABELS).ravel()) == {0, 255} and (picture(LABELS)[20:180, 20] == 0).all()
    page.keyboard.press("Control+Shift+z")
    page.wait_for_selector("#redo:disabled")
    page.keyboard.type("0e")
    draw(page, SIZE, None, [(20, 20), (20, 180)])
    assert (picture(LABELS)[20:180, 20] == 255).all() and picture(LABELS)[100, 160] == 1


def test_a_double_click_removes_one_class_and_any_removal_is_undone(opened):
    page = opened
    page.click("#add")
    page.wait_for_selector("#classes li:nth-child(3) input:focus")
    name_classes(page, ["a", "b", "c", "d"])
    for label, x in ((0, 60), (2, 200), (3, 275)):
        draw(page, SIZE, label, [(x, 30), (x, 170)])
    painted = picture(LABELS)
    page.get_by_label("Paint b").click()
    page.dblclick("#remove", delay=200)
    expect(page.locator("#saved")).to_have_text("All saved")
    expect_classes(page, ["a", "c", "d"])
    page.get_by_label("Paint c").click()
    page.click("#remove")
    expect_classes(page, ["a", "d"])
    page.reload()
    wait_for(page, "detail")
    page.keyboard.press("Control+z")
    expect_classes(page, ["a", "c", "d"])
    page.get_by_role("button", name="Bring back “b”").click()
    expect_classes(page, ["a", "b", "c", "d"])
    assert (picture(LABELS) == painted).all()


def test_another_tab_keeps_its_brush_and_colours_when_a_class_goes(opened):
    page, other = opened, opened.context.new_page()
    paint_three(page)
    other.goto(page.url)
    wait_for(other, "detail")
    other.get_by_label("Paint green").click()
    color = color_at(other, (200, 100))
    page.get_by_label("Paint red").click()
    page.click("#remove")
    expect_classes(other, ["green", "blue"])
    draw(other, SIZE, None, [(170, 30), (170, 170)])
    assert picture(LABELS)[100, [170, 200, 275]].tolist() == [0, 0, 1]
    assert color_at(other, (170, 100)) == color
    assert "has been removed" in page.inner_text("#hint")


def test_a_stroke_that_fails_is_shown_as_unsaved_and_tried_again_in_order(opened):
    page = opened
    page.route("**/stroke", lambda route: route.abort())
    drag(page, SIZE, (60, 30), (60, 170))
    page.keyboard.press("2")
    drag(page, SIZE, (30, 100), (90, 100))
    expect(page.locator("#saved")).to_have_text("2 strokes not saved; trying again")
    page.unroute("**/stroke")
    expect(page.locator("#saved")).to_have_text("All saved", timeout=60_000)
    assert picture(LABELS)[[50, 100], 60].tolist() == [0, 1]
    page.route(
        "**/stroke", lambda route: route.fulfill(status=400, json={"error": "no", "isFinal": True}), times=1
    )
    drag(page, SIZE, (10, 30), (10, 170))
    expect(page.locator("#saved")).to_have_text("1 stroke not saved")
    draw(page, SIZE, None, [(200, 30), (200, 170)])
    assert page.inner_text("#saved") == "1 stroke not saved"
    page.click("#discard")
    assert page.inner_text("#saved") == "All saved"


def test_escape_stops_a_run_and_the_next_is_of_the_present_model(opened):
    page = opened
    for label, x in enumerate((60, 200)):
        draw(page, SIZE, label, [(x, 30), (x, 170)])
    many_images()
    expect(page.locator("#run")).to_contain_text("153 images", timeout=60_000)
    page.click("#run")
    page.wait_for_selector("#running[open]")
    with page.expect_response("**/stop"):
        page.keyboard.press("Escape")
    for path in Path("in").glob("more???.png"):
        path.unlink()
    with until(page, "detail"):
        draw(page, SIZE, 0, [(275, 30), (275, 170)])
    share = float(page.locator("#classes output").first.inner_text()[:-1])
    page.click("#run")
    page.wait_for_url("**/results/index.html", timeout=120_000)
    page.get_by_role("link", name="Back to painting").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="classes.csv").click()
    rows = [row for row in table(download.value.path()) if row["class_id"] == "0"]
    assert [100 * float(row["share"]) for row in rows] == pytest.approx(
        [share] * 102, abs=0.051
    ) and share > 60
    assert page.is_hidden("#outdated")
    wait_for(page, "detail")
    draw(page, SIZE, 1, [(275, 30), (275, 170)])
    assert page.is_visible("#outdated")


def test_the_box_closes_when_the_server_dies(cli, page):
    save("in/a.png", stripes([RED, GREEN], 150, 200, noise=6))
    many_images()
    with painting("in", "segment-paint") as (process, address):
        page.goto(address)
        wait_for(page, "detail")
        for label, x in enumerate((60, 200)):
            draw(page, SIZE, label, [(x, 30), (x, 170)])
        page.click("#run")
        page.wait_for_selector("#running[open]")
        process.kill()
        page.wait_for_selector("#running", state="hidden")
    assert "does not answer" in page.locator("#message:visible").inner_text()


def test_one_photograph_has_a_gallery_and_a_cut_out_that_is_as_painted(cli, serve, page):
    save("in/a.png", stripes([RED, GREEN, BLUE], [150, 100, 50], 200, noise=6))
    page.goto(serve("in"))
    wait_for(page, "detail")
    paint_three(page)
    for x in (20, 90, 120):
        draw(page, SIZE, 0, [(x, 10), (x, 190)])
    draw(page, SIZE, 1, [(75, 100)])  # too little to sway the model
    page.click("#cutout")
    with page.expect_download() as download:
        page.click("#download")
    assert download.value.suggested_filename == "a.png.green.png" and page.is_visible("#preview")
    alpha, strokes = picture(download.value.path())[..., 3], picture(LABELS)
    assert (alpha[strokes == 1] == 255).all() and (alpha[strokes == 0] == 0).all()
    page.keyboard.press("Escape")
    page.click("#run")
    page.get_by_role("button", name="Enlarge a.png").wait_for()
    page.get_by_role("link", name="Back to painting").click()
    page.get_by_role("link", name="Gallery").click()
    page.get_by_role("button", name="Enlarge a.png").wait_for()


def test_a_photograph_that_is_added_or_replaced_shows_without_a_reload(cli, serve, page):
    save("in/a.png", stripes([RED, BLUE], 150, 200, noise=6))
    page.goto(serve("in"))
    wait_for(page, "detail")
    save("in/z.png", stripes([BLUE]))
    expect(page.locator("#image")).to_contain_text("z.png")
    with until(page, "detail"):
        draw(page, SIZE, 0, [(60, 30), (60, 170)])
    Path("in/a.png").rename("in/moved.png")
    expect(page.locator("#image")).to_contain_text("✓ moved.png")
    Path("in/moved.png").rename("in/a.png")
    expect(page.locator("#image")).to_contain_text("✓ a.png")
    with until(page, "photograph"):
        save("new.png", stripes([GREEN], 300, 200))
        Path("new.png").replace("in/a.png")
    expect(page.locator("#problems")).to_contain_text("painted as a.png")
    assert color_at(page, (60, 100)) == pytest.approx(GREEN, abs=8)


def test_strokes_hide_and_outlines_show_on_the_classes_own_colours(cli, serve, page):
    blue, yellow = (0, 80, 255), (255, 230, 0)
    save("in/a.png", stripes([blue, yellow], 150, 200, noise=2))
    page.goto(serve("in"))
    wait_for(page, "detail")
    for label, x in enumerate((60, 200)):
        draw(page, SIZE, 1 - label, [(x, 30), (x, 170)])
    with until(page, "detail"):
        page.click("#views [value=outlines]")
    assert color_at(page, (60, 100)) == list(yellow)
    page.keyboard.press("h")
    assert color_at(page, (60, 100)) == pytest.approx(color_at(page, (30, 100)), abs=15)
    x, y = map(round, on_screen(page, SIZE, (149.5, 100)))
    across = picture("shot.png")[y, x - 4 : x + 4, :3]
    assert across.max(axis=1).min() < 100 and across.min(axis=1).max() > 155


@pytest.mark.parametrize("size", [(1440, 900), (1024, 768), (768, 1024), (820, 1180)])
def test_the_photograph_has_most_of_the_window(opened, size):
    opened.set_viewport_size({"width": size[0], "height": size[1]})
    box = opened.locator("#viewer").bounding_box()
    assert box["width"] * box["height"] > 0.6 * np.prod(size)
