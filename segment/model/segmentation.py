"""A segmented image: its labels, and everything that is made from them on demand."""

import io
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from segment.base.class_names import id_of
from segment.base.errors import InvalidValue
from segment.base.journal import Journal
from segment.base.limits import IMAGE_SUFFIXES
from segment.base.planes import Bytes, Planes
from segment.base.public import public
from segment.base.request import Request
from segment.base.settings import Measuring, PathLike, Reading
from segment.base.workers import Workers
from segment.color.outlines import distinct_palette, draw_outlines
from segment.color.painting import label_counts, paint_colors
from segment.color.spaces import rgb_of
from segment.io.atomic import replacing
from segment.io.encoding import palette_png
from segment.io.image_types import ImageSource
from segment.model.color_model import UNSURE_COLOR, ColorModel
from segment.model.notebook import legend_html, small_png
from segment.model.posterior import PosteriorMap
from segment_kernels.classify import UNCOUNTED, UNSURE

if TYPE_CHECKING:
    from segment.light.meter import LightMeter
    from segment.measure.measurer import Measures
    from segment.measure.objects import Objects
    from segment.measure.zones import Zones


@dataclass(frozen=True)
class ColorClass:
    """One class in one image. ``share`` is of the counted pixels."""

    id: int
    name: str
    color: str
    pixels: int
    share: float


def tally(model: ColorModel, counts: NDArray[np.int64]) -> list[ColorClass]:
    """The model's classes and lastly the unsure pixels, from ``label_counts``."""
    counted = int(counts[:UNCOUNTED].sum()) or 1  # a frame may be empty
    named = [*zip(range(UNSURE), model.names, model.colors, strict=False), (UNSURE, "unsure", UNSURE_COLOR)]
    return [
        ColorClass(label, name, color, int(counts[label]), int(counts[label]) / counted)
        for label, name, color in named
    ]


def overlay_of(photo: Bytes, labels: Bytes, workers: Workers) -> Bytes:
    """Tint and outline the classes on the photo itself, in colours by id: their own would hide a wrong label."""
    palette = distinct_palette(UNCOUNTED)
    palette[UNSURE] = rgb_of(UNSURE_COLOR)
    return draw_outlines(photo, labels, palette, workers)


