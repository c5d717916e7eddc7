"""8-bit pixels as keys: packing, exact counting and painting.

A key holds the top five bits of red, green and blue, then the low three of each. So each run of 512 keys is a
*block*: a cube of 8 levels a side. A photograph touches a few thousand of them, which stay in the cache.
"""

from typing import Any

import numpy as np

from segment_kernels.compiler import kernel
from segment_kernels.declarations import In1, In2, Out1, Out2, Strided2, Strided3, helper
from segment_kernels.lanes import (
    WIDTH,
    gather_bytes,
    load,
    load_records,
    nonzero_bytes,
    store,
    to_floats,
    trailing_zeros,
    where,
)

UNCOUNTED_KEY = 1 << 24  # It has a place in every table, so that no loop needs a branch for it.
_BLOCK_BITS = 9
BLOCK, BLOCKS = 1 << _BLOCK_BITS, UNCOUNTED_KEY >> _BLOCK_BITS
SPILL = 255  # Each overflow of a one-byte counter stands for this many pixels.
_GOLDEN_STEP = 40503  # Its multiples spread evenly over 16 bits.
_STREAMS = 4  # Neighbours often share a counter. Counting in turn at so many places hides the wait for it.


@helper
def _encode(red: Any, green: Any, blue: Any) -> Any:
    high = ((red & 0xF8) << 16) | ((green & 0xF8) << 11) | ((blue & 0xF8) << 6)
    return high | ((red & 7) << 6) | ((green & 7) << 3) | (blue & 7)


def decode(key: Any) -> tuple[Any, Any, Any]:
    """Red, green and blue of a key, or of an array or lanes of keys."""
    red = ((key >> 16) & 0xF8) | ((key >> 6) & 7)
    green = ((key >> 11) & 0xF8) | ((key >> 3) & 7)
    return red, green, ((key >> 6) & 0xF8) | (key & 7)


channels_of = helper(decode)  # Kernels call this, and Python calls ``decode``.


@helper
def _encode_record(record: Any, is_reversed: bool) -> Any:
    """The key of red, green and blue in the low three bytes, from the lowest up unless reversed."""
    if is_reversed:
        return _encode(record >> 16, record >> 8, record)
    return _encode(record, record >> 8, record >> 16)


@helper
def _bytes_at(address: Any, step: int) -> Any:
    return load_records(address, 1) if step == 1 else gather_bytes(address, step)


@kernel
def pack(image: Strided3[np.uint8], keys: Out2[np.uint32]) -> None:
    """Write the key of each pixel of an (H, W, 3) view to ``keys`` (H, at least W)."""
    height, width, _ = image.shape
    row_step, pixel_step, channel_step = image.strides
    # The last pixel stays scalar: a view of three bytes in four may end before its record does.
    vector_end = (width - 1) // WIDTH * WIDTH
    for y in range(height):
        red = np.intp(image.ctypes.data) + y * row_step
        first = red + min(0, 2 * channel_step)
        if pixel_step == 3 and abs(channel_step) == 1:
            for x in range(0, vector_end, WIDTH):
                store(keys, (y, x), _encode_record(load_records(first + 3 * x, 3), channel_step < 0))
        elif pixel_step == 4 and abs(channel_step) == 1:
            for x in range(0, vector_end, WIDTH):
                store(keys, (y, x), _encode_record(load_records(first + 4 * x, 4), channel_step < 0))
        else:
            for x in range(0, vector_end, WIDTH):
                at = red + x * pixel_step
                green, blue = (
                    _bytes_at(at + channel_step, pixel_step),
                    _bytes_at(at + 2 * channel_step, pixel_step),
                )
                store(keys, (y, x), _encode(_bytes_at(at, pixel_step), green, blue))
        for x in range(vector_end, width):
            keys[y, x] = _encode(image[y, x, 0], image[y, x, 1], image[y, x, 2])


@kernel
def transpose(columns: In2[np.uint32], left: int, keys: Out2[np.uint32]) -> None:
    """Write (N, at least H) ``columns`` to ``keys`` (H, W) from column ``left`` on."""
    for y in range(len(keys)):
        row = keys[y, left:]
        for x in range(len(columns)):
            row[x] = columns[x, y]


