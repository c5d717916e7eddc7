"""``segment run``."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from segment.base.settings import DEFAULT_KINDS, KINDS, Fitting, Guides, Labelling, Measuring, Reading
from segment.cli import parameters
from segment.cli.session import session

if TYPE_CHECKING:
    from segment.commands.runner import BatchResult
    from segment.reports.summary import Summary


@parameters.command
@parameters.inputs
@parameters.output
@click.option(
    "--save",
    metavar="LIST",
    multiple=True,
    help=f"Of {', '.join(KINDS)}; or all, or none.  [default: the first four and last three]",
)
@parameters.model
@click.option("--shared", is_flag=True, help="Fit one model to all the images, so that their classes agree.")
@click.option(
    "--exclude-class", metavar="NAME", multiple=True, help="Leave this class out of the shares' total."
)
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
    segment run plots/ --class leaf=leaf.png --class soil=soil.png
    segment run trays/ --model seeds.json --objects seed --split --pixel-size 300dpi
    """
    started = time.perf_counter()
    with session(jobs, scheduler) as schedule:
        from segment.api.on_files import segment_files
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
            _print_batch(result, output)
        elif not kept[0].error:
            terminal.print_classes(kept[0])
            terminal.print_measures(kept[0].measures, output)
            if kept[0].skipped:
                terminal.say(f"Skipped: it is already finished in {output}; --force redoes it.")
            else:
                terminal.print_timings(kept[0].timings, kept[0].megapixels, kept[0].iterations)
                click.echo()
                terminal.say(f"Wrote {output}")


def _print_batch(result: "BatchResult", output: str) -> None:
    from segment.cli import terminal
    from segment.reports.text import duration

    counts = f"{result.finished:,} finished, {result.skipped:,} already done, {len(result.failures):,} failed"
    terminal.say(f"{counts}, in {duration(sum(result.stages.values()))}")
    if result.model:
        terminal.print_model(result.model)
    for kind, count in result.objects.items():
        terminal.say(f"{count:,} objects of {kind}, in {Path(output, 'objects.csv')}")
    if result.finished:
        terminal.print_stages(result.stages, result.megapixels)
    click.echo()
    terminal.say(f"See {Path(output, 'index.html')} and {Path(output, 'classes.csv')}")
