"""Cut-out tasks made from the regions that people drew for BSDS500, with simulated scribbles."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from evaluation import bsds

Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]
OBJECT, BACKGROUND = 1, 2
_GRABCUT_TWIN = "124084"  # the GrabCut set has it as 124080
# For the object and then the background: fewest and most strokes, their length, their distance from the
# boundary, and the distance over which they become rarer, in pixels.
_STYLES = {
    "sparse": ((1, 2, 130, 14, np.inf), (3, 3, 150, 22, 70)),
    "dense": ((4, 6, 170, 6, np.inf), (5, 7, 170, 10, 25)),
}


class Task(NamedTuple):
    name: str
    image: Bytes
    scribbles: Bytes  # OBJECT, BACKGROUND or 0
    truth: Bytes  # 255 object, 0 background, 128 not scored


def tasks(data_folder: Path, split: str, density: str) -> list[Task]:
    """One task for each photograph that has an object-like region and is not in the GrabCut set."""
    taken = {path.stem for path in (data_folder / "grabcut" / "images").iterdir()} | {_GRABCUT_TWIN}
    names = [path.stem for path in sorted((data_folder / "bsds500" / "images" / split).glob("*.jpg"))]
    random, made = np.random.default_rng(0), []
    for name, image, truths in zip(names, *bsds.load(data_folder, split), strict=True):
        if name not in taken and (region := _object(truths, random)) is not None:
            truth = region.astype(np.uint8) * 255
            truth[cv2.morphologyEx(truth, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0] = 128
            made.append(Task(name, image, scribbled(region, density, random), truth))
    return made


def pasted(originals: list[Task]) -> list[Task]:
    """Easier tasks, with exact boundaries: each object on another's photograph, sharp or out of focus."""
    made = []
    for i, task in enumerate(originals):
        behind = cv2.GaussianBlur(originals[i - 1].image, (0, 0), (0.5, 3, 12)[i % 3])
        alpha = cv2.GaussianBlur(task.truth / 255, (0, 0), 0.5)[..., None]
        image = alpha * task.image + (1 - alpha) * cv2.resize(behind, task.truth.shape[::-1])
        made.append(task._replace(image=image.astype(np.uint8)))
    return made


def drawn(count: int, shape: tuple[int, int] = (320, 480)) -> list[Task]:
    """Discs with thin limbs, in two noisy colours: what a photograph's regions seldom have."""
    random, made = np.random.default_rng(0), []
    for i in range(count):
        centre = random.uniform(0.3, 0.7, 2) * shape[::-1]
        truth = cv2.circle(np.zeros(shape, np.uint8), centre.astype(int), random.integers(15, 60), 255, -1)
        for tip in random.uniform(0.03, 0.97, (4, 2)) * shape[::-1]:
            cv2.line(truth, centre.astype(int), tip.astype(int), 255, random.integers(3, 10))
        image = random.uniform(20, 235, (2, 3))[truth // 255] + random.normal(0, i % 4 * 5, (*shape, 3))
        scribbles = scribbled(truth > 0, "sparse", random)
        made.append(Task(f"drawn {i}", image.clip(0, 255).astype(np.uint8), scribbles, truth))
    return made


def scribbled(region: Flags, density: str, random: np.random.Generator) -> NDArray[np.uint8]:
    scribbles = np.zeros(region.shape, np.uint8)
    for mark, area, style in zip((OBJECT, BACKGROUND), (region, ~region), _STYLES[density], strict=True):
        fewest, most, length, inset, falloff = style
        depth = _depth(area)
        allowed = depth > min(inset, 0.45 * depth.max())
        appeal = allowed * np.exp(-_distance(~area) / falloff)
        strokes = np.zeros(region.shape, np.uint8)
        for _ in range(random.integers(fewest, most + 1)):
            # People start a stroke deep inside, and far from their other strokes.
            odds = (appeal * np.minimum(_distance(strokes) if strokes.any() else depth, 250) ** 3).ravel()
            start = np.unravel_index(random.choice(odds.size, p=odds / odds.sum()), region.shape)
            line = max((_line(allowed, start, angle, length) for angle in random.random(5) * np.pi), key=len)
            cv2.line(strokes, line[0].tolist(), line[-1].tolist(), 1, 3)
        scribbles[(strokes > 0) & area] = mark
    return scribbles


def _object(truths: list[bsds.LabelMap], random: np.random.Generator) -> Flags | None:
    """A sizeable region of the two coarsest segmentations, most often one that is clear of the frame."""
    regions = [truth == label for truth in sorted(truths, key=np.max)[:2] for label in np.unique(truth)]
    regions = [region for region in regions if 0.04 < region.mean() < 0.5 and _depth(region).max() > 14]

    def oddness(region: Flags) -> float:
        framing = np.concatenate([region[0], region[-1], region[:, 0], region[:, -1]]).mean()
        return float(framing - 0.3 * region.mean() + 0.25 * random.random())

    return min(regions, key=oddness, default=None)


def _line(allowed: Flags, start: tuple[int, ...], angle: float, length: int) -> NDArray[np.int64]:
    """The (x, y) points of a straight line through ``start``, as far as it is allowed."""
    steps = np.arange(length) - length // 2
    y = (start[0] + steps * np.sin(angle)).astype(int).clip(0, allowed.shape[0] - 1)
    x = (start[1] + steps * np.cos(angle)).astype(int).clip(0, allowed.shape[1] - 1)
    stretch = np.cumsum(~allowed[y, x])
    return np.column_stack([x, y])[(stretch == stretch[length // 2]) & allowed[y, x]]


def _distance(targets: NDArray[np.generic]) -> NDArray[np.float64]:
    return cv2.distanceTransform((targets == 0).view(np.uint8), cv2.DIST_L2, 3).astype(np.float64)


def _depth(area: Flags) -> NDArray[np.float64]:
    return _distance(~np.pad(area, 1))[1:-1, 1:-1]
