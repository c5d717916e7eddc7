"""The page that shows a whole folder's results. It needs no network."""

from collections import Counter
from collections.abc import Callable, Iterator
from html import escape
from importlib.resources import files
from os import fsencode
from typing import IO
from urllib.parse import quote

import numpy as np

from segment.color.points import Bytes
from segment.reports.preview import Preview
from segment.reports.summary import STAGES, Summary, in_stage_order
from segment.reports.text import duration, percentage, printable
from segment.result import Segmentation

THUMBNAIL_SIDE = 160
_STANDS_OUT = 0.05  # this share of unfamiliar colours suggests that the model does not fit
_LINKED_KINDS = ("overview", "segmented", "overlay", "reports")

Entry = tuple[Summary, list[str]]  # with its files, relative to the page


def thumbnail(result: Segmentation) -> Bytes:
    """The photograph and its segmentation, side by side."""
    preview = Preview(result, THUMBNAIL_SIDE, THUMBNAIL_SIDE)
    return np.hstack([preview.photo(), preview.segmentation()])


def write_gallery(page: IO[str], entries: Callable[[], Iterator[Entry]]) -> None:
    """``entries`` is called for each pass, so that any number of images takes the same memory."""
    timings: Counter[str] = Counter()
    images, megapixels, failures = 0, 0.0, []
    for summary, _ in entries():
        timings.update(summary.timings)
        images, megapixels = images + bool(summary.classes), megapixels + summary.megapixels
        if summary.error:
            failures.append(f"<li><b>{_text(summary.file)}</b>: {_text(summary.error)}</li>")
    head, tail = (
        files("segment.reports").joinpath("gallery.html").read_text("utf-8").split("<!-- content -->")
    )
    page.write(f"{head}<p>{images:,} images, {megapixels:,.1f} megapixels; {len(failures):,} failed. ")
    page.write('Tables: <a href="classes.csv">classes.csv</a>, <a href="timings.csv">timings.csv</a>.</p>\n')
    if failures:
        page.write(
            f'<details open class="failures"><summary>Failures</summary><ul>{"".join(failures)}</ul></details>\n'
        )
    page.write("<details open><summary>Where the time went, summed over the images</summary><table>\n")
    for stage, seconds in in_stage_order(timings).items():
        bar = f'<div class="time" style="width:{seconds / (max(timings.values()) or 1):.1%}"></div>'
        page.write(f"<tr><td>{_text(STAGES.get(stage, stage))}<td>{duration(seconds)}<td>{bar}\n")
    page.write('</table></details>\n<main id="cards">\n')
    page.writelines(_card(summary, paths) for summary, paths in entries() if summary.classes)
    page.write(f"</main>{tail}")


def _text(text: str) -> str:
    return escape(printable(text))


def _card(summary: Summary, paths: list[str]) -> str:
    links = {path.partition("/")[0]: path for path in paths}
    links = {kind: quote(fsencode(links[kind])) for kind in (*_LINKED_KINDS, "thumbnails") if kind in links}
    picture = f'<img loading="lazy" alt="" src="{links.pop("thumbnails")}">' if "thumbnails" in links else ""
    bar = legend = ""
    for row in summary.classes:
        paint = f"background:{escape(row['color'])}"
        share = percentage(row["share"]) if row["status"] == "ok" else "excluded"
        bar += f'<i style="{paint};flex:{row["share"] or 0:.4f}"></i>'
        legend += f'<span><i style="{paint}"></i>{_text(row["name"])} {share}</span>'
    unfamiliar = summary.unfamiliar or 0.0
    facts = [f'<span class="{"odd" if unfamiliar > _STANDS_OUT else ""}">{unfamiliar:.1%} unfamiliar</span>']
    facts += [f'<a href="{link}">{kind}</a>' for kind, link in links.items()]
    notices = "".join(f"<p>{_text(notice)}</p>" for notice in summary.notices)
    return (
        f'<article data-unfamiliar="{unfamiliar:.6f}"><h2>{_text(summary.file)}</h2><figure>{picture}</figure>'
        f'<div class="bar">{bar}</div><p>{legend}</p><p>{" ".join(facts)}</p>{notices}</article>\n'
    )
