"""Generated photographs of a field, with their true labels. Crop and moss are one green; only texture parts them."""

import cv2
import numpy as np

from scenes import save, under_light

NAMES = ("soil", "crop", "moss")
_COLORS = np.array([(122, 96, 72), (84, 132, 60), (84, 132, 60)])


def field(seed, shape=(240, 320)):
    random = np.random.default_rng(seed)

    def clouds(size):
        noise = cv2.GaussianBlur(random.standard_normal(shape, np.float32), None, size)
        return noise / noise.std()

    labels, leaf_light = (
        2 * (clouds(16) > random.uniform(0.3, 1.3)).astype(np.uint8),
        np.zeros(shape, np.float32),
    )
    for _ in range(random.integers(2, 8)):
        centre, length = random.random(2) * shape[::-1], random.uniform(16, 30)
        for angle in np.arange(0, 360, 60) + random.normal(0, 15, 6):
            middle = centre + length * np.array([np.cos(np.radians(angle)), np.sin(np.radians(angle))])
            leaf = (tuple(middle.tolist()), (2 * length, 0.9 * length), float(angle))
            cv2.ellipse(labels, leaf, 1, -1)
            cv2.ellipse(leaf_light, leaf, random.normal(0, 0.08), -1)
    grains = [0.07 * clouds(0.8) + 0.1 * clouds(4), leaf_light + 0.04 * clouds(5), 0.17 * clouds(0.7)]
    image = _COLORS[labels] * (1 + np.choose(labels, grains) + 0.05 * clouds(20))[..., None]
    image = cv2.GaussianBlur(image, None, 0.5) + random.normal(0, 2, image.shape)
    return under_light(image.clip(0, 255), random.normal(0, 0.3) + random.normal(0, 0.05, 3)), labels


def save_fields(folder, labels_folder, seeds, shape=(240, 320)):
    for seed in seeds:
        image, labels = field(seed, shape)
        save(f"{folder}/plot{seed}.jpg", image, quality=95)
        save(f"{labels_folder}/plot{seed}.png", labels)
