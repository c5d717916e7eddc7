from pathlib import Path

import pytest

from browsing import draw, name_classes, on_screen, until, wait_for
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


def test_a_newcomer_gets_from_a_folder_to_its_table(opened):
    page = opened
    assert "Drag over some" in page.inner_text("#hint") and page.is_disabled("#run")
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
