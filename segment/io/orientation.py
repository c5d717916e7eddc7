"""EXIF orientation: applying it without a copy."""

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


def upright(array: NDArray[Any], orientation: int) -> NDArray[Any]:
    """A view of an (H, W, ...) array, the right way up."""
    if orientation in (5, 6, 7, 8):
        array = array.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        array = array[:, ::-1]
    if orientation in (3, 4, 7, 8):
        array = array[::-1]
    return array
