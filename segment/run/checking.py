"""Checking what a command is asked to do, before any file is touched."""

from collections.abc import Mapping
from typing import Any

from segment.base.errors import InvalidValue, blaming_usage
from segment.base.journal import Journal
from segment.base.request import Request
from segment.base.settings import Fitting, Guides, PathLike, options_of
from segment.base.workers import Workers
from segment.color.spaces import parse_colors
from segment.model.color_model import ColorModel, load_model
from segment.model.examples import model_from_classes
from segment.run.sources.loading import unused_on

DEFINE_CLASSES = {*options_of(Fitting, Guides)} - {"seed", "mask"}


@blaming_usage()
def checked_request(arguments: Mapping[str, Any]) -> Request:
    request = Request.of(arguments)
    if arguments.get("model") is None:  # else the model's space decides what a colour is
        check_colors(request)
    return request


def check_colors(request: Request) -> None:
    """A misspelt colour is refused once, not for every file. How many bands there are, only the files can tell."""
    init = request.fitting.init
    for colors in (request.reading.ignore, None if isinstance(init, str) else init):
        if colors is not None and not request.reading.bands:
            parse_colors(colors, request.fitting.space)


def unused_in_files(request: Request, **reasons: str) -> list[str]:
    return request.unused_option_notices(
        **reasons, **(unused_on("") if request.guides.classes is None else {})
    )


@blaming_usage()
def known_model(request: Request) -> ColorModel | None:
    """The model of named classes, which needs none of the images."""
    if (classes := request.guides.classes) is None:
        return None
    return model_from_classes(
        classes, request.reading, request.fitting, Workers(request.running.threads), Journal()
    )


def given_model(request: Request, model: ColorModel | PathLike, shared: bool = False) -> ColorModel:
    for name in ["shared"] if shared else [name for name in request.chosen if name in DEFINE_CLASSES]:
        raise InvalidValue(f"a saved model already fixes the classes, so {name} has no meaning beside it")
    return model if isinstance(model, ColorModel) else load_model(model)
