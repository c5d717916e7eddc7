"""The pictures of checking. They show generated fields, whose true labels give the answers."""

import csv
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from PIL import Image

from browsing import chromium, served
from segment import fit_files

ROOT = Path(__file__).resolve().parent.parent
PICTURES = ROOT / "docs" / "pictures"


def make():
    sys.path.append(str(ROOT / "tests"))
    from fields import save_fields

    with tempfile.TemporaryDirectory() as folder, chdir(folder), chromium() as browser:
        for group, numbers in (("north", range(3)), ("south", range(3, 6))):
            save_fields(f"photos/{group}", f"truth/{group}", numbers)
        fit_files("photos/north", labels="truth/north", names="soil,crop,moss").save("m.json")
        with served("check", "photos", "--model", "m.json", "-o", "out") as (_, address):
            page = browser.new_page(viewport={"width": 1200, "height": 560})
            page.goto(address)
            for row in csv.DictReader(Path("out/points.csv").read_text("utf-8").splitlines()):
                page.wait_for_selector(f"#title:has-text('Point {row['point']} ') ~ #file:not(:empty)")
                if row["point"] == "90":
                    page.screenshot(path=PICTURES / "check.jpg", quality=85, animations="disabled")
                truth = Image.open(Path("truth", row["file"]).with_suffix(".png"))
                page.keyboard.press(str(1 + truth.getpixel((int(row["x"]), int(row["y"])))))
            page.wait_for_selector("#saved:has-text('All saved')")
        shutil.copyfile("out/checked.svg", PICTURES / "checked.svg")
