"""Fast colour segmentation with K-means and Gaussian mixtures.

Names are imported on first use, so that ``segment --help`` does not wait for NumPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from segment.api.in_memory import cut_out as cut_out
    from segment.api.in_memory import find_regions as find_regions
    from segment.api.in_memory import fit_model as fit_model
    from segment.api.in_memory import fit_points as fit_points
    from segment.api.in_memory import segment_image as segment_image
    from segment.api.on_files import fit_files as fit_files
    from segment.api.on_files import segment_files as segment_files
    from segment.api.on_frames import segment_frames as segment_frames
    from segment.base.errors import SegmentError as SegmentError
    from segment.check.point_check import Check as Check
    from segment.check.point_check import Estimate as Estimate
    from segment.io.images import read_image as read_image
    from segment.measure.objects import Objects as Objects
    from segment.measure.zones import Zones as Zones
    from segment.mixture.mixture import Mixture as Mixture
    from segment.model.color_model import ColorModel as ColorModel
    from segment.model.model_file import load_model as load_model
    from segment.model.scores import Score as Score
    from segment.model.segmentation import ColorClass as ColorClass
    from segment.model.segmentation import Segmentation as Segmentation
    from segment.regions.finding import Regions as Regions
    from segment.run.scheduling import Watcher as Watcher

_HOMES = {
    "Check": "check.point_check",
    "ColorClass": "model.segmentation",
    "ColorModel": "model.color_model",
    "Estimate": "check.point_check",
    "Mixture": "mixture.mixture",
    "Objects": "measure.objects",
    "Regions": "regions.finding",
    "Score": "model.scores",
    "SegmentError": "base.errors",
    "Segmentation": "model.segmentation",
    "Watcher": "run.scheduling",
    "Zones": "measure.zones",
    "cut_out": "api.in_memory",
    "find_regions": "api.in_memory",
    "fit_files": "api.on_files",
    "fit_model": "api.in_memory",
    "fit_points": "api.in_memory",
    "load_model": "model.model_file",
    "read_image": "io.images",
    "segment_files": "api.on_files",
    "segment_frames": "api.on_frames",
    "segment_image": "api.in_memory",
}
__all__ = list(_HOMES)


if not TYPE_CHECKING:  # so that type checkers report a misspelt name

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
