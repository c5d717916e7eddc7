import json
import re
import shutil
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from browsing import on_screen
from scenes import BLUE, GREEN, RED, picture, save, stripes, table
from segment import segment_files
from segment.color.outlines import distinct_palette
from segment.reports import gallery, lettering
from segment.run.folder.gallery_check import show_in_gallery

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
    expect(page.locator("#map :checked")).to_have_text("outlines")
    page.select_option("#map", label="classes")
    page.locator("canvas").first.click()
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
    page.select_option("#map", label="classes")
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


def trays(*counts, name="red"):
    """Squares of 100 pixels along the top, and one of 400 at the bottom right of each tray that has any."""
    for number, count in enumerate(counts):
        image = stripes([BLUE], 200, 100)
        for place in range(count - 1):
            image[10:20, 10 + 20 * place : 20 + 20 * place] = RED
        image[70:90, 170:190] = RED if count else BLUE
        save(f"in/tray_{number}.png", image)
    return "run", "in", "--class", f"{name}=#c81e1e", "--class", "blue=#1428be", "--objects", name


def titles(figure):
    return [column.get_attribute("title") for column in figure.locator(".plot div").all()]


def test_counts_are_shown_summed_ordered_and_charted(cli, page):
    name = "<i>'r\"&d"
    cli(*trays(3, 0, 5, name=name), "--zones", "1x2", "--pixel-size", "0.5mm")
    page.goto(PAGE.absolute().as_uri())
    expect(page.locator("header .total")).to_have_text(f"{name}: 8 in 3 images, 2.7 on average")
    assert page.locator("article .count b").all_text_contents() == [f"{name}: {n}" for n in (3, 0, 5)]
    assert "median area 25 mm²" in card("tray_0.png") and "2.0% to 4.0%" in card("tray_0.png")
    page.click("#filter")
    for key in ("Tab", "l", "o"):
        page.keyboard.press(key)
    assert listed(page) == ["tray_1.png", "tray_0.png", "tray_2.png"]
    page.keyboard.press("ArrowUp")
    assert listed(page) == ["tray_2.png", "tray_0.png", "tray_1.png"]
    shares, sizes = page.locator("figure").all()
    assert titles(shares)[0] == f"tray_2.png\n{name} 4.0%\nblue 96.0%"
    assert [bar.bounding_box()["height"] for bar in shares.locator(".plot i").all()] == pytest.approx(
        [95, 71, 0], abs=1
    )
    filled = [title for title in titles(sizes) if not title.endswith(": 0")]
    assert filled == ["23.7 to 26.1 mm²: 6", "100 to 110 mm²: 2"]
    filter_by(page, "tray_0")
    expect(sizes).to_contain_text(f"{name}: areas of 3 objects")
    shares.locator(".plot div").click()
    expect(page.locator("#map :checked")).to_have_text("objects")
    assert page.locator("#zones tr").all_inner_texts() == [
        f"zone\t{name}\tblue\tcount of {name}",
        "r1c1\t2.0%\t98.0%\t2",
        "r1c2\t4.0%\t96.0%\t1",
    ]


def test_marked_cards_are_left_out_of_the_totals(cli, page):
    command = trays(2, 3, 4)
    cli(*command)
    Path("in/tray_2.png").unlink()
    cli(*command)
    page.goto(PAGE.absolute().as_uri())
    expect(page.locator("header .total")).to_contain_text("red: 5 in 2 images")
    expect(page.locator("#charts")).to_contain_text("areas of 5 objects")


def test_the_zones_in_a_page_are_bounded(cli, page, monkeypatch):
    monkeypatch.setattr(gallery, "_MOST_ZONE_ROWS", 100)
    trays(2, 3)
    segment_files("in", classes={"red": RED, "blue": BLUE}, zones="10x20")
    assert "r1c1" not in card("tray_1.png") and "200 zones" in card("tray_1.png")
    page.goto(PAGE.absolute().as_uri())
    page.get_by_label("Enlarge tray_0.png").click()
    expect(page.locator("#zones caption")).to_contain_text("The first 96 of 200")
    expect(page.locator("#map :checked")).to_have_text("zones")


def test_records_without_sizes_and_zones_keep_their_counts(cli, page):
    command = *trays(2, 3), "--zones", "1x2"
    cli(*command)
    for path in Path("segment-output/.segment").rglob("*.jsonl"):
        record = json.loads(path.read_text().splitlines()[-1])
        if measures := record["summary"].get("measures"):
            measures["zones"] = {"count": 2, "empty": 0}
            del measures["objects"][0]["sizes"], measures["objects"][0]["rejected"]
            path.write_text(json.dumps(record) + "\n")
    assert "2 already done" in cli(*command).stdout
    page.goto(PAGE.absolute().as_uri())
    expect(page.locator("header .total")).to_contain_text("red: 5 in 2 images")
    expect(page.locator("figure")).to_have_count(1)
    page.get_by_label("Enlarge tray_0.png").click()
    expect(page.locator("#facts")).to_contain_text("2 zones")


def test_the_large_view_opens_on_outlines_in_the_colours_of_the_overlay(cli, page):
    dark, other = (60, 60, 60), (60, 60, 61)  # as alike as two colours can be
    for name in ("a.png", "b.png"):
        save(f"in/{name}", stripes([dark, other], 100, 100))
    cli("run", "in", "-k", 2, "--method", "kmeans")
    page.goto(PAGE.absolute().as_uri())
    page.get_by_label("Enlarge a.png").click()
    page.wait_for_load_state("networkidle")
    expect(page.locator("canvas:visible")).to_have_count(1)
    x, y = map(round, on_screen(page, (200, 100), (99.5, 50)))
    page.screenshot(path="shot.png")
    row, colors = picture("shot.png")[y, x - 40 : x + 40, :3], distinct_palette(2)
    assert np.abs(row[[0, -1]] - (0.75 * 60 + 0.25 * colors)).max() < 4
    assert [(row == color).all(1).sum() for color in colors] == [1, 1]


@pytest.mark.parametrize(
    ("kinds", "note"), [("segmented", "a copy 160 wide"), ("none", "reduced to 160 wide")]
)
def test_the_large_view_says_what_is_reduced(cli, page, kinds, note):
    cli(*trays(2, 3), "--save", kinds)
    page.goto(PAGE.absolute().as_uri())
    page.get_by_label("Enlarge tray_0.png").click()
    expect(page.locator("#quality")).to_have_text(re.compile(f"pixels; [^;]*{note}$"))


@pytest.mark.parametrize("measure", [("--objects", "pale"), ("--zones", "2x2")])
def test_outlines_show_on_a_picture_of_their_own_colour(cli, measure):
    save("a.png", stripes([(255, 230, 0), (255, 250, 40)], 100, 100))
    cli("run", "a.png", "--class", "yellow=#ffe600", "--class", "pale=#fffa28", *measure)
    drawn = picture(f"segment-output/{measure[0][2:]}/a.png.jpg")
    assert drawn[20:60, 790:810].max(2).min(1).max() < 90


def test_a_check_of_another_model_says_so(cli):
    plots(2)
    cli("run", "in", *CLASSES)
    show_in_gallery(PAGE.parent, f"<p>for model {table('segment-output/classes.csv')[0]['model']}</p>")
    for options, is_other in ((CLASSES, False), (("--shared", "-k", 2), True)):
        cli("run", "in", *options)
        assert "for model" in PAGE.read_text() and ("check is of another" in PAGE.read_text()) == is_other
