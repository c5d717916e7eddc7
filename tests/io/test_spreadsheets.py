import pytest

from segment.io.spreadsheets import delimiter_of


@pytest.mark.parametrize(
    ("text", "delimiter"),
    [
        ("point,answer,wet; dry\n1,a,b", ","),
        ("Plots, May\npoint;answer;size, mm\n1;a;2,5", ";"),
        ("point\tanswer\n1\ta", "\t"),
        ("", ","),
    ],
)
def test_the_header_tells_the_delimiter(text, delimiter):
    assert delimiter_of(text, lambda row: "point" in row) == delimiter
