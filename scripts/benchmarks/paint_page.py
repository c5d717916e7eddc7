"""``segment paint`` in Chromium, which shares the two cores with the server."""

import os
import statistics
import tempfile
import time
from pathlib import Path

from PIL import Image

from benchmarks.measure import figure, photographs, resized
from browsing import SCREEN, chromium, drag, draw, measured, painting, until, wait_for

PAINTED, STROKE_MILLISECONDS = 5, 400


def run(data, megapixels=12, files=2000, repeats=11):
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        photos, sizes, page = Path(folder, "photos"), [], browser.new_page(viewport=SCREEN)
        photos.mkdir()
        for place, path in enumerate(photographs(data)[-PAINTED:]):
            image = Image.fromarray(resized(path, megapixels))
            image.save(photos / f"{place:04}.jpg", quality=92)
            sizes.append(image.size)
        for place in range(PAINTED, files):
            os.link(photos / f"{place % PAINTED:04}.jpg", photos / f"{place:04}.jpg")

        with painting(photos, Path(folder, "project")) as (_, address):
            page.goto(address)
            wait_for(page, "detail")
            page.click("#add")
            for place, size in enumerate(sizes):
                if place:
                    with until(page, "detail"):
                        page.click("#next")
                for label in range(3):
                    _stroke(page, size, label, 0.1 + 0.3 * label)
            times = []
            for turn in range(repeats):
                page.wait_for_timeout(
                    300 * (turn % 5)
                )  # so strokes meet all the work that follows an overlay
                times.append(1000 * _stroke(page, size, turn % 3, 0.12 + 0.3 * (turn % 3) + 0.01 * turn))
            _measure(page, size, megapixels)
        case = f"pen up to overlay, {megapixels} MP, strokes on {PAINTED} images"
        figure(f"{case}: median", statistics.median(times), "ms", "<= 200")
        figure(f"{case}: slowest of {repeats}", max(times), "ms")

        for case, project in (("a new project", "new"), ("going on with those strokes", "project")):
            started = time.perf_counter()
            with painting(photos, Path(folder, project)) as (_, address):
                page.goto(address)
                wait_for(page, "photograph")
                elapsed = time.perf_counter() - started
            figure(f"command to first image, {files:,} files, {case}", elapsed, "s", "<= 2")


def _measure(page, size, megapixels):
    def timed(change, action):
        started = time.perf_counter()
        action()
        measured(page)
        figure(f"Measure step, {megapixels} MP: {change} to figures", time.perf_counter() - started, "s")

    timed("its tab", page.locator("#tabs [value=measure]").click)
    timed("a class to count", page.locator("#kinds input").first.click)
    timed("a condition", page.locator("#no-edge").click)
    page.click("summary:has-text('Area')")
    page.click("#mask-tools [value=circle]")
    timed("a drawn area", lambda: drag(page, size, *((size[0] * at, size[1] / 2) for at in (0.2, 0.8))))
    page.click("#mask-remove")
    measured(page)
    page.click("#tabs [value=paint]")


def _stroke(page, size, label, height):
    points = [(size[0] * (0.2 + step / 20), size[1] * (height + step % 2 / 50)) for step in range(12)]
    return draw(page, size, label, points, STROKE_MILLISECONDS)
