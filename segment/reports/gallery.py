"""The page that shows a whole folder's results. It needs no network."""

from collections import Counter
from html import escape
from os import fsencode
from pathlib import Path
from typing import IO
from urllib.parse import quote

import numpy as np

from segment.classes.model import Segmentation
from segment.maps.outlines import distinct_color
from segment.points.planes import Bytes
from segment.reports.preview import Preview
from segment.reports.summary import STAGES, Summary, in_stage_order
from segment.reports.text import duration, percentage, printable, stops
from segment_kernels.classify import UNSURE

THUMBNAIL_SIDE = 160
_STANDS_OUT = 0.05  # this share of unfamiliar colours suggests that the model does not fit
_ODD_STOPS = 0.5
_LINKED_KINDS = ("overview", "segmented", "overlay", "reports")


def thumbnail(result: Segmentation) -> Bytes:
    return np.hstack(Preview(result, THUMBNAIL_SIDE, THUMBNAIL_SIDE).views())


class Gallery:
    """Written as the images come. The totals come last in the file, and the style sheet shows them first."""

    def __init__(self, page: IO[str]) -> None:
        template = Path(__file__).with_name("gallery.html").read_text("utf-8")
        head, self._tail = template.split("<!-- content -->")
        self._page, self._images, self._megapixels = page, 0, 0.0
        self._timings: Counter[str] = Counter()
        self._failures: list[str] = []
        page.write(f'{head}<main id="cards">\n')

    def add(self, summary: Summary, paths: list[str]) -> None:
        """``paths`` are the image's files, relative to the page."""
        if summary.error:
            self._failures.append(f"<li><b>{_text(summary.file)}</b>: {_text(summary.error)}</li>\n")
        if summary.classes:
            self._timings.update(summary.timings)
            self._images, self._megapixels = self._images + 1, self._megapixels + summary.megapixels
            self._page.write(_card(summary, paths))

    def finish(self) -> None:
        write, failures = self._page.write, "".join(self._failures)
        write(f"</main><section><p>{self._images:,} images, {self._megapixels:,.1f} megapixels; ")
        write(f"{len(self._failures):,} failed. ")
        write('Tables: <a href="classes.csv">classes.csv</a>, <a href="timings.csv">timings.csv</a>.</p>\n')
        if failures:
            write(
                f'<details open class="failures"><summary>Failures</summary><ul>{failures}</ul></details>\n'
            )
        write("<details open><summary>Where the time went, summed over the images</summary><table>\n")
        for stage, seconds in in_stage_order(self._timings).items():
            bar = f'<div class="time" style="width:{seconds / (max(self._timings.values()) or 1):.1%}"></div>'
            write(f"<tr><td>{STAGES[stage]}<td>{duration(seconds)}<td>{bar}\n")
        write(f"</table></details></section>{self._tail}")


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
        outline = row["color"] if row["id"] == UNSURE else distinct_color(row["id"])
        legend += (
            f'<span><i style="{paint};border-color:{escape(outline)}"></i>{_text(row["name"])} {share}</span>'
        )
    unfamiliar = summary.unfamiliar or 0.0
    facts = [f'<span class="{"odd" if unfamiliar > _STANDS_OUT else ""}">{unfamiliar:.1%} unfamiliar</span>']
    if summary.light is not None:
        facts.append(
            f'<span class="{"odd" if abs(summary.light) >= _ODD_STOPS else ""}">{stops(summary.light)}</span>'
        )
    facts += [f'<a href="{link}">{kind}</a>' for kind, link in links.items()]
    notices = "".join(f"<p>{_text(notice)}</p>" for notice in summary.notices)
    return (
        f'<article data-unfamiliar="{unfamiliar:.6f}" data-light="{abs(summary.light or 0)}">'
        f"<h2>{_text(summary.file)}</h2><figure>{picture}</figure>"
        f'<div class="bar">{bar}</div><p>{legend}</p><p>{" ".join(facts)}</p>{notices}</article>\n'
    )
