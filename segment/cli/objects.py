"""The commands that find objects: regions and cutout."""

from pathlib import Path
from typing import Any

import click

from segment.cli import parameters
from segment.cli.session import session
from segment.errors import blaming_usage
from segment.options import checked_options


@click.command()
@parameters.inputs
@parameters.output
@parameters.library_options("regions", "pixels")
@parameters.stacked(parameters.force, parameters.jobs, parameters.as_json)
def regions(
    inputs: tuple[str, ...], output: str, force: bool, jobs: int | None, as_json: bool, **options: Any
) -> None:
    """Split images into connected regions, and write their labels, outlines, polygons and table.

    \b
    segment regions photo.jpg --count 12
    """
    with session(jobs) as schedule:
        from segment.batch.objects import RegionsJob
        from segment.batch.running import run_command
        from segment.cli import terminal

        with blaming_usage():
            checked = checked_options(options, "regions", "pixels")
        summaries = run_command(RegionsJob(checked), inputs, output, schedule, force)
        if as_json:
            terminal.print_json([vars(summary) for summary in summaries])
            return
        for summary in summaries:
            if not summary.error:
                terminal.say(
                    f"{summary.file}: {summary.details['regions']:,} regions, in {Path(output, 'regions')}"
                )


@click.command()
@click.argument("photo", type=parameters.EXISTING_FILE)
@click.option(
    "--scribbles",
    required=True,
    type=parameters.EXISTING_FILE,
    help="Marks on the photograph, of two kinds or more.",
)
@parameters.output
@parameters.library_options("pixels")
@parameters.stacked(parameters.force, parameters.as_json)
def cutout(photo: str, output: str, force: bool, as_json: bool, **options: Any) -> None:
    """Cut out what the scribbles mark: a mask and a transparent PNG for each kind of mark.

    \b
    segment cutout photo.jpg --scribbles marks.png
    """
    with session() as schedule:
        from segment.batch.objects import CutoutJob
        from segment.batch.running import run_command
        from segment.cli import terminal

        with blaming_usage():
            checked = checked_options(options, "fit", "pixels")
        (summary,) = run_command(CutoutJob(checked), [photo], output, schedule, force)
        if as_json:
            terminal.print_json([vars(summary)])
        elif not summary.error:
            terminal.print_classes(summary)
            terminal.say(f"Wrote {Path(output, 'cutouts')}")
