"""Fast colour segmentation with K-means and Gaussian mixtures.

Names are imported on first use, so that ``segment --help`` does not wait for Numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from segment.api import fit_model as fit_model
    from segment.api import segment_image as segment_image
    from segment.batch.pooling import fit_files as fit_files
    from segment.batch.running import segment_files as segment_files
    from segment.batch.scheduling import Watcher as Watcher
    from segment.cutout import cut_out as cut_out
    from segment.errors import SegmentError as SegmentError
    from segment.io.images import read_image as read_image
    from segment.model import ColorModel as ColorModel
    from segment.model_file import load_model as load_model
    from segment.models.methods import fit_points as fit_points
    from segment.models.mixture import Mixture as Mixture
    from segment.regions import Regions as Regions
    from segment.regions import find_regions as find_regions
    from segment.result import ColorClass as ColorClass
    from segment.result import Segmentation as Segmentation

_HOMES = {
    "ColorModel": "model",
    "Mixture": "models.mixture",
    "SegmentError": "errors",
    "Segmentation": "result",
    "ColorClass": "result",
    "Regions": "regions",
    "Watcher": "batch.scheduling",
    "cut_out": "cutout",
    "find_regions": "regions",
    "fit_files": "batch.pooling",
    "segment_files": "batch.running",
    "fit_model": "api",
    "fit_points": "models.methods",
    "load_model": "model_file",
    "read_image": "io.images",
    "segment_image": "api",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
