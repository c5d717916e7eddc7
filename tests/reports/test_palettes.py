import json
import re
from io import BytesIO

import pytest
from PIL.GimpPaletteFile import GimpPaletteFile

from scenes import save, stripes
from segment.reports.palettes import nearest_name

AWKWARD = "a */ b {} </style>\n1 2 3 \\"


@pytest.fixture
def flags(cli):
    for name in ("in/flag.png", "in/more/flag.png"):
        save(name, stripes([(0, 0, 128), (255, 215, 0)], [30, 10]))


def test_the_nearest_name():
    assert [nearest_name(color) for color in ("#fe0102", "#808080", "#00ffff", "#1a1a6a")] == [
        "red",
        "gray",
        "aqua",
        "midnightblue",
    ]


def test_the_table_and_json_name_each_colour(cli, flags):
    assert re.search(r"#000080 +navy +75.0%", cli("palette", "in/flag.png", "-k", 2).stdout)
    for form in (["--json"], ["--format", "json"]):
        (summary,) = json.loads(cli("palette", "in/flag.png", "-k", 2, "--min-confidence", 0.5, *form).stdout)
        assert [row["color_name"] for row in summary["classes"]] == ["navy", "gold", None]
    cli("palette", "in", "--json", "--format", "css", status=2)


def test_css_has_a_property_for_each_colour_and_names_stay_in_comments(cli, flags):
    text = cli("palette", "in", "--class", f"{AWKWARD}=navy", "--class", "b=gold", "--format", "css").stdout
    assert "</" not in text
    assert "".join(re.sub(r"/\*.*?\*/", "", text).split()) == (
        ":root{--flag-0:#000080;--flag-1:#ffd700;--flag_2-0:#000080;--flag_2-1:#ffd700;}"
    )


def test_gpl_is_one_palette_with_a_line_for_each_colour(cli, flags):
    text = cli("palette", "in", "--class", f"{AWKWARD}=navy", "--class", "b=gold", "--format", "gpl").stdout
    assert len(text.splitlines()) == 3 + 4
    assert list(GimpPaletteFile(BytesIO(text.encode())).palette[:12]) == [0, 0, 128, 255, 215, 0] * 2


@pytest.mark.parametrize("form", ["css", "gpl"])
def test_nothing_is_printed_if_every_file_fails(cli, tmp_path, form):
    (tmp_path / "bad.png").write_text("no")
    assert not cli("palette", "bad.png", "--format", form, status=1).stdout
