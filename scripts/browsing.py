"""Driving the pages in Chromium, for the tests, the benchmark and the pictures."""

import shutil
import subprocess
import sys
from contextlib import contextmanager

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
SCREEN = {"width": 1440, "height": 900}
_LONGEST_WAIT = 120_000  # milliseconds; the first stroke may have to compile the kernels


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


def painting(photos, project, folder=None):
    return served("paint", photos, "-o", project, folder=folder)


@contextmanager
def served(*arguments, folder=None):
    """The process of a command that serves a page, started in that folder, and its address."""
    command = [sys.executable, "-m", "segment", *arguments, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=folder) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.terminate()  # a background job ignores Ctrl-C


@contextmanager
def until(page, mark):
    """After the block, wait for the page's next "photograph", "overlay" or "detail"."""
    page.evaluate("mark => { performance.clearMarks(mark); performance.clearMeasures(mark); }", mark)
    yield
    wait_for(page, mark)


def wait_for(page, mark):
    """Returns the mark's duration in seconds."""
    waiting = """([mark, longest]) => new Promise((resolve, reject) => {
        new PerformanceObserver(() => look()).observe({ entryTypes: ["mark", "measure"] });
        const look = () => performance.getEntriesByName(mark).forEach((entry) => resolve(entry.duration));
        look();
        setTimeout(() => reject(new Error(`no ${mark}`)), longest);
    })"""
    return page.evaluate(waiting, [mark, _LONGEST_WAIT]) / 1000


def on_screen(page, size, point):
    """Where a pixel of the fitted image of that (width, height) is."""
    box = page.locator("#viewer canvas").first.bounding_box()
    scale = min(box["width"] / size[0], box["height"] / size[1])
    corner, room = (box["x"], box["y"]), (box["width"], box["height"])
    return [corner[axis] + room[axis] / 2 + (point[axis] + 0.5 - size[axis] / 2) * scale for axis in (0, 1)]


def draw(page, size, label, points, milliseconds=0):
    """Paint a stroke, holding the pen down for so long. Returns the seconds from lifting it to the overlay."""
    if label is not None:
        page.locator("#classes button").nth(label).click()
    with until(page, "overlay"):
        page.mouse.move(*on_screen(page, size, points[0]))
        page.mouse.down()
        for point in points[1:]:
            page.mouse.move(*on_screen(page, size, point))
        page.wait_for_timeout(milliseconds)
        page.mouse.up()
    return wait_for(page, "overlay")


def name_classes(page, names):
    for label, name in enumerate(names):
        if label >= page.locator("#classes li").count():
            page.click("#add")
            page.wait_for_selector(f"#classes li:nth-child({label + 1}) input:focus")
        else:
            page.locator("#classes input").nth(label).click()
        page.keyboard.press("ControlOrMeta+a")
        page.keyboard.type(name)  # real keys: ``fill`` sends none, so it passes on a field that refuses them
        page.keyboard.press("Enter")
        page.get_by_label(f"Paint {name}", exact=True).wait_for()


def drag(page, size, start, end):
    """From one pixel of the fitted image to another, without waiting for what follows."""
    page.mouse.move(*on_screen(page, size, start))
    page.mouse.down()
    page.mouse.move(*on_screen(page, size, end))
    page.mouse.up()


def type_into(page, selector, text):
    page.click(selector)
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type(text)


def measured(page):
    """Wait until the Measure step's figures are those of the latest choices. Returns its hint."""
    page.wait_for_selector("#measure[aria-busy=false]", state="attached", timeout=_LONGEST_WAIT)
    return page.inner_text("#hint")
