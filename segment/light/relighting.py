"""An image as it would be under other light: red, green and blue each brightened by so many stops."""

import numpy as np

from segment.base.planes import CHUNK, Doubles, Planes
from segment.base.workers import Workers, spans
from segment.color.deep import DeepPixels
from segment.color.pixels import BytePixels, Pixels
from segment.color.ranges import used_white
from segment_kernels.exposure import CLIPPED, expose, look_up_channels
from segment_kernels.lanes import WIDTH

_WHITE = np.full((3, WIDTH), 255, np.float32)


def brightened(planes: Planes, stops: Doubles) -> Planes:
    """sRGB planes (3, N) as a camera would have recorded them with (3,) stops more light."""
    exposed, white = np.empty_like(planes), np.empty_like(_WHITE)
    expose(planes, stops, exposed)
    # How far a clipped value was beyond white is unknown. One gain for all channels keeps white paper neutral.
    expose(_WHITE, np.full(3, stops.max()), white)
    exposed[planes > CLIPPED] = white[0, 0]
    return np.minimum(exposed, 255, out=exposed)


def relit(pixels: Pixels, stops: Doubles, workers: Workers) -> Pixels:
    """``brightened`` for a whole picture. 8-bit pixels stay so, and keep their fast paths."""
    if not stops.any():
        return pixels
    if isinstance(pixels, BytePixels):
        return _relit_bytes(pixels, stops, workers).standing_for(pixels)
    return _relit_deep(pixels, stops, workers).standing_for(pixels)


def _relit_bytes(pixels: BytePixels, stops: Doubles, workers: Workers) -> Pixels:
    levels = np.rint(brightened(np.tile(np.arange(256, dtype=np.float32), (3, 1)), stops)).astype(np.uint8)
    pure_colors = levels[..., None] * np.eye(3, dtype=np.uint8)[:, None]
    tables, changed = BytePixels.packed(pure_colors, 3, workers).grid, BytePixels(pixels.shape, 3)
    workers.map(
        lambda span: look_up_channels(pixels.keys[span], tables, changed.keys[span]),
        spans(pixels.size, 1 << 18),
    )
    changed.has_uncounted = pixels.has_uncounted
    return changed


def _relit_deep(pixels: Pixels, stops: Doubles, workers: Workers) -> Pixels:
    values = np.empty((pixels.size, 3), np.float32)

    def fill(span: slice) -> None:
        for channel, plane in enumerate(brightened(pixels.planes(span), stops)):
            values[span, channel] = np.fmax(plane[: span.stop - span.start], 0)

    workers.map(fill, spans(pixels.size, CHUNK))
    changed = DeepPixels(values.reshape(*pixels.shape, 3), 3, 1.0, 255.0, (0, 255))
    if pixels.shown_white < pixels.white:
        changed.shown_white = used_white(float(values.max()), pixels.white)
    if pixels.has_uncounted:
        changed.hide(pixels.counted(), workers)
    return changed
