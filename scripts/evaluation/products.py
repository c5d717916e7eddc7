"""Drawn product photographs, whose subjects are known to the pixel."""

import cv2
import numpy as np

SHAPES = ("mug", "several", "cropped", "ring", "divider", "chair")
BACKDROPS = ("white", "gradient", "vignette", "coloured", "dark")
PAINTS = ((170, 30, 40), (30, 45, 110), (25, 25, 28), (238, 237, 232), (140, 140, 142), (225, 200, 160))


def outline(shape, random, size):
    """(size, size) from 0 to 1. The shapes are laid out on a square of 1,000."""
    mask = np.zeros((1000, 1000), np.uint8)
    x, y = (int(value) for value in random.integers(-110, 110, 2))
    if shape == "mug":
        cv2.rectangle(mask, (250 + x, 280 + y), (600 + x, 740 + y), 255, -1)
        cv2.ellipse(mask, (610 + x, 500 + y), (150, 140), 0, -90, 90, 255, 50)
    elif shape == "several":
        cv2.circle(mask, (230, 260 + y), 110, 255, -1)
        cv2.rectangle(mask, (620 + x, 150), (800 + x, 430), 255, -1)
        cv2.ellipse(mask, (500 + x, 760), (220, 80), y // 5, 0, 360, 255, -1)
    elif shape == "cropped":
        cv2.ellipse(mask, (500 + x, 1000), (330, 400), 0, 0, 360, 255, -1)
        cv2.circle(mask, (500 + x, 470), 170, 255, -1)
    elif shape == "ring":
        cv2.circle(mask, (500 + x, 500 + y), 240, 255, 90)
    elif shape == "divider":
        cv2.line(mask, (400 + x, -50), (600 + y, 1050), 255, 220)
    else:
        cv2.rectangle(mask, (330 + x, 180 + y), (670 + x, 540 + y), 255, -1)
        for leg in (345, 450, 550, 655):
            cv2.line(mask, (leg + x, 540 + y), (leg + x, 820 + y), 255, 22)
    return cv2.resize(mask, (size, size), interpolation=cv2.INTER_AREA).astype(np.float32) / 255


def backdrop(kind, size):
    down, across = np.mgrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j][..., None]
    return (
        np.ones((size, size, 3))
        * {
            "white": 254,
            "gradient": (205 - 30 * down) * [1, 0.98, 0.95],
            "vignette": 250 - 35 * (down**2 + across**2),
            "coloured": (1 - 0.1 * across) * [90, 170, 200],
            "dark": 60 + 14 * down,
        }[kind]
    )


def product(shape, ground, paint, seed, size=700):
    """A JPEG of a folded, shadowed subject, decoded; and where the subject is."""
    random = np.random.default_rng(seed)
    alpha = outline(shape, random, size)
    shift = np.float32(
        [[1, 0, size * random.uniform(-0.03, 0.03)], [0, 1, size * random.uniform(0.01, 0.03)]]
    )
    moved = cv2.warpAffine(alpha, shift, (size, size), borderMode=cv2.BORDER_REPLICATE)
    shadow = 1 - random.uniform(0.15, 0.45) * cv2.GaussianBlur(
        moved, (0, 0), size * random.uniform(0.008, 0.025)
    )
    folds = 1 + 0.035 * cv2.resize(random.normal(size=(5, 14)), (size, size), interpolation=cv2.INTER_CUBIC)
    image = backdrop(ground, size) * (shadow * (1 - alpha))[..., None] + (folds * alpha)[..., None] * paint
    image = cv2.GaussianBlur(image, (0, 0), 0.6) + random.normal(0, random.uniform(0.3, 2.5), image.shape)
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(70, 96))]
    encoded = cv2.imencode(".jpg", image[..., ::-1].clip(0, 255).round().astype(np.uint8), quality)[1]
    return cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB), alpha > 0.5
