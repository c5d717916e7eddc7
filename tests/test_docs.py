import doctest
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile

import segment
from clips import clip
from evaluation.trays import photographed, tray
from fields import save_fields
from scenes import ROOT, save
from segment.cli import main

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = (ROOT / "docs" / "reference.md").read_text("utf-8")


@pytest.fixture
def examples_files(cli, coffee):
    """Every file that an example names."""
    shutil.copytree(ROOT / "images", "images")
    for name in ("photo.jpg", "plots/a.jpg", "plots/b.jpg", "leaves/a.jpg"):
        save(name, coffee)
    for place, name in enumerate(("plant", "shaded", "soil", "healthy", "lesion")):
        save(f"{name}.png", coffee[200:230, 100 * place : 100 * place + 30])
    save_fields("photos", "labels", range(2), (120, 160))
    save_fields("more", "truth", range(2, 4), (120, 160))
    seeds = np.pad(tray((200, 200), 12, 30, 16), ((0, 0), (60, 0)))
    seeds[20:80, 10:50] = True  # the card of known area
    save("trays/a.jpg", photographed(seeds))
    for name, colonies in (("a", seeds), ("b", seeds[::-1])):
        save(f"plates/{name}.png", photographed(colonies)), save(f"two/{name}.png", photographed(colonies))
        save(f"outlines/{name}.png", colonies.astype(np.uint8))
    Path("plots.geojson").write_text('{"type": "Polygon", "coordinates": [[[9, 9], [300, 9], [300, 200]]]}')
    strokes = np.zeros(coffee.shape[:2], np.uint8)
    strokes[20:380, 20:24], strokes[140:144, 240:340] = 1, 2
    save("strokes.png", strokes)
    for name, image in (("slide.tif", coffee), ("mosaic.tif", coffee), ("field.tif", strokes == 0)):
        tifffile.imwrite(name, image, tile=(128, 128))
    clip("clip.avi", [coffee] * 3, codec="mjpeg")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(cli, examples_files, page):
    text, names = page.read_text("utf-8"), {}
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "json":
            Path("example.json").write_text(code)
            assert segment.load_model("example.json").names
        elif language == "sh":
            for line in code.splitlines():
                program, *arguments = shlex.split(line.removeprefix("python "), comments=True)
                if Path(program).name == "segment":
                    cli(*arguments)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (name or page.name)
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings], name


def test_the_docstrings_examples_run(examples_files):
    finder, runner = doctest.DocTestFinder(), doctest.DocTestRunner()
    results = [runner.run(test) for name in segment.__all__ for test in finder.find(getattr(segment, name))]
    assert sum(result.attempted for result in results) >= 10 and not any(result.failed for result in results)


def test_every_command_option_and_public_name_is_documented():
    for name, command in main.commands.items():
        assert re.search(f"`segment {name}[ `]", REFERENCE), name
        for flag in (flag for parameter in command.params for flag in parameter.opts if flag.startswith("-")):
            assert re.search(f"`{flag}[` ]", REFERENCE), flag
    for name in segment.__all__:
        assert re.search(f"`{name}[`(]", REFERENCE), name
