"""Whole commands, start-up included. ImageMagick 7 is timed if ``magick`` is on the PATH."""

import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import (
    DECODE_AND_WRITE,
    SEGMENT,
    faster,
    figure,
    near_12_megapixels,
    photographs,
    race,
    run_once,
    within,
)


def run(data):
    photo = near_12_megapixels(data)
    with tempfile.TemporaryDirectory() as folder:
        command = [*SEGMENT, "run", photo, "--force", "-k", 8, "-o", folder]
        least = [sys.executable, "-c", DECODE_AND_WRITE, photo, folder]
        ours, default, floor = race([*command, "--save", "segmented"], command, least, repeats=11)[:, 0]
        within("run --save segmented, 11 MP, against decoding and writing", ours, floor, "<= 2.5")
        within("run with the default outputs against that", default, ours, "<= 2")
        if shutil.which("magick"):
            theirs = run_once(["magick", photo, "-kmeans", 8, Path(folder, "magick.png")])[0]
            faster("run --save segmented against magick -kmeans 8", ours, theirs, ">= 15")
        helping, importing = race([*SEGMENT, "--help"], [sys.executable, "-c", "import click"], repeats=21)[
            :, 0
        ]
        within("--help against importing click", helping, importing, "<= 2")
        largest = photographs(data)[-1]
        figure(
            "peak memory, 24 MP, default outputs",
            run_once([*SEGMENT, "run", largest, "-o", folder])[1],
            "MB",
            "<= 600",
        )
