"""``segment palette``."""

from typing import Any

import click

from segment.base.errors import blaming_usage
from segment.base.settings import Fitting, Guides, Labelling, Reading
from segment.cli import parameters
from segment.cli.session import session

# With any of these, the user has asked for another fit than the palette's own.
_RULE_OUT_KMEANS = ("method", "classes", "scribbles", "covariance", "robust")


@parameters.command
@parameters.inputs
@parameters.model
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "json", "css", "gpl"]),
    help="What to print.  [default: table]",
)
@click.option(
    "--method",
    type=parameters.OptionValue("method"),
    help="How the colours are found.  [default: kmeans with --init rare]",
)
@parameters.library_options(Fitting, Guides, Reading, Labelling, without=("method",))
@parameters.stacked(parameters.jobs, parameters.stream_pixels, parameters.as_json)
def palette(
    inputs: tuple[str, ...],
    model: str | None,
    form: str | None,
    jobs: int | None,
    stream_pixels: int,
    as_json: bool,
    **options: Any,
) -> None:
    """Print each image's colours, their nearest names and their shares. This writes no file.

    \b
    segment palette photo.jpg -k 5 --json
    segment palette shirt.jpg -k 3 --drop-background --format css
    """
    if as_json and form not in (None, "json"):
        raise click.UsageError(f"--json and --format {form} both say what to print; give one of them")
    if model is None and all(options[name] is None for name in _RULE_OUT_KMEANS):
        options |= {"method": "kmeans", "init": options["init"] or "rare"}
    with session(jobs) as schedule:
        from segment.cli import terminal
        from segment.reports import palettes
        from segment.run.batch import summaries_of
        from segment.run.commands.segmenting import SegmentJob
        from segment.run.validation import checked_request

        with blaming_usage():
            job = SegmentJob.asked(checked_request({**options, "model": model}), model, stream_pixels)
        summaries = summaries_of(job, inputs, None, schedule)
        done = [summary for summary in summaries if not summary.error]
        for summary in done:
            palettes.add_color_names(summary)
        if as_json or form == "json":
            terminal.print_json([vars(summary) for summary in summaries])
        elif form in ("css", "gpl") and done:
            click.echo((palettes.css if form == "css" else palettes.gpl)(done).encode())  # both are UTF-8
        else:
            for summary in done:
                terminal.print_classes(summary)
