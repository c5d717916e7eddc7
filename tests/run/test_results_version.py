"""Finished images are redone only if RESULTS_VERSION has risen, so a change of results must raise it.

After raising it, run this file to record the new results. It never replaces those of a recorded version.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from segment import cut_out, find_regions, read_image, segment_image
from segment.base.settings import METHODS
from segment.run.jobs import RESULTS_VERSION

TESTS = Path(__file__).parent.parent
RECORD = TESTS / "data" / "results.json"


def label_maps():
    coffee, rocket = (read_image(TESTS.parent / "images" / name) for name in ("coffee.png", "rocket.jpg"))
    marks = np.zeros(coffee.shape[:2], np.uint8)
    marks[20:380, 20], marks[140, 240:340] = 1, 2
    classes = {"table": coffee[20:60, 20:60], "saucer": coffee[300:330, 150:200], "cup": "white"}
    # Gibbs is left out: a last digit sends its chain elsewhere.
    cases = {method: {"method": method, "k": 4} for method in METHODS if method != "gibbs"}
    cases |= {
        name: {name: value}
        for name, value in [
            ("k", "auto"),
            ("smooth", 1),
            ("min_area", 50),
            ("classes", classes),
            ("scribbles", marks),
        ]
    }
    maps = {name: segment_image(coffee, **options) for name, options in cases.items()}
    maps |= {
        "rocket": segment_image(rocket),
        "cutout": cut_out(coffee, marks),
        "regions": find_regions(rocket, count=3),
    }
    return {name: result.labels for name, result in maps.items()}


def shares():
    return {
        name: (np.bincount(labels.ravel()) / labels.size).round(4).tolist()
        for name, labels in label_maps().items()
    }


def test_results_change_only_with_the_version():
    recorded = json.loads(RECORD.read_text())
    assert recorded["version"] == RESULTS_VERSION, __doc__
    for name, found in shares().items():
        assert found == pytest.approx(recorded[name], abs=1e-3), name  # last digits differ between processors


if __name__ == "__main__":
    assert json.loads(RECORD.read_text())["version"] < RESULTS_VERSION, "raise RESULTS_VERSION first"
    lines = [
        f"{json.dumps(name)}: {json.dumps(value)}"
        for name, value in {"version": RESULTS_VERSION, **shares()}.items()
    ]
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
