"""The default fit with each of its remedies taken out in turn."""

from pathlib import Path
from unittest.mock import patch

from evaluation import robustness
from segment.mixture import rare, robust
from segment.model import fitting

WITHOUT = {
    "nothing": (robust, {"_USUAL_K": robust._USUAL_K}),
    "penalty": (robust, {"_PENALTY_VARIANCE": 0.0}),
    "power": (robust, {"_WEIGHT_POWER": 1.0}),
    "floor": (robust, {"_FLOOR_PER_ERROR": 0.0, "_BLUR_PER_ERROR": 0.0}),
    "round": (robust, {"_MOST_FAR_SHARE": 1.0}),
    "rare": (rare, {"_LEAST_SHARE": 1.0}),
    "blends": (robust, {"MOST_BLENDED": 0}),
    "fallback": (fitting, {"_COLLAPSED_SHARE": 0.0}),
}


def evaluate(data_folder: Path, split: str = "val") -> None:
    def column(part, name):
        module, constants = WITHOUT[name]
        with patch.multiple(module, **constants):
            return part({})

    robustness.print_table(robustness.parts(data_folder, split), WITHOUT, column)
