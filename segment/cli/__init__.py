"""The ``segment`` command. Commands import the library only when they run, so that help is instant."""

import click

from segment.cli.classes import fit, palette, run
from segment.cli.compare import compare
from segment.cli.objects import cutout, regions


@click.group(
    commands=[run, fit, palette, compare, regions, cutout],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="colorseg")
def main() -> None:
    """Segment photographs by colour.

    \b
    segment run photo.jpg -k 5
    segment run plots/ --shared
    segment palette photo.jpg
    """
