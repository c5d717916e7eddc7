"""Counts and sizes against known values: pliman's photographs in measure/, and generated shapes and trays."""

import numpy as np

from evaluation.trays import ellipse, photographed, single_things, tray
from segment import segment_image

# In mm: area, length, width and perimeter, from the largest to the smallest.
_SHAPES = [
    [10_000, 100, 100, 400],
    [2500, 50, 50, 200],
    [800, 40, 20, 120],
    [225 * np.pi, 30, 30, 30 * np.pi],
]
_SIZES = "area", "length", "width", "perimeter"


def _of_mask(mask, **options):
    return segment_image(mask.astype(np.uint8) * 255, 2).objects(1, **options)


def _errors(found, true):
    worst = abs(np.array(found) / true - 1).max(axis=0)
    return ", ".join(f"{name} {error:.1%}" for name, error in zip(_SIZES, worst, strict=True))


def evaluate(data, split):
    def dark(name, **options):
        return segment_image(data / "measure" / name, 2).objects(0, **options)

    print("| Case | Known | Found |\n|---|---|---|")
    for least in (8, 20):
        flax = dark("flax_grains.jpg", split=True, min_size=least, reference_area="6cm2")
        found = f"{len(flax)} seeds, {flax.table['area'].sum():.2f} cm²"
        print(f"| flax, `--split --min-size {least}` | pliman finds 268 seeds, 16.75 cm² | {found} |")
    table = dark("objects_300dpi.jpg", min_size=1000, pixel_size="300dpi").table
    found = sorted(zip(*(table[name] for name in _SIZES), strict=True), reverse=True)
    print(
        f"| two squares, a rectangle and a circle at 300 dpi | their sizes | at worst: {_errors(found, _SHAPES)} |"
    )
    print(
        f"| leaves, `--split --min-size 100` | 3 | {len(dark('mult_leaves.jpg', split=True, min_size=100))} |"
    )
    rng = np.random.default_rng(0)
    tables = [_of_mask(ellipse(75, 25, angle, rng.random(2))).table for angle in np.radians(range(180))]
    errors = _errors(
        [[table[name][0] for name in _SIZES] for table in tables], [np.pi * 75 * 25 / 4, 75, 25, 167.06]
    )
    print(f"| ellipses of 75 x 25 pixels, at each degree | their sizes | at worst: {errors} |")
    for length, width in (75, 25), (40, 24), (30, 30), (24, 10), (14, 7):
        seed = 1000 * (split == "val") + length
        photo = photographed(tray((27 * length, 27 * length), 300, length, width, seed))
        count = len(segment_image(photo, 2).objects(0, split=True, min_size=8))
        print(f"| a tray of seeds of {length} x {width} pixels | 300 | {count} |")
    whole = sum(len(_of_mask(thing, split=True)) == 1 for thing in single_things().values())
    print(f"| long, bent and lobed shapes that `--split` leaves whole | {len(single_things())} | {whole} |")
