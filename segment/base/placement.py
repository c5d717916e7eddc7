"""Where an image lies on the ground, and how large its pixels are."""

from dataclasses import dataclass

Transform = tuple[float, float, float, float, float, float]


@dataclass(frozen=True)
class Placement:
    """What a file says about its place and scale. It pickles, and any part may be missing.

    `transform` is in GDAL's order: with t for it, the pixel corner (column, row) of the upright image lies at
    x = t[0] + column * t[1] + row * t[2] and y = t[3] + column * t[4] + row * t[5], in the units of `crs` (WKT).
    `pixel_metres` is a pixel's width and height by a slide's or microscope's own metadata, never by a print resolution.
    An unrectified scene has no transform, but `control_points` (row, column, x, y, z) in `crs`, or GDAL's `rpcs`.
    `pixel_size` is what a colour card in the image says, in the form of that option. It overrules the rest.
    """

    transform: Transform | None = None
    crs: str | None = None
    pixel_metres: tuple[float, float] | None = None
    control_points: tuple[tuple[float, ...], ...] = ()
    rpcs: tuple[tuple[str, str], ...] = ()
    pixel_size: str | None = None

    @property
    def has_map(self) -> bool:
        """Whether a pixel's place is known without the ground's height, which RPCs need."""
        return bool(self.transform or self.control_points)

    @property
    def is_georeferenced(self) -> bool:
        return bool(self.transform or self.control_points or self.rpcs)


NOWHERE = Placement()
