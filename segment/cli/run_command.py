"""``segment run``."""

import os
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from segment.base.errors import blaming_usage
from segment.base.limits import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from segment.base.settings import (
    DEFAULT_KINDS,
    DEFAULT_OUTPUT,
    KINDS,
    Fitting,
    Guides,
    Labelling,
    Measuring,
    Reading,
)
from segment.cli import parameters
from segment.cli.session import session
from segment.cli.shell import STANDARD, offering
from segment.reports.text import duration, printable

if TYPE_CHECKING:
    from segment.reports.summary import Summary
    from segment.run.batch import BatchResult

# With any of these, a run needs other kernels than those of the default fit.
_CHOOSE_KERNELS = ("method", "space", "robust", "classes", "scribbles")


@parameters.command
@parameters.inputs
@click.option(
    "-o",
    "--output",
    default=DEFAULT_OUTPUT,
    show_default=True,
    type=click.Path(allow_dash=True, readable=False),
    help="Folder for the results; or one .png, .jpg or .mp4 file; or - for standard output.",
)
@click.option(
    "--save",
    metavar="LIST",
    multiple=True,
    shell_complete=offering([*KINDS, "all", "none"]),
    help=f"Of {', '.join(KINDS)}; or all, or none.  [default: the first four and last three]",
)
@parameters.model
@click.option("--shared", is_flag=True, help="Fit one model to all the images, so that their classes agree.")
@parameters.exclude_class
@parameters.library_options(Fitting, Guides, Reading, Labelling, Measuring)
@parameters.stacked(
    parameters.force, parameters.jobs, parameters.scheduler, parameters.stream_pixels, parameters.as_json
)
def run(
    inputs: tuple[str, ...],
    output: str,
    save: tuple[str, ...],
    model: str | None,
    shared: bool,
    exclude_class: tuple[str, ...],
    force: bool,
    jobs: int | None,
    scheduler: str | None,
    stream_pixels: int,
    as_json: bool,
    **options: Any,
) -> None:
    """Segment photographs, or folders of them, and write pictures and tables.

    \b
    segment run photo.jpg -k 5 --save segmented,masks
    segment run photo.jpg -o out.png
    segment run plots/ --class leaf=leaf.png --class soil=soil.png
    segment run trays/ --model seeds.json --objects seed --split --pixel-size 300dpi
    """
    started, target = time.perf_counter(), _one_file(output, as_json)
    is_default_fit = model is None and all(options[name] is None for name in _CHOOSE_KERNELS)
    with session(jobs, scheduler, is_default_fit) as schedule:
        from segment.api.on_files import segment_files
        from segment.cli import terminal

        kept: list[Summary] = []
        if target is None:
            result = segment_files(
                inputs,
                output,
                save=",".join(save) if save else DEFAULT_KINDS,
                model=model,
                shared=shared,
                exclude_class=exclude_class,
                force=force,
                on_image=lambda summary: kept.append(summary) if as_json or len(kept) < 2 else None,
                stream_pixels=stream_pixels,
                startup_seconds=time.perf_counter() - started,
                **vars(schedule),
                **options,
            )
        else:
            from segment.run.commands.one_file import PictureJob
            from segment.run.validation import checked_request

            request, kinds = checked_request({**options, "model": model}), ",".join(save) or "segmented"
            with blaming_usage():
                job = PictureJob.asked(request, model, None, kinds, shared, exclude_class)
            job = replace(job, target=target, startup_seconds=time.perf_counter() - started)
            kept.append(job.run(inputs, schedule, force, [model, options]))
        if output == STANDARD:
            return
        if as_json:
            terminal.print_json([vars(summary) for summary in kept])
        elif len(kept) > 1:
            _print_batch(result, output)
        elif not kept[0].error:
            terminal.print_classes(kept[0])
            terminal.print_measures(kept[0], output)
            if kept[0].skipped:
                terminal.say(f"Skipped: it is already finished in {output}; --force redoes it.")
            else:
                terminal.print_timings(kept[0].timings, kept[0].megapixels, kept[0].iterations)
                click.echo()
                terminal.say(f"Wrote {output}")


def _one_file(output: str, as_json: bool) -> Path | Callable[[bytes], object] | None:
    """Where the one picture goes, or None if the output is a folder."""
    if output == STANDARD:
        if as_json:
            raise click.UsageError("--json and -o - both want standard output; give one of them")
        if sys.stdout.isatty():
            raise click.UsageError("-o - writes a PNG, which a terminal cannot show; redirect it or pipe it")
        pipe = sys.stdout.buffer
        return lambda data: (pipe.write(data), pipe.flush())
    if output.endswith(("/", os.sep)) or os.path.isdir(output):  # noqa: PTH112  (Path's raises on a long name)
        return None
    if Path(output).suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES:
        return Path(output)
    if os.access(output, os.F_OK):
        raise click.UsageError(
            f"{printable(output)} is a file; give -o a folder, or a .png, .jpg or .mp4 file"
        )
    return None


def _print_batch(result: "BatchResult", output: str) -> None:
    from segment.cli import terminal

    counts = f"{result.finished:,} finished, {result.skipped:,} already done, {len(result.failures):,} failed"
    terminal.say(f"{counts}, in {duration(sum(result.stages.values()))}")
    if result.model:
        terminal.print_model(result.model)
    for kind, count in result.objects.items():
        terminal.say(f"{count:,} objects of {kind}, in {Path(output, 'objects.csv')}")
    if result.finished:
        terminal.print_stages(result.stages, result.megapixels)
    click.echo()
    terminal.say(f"See {Path(output, 'index.html')} and {Path(output, 'summary.csv')}")
