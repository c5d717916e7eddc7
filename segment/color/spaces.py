"""The spaces in which colours are compared, and colours as users write them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from segment.base.errors import InvalidValue
from segment.base.planes import Doubles, Planes, Points, planes_of
from segment_kernels.conversions import to_lab

# The default least standard deviation of a component: about a just visible difference.
USUAL_NOISE = {"lab": 2.0, "chroma": 2.0, "rgb": 5.0, "bands": np.inf}
# At low contrast it shrinks to this share of the colours' standard deviation, as if the image were stretched.
NOISE_PER_CONTRAST = {"lab": 0.1, "chroma": 0.1, "rgb": 0.05, "bands": 0.04}
# These have no fixed scale, since a 16-bit file may use only 12 of its bits. Their floor follows the contrast alone.
SCALE_FREE = ("rgb", "bands")
CHANNELS = {"lab": 3, "chroma": 2, "rgb": 3}  # bands have any number


def default_noise(space: str, contrast: float) -> float:
    """The noise floor for colours whose root mean square distance from their mean is ``contrast``."""
    if contrast == 0:
        return 1.0 if space == "bands" else USUAL_NOISE[space]
    noise = NOISE_PER_CONTRAST[space] * contrast
    return noise if space in SCALE_FREE else min(USUAL_NOISE[space], noise)


def srgb_to_linear(levels: Doubles) -> Doubles:
    """Linear light for sRGB values, both from 0 to 1 (IEC 61966-2-1)."""
    return np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)


def linear_to_srgb(linear: Doubles) -> Doubles:
    """The inverse of ``srgb_to_linear``."""
    return np.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, 12.92 * linear)


def convert(planes: Planes, space: str, span: slice | None = None) -> Planes:
    """Planes of stored values (sRGB from 0 to 255, or bands) in the space. This overwrites them, or a span."""
    if space in ("lab", "chroma"):
        to_lab(planes, *(span or slice(None)).indices(planes.shape[1])[:2])
    return planes[1:] if space == "chroma" else planes


def convert_rows(rows: NDArray[Any], space: str) -> Doubles:
    """(N, D) stored values in the space."""
    return convert(planes_of(rows), space)[:, : len(rows)].T.astype(np.float64)


def convert_cells(cells: Points, space: str) -> Points:
    """Cells of stored values in the space, their spreads carried through the conversion's local slope."""
    if space not in ("lab", "chroma"):
        return cells
    nudge = np.float32(0.25)
    planes = convert(cells.planes.copy(), space)
    nudged = (convert(cells.planes + step[:, None], space) for step in nudge * np.eye(3, dtype=np.float32))
    slopes = [(moved - planes) / nudge for moved in nudged]
    stretched = [
        sum(cells.spreads[max(a, b) * (max(a, b) + 1) // 2 + min(a, b)] * slopes[b] for b in range(3))
        for a in range(3)
    ]
    spreads = np.empty((len(planes) * (len(planes) + 1) // 2, planes.shape[1]), np.float32)
    for entry, (i, j) in enumerate(zip(*np.tril_indices(len(planes)), strict=True)):
        spreads[entry] = sum(
            slope[i] * np.asarray(row)[j] for slope, row in zip(slopes, stretched, strict=True)
        )
    return cells._replace(planes=planes, spreads=spreads)


def is_color(value: Any) -> bool:
    """Whether this is one colour, not a list of them or an image: a string, or a flat list of numbers."""
    if isinstance(value, np.ndarray):
        return value.ndim == 1 and value.dtype.kind in "iuf"
    if isinstance(value, list | tuple):
        return bool(value) and all(isinstance(item, int | float | np.number) for item in value)
    return isinstance(value, str | int | float | np.number)


def parse_color(color: Any) -> Doubles:
    """Stored values from "#rrggbb", a CSS name, or one number for each channel, as a list or with commas."""
    from PIL import ImageColor

    try:
        if isinstance(color, str):
            color = color.split(",") if color.lstrip("-.")[:1].isdigit() else ImageColor.getrgb(color)[:3]
        values = np.array(color, np.float64, ndmin=1)
        if values.ndim == 1 and np.isfinite(values).all():
            return values
    except (ValueError, TypeError):
        pass
    raise InvalidValue(f"{color!r} is not a colour; write one like '#3a7d2c', 'white' or '58,125,44'")


def parse_colors(colors: Any, space: str, channels: int = 3) -> Doubles:
    """One colour or a list of them as (N, channels) stored values."""
    if not is_color(colors) and not isinstance(colors, list | tuple | np.ndarray):
        raise InvalidValue(f"expected a colour or a list of colours, not {colors!r}")
    listed = [colors] if is_color(colors) else list(colors)
    parsed = [parse_color(color) for color in listed]
    if channels == 1 and len(parsed) == 1 and not isinstance(listed[0], str):
        parsed = list(parsed[0][:, None])  # in one band, a flat list is several values
    for values in parsed:
        if len(values) != channels:
            raise InvalidValue(
                f"a colour in {colors!r} has {len(values)} values, but the image has {channels} channels"
            )
    rows = np.array(parsed).reshape(-1, channels)
    is_fractions = (
        rows.size and 0 < rows.max() <= 1 and any(np.asarray(color).dtype.kind == "f" for color in listed)
    )
    if space != "bands" and (is_fractions or ((rows < 0) | (rows > 255)).any()):
        raise InvalidValue(
            f"red, green and blue run from 0 to 255 whatever the image's type, unlike in {colors!r}"
        )
    return rows


def hex_color(rgb: NDArray[Any]) -> str:
    return "#" + bytes(min(max(round(level), 0), 255) for level in rgb.tolist()).hex()


def rgb_of(color: str) -> tuple[int, ...]:
    """The reverse of ``hex_color``."""
    return tuple(bytes.fromhex(color[1:]))
