"""Palettes for people and for design tools: colours' names, CSS and GIMP's format."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import PurePath
from typing import Any

import numpy as np
from PIL import ImageColor

from segment.base.planes import Doubles
from segment.color.spaces import convert_rows, rgb_of
from segment.reports.summary import Summary
from segment.reports.text import percentage, printable
from segment_kernels.classify import UNSURE


@cache
def _css_colors() -> tuple[list[str], Doubles]:
    """The names, and their colours in Lab. Of two names for one colour, the first in the alphabet."""
    names = {ImageColor.getrgb(name): name for name in sorted(ImageColor.colormap, reverse=True)}
    return list(names.values()), convert_rows(np.array(list(names), np.float64), "lab")


def nearest_name(color: str) -> str:
    """The CSS colour name that is nearest to "#rrggbb" in Lab."""
    names, colors = _css_colors()
    offsets = colors - convert_rows(np.array([rgb_of(color)], np.float64), "lab")
    return names[int(np.square(offsets).sum(axis=1).argmin())]


def add_color_names(summary: Summary) -> None:
    """Give each class a ``color_name``. The unsure pixels have no colour of their own, so theirs is None."""
    for row in summary.classes:
        row["color_name"] = None if row["id"] == UNSURE else nearest_name(row["color"])


def css(summaries: Sequence[Summary]) -> str:
    """Custom properties, named after the file and the class id."""
    lines, taken = [":root {"], set[str]()
    for summary in summaries:
        prefix = stem = re.sub(r"[\W_]+", "-", PurePath(summary.file).stem.lower()).strip("-") or "color"
        copy = 1
        while prefix in taken:
            copy += 1
            prefix = f"{stem}_{copy}"  # no stem has an underscore
        taken.add(prefix)
        lines.append(f"  {_comment(summary.file)}")
        lines += [
            f"  --{prefix}-{row['id']}: {row['color']}; {_comment(text)}" for row, text in _swatches(summary)
        ]
    return "\n".join([*lines, "}"])


def gpl(summaries: Sequence[Summary]) -> str:
    """One palette for GIMP, Inkscape or Krita. With several images, each colour's name tells its file."""
    several = len(summaries) > 1
    title = f"{len(summaries)} images" if several else printable(summaries[0].file)
    lines = ["GIMP Palette", f"Name: {title}", "#"]
    for summary in summaries:
        for row, text in _swatches(summary):
            levels = " ".join(f"{level:3d}" for level in rgb_of(row["color"]))
            lines.append(f"{levels}\t{printable(f'{summary.file}: {text}' if several else text)}")
    return "\n".join(lines)


def _swatches(summary: Summary) -> Iterator[tuple[dict[str, Any], str]]:
    for row in summary.classes:
        if row["id"] != UNSURE:
            yield row, f"{row['color_name']}, {percentage(row['share'])}, {row['name']}"


def _comment(text: str) -> str:
    """Nothing in the text can end the comment, or a style element around it."""
    inert = printable(text).replace("*/", "*\\/").replace("</", "<\\/")
    return f"/* {inert} */"
