"""A generated 2-gigapixel tiled TIFF, against merely reading it twice and writing labels. Needs 6 GB of disk."""

import itertools
import os
import sys
import tempfile
from pathlib import Path

import imagecodecs
import tifffile

from benchmarks.measure import SEGMENT, figure, near_12_megapixels, race, within
from segment import read_image

TILE = 512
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


def generate(path, photo, gigapixels, compression):
    """The photograph's tiles, over and over."""
    across = round((gigapixels * 1e9) ** 0.5 / TILE)
    corners = itertools.product(*(range(0, side - TILE + 1, TILE) for side in photo.shape[:2]))
    tiles = [photo[top : top + TILE, left : left + TILE].tobytes() for top, left in corners]
    encoded = [imagecodecs.deflate_encode(tile, level=6) for tile in tiles] if compression else tiles
    shape = (across * TILE, across * TILE, 3)
    data = itertools.islice(itertools.cycle(encoded), across * across)
    tifffile.imwrite(
        path, data, shape=shape, dtype="uint8", tile=(TILE, TILE), compression=compression, bigtiff=True
    )
    os.sync()  # or the disk would still be busy while the commands are timed
    return shape[0] * shape[1] / 1e9


def run(data):
    photo = read_image(near_12_megapixels(data))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "mosaic.tif")
        for name, compression in (("Deflate", "zlib"), ("uncompressed", None)):
            runs = []
            for wanted in (0.2, 2):
                gigapixels = generate(path, photo, wanted, compression)
                command = [*SEGMENT, "run", path, "--save", "labels", "--force", "-o", folder]
                ours, floor = race(
                    command,
                    [sys.executable, "-c", READ_TWICE_AND_WRITE, path, Path(folder, "plain.tif")],
                    repeats=1 if wanted == 2 else 3,
                )
                within(f"{wanted} gigapixels, {name}", ours[0], floor[0], "<= 1.5" if wanted == 2 else "")
                runs.append((ours[0], gigapixels))
            figure(f"peak memory, {name}", ours[1], "MB", "<= 1000")
            generate(path, photo, TILE**2 / 1e9, compression)
            for case, fixed in (
                ("whole command", 0),
                ("less the command's time on one tile", race(command)[0, 0]),
            ):
                rates = [(time - fixed) / size for time, size in runs]
                within(f"time per gigapixel at a tenth of the size, {name}, {case}", *rates, "<= 1.2")
