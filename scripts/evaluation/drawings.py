"""Generated pictures whose true areas and colours are known."""

import io

import cv2
import numpy as np
from PIL import Image

ZOOM = 4  # drawn this much larger, so that edge pixels are blends
PAPERS = [(255, 255, 255), (240, 235, 220), (200, 205, 210)]
INKS = [
    (20, 20, 20),
    (200, 30, 40),
    (30, 60, 170),
    (30, 140, 60),
    (235, 140, 20),
    (130, 50, 150),
    (110, 70, 30),
]
VIVID = [(255, 0, 0), (0, 60, 255), (0, 220, 40), (255, 0, 200), (255, 230, 0), (0, 230, 230), (220, 20, 40)]
CHART = [(31, 119, 180), (255, 127, 14), (44, 160, 44), (214, 39, 40), (148, 103, 189)]


def as_jpeg(picture, quality):
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "JPEG", quality=int(quality))
    return np.asarray(Image.open(file))


def photographed(labels, colors, blur, quality):
    """The picture of a large label map, and each label's true share."""
    small = cv2.resize(
        np.float32(colors)[labels], None, fx=1 / ZOOM, fy=1 / ZOOM, interpolation=cv2.INTER_AREA
    )
    small = cv2.GaussianBlur(small, (0, 0), blur) if blur else small
    return as_jpeg(np.rint(small).astype(np.uint8), quality), np.bincount(labels.ravel()) / labels.size


def specks(seed):
    """Soft discs 10 to 20 pixels across in 1 to 3 inks: the picture, its true shares and its colours."""
    rng = np.random.default_rng(seed)
    colors = [PAPERS[rng.integers(len(PAPERS))], *rng.permutation(INKS)[: 1 + seed % 3]]
    labels = np.zeros((360 * ZOOM, 360 * ZOOM), np.uint8)
    for count, place in enumerate(rng.permutation(144)[: rng.integers(15, 120)]):
        centre = (np.array(divmod(place, 12)) * 30 + 15 + rng.uniform(-3, 3, 2)) * ZOOM
        radius, ink = int(rng.uniform(5, 10) * ZOOM), 1 + count % (len(colors) - 1)
        cv2.circle(labels, centre.astype(int).tolist(), radius, ink, -1)
    return *photographed(labels, colors, rng.uniform(0.5, 1.5), rng.integers(70, 96)), np.array(colors)


def chart(seed):
    """A pie whose last slice is small: the picture, its true shares and its colours."""
    rng = np.random.default_rng(seed)
    side, colors = int(rng.integers(300, 500)) * ZOOM, [PAPERS[0], *rng.permutation(CHART)]
    ends = rng.uniform(0, 360) + 360 * np.array([0, 0.45, 0.75, 0.9, rng.uniform(0.97, 0.985), 1])
    labels = np.zeros((side, side), np.uint8)
    for label in range(1, 6):
        cv2.ellipse(
            labels, (side // 2,) * 2, (side * 9 // 20,) * 2, 0, ends[label - 1], ends[label], label, -1
        )
    return *photographed(labels, colors, 0, rng.integers(70, 96)), np.array(colors)


def with_spot(photograph, seed, share=0.003):
    """The photograph with a grainy disc of a vivid colour, every other time as JPEG; and that colour."""
    rng = np.random.default_rng(seed)
    color, radius = (
        np.array(VIVID[rng.integers(len(VIVID))]),
        (share * photograph[..., 0].size / np.pi) ** 0.5,
    )
    rows, columns = np.indices(photograph.shape[:2])
    row, column = rng.uniform(0.1, 0.9, 2) * photograph.shape[:2]
    inside, picture = np.hypot(rows - row, columns - column) < radius, photograph.copy()
    picture[inside] = (color + rng.normal(0, rng.uniform(0, 5), (inside.sum(), 3))).clip(0, 255)
    return as_jpeg(picture, 90) if seed % 2 else picture, color
