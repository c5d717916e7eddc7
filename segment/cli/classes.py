"""The commands that find colour classes: run, fit and palette."""

import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from segment.batch.kinds import DEFAULT_KINDS, KINDS
from segment.cli import parameters
from segment.cli.session import session
from segment.errors import UsageError

if TYPE_CHECKING:
    from segment.batch.running import BatchResult
    from segment.reports.summary import Summary


@click.command()
@parameters.inputs
@parameters.output
@click.option(
    "--save",
    metavar="LIST",
    multiple=True,
    help=f"Of {', '.join(KINDS)}; or all, or none.  [default: the first four]",
)
@parameters.model
@click.option("--shared", is_flag=True, help="Fit one model to all the images, so that their classes agree.")
@click.option(
    "--exclude-class", metavar="NAME", multiple=True, help="Leave this class out of the shares' total."
)
@parameters.library_options("points", "fit", "pixels", "labels")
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
    segment run plots/ --class leaf=leaf.png --class soil=soil.png
    """
    started = time.perf_counter()
    with session(jobs, scheduler) as schedule:
        from segment.batch.running import segment_files
        from segment.cli import terminal

        kept: list[Summary] = []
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
        if as_json:
            terminal.print_json([vars(summary) for summary in kept])
        elif len(kept) > 1:
            _print_batch(result, output, time.perf_counter() - started)
        elif not kept[0].error:
            terminal.print_classes(kept[0])
            if kept[0].skipped:
                terminal.say(f"Skipped: it is already finished in {output}; --force redoes it.")
            else:
                terminal.print_timings(kept[0].timings, kept[0].megapixels, kept[0].iterations)
                click.echo()
                terminal.say(f"Wrote {output}")


def _print_batch(result: "BatchResult", output: str, seconds: float) -> None:
    from segment.cli import terminal
    from segment.reports.text import duration

    counts = f"{result.finished:,} finished, {result.skipped:,} already done, {len(result.failures):,} failed"
    terminal.say(f"{counts}, in {duration(seconds)}")
    if result.model:
        terminal.print_model(result.model)
    if result.finished:
        terminal.print_timings(result.timings, result.megapixels, {})
    click.echo()
    terminal.say(f"See {Path(output, 'index.html')} and {Path(output, 'classes.csv')}")


@click.command()
@click.argument("inputs", nargs=-1, metavar="[INPUT]...", type=click.Path())
@click.option(
    "-o", "--output", required=True, type=click.Path(dir_okay=False), help="The model file to write."
)
@parameters.library_options("points", "fit", "pixels")
@parameters.stacked(parameters.jobs, parameters.scheduler, parameters.stream_pixels, parameters.as_json)
def fit(
    inputs: tuple[str, ...],
    output: str,
    jobs: int | None,
    scheduler: str | None,
    stream_pixels: int,
    as_json: bool,
    **options: Any,
) -> None:
    """Fit one model to all the images, or make one from named examples, and save it.

    \b
    segment fit plots/ -k 4 -o model.json
    segment fit --class leaf=leaf.png --class soil='#6b4f35' -o model.json
    """
    if not inputs and not options["classes"]:
        raise click.UsageError("give images to fit, or name the classes with --class")
    with session(jobs, scheduler) as schedule:
        from segment.batch.pooling import fit_files
        from segment.cli import terminal
        from segment.model_file import model_document

        _refuse_to_overwrite(output)
        model = fit_files(inputs, stream_pixels=stream_pixels, **vars(schedule), **options)
        model.save(output)
        if as_json:
            terminal.print_json(model_document(model))
        else:
            terminal.print_model(model)
            terminal.say(f"Wrote {output}")


def _refuse_to_overwrite(output: str) -> None:
    """A slip of the hand, as in ``-o photos/*.jpg``, must not cost a file."""
    from segment.model_file import KIND

    with suppress(OSError), Path(output).open("rb") as file:
        if (start := file.read(1024)) and KIND.encode() not in start:
            raise UsageError(f"{output} exists and is not a model; name another file with -o")


@click.command()
@parameters.inputs
@parameters.model
@parameters.library_options("points", "fit", "pixels", "labels")
@parameters.stacked(parameters.jobs, parameters.stream_pixels, parameters.as_json)
def palette(
    inputs: tuple[str, ...],
    model: str | None,
    jobs: int | None,
    stream_pixels: int,
    as_json: bool,
    **options: Any,
) -> None:
    """Print each image's colours and their shares. This writes no file.

    \b
    segment palette photo.jpg -k 5 --json
    """
    with session(jobs) as schedule:
        from segment.batch.inputs import find_inputs
        from segment.batch.jobs import run_job
        from segment.batch.request import model_and_options
        from segment.batch.segmenting import SegmentJob
        from segment.cli import terminal

        loaded, checked = model_and_options(model, False, options, "points", "fit", "pixels", "labels")
        job = SegmentJob(checked, model=loaded, stream_pixels=stream_pixels)
        summaries = list(run_job(job, find_inputs(inputs, checked.mask), None, schedule))
        if as_json:
            terminal.print_json([vars(summary) for summary in summaries])
            return
        for summary in summaries:
            if not summary.error:
                terminal.print_classes(summary)
