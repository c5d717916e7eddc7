"""Pictures whose values are ids, and get no colour management: masks, marks, labels and zones."""

import io
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageSequence

from segment.base.contents import bytes_of, is_content
from segment.base.errors import InvalidValue
from segment.base.planes import Bytes
from segment.color.opacity import full_scale
from segment.io.arrays import as_array, unmasked
from segment.io.formats import identify
from segment.io.images import is_picture, name_in_messages, read_picture
from segment.io.refusals import check_size, naming_failures
from segment.io.samples import NOT_STORED, OTHER_FRAMES, Picture

# Colours within this many levels in every channel are one paint. It covers what compression and premultiplied alpha
# do to a colour; more would merge paints that users mean to differ.
SAME_PAINT = 24
_MOST_OVERLAP = 0.1  # Outlines that were drawn one by one overlap a little; those pixels are not labelled.
_WHITE_TO_BLACK = np.arange(255, -1, -1)[:, None]


class Ids(NamedTuple):
    """A picture as it is stored, upright and without colour management."""

    stored: NDArray[Any]  # (H, W, 1) numbers or palette indices, or (H, W, 3) colours
    alpha: NDArray[Any] | None = None  # (H, W), if any pixel is less than opaque
    has_data: NDArray[np.bool_] | None = None
    palette: Bytes | None = None  # (entries, 3)
    has_one_inverted_bit: bool = False  # stored as 1 where it shows black
    channels: int = 0  # If there was one for each class, ``stored`` counts them from 1, with 0 for none.

    @property
    def are_colors(self) -> bool:
        """Whether the channels differ. Numbers that an editor saved as grey RGB are still numbers."""
        stored = self.stored
        return any((stored[..., 0] != stored[..., other]).any() for other in range(1, stored.shape[2]))

    @property
    def values(self) -> NDArray[Any]:
        """(H, W): the numbers or palette indices, or each colour as 0xRRGGBB."""
        if not self.are_colors:
            return self.stored[..., 0]
        red, green, blue = (plane.astype(np.int32) for plane in np.moveaxis(as_bytes(self.stored), 2, 0))
        return np.asarray(red << 16 | green << 8 | blue)

    @property
    def given(self) -> NDArray[np.bool_] | None:
        """(H, W): False where a pixel is more than half transparent or has no data; None if none is."""
        if self.alpha is None:
            return self.has_data
        opaque: NDArray[np.bool_] = np.greater(self.alpha, self.alpha.max() / 2)
        return opaque if self.has_data is None else opaque & self.has_data

    @property
    def shown(self) -> NDArray[Any]:
        """``stored``, with palette indices replaced by their colours."""
        return self.stored if self.palette is None else self.palette.take(self.stored[..., 0], 0, mode="clip")


def read_ids(source: Any, max_pixels: int, classes_of: tuple[int, int] | None = None) -> Ids:
    """From a path, a PIL image, or an array of (H, W) numbers or (H, W, 1 to 4) channels.

    If these are the classes of an image of the shape ``classes_of``, each may also have a channel of its own.
    """
    if is_picture(source):
        picture = read_picture(source, max_pixels=max_pixels, bands=True)
        return (_stacked(picture, source, max_pixels) if classes_of else None) or ids_of(picture)
    array = as_array(source)
    are_first = array.ndim == 3 and array.shape[:2] != classes_of and array.shape[1:] == classes_of
    array = np.moveaxis(array, 0, 2) if are_first else array
    if array.dtype.kind in "buif" and array.ndim in (2, 3) and array.size:
        values, has_data = np.atleast_3d(np.asarray(array)), unmasked(array)
        channels = values.shape[2]
        if classes_of and (stacked := _from_channels(values, not are_first and channels <= 4, has_data)):
            return stacked
        values = values.view(np.uint8) if values.dtype.kind == "b" else values
        if channels in (2, 4):
            return Ids(values[..., :-1], _unless_opaque(values[..., -1]), has_data)
        if channels in (1, 3):
            return Ids(values, has_data=has_data)
    raise InvalidValue(
        "expected a picture file, a PIL image, an (H, W) integer array or an RGB or RGBA array, "
        f"not {array.dtype} values of shape {array.shape}"
    )


