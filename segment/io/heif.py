"""Decoding AVIF and HEIC, which share the HEIF container."""

import io
import struct
from collections.abc import Iterator
from dataclasses import replace
from typing import IO

import numpy as np

from segment.base.errors import SegmentError
from segment.io.decoders import BY_CHANNELS, Decoded, copy_samples, describe, open_with
from segment.io.metadata import Info, color_tags_in, orientation_in
from segment.io.orientation import TURNS
from segment.io.refusals import check_size
from segment.io.samples import OTHER_FRAMES


def decode_avif(file: IO[bytes], max_pixels: int) -> Decoded:
    data = file.read()
    image = open_with(io.BytesIO(data), "Avif", max_pixels)
    image.info |= avif_info(data)
    if image.info.get("is_video_frame") and image.info.get("bits") == 8 and image.mode == "RGB":
        import av  # Pillow and imagecodecs convert these with libyuv, whose blue is several levels too weak.

        with av.open(io.BytesIO(data), "r", "mov") as container:
            frame = next(container.decode(video=0))
        if (frame.width, frame.height) == image.size:  # or it is one tile of a grid
            return describe(image, frame.to_ndarray(format="rgb24"))
    # Pillow decodes to 8 bits whatever the depth, but imagecodecs would decode all of a sequence.
    if image.info.get("bits", 8) == 8 or getattr(image, "is_animated", False):
        return describe(image, copy_samples(image))
    import imagecodecs

    samples = np.atleast_3d(imagecodecs.avif_decode(data))
    return describe(image, samples, replace(BY_CHANNELS[samples.shape[2]], bits=image.info["bits"]))


def decode_heic(file: IO[bytes], max_pixels: int) -> Decoded:
    try:
        import pillow_heif
    except ImportError:
        raise SegmentError(
            'HEIC needs the extra "heic": in the project\'s folder, run pip install ".[heic]"'
        ) from None
    heif = pillow_heif.open_heif(file, convert_hdr_to_8bit=False)
    check_size(heif.size[0], heif.size[1], max_pixels)
    # libheif turns the picture upright itself; the EXIF orientation only repeats what it has done.
    samples = np.atleast_3d(np.asarray(heif))[:, : heif.size[0]]
    if samples.dtype == np.uint16:
        # The samples arrive shifted to the top of the word, which leaves white short of 65535.
        samples = samples | samples >> heif.info["bit_depth"]
    encoding = replace(
        BY_CHANNELS[samples.shape[2]],
        profile=color_tags_in(heif.info, "HEIF"),
        premultiplied=heif.premultiplied_alpha,
        applied=("turned upright",) if orientation_in(heif.info) in TURNS else (),
        notices=(OTHER_FRAMES,) if len(heif) > 1 else (),
    )
    return samples, encoding


def avif_info(data: bytes) -> Info:
    """The main picture's depth and colour codes. Neither Pillow nor imagecodecs reports them."""
    info: Info = {}
    meta = dict(_boxes(dict(_boxes(memoryview(data))).get(b"meta", memoryview(b""))[4:]))
    if b"pitm" not in meta:  # a bare sequence
        return info
    holders = dict(_boxes(meta[b"iprp"]))
    properties = list(_boxes(holders[b"ipco"]))
    for index in _properties_of(int.from_bytes(meta[b"pitm"][4:]), holders[b"ipma"]):
        kind, content = properties[index - 1]
        if kind == b"colr" and bytes(content[:4]) == b"nclx":
            info["codes"] = struct.unpack_from(">HH", content, 4)
            # Narrow BT.709 or BT.2020.
            info["is_video_frame"] = content[9] in (1, 9) and not content[10] & 0x80
        elif kind == b"pixi":
            info["bits"] = content[5]
        elif kind == b"av1C":
            info["bits"] = 12 if content[2] & 0x20 else 10 if content[2] & 0x40 else 8
    return info


def _boxes(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    """The type and content of each box of the ISO base media file format."""
    while len(data) >= 8:
        size, header = int.from_bytes(data[:4]) or len(data), 8
        if size == 1:
            size, header = int.from_bytes(data[8:16]), 16
        yield bytes(data[4:8]), data[header:size]
        data = data[max(size, header) :]


def _properties_of(item: int, associations: memoryview) -> list[int]:
    """The indices, from 1, of an item's properties. Alpha and gain maps are other items, with their own."""
    id_size, size, at = 4 if associations[0] else 2, 2 if associations[3] & 1 else 1, 8
    while at < len(associations):
        found, first = int.from_bytes(associations[at : at + id_size]), at + id_size + 1
        at = first + size * associations[first - 1]
        if found == item:
            indices = (
                int.from_bytes(associations[i : i + size]) % (1 << 8 * size - 1)
                for i in range(first, at, size)
            )
            return [index for index in indices if index]
    return []
