"""Every option, declared once with its default, its check and its help. This imports nothing heavy."""

import difflib
import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from segment.errors import SegmentError
from segment.io.limits import MAX_PIXELS

MAX_CLASSES = 254
METHODS = ("gmm", "kmeans", "bayes", "gibbs", "spectral")
SPACES = ("lab", "rgb", "chroma", "bands")
STARTS = ("kmeans++", "random")

# What an option acts on: any call, fitting any points, fitting images, reading pixels, labelling, regions.
Scope = Literal["any", "points", "fit", "pixels", "labels", "regions"]


@dataclass(frozen=True)
class Rule:
    """What an option accepts: one of ``choices``, or a value of type ``kind`` within the bounds."""

    scope: Scope
    help: str
    kind: type | None = None
    low: float = 0
    high: float = math.inf
    choices: tuple[str, ...] = ()

    def checked(self, name: str, value: Any) -> Any:
        if self.kind is object or (isinstance(value, str) and value in self.choices):
            return value
        if self.kind is bool:
            if getattr(value, "ndim", 0) or value not in (True, False):
                raise SegmentError(f"{name} must be true or false, not {value!r}")
            return bool(value)
        if self.kind is not None and not isinstance(value, bool):
            expected = numbers.Integral if self.kind is int else numbers.Real
            number: Any = value
            if isinstance(value, expected) and self.low <= number <= self.high and number < math.inf:
                return self.kind(value)
        raise SegmentError(f"{name} must be {self.accepted}, not {value!r}")

    @property
    def accepted(self) -> str:
        forms = [repr(choice) for choice in self.choices]
        if self.kind in (int, float):
            bounds = f"of {self.low} or more" if self.high == math.inf else f"from {self.low} to {self.high}"
            forms.insert(0, f"a {'whole ' if self.kind is int else ''}number {bounds}")
        return " or ".join(forms)


def _option(default: Any, *rule: Any, **bounds: Any) -> Any:
    return field(default=default, metadata={"rule": Rule(*rule, **bounds)})


@dataclass(frozen=True)
class Options:
    """The options of one call. Make them with ``checked_options``."""

    k: int | Literal["auto"] = _option(
        6,
        "points",
        "Number of classes, or auto; for bayes and gibbs, the most.",
        int,
        1,
        MAX_CLASSES,
        ("auto",),
    )
    method: str = _option("gmm", "points", "How the classes are fitted.", choices=METHODS)
    space: str = _option("lab", "fit", "Where colours are compared.", choices=SPACES)
    noise: float | None = _option(
        None,
        "points",
        "Least standard deviation of a component: 2 in Lab, less at low contrast.",
        float,
        0,
        1e15,
    )
    covariance: str = _option(
        "full", "points", "Shape of the components.", choices=("full", "diag", "spherical")
    )
    init: Any = _option(
        "kmeans++", "points", "How the fit starts: kmeans++, random, or a list of colours.", object
    )
    restarts: int | None = _option(None, "points", "Starts to try; the best is kept.", int, 1, 1000)
    tol: float = _option(1e-3, "points", "Stop when an iteration gains less than this per pixel.", float)
    max_iter: int = _option(300, "points", "Most iterations.", int, 1, 1_000_000)
    representatives: int = _option(
        300, "points", "Colours that stand for the rest in spectral.", int, 2, 2000
    )
    max_k: int = _option(16, "points", "The most classes that k=auto tries.", int, 1, MAX_CLASSES)
    draws: int = _option(
        300, "points", "Sweeps that gibbs keeps, after a third as many of burn-in.", int, 10, 100_000
    )
    seed: int = _option(0, "any", "Seed of the random starts.", int)
    classes: Any = _option(None, "fit", "Named classes, from colours or example images.", object)
    scribbles: Any = _option(None, "fit", "Marks on the image; each kind of mark becomes a class.", object)
    mask: Any = _option(None, "pixels", "Count only the pixels where this is not black.", object)
    ignore: Any = _option(None, "pixels", "Leave out the pixels near this colour.", object)
    ignore_distance: float | None = _option(
        None, "pixels", "How near is near for ignore: 10 in Lab, 0 for bands.", float, 0, 1e15
    )
    channel_order: str = _option("rgb", "pixels", "Order of an array's channels.", choices=("rgb", "bgr"))
    max_pixels: int = _option(MAX_PIXELS, "pixels", "Refuse to load a file with more pixels.", int, 1)
    min_confidence: float = _option(
        0.0, "labels", "Pixels less probable than this become unsure.", float, 0, 1
    )
    reject_unfamiliar: bool = _option(False, "labels", "Pixels far from every component become unsure.", bool)
    smooth: float = _option(
        0.0, "labels", "Strength of edge-aware smoothing; 1 is recommended.", float, 0, 10
    )
    min_area: int = _option(0, "labels", "Specks of fewer pixels join a neighbouring class.", int)
    scale: float = _option(1.0, "regions", "Larger gives fewer, larger regions.", float)
    count: int | None = _option(
        None, "regions", "The number of regions, in place of a scale.", int, 1, 2**31 - 1
    )
    threads: int | None = _option(None, "any", "Threads to use; by default, the usable cores.", int, 1, 1024)


RULES: dict[str, Rule] = {option.name: option.metadata["rule"] for option in fields(Options)}
DEFAULTS = Options()


def checked_options(given: Mapping[str, Any], *scopes: Scope) -> Options:
    """Options from keyword arguments, refusing any that is unknown, out of range or outside the scopes."""
    checked = {}
    for name, value in given.items():
        if name not in RULES:
            hint = "".join(f"; did you mean {near}?" for near in difflib.get_close_matches(name, RULES, 1))
            raise SegmentError(f"there is no option {name!r}{hint}")
        if RULES[name].scope not in (*scopes, "any"):
            raise SegmentError(f"the option {name} has no meaning in this call")
        if value is not None:
            checked[name] = RULES[name].checked(name, value)
    options = Options(**checked)
    if isinstance(options.init, str):
        Rule("points", "", choices=STARTS).checked("init, unless it is a list,", options.init)
    if options.classes is not None and options.scribbles is not None:
        raise SegmentError("classes and scribbles both define the classes; give one of them")
    if options.count is not None and options.scale != DEFAULTS.scale:
        raise SegmentError("scale and count both say where to stop merging; give one of them")
    return options