@kernel
def hide(counted: Strided2[np.uint8], faint: int, keys: Out2[np.uint32]) -> None:
    """Overwrite ``keys`` (H, W) with UNCOUNTED_KEY wherever ``counted`` (H, W) is at most ``faint``."""
    height, width = keys.shape
    row_step, pixel_step = counted.strides
    vector_end = (width - 1) // WIDTH * WIDTH
    for y in range(height):
        for x in range(0, vector_end, WIDTH):
            at = np.intp(counted.ctypes.data) + y * row_step + x * pixel_step
            flags = load_records(at, 4) & 0xFF if pixel_step == 4 else _bytes_at(at, pixel_step)
            store(keys, (y, x), where(flags > faint, load(keys, (y, x)), UNCOUNTED_KEY))
        for x in range(vector_end, width):
            keys[y, x] = keys[y, x] if counted[y, x] > faint else UNCOUNTED_KEY


@kernel
def unpack(keys: In1[np.uint32], planes: Out2[np.float32], start: int) -> None:
    """Write red, green and blue (0 to 255; NaN if uncounted) of (N,) keys to planes (3, ...).

    They go to the columns from ``start`` on. N is a multiple of WIDTH.
    """
    for i in range(0, len(keys), WIDTH):
        key = load(keys, i)
        for channel, value in enumerate(channels_of(key)):
            store(planes, (channel, start + i), where(key == UNCOUNTED_KEY, np.nan, to_floats(value)))


@kernel
def to_rgb(keys: In1[np.uint32], picture: Out1[np.uint8]) -> None:
    """Write (N,) keys to ``picture`` (3 * N,) as red, green and blue; an uncounted pixel is black."""
    for i in range(len(keys)):
        for channel, value in enumerate(channels_of(keys[i])):
            picture[np.uint64(3 * i + channel)] = value