class Segmentation:
    """``labels`` is (H, W) uint8: class ids, 254 where unsure and 255 where not counted."""

    meter: "LightMeter | None" = None  # unless the model was fitted to this very image

    def __init__(
        self,
        labels: Bytes,
        model: ColorModel,
        posterior: PosteriorMap,
        unfamiliar: int,
        threads: int,
        journal: Journal,
    ) -> None:
        self.labels, self.model = labels, model
        self.timings = journal.timings
        self.posterior, self.unfamiliar_pixels = posterior, unfamiliar
        self.journal, self._threads = journal, threads

    def __repr__(self) -> str:
        return f"<Segmentation {self.labels.shape}: {', '.join(f'{c.name} {c.share:.1%}' for c in self.classes)}>"

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        return label_counts(self.labels, Workers(self._threads))

    @property
    def classes(self) -> list[ColorClass]:
        """Every class of the model in id order, whether or not the image has any of it."""
        return tally(self.model, self.counts)[:-1]

    @property
    def unsure(self) -> ColorClass:
        """The unsure pixels; their share and the classes' sum to 1."""
        return tally(self.model, self.counts)[-1]

    @property
    def unfamiliar(self) -> float:
        """The share of counted pixels whose colour is far from every component."""
        return self.unfamiliar_pixels / (int(self.counts[:UNCOUNTED].sum()) or 1)

    @property
    def light(self) -> float | None:
        """The image's exposure against the model's, in stops: -1 is half the light. None for bands."""
        if self.model.space == "bands":
            return None
        return self.meter.light.exposure if self.meter else 0.0

    @cached_property
    def notices(self) -> list[str]:
        """Anything unexpected, such as light that is not the model's."""
        self.journal.notices.extend(self.meter.notices() if self.meter else ())
        return self.journal.notices

    def probabilities(self, class_id: int | str | None = None) -> Planes:
        """(H, W, classes) float32, or the (H, W) map of one class, by id or name. Uncounted pixels have 0."""
        if class_id is not None:
            row = id_of(class_id, self.model.names, "to give probabilities of")
            return self._map(lambda planes: planes[row])
        rows = np.empty((self.labels.size, self.posterior.classes), np.float32)
        with self.journal.timed("probabilities"):
            workers = Workers(self._threads)
            fill = self.posterior.row_filler(workers)
            workers.map(lambda span: fill(span, rows[span]), self.posterior.chunks())
        return rows.reshape(*self.labels.shape, -1)

    def confidence(self) -> Planes:
        """(H, W) float32: the probability of the most probable class."""
        return self._map(lambda planes: planes.max(axis=0))

    def render(self) -> Bytes:
        """(H, W, 3) uint8 RGB: each pixel in its class's colour, magenta if unsure, black if not counted."""
        return paint_colors(self.labels, self.model.palette, Workers(self._threads))

    def overlay(self) -> Bytes:
        """(H, W, 3) uint8 RGB: the photograph, with each class tinted and outlined in a colour that stands out."""
        workers = Workers(self._threads)
        return overlay_of(self.posterior.pixels.rgb(workers), self.labels, workers)

    def to_png(self) -> bytes:
        """A palette PNG: it shows the classes' colours, and its indices are the labels."""
        return palette_png(self.labels, self.model.palette)

    def save(self, path: PathLike | IO[bytes]) -> None:
        """Write ``to_png()`` to a path, or to an open binary file."""
        if not isinstance(path, str | os.PathLike):
            if not hasattr(path, "write") or isinstance(path, io.TextIOBase):
                raise InvalidValue(f"expected a path or an open binary file, not {type(path).__name__}")
            path.write(self.to_png())
        elif Path(path).suffix.lower() in IMAGE_SUFFIXES - {".png"}:
            raise InvalidValue(f"a result is saved as a PNG file, so {path} should end in .png")
        else:
            with replacing(path) as partial:
                partial.write_bytes(self.to_png())

    def _repr_png_(self) -> bytes:
        return small_png(self.labels, self.model.palette)

    def _repr_html_(self) -> str:
        shown = [*self.classes, *[self.unsure] * bool(self.unsure.pixels)]
        return legend_html(((c.color, c.id, c.name, f"{c.share:.1%}") for c in shown), self._repr_png_())

    @public
    def objects(
        self,
        of: int | str | Sequence[int | str],
        *,
        split: bool = Measuring.split,
        min_size: int = Measuring.min_size,
        where: str | Sequence[str] | None = None,
        connectivity: int = Measuring.connectivity,
        zones: ImageSource | Mapping[str, Any] | None = None,
        zone_name: str | None = None,
        pixel_size: str | None = None,
        card_patch: str | None = None,
        reference_area: str | None = None,
        reference: int | str | Sequence[int | str] | None = None,
        max_pixels: int = Reading.max_pixels,
    ) -> "Objects":
        """Measure each connected piece of a class: its ``table`` has a row for each, and ``labels`` shows where.

        Parameters
        ----------
        of : a class's id or name, or a list of them
            The classes of a list make objects together, as healthy and lesion make a leaf.
        {options}
        """
        found = self._measures(Request.of({**locals(), "objects": [of]})).objects
        assert found is not None
        return found

    @public
    def zones(
        self,
        zones: ImageSource | Mapping[str, Any],
        *,
        zone_name: str | None = None,
        objects: int | str | Sequence[int | str | Sequence[int | str]] | None = None,
        split: bool = Measuring.split,
        min_size: int = Measuring.min_size,
        where: str | Sequence[str] | None = None,
        connectivity: int = Measuring.connectivity,
        pixel_size: str | None = None,
        card_patch: str | None = None,
        reference_area: str | None = None,
        reference: int | str | Sequence[int | str] | None = None,
        max_pixels: int = Reading.max_pixels,
    ) -> "Zones":
        """Count the classes, and any objects, in each zone: its ``table`` has a row for each zone and class.

        Parameters
        ----------
        {options}
        """
        if (found := self._measures(Request.of(locals())).zones) is None:
            raise InvalidValue(
                "zones is GeoJSON, a picture or array of ids, or a grid such as '4x6'; not None"
            )
        return found

    def _measures(self, request: Request) -> "Measures":
        from segment.measure.card_scale import placed_by_card
        from segment.measure.measurer import Measurer

        pixels, notices = self.posterior.pixels, request.unused_option_notices()
        limit = request.reading.max_pixels
        placement = placed_by_card(pixels, request.reading.card_patch, notices)
        with self.journal.timed("measuring"):
            measurer = Measurer(request.measuring, self.model.names, pixels.shape, placement, limit, notices)
            measures = measurer.of_whole(self.labels, pixels, Workers(self._threads))
        self.journal.notices.extend(notice for notice in notices if notice not in self.journal.notices)
        return measures

    def _map(self, reduce: Callable[[Planes], Planes]) -> Planes:
        with self.journal.timed("probabilities"):
            return self.posterior.reduced(reduce, np.float32, Workers(self._threads))
