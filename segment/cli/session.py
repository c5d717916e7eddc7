"""What surrounds every command: the notice of compiling, errors without tracebacks, and the exit status."""

import io
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from functools import cache, partial
from typing import TYPE_CHECKING

import click

from segment.base.errors import SegmentError, UsageError
from segment.base.process import INTERRUPTED, raising_when_interrupted
from segment.cli.shell import STANDARD, in_own_terms, is_quiet
from segment.reports.text import printable

if TYPE_CHECKING:
    from segment.run.scheduling import Schedule


def _prints_its_answer(ctx: click.Context) -> bool:
    is_asked = bool(ctx.params.get("as_json")) or ctx.params.get("output") == STANDARD
    return is_asked or ctx.command.name in ("palette", "score", "paint", "check")


@contextmanager
def session(
    jobs: int | None = None, scheduler: str | None = None, fits: bool = False
) -> Iterator["Schedule"]:
    """The schedule for a command's files. Leaves with status 1 if any of them failed.

    ``fits`` says that the default fit will run.
    """
    from segment.cli.terminal import TerminalWatcher
    from segment.run.commands.warm_up import COMPILING, prepare_first_run
    from segment.run.scheduling import Schedule
    from segment_kernels.compiler import on_first_compile

    reword = partial(in_own_terms, click.get_current_context())
    watcher = TerminalWatcher(is_quiet(), reword)
    try:
        with raising_when_interrupted(), ExitStack() as stack:
            stack.callback(watcher.close)
            if is_quiet() and not _prints_its_answer(click.get_current_context()):
                stack.enter_context(redirect_stdout(io.StringIO()))
            tell = cache(watcher.tell)  # once
            if fits and not scheduler:
                prepare_first_run(tell)
            stack.enter_context(on_first_compile(lambda: tell(COMPILING)))
            executor = None
            if scheduler:
                from segment.run.dask_executor import dask_executor

                executor, slots = stack.enter_context(dask_executor(scheduler))
                jobs = jobs or slots
            yield Schedule(jobs, executor, watcher)
    except UsageError as error:
        raise click.UsageError(printable(reword(str(error))), click.get_current_context()) from error
    except SegmentError as error:
        raise click.ClickException(printable(reword(str(error)))) from error
    except KeyboardInterrupt:
        click.echo("\nStopped. The same command goes on from here.", err=True)
        sys.exit(INTERRUPTED)
    if watcher.failures:
        sys.exit(1)
