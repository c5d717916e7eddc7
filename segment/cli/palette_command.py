"""``segment palette``."""

from typing import Any

from segment.base.errors import blaming_usage
from segment.base.settings import Fitting, Guides, Labelling, Reading
from segment.cli import parameters
from segment.cli.session import session


@parameters.command
@parameters.inputs
@parameters.model
@parameters.library_options(Fitting, Guides, Reading, Labelling)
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
        from segment.cli import terminal
        from segment.commands.checking import checked_request
        from segment.commands.run import SegmentJob
        from segment.commands.runner import summaries_of

        with blaming_usage():
            job = SegmentJob.asked(checked_request({**options, "model": model}), model, stream_pixels)
        summaries = summaries_of(job, inputs, None, schedule)
        if as_json:
            terminal.print_json([vars(summary) for summary in summaries])
            return
        for summary in summaries:
            if not summary.error:
                terminal.print_classes(summary)
