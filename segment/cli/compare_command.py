"""``segment compare``."""

from pathlib import Path
from typing import Any

import click

from segment.base.settings import METHODS, Fitting, Labelling, Method, Reading
from segment.cli import parameters
from segment.cli.session import session
from segment.cli.shell import offering
from segment.reports.text import duration


def _listed(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> tuple[Any, ...]:
    kind = parameters.OptionValue(str(param.name))
    return tuple(dict.fromkeys(kind.convert(part.strip(), param, ctx) for part in ",".join(given).split(",")))


@parameters.command
@parameters.photo
@parameters.output
@click.option(
    "--method",
    "--methods",
    "method",
    metavar="LIST",
    multiple=True,
    default=METHODS,
    shell_complete=offering(METHODS),
    callback=_listed,
    help="Methods to compare.  [default: all]",
)
@click.option(
    "-k",
    "--k",
    "k",
    metavar="LIST",
    multiple=True,
    default=["3,6"],
    callback=_listed,
    help="Values of k.  [default: 3,6]",
)
@parameters.library_options(
    Fitting, Reading, Labelling, also=("mask",), without=("k", "method", "init", "match_light")
)
@parameters.as_json
def compare(
    photo: str, output: str, method: tuple[Method, ...], k: tuple[Any, ...], as_json: bool, **options: Any
) -> None:
    """Show methods and values of k side by side, with their fit and time.

    \b
    segment compare photo.jpg --method kmeans,gmm -k 4,8,auto
    """
    with session() as schedule:
        from segment.cli import terminal
        from segment.run.batch import summaries_of
        from segment.run.commands.compare import CompareJob
        from segment.run.validation import checked_request

        job = CompareJob.asked(checked_request(options), method, k)
        (summary,) = summaries_of(job, [photo], output, schedule, force=True)
        if as_json:
            terminal.print_json(summary.details.get("fits", []))
        elif not summary.error:
            rows = [
                ("method", "k", "classes", "log-likelihood", "rms error", "time", "iterations", "converged")
            ]
            for fit in summary.details["fits"]:
                quality = f"{fit['log_likelihood']:.3f}", f"{fit['rms_error']:.2f}"
                effort = duration(fit["seconds"]), str(fit["iterations"]), "yes" if fit["converged"] else "no"
                rows.append((fit["method"], str(fit["k"]), str(fit["classes"]), *quality, *effort))
            terminal.print_table(rows)
            terminal.say(
                f"Wrote {' and '.join(str(Path(output, file)) for file in summary.details['files'])}"
            )
