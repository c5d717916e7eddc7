"""Timing, memory and the printed rows."""

import operator
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image

from segment import read_image

SEGMENT = [sys.executable, "-m", "segment"]
# What any tool must do at least: decode each file and write a palette PNG, with the quickest settings.
DECODE_AND_WRITE = """
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
import numpy as np
from PIL import Image

def convert(path):
    image = Image.fromarray(np.asarray(Image.open(path).convert("RGB").getchannel(1)) >> 5)
    image.putpalette(bytes(768))
    image.save(Path(sys.argv[2], path.name + ".png"), compress_type=3)

source = Path(sys.argv[1])
with ThreadPoolExecutor(2) as pool:
    list(pool.map(convert, sorted(source.iterdir()) if source.is_dir() else [source]))
"""
# A child's peak memory starts at its parent's, so this small process stands between.
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)
"""


def seconds(call, repeats=7):
    """The median time of a call after one to warm up, and its result. With no repeats, the one call is timed."""
    times = []
    for _ in range(repeats + 1):
        result = None  # free the last one first, as a caller would
        started = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - started)
    return statistics.median(times[1:] or times), result


def run_once(command, **environment):
    """The wall time and the peak memory in MB of a command."""
    done = subprocess.run(
        [sys.executable, "-c", LAUNCHER, *map(str, command)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    return tuple(map(float, done.stdout.split()))


def race(*commands, repeats=7):
    """The median (time, memory) of each command, taking turns after one round to warm up."""
    rounds = [[run_once(command) for command in commands] for _ in range(repeats + 1)]
    return np.median(rounds[1:], axis=0)


def shown(time):
    return f"{time:.2f} s" if time >= 1 else f"{time * 1000:.1f} ms"


def prediction(value, target):
    """``target`` is like ">= 300" or "<= 1.25"."""
    if not target:
        return ""
    sign, bound = target.split()
    return (
        f"{target} {'met' if {'>=': operator.ge, '<=': operator.le}[sign](value, float(bound)) else 'MISSED'}"
    )


def _row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def _means(*times):
    return [statistics.geometric_mean(np.atleast_1d(some)) for some in times]


def faster(case, ours, theirs, target=""):
    """A row for times, or lists of them, of which the geometric mean is taken."""
    ours, theirs = _means(ours, theirs)
    _row(case, shown(ours), shown(theirs), f"{theirs / ours:,.1f}x faster", prediction(theirs / ours, target))


def within(case, ours, theirs, target=""):
    ours, theirs = _means(ours, theirs)
    _row(
        case, shown(ours), shown(theirs), f"{ours / theirs:.2f}x the time", prediction(ours / theirs, target)
    )


def figure(case, value, unit, target=""):
    _row(case, "", "", f"{value:.4g} {unit}", prediction(value, target))


def photographs(data, low=0.0, high=np.inf):
    """The paths of the photographs of ``low`` to ``high`` megapixels, smallest first."""
    sized = []
    for path in [*(data / "kodak").glob("*.png"), *(data / "photos").glob("*.*g")]:
        with Image.open(path) as image:
            sized.append((image.width * image.height / 1e6, path))
    return [path for megapixels, path in sorted(sized) if low <= round(megapixels, 1) <= high]


def near_12_megapixels(data) -> Path:
    return photographs(data, 10, 13)[0]


def resized(path, megapixels):
    """The photograph at that size: reduced, or repeated so that it keeps its grain."""
    image = read_image(path)
    zoom = (megapixels * 1e6 / (image.size / 3)) ** 0.5
    height, width = (round(side * zoom) for side in image.shape[:2])
    if zoom < 1:
        return np.array(Image.fromarray(image).resize((width, height)))
    return np.pad(image, ((0, height - image.shape[0]), (0, width - image.shape[1]), (0, 0)), "wrap")
