"""From what a user passes as an image (a file, a PIL image or an array) to its counted pixels."""

from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from segment.base.contents import reusable
from segment.base.errors import InvalidValue
from segment.base.journal import Journal
from segment.base.limits import MAX_BANDS, MAX_CHANNELS
from segment.base.placement import NOWHERE, Placement
from segment.base.planes import CHUNK
from segment.base.settings import Reading
from segment.base.workers import Workers, spans
from segment.color.pixels import Pixels
from segment.color.ranges import UNIT, UNUSED_RANGE
from segment.color.spaces import convert, convert_rows, parse_colors
from segment.io.arrays import as_array, channel_order, pixels_from_array
from segment.io.image_types import ImageSource
from segment.io.images import is_picture, read_picture
from segment.io.samples import Picture

if TYPE_CHECKING:
    from segment.color.card.card import Card

_IGNORE_DISTANCE = 10.0  # in Lab: the shades of a sheet of paper
_KEPT_CARD = "a frame that shows no usable colour card is read by the last one that was seen"
UNCORRECTED_EXAMPLE = (
    "an example that shows no card is taken as already corrected; crop it from read_image(path, card=True)"
)


def load_pixels(
    source: ImageSource | Picture,
    reading: Reading,
    workers: Workers,
    journal: Journal,
    mask: Any = None,
    last_card: "Card | None" = None,
) -> Pixels:
    """The image's pixels, less those left out by alpha, ``mask``, the card, ``drop_background`` or ``ignore``.

    The ``last_card`` is an earlier frame's, which serves if this one shows none that can be used.
    """
    bands, bgr = reading.as_stored, reading.channel_order == "bgr"
    most = MAX_CHANNELS if reading.bands else MAX_BANDS

    if getattr(mask, "ndim", 0) == 3 and mask.shape[2] > 4:  # its channels come first too
        mask = as_array(mask, reading.channel_axis)

    @cache
    def own_masks(shape: tuple[int, int], placement: Placement = NOWHERE) -> list[NDArray[Any]]:
        if mask is None:
            return []
        from segment.io.annotations.masks import read_mask

        return [read_mask(mask, shape, reading.max_pixels, journal.notices, placement)]

    if is_picture(source):
        with journal.timed("read"):
            source = read_picture(
                source,
                max_pixels=reading.max_pixels,
                bands=bands,
                workers=workers,
                value_range=reading.value_range,
                model_range=reading.model_range,
                masks=own_masks,
            )
    if not isinstance(source, Picture | list | tuple) and not hasattr(source, "__array__"):
        raise InvalidValue(
            f"an image is a path, bytes, an open file, a PIL image or an array, not {type(source).__name__}"
        )
    with journal.timed("histogram"):
        if isinstance(source, Picture):
            masks = [] if source.counted is None else [source.counted]
            masks += own_masks(source.array.shape[:2], source.placement)
            array, bgr, span = source.array, False, None
            pixels = pixels_from_array(array, bands, bgr, workers, masks, UNIT, most_bands=most)
            pixels.applied, pixels.placement, pixels.levels = source.applied, source.placement, source.levels
            journal.notices.extend(source.notices)
            pixels.unscaled = source.unscaled
        else:
            array = as_array(source, reading.channel_axis)
            masks, ranges = own_masks(array.shape[:2]), (reading.value_range, reading.model_range)
            pixels = pixels_from_array(array, bands, bgr, workers, masks, *ranges, most)
            span = pixels.levels.range if pixels.levels else None
            journal.notices.extend(pixels.levels.notices if pixels.levels else ())
        if reading.value_range and not (bands or pixels.levels):
            journal.notices.append(UNUSED_RANGE)
        if reading.finds_card:
            with journal.timed("card"):
                from segment.color.card.card import find_card
                from segment.color.card.locating import Photo

                try:
                    card = find_card(Photo.of(array, bgr, span), reading.card)
                except InvalidValue:
                    if last_card is None:
                        raise
                    card = last_card
                    journal.notices.append(_KEPT_CARD)
                pixels = _with_card(pixels, card, reading.card_patch, workers, journal)
        in_view = pixels.counted() if reading.drop_background or reading.ignore is not None else None
        if reading.drop_background:
            _drop_backdrop(pixels, bands, workers, journal)
        if reading.ignore is not None:
            pixels.hide(_far_from_ignored(pixels, reading, workers), workers)
        if in_view is not None:
            pixels.backdrop = in_view & ~pixels.counted()
        return _chosen_bands(pixels, array, bgr, reading.bands, workers) if reading.bands else pixels


