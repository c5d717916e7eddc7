"""How far spectral clustering on representatives is from spectral clustering on every point."""

from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from skimage.color import rgb2lab
from sklearn.datasets import make_circles, make_moons

from segment import fit_points, read_image

POINTS = 2000  # the most representatives there can be: then every point is its own, and the method is exact
REPRESENTATIVES = (10, 30, 100, 300, 1000)


def disagreement(first, second):
    """The share of points in different classes, under the best matching of the classes."""
    together = np.zeros((max(first.max(), second.max()) + 1,) * 2)
    np.add.at(together, (first, second), 1)
    return 1 - together[linear_sum_assignment(together, maximize=True)].sum() / len(first)


def evaluate(data_folder: Path, split: str) -> None:
    rng = np.random.default_rng(0)
    photos = [read_image(path).reshape(-1, 3) for path in sorted((data_folder / "kodak").glob("*.png"))]
    sets = {
        "two moons, k = 2": [(make_moons(POINTS, noise=0.07, random_state=seed)[0], 2) for seed in range(6)],
        "two rings, k = 2": [
            (make_circles(POINTS, noise=0.05, factor=0.5, random_state=seed)[0], 2) for seed in range(6)
        ],
        "Kodak pixels, k = 4": [(rgb2lab(rng.choice(photo, POINTS)), 4) for photo in photos],
    }
    print("| Representatives |", " | ".join(map(str, REPRESENTATIVES)), "|")
    for name, cases in sets.items():
        shares = []
        for points, k in cases:
            labels = [
                fit_points(points, k, method="spectral", representatives=n).predict(points)
                for n in (*REPRESENTATIVES, POINTS)
            ]
            shares.append([disagreement(approximate, labels[-1]) for approximate in labels[:-1]])
        print(f"| {name} |", " | ".join(f"{share:.1%}" for share in np.mean(shares, axis=0)), "|")
