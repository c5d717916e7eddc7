"""Models whose classes the user defines: by colours, by example images, or by marks on the image."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from segment.base.class_names import checked_names
from segment.base.errors import InvalidValue, SegmentError
from segment.base.journal import Journal
from segment.base.limits import IMAGE_SUFFIXES
from segment.base.planes import Doubles
from segment.base.settings import Fitting
from segment.base.workers import Workers
from segment.color.deep import shown_white
from segment.color.histogram import Histogram
from segment.color.pixels import Pixels
from segment.color.spaces import (
    USUAL_NOISE,
    convert_rows,
    default_noise,
    hex_color,
    is_color,
    parse_color,
    parse_colors,
)
from segment.io.annotations.marks import Marks
from segment.io.image_types import is_image
from segment.mixture.gmm import fit_gmm
from segment.mixture.mixture import Mixture
from segment.model.color_model import ColorModel
from segment.model.fitting import pose_histogram, settings_of, shown_colors
from segment.model.surfaces import as_surfaces

Example = Histogram | Doubles  # pixels, or one colour's stored values

_COMPONENTS_PER_EXAMPLE = 3  # lit, shaded and highlight
_COMPONENTS_PER_MARK = 5  # a stroke crosses more materials than a swatch shows
_MOST_EXAMPLES = 1000
# One colour stands for the shades around it, but must not reach over to another class's.
_COLOR_SPREAD_IN_NOISES = 5
_SPREADS_BETWEEN_CLASSES = 4


def model_from_classes(
    classes: Any,
    load: Callable[[Any], Pixels],
    bands: Sequence[int] | None,
    fitting: Fitting,
    workers: Workers,
    journal: Journal,
) -> ColorModel:
    """The model that the ``classes`` option describes. ``load`` reads the ``bands`` of an example image."""
    if not isinstance(classes, Mapping):
        raise InvalidValue(
            'classes maps names to colours or example images, like {"leaf": ["#3a7d2c", "leaf.png"]}'
        )
    names = checked_names(list(classes))
    examples = []
    for name in names:
        try:
            sources = _sources(classes[name])
            examples.append([_example(source, load, bands, fitting, workers) for source in sources])
        except SegmentError as error:
            raise InvalidValue(f"class {name!r}: {error}") from error
    return _model_from_examples(names, examples, _COMPONENTS_PER_EXAMPLE, fitting, workers, journal)


def model_from_marks(
    pixels: Pixels, marks: Marks, fitting: Fitting, workers: Workers, journal: Journal
) -> ColorModel:
    """A mixture for each class, fitted to the pixels under its marks."""
    examples = []
    for label in range(marks.classes):
        rows, columns = np.divmod(marks.places[marks.labels == label], pixels.shape[1])
        examples.append([pixels.take(rows[None], columns[None]).histogram(workers, fitting.noise)])
    names = [f"class {label}" for label in range(marks.classes)]
    return _model_from_examples(names, examples, _COMPONENTS_PER_MARK, fitting, workers, journal)


def _sources(given: Any) -> Sequence[Any]:
    if isinstance(given, np.ndarray) and given.ndim == 2 and given.shape[1] == 3:
        return list(given)  # colours: no example image is three pixels wide and grey
    if is_color(given) or is_image(given):
        return [given]
    if not isinstance(given, list | tuple) or not given:
        raise InvalidValue(f"expected a colour, an example image or a list of them, not {given!r}")
    return given


def _names_a_file(source: Any) -> bool:
    """Whether a class's source is a path: "tan" is a colour, "tan.png" a file."""
    if isinstance(source, str):
        return Path(source).suffix.lower() in IMAGE_SUFFIXES or os.sep in source
    return isinstance(source, os.PathLike)


def _example(
    source: Any,
    load: Callable[[Any], Pixels],
    bands: Sequence[int] | None,
    fitting: Fitting,
    workers: Workers,
) -> Example:
    space = fitting.space
    if is_color(source) and not _names_a_file(source):
        channels = len(parse_color(source)) if space == "bands" else 3
        color: Doubles = parse_colors(source, space, channels)[0]
        return color if bands is None else _in_bands(color, source, bands)
    histogram = load(source).histogram(workers, fitting.noise)
    if not histogram.pixels:
        raise InvalidValue("an example image has no pixel to count")
    return histogram


