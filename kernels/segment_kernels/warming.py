"""Filling the cache ahead of time with every kernel that colour images can need."""

import itertools
from collections.abc import Iterable
from importlib import import_module
from typing import Any

import numpy as np

import segment_kernels
from segment_kernels.compiler import KERNELS, Kernel

Variant = tuple[str, tuple[Any, ...]]  # This is a kernel's full name, and its lengths of ``Axes`` and dtypes.

_CHANNELS = (3, 2)  # Lab and RGB have three channels, and chroma has two.
_BYTE, _FLOAT = np.dtype(np.uint8), np.dtype(np.float32)
_DEEP = (np.dtype(np.uint16), _FLOAT)
# For kernels that vary by more than the channels: the usual values of each argument that varies.
_USUAL: dict[str, list[tuple[Any, ...]]] = {
    "choose_starts": [(*_CHANNELS, 16)],  # Spectral clustering embeds colours in 16 dimensions.
    "lloyd": [(*_CHANNELS, 16)],
    "gather_votes": [_CHANNELS, (2, 4)],
    "paint_rgb": [tuple(map(np.dtype, (np.uint8, np.int32, np.uint32)))],
    "deinterleave": [(1, 3), _DEEP],
    "narrow": [_DEEP],
}
_ALIKE = ("lay_out", "paint")  # Their two arrays are both of bytes, or both of floats.


# What a run with the defaults needs, the slowest to compile first.
FIRST_RUN: list[Variant] = [
    *((f"segment_kernels.{name}", (3,)) for name in ("robust_em.iterate_robustly", "classify.classify")),
    *((f"segment_kernels.{name}", (3,)) for name in ("lloyd.lloyd", "lloyd.choose_starts")),
    *((f"segment_kernels.{name}", ()) for name in ("keys.pack", "conversions.to_lab")),
    *((f"segment_kernels.cell_moments.{name}", (3,)) for name in ("add_points", "add_cells", "describe")),
    *(
        (f"segment_kernels.keys.{name}", ())
        for name in (
            "count",
            "mark_present",
            "list_present",
            "thin",
            "count_runs",
            "unpack",
            "sum_colors",
            "to_rgb",
        )
    ),
    *((f"segment_kernels.keys.{name}", (_BYTE, _BYTE)) for name in ("lay_out", "paint")),
    ("segment_kernels.keys.paint_rgb", (_BYTE,)),
    ("segment_kernels.classify.count_labels", ()),
]


def usual_variants() -> list[Variant]:
    """Every variant to compile. Kernels with the most arguments, which take longest, come first."""
    import pkgutil

    for module in pkgutil.iter_modules(segment_kernels.__path__, "segment_kernels."):
        import_module(module.name)
    return [
        (name, key)
        for name, kernel in sorted(KERNELS.items(), key=lambda entry: -len(entry[1].annotations))
        if name.startswith("segment_kernels.")
        for key in _usual_keys(kernel)
    ]


def _usual_keys(kernel: Kernel) -> Iterable[tuple[Any, ...]]:
    if (name := kernel.function.__name__) in _ALIKE:
        return [(_BYTE, _BYTE), (_FLOAT, _FLOAT)]
    return itertools.product(*_USUAL.get(name, [_CHANNELS] * len(kernel.varying)))


def warm(variant: Variant) -> None:
    _kernel(variant[0]).compiled(variant[1])


def is_warm(variant: Variant) -> bool:
    return _kernel(variant[0]).is_cached(variant[1])


def _kernel(name: str) -> Kernel:
    import_module(name.rpartition(".")[0])
    return KERNELS[name]
