"""``card`` on real photographs, and ``card_patch`` on drawn cards."""

from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from skimage.color import deltaE_ciede2000, rgb2lab

from evaluation.drawn_cards import with_card
from segment import SegmentError, fit_model, read_image, segment_image
from segment.base.planes import Bytes
from segment.color.card.card import find_card, usable_patches
from segment.color.card.correction import TRUE_COLORS, fit_correction
from segment.color.card.locating import Photo, patch_colors

PAIRS = ("garden_right_wb.png", "garden_wrong_wb.png"), ("booth_d65.jpg", "booth_TL84.jpg")


def evaluate(data_folder: Path, split: str = "val") -> None:
    photos = {path.name: read_image(path) for path in sorted((data_folder / "cards").iterdir())}
    others = [read_image(path) for path in sorted((data_folder / "kodak").glob("*.png"))]
    _print_errors(photos)
    _print_kept_labels(photos)
    _print_covered([photo for name, photo in photos.items() if name != "leaf_over_card.png"])
    _print_scale(others)
    print(f"A card is found in {sum(map(_is_accepted, others))} of {len(others)} photographs without one")


def _print_errors(photos: dict[str, Bytes]) -> None:
    print(f"{'Mean CIEDE2000 of the patches':<30}{'before':>9}{'fitted':>9}{'left out':>9}")
    rows = []
    for name, image in photos.items():
        photo = Photo.of(image, False, None)
        try:
            card = find_card(photo)
        except SegmentError as error:
            print(f"{name:<30}{error}")
            continue
        patches = patch_colors(photo, card.grid)
        fits = (fit_correction(patches, usable_patches(patches) & ~one) for one in np.eye(24, dtype=bool))
        left_out = np.array([fit.of_colors(patches)[index] for index, fit in enumerate(fits)])
        before, after = (
            deltaE_ciede2000(rgb2lab(colors / 255), rgb2lab(TRUE_COLORS / 255)).mean()
            for colors in (patches, left_out)
        )
        rows.append((before, card.errors.mean(), after))
        print(f"{name:<30}" + "".join(f"{error:9.1f}" for error in rows[-1]))
    print(f"{'all':<30}" + "".join(f"{error:9.1f}" for error in np.mean(rows, axis=0)))


def _print_kept_labels(photos: dict[str, Bytes]) -> None:
    print(f"\n{'Labels kept outside the card, k = 6':<46}{'plain':>8}{'card':>8}")
    for first, second in (*PAIRS, *(pair[::-1] for pair in PAIRS)):
        outside, kept = segment_image(photos[first], 1, card=True).labels == 0, []
        for card in (False, True):
            model = fit_model(photos[first], card=card, mask=outside)
            own, other = (model.segment(photos[name]).labels for name in (first, second))
            kept.append((own == other)[outside].mean())
        print(f"{f'{first} to {second}':<46}" + "".join(f"{share:8.1%}" for share in kept))


def _print_covered(photos: list[Bytes]) -> None:
    """A disc of a random colour lies on the card. If that is accepted, the correction should be the same."""
    rng, shifts, trials = np.random.default_rng(0), [], 8
    for image in photos:
        clear = find_card(photo := Photo.of(image, False, None))
        patches = patch_colors(photo, clear.grid)
        for _ in range(trials):
            x, y = clear.grid.in_image(rng.uniform(0, (5, 3), (1, 2)))[0].astype(int).tolist()
            radius, color = int(clear.patch_pixels * rng.uniform(0.5, 2)), rng.integers(0, 256, 3).tolist()
            covered = np.asarray(cv2.circle(image[..., :3].copy(), (x, y), radius, color, -1))
            with suppress(SegmentError):
                cards = clear, find_card(Photo.of(covered, False, None))
                labs = (
                    rgb2lab(card.correction.of_colors(patches) / 255) for card in cards if card.correction
                )
                shifts.append(deltaE_ciede2000(*labs).mean())
    print(
        f"\nOf {trials * len(photos)} partly covered cards, {len(shifts)} are accepted; "
        f"their correction moves by at most {max(shifts, default=0):.1f}"
    )


def _print_scale(grounds: list[Bytes]) -> None:
    rng, errors = np.random.default_rng(0), []
    for ground in grounds * 5:
        patch = rng.uniform(20, 60)
        drawn = with_card(ground, patch, rng.uniform(0, 360), rng.uniform(0.1, 0.3))
        with suppress(SegmentError):
            result = segment_image(drawn, 1, card_patch=f"{patch}mm")  # so a pixel is 1 mm
            table = result.zones("1x1").table
            errors.append(abs(np.sqrt(table["area"][0] / table["pixels"][0]) - 1))
    print(
        f"{len(errors)} of {5 * len(grounds)} drawn cards are found; lengths are off by "
        f"{np.mean(errors):.1%} on average and {max(errors):.1%} at most"
    )


def _is_accepted(image: Bytes) -> bool:
    with suppress(SegmentError):
        return bool(find_card(Photo.of(image, False, None)))
    return False
