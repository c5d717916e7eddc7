"""What the commands print. Click drops the colours when the output is not a terminal."""

import json
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from segment.base.limits import VIDEO_SUFFIXES
from segment.cli.shell import shows_color
from segment.color.spaces import rgb_of
from segment.model.color_model import ColorModel
from segment.reports.summary import STAGES, Summary, in_stage_order
from segment.reports.text import duration, percentage, printable
from segment.run.scheduling import Watcher

if TYPE_CHECKING:
    from tqdm import tqdm

_BAR = "{desc}: {percentage:3.0f}%|{bar}| {remaining} left{postfix}"


def say(text: str, err: bool = False) -> None:
    click.echo(printable(text), err=err)


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2))


def print_table(rows: Sequence[Sequence[str]], colors: Sequence[str] = ()) -> None:
    """A header and rows, figures aligned right; in a terminal, ``colors`` puts a swatch before each row."""
    cells = [[printable(cell) for cell in row] for row in rows]
    columns = list(zip(*cells, strict=True))
    widths = [max(map(len, column)) for column in columns]
    is_figure = [all(cell[:1].isdigit() or cell[:1] in "-" for cell in column[1:]) for column in columns]
    swatches = [click.style("    ", bg=rgb_of(color)) for color in colors] if shows_color() else []  # type: ignore[arg-type]
    for place, row in enumerate(cells):
        padded = (
            cell.rjust(width) if right else cell.ljust(width)
            for cell, width, right in zip(row, widths, is_figure, strict=True)
        )
        line = "  ".join(padded).rstrip()
        swatch = f"{swatches[place - 1] if place else '    '}  " if swatches else ""
        click.echo(f"  {swatch}{line if place else click.style(line, bold=True)}")


def print_classes(summary: Summary) -> None:
    say(f"{summary.file}: {summary.width} x {summary.height} pixels, {summary.facts}")
    rows = summary.classes
    columns = {"id": [str(row["id"]) for row in rows], "colour": [row["color"] for row in rows]}
    if "color_name" in rows[0]:
        columns["nearest"] = [row["color_name"] or "" for row in rows]
    columns["share"] = [percentage(row["share"]) for row in rows]
    columns["pixels"] = [f"{row['pixels']:,}" for row in rows]
    if "unit" in summary.measures:
        columns[f"area ({summary.measures['unit']}2)"] = [_size(row.get("area")) for row in rows]
    columns["name"] = [row["name"] for row in rows]
    print_table([list(columns), *zip(*columns.values(), strict=True)], columns["colour"])


def print_measures(summary: Summary, output: str) -> None:
    measures, unit = summary.measures, summary.measures.get("unit", "px")
    if "frames" in summary.details:
        for name, count in summary.counts.items():
            say(f"  {count:,} objects of {name} in all the frames; each is in {Path(output, 'objects.csv')}")
        return
    if kinds := measures.get("objects"):
        sizes = "area", "median_area", "median_length", "median_width"
        header = (
            "objects of",
            "count",
            f"area ({unit}2)",
            "median area",
            f"median length ({unit})",
            "median width",
        )
        rows = [(kind["of"], f"{kind['count']:,}", *(_size(kind[size]) for size in sizes)) for kind in kinds]
        click.echo()
        print_table([header, *rows])
        rejected = sum(kind.get("rejected", 0) for kind in kinds)
        say(
            f"  Each one is in {Path(output, 'objects.csv')}"
            + f"; --where rejected {rejected:,}" * (rejected > 0)
        )
    if zones := measures.get("zones"):
        click.echo()
        say(
            f"  {zones['count']:,} zones, {zones['empty']:,} of them empty, are in {Path(output, 'zones.csv')}"
        )


def _size(value: float | None) -> str:
    return "-" if value is None else f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"


def print_model(model: ColorModel) -> None:
    rows = [(str(label), *named) for label, named in enumerate(zip(model.colors, model.names, strict=True))]
    print_table([("id", "colour", "name"), *rows], model.colors)


def print_timings(timings: Mapping[str, float], megapixels: float, iterations: Mapping[str, int]) -> None:
    rows = [("stage", "time", "iterations", "MP/s")]
    for stage, seconds in {**in_stage_order(timings), "total": sum(timings.values())}.items():
        speed = "" if stage == "startup" or not seconds else f"{megapixels / seconds:,.1f}"
        rows.append((STAGES.get(stage, stage), duration(seconds), str(iterations.get(stage, "")), speed))
    click.echo()
    print_table(rows)


def print_stages(stages: Mapping[str, float], megapixels: float) -> None:
    """A run of several images, by the clock."""
    elapsed = sum(stages.values())
    rows = [(stage, duration(seconds), f"{seconds / elapsed:.0%}") for stage, seconds in stages.items()]
    click.echo()
    print_table([("stage", "time", "share"), *rows, ("elapsed", duration(elapsed), "100%")])
    say(f"  {megapixels:,.1f} megapixels, at {megapixels / elapsed:,.1f} MP/s")


class TerminalWatcher(Watcher):
    """Progress, notices and failures on standard error. The bar shows only in a terminal."""

    def __init__(self, quiet: bool = False, reword: Callable[[str], str] = str) -> None:
        super().__init__()
        self._quiet, self._reword = quiet, reword
        self.failures: dict[str, str] = {}
        self._bar: tqdm[Any] | None = None
        self._lock = threading.RLock()
        self._files = self._done = 0
        self._partly: dict[str, float] = {}
        self._activity = ""
        self._told: set[str] = set()

    def begin(self, activity: str, files: int) -> None:
        self.close()
        self._activity, self._files, self._done = activity, files, 0
        if files > 1:
            self._advance(f"0 of {files:,} files")

    def tiles(self, name: str, done: int, total: int) -> None:
        with self._lock:
            self._partly[name] = done / total
            self._advance(
                f"{done:,} of {total:,} {'frames' if Path(name).suffix.lower() in VIDEO_SUFFIXES else 'tiles'}"
            )

    def finished(self, name: str, error: str | None, notices: list[str]) -> None:
        with self._lock:
            for notice in notices:
                self.notice(f"{name}: {notice}")
            if error:
                self.tell(f"Error: {name}: {error}", is_error=True)
                self.failures[name] = error
            self._partly.pop(name, None)
            self._done += 1
            if self._bar is not None:
                self._advance(f"{self._done:,} of {self._files:,} files")
            if self._done == self._files:
                self.close()

    def notice(self, notice: str) -> None:
        self.tell(f"Note: {notice}")

    def tell(self, message: str, is_error: bool = False) -> None:
        """Print a line above the bar, unless the pass that fitted a shared model already has."""
        with self._lock:
            if message in self._told or (self._quiet and not is_error):
                return
            if self._activity == "fit":
                self._told.add(message)
            if self._bar is not None:
                self._bar.clear()
            say(self._reword(message), err=True)

    def close(self) -> None:
        with self._lock:
            if self._bar is not None:
                self._bar.close()
                self._bar = None

    def _advance(self, status: str) -> None:
        if self._quiet or not sys.stderr.isatty():
            return
        if self._bar is None:
            from tqdm import tqdm

            tqdm.monitor_interval = 0  # its thread would rule out forking
            self._bar = tqdm(
                desc=self._activity, total=self._files, bar_format=_BAR, postfix=status, miniters=0
            )
        self._bar.set_postfix_str(status, refresh=False)
        self._bar.update(min(self._files, self._done + sum(self._partly.values())) - self._bar.n)
