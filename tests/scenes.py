"""Small images and point sets whose right answers are known."""

import csv
from pathlib import Path

import numpy as np
from PIL import Image

from segment import segment_image

ROOT = Path(__file__).parent.parent
RED, GREEN, BLUE, WHITE = (200, 30, 30), (40, 160, 60), (20, 40, 190), (255, 255, 255)
TWO_CLASSES = {"ground": BLUE, "thing": RED}


def stripes(colors, widths=None, height=20, noise=0.0, seed=0):
    """Upright stripes, each 10 wide unless ``widths`` says otherwise."""
    row = np.repeat(np.array(colors, float), widths or 10, axis=0)
    image = row + np.random.default_rng(seed).normal(0, noise, (height, *row.shape))
    return image.round().clip(0, 255).astype(np.uint8)


def under_light(image, stops, white=np.uint8(255)):  # noqa: B008
    """An 8-bit image with so many stops more light, in all channels or in each; in the type and range of ``white``."""
    values = image / 255
    linear = np.where(values > 0.04045, ((values + 0.055) / 1.055) ** 2.4, values / 12.92) * np.exp2(stops)
    values = (
        np.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, linear * 12.92).clip(0, 1) * white
    )
    return (values if white.dtype.kind == "f" else values.round()).astype(white.dtype)


def blobs(k=3, channels=3, size=600, seed=0, spread=1.0):
    """Correlated Gaussian clouds, and their centres."""
    rng = np.random.default_rng(seed)
    centres = rng.normal(0, 4, (k, channels))
    shapes = np.eye(channels) + rng.normal(0, 0.3, (k, channels, channels)) / channels**0.5
    which = rng.integers(0, k, size)
    return centres[which] + spread * np.einsum(
        "nab,nb->na", shapes[which], rng.normal(size=(size, channels))
    ), centres


def coffee_parts():
    """Masks of things in images/coffee.png, as model-labelled ellipses."""
    y, x = np.ogrid[:400, :600]

    def ellipse(centre_x, centre_y, half_width, half_height):
        return np.hypot((x - centre_x) / half_width, (y - centre_y) / half_height) < 1

    drink, rim = ellipse(287, 143, 84, 49), ellipse(290, 112, 117, 95)
    crockery = rim | ellipse(275, 226, 201, 164)
    return {"drink": drink, "china": rim & ~drink, "spoon": ellipse(365, 282, 39, 43), "crockery": crockery}


def iou(found, true):
    return (found & true).sum() / (found | true).sum()


def save(path, array, **settings):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(array).save(path, **settings)
    return path


def save_placed(path, image, transform, crs, **settings):
    """An RGB GeoTIFF, written by GDAL."""
    import rasterio

    with rasterio.open(
        path, "w", "GTiff", *image.shape[1::-1], 3, crs, transform, "uint8", **settings
    ) as file:
        file.write(image.transpose(2, 0, 1))
    return path


def labelled(mask):
    """A segmentation whose class 1, "thing", is the mask."""
    return segment_image(np.array([BLUE, RED], np.uint8)[mask.astype(int)], classes=TWO_CLASSES)


def picture(path):
    with Image.open(path) as image:
        return np.asarray(image)


def table(path="segment-output/classes.csv"):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def files_in(folder):
    """The files that users see, relative to the folder."""
    found = (path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file())
    return sorted(path for path in found if not path.startswith(".segment/"))
