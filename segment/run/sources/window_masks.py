"""The mask of a streamed image, a window at a time."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segment.io.annotations.ids import ids_of
from segment.io.annotations.masks import MaskRule, check_mask_shape, mask_areas, read_mask
from segment.io.images import open_tiled
from segment.io.samples import Window
from segment.io.tiles import TiledImage


def window_masks(
    mask: Any, image: TiledImage, max_pixels: int, notices: list[str], stack: ExitStack
) -> Callable[[Window], NDArray[np.bool_] | None]:
    """Which of a window's pixels count. One rule is chosen for the whole mask; ``stack`` closes its file."""
    if mask is None:
        return lambda window: None
    if areas := mask_areas(mask, image.shape, image.placement, notices):
        return lambda window: areas.covered(*window)
    tiled = open_tiled(mask, bands=True, min_pixels=0) if isinstance(mask, str | os.PathLike) else None
    if tiled is None:
        whole = read_mask(mask, image.shape, max_pixels, notices)
        return lambda window: whole[window[0] :, window[1] :][: window[2], : window[3]] != 0
    streamed = stack.enter_context(tiled)
    check_mask_shape(streamed.shape, image.shape)
    rule = MaskRule.of(map(ids_of, map(streamed.read, streamed.windows)), notices)
    return lambda window: rule.apply(ids_of(streamed.read(window)))
