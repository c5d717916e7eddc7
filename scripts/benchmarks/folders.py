"""Folders, as whole commands, against merely decoding the files and writing palette PNGs on two threads."""

import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import DECODE_AND_WRITE, SEGMENT, figure, photographs, race, run_once, within


def copies(paths, folder, times=1):
    folder.mkdir()
    for turn in range(times):
        for path in paths:
            shutil.copyfile(path, folder / f"{turn}-{path.name}")
    return folder


def run(data):
    small = sorted((data / "bsds500" / "images").rglob("*.jpg"))
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        (work / "plain").mkdir()
        model = ["--model", work / "model.json"]
        cases = {
            f"{len(small)} small photographs, saved model": (copies(small, work / "small"), model),
            "large photographs, fitting each": (copies(photographs(data, 1), work / "large", 2), []),
            f"{10 * len(small):,} small photographs, saved model": (copies(small, work / "many", 10), model),
        }
        run_once([*SEGMENT, "fit", work / "small", "-o", work / "model.json"])
        measured = []
        for case, (folder, options) in cases.items():
            command = [
                *SEGMENT,
                "run",
                folder,
                "--save",
                "segmented",
                "--force",
                "-o",
                f"{folder}-out",
                *options,
            ]
            ours, floor = race(
                command, [sys.executable, "-c", DECODE_AND_WRITE, folder, work / "plain"], repeats=3
            )
            within(case, ours[0], floor[0], "<= 2")
            measured.append(ours)
        within(
            "time per file, ten times the files",
            measured[2][0] / 10 / len(small),
            measured[0][0] / len(small),
            "<= 1.2",
        )
        figure("peak memory, ten times the files", measured[2][1] / measured[0][1], "x", "<= 1.2")
