"""Whole jobs against the least that any program must do for them."""

import json
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.folders import copies
from benchmarks.measure import SEGMENT, figure, photographs, race, resized, run_once, seconds, within
from segment import fit_model, segment_image

DECODE = """
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
import numpy as np
from PIL import Image

with ThreadPoolExecutor(2) as pool:
    list(pool.map(lambda path: np.asarray(Image.open(path)).shape, sorted(Path(sys.argv[1]).iterdir())))
"""
WRITE = """
import sys
block = bytes(1 << 20)
with open(sys.argv[1], "wb") as file:
    for _ in range(int(sys.argv[2]) >> 20):
        file.write(block)
"""


def fresh(command, output):
    """One run's time into a folder that does not exist, once earlier runs' files have reached the disk."""
    shutil.rmtree(output, ignore_errors=True)
    os.sync()
    return run_once([*command, "-o", output])[0]


def folders(data, work):
    small = copies(sorted((data / "bsds500" / "images" / "train").glob("*.jpg")), work / "small")
    chosen = photographs(data, 1, 21)
    large = copies(chosen, work / "large")
    for path in chosen[-(12 - len(chosen)) :]:
        shutil.copyfile(path, large / f"again-{path.name}")
    for case, folder, target in (("200 photographs of 0.15 MP", small, 8), ("12 of 2 to 21 MP", large, 2.5)):
        rounds = [
            (
                fresh([*SEGMENT, "run", folder], work / "out"),
                run_once([sys.executable, "-c", DECODE, folder])[0],
            )
            for _ in range(6)
        ]
        within(
            f"{case}, default outputs, against decoding them", *np.median(rounds[1:], axis=0), f"<= {target}"
        )
        figure("their outputs", sum(path.stat().st_size for path in (work / "out").rglob("*.*")) / 1e6, "MB")
    many = copies(sorted(small.iterdir()), work / "many", 5)
    one, two = (
        np.median(
            [fresh([*SEGMENT, "run", many, "--threads", 1, "-j", jobs], work / "out") for _ in range(3)]
        )
        for jobs in (1, 2)
    )
    figure("1,000 small photographs on two cores against one", one / two, "x as fast", ">= 1.8")


def starting(data, work):
    command = [*SEGMENT, "run", (photo := photographs(data, 0, 1)[0]), "--force", "-o", work / "one"]
    imports = [sys.executable, "-c", "import numpy, PIL.Image, click"]
    ours, floor = race(command, imports, repeats=15)[:, 0]
    within("one 0.4 MP photograph, against importing NumPy, Pillow and Click", ours, floor, "<= 3")
    run_once(command, NUMBA_CACHE_DIR=str(work / "cache"))
    report = json.loads((work / "one" / "reports" / f"{photo.name}.json").read_text())
    figure("the first run's start-up and compiling", report["timings"]["startup"], "s", "<= 3")
    figure("segment warm-up", run_once([*SEGMENT, "warm-up"], NUMBA_CACHE_DIR=str(work / "all"))[0], "s")


def library(data):
    given, anew = [], []
    for path in photographs(data, 9):
        image = resized(path, 18)
        model = fit_model(image)
        given.append(seconds(lambda: model.segment(image))[0])  # noqa: B023
        anew.append(seconds(lambda: segment_image(image))[0])  # noqa: B023
    within("model.segment on 18 MP, against fitting and labelling anew", given, anew, "<= 0.7")
    image = resized(photographs(data, 19, 21)[0], 12)
    noise = np.random.default_rng(0).integers(0, 256, image.shape, np.uint16)
    deep = image.astype(np.uint16) * 256 + noise
    bands = np.dstack([deep, deep[::-1], deep[:, ::-1, :2]])
    ours = seconds(lambda: segment_image(bands, space="bands"))[0]
    within("eight 16-bit bands against RGB, 12 MP", ours, seconds(lambda: segment_image(image))[0], "<= 5")


def raw(data, work):
    """On a virtual machine, writing is several times as fast into memory that was freed a moment ago."""
    Image.fromarray(resized(photographs(data, 19, 21)[0], 100)).save(work / "huge.jpg", quality=92)
    output = work / "raw"
    saving = [*SEGMENT, "run", work / "huge.jpg", "-o", output, "--save"]

    def timed(command, pause):
        times = []
        for _ in range(4):
            shutil.rmtree(output, ignore_errors=True)
            output.mkdir()
            os.sync()
            time.sleep(pause)
            times.append(run_once(command)[0])
        return np.median(times[1:])

    without = timed([*saving, "none"], 0)
    for state, pause in (("back to back", 0), ("after a pause", 10)):
        ours = timed([*saving, "raw"], pause)
        size = (output / "raw" / "huge.jpg.npy").stat().st_size
        floor = timed([sys.executable, "-c", WRITE, output / "bytes", size], pause)
        within(f"--save raw at 100 MP, against writing that many bytes, {state}", ours, floor, "<= 1.5")
        within("what it adds to --save none, against the same", ours - without, floor)


def run(data):
    with tempfile.TemporaryDirectory() as name:
        folders(data, Path(name))
        starting(data, Path(name))
        library(data)
        raw(data, Path(name))
