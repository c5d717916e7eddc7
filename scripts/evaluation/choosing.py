"""What k="auto" chooses for photographs, and whether it chooses the same for their enlargements."""

from pathlib import Path

import numpy as np
from PIL import Image

from segment import fit_model


def evaluate(data_folder: Path, split: str) -> None:
    chosen = []
    for path in sorted((data_folder / "bsds500" / "images" / split).glob("*.jpg")):
        with Image.open(path) as photo:
            size = 4 * photo.width, 4 * photo.height
            versions = (
                photo,
                photo.resize(size, Image.Resampling.NEAREST),
                photo.resize(size, Image.Resampling.BICUBIC),
            )
            chosen.append([len(fit_model(version, "auto").names) for version in versions])
    original, repeated, interpolated = np.transpose(chosen)
    print(
        f"k from {original.min()} to {original.max()}, median {np.median(original):g}, on {len(original)} photographs"
    )
    for name, enlarged in (("repeating pixels", repeated), ("bicubic", interpolated)):
        gaps = np.abs(enlarged - original)
        print(
            f"enlarged 4x, {name}: the same k for {np.mean(gaps == 0):.0%}, within 1 for {np.mean(gaps <= 1):.0%}"
        )
