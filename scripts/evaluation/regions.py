"""``find_regions`` on BSDS500 beside scikit-image's felzenszwalb, and its time on a 12 MP photograph."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from skimage.segmentation import felzenszwalb

from evaluation import bsds
from segment import find_regions, read_image, segment_image

LARGE_PHOTO = Path("photos") / "petals_24mp.jpg"
LARGE_SHAPE = (3000, 4000)
METHODS: dict[str, Callable[[Any], Any]] = {
    "find_regions": lambda image: find_regions(image).labels,
    "felzenszwalb": partial(felzenszwalb, scale=300, sigma=1.3, min_size=1500),  # the best of a grid on train
}


def timed_call(method: Callable[[Any], Any], image: Any) -> tuple[Any, float]:
    """What the method returns, and its milliseconds."""
    started = time.perf_counter()
    return method(image), (time.perf_counter() - started) * 1000


def evaluate(data_folder: Path, split: str = "val") -> None:
    bsds.check_scorer(data_folder)
    images, truths = bsds.load(data_folder, split)
    print(f"Regions, BSDS500 {split}: means over {len(images)} images, and the median time")
    print(f"{'':14}{'covering':>9}{'PRI':>7}{'VI':>7}{'regions':>9}{'ms':>7}")
    for name, method in METHODS.items():
        method(images[0])  # loads the kernels
        maps, times = zip(*(timed_call(method, image) for image in images), strict=True)
        covering, pri, vi = bsds.scores(maps, truths)
        regions = np.mean([labels.max() + 1 for labels in maps])
        print(f"{name:14}{covering:9.3f}{pri:7.3f}{vi:7.3f}{regions:9.1f}{np.median(times):7.1f}")
    photo = np.ascontiguousarray(read_image(data_folder / LARGE_PHOTO)[: LARGE_SHAPE[0], : LARGE_SHAPE[1]])
    ours, default = (
        min(timed_call(method, photo)[1] for _ in range(5)) for method in (find_regions, segment_image)
    )
    print(
        f"12 MP of {LARGE_PHOTO.name}, best of 5: find_regions {ours:.0f} ms, "
        f"segment_image {default:.0f} ms ({ours / default:.1f}x)"
    )
