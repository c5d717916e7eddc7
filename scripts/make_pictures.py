"""Make the pictures in docs/pictures with the product itself: all, or those of the functions that are named."""

import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

import check_pictures
import measure_picture
import recipe_pictures
from browsing import chromium, draw, name_classes, painting, until, wait_for
from segment import cut_out, find_regions, read_image, segment_files, segment_image

ROOT = Path(__file__).resolve().parent.parent
COFFEE, PICTURES = ROOT / "images" / "coffee.png", ROOT / "docs" / "pictures"


def side_by_side(name, *pictures):
    Image.fromarray(np.hstack(pictures)).save(PICTURES / name, quality=80, subsampling=0, optimize=True)


def learning():
    """The pages on learning show generated fields, whose true labels are known."""
    sys.path.append(str(ROOT / "tests"))
    from fields import save_fields

    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        save_fields("photos", "labels", range(4))
        save_fields("more", "truth", range(4, 16))
        photos, truths = (
            np.hstack([*map(read_image, sorted(Path(name).iterdir()))]) for name in ("photos", "labels")
        )
        shown = np.uint8([(59, 59, 79), (79, 176, 109), (240, 180, 41)])[np.atleast_3d(truths)[..., 0]]
        side_by_side("labelled.jpg", np.vstack([photos, shown]))
        for command in (
            "fit photos --labels labels --names soil,crop,moss -o field.json",
            "score more --labels truth --model field.json -o check",
        ):
            subprocess.run([sys.executable, "-m", "segment", *command.split()], check=True)
        shutil.copyfile("check/score/shares.png", PICTURES / "shares.png")
        side_by_side("errors.jpg", read_image("check/score/errors.png")[:690])


def paint_page():
    strokes = {
        "table": [
            [(200, 394), (80, 320), (55, 200), (40, 40), (170, 20), (280, 3), (420, 20), (570, 60)],
            [(450, 110), (500, 220), (470, 330), (390, 385)],
        ],
        "cup": [
            [(240, 62), (205, 75), (181, 110), (195, 160), (250, 195), (330, 195), (392, 145), (392, 80)]
        ],
        "coffee": [[(220, 135), (245, 105), (295, 93), (345, 112), (335, 150), (275, 168)]],
        "saucer": [
            [(150, 125), (95, 200), (115, 290), (220, 365), (330, 368), (420, 315), (462, 230), (435, 145)]
        ],
    }
    strokes["saucer"] += [[(150, 215), (215, 255), (300, 290), (370, 285)]]
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        shutil.copytree(ROOT / "images", Path(folder, "images"))
        with painting("images", "segment-paint", folder) as (_, address):
            page = browser.new_page(viewport={"width": 1416, "height": 850})
            page.goto(f"{address}#coffee.png")
            wait_for(page, "detail")
            name_classes(page, strokes)
            page.fill("#size", "10")
            for label, lines in enumerate(strokes.values()):
                for line in lines:
                    draw(page, (600, 400), label, line)
            with until(page, "detail"):
                page.click("#views [value=outlines]")
            page.wait_for_selector("#looked:not(:has-text('compared'))")
            page.screenshot(path=PICTURES / "paint.jpg", quality=85)
    measure_picture.make(PICTURES / "measure.jpg")


def first_steps():
    photo = read_image(ROOT / "images" / "astronaut.png")
    classes = {"dark": "#1a1612", "suit": "#dc6a3e", "pale": "#c8c0b8"}
    side_by_side("named.jpg", photo, segment_image(photo, classes=classes, smooth=1).overlay())


def gallery():
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        segment_files(ROOT / "images", folder, shared=True, k=4)
        page = browser.new_page(viewport={"width": 1100, "height": 700})
        page.goto(Path(folder, "index.html").as_uri())
        page.screenshot(path=PICTURES / "gallery.jpg", quality=80, full_page=True)


def sheets():
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(2):  # the first round compiles
            for command in (["run", "--force"], ["compare", "--method", "kmeans,gmm,spectral", "-k", "6"]):
                subprocess.run([sys.executable, "-m", "segment", *command, COFFEE, "-o", folder], check=True)
        for kind in ("overview", "compare"):
            side_by_side(f"{kind}.jpg", read_image(Path(folder, kind, "coffee.png.png")))


def smoothing_and_regions():
    side_by_side("smoothing.jpg", *(segment_image(COFFEE, smooth=smooth).render() for smooth in (0, 1, 4)))
    found = find_regions(ROOT / "images" / "astronaut.png")
    side_by_side("regions.jpg", found.outlines(), found.render())


def cutout():
    photo, strokes = read_image(COFFEE), Image.new("RGBA", (600, 400))
    pen = ImageDraw.Draw(strokes)
    pen.line([(40, 380), (30, 30), (120, 20)], "blue", 6)
    pen.line([(440, 20), (570, 40), (560, 370)], "blue", 6)
    pen.line(
        [(120, 230), (200, 340), (300, 370), (350, 290), (440, 220), (370, 110), (280, 40), (250, 150)],
        "lime",
        6,
    )
    alpha = cut_out(photo, strokes).probabilities(1)[..., None]
    marked = Image.alpha_composite(Image.fromarray(photo).convert("RGBA"), strokes).convert("RGB")
    side_by_side("cutout.jpg", np.asarray(marked), (photo * alpha + 255 * (1 - alpha)).astype(np.uint8))


def checking():
    check_pictures.make()


def recipes():
    recipe_pictures.make()


if __name__ == "__main__":
    makers = (
        recipes,
        first_steps,
        gallery,
        learning,
        paint_page,
        checking,
        sheets,
        smoothing_and_regions,
        cutout,
    )
    by_name = {make.__name__: make for make in makers}
    PICTURES.mkdir(exist_ok=True)
    for name in sys.argv[1:] or by_name:
        by_name[name]()
