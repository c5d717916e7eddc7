"""The default fit and its models against ``robust=False``."""

from functools import partial

import cv2
import numpy as np

from benchmarks.measure import photographs, seconds, within
from evaluation import drawings
from segment import fit_model, read_image, segment_image


def taking_turns(cases, rounds):
    """For pairs of calls, the median times of the first ones and of the second ones."""
    times = [
        np.median([[seconds(call, 3)[0] for call in pair] for _ in range(rounds)], axis=0) for pair in cases
    ]
    return np.transpose(times)


def fits(images, **options):
    return ([partial(segment_image, image, robust=on, **options) for on in (True, False)] for image in images)


def labellings(images, **options):
    frames = (cv2.resize(image, (1920, 1080), interpolation=cv2.INTER_AREA) for image in images)
    return (
        [partial(fit_model(frame, robust=on, **options).segment, frame) for on in (True, False)]
        for frame in frames
    )


def run(data, rounds=7):
    small, large = (list(map(read_image, photographs(data, *sizes))) for sizes in ((0, 1), (5.5, np.inf)))
    chart = [drawings.chart(0)[0]]
    named = {"sky": large[0][:99, :99], "ground": large[0][-99:, :99], "cloud": "white"}
    for case, calls, target in [
        ("default against robust=False, 0.4 MP", fits(small), "<= 1.6"),
        ("the same, 6 MP and up", fits(large), "<= 1.3"),
        ("the same, a small chart with blends", fits(chart), ""),
        ("labelling 1080p photographs", labellings(large), "<= 1.03"),  # no slower, but for the noise
        ("labelling a 1080p chart", labellings(chart), ""),
        ("labelling 1080p with named classes", labellings(large[:1], classes=named), ""),
    ]:
        within(case, *taking_turns(calls, rounds), target)
