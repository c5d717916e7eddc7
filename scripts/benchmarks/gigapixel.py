"""A generated 2-gigapixel tiled TIFF, against merely reading it twice and writing labels. Needs 6 GB of disk."""

import itertools
import os
import sys
import tempfile
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile

from benchmarks.measure import SEGMENT, figure, near_12_megapixels, race, within
from segment import read_image

TILE = 512
LAYOUTS = {
    "Deflate": ("zlib", False),
    "uncompressed": (None, False),
    "GeoTIFF with a mask band": ("zlib", True),
}
UTM_TAGS = [
    (33550, "d", 3, (0.1, 0.1, 0), True),
    (33922, "d", 6, (0, 0, 0, 5e5, 5e6, 0), True),
    (34735, "H", 12, (1, 1, 0, 2, 1024, 0, 1, 1, 3072, 0, 1, 32633), True),
]
READ_TWICE_AND_WRITE = """
import sys, tifffile
with tifffile.TiffFile(sys.argv[1]) as file:
    page = file.pages[0]
    def tiles():
        return (tile for tile, _, _ in page.segments(maxworkers=2, buffersize=1 << 25))
    for _ in tiles():
        pass
    tifffile.imwrite(
        sys.argv[2], (tile[0, :, :, 1] >> 5 for tile in tiles()), shape=page.shape[:2], dtype="uint8", bigtiff=True,
        tile=(page.tilelength, page.tilewidth), compression="zlib", compressionargs={"level": 1}, maxworkers=2,
        buffersize=1 << 25,
    )
"""


def generate(path, photo, gigapixels, compression, is_placed):
    """The photograph's tiles, over and over. A placed one has a mask band, which leaves out a corner of each."""
    across = max(1, round((gigapixels * 1e9) ** 0.5 / TILE))
    corners = itertools.product(*(range(0, side - TILE + 1, TILE) for side in photo.shape[:2]))
    tiles = [photo[top : top + TILE, left : left + TILE].tobytes() for top, left in corners]
    encoded = [imagecodecs.deflate_encode(tile, level=6) for tile in tiles] if compression else tiles
    shape = (across * TILE, across * TILE)
    data = itertools.islice(itertools.cycle(encoded), across * across)
    with tifffile.TiffWriter(path, bigtiff=True, shaped=False) as file:
        layout = {"tile": (TILE, TILE), "compression": compression}
        file.write(data, shape=(*shape, 3), dtype="uint8", extratags=UTM_TAGS * is_placed, **layout)
        if is_placed:
            mask = imagecodecs.deflate_encode(np.packbits(np.tri(TILE, k=TILE // 2, dtype=bool)).tobytes())
            masks = itertools.repeat(mask, across * across)
            file.write(masks, shape=shape, dtype="bool", photometric="mask", subfiletype=4, **layout)
    os.sync()  # or the disk would still be busy while the commands are timed
    return shape[0] * shape[1] / 1e9


def run(data, largest=2):
    photo = read_image(near_12_megapixels(data))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "mosaic.tif")
        for name, layout in LAYOUTS.items():
            runs = []
            for wanted in (largest / 10, largest):
                gigapixels = generate(path, photo, wanted, *layout)
                command = [*SEGMENT, "run", path, "--save", "labels", "--force", "-o", folder]
                ours, floor = race(
                    command,
                    [sys.executable, "-c", READ_TWICE_AND_WRITE, path, Path(folder, "plain.tif")],
                    repeats=1 if wanted == largest else 3,
                )
                within(f"{wanted:g} gigapixels, {name}", ours[0], floor[0], "<= 1.5" if wanted == 2 else "")
                runs.append((ours[0], gigapixels))
            figure(f"peak memory, {name}", ours[1], "MB", "<= 1000")
            generate(path, photo, 0, *layout)
            for case, fixed in (
                ("whole command", 0),
                ("less the command's time on one tile", race(command)[0, 0]),
            ):
                rates = [max(time - fixed, 1e-3) / size for time, size in runs]
                within(f"time per gigapixel at a tenth of the size, {name}, {case}", *rates, "<= 1.2")
