"""Click parameters, made from the library's own declarations of its options."""

import os
from collections.abc import Callable, Collection
from typing import Any, TypeVar

import click

from segment.batch.kinds import DEFAULT_OUTPUT, STREAM_PIXELS
from segment.errors import SegmentError
from segment.options import DEFAULTS, RULES, STARTS, Scope

Command = TypeVar("Command", bound=Callable[..., Any])

EXISTING_FILE = click.Path(exists=True, dir_okay=False)


class OptionValue(click.ParamType):  # type: ignore[type-arg]
    """Text as the value of a library option, under that option's own check."""

    def __init__(self, option: str) -> None:
        self._option, self._rule = option, RULES[option]
        self.name = "|".join(
            [*({int: "n", float: "x"}[kind] for kind in [self._rule.kind] if kind), *self._rule.choices]
        )

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return "|".join(form.upper() if len(form) == 1 else form for form in self.name.split("|"))

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            value = self._rule.kind(value) if self._rule.kind else value
        except ValueError:
            value = str(value)
        try:
            return self._rule.checked(self._option, value)
        except SegmentError as error:
            self.fail(str(error), param, ctx)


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


_SPECIAL: dict[str, dict[str, Any]] = {
    "init": {"multiple": True, "metavar": "START", "callback": _colors},
    "ignore": {"multiple": True, "metavar": "COLOR", "callback": _colors},
    "classes": {"multiple": True, "metavar": "NAME=SOURCE", "callback": _classes},
    "mask": {"type": click.Path(exists=True)},
    "scribbles": {"type": EXISTING_FILE},
    "reject_unfamiliar": {"is_flag": True, "default": None},
}
_FLAGS = {"k": ("-k", "--k"), "classes": ("--class", "--classes")}


def stacked(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def library_options(*scopes: Scope, without: Collection[str] = ()) -> Callable[[Command], Command]:
    """The library's options of those scopes. One that is not given arrives as None."""
    decorators = []
    for name, rule in RULES.items():
        if rule.scope in (*scopes, "any") and name not in (*without, "channel_order"):
            default = getattr(DEFAULTS, name)
            text = rule.help + (f"  [default: {default}]" if default else "")
            flags = _FLAGS.get(name, ("--" + name.replace("_", "-"),))
            decorators.append(
                click.option(*flags, name, help=text, **_SPECIAL.get(name) or {"type": OptionValue(name)})
            )
    return stacked(*decorators)


inputs = click.argument("inputs", nargs=-1, required=True, metavar="INPUT...", type=click.Path())
output = click.option(
    "-o",
    "--output",
    default=DEFAULT_OUTPUT,
    show_default=True,
    type=click.Path(file_okay=False),
    help="Folder for the results.",
)
force = click.option("--force", is_flag=True, help="Redo images that are finished.")
as_json = click.option(
    "--json", "as_json", is_flag=True, help="Print JSON, and nothing else, on standard output."
)
model = click.option("--model", type=EXISTING_FILE, help="Use the classes of this saved model.")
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
