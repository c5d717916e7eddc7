import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from scenes import save
from segment import SegmentError
from segment.io.annotations.label_pictures import read_labels
from segment.io.annotations.label_sets import Contents
from segment.io.annotations.legend import Meaning, legend_of

IDS = np.zeros((90, 120), np.uint8)
cv2.circle(IDS, (35, 45), 25, 1, -1)
cv2.circle(IDS, (90, 45), 18, 2, -1)
COLORS = np.array([(0, 0, 0), (200, 0, 0), (0, 220, 0)], np.uint8)
PARTLY = np.where(np.arange(120) % 20 < 12, IDS, np.uint8(255))


def classes_of(*sources, count=None, known=()):
    pictures = [read_labels(source, IDS.shape, "a.jpg", 10**9) for source in sources]
    contents = [Contents("a.jpg", found.values, found.areas[:, None]) for found in pictures]
    legend = legend_of(contents, count and list("abc")[:count], None, Meaning(known))
    tables = [np.array([*legend.table(found.values), -1]).astype(np.uint8) for found in pictures]
    return [found.spread(table).reshape(IDS.shape) for found, table in zip(pictures, tables, strict=True)]


def indexed(ids, colors):
    image = Image.fromarray(ids)
    image.putpalette(np.uint8(colors).tobytes())
    return image


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (PARTLY, PARTLY),
        (np.ma.array(IDS, mask=PARTLY == 255), PARTLY),
        (PARTLY.astype(np.int8), PARTLY),
        (np.where(PARTLY == 255, np.nan, PARTLY), PARTLY),
        (Image.fromarray(PARTLY.astype(np.uint16)), PARTLY),
        (Image.fromarray(PARTLY).convert("RGB"), PARTLY),
        (IDS == 1, IDS == 1),
        (Image.fromarray(IDS == 1), IDS == 1),
        (np.uint8(IDS == 1) * 255, IDS == 1),
        (np.uint16(IDS == 1) * 65535, IDS == 1),
        (np.uint8([0, 128, 255])[IDS], IDS),
        (indexed(PARTLY, COLORS[::-1]), PARTLY),
        (indexed(np.uint8(IDS != 1), [(255,) * 3, (0,) * 3]), IDS == 1),
        (COLORS[IDS], IDS),
        (np.dstack([COLORS[IDS], np.uint8(PARTLY < 255) * 255]), PARTLY),
    ],
)
def test_labels_are_read_as_their_tools_save_them(source, expected):
    assert (classes_of(source)[0] == expected).all()


def test_a_value_means_one_class_in_the_whole_set():
    two = np.uint8(IDS == 2) * 2
    assert (classes_of(COLORS[IDS], COLORS[two], COLORS[0 * IDS])[1] == two).all()
    assert (classes_of(indexed(IDS, COLORS), indexed(2 - IDS, COLORS[::-1]))[1] == IDS).all()
    only_first = np.uint8(IDS > 0) * 255
    assert (classes_of(IDS, only_first)[1] == only_first).all()
    learnt = (("#000000",), ("#c80000",), ("#00dc00",))
    assert (classes_of(COLORS[two], count=3, known=learnt)[0] == two).all()
    assert (classes_of(IDS, count=3, known=learnt)[0] == IDS).all()


def test_names_say_how_numbers_count():
    assert (classes_of(IDS + 1, count=3)[0] == IDS).all()
    assert (classes_of(IDS + 1)[0] == IDS + 1).all()
    assert (classes_of(np.uint8([0, 128, 255])[IDS], count=2)[0] == np.uint8([0, 1, 255])[IDS]).all()


@pytest.mark.parametrize("colors", [COLORS, np.uint8([0, 255, 255])])
def test_blends_along_edges_are_no_classes(tmp_path, colors):
    expected = IDS if colors.ndim == 2 else np.uint8(IDS > 0)
    files = [save(tmp_path / f"{quality}.jpg", colors[IDS], quality=quality) for quality in (75, 90)]
    for found in classes_of(*files, Image.fromarray(cv2.GaussianBlur(colors[IDS], None, 0.6))):
        assert (found == expected).mean() > 0.85 and (found == expected)[found < 255].all()


def test_what_is_no_label_picture_is_refused(coffee):
    for source, cause in [
        (coffee[:90, :120], "photograph|values"),
        (IDS / 3, "whole"),
        (IDS | 255, "no pixel"),
    ]:
        with pytest.raises(SegmentError, match=cause):
            classes_of(source)


def test_a_compressed_mask_of_thin_lines_keeps_them(tmp_path):
    mask = np.zeros_like(IDS)
    for left in range(0, 100, 14):
        cv2.line(mask, (left, 0), (left + 20, 89), 1, 2)
    assert (classes_of(save(tmp_path / "a.jpg", mask * 255, quality=90))[0] == mask).mean() > 0.99


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.float32])
def test_colours_are_the_same_in_any_type(dtype):
    # Ids are often packed as red + 256 * green, so that a channel holds only 0 and 1.
    colors = np.array([(0, 0, 0), (7, 0, 0), (7, 1, 0)], dtype)
    found = read_labels(colors[IDS], IDS.shape, "a.jpg", 10**9)
    assert [value.color for value in found.values] == [0, 0x070000, 0x070100]


def test_a_page_for_each_class_is_known_by_the_content(tmp_path):
    path = tmp_path / "a.btf"
    tifffile.imwrite(path, np.uint8([IDS == 1, IDS == 2]), photometric="minisblack")
    for source in (path, path.read_bytes()):
        found = read_labels(source, IDS.shape, "a.jpg", 10**9)
        assert found.channels == 2 and (found.spread(np.arange(4)) == IDS.ravel()).all()