def _stacked(picture: Picture, source: Any, max_pixels: int) -> Ids | None:
    """The ids, if the picture's channels, or else its TIFF file's pages, are masks of one class each."""
    assert picture.stored is not None
    samples, encoding = picture.stored
    if encoding.channels > 1:
        return _from_channels(
            samples, encoding.space == "rgb", picture.counted if encoding.alpha is None else None
        )
    if OTHER_FRAMES not in picture.notices or encoding.orientation != 1 or isinstance(source, Image.Image):
        return None
    file = io.BytesIO(bytes_of(source) if is_content(source) else Path(source).read_bytes())
    if identify(file) != "TIFF":
        return None
    with naming_failures(name_in_messages(source)), Image.open(file) as pages:
        count = getattr(pages, "n_frames", 1)
        check_size(pages.width, pages.height * count, max_pixels)
        masks = [np.array(page) for page in ImageSequence.Iterator(pages)]
    are_alike = all(mask.shape == samples.shape[:2] for mask in masks)
    return _from_channels(np.dstack(masks), False, picture.counted) if are_alike else None


def _from_channels(
    samples: NDArray[Any], may_be_colors: bool, has_data: NDArray[np.bool_] | None
) -> Ids | None:
    """The ids, if each channel is a mask of one class."""
    channels = samples.shape[2]
    if channels < 2:
        return None
    top = samples.max()
    if may_be_colors and channels == 3 and top != 1:
        return None
    ids, layers = np.zeros(samples.shape[:2], np.int16), np.zeros(samples.shape[:2], np.int16)
    for channel in range(channels):
        inside = samples[..., channel] != 0
        if (inside & (samples[..., channel] != top)).any():
            return None
        ids[inside] = channel + 1
        layers += inside
    if np.count_nonzero(layers > 1) > _MOST_OVERLAP * np.count_nonzero(layers):
        if may_be_colors or layers[layers > 0].min() == channels:  # a grey picture, in every channel
            return None
        raise InvalidValue("their channels overlap, but a pixel has one class; take each out of the others")
    if may_be_colors and channels != 3 and not samples[..., :-1].any():  # black on a transparent layer
        return None
    ids[layers > 1] = -1
    return Ids(ids[..., None], has_data=has_data, channels=channels)


def ids_of(picture: Picture) -> Ids:
    """From a picture, or a window of one, that was read as bands."""
    assert picture.stored is not None
    samples, encoding = picture.stored
    stored, palette = samples[..., : encoding.channels], encoding.palette
    alpha = None if encoding.alpha is None else samples[..., encoding.alpha]
    if encoding.space not in ("grey", "inverted grey", "palette", "rgb") and encoding.channels not in (1, 3):
        raise InvalidValue(
            f"a picture of ids is grey, indexed or RGB, but this has {encoding.channels} bands"
        )
    if encoding.space in ("YCbCr", "LAB"):
        raise InvalidValue(f"a picture of ids is grey, indexed or RGB, not {encoding.space}")
    if palette is not None:
        alpha = palette[:, 3].take(stored[..., 0], mode="clip") if palette.shape[1] == 4 else alpha
        palette = palette[:, :3]
        # ImageJ's inverting table only changes how the numbers are shown.
        if not palette.any() or (len(palette) == 256 and (palette == _WHITE_TO_BLACK).all()):
            palette = None
    elif encoding.transparent_color is not None and picture.counted is not None:
        alpha = picture.counted * np.uint8(255)
    alpha = None if alpha is None else _unless_opaque(alpha)
    is_inverted_bit = encoding.space == "inverted grey" and encoding.bits == 1
    # A sparse picture of ids leaves out the tiles that are all 0, which is an id like any other.
    has_data = None if NOT_STORED in encoding.applied and alpha is None else picture.counted
    return Ids(stored, alpha, has_data, palette, is_inverted_bit)


def as_bytes(values: NDArray[Any]) -> Bytes:
    """Colours or opacities of any depth as 0 to 255."""
    if values.dtype == np.uint8:
        return values
    values = np.nan_to_num(values)
    has_own_white = values.dtype == np.uint16 or (values.dtype.kind == "f" and values.max() <= 1)
    scale = np.float32(255 / full_scale(values) if has_own_white else 1)
    return np.asarray(np.rint(values * scale).clip(0, 255), np.uint8)


def _unless_opaque(alpha: NDArray[Any]) -> NDArray[Any] | None:
    opaque = min(full_scale(alpha), 65535 if alpha.dtype == np.uint16 else 255)
    return None if alpha.min() >= opaque else alpha
