"""Make the picture of the Measure step, on a generated tray of seeds."""

import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from browsing import chromium, drag, draw, measured, name_classes, on_screen, painting, type_into, wait_for
from evaluation.trays import photographed, tray

SIZE = 900, 600


def make(path):
    seeds = tray(SIZE[::-1], 110, 40, 22, seed=3)
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        Path(folder, "trays").mkdir()
        Image.fromarray(photographed(seeds)).save(Path(folder, "trays", "tray.png"))
        with painting("trays", "segment-paint", folder) as (_, address):
            page = browser.new_page(viewport={"width": 1416, "height": 850})
            page.goto(address)
            wait_for(page, "detail")
            name_classes(page, ["card", "seed"])
            page.fill("#size", "4")
            for label, line in _strokes(seeds):
                draw(page, SIZE, label, line)
            page.click("#tabs [value=measure]")
            page.locator("#kinds").get_by_label("seed").click()
            page.get_by_label("Split those").click()
            page.click("#no-edge")
            type_into(page, "[data-option=min_size]", "40")
            page.click("summary:has-text('Area')")
            page.click("#mask-tools [value=circle]")
            drag(page, SIZE, (90, 300), (660, 300))
            measured(page)
            y, x = min(np.argwhere(seeds), key=lambda point: np.hypot(*(point - (200, 420))))
            page.mouse.click(*on_screen(page, SIZE, (x, y)))
            page.wait_for_selector("#rows-card")
            page.screenshot(path=path, quality=80)


def _strokes(seeds):
    """Round the inside and the outside of a few seeds."""
    for label, change in enumerate((cv2.dilate, cv2.erode)):
        moved = change(seeds.astype(np.uint8), np.ones((7, 7), np.uint8))
        for ring in cv2.findContours(moved, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0][10:40:10]:
            yield label, ring[::6, 0].tolist()