def load_example(source: ImageSource, reading: Reading, workers: Workers, journal: Journal) -> Pixels:
    """A named class's example. It is corrected if it shows the card, which a cropped one does not."""
    reading = replace(reading, card_patch=None)
    if reading.card:
        from segment.color.card.card import NoCard

        source = reusable(source)
        with suppress(NoCard):
            return load_pixels(source, reading, workers, journal)
        if UNCORRECTED_EXAMPLE not in journal.notices:
            journal.notices.append(UNCORRECTED_EXAMPLE)
    return load_pixels(source, replace(reading, card=False), workers, journal)


def _with_card(
    pixels: Pixels, card: "Card", card_patch: str | None, workers: Workers, journal: Journal
) -> Pixels:
    from segment.measure.card_scale import placed_by_card

    if card.correction:
        pixels = card.correction.of_pixels(pixels, workers)
        pixels.applied += ("colours corrected by the card",)
    pixels.card = card
    pixels.placement = placed_by_card(pixels, card_patch, journal.notices)
    pixels.hide(card.outside(pixels.shape), workers)
    return pixels


def _chosen_bands(
    whole: Pixels, array: NDArray[Any], bgr: bool, bands: tuple[int, ...], workers: Workers
) -> Pixels:
    """Those channels of the ``array``, counted where the ``whole`` image is, which they keep for measuring."""
    if max(bands) >= whole.channels:
        raise InvalidValue(
            f"the image has no band {max(bands)}: they are counted from 0, and its last is {whole.channels - 1}"
        )
    if bands == tuple(range(whole.channels)):
        return whole
    order = channel_order(whole.channels, bgr)
    values = np.atleast_3d(np.asarray(array))[..., [order[band] for band in bands]]
    chosen = pixels_from_array(values, True, False, workers, [whole.counted()] if whole.has_uncounted else [])
    chosen.standing_for(whole).measured = whole
    return chosen


def _drop_backdrop(pixels: Pixels, bands: bool, workers: Workers, journal: Journal) -> None:
    from segment.cutout.backdrop import subject_of  # needs OpenCV

    with journal.timed("backdrop"):
        if (subject := subject_of(pixels, bands, workers, journal.notices)) is None:
            journal.notices.append(
                "drop_background found no plain backdrop round a subject, so the image is left whole"
            )
        else:
            pixels.hide(subject, workers)


def _far_from_ignored(pixels: Pixels, reading: Reading, workers: Workers) -> NDArray[np.bool_]:
    space = "bands" if reading.as_stored else "lab"
    colors = convert_rows(parse_colors(reading.ignore, space, pixels.channels), space).astype(np.float32)
    distance = reading.ignore_distance
    if distance is None:
        distance = 0.0 if space == "bands" else _IGNORE_DISTANCE
    far = np.ones(pixels.size, np.bool_)

    def compare(span: slice) -> None:
        planes = convert(pixels.planes(span), space)[:, : span.stop - span.start]
        for color in colors:
            offsets = planes - color[:, None]
            far[span] &= np.square(offsets, out=offsets).sum(axis=0) > distance**2

    workers.map(compare, spans(pixels.size, CHUNK))
    return far.reshape(pixels.shape)