def _in_bands(color: Doubles, source: Any, bands: Sequence[int]) -> Doubles:
    """A colour has a number for each chosen band, or else for each of the image's channels, as "red" has."""
    is_rgb = isinstance(source, str) and (source[0] == "#" or source[0].isalpha())
    if len(color) == len(bands) and not is_rgb:
        return color
    if len(color) <= max(bands):
        raise InvalidValue(
            f"{source!r} has no value for band {max(bands)}; give a number for each chosen band"
        )
    return color[list(bands)]


def _model_from_examples(
    names: Sequence[str],
    examples: Sequence[Sequence[Example]],
    components: int,
    fitting: Fitting,
    workers: Workers,
    journal: Journal,
) -> ColorModel:
    """Each class is as likely as any other, and so is each of its examples, whatever their sizes."""
    space = fitting.space
    flat = [example for some in examples for example in some]
    if len(flat) > _MOST_EXAMPLES:
        raise InvalidValue(f"there are {len(flat)} colours and examples; the limit is {_MOST_EXAMPLES}")
    owners = np.repeat(np.arange(len(names)), [len(some) for some in examples])
    stored = [_mean(example) for example in flat]
    if len({len(mean) for mean in stored}) > 1:
        raise InvalidValue("the classes' colours and examples differ in their number of bands")
    centres = convert_rows(np.array(stored), space)
    noise = fitting.noise
    if noise is None:
        noise = default_noise(space, float(np.sqrt(centres.var(axis=0).sum())))
    fitting = replace(fitting, k=components, noise=noise, init="kmeans++")
    color_variance = _color_spread(centres, owners, flat, noise, space) ** 2
    parts = [
        Mixture.of_spheres(centre[None], color_variance)
        if isinstance(example, np.ndarray)
        else fit_gmm(
            pose_histogram(example, fitting, workers, journal), components, fitting, workers, journal
        )
        for example, centre in zip(flat, centres, strict=True)
    ]
    shares = 1 / (len(names) * np.bincount(owners)[owners])
    mixture = Mixture.of_parts(parts, shares, owners)
    if fitting.robust:
        is_plain = [isinstance(example, np.ndarray) for example in flat]
        mixture = as_surfaces(
            mixture, np.repeat(is_plain, [len(part.weights) for part in parts]), space, noise
        )
    images = [example for example in flat if not isinstance(example, np.ndarray)]
    means = np.array([np.array(stored)[owners == label].mean(axis=0) for label in range(len(names))])
    white = images[0].white if images else 255.0
    colors = shown_colors(means, max(map(shown_white, images)) if len(images) == len(flat) else white)
    settings = settings_of(fitting, noise, images)
    settings |= {"method": "examples", "k": len(names)}
    return ColorModel(mixture, space, tuple(names), tuple(map(hex_color, colors)), settings)


def _mean(example: Example) -> Doubles:
    if isinstance(example, np.ndarray):
        return example
    sums: Doubles = example.sums(np.zeros(len(example), np.uint8))[0]
    return sums[1:] / float(sums[0])


def _color_spread(
    centres: Doubles, owners: Any, examples: Sequence[Example], noise: float, space: str
) -> float:
    """The standard deviation of the components that single colours become."""
    colors = np.array([isinstance(example, np.ndarray) for example in examples])
    gaps = np.linalg.norm(centres[colors, None] - centres, axis=2)
    rivals = owners[colors, None] != owners
    if (gaps[:, colors][rivals[:, colors]] == 0).any():
        raise InvalidValue(f"two classes are given the same colour, as far as the space {space} can tell")
    widest = min(
        _COLOR_SPREAD_IN_NOISES * USUAL_NOISE[space],
        gaps[rivals].min(initial=np.inf) / _SPREADS_BETWEEN_CLASSES,
    )
    return max(float(widest) if np.isfinite(widest) else 0.0, noise, 1e-6)
