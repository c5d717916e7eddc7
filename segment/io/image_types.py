"""What a user may pass as an image."""

from collections.abc import Sequence
from typing import Any

from segment.base.settings import SupportsArray
from segment.io.images import PictureSource, is_picture
from segment.io.samples import Picture

ImageSource = PictureSource | SupportsArray | Sequence[Any]
NOTHING_COUNTED = "no pixel is left to count: every one is transparent, masked, ignored or without data"
_UNUSED_ON_PICTURES = {
    "channel_order": "on files and PIL images, which are always RGB",
    "channel_axis": "on files and PIL images, which know their own layout",
}


def is_image(source: object) -> bool:
    """Whether this is one image, not a collection of them."""
    return (
        is_picture(source)
        or isinstance(source, Picture)
        or (hasattr(source, "__array__") and len(getattr(source, "shape", ())) < 4)
    )


def unused_on(source: object) -> dict[str, str]:
    """The options that have no effect on this image, each with the reason."""
    return dict(_UNUSED_ON_PICTURES) if is_picture(source) else {}
