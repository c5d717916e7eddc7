"""``segment warm-up``."""

import time

from segment.cli import parameters
from segment.cli.session import session
from segment.reports.text import duration


@parameters.command
def warm_up() -> None:
    """Compile the kernels for colour images now, on every core, so that no later call has to.

    \b
    segment warm-up
    """
    started = time.perf_counter()
    with session():
        from segment.cli import terminal
        from segment.run.commands.warm_up import compile_kernels

        count = compile_kernels()
        terminal.say(f"{count} kernels are ready, after {duration(time.perf_counter() - started)}.")
