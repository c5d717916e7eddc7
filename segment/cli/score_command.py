"""``segment score``."""

from typing import Any

import click

from segment.base.settings import Labelling, Measuring, Reading
from segment.cli import parameters
from segment.cli.session import session


@parameters.command
@parameters.inputs
@click.option("--model", required=True, type=parameters.EXISTING_FILE, help="The saved model to score.")
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False),
    callback=parameters.folder_not_pipe,
    help="Folder for tables and pictures of the errors.",
)
@click.option(
    "--counts",
    type=parameters.EXISTING_FILE,
    help="A CSV table of true counts, with the columns file and count.",
)
@parameters.library_options(
    Reading,
    Labelling,
    Measuring,
    also=("labels", "names", "unlabelled", "mask"),
    without=("zones", "zone_name"),
)
@click.option("--force", is_flag=True, help="Replace earlier results even if they have been edited.")
@parameters.stacked(parameters.jobs, parameters.scheduler, parameters.as_json)
def score(
    inputs: tuple[str, ...],
    model: str,
    output: str | None,
    counts: str | None,
    force: bool,
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Say how far a model's labels, shares or counts are from true ones.

    \b
    segment score photos/ --labels truth/ --model model.json -o check
    segment score photos/ --labels outlines/ --model model.json --objects cell --split
    segment score photos/ --counts counts.csv --model model.json --objects colony --split
    """
    if (options["labels"] is None) == (counts is None):
        raise click.UsageError("give the true labels with --labels, or else true counts with --counts")
    if counts is not None and options["objects"] is None:
        raise click.UsageError("name the class to count with --objects")
    with session(jobs, scheduler) as schedule:
        from segment.cli import score_text, terminal
        from segment.model.model_file import load_model
        from segment.run.commands.score import score_folder
        from segment.run.validation import checked_request

        loaded = load_model(model)
        request = checked_request(options | {"model": loaded})
        for notice in request.for_model(loaded).unused_option_notices():
            schedule.watcher.notice(notice)
        found = score_folder(inputs, counts, loaded, request, schedule, output, force)
        if as_json:
            terminal.print_json(found.as_dict())
        else:
            score_text.print_score(found)
            if output:
                terminal.say(f"Wrote the tables and pictures to {output}")
