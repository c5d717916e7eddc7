"""Checking what a batch is asked to do, before any file is touched."""

from dataclasses import replace
from typing import Any

from segment.batch.inputs import PathLike
from segment.color.spaces import parse_colors
from segment.context import Context
from segment.errors import SegmentError, blaming_usage
from segment.examples import model_from_classes
from segment.model import ColorModel
from segment.model_file import load_model
from segment.models.methods import with_start_count
from segment.options import RULES, Options, Scope, checked_options


@blaming_usage()
def model_and_options(
    model: ColorModel | PathLike | None, shared: bool, given: dict[str, Any], *scopes: Scope
) -> tuple[ColorModel | None, Options]:
    """The model if it is known beforehand, from a file or from named classes, and the options that remain."""
    options = checked_options(with_start_count(given, given.get("k")), *scopes)
    if model is not None:
        fitting = [
            name
            for name, value in given.items()
            if value is not None and RULES[name].scope in ("points", "fit")
        ]
        for name in ["shared"] if shared else fitting:
            raise SegmentError(f"a saved model already fixes the classes, so {name} has no meaning beside it")
        model = model if isinstance(model, ColorModel) else load_model(model)
    elif options.classes is not None:
        model = model_from_classes(Context(options))
    if model is not None:
        options = replace(options, space=model.space, classes=None)
    # A misspelt colour is refused once, not for every file. How many bands there are, only the files can tell.
    for colors in (options.ignore, None if isinstance(options.init, str) else options.init):
        if colors is not None and options.space != "bands":
            parse_colors(colors, options.space)
    return model, options
