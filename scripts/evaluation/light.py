"""Models under other light, simulated by gains in linear RGB; and under the same light with other content."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from evaluation import bsds
from segment import ColorModel, fit_model, read_image

LIGHTS = {
    "one stop darker": (0.5, 0.5, 0.5),
    "two stops darker": (0.25, 0.25, 0.25),
    "warm": (1.25, 1.0, 0.7),
    "one stop brighter": (2.0, 2.0, 2.0),
}

Bytes = NDArray[np.uint8]


def with_gains(image: Bytes, gains: tuple[float, ...]) -> Bytes:
    """The image as a camera would have recorded it, clipped and rounded."""
    levels = np.arange(256)[:, None] / 255
    linear = np.where(levels > 0.04045, ((levels + 0.055) / 1.055) ** 2.4, levels / 12.92) * gains
    levels = np.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, linear * 12.92)
    return np.rint(levels.clip(0, 1) * 255).astype(np.uint8)[image, range(3)]


def evaluate(data_folder: Path, split: str = "val") -> None:
    photos = [read_image(path) for path in sorted((data_folder / "kodak").glob("*.png"))]
    print(
        f"{'Kodak, k = 6':<26}{'labels kept':>12}{'matched':>9}{'worst':>8}{'error, stops':>14}{'notices':>9}"
    )
    for space in ("lab", "chroma"):
        models = [fit_model(photo, space=space) for photo in photos]
        for name, gains in LIGHTS.items():
            rows = np.array(
                [_under(model, photo, gains) for model, photo in zip(models, photos, strict=True)]
            )
            kept, matched, error, told = rows.mean(axis=0)
            print(
                f"{f'{space}, {name}':<26}{kept:12.1%}{matched:9.1%}{rows[:, 1].min():8.1%}{error:14.2f}{told:9.0%}"
            )
    print(f"\nThe same light, BSDS500 {split}: frames with a notice")
    told_of: dict[str, list[bool]] = {}
    for image in bsds.load(data_folder, split)[0]:
        for name, model, frame in _other_frames(image):
            told_of.setdefault(name, []).append(bool(model.segment(frame).notices))
    for name, flags in told_of.items():
        print(f"{name:<46}{sum(flags):4} of {len(flags)}")


def _under(model: ColorModel, photo: Bytes, gains: tuple[float, ...]) -> tuple[float, ...]:
    labels, changed = model.segment(photo).labels, with_gains(photo, gains)
    plain, matched = (model.segment(changed, match_light=match) for match in (False, True))
    error = abs(plain.light - np.log2(np.dot(gains, (0.2126, 0.7152, 0.0722))))
    return np.mean(plain.labels == labels), np.mean(matched.labels == labels), error, len(plain.notices)


def _other_frames(image: Bytes) -> Iterator[tuple[str, ColorModel, Bytes]]:
    (height, width), whole = image.shape[:2], fit_model(image)
    yield "the model's own photograph", whole, image
    yield "its top half", whole, image[: height // 2]
    yield "a pan by half a frame", fit_model(image[:, : width * 2 // 3]), image[:, width // 3 :]
    yield "a corner, a ninth of the photograph", whole, image[-height // 3 :, : width // 3]
