"""Folders of the first release keep their shared model, and the user's edits to it."""

import json
from pathlib import Path

import pytest

from scenes import BLUE, RED, save, stripes, table

MODEL = Path("segment-output/model.json")
NAMED = ("--class", "a=#aa3311", "--class", "b=#1133ee")


def rename_as_first_release():
    document = json.loads(MODEL.read_text())
    del document["settings"]["value_range"]
    document["classes"][0]["name"] = "mine"
    MODEL.write_text(json.dumps(document))


@pytest.mark.parametrize(
    ("before", "after", "is_kept"),
    [
        ((*NAMED, "--no-robust"), NAMED, True),
        (("-k", 2), ("-k", 2, "--no-robust"), True),
        ((*NAMED, "--no-robust"), (*NAMED, "--class", "c=#ffffff"), False),
    ],
)
def test_robust_fitting_alone_does_not_replace_an_edited_model(cli, before, after, is_kept):
    save("in/a.png", stripes([RED, BLUE], noise=3))
    cli("run", "in", "--shared", "--save", "none", *before)
    rename_as_first_release()
    cli("run", "in", "--shared", "--save", "none", *after)
    assert (table()[0]["name"] == "mine") == is_kept
