"""``segment regions``."""

from pathlib import Path
from typing import Any

from segment.base.settings import Merging, Reading
from segment.cli import parameters
from segment.cli.session import session


@parameters.command
@parameters.inputs
@parameters.output
@parameters.library_options(Merging, Reading, also=("mask", "seed"))
@parameters.stacked(parameters.force, parameters.jobs, parameters.as_json)
def regions(
    inputs: tuple[str, ...], output: str, force: bool, jobs: int | None, as_json: bool, **options: Any
) -> None:
    """Split images into connected regions, and write their labels, outlines, polygons and table.

    \b
    segment regions photo.jpg --count 12
    """
    with session(jobs) as schedule:
        from segment.cli import terminal
        from segment.run.batch import summaries_of
        from segment.run.commands.regions import RegionsJob
        from segment.run.validation import checked_request, unused_in_files

        request = checked_request(options)
        summaries = summaries_of(
            RegionsJob(request, tuple(unused_in_files(request))), inputs, output, schedule, force
        )
        if as_json:
            terminal.print_json([vars(summary) for summary in summaries])
            return
        for summary in summaries:
            if not summary.error:
                terminal.say(
                    f"{summary.file}: {summary.details['regions']:,} regions, in {Path(output, 'regions')}"
                )
