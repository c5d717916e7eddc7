import re
import shutil
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from scenes import BLUE, GREEN, RED, picture, save, stripes
from segment import segment_files
from segment.reports import lettering

CLASSES = ["--class", "red=#c81e1e", "--class", "blue=#1428be"]
PAGE = Path("segment-output/index.html")


def plots(count):
    """Some are red on the left, and the later the redder."""
    for number in range(1, count + 1):
        save(f"in/plot_{number}.png", stripes([RED, BLUE], [number, count + 1 - number]))


def card(name):
    return re.search(f"<h2>{name}</h2>.*", PAGE.read_text())[0]


def listed(page):
    return page.locator("article h2").all_text_contents()


def filter_by(page, text):
    page.click("#filter")
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type(text)


def test_the_list_is_ordered_filtered_and_kept(cli, page):
    plots(30)
    Path("in/plot_1.png").rename(unicodedata.normalize("NFD", "in/é.png"))
    cli("run", "in", *CLASSES)
    page.goto(PAGE.absolute().as_uri())
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.textContent") == "classes.csv"
    assert listed(page)[1:] == [f"plot_{number}.png" for number in range(2, 31)]
    filter_by(page, "É ")
    assert len(listed(page)) == 1 and page.inner_text("#count") == "1 of 30 match"
    filter_by(page, "plot")
    page.evaluate("scrollTo(0, 900)")
    page.select_option("#order", label="Least blue first")
    assert page.evaluate("scrollY") == 0 and listed(page) == [f"plot_{n}.png" for n in range(30, 1, -1)]
    page.locator("article a").last.click()
    page.wait_for_url("**/overview/plot_2.png.png")
    page.go_back()
    assert listed(page) == [f"plot_{n}.png" for n in range(30, 1, -1)]
    page.locator("article").last.locator("a").wait_for()
    page.wait_for_function(
        "document.querySelector('article:last-child').getBoundingClientRect().top < innerHeight"
    )
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.screenshot(path="dark.png")
    assert np.median(picture("dark.png")) < 60


@pytest.mark.parametrize("source", ["turned.jpg", "plain.tif", "streamed.tif", "gone.png"])
def test_the_large_view_aligns_the_photograph_and_its_result(cli, page, source):
    image, exif = stripes([RED, BLUE], [64, 128], 128), Image.Exif()
    image[64:] = BLUE
    exif[0x0112] = 6 if "turned" in source else 1
    save(f"in/{source}", np.rot90(image) if "turned" in source else image, exif=exif)
    save("in/other.png", image)
    cli("run", "in", *CLASSES, *(["--stream-pixels", 1] if "streamed" in source else []))
    if "gone" in source:
        shutil.rmtree("in")
    page.goto(PAGE.absolute().as_uri())
    page.get_by_label(f"Enlarge {source}").click()
    page.wait_for_function("document.querySelector('#quality').textContent === '192 × 128 pixels'")  # noqa: RUF001
    links = page.locator("#files a").evaluate_all("links => links.map(link => link.getAttribute('href'))")
    saved = {path.relative_to(PAGE.parent).as_posix() for path in PAGE.parent.glob(f"*/{source}*")}
    assert set(links) == {path for path in saved if not path.startswith(("thumbnails", "previews"))}
    areas = []
    for key in ("0", "+", "ArrowLeft"):
        page.keyboard.press(key)
        page.wait_for_load_state("networkidle")
        for side, pane in enumerate(page.locator("canvas").all()):
            pane.screenshot(path=f"{side}.png")
        photo, result = (
            np.abs(picture(f"{side}.png")[:, :700, :3] - np.array(RED)).max(2) < 40 for side in (0, 1)
        )
        assert (photo & result).sum() > 0.93 * (photo | result).sum()
        areas.append(photo.sum())
    assert len(set(areas)) == 3
    page.go_back()
    page.wait_for_selector("#large", state="hidden")


def test_cards_that_cannot_be_compared_say_so(cli):
    plots(4)
    cli("run", "in", "-k", 2)
    assert "Fitted alone" in card("plot_1.png") and "Each image was fitted alone" in PAGE.read_text()
    cli("run", "in/plot_1.png", "in/plot_2.png", "in/plot_3.png", *CLASSES)
    assert "From another model" in card("plot_4.png") and "From" not in card("plot_1.png")
    cli("run", "in/plot_1.png", *CLASSES, "--min-area", 3)
    assert "other options" in card("plot_2.png")
    Path("in/plot_2.png").unlink()
    save("in/plot_3.png", stripes([BLUE]))
    cli("run", "in/plot_1.png", *CLASSES, "--mask", "in/plot_3.png", status=1)
    assert "latest attempt failed" in card("plot_1.png")
    assert "no longer there" in card("plot_2.png") and "has changed" in card("plot_3.png")


