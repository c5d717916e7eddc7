from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pytest
from PIL import Image

from segment import SegmentError, fit_model, segment_image
from segment.base.journal import Journal
from segment.base.settings import Reading
from segment.base.workers import Workers
from segment.io.annotations.marks import read_marks
from segment.run.sources.loading import load_pixels

SHAPE = (120, 160)
APART = [((10, 20), (150, 20)), ((10, 50), (150, 70)), ((20, 105), (140, 95))]
CROSSING = [((10, 20), (150, 100)), ((10, 100), (150, 25)), ((10, 45), (150, 45))]
PRIMARIES = [(0, 0, 255), (255, 0, 0), (0, 255, 0)]  # dark to light


def marks_of(scribbles: Any) -> np.ndarray:
    """0 where unmarked, and otherwise the class plus 1."""
    marks = read_marks(
        scribbles,
        load_pixels(np.zeros(SHAPE, np.uint8), Reading(), Workers(1), Journal()),
        Reading.max_pixels,
        Journal(),
    )
    drawn = np.zeros(SHAPE, int)
    drawn.flat[marks.places] = marks.labels + 1
    return drawn


def painted(lines: list, colors: list, brush: str, paper: Any = None) -> tuple[Image.Image, np.ndarray]:
    """A layer of strokes, and the class plus 1 of the pixels that only one stroke touches."""
    layer, covers = Image.new("RGBA", SHAPE[::-1], paper or (0, 0, 0, 0)), []
    for line, color in zip(lines, colors, strict=True):
        cover = cv2.line(np.zeros(SHAPE, np.uint8), *line, 255, 1 if brush == "thin" else 7, cv2.LINE_AA)
        cover = cv2.GaussianBlur(cover, (0, 0), 3) if brush == "soft" else cover
        covers.append(cover // 2 if brush == "translucent" else cover)
        layer.alpha_composite(Image.fromarray(np.dstack([np.full((*SHAPE, 3), color, np.uint8), covers[-1]])))
    alone = np.count_nonzero(covers, axis=0) == 1
    return layer.convert("RGB") if paper else layer, (np.argmax(covers, axis=0) + 1) * alone


def assert_read(scribbles: Any, truth: np.ndarray) -> None:
    drawn = marks_of(scribbles)
    assert drawn.max() == truth.max()
    assert np.array_equal(drawn[(drawn > 0) & (truth > 0)], truth[(drawn > 0) & (truth > 0)])
    assert np.bincount(drawn.ravel()).min() > 30


@pytest.mark.parametrize("brush", ["thin", "round", "soft", "translucent"])
@pytest.mark.parametrize("lines", [APART, CROSSING])
@pytest.mark.parametrize("paper", [None, "white", "black", "grey"])
def test_blends_make_no_classes(brush: str, lines: list, paper: Any) -> None:
    assert_read(*painted(lines, PRIMARIES, brush, paper))


@pytest.mark.parametrize(
    ("levels", "paper"), [((0, 128, 255), None), ((80, 160, 255), "black"), ((0, 90, 170), "white")]
)
@pytest.mark.parametrize("brush", ["round", "soft"])
def test_grey_strokes(levels: tuple[int, ...], paper: Any, brush: str) -> None:
    layer, truth = painted(APART, [(level,) * 3 for level in levels], brush, paper)
    assert_read(layer.convert("L" if paper else "LA"), truth)


def test_a_paint_between_two_others_is_a_class() -> None:
    layer, truth = painted(CROSSING, [(255, 0, 0), (255, 128, 0), (255, 255, 0)], "round")
    assert_read(np.asarray(layer), truth)


@pytest.mark.parametrize("paper", ["white", "black"])
@pytest.mark.parametrize("quality", [75, 95])
def test_jpeg_noise_makes_no_classes(tmp_path: Path, paper: str, quality: int) -> None:
    layer, truth = painted(APART, [(0, 0, 255), (255, 0, 0), (100, 200, 0)], "round", paper)
    layer.save(tmp_path / "marks.jpg", quality=quality)
    assert_read(tmp_path / "marks.jpg", truth)


@pytest.mark.parametrize("form", ["array", "float", "indexed", "grey", "close greys", "16-bit"])
def test_numbers_are_exact(tmp_path: Path, form: str) -> None:
    truth = np.zeros(SHAPE, np.uint8)
    truth[5, 5:50], truth[6:9, 5:50], truth[50, 50] = 3, 1, 2
    wide = truth.astype(np.uint16) * 7
    if form in ("array", "float"):
        assert np.array_equal(marks_of(wide if form == "array" else truth / 1), truth)
        return
    image = Image.fromarray({"16-bit": wide, "close greys": (truth + 100) * (truth > 0)}.get(form, truth))
    if form == "indexed":
        image.putpalette([9, 9, 9, 255, 255, 255, 200, 0, 0, 0, 0, 0])
    image.save(tmp_path / "marks.png")
    assert np.array_equal(marks_of(tmp_path / "marks.png"), truth)


@pytest.mark.parametrize("form", ["png", "jpg", "indexed", "array"])
@pytest.mark.parametrize("kind", ["trimap", "strokes"])
def test_grey_between_black_and_white_is_unmarked(tmp_path: Path, kind: str, form: str) -> None:
    radius = np.hypot(*np.ogrid[-60:60, -80:80])
    truth = np.select([radius < 30, radius > 42], [2, 1])
    truth *= kind == "trimap" or abs(np.arange(120)[:, None] - 60) < 4
    levels = np.array([128, 0, 255], np.uint8)[truth]
    path = tmp_path / ("marks.jpg" if form == "jpg" else "marks.png")
    (
        Image.fromarray(levels).convert("RGB").quantize() if form == "indexed" else Image.fromarray(levels)
    ).save(path)
    assert_read(levels if form == "array" else path, truth)
    assert (marks_of(levels if form == "array" else path)[truth == 0] > 0).mean() < 0.02


@pytest.mark.parametrize("brush", ["round", "soft"])
def test_grey_and_white_strokes_on_black_are_still_two_classes(brush: str) -> None:
    assert_read(*painted(APART[:2], [(128,) * 3, (255,) * 3], brush, "black"))


def test_marks_define_the_classes_in_rising_order() -> None:
    image, scribbles = np.full((*SHAPE, 3), (200, 180, 40), np.uint8), np.zeros(SHAPE, int)
    image[:, 80:], scribbles[5, :9], scribbles[5, -9:] = (10, 20, 90), 4, 9
    result = segment_image(image, scribbles=scribbles)
    assert [(c.color, c.share) for c in result.classes] == [("#c8b428", 0.5), ("#0a145a", 0.5)]
    assert np.array_equal(fit_model([image], scribbles=scribbles).segment(image).labels, result.labels)
    with pytest.raises(SegmentError, match="one image"):
        fit_model([image, image], scribbles=scribbles)
    with pytest.raises(SegmentError, match="class 1 lie only on"):
        segment_image(image, scribbles=scribbles, mask=scribbles != 9)


@pytest.mark.parametrize(
    ("scribbles", "message"),
    [
        (np.ones((5, 5), int), "shape"),
        (np.zeros(SHAPE, int), "no marks"),
        (np.zeros((*SHAPE, 4), np.uint8), "no marks"),
        (np.eye(*SHAPE, dtype=bool), "one class"),
        (painted(APART, [(255, 0, 0)] * 3, "soft", "white")[0], "one class"),
        (-np.eye(*SHAPE, dtype=int), "whole numbers"),
        (np.arange(120 * 160).reshape(SHAPE), "limit"),
        (Image.open("images/coffee.png").resize(SHAPE[::-1]), "without the photograph"),
        ("missing.png", "missing.png"),
        (3, "integer array"),
    ],
)
def test_refusals(scribbles: Any, message: str) -> None:
    with pytest.raises(SegmentError, match=message):
        marks_of(scribbles)
