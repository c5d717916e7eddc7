"""``segment cutout``."""

from pathlib import Path
from typing import Any

import click

from segment.base.settings import Reading
from segment.cli import parameters
from segment.cli.session import session


@parameters.command
@parameters.photo
@click.option(
    "--scribbles",
    required=True,
    type=parameters.EXISTING_FILE,
    help="Marks on the photograph, of two kinds or more.",
)
@parameters.output
@parameters.library_options(Reading, also=("mask", "seed"))
@parameters.stacked(parameters.force, parameters.as_json)
def cutout(photo: str, output: str, force: bool, as_json: bool, **options: Any) -> None:
    """Cut out what the scribbles mark: a mask and a transparent PNG for each kind of mark.

    \b
    segment cutout photo.jpg --scribbles marks.png
    """
    with session() as schedule:
        from segment.cli import terminal
        from segment.run.batch import summaries_of
        from segment.run.commands.cutout import CutoutJob
        from segment.run.validation import checked_request, unused_in_files

        request = checked_request(options)
        (summary,) = summaries_of(
            CutoutJob(request, tuple(unused_in_files(request))), [photo], output, schedule, force
        )
        if as_json:
            terminal.print_json([vars(summary)])
        elif not summary.error:
            terminal.print_classes(summary)
            terminal.say(f"Wrote {Path(output, 'cutouts')}")
