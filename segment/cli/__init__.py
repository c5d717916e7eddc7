"""The ``segment`` command. Commands import the library only when they run, so that help is instant."""

import click

from segment.cli.check_command import check
from segment.cli.compare_command import compare
from segment.cli.cutout_command import cutout
from segment.cli.fit_command import fit
from segment.cli.paint_command import paint
from segment.cli.palette_command import palette
from segment.cli.regions_command import regions
from segment.cli.run_command import run
from segment.cli.score_command import score
from segment.cli.shell import Commands
from segment.cli.warm_up_command import warm_up


@click.group(
    cls=Commands,
    commands=[run, paint, fit, score, check, palette, compare, regions, cutout, warm_up],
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