@kernel
def count(
    keys: In1[np.uint32], table: Out1[np.uint8], is_used: Out1[np.uint8], spilled: Out1[np.uint32]
) -> int:
    """Count (N,) keys in ``table`` (UNCOUNTED_KEY + BLOCK,), whose one-byte counters keep it in the cache.

    A block is cleared when it is first met, which sets its flag in ``is_used`` (BLOCKS + 1,).
    A full counter starts again and adds its key to ``spilled`` (N,). Returns how many did.
    """
    spills, length = 0, np.uint64(len(keys) // _STREAMS)
    for i in range(length):
        for stream in range(_STREAMS):
            spills = _increment(keys[i + np.uint64(stream) * length], table, is_used, spilled, spills)
    for key in keys[len(keys) // _STREAMS * _STREAMS :]:
        spills = _increment(key, table, is_used, spilled, spills)
    return spills


@helper
def _increment(key: Any, table: Any, is_used: Any, spilled: Any, spills: int) -> int:
    block = key >> np.uint64(_BLOCK_BITS)
    if not is_used[block]:
        is_used[block] = 1
        for i in range(np.uint64(BLOCK)):
            table[block * np.uint64(BLOCK) + i] = 0
    table[key] += 1
    if table[key] != 0:
        return spills
    table[key], spilled[spills] = 1, key
    return spills + 1


@kernel
def mark_present(blocks: In1[np.int64], table: In1[np.uint8], present: Out2[np.int64]) -> None:
    """In ``present`` (B, BLOCK // 64), which has a bit for each key of the (B,) blocks, set those that were counted."""
    for row in range(len(blocks)):
        for word in range(BLOCK // 64):
            present[row, word] |= nonzero_bytes(table, BLOCK * blocks[row] + 64 * word)


@kernel
def list_present(blocks: In1[np.int64], present: In2[np.int64], keys: Out1[np.uint32]) -> None:
    """Write the N keys that are ``present`` to ``keys`` (N + 1,), rising."""
    found = np.uint64(0)
    for row in range(len(blocks)):
        for word in range(BLOCK // 64):
            found = _list_bits(present[row, word], BLOCK * blocks[row] + 64 * word, keys, found)


@kernel
def list_flagged(flags: In1[np.uint8], places: Out1[np.int64]) -> None:
    """Write the indices of the N ``flags`` that are set to ``places`` (N + 1,), rising."""
    found, whole = np.uint64(0), len(flags) // 64 * 64
    for start in range(0, whole, 64):
        found = _list_bits(nonzero_bytes(flags, start), start, places, found)
    for last in range(whole, len(flags)):
        places[found], found = last, found + np.uint64(flags[last] != 0)


@helper
def _list_bits(bits: int, first: int, places: Any, found: Any) -> Any:
    while bits:
        for _ in range(6):  # Spare steps cost less than mispredicted branches.
            places[found] = first + trailing_zeros(bits)
            found, bits = found + np.uint64(bits != 0), bits & (bits - 1)
    return found


@kernel
def thin(
    keys: In1[np.uint32], counts: In1[np.int64], step: int, kept: Out1[np.uint32], weights: Out1[np.int64]
) -> int:
    """A stratified sample of (N,) rising keys; returns its size. ``kept`` and ``weights`` get it.

    A stratum is a run of keys that ends with its block, or once it has ``step`` pixels. One pixel stands for it.
    """
    found, start, size = 0, np.uint64(0), np.uint64(len(counts))
    while start < size:
        stop, pixels = start, 0
        while stop < size and pixels < step and keys[stop] ^ keys[start] < BLOCK:
            pixels, stop = pixels + counts[stop], stop + np.uint64(1)
        remaining = ((found * _GOLDEN_STEP) & 0xFFFF) * pixels >> 16
        while remaining >= counts[start]:
            remaining, start = remaining - counts[start], start + np.uint64(1)
        kept[found], weights[found] = keys[start], pixels
        found, start = found + 1, stop
    return found


@kernel
def count_runs(keys: Out1[np.uint32], counts: Out1[np.int64]) -> int:
    """Reduce sorted ``keys`` (N,) to the distinct counted ones, in place; fills ``counts`` and returns how many."""
    found = run = 0
    for i in range(len(keys)):
        key = keys[i]
        if key == UNCOUNTED_KEY:
            break
        last = i + 1 == len(keys) or keys[i + 1] != key
        keys[np.uint64(found)], counts[np.uint64(found)] = key, run + 1
        found, run = found + last, (run + 1) * (not last)
    return found


@kernel
def sum_colors(
    keys: In1[np.uint32], counts: In1[np.int64], labels: In1[np.uint8], sums: Out2[np.int64]
) -> None:
    """Add each of the (N,) counted colours to its label's row of ``sums`` (256, 4): count, red, green, blue."""
    for i in range(len(counts)):
        red, green, blue = channels_of(np.int64(keys[i]))
        label, pixels = labels[i], counts[i]
        for column, value in enumerate((pixels, pixels * red, pixels * green, pixels * blue)):
            sums[label, column] += value


@kernel
def lay_out(keys: In1[np.uint32], values: In1[Any], table: Out1[Any]) -> None:
    """``table[keys[i]] = values[i]`` for all of ``values`` (N,)."""
    for i in range(len(values)):
        table[keys[i]] = values[i]


@kernel
def paint(indices: In1[np.uint32], table: In1[Any], painted: Out1[Any]) -> None:
    """``painted[i] = table[indices[i]]`` for all of ``painted`` (N,)."""
    whole = len(painted) // 4 * 4
    for start in range(0, whole, 4):  # Four loads before their stores are quicker than one at a time.
        i, j, k, m = np.uint64(start), np.uint64(start + 1), np.uint64(start + 2), np.uint64(start + 3)
        values = table[indices[i]], table[indices[j]], table[indices[k]], table[indices[m]]
        painted[i], painted[j], painted[k], painted[m] = values
    for last in range(whole, len(painted)):
        painted[last] = table[indices[last]]


@kernel
def paint_rows(
    keys: In1[np.uint32], places: In1[np.uint32], table: In1[np.float32], rows: Out1[np.float32]
) -> None:
    """Row i of flat ``rows`` becomes row ``places[keys[i]]`` of flat ``table``, which has WIDTH more values."""
    length = len(rows) // len(keys)
    # A vector may run into the rows that follow, which are written later. The last rows have too few after them.
    vector_end = max(0, len(keys) - WIDTH)
    for i in range(vector_end):
        source = places[keys[i]] * length
        for column in range(0, length, WIDTH):
            store(rows, i * length + column, load(table, source + column))
    for i in range(vector_end, len(keys)):
        for column in range(length):
            rows[i * length + column] = table[places[keys[i]] * length + column]


@kernel
def paint_rgb(labels: In1[Any], palette: In1[np.uint8], picture: Out1[np.uint8]) -> None:
    """``picture[i] = palette[labels[i]]`` for (N,) labels, and flat arrays of three bytes an entry."""
    for i in range(len(labels)):
        label = np.uint64(labels[i])
        for channel in range(3):
            picture[np.uint64(3 * i + channel)] = palette[np.uint64(3) * label + np.uint64(channel)]
