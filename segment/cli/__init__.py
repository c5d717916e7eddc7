"""The ``segment`` command. Commands import the library only when they run, so that help is instant."""

from collections import UserDict
from importlib import import_module
from typing import Any

import click

from segment.cli.shell import Commands

_NAMES = "run", "paint", "fit", "score", "check", "palette", "compare", "regions", "cutout", "warm-up"


class _OnDemand(UserDict[str, Any]):
    """Imports a command when Click asks for it, because making the options of all would slow a short run."""

    def __getitem__(self, name: str) -> Any:
        function = self.data[name]
        return getattr(import_module(f"segment.cli.{function}_command"), function)


@click.group(
    cls=Commands,
    commands=_OnDemand({name: name.replace("-", "_") for name in _NAMES}),
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="colorseg")
def main() -> None:
    """Segment photographs by colour.

    \b
    segment run photo.jpg -k 5
    segment run plots/ --shared
    segment paint leaves/
    segment palette photo.jpg
    """
