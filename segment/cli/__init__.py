"""The ``segment`` command. Commands import the library only when they run, so that help is instant."""

import gc
import io
import os
import sys

import click

from segment.cli.compare_command import compare
from segment.cli.cutout_command import cutout
from segment.cli.fit_command import fit
from segment.cli.palette_command import palette
from segment.cli.regions_command import regions
from segment.cli.run_command import run

_OBJECTS_BETWEEN_COLLECTIONS = 300_000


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


def start() -> None:
    """Run as a process of its own, which may be tuned as a library's host may not."""
    # Our matrices are tiny, and OpenBLAS's idle threads would spin on the cores that the kernels need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Searching the objects of Numba's import for garbage, then and at exit, would take a third of a short run.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        main(prog_name="segment")
    finally:
        gc.freeze()
