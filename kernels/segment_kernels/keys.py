"""8-bit pixels as keys: packing, exact counting and painting.

A key holds the top five bits of red, green and blue (its page), then the low three of each. Similar colours
share a page, so a photograph touches a few thousand pages of a table, not the whole colour cube.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from segment_kernels.compiler import In1, In2, Out1, Out2, Strided2, Strided3, helper, kernel
from segment_kernels.lanes import WIDTH, bit_mask, byte_loader, load, store, to_floats, where

PAGE_BITS = 9
PAGE = 1 << PAGE_BITS
COLOR_PAGES = 1 << 15
UNCOUNTED_KEY = COLOR_PAGES * PAGE  # on a page of its own, so that no loop needs a branch for it

_of_1, _of_3, _of_4 = byte_loader(1), byte_loader(3), byte_loader(4)


@helper
def _encode(red: Any, green: Any, blue: Any) -> Any:
    page = ((red & 0xF8) << 16) | ((green & 0xF8) << 11) | ((blue & 0xF8) << 6)
    return page | ((red & 7) << 6) | ((green & 7) << 3) | (blue & 7)


def decode(key: Any) -> tuple[Any, Any, Any]:
    """Red, green and blue of a key, or of an array or lanes of keys."""
    red = ((key >> 16) & 0xF8) | ((key >> 6) & 7)
    green = ((key >> 11) & 0xF8) | ((key >> 3) & 7)
    return red, green, ((key >> 6) & 0xF8) | (key & 7)


_decode = helper(decode)


@kernel
def pack(image: Strided3[np.uint8], keys: Out2[np.uint32]) -> None:
    """Write the key of each pixel of an (H, W, 3) view to ``keys`` (H, W)."""
    height, width = keys.shape
    row_step, pixel_step, channel_step = image.strides
    grey = pixel_step == 1 and channel_step == 0
    interleaved = (pixel_step == 3 or pixel_step == 4) and abs(channel_step) == 1
    # The last pixel stays scalar: a view of three bytes in four may end before its record does.
    vector_end = (width - 1) // WIDTH * WIDTH if grey or interleaved else 0
    for y in range(height):
        row = np.intp(image.ctypes.data) + y * row_step + min(0, 2 * channel_step)
        for x in range(0, vector_end, WIDTH):
            at = row + x * pixel_step
            if pixel_step == 3:
                first, green, last = _of_3(at, 0), _of_3(at, 1), _of_3(at, 2)
            elif pixel_step == 4:
                first, green, last = _of_4(at, 0), _of_4(at, 1), _of_4(at, 2)
            else:
                first = green = last = _of_1(at, 0)
            if channel_step < 0:
                first, last = last, first
            store(keys, (y, x), _encode(first, green, last))
        for column in range(np.uint64(vector_end), np.uint64(width)):
            keys[y, column] = _encode(image[y, column, 0], image[y, column, 1], image[y, column, 2])


@kernel
def hide(counted: Strided2[np.uint8], keys: Out2[np.uint32]) -> None:
    """Overwrite ``keys`` (H, W) with UNCOUNTED_KEY wherever ``counted`` (H, W) is 0."""
    height, width = keys.shape
    row_step, pixel_step = counted.strides
    vector_end = (width - 1) // WIDTH * WIDTH if pixel_step == 1 or pixel_step == 4 else 0
    for y in range(height):
        row = np.intp(counted.ctypes.data) + y * row_step
        for x in range(0, vector_end, WIDTH):
            flags = _of_1(row + x, 0) if pixel_step == 1 else _of_4(row + 4 * x, 0)
            store(keys, (y, x), where(flags == 0, UNCOUNTED_KEY, load(keys, (y, x))))
        for column in range(np.uint64(vector_end), np.uint64(width)):
            keys[y, column] = keys[y, column] if counted[y, column] else UNCOUNTED_KEY


@kernel
def unpack(keys: In1[np.uint32], planes: Out2[np.float32]) -> None:
    """Write red, green and blue (0 to 255; NaN if uncounted) of (N,) keys to planes (3, at least N).

    N is a multiple of WIDTH.
    """
    for i in range(0, len(keys), WIDTH):
        key = load(keys, i)
        for channel, value in enumerate(_decode(key)):
            store(planes, (channel, i), where(key == UNCOUNTED_KEY, np.nan, to_floats(value)))


@kernel
def count(keys: In1[np.uint32], directory: Out1[np.uint32], table: Out1[np.uint32]) -> None:
    """Count (N,) keys in ``table``, whose pages are claimed and zeroed as they are needed.

    ``directory`` (COLOR_PAGES + 1,) starts at 0 and receives each page's offset in ``table``. Offset 0 is
    a page of zeros. ``table`` has room for min(N, COLOR_PAGES + 1) + 1 pages.
    """
    table[:PAGE] = 0
    used = 0
    # Neighbours often share a counter; alternating between distant runs hides the wait for it.
    quarter = (len(keys) + 3) // 4
    for i in range(quarter):
        for run in range(4):
            at = np.uint64(i + run * quarter)
            if run < 3 and len(keys) > 16 or at < np.uint64(len(keys)):
                key = np.uint64(keys[at])
                page = key >> np.uint64(PAGE_BITS)
                if directory[page] == 0:
                    used += PAGE
                    directory[page] = used
                    for entry in range(np.uint64(used), np.uint64(used + PAGE)):
                        table[entry] = 0
                table[directory[page] + (key & np.uint64(PAGE - 1))] += 1


@kernel
def collect(
    directories: In2[np.uint32], tables: In2[np.uint32], keys: Out1[np.uint32], counts: Out1[np.int64]
) -> int:
    """Add up the results of ``count`` (one to a row); write the keys found, rising, and return how many."""
    found = 0
    for page in range(COLOR_PAGES):
        claimed = 0
        for part in range(len(tables)):
            claimed |= directories[part, page]
        for start in range(0, PAGE if claimed else 0, 4 * WIDTH):
            present = 0
            for part in range(len(tables)):
                for lane in range(0, 4 * WIDTH, WIDTH):
                    empty = load(tables, (part, directories[part, page] + start + lane)) == 0
                    present |= (bit_mask(empty) ^ 0xFFFF) << lane
            while present:
                entry = start + trailing_zeros(present)
                present &= present - 1
                pixels = 0
                for part in range(len(tables)):
                    pixels += tables[part, np.uint64(directories[part, page] + entry)]
                keys[found], counts[found] = page * PAGE + entry, pixels
                found += 1
    return found


@kernel
def sum_colors(keys: In1[np.uint32], counts: In1[np.int64], labels: In1[np.uint8], sums: Out2[np.int64]) -> None:
    """Add each of the (N,) counted colours to its label's row of ``sums`` (256, 4): count, red, green, blue."""
    for i in range(len(counts)):
        sums[labels[i], 0] += counts[i]
        for channel, value in enumerate(_decode(np.int64(keys[i]))):
            sums[labels[i], np.uint64(channel + 1)] += counts[i] * value


@kernel
def paint(indices: In1[np.uint32], table: In1[np.uint8], painted: Out1[np.uint8]) -> None:
    """``painted[i] = table[indices[i]]``."""
    for i in range(len(painted)):
        painted[i] = table[indices[i]]


@kernel
def paint_rgb(labels: In1[Any], palette: In2[np.uint8], picture: Out2[np.uint8]) -> None:
    """``picture[i] = palette[labels[i]]`` for (N,) labels and rows of three bytes."""
    for i in range(len(labels)):
        label = np.uint64(labels[i])
        picture[i, 0], picture[i, 1], picture[i, 2] = palette[label, 0], palette[label, 1], palette[label, 2]
