"""``drop_background`` beside Otsu's threshold on real and drawn subjects, and on scenes that have no backdrop."""

from itertools import product as combinations

import cv2
import numpy as np
from PIL import Image

from evaluation.products import BACKDROPS, PAINTS, SHAPES, product
from segment import read_image, segment_image


def ours(image):
    return segment_image(image, 1, drop_background=True).labels != 255


def otsu(image):
    """The plain recipe: Otsu's threshold on the Lab distance from the border's median colour."""
    lab = cv2.cvtColor(np.float32(image / image.max()), cv2.COLOR_RGB2Lab)
    border = np.median(np.concatenate([lab[0], lab[-1], lab[:, 0], lab[:, -1]]), axis=0)
    distances = np.linalg.norm(lab - border, axis=2).clip(0, 255).astype(np.uint8)
    return cv2.threshold(distances, 0, 1, cv2.THRESH_OTSU)[1] > 0


def labelled(folder):
    """Each photograph in a folder, and where its labels are not the background's 0."""
    for path in sorted((folder / "images").iterdir()):
        yield read_image(path), np.asarray(Image.open(folder / "labels" / f"{path.stem}.png")) > 0


def in_dark_rim(image, truth, random):
    widths = random.integers(1, len(truth) // 20, (2, 2))
    return np.pad(image, (*widths, (0, 0)), constant_values=random.integers(50)), np.pad(truth, widths)


def tightly_cropped(image, truth, random):
    margin = random.integers(10)
    box = tuple(slice(max(0, at.min() - margin), at.max() + margin + 1) for at in np.nonzero(truth))
    return image[box], truth[box]


def in_12_bits(image, truth, random):
    return image.astype(np.uint16) * 16 + random.integers(16, size=image.shape, dtype=np.uint16), truth


def grey_and_defocused(image, truth, random):
    grey = np.where(truth[..., None], 70 + 0.3 * image.mean(axis=2, keepdims=True), image)
    blurred = cv2.GaussianBlur(np.float32(grey), (0, 0), len(truth) * random.uniform(0.004, 0.016))
    return (blurred + random.normal(0, 1.5, image.shape)).clip(0, 255).astype(np.uint8), truth


def subjects(data, split):
    """Named sets of images, each with its true subject."""
    leaves = list(labelled(data / "jobs" / "coffee" / ("train" if split == "train" else "test")))
    yield "coffee leaves", leaves
    for change in (in_dark_rim, tightly_cropped, in_12_bits, grey_and_defocused):
        random = np.random.default_rng(0)
        yield f"  {change.__name__.replace('_', ' ')}", (change(*leaf, random) for leaf in leaves)
    yield "sorghum seeds", labelled(data / "counting" / "sorghum")
    cases = enumerate(combinations(SHAPES, BACKDROPS, PAINTS), 0 if split == "train" else 1000)
    yield "drawn products", (product(*case, seed) for seed, case in cases)


def overlap(found, truth):
    return (found & truth).sum() / (found | truth).sum()


def evaluate(data, split):
    print(f"{'IoU with the subject':<24}{'images':>8}{'mean':>8}{'median':>8}{'Otsu':>8}{'median':>8}")
    for name, cases in subjects(data, split):
        scores = np.array(
            [[overlap(method(image), truth) for method in (ours, otsu)] for image, truth in cases]
        )
        figures = "".join(f"{column.mean():8.3f}{np.median(column):8.3f}" for column in scores.T)
        print(f"{name:<24}{len(scores):8}{figures}", flush=True)
    for folder in (data / "kodak", data / "bsds500" / "images" / split):
        paths = sorted(folder.glob("*.*g"))
        cut = [path.name for path in paths if not ours(path).all()]
        print(
            f"{folder.name}: {len(paths) - len(cut)} of {len(paths)} left whole; not {', '.join(cut) or 'any'}"
        )
