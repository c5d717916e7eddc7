"""Click parameters, made from the library's own declarations of its options."""

import os
from collections.abc import Callable, Collection
from typing import Any, TypeVar

import click
from click.shell_completion import CompletionItem

from segment.base.errors import SegmentError
from segment.base.settings import (
    DEFAULT_OUTPUT,
    RULES,
    STARTS,
    STREAM_PIXELS,
    Fitting,
    Guides,
    Labelling,
    Learning,
    Measuring,
    Merging,
    Reading,
    Running,
    options_of,
)
from segment.cli.shell import STANDARD, in_own_terms, offering, quiet_option, with_standard_input

Command = TypeVar("Command", bound=Callable[..., Any])

EXISTING_FILE = click.Path(exists=True, dir_okay=False)


class OptionValue(click.ParamType):  # type: ignore[type-arg]
    """Text as the value of a library option, under that option's own check."""

    def __init__(self, option: str) -> None:
        self._option, self._rule = option, RULES[option]
        number = [{int: "N", float: "X"}[self._rule.kind]] if self._rule.kind else []
        self.name = "|".join([*number, *self._rule.choices])

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self.name  # Click would put the choices in capitals.

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        return offering(self._rule.choices)(ctx, param, incomplete)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            value = self._rule.kind(value) if self._rule.kind else value
        except ValueError:
            value = str(value)
        try:
            return self._rule.checked(self._option, value)
        except SegmentError as error:
            self.fail(in_own_terms(ctx, str(error)) if ctx else str(error), param, ctx)


def _split(text: str) -> list[str]:
    """A list with commas, unless it is one colour in numbers or a file's name."""
    is_one = (
        os.access(text, os.F_OK)
        or "(" in text
        or text.replace(",", "").replace(".", "").replace(" ", "").isdigit()
    )
    return [text] if is_one else [part.strip() for part in text.split(",")]


def _colors(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> Any:
    if param.name == "init" and len(given) == 1 and given[0] in STARTS:
        return given[0]
    return [color for text in given for color in _split(text)] or None


def _classes(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> Any:
    classes: dict[str, list[str]] = {}
    for text in given:
        rest, equals, sources = text[1:].partition("=")
        if not equals or not sources:
            raise click.BadParameter(f"expected NAME=COLOR or NAME=IMAGE, not {text!r}")
        classes.setdefault(text[0] + rest, []).extend(_split(sources))
    return classes or None


def _object_kinds(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> Any:
    return [[text] for text in given] if len(given) > 1 else next(iter(given), None)


def _conditions(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> Any:
    return list(given) or None


# How Click takes the options whose rule does not say.
_SPECIAL: dict[str, dict[str, Any]] = {
    "init": {"multiple": True, "metavar": "START", "callback": _colors, "shell_complete": offering(STARTS)},
    "ignore": {"multiple": True, "metavar": "COLOR", "callback": _colors},
    "classes": {"multiple": True, "metavar": "NAME=SOURCE", "callback": _classes},
    "value_range": {"metavar": "BLACK,WHITE"},
    "mask": {"type": click.Path(exists=True)},
    "labels": {"type": click.Path(exists=True)},
    "names": {"metavar": "LIST"},
    "objects": {"multiple": True, "metavar": "CLASS", "callback": _object_kinds},
    "where": {"multiple": True, "metavar": "CONDITION", "callback": _conditions},
    "zones": {"metavar": "FILE|GRID"},
    "zone_name": {"metavar": "PROPERTY"},
    "card_patch": {"metavar": "LENGTH"},
    "bands": {"metavar": "LIST"},
    "pixel_size": {"metavar": "LENGTH"},
    "reference_area": {"metavar": "AREA"},
    "reference": {"metavar": "CLASS"},
    "scribbles": {"type": EXISTING_FILE},
}
_FLAGS = {"k": ("-k", "--k"), "classes": ("--class", "--classes")}
_PYTHON_ONLY = "channel_order", "channel_axis"
# An option shows in the first group that has it; the rest show last.
_HELP_GROUPS = {
    "Everyday options": [
        "output",
        "k",
        "classes",
        "scribbles",
        *options_of(Learning),
        "model",
        "shared",
        "save",
        "form",
        "exclude_class",
        *options_of(Merging),
    ],
    "Which pixels count": ["mask", *options_of(Reading)],
    "Measuring": options_of(Measuring),
    "Labelling": options_of(Labelling),
    "Fitting": options_of(Fitting, Guides),
}


def stacked(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def library_options(
    *stages: type, also: Collection[str] = (), without: Collection[str] = ()
) -> Callable[[Command], Command]:
    """The library's options of those stages. One that is not given arrives as None."""
    decorators = []
    for name in [*options_of(*stages), *also, *options_of(Running)]:
        if name not in (*without, *_PYTHON_ONLY):
            rule, flag = RULES[name], name.replace("_", "-")
            text = rule.help + (f"  [default: {rule.default}]" if rule.default else "")
            form: dict[str, Any] = (
                {"is_flag": True, "default": None}
                if rule.kind is bool
                else _SPECIAL.get(name) or {"type": OptionValue(name)}
            )
            if rule.default is True:
                flag, text = f"{flag}/--no-{flag}", f"{rule.help}  [default: on]"
            decorators.append(click.option(*_FLAGS.get(name, (f"--{flag}",)), name, help=text, **form))
    return stacked(*decorators)


class _GroupedCommand(click.Command):
    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.params.append(quiet_option())

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        records = {param.name: param.get_help_record(ctx) for param in self.get_params(ctx)}
        for title, names in {**_HELP_GROUPS, "Running": list(records)}.items():
            if rows := [row for name in names if (row := records.pop(name, None))]:
                with formatter.section(title):
                    formatter.write_dl(rows)


def folder_not_pipe(ctx: click.Context, param: click.Parameter, given: str) -> str:
    if given == STANDARD:
        raise click.BadParameter(
            "this command writes a folder; only run and fit can write to standard output"
        )
    return given


def command(function: Callable[..., Any]) -> click.Command:
    # Click's decorator keeps the help of the first function that it gets, so each needs a new one.
    return click.command(cls=_GroupedCommand)(function)


inputs = click.argument(
    "inputs",
    nargs=-1,
    required=True,
    metavar="INPUT...",
    type=click.Path(allow_dash=True),
    callback=with_standard_input,
)
photo = click.argument(
    "photo", type=click.Path(exists=True, dir_okay=False, allow_dash=True), callback=with_standard_input
)
output = click.option(
    "-o",
    "--output",
    default=DEFAULT_OUTPUT,
    show_default=True,
    type=click.Path(file_okay=False),
    callback=folder_not_pipe,
    help="Folder for the results.",
)
force = click.option("--force", is_flag=True, help="Redo images that are finished.")
as_json = click.option(
    "--json", "as_json", is_flag=True, help="Print JSON, and nothing else, on standard output."
)
model = click.option("--model", type=EXISTING_FILE, help="Use the classes of this saved model.")
exclude_class = click.option(
    "--exclude-class", metavar="NAME", multiple=True, help="Leave this class out of the shares' total."
)
jobs = click.option(
    "-j", "--jobs", type=click.IntRange(1), help="Files at a time; by default, the cores, up to 8."
)
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Work on the Dask cluster with this scheduler."
)
stream_pixels = click.option(
    "--stream-pixels",
    type=click.IntRange(1),
    default=STREAM_PIXELS,
    show_default=True,
    help="Stream TIFF files with this many pixels.",
)
