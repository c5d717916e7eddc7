"""What a shell expects of a command: standard input, quiet, NO_COLOR, hints and completion."""

import os
import re
import shlex
import sys
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any, cast

import click
from click.shell_completion import CompletionItem, FishComplete, add_completion_class

from segment.base.limits import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from segment.base.process import INTERRUPTED, raising_when_interrupted
from segment.reports.text import printable

STANDARD = "-"
PIPED_NAME = "stdin"  # what tables and output files call an image from standard input
_QUIET, _TYPED = "segment.quiet", "segment.typed"


class Commands(click.Group):
    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        first, ctx.meta[_TYPED] = args[0], tuple(args)
        is_named_as_input = Path(first).suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES or first == STANDARD
        is_input = first not in self.commands and (is_named_as_input or os.access(first, os.F_OK))
        if is_input and not ctx.resilient_parsing:
            from subprocess import list2cmdline

            meant = f"{ctx.command_path} run {(list2cmdline if os.name == 'nt' else shlex.join)(args)}"
            ctx.fail(printable(f"{first} is not a command. To segment it: {meant}"))
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        if os.environ.get("NO_COLOR"):
            ctx.color = False
        return super().invoke(ctx)


def in_own_terms(ctx: click.Context, message: str) -> str:
    """A message of the library's, with options named as they are typed."""
    from segment.cli.wording import with_flags

    typed = [part for word in ctx.meta.get(_TYPED, ()) for part in (word, *re.split("[=,+]", word))]
    return with_flags(message, _flags_of(cast(Commands, ctx.find_root().command)), typed)


@cache
def _flags_of(group: Commands) -> dict[str, str]:
    spellings = (
        flag for command in group.commands.values() for param in command.params for flag in param.opts
    )
    flags = {flag[2:].replace("-", "_"): flag for flag in spellings if flag.startswith("--")}
    del flags["k"]  # the manual says plain k too
    return flags


def shows_color() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR")


def quiet_option() -> click.Option:
    def note(ctx: click.Context, param: click.Parameter, value: bool) -> None:
        ctx.meta[_QUIET] = value

    text = "Print no progress, notices or summary; errors and answers stay."
    return click.Option(["-q", "--quiet"], is_flag=True, expose_value=False, callback=note, help=text)


def is_quiet() -> bool:
    return bool(click.get_current_context().meta.get(_QUIET))


def with_standard_input(ctx: click.Context, param: click.Parameter, given: Any) -> Any:
    """The path or paths, with "-" replaced by a copy of standard input that lasts as long as the command."""
    paths = given if isinstance(given, tuple) else (given,)
    if STANDARD not in paths or ctx.resilient_parsing:
        return given
    if len(paths) > 1:
        raise click.BadParameter("standard input must be the only input")
    if sys.stdin is None or sys.stdin.isatty():
        raise click.BadParameter("- reads an image from standard input, but nothing is piped in")
    from shutil import copyfileobj
    from tempfile import TemporaryDirectory

    try:
        path = Path(ctx.with_resource(TemporaryDirectory(prefix="segment-")), PIPED_NAME)
        with raising_when_interrupted(), path.open("wb") as copy:
            copyfileobj(sys.stdin.buffer, copy)
    except OSError as error:
        raise click.ClickException(f"cannot keep standard input: {error}") from error
    except KeyboardInterrupt:
        ctx.exit(INTERRUPTED)
    return (str(path),) if isinstance(given, tuple) else str(path)


@add_completion_class
class _Fish(FishComplete):
    # Click's own script cuts a completion off at its first comma.
    source_template = FishComplete.source_template.replace('string split ","', 'string split -m 1 ","')


def offering(choices: Iterable[str]) -> Callable[[click.Context, click.Parameter, str], list[CompletionItem]]:
    """Completion of one of the choices, or of the last in a list with commas."""

    def complete(ctx: click.Context, param: click.Parameter, typed: str) -> list[CompletionItem]:
        earlier, comma, last = typed.rpartition(",")
        left = (choice for choice in choices if choice not in earlier.split(","))
        return [CompletionItem(earlier + comma + choice) for choice in left if choice.startswith(last)]

    return complete
