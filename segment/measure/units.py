"""How large a pixel is: as the user says, from an object of known area, or by the file's own metadata."""

import re
from typing import Any, NamedTuple

import numpy as np

from segment.base.errors import InvalidValue
from segment.base.placement import Placement, Transform
from segment.base.planes import Doubles
from segment.io.projections import ground_steps, metres_per_unit

_UNITS = "nm", "um", "µm", "μm", "mm", "cm", "m", "km", "in", "ft"
_AMOUNT = re.compile(r"\s*((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*([^\W\d²]+)(\^?2|²|/px)?\s*")
_MM_PER_INCH = 25.4
# If areas are stretched less, as in UTM, a map's own metres are used, as a GIS would.
_MOST_DISTORTION = 0.01
_MOST_VARIATION = 0.02  # If pixels differ more in area on the ground, no one scale serves the image.


class Scale(NamedTuple):
    steps: Doubles  # (2, 2): a pixel's two sides, as vectors
    unit: str

    @classmethod
    def square(cls, side: float, unit: str) -> "Scale":
        return cls(np.eye(2) * side, unit)

    @property
    def pixel_area(self) -> float:
        (a, b), (c, d) = self.steps.tolist()
        return float(abs(a * d - b * c))


IN_PIXELS = Scale.square(1, "px")


def _amount(text: Any) -> tuple[float, str, str]:
    """The number, the unit and what follows it; no unit if the text is not like that."""
    found = _AMOUNT.fullmatch(text.lower()) if isinstance(text, str) else None
    if found and 1e-30 < float(found[1]) < 1e30:
        return float(found[1]), found[2], found[3] or ""
    return 0, "", ""


def parsed_pixel_size(text: Any) -> Scale:
    size, unit, rest = _amount(text)
    if unit in ("dpi", "ppi") and not rest:
        return Scale.square(_MM_PER_INCH / size, "mm")
    if unit in _UNITS and rest in ("", "/px"):
        return Scale.square(size, unit)
    raise InvalidValue(
        f"pixel_size is a length above 0 such as 0.1mm (in nm, um, mm, cm, m, km, in or ft), or 300dpi; not {text!r}"
    )


def parsed_card_patch(text: Any) -> tuple[float, str]:
    side, unit, rest = _amount(text)
    if unit not in _UNITS or rest:
        raise InvalidValue(f"card_patch is a length above 0 such as 12mm, not {text!r}")
    return side, unit


def parsed_area(text: Any) -> tuple[float, str]:
    """The area, and the unit of length whose square it is in."""
    area, unit, rest = _amount(text)
    if unit not in _UNITS or rest in ("", "/px"):
        raise InvalidValue(f"reference_area is an area above 0 such as 6cm2 or 500mm2, not {text!r}")
    return area, unit


def scale_of(
    pixel_size: str | None, placement: Placement, shape: tuple[int, int], notices: list[str]
) -> Scale:
    if (pixel_size := pixel_size or placement.pixel_size) is not None:
        return parsed_pixel_size(pixel_size)
    if placement.transform is not None and placement.crs is not None:
        return _on_the_ground(placement.transform, placement.crs, shape, notices)
    if placement.pixel_metres is not None:
        return Scale(np.diag(placement.pixel_metres) * 1e6, "um")
    if placement.is_georeferenced:
        notices.append(
            "sizes are in pixels: the image's placement has no units; give pixel_size for real ones"
        )
    return IN_PIXELS


def _on_the_ground(t: Transform, crs: str, shape: tuple[int, int], notices: list[str]) -> Scale:
    """Degrees, and projections that stretch the ground as Web Mercator does, are converted at the image's centre."""
    factor = metres_per_unit(crs)
    on_the_map = Scale(np.array([[t[1], t[4]], [t[2], t[5]]]) * (factor or 0), "m")
    places = np.array([[0.5, 0.5], [0, 0], [0, 1], [1, 0], [1, 1]]) * np.subtract(shape[::-1], 1)
    try:
        steps = ground_steps(places, t, crs)
    except InvalidValue:  # a local system, which is nowhere on the globe
        if on_the_map.pixel_area:
            return on_the_map
        notices.append(
            "sizes are in pixels: the image's map system has no metres; give pixel_size for real ones"
        )
        return IN_PIXELS
    areas = abs(np.linalg.det(steps))
    if (abs(areas - on_the_map.pixel_area) < _MOST_DISTORTION * areas).all():
        return on_the_map
    reason = "its projection stretches the ground" if factor else "it is placed in degrees"
    if (abs(areas - areas[0]) < _MOST_VARIATION * areas[0]).all():
        notices.append(f"sizes are in metres on the ground at the image's centre, because {reason}")
        return Scale(steps[0], "m")
    notices.append(
        f"sizes are in pixels: {reason}, and they differ in size; reproject it to an equal-area system"
    )
    return IN_PIXELS
