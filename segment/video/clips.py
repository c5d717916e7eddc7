"""Telling a video file from an image, and opening it. PyAV is imported only for a file that may be a video."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from segment.base.errors import SegmentError
from segment.base.limits import IMAGE_SUFFIXES, MAX_PIXELS, VIDEO_SUFFIXES
from segment.base.settings import PathLike
from segment.io.formats import identify
from segment.io.refusals import naming_failures

if TYPE_CHECKING:
    from segment.video.decoding import Clip


def is_clip(path: PathLike) -> bool:
    """By its name or, if that says nothing, by its content."""
    suffix = Path(path).suffix.lower()
    if suffix in IMAGE_SUFFIXES or suffix in VIDEO_SUFFIXES:
        return suffix in VIDEO_SUFFIXES
    try:
        if not Path(path).is_file():  # looking into a pipe would use it up
            return False
        with Path(path).open("rb") as file:
            if identify(file):
                return False
        with open_clip(path, MAX_PIXELS):
            return True
    except (OSError, SegmentError):
        return False


@contextmanager
def open_clip(path: PathLike, max_pixels: int) -> Iterator["Clip"]:
    from segment.video.decoding import Clip

    with ExitStack() as stack:
        with naming_failures(path):
            clip = Clip(Path(path), max_pixels, stack)
        yield clip
