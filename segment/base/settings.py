"""Every option, declared once with its default, its check and its help. This imports nothing heavy."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, Protocol, get_args

from segment.base.limits import MAX_CLASSES, MAX_PIXELS
from segment.base.rules import Rule, ValueRange, option


class SupportsArray(Protocol):
    def __array__(self) -> Any: ...


Method = Literal["gmm", "kmeans", "bayes", "gibbs", "spectral"]
Space = Literal["lab", "rgb", "chroma", "bands"]
Covariance = Literal["full", "diag", "spherical"]
Start = Literal["kmeans++", "random", "rare"]
ChannelOrder = Literal["rgb", "bgr"]
Kind = Literal[
    "segmented",
    "probabilities",
    "overview",
    "report",
    "labels",
    "masks",
    "overlay",
    "confidence",
    "raw",
    "objects",
    "polygons",
    "zones",
]
ClassCount = int | Literal["auto"]
Color = str | float | Sequence[float] | SupportsArray
Colors = Color | Sequence[Color]
Starts = Start | list[Any] | tuple[Any, ...] | SupportsArray
PathLike = str | os.PathLike[str]

METHODS, SPACES, STARTS, KINDS = map(get_args, (Method, Space, Start, Kind))
DEFAULT_KINDS = KINDS[:4] + KINDS[-3:]  # the last three only if objects or zones are measured
DEFAULT_OUTPUT = "segment-output"
STREAM_PIXELS = 50_000_000
STREAMED_MIN_AREA = 2000  # a speck may be as long as it is large, and windows need that margin


@dataclass(frozen=True)
class Fitting:
    """How the classes are found."""

    k: ClassCount = option(
        6, "Number of classes, or auto; for bayes and gibbs, the most.", int, 1, MAX_CLASSES, ("auto",)
    )
    method: Method = option("gmm", "How the classes are fitted.", choices=METHODS)
    space: Space = option("lab", "Where colours are compared.", choices=SPACES)
    noise: float | None = option(
        None, "Least standard deviation of a component: 2 in Lab, less at low contrast.", float, 0, 1e15
    )
    covariance: Covariance = option("full", "Shape of the components.", choices=get_args(Covariance))
    robust: bool = option(
        True, "Allow for blended and stray colours, and named classes for other light.", bool
    )
    init: Any = option(
        "kmeans++",
        "How the fit starts: kmeans++, random, rare (kmeans keeps small vivid colours), or a list of colours.",
        object,
    )
    restarts: int | None = option(None, "Starts to try; the best is kept.", int, 1, 1000)
    tol: float = option(1e-3, "Stop when an iteration gains less than this per pixel.", float)
    max_iter: int = option(300, "Most iterations.", int, 1, 1_000_000)
    representatives: int = option(300, "Colours that stand for the rest in spectral.", int, 2, 2000)
    max_k: int = option(16, "The most classes that k=auto tries.", int, 1, MAX_CLASSES)
    draws: int = option(300, "Sweeps that gibbs keeps, after a third as many of burn-in.", int, 10, 100_000)
    seed: int = option(0, "Seed of everything random.", int)


@dataclass(frozen=True)
class Reading:
    """How images are read, and which pixels count."""

    ignore: Colors | None = option(None, "Leave out the pixels near these colours.", object)
    ignore_distance: float | None = option(
        None, "How near is near for ignore: 10 in Lab, 0 for bands.", float, 0, 1e15
    )
    drop_background: bool = option(False, "Leave out a plain or shaded backdrop round the subject.", bool)
    card: bool = option(
        False, "Correct the colours by the 24-patch card in the image, and leave it out.", bool
    )
    card_patch: str | None = option(
        None, "The side of one of the card's patches, as 12mm; it sets the scale.", object
    )
    bands: Any = option(
        None, "The channels, from 0, that decide the classes; all are still measured.", object
    )
    channel_order: ChannelOrder = option(
        "rgb", "Order of an array's channels.", choices=get_args(ChannelOrder)
    )
    value_range: ValueRange | None = option(
        None, "Black and white of float, signed or 32-bit samples; found if not given.", object
    )
    channel_axis: int = option(-1, "Axis of an array's channels: 0 if they come first.", int, -3, 2)
    max_pixels: int = option(MAX_PIXELS, "Refuse to load a file with more pixels.", int, 1)
    as_stored: bool = False  # This is not an option: it follows from the space.
    model_range: ValueRange | None = None  # This is not an option: a model records it.

    @property
    def finds_card(self) -> bool:
        return self.card or self.card_patch is not None


@dataclass(frozen=True)
class Labelling:
    """How pixels get their labels."""

    min_confidence: float = option(0.0, "Pixels less probable than this become unsure.", float, 0, 1)
    reject_unfamiliar: bool = option(False, "Pixels far from every component become unsure.", bool)
    smooth: float = option(0.0, "Strength of edge-aware smoothing; 1 is recommended.", float, 0, 10)
    min_area: int = option(0, "Specks of fewer pixels join a neighbouring class.", int)
    match_light: bool = option(False, "Undo each image's difference in exposure and white balance.", bool)

    @property
    def whole_image_option(self) -> str | None:
        """The option, if any, under which a label may depend on pixels at any distance."""
        if self.min_area > STREAMED_MIN_AREA:
            return f"min_area above {STREAMED_MIN_AREA:,}"
        return "smooth" if self.smooth else None


@dataclass(frozen=True)
class Merging:
    """Where regions stop merging."""

    scale: float = option(1.0, "Larger gives fewer, larger regions.", float)
    count: int | None = option(None, "The number of regions, in place of a scale.", int, 1, 2**31 - 1)


@dataclass(frozen=True)
class Guides:
    """What comes with the images. The layers below take each as an argument."""

    classes: Mapping[str, Any] | None = option(None, "Named classes, from colours or example images.", object)
    scribbles: Any = option(None, "Marks on the image; each kind of mark becomes a class.", object)
    mask: Any = option(
        None, "Count only the pixels where this is not black, or inside these polygons.", object
    )


@dataclass(frozen=True)
class Learning:
    """How a model is trained on labelled images."""

    labels: Any = option(None, "Label pictures of the images: classes count from 0, and 255 is none.", object)
    names: Any = option(None, "The names of the labelled classes, in id order.", object)
    unlabelled: int | None = option(
        None, "The value that means not labelled in label pictures; 255 as a rule.", int, -(2**31), 2**32 - 1
    )
    texture: bool = option(True, "Learn from each pixel's surroundings as well as its colour.", bool)


@dataclass(frozen=True)
class Measuring:
    """What is measured in the labels."""

    objects: Any = option(
        None, "Measure each connected piece of this class, or of several joined by +.", object
    )
    split: bool = option(False, "Separate objects that touch.", bool)
    min_size: int = option(0, "Drop objects of fewer pixels.", int)
    where: Any = option(None, "Keep the objects that meet this condition, as circularity>0.6.", object)
    connectivity: int = option(4, "With 8, pixels that touch at a corner belong to one object.", int, 4, 8)
    zones: Any = option(
        None, "Measure the classes in each zone of vectors, a picture of ids, or a grid (4x6).", object
    )
    zone_name: str | None = option(None, "The property that names the zones; found if not given.", object)
    pixel_size: str | None = option(
        None, "A pixel's side, as 0.1mm or 300dpi; by default, the file's own.", object
    )
    reference_area: str | None = option(
        None, "The area of a marker in the image, as 6cm2; it sets the scale.", object
    )
    reference: Any = option(
        None, "The class whose largest object is that marker; by default, the one rectangle or disc.", object
    )

    @property
    def is_asked(self) -> bool:
        return any(value is not None for value in (self.objects, self.zones, self.pixel_size))


@dataclass(frozen=True)
class Running:
    """How the work is done. None of it changes a result."""

    threads: int | None = option(None, "Threads to use; by default, the usable cores.", int, 1, 1024)


STAGES = (Fitting, Guides, Reading, Labelling, Merging, Learning, Measuring, Running)
RULES: dict[str, Rule] = {
    found.name: found.metadata["rule"] for stage in STAGES for found in fields(stage) if found.metadata
}
_NAMES: dict[type, tuple[str, ...]] = {
    stage: tuple(found.name for found in fields(stage) if found.metadata) for stage in STAGES
}


def options_of(*stages: type) -> list[str]:
    return [name for stage in stages for name in _NAMES[stage]]
