import pytest

from segment import SegmentError
from segment.io.annotations.counts import read_counts

IMAGES = ["a.jpg", "day 2/é.jpg"]


def counts_of(tmp_path, text, images=IMAGES, encoding="utf-8"):
    (tmp_path / "counts.csv").write_bytes(text.encode(encoding))
    return read_counts(tmp_path / "counts.csv", images)


@pytest.mark.parametrize(
    "text",
    [
        "file,count\na.jpg,0\nday 2/é.jpg,1234\n",
        "\ufeffPlates, May\r\n\r\n Count ;note; File name\r\n0,0;x;A.JPG\r\n;;\r\n1 234;;e\u0301\r\n1234;;Total\r\n",
        "image\tcount\na\t0.0\nC:\\photos\\day 2\\é.jpg\t1234\na\t0",
        'file, count\nphotos/a.jpg, 0\né.jpg, "1,234"\n',
    ],
)
def test_tables_are_read_as_people_save_them(tmp_path, text):
    assert counts_of(tmp_path, text) == (dict(zip(IMAGES, (0, 1234), strict=True)), [])


def test_rows_and_images_without_a_partner_are_named(tmp_path):
    counts, notices = counts_of(tmp_path, "file,count\na.jpg,3\né.jpg,TNTC\nday 1/é.jpg,5\n")
    assert counts == {"a.jpg": 3} and "day 2/é.jpg" in notices[0] and "day 1/é.jpg" in notices[1]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a.jpg,1.234", "line 2 .*'1.234'"),
        ("a.jpg,1,234", "more cells"),
        ("a.jpg,-3", "whole number"),
        ("a.jpg,3\na.jpg,4", "line 3 .*second count"),
        ("a,3", r"could be a\.jpg, a\.png"),
        ("b.jpg,3", r"no count for a\.jpg"),
    ],
)
def test_what_is_unclear_is_refused(tmp_path, rows, cause):
    with pytest.raises(SegmentError, match=cause):
        counts_of(tmp_path, f"file,count\n{rows}\n", ["a.jpg", "a.png"])


def test_other_headers_and_encodings_are_refused(tmp_path):
    with pytest.raises(SegmentError, match="columns file and count"):
        counts_of(tmp_path, "a.jpg,3\n")
    with pytest.raises(SegmentError, match="CSV UTF-8"):
        counts_of(tmp_path, "file,count\né.jpg,3\n", encoding="cp1252")
