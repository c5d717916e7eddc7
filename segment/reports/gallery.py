"""The page that shows a whole folder's results. It needs no network and no server."""

import json
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from html import escape
from os import fsencode
from pathlib import Path
from string import Template
from typing import IO, Any, NamedTuple
from urllib.parse import quote

from segment.color.outlines import distinct_color
from segment.reports.progress import Progress
from segment.reports.summary import Summary
from segment.reports.text import duration, percentage, printable, stops
from segment_kernels.classify import UNSURE

PAGE_FILES = Path(__file__).with_name("page")
OWN_CLASSES = "Fitted alone: its classes are its own"
_STANDS_OUT = 0.05  # this share of unfamiliar colours suggests that the model does not fit
_ODD_STOPS = 0.5  # light that differs by this much is shown as a warning
_BYTES_IN_MEMORY = 1 << 20  # of cards; more go to a file
_MOST_ZONE_ROWS = 50_000  # in the whole page, which they would otherwise outweigh
_MODULES = "viewer.js", "outlines.js", "enlarged.js", "charts.js", "gallery.js"
_CHECK = re.compile("(?:<!--check-->.*<!--/check-->)?</header>", re.DOTALL)
_IMPORT = re.compile(r"^import .*\n", re.MULTILINE)


class ImageCard(NamedTuple):
    """Paths are relative to the page."""

    summary: Summary
    files: Sequence[str]
    original: str | None  # the photograph, if a browser can show it
    is_of_this_run: bool
    stale: str | None  # why it cannot be compared with the others

    @property
    def is_marked(self) -> bool:
        return self.stale not in (None, OWN_CLASSES)


class Gallery:
    """The cards wait in a file, because the totals come before them."""

    def __init__(self, cards: IO[str]) -> None:
        self._cards = cards
        self._done = self._earlier = self._alone = self._stale = self._zone_rows = 0
        self._megapixels = 0.0
        self._failures: list[str] = []
        self._models: set[str] = set()
        self._objects, self._images_counted = Counter[str](), Counter[str]()  # by kind

    def add(self, card: ImageCard) -> None:
        summary = card.summary
        if summary.error:
            self._failures.append(f"<li><b>{_text(summary.file)}</b>: {_text(summary.error)}</li>\n")
        if summary.classes:
            self._done += card.is_of_this_run
            self._earlier += not card.is_of_this_run
            self._alone += card.stale == OWN_CLASSES
            self._stale += card.is_marked
            self._megapixels += summary.megapixels
            if not card.is_marked:
                self._models.add(summary.model)
                self._objects.update(summary.counts)
                self._images_counted.update(summary.counts.keys())
            self._zone_rows += len(summary.measures.get("zones", {}).get("names", ()))
            self._cards.write(_article(card, lists_zones=self._zone_rows <= _MOST_ZONE_ROWS))

    def write(
        self, page: IO[str], progress: Progress, images: int, tables: Sequence[str], check: str
    ) -> None:
        """``images`` is the number that the run was given. ``check`` is the result of one, if there is any."""
        stages, earlier = progress.stages(), f" and {self._earlier:,} from earlier runs" * bool(self._earlier)
        done = f"{self._done:,}" + f" of {images:,}" * (self._done < images) + " image" + "s" * (images > 1)
        parts = {
            "style": _joined("common.css", "gallery.css"),
            # Browsers refuse imports on file://, so the modules become one.
            "script": _IMPORT.sub("", _joined(*_MODULES)),
            "totals": f"{done}{earlier}, {self._megapixels:,.1f} megapixels; {len(self._failures):,} failed",
            "tables": "".join(f'<a href="{_address(name)}">{_text(name)}</a>' for name in tables),
            "counts": "".join(map(self._total, self._objects)),
            "warnings": "\n".join(self._warnings(is_stopped=progress.done < images)),
            "elapsed": duration(sum(stages.values())),
            "times": "".join(
                f'<tr><td>{stage}<td>{duration(seconds)}<td><div class="time" '
                f'style="width:{seconds / max(stages.values()):.1%}"></div>\n'
                for stage, seconds in stages.items()
            ),
        }
        if check and not any(model in check for model in self._models):
            check = f'<p class="warning">This check is of another model than the cards\' own.</p>{check}'
        head, tail = _joined("gallery.html").split("$cards")
        page.write(with_check(Template(head).substitute(parts), check))
        self._cards.seek(0)
        shutil.copyfileobj(self._cards, page)
        page.write(Template(tail).substitute(parts))

    def _total(self, kind: str) -> str:
        count, images = self._objects[kind], self._images_counted[kind]
        return (
            f'<p class="total"><b>{_text(kind)}: {count:,}</b> in {images:,} image{"s" * (images > 1)}'
            + f", {count / images:,.1f} on average" * (images > 1)
            + "</p>"
        )

    def _warnings(self, is_stopped: bool) -> Iterator[str]:
        if is_stopped:
            yield '<p class="warning">The run was stopped. The same command goes on from here.</p>'
        if self._alone > 1:
            yield (
                '<p class="warning">Each image was fitted alone, so its classes cannot be compared with '
                "another's. <code>--shared</code> or <code>--model</code> gives them all the same classes.</p>"
            )
        if self._stale:
            yield f'<p class="warning">Marked cards cannot be compared with the rest: {self._stale:,} in all.</p>'
        if self._failures:
            failures = "".join(self._failures)
            yield f'<details open class="warning"><summary>Failures</summary><ul>{failures}</ul></details>'


