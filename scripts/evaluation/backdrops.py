"""``drop_background`` on drawn product photographs, and on photographs of scenes, which it should leave whole."""

from itertools import product as combinations

import numpy as np

from evaluation.products import BACKDROPS, PAINTS, SHAPES, product
from segment import segment_image


def subject(image):
    return segment_image(image, 1, drop_background=True).labels != 255


def evaluate(data, split):
    scores, first_seed = [], 0 if split == "train" else 1000
    for seed, case in enumerate(combinations(SHAPES, BACKDROPS, PAINTS), first_seed):
        image, truth = product(*case, seed)
        found = subject(image)
        scores.append((found & truth).sum() / (found | truth).sum())
    print(f"{len(scores)} drawings: median IoU {np.median(scores):.3f}, mean {np.mean(scores):.3f}")
    print(f"IoU above 0.9: {np.mean(np.array(scores) > 0.9):.0%}")
    for folder in (data / "kodak", data / "bsds500" / "images" / split):
        paths = sorted(folder.glob("*.*g"))
        cut = [path.name for path in paths if not subject(path).all()]
        print(
            f"{folder.name}: {len(paths) - len(cut)} of {len(paths)} left whole; not {', '.join(cut) or 'any'}"
        )
