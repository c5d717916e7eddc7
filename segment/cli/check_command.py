"""``segment check``."""

from contextlib import closing
from pathlib import Path
from typing import Any

import click

from segment.base.settings import Labelling, Reading
from segment.cli import parameters
from segment.cli.paint_command import page_options, serve
from segment.cli.session import session


@parameters.command
@parameters.inputs
@click.option("--model", required=True, type=parameters.EXISTING_FILE, help="The saved model to check.")
@click.option(
    "--points",
    metavar="N",
    default=200,
    show_default=True,
    type=click.IntRange(1, 10_000),
    help="How many to ask.",
)
@parameters.stacked(parameters.output, parameters.exclude_class, page_options, parameters.jobs)
@parameters.library_options(Reading, Labelling, also=("mask", "seed"))
def check(
    inputs: tuple[str, ...],
    model: str,
    points: int,
    output: str,
    exclude_class: tuple[str, ...],
    port: int,
    no_browser: bool,
    jobs: int | None,
    **options: Any,
) -> None:
    """Name the class of some random points in the browser, and get corrected shares with error bars.

    \b
    segment check leaves/ --model model.json --exclude-class paper
    """
    with session(jobs) as schedule:
        from segment.cli import terminal
        from segment.model.model_file import load_model
        from segment.paint.check_routes import CheckAlone
        from segment.paint.server import serving
        from segment.reports.check_files import methods_sentence
        from segment.run.commands.check import ANSWERS, CheckFolder, OtherSample, Subject

        subject, folder = Subject.asked(inputs, load_model(model), options, exclude_class), Path(output)
        for notice in subject.request.unused_option_notices():
            schedule.watcher.notice(notice)
        try:
            kept = CheckFolder(folder, subject, points, schedule)
        except OtherSample as error:
            raise OtherSample(f"{error}; choose another folder with -o") from error
        with closing(CheckAlone(kept)) as routes, serving([routes], port) as (server, address):
            words = f"Answer at that address. Each answer is saved in {folder / ANSWERS}"
            serve(server, address, words, output, no_browser)
        if (estimate := kept.estimate(kept.answers())).points:
            terminal.say(methods_sentence(estimate))
