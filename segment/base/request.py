"""The checked options of one call, by stage. Only the public calls and the commands hold all of them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from segment.base.contents import reusable
from segment.base.errors import InvalidValue
from segment.base.rules import Rule, checked_bands, checked_range
from segment.base.settings import (
    RULES,
    STAGES,
    STARTS,
    Fitting,
    Guides,
    Labelling,
    Learning,
    Measuring,
    Merging,
    Reading,
    Running,
    Space,
    options_of,
)

if TYPE_CHECKING:
    from segment.model.color_model import ColorModel

# Why an option has no effect, where only the call knows it.
UNUSED_BESIDE_A_MODEL = {"seed": "when a model is given"}
UNUSED_BESIDE_CLASSES = dict.fromkeys(("mask", "match_light"), "beside classes, because no image is read")
UNUSED_ON_ITS_OWN_FIT = {"match_light": "unless the model is given, shared or made of named classes"}
UNUSED_ON_LEARNING = {"match_light": "on learning, which allows for other light itself"}

_BATCHES = ("images", "frames")  # the arguments that may be (N, channels, H, W)


@dataclass(frozen=True)
class Request:
    fitting: Fitting = field(default_factory=Fitting)
    guides: Guides = field(default_factory=Guides)
    reading: Reading = field(default_factory=Reading)
    labelling: Labelling = field(default_factory=Labelling)
    merging: Merging = field(default_factory=Merging)
    learning: Learning = field(default_factory=Learning)
    measuring: Measuring = field(default_factory=Measuring)
    running: Running = field(default_factory=Running)
    chosen: tuple[str, ...] = ()  # the options that the caller set

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> "Request":
        """From a call's arguments, of which this takes the options. None means the default."""
        given = {
            name: value
            for name, rule in RULES.items()
            if (value := arguments.get(name)) is not None and (value is not rule.default or name == "k")
        }
        values = {name: RULES[name].checked(name, value) for name, value in given.items()}
        if "value_range" in values:
            values["value_range"] = checked_range(values["value_range"])
        if "bands" in values:
            if values.get("space") == Fitting.space:
                del given["space"]  # The default gives way, and was not chosen.
            elif values.get("space", "bands") != "bands":
                raise InvalidValue(f"bands are compared as they are stored, not in {values['space']}")
            values |= {"bands": checked_bands(values["bands"]), "space": "bands"}
        for other in ("pixel_size", "reference_area"):
            if "card_patch" in values and other in values:
                raise InvalidValue(f"card_patch and {other} both set the scale; give one of them")
        values |= {name: reusable(values[name]) for name in (*options_of(Guides), "zones") if name in values}
        if values.get("channel_axis") == 1 and any(
            getattr(arguments.get(name), "ndim", 0) == 4 for name in _BATCHES
        ):
            values["channel_axis"] = 0  # The caller counted the batch's axis, which each image lacks.
        if values.get("connectivity") not in (None, 4, 8):
            raise InvalidValue(f"connectivity must be 4 or 8, not {values['connectivity']}")
        if "init" in values:
            values |= _count_of_starts(values["init"], values.get("k"))
        if len(defining := [name for name in ("classes", "scribbles", "labels") if name in values]) > 1:
            raise InvalidValue(f"{defining[0]} and {defining[1]} both define the classes; give one of them")
        if "count" in values and values.get("scale", Merging.scale) != Merging.scale:
            raise InvalidValue("scale and count both say where to stop merging; give one of them")
        if not values:
            return _DEFAULT
        stages: list[Any] = [
            stage(**{name: values[name] for name in options_of(stage) if name in values}) for stage in STAGES
        ]
        chosen = tuple(name for name in given if name == "k" or not is_default(name, values[name]))
        request = replace(cls(*stages), chosen=chosen)
        return request._in_space(request.fitting.space)

    def values(self, *stages: type) -> dict[str, Any]:
        """The options of those stages, by name."""
        held = {type(stage): stage for stage in vars(self).values()}
        return {name: getattr(held[stage], name) for stage in stages for name in options_of(stage)}

    def with_model(self, model: "ColorModel") -> "Request":
        """The request for applying that model, without the options that only fitting uses."""
        fitting, guides = Fitting(space=model.space, seed=self.fitting.seed), Guides(mask=self.guides.mask)
        return replace(self, fitting=fitting, guides=guides).for_model(model)

    def without_labels(self) -> "Request":
        """The request for workers, each of which gets only its own image's labels."""
        return replace(self, learning=Learning(texture=self.learning.texture))

    def unused_option_notices(self, **reasons: str) -> list[str]:
        """A notice for each chosen option that has no effect. ``reasons`` has those that only the call knows."""
        for names, reason in self._unused_options() if self.chosen else ():
            reasons = dict.fromkeys(names.split(), reason) | reasons
        return [f"{name} has no effect {reasons[name]}" for name in self.chosen if reasons.get(name)]

    def _unused_options(self) -> Iterator[tuple[str, str]]:
        """Names of options, joined by spaces, and why they have no effect."""
        fitting, method = self.fitting, self.fitting.method
        if self.measuring.objects is None:
            yield "split min_size where connectivity", "without objects"
        else:
            yield "names", "beside objects"
        if self.measuring.zones is None:
            yield "zone_name", "without zones"
        if self.reading.ignore is None:
            yield "ignore_distance", "without ignore"
        if self.reading.as_stored:
            yield "value_range", "on bands, which are taken as stored"
            yield "match_light", "on bands, whose values need not be light"
        if self.learning.labels is not None:
            names = "k method robust init restarts max_k draws representatives"
            yield names, "beside labels, which define the classes"
            return
        yield "names unlabelled texture", "without labels"
        for name in ("classes", "scribbles"):
            if getattr(self.guides, name) is not None:
                yield "k method init max_k draws representatives", f"beside {name}, which define the classes"
                return
        if fitting.k != "auto":
            yield "max_k", "unless k is auto"
        if method != "gmm":
            yield "robust", "unless method is gmm"
        if method != "gibbs":
            yield "draws", "unless method is gibbs"
        if method != "spectral":
            yield "representatives", "unless method is spectral"
        if method == "spectral":
            yield "covariance tol", "on spectral"
        if method == "kmeans" and fitting.k != "auto":
            yield "covariance", "on kmeans"
        if not isinstance(fitting.init, str):
            names = "restarts" if method in ("gibbs", "spectral") else "restarts seed"
            yield names, "when init lists the starts"
        elif fitting.init == "rare" and method != "kmeans":
            yield "init", "as rare unless method is kmeans"

    def for_model(self, model: "ColorModel") -> "Request":
        """With images read as the model's own were: in its space and range, by its bands, and with its card."""
        given, kept = self.reading, model.reading
        if given.bands is not None and model.space != "bands":
            raise InvalidValue(
                f"the model compares colours in {model.space}, so bands has no meaning beside it"
            )
        card, bands = given.card or kept.get("card", False), given.bands or kept.get("bands")
        reading = replace(given, card=card, bands=bands, model_range=model.value_range)
        return replace(self, reading=reading)._in_space(model.space)

    def _in_space(self, space: Space) -> "Request":
        if space != "bands":
            return self
        if self.reading.finds_card:
            raise InvalidValue("a card is read in colour, and bands are taken as stored; give one of them")
        return replace(self, reading=replace(self.reading, as_stored=True))


_DEFAULT = Request()


def is_default(name: str, value: Any) -> bool:
    default = RULES[name].default
    return type(value) is type(default) and bool(value == default)


def _count_of_starts(init: Any, k: Any) -> dict[str, int]:
    """A list in ``init`` sets k, or must agree with it."""
    if isinstance(init, str):
        Rule(None, "", choices=STARTS).checked("init, unless it is a list,", init)
        return {}
    dimensions = getattr(init, "ndim", 0)
    if not (dimensions or isinstance(init, list | tuple)) or not len(init):
        raise InvalidValue(f"init must be 'kmeans++', 'random', 'rare' or a list of colours, not {init!r}")
    if k is not None and k != len(init):
        raise InvalidValue(f"init lists {len(init)} starts but k is {k}; leave k out or make them agree")
    return {"k": RULES["k"].checked("k", len(init))}