def test_a_stopped_run_says_how_far_it_came(cli):
    def stop(summary):
        raise KeyboardInterrupt

    plots(30)
    with pytest.raises(KeyboardInterrupt):
        segment_files("in", k=2, save="none", jobs=1, on_image=stop)
    page = PAGE.read_text()
    assert f"{page.count('<article')} of 30 images," in page and "The run was stopped" in page


def test_the_time_tables_account_for_the_run(cli):
    plots(4)
    printed = cli("run", "in", "--shared", "-k", 2).stdout
    rows = re.findall(r"^  (\D+?) +([\d.]+) (m?s) ", printed, re.MULTILINE)
    times = {stage: float(value) / (1000 if unit == "ms" else 1) for stage, value, unit in rows}
    assert times.pop("elapsed") == pytest.approx(sum(times.values()), rel=0.02)
    assert "shared fit" in times and "<td>shared fit<td>" in PAGE.read_text()


def test_a_distant_photograph_is_not_linked(cli):
    for name in ("a.png", "b.png"):
        save(f"far/and/away/{name}", stripes([RED, BLUE]))
    cli("run", "far/and/away", "-k", 2)
    cli("run", "far/and/away", "-k", 2, "-o", "far/and/near")
    assert "away" not in PAGE.read_text() and '"../away/a.png"' in Path("far/and/near/index.html").read_text()


def test_a_sheet_never_spells_out_a_name(monkeypatch):
    text, font = lettering.lettered("Участок", 14, "class 1")
    assert text == "class 1" or bytes(font.getmask("ч")) != bytes(font.getmask("к"))
    monkeypatch.setattr(lettering, "_SYSTEM_FONTS", ("absent.ttf",))
    assert [lettering.lettered(name, 14, "class 1")[0] for name in ("葉", "café")] == ["class 1", "cafe"]


def test_the_keys_work_at_the_last_image_and_a_closed_viewer_stays_closed(cli, page):
    plots(3)
    cli("run", "in", *CLASSES)
    page.goto(PAGE.absolute().as_uri())
    page.get_by_label("Enlarge plot_2.png").click()
    page.click("#next")
    page.keyboard.press("PageUp")
    expect(page.locator("#name")).to_have_text("plot_2.png")
    page.click("#previous")
    page.keyboard.press("Escape")
    page.wait_for_url(lambda address: "image=" not in address)
    filter_by(page, "plot_1")
    assert listed(page) == ["plot_1.png"] and page.is_hidden("#large")


def test_another_photograph_of_the_same_name_is_shown_only_on_request(cli, page):
    def middle():
        page.wait_for_load_state("networkidle")
        page.locator("canvas").first.screenshot(path="pane.png")
        return picture("pane.png")[380, 300, :3].tolist()

    for name in ("a.png", "b.png"):
        save(f"in/{name}", stripes([RED, BLUE], [1200, 200], 1400))
    cli("run", "in", *CLASSES)
    save("in/a.png", stripes([GREEN], 1400, 1400))
    page.goto(PAGE.absolute().as_uri())
    page.get_by_label("Enlarge a.png").click()
    expect(page.locator("#quality")).to_contain_text("a copy 1280 wide")
    assert middle() == pytest.approx(RED, abs=8)
    page.click("#original")
    expect(page.locator("#quality")).to_contain_text("may not be the one")
    assert middle() == pytest.approx(GREEN, abs=8)


def test_a_stranger_with_classes_of_its_own_is_marked_and_comes_first(cli, page):
    plots(5)
    save("in/stranger.png", stripes([GREEN], 6))
    cli("run", "in", "--shared", "-k", 3)
    page.goto(PAGE.absolute().as_uri())
    page.select_option("#order", "unfamiliar")
    assert listed(page)[0] == "stranger.png"
    assert page.locator("article", has_text="Unlike the others").locator("h2").all_inner_texts() == [
        "stranger.png"
    ]


def test_names_with_spaces_and_joiners_are_as_typed_and_are_found(cli, page):
    names = ["at 9.41\u202fAM.png", "葉\u3000一.png", "گل\u200cبرگ.png"]
    for name in (*names, "turned\u202egnp.png"):
        save(f"in/{name}", stripes([RED, BLUE]))
    cli("run", "in", *CLASSES)
    page.goto(PAGE.absolute().as_uri())
    assert set(listed(page)) == {*names, r"turned\u202egnp.png"}
    for name, typed in zip(names * 2, [*names, "9.41 am", "葉 一", "گلبرگ"], strict=True):
        filter_by(page, typed)
        assert listed(page) == [name]
