"""``segment fit``."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from segment.base.errors import UsageError
from segment.base.settings import Fitting, Guides, Learning, Reading
from segment.cli import parameters
from segment.cli.session import session
from segment.cli.shell import STANDARD, with_standard_input


@parameters.command
@click.argument(
    "inputs", nargs=-1, metavar="[INPUT]...", callback=with_standard_input, type=click.Path(allow_dash=True)
)
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, allow_dash=True),
    help="The model file to write, or - for standard output.",
)
@parameters.library_options(Fitting, Guides, Learning, Reading, also=("match_light",))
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
    """Fit one model to all the images, or make one from labels or named examples, and save it.

    \b
    segment fit plots/ -k 4 -o model.json
    segment fit photos/ --labels labels/ --names soil,plant -o model.json
    segment fit --class leaf=leaf.png --class soil='#6b4f35' -o model.json
    """
    if not inputs and not options["classes"]:
        raise click.UsageError("give images to fit, or name the classes with --class")
    with session(jobs, scheduler) as schedule:
        from segment.api.on_files import fit_files
        from segment.cli import terminal

        if output != STANDARD:
            _refuse_to_overwrite(output)
        model = fit_files(inputs, stream_pixels=stream_pixels, **vars(schedule), **options)
        if output != STANDARD:
            model.save(output)
        if as_json or output == STANDARD:
            terminal.print_json(model.document())
        else:
            terminal.print_model(model)
            if options["labels"] is not None:
                from segment.cli.score_text import print_left_out

                print_left_out(model)
            terminal.say(f"Wrote {output}")


def _refuse_to_overwrite(output: str) -> None:
    """A slip of the hand, as in ``-o photos/*.jpg``, must not cost a file."""
    from segment.model.model_document import KIND

    with suppress(OSError), Path(output).open("rb") as file:
        if (start := file.read(1024)) and KIND.encode() not in start:
            raise UsageError(f"{output} exists and is not a model; name another file with -o")