@contextmanager
def new_gallery(staging: Path) -> Iterator[Gallery]:
    with tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY, "w+", encoding="utf-8", dir=str(staging)) as cards:
        yield Gallery(cards)


def with_check(page: str, section: str) -> str:
    """The page with that result of a check, in place of any earlier one. Without a page, a gallery of no images."""
    page = (
        page
        or _joined("gallery.html").partition("<style>")[0]
        + f"<style>{_joined('common.css', 'gallery.css')}</style><header></header>"
    )
    return _CHECK.sub(lambda _: f"<!--check-->{section}<!--/check--></header>", page, 1) if section else page


def _joined(*names: str) -> str:
    return "".join((PAGE_FILES / name).read_text("utf-8") for name in names)


def _text(text: str) -> str:
    return escape(printable(text))


def _address(path: str) -> str:
    return quote(fsencode(path))


def _article(card: ImageCard, lists_zones: bool) -> str:
    summary, by_folder = card.summary, {path.partition("/")[0]: _address(path) for path in card.files}
    counted = sum(row["pixels"] for row in summary.classes) or 1
    data = {
        "size": [summary.width, summary.height],
        "classes": [{"name": printable(row["name"]), "share": row["share"]} for row in summary.classes],
        "unfamiliar": summary.unfamiliar,
        "light": abs(summary.light or 0),
        "stale": card.is_marked,
        "areas": None if card.stale else [round(row["pixels"] / counted, 4) for row in summary.classes],
        "original": card.original and _address(card.original),
        "files": [_address(path) for path in sorted(card.files, key=lambda path: (len(path), path))],
        **_measured(summary, lists_zones),
    }
    quoted = escape(json.dumps(data, separators=(",", ":")), quote=False).replace("'", "&#39;")
    picture = f'<img loading="lazy" alt="" src="{by_folder.get("thumbnails", "")}">'
    overview = f'<a href="{by_folder["overview"]}">overview</a>' if "overview" in by_folder else ""
    return (
        f"""<article{' class="stale"' * card.is_marked} data-image='{quoted}'><h2>{_text(summary.file)}</h2>"""
        f'<button aria-label="Enlarge {_text(summary.file)}">{picture}</button>'
        f'<div class="facts">{_shares(summary)}{_counts(summary)}{_zone_ranges(summary)}'
        f'<p class="notes">{"".join(_facts(card))}{overview}</p>'
        f"{''.join(f'<p>{_text(notice)}</p>' for notice in summary.notices)}</div></article>\n"
    )


def _area_unit(summary: Summary) -> str:
    return f"{summary.measures['unit']}²" if "unit" in summary.measures else "pixels"


def _measured(summary: Summary, lists_zones: bool) -> dict[str, Any]:
    """For the page's script. Older records have no sizes, and no zones' names."""
    data: dict[str, Any] = {}
    if kinds := summary.measures.get("objects"):
        unit = _area_unit(summary)
        data["objects"] = [
            {"name": printable(kind["of"]), "count": kind["count"], "unit": unit, "sizes": kind.get("sizes")}
            for kind in kinds
        ]
    if lists_zones and "names" in (zones := summary.measures.get("zones", {})):
        data["zones"] = {key: zones.get(key, []) for key in ("count", "shares", "counts")}
        data["zones"]["names"] = list(map(printable, zones["names"]))
    return data


def _counts(summary: Summary) -> str:
    lines = ""
    for kind in summary.measures.get("objects", ()):
        lines += f'<p class="count"><b>{_text(kind["of"])}: {kind["count"]:,}</b>'
        if median := kind.get("median_area"):
            area = f"{median:,.0f}" if median >= 100 else f"{median:.3g}"
            lines += f"<span>median area {area} {_text(_area_unit(summary))}</span>"
        if rejected := kind.get("rejected"):
            lines += f'<span class="faint">{rejected:,} rejected</span>'
        lines += "</p>"
    return lines


def _zone_ranges(summary: Summary) -> str:
    if not (count := (zones := summary.measures.get("zones", {})).get("count")):
        return ""
    ranges = "".join(
        f"<span>{_text(row['name'])} {' to '.join(map(percentage, ends))}</span>"
        for row, ends in zip(summary.classes, zones.get("ranges", ()), strict=False)
        if ends
    )
    return f'<p class="zones"><b>{count:,} zone{"s" * (count > 1)}</b>{ranges}</p>'


def _shares(summary: Summary) -> str:
    bar = legend = ""
    for row in summary.classes:
        paint = f"background:{escape(row['color'])}"
        outline = escape(row["color"] if row["id"] == UNSURE else distinct_color(row["id"]))
        share = percentage(row["share"]) if row["status"] == "ok" else "excluded"
        bar += f'<i style="{paint};flex:{row["share"] or 0:.4f}"></i>'
        legend += f'<span><i style="{paint};border-color:{outline}"></i>{_text(row["name"])} {share}</span>'
    return f'<div class="bar">{bar}</div><p>{legend}</p>'


def _facts(card: ImageCard) -> Iterator[str]:
    def fact(text: str, is_odd: bool) -> str:
        return f'<span class="{"warning" if is_odd else "faint"}">{text}</span>'

    unfamiliar, light = card.summary.unfamiliar or 0.0, card.summary.light
    if card.stale:
        yield fact(card.stale, card.is_marked)
    yield fact(f"{unfamiliar:.1%} unfamiliar", unfamiliar > _STANDS_OUT)
    if light is not None and card.stale != OWN_CLASSES:
        yield fact(stops(light), abs(light) >= _ODD_STOPS)
