"""EXIF orientation: finding it, and applying it without a copy."""

import struct
from typing import Any

from numpy.typing import NDArray

ORIENTATION_TAG = 274

TURNS = {
    2: "mirrored left to right",
    3: "turned by 180 degrees",
    4: "mirrored top to bottom",
    5: "mirrored along the main diagonal",
    6: "turned 90 degrees clockwise",
    7: "mirrored along the other diagonal",
    8: "turned 90 degrees anticlockwise",
}


def exif_orientation(exif: bytes) -> int:
    """The orientation in an EXIF block; 1 if it is absent or the block is damaged, as viewers assume.

    Pillow's parser is not used because it prints warnings about damage to unrelated tags.
    """
    exif = exif.removeprefix(b"Exif\0\0")
    order = "<" if exif.startswith(b"II") else ">"
    try:
        (directory,) = struct.unpack_from(order + "I", exif, 4)
        (entries,) = struct.unpack_from(order + "H", exif, directory)
        for entry in range(entries):
            tag, kind, _, value = struct.unpack_from(order + "HHI4s", exif, directory + 2 + 12 * entry)
            if tag == ORIENTATION_TAG:
                return int(struct.unpack_from(order + ("I" if kind == 4 else "H"), value)[0])
    except struct.error:
        pass
    return 1


def upright(array: NDArray[Any], orientation: int) -> NDArray[Any]:
    """A view of an (H, W, ...) array, the right way up."""
    if orientation in (5, 6, 7, 8):
        array = array.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        array = array[:, ::-1]
    if orientation in (3, 4, 7, 8):
        array = array[::-1]
    return array
