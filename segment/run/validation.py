"""Checking what a command is asked to do, before any file is touched."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from segment.base.errors import InvalidValue, blaming_usage
from segment.base.journal import Journal
from segment.base.paths import absolute
from segment.base.request import Request
from segment.base.settings import Fitting, Guides, PathLike, options_of
from segment.color.spaces import parse_colors
from segment.io.image_types import unused_on
from segment.model.color_model import ColorModel
from segment.run.runner import named_model

# The options that decide the classes, which a saved model has done already.
DEFINE_CLASSES = {*options_of(Fitting, Guides)} - {"seed", "mask"}


@blaming_usage()
def checked_request(arguments: Mapping[str, Any]) -> Request:
    request = Request.of(arguments)
    if request.reading.card_patch is not None:
        from segment.measure.units import parsed_card_patch

        parsed_card_patch(request.reading.card_patch)
    if arguments.get("model") is None:  # else the model's space decides what a colour is
        check_colors(request)
    return request


def check_colors(request: Request) -> None:
    """A misspelt colour is refused once, not for every file. How many bands there are, only the files can tell."""
    init = request.fitting.init
    for colors in (request.reading.ignore, None if isinstance(init, str) else init):
        if colors is not None and not request.reading.as_stored:
            parse_colors(colors, request.fitting.space)


def unused_in_files(request: Request, **reasons: str) -> list[str]:
    """Notices of options with no effect. Those for arrays have none, unless named classes' examples are arrays."""
    return request.unused_option_notices(
        **reasons, **(unused_on("") if request.guides.classes is None else {})
    )


@blaming_usage()
def checked_named_model(request: Request) -> ColorModel | None:
    """The model of the named classes, if there are any. A fault in them is one of usage."""
    return named_model(request, Journal())


def given_model(request: Request, model: ColorModel | PathLike, shared: bool = False) -> ColorModel:
    from segment.model.model_file import load_model

    if fixed := ["shared"] if shared else [name for name in request.chosen if name in DEFINE_CLASSES]:
        raise InvalidValue(f"a saved model already fixes the classes, so {fixed[0]} has no meaning beside it")
    return model if isinstance(model, ColorModel) else load_model(model)


def checked_measuring(request: Request, model: ColorModel | None) -> Request:
    """Refuse once what would fail for every file. A file of zones gets its absolute path, for the workers."""
    measuring = request.measuring
    if not measuring.is_asked and measuring.reference_area is None and measuring.reference is None:
        return request
    from segment.measure.kinds import kinds_read
    from segment.measure.measurer import check_measuring
    from segment.measure.zones import grid_of

    check_measuring(measuring)
    if model is not None:
        kinds_read(measuring, model.names)
    zones = measuring.zones
    if isinstance(zones, str | os.PathLike) and not grid_of(zones):
        if not os.path.exists(zones):  # noqa: PTH110  (Path.exists raises on a name that is too long)
            raise InvalidValue(f"zones is a file, a folder or a grid such as 4x6, and there is no {zones}")
        zones = absolute(zones)
    return replace(request, measuring=replace(measuring, zones=zones))
