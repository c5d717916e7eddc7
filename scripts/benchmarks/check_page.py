"""``segment check`` in Chromium, which shares the two cores with the server."""

import os
import statistics
import tempfile
import time
from pathlib import Path

from PIL import Image

from benchmarks.measure import figure, photographs, resized
from browsing import SCREEN, chromium, served, wait_for
from segment import fit_files

DISTINCT, ANSWERS, MILLISECONDS_TO_ANSWER = 5, 60, 250  # a quicker hand than anyone's


def run(data, megapixels=12, files=60):
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        photos, page = Path(folder, "photos"), browser.new_page(viewport=SCREEN)
        photos.mkdir()
        for place, path in enumerate(photographs(data)[-DISTINCT:]):
            Image.fromarray(resized(path, megapixels)).save(photos / f"{place}.jpg", quality=92)
        fit_files(photos, 3).save(Path(folder, "m.json"))
        for place in range(DISTINCT, files):
            os.link(photos / f"{place % DISTINCT}.jpg", photos / f"{place}.jpg")
        started, times = time.perf_counter(), []
        with served("check", photos, "--model", "m.json", folder=folder) as (_, address):
            page.goto(address)
            wait_for(page, "point")
            figure(
                f"command to first point, {files} files of {megapixels} MP",
                time.perf_counter() - started,
                "s",
            )
            for _ in range(ANSWERS):
                page.wait_for_timeout(MILLISECONDS_TO_ANSWER)
                page.evaluate("performance.clearMeasures()")
                page.keyboard.press("1")
                times.append(1000 * wait_for(page, "point"))
        figure("key to next point: median", statistics.median(times), "ms", "<= 100")
        figure(f"key to next point: slowest of {ANSWERS}", max(times), "ms", "<= 100")
