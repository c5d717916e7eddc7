"""What is known about one image's run, as plain data for the terminal, the tables and the reports."""

import hashlib
import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from segment.base.class_names import id_of
from segment.base.settings import Labelling
from segment.model.color_model import ColorModel
from segment.model.segmentation import Segmentation, tally
from segment.reports.text import percentage, stops
from segment_kernels.classify import UNCOUNTED, UNSURE

Medium = Literal["image", "tiles", "frames"]  # what a source's parts are

STAGES = {
    "startup": "start-up and compiling",
    "read": "read",
    "card": "colour card",
    "backdrop": "backdrop",
    "histogram": "histogram",
    "scribbles": "scribbles",
    "choosing k": "choosing k",
    "kmeans": "K-means",
    "em": "EM",
    "sampling": "sampling",
    "spectral": "spectral",
    "smoothing": "smoothing",
    "labelling": "labelling",
    "specks": "specks",
    "probabilities": "probabilities",
    "measuring": "measuring",
    "write": "write",
}


@dataclass
class Summary:
    """``classes`` has a dict for each class: id, name, color, pixels, share, status, and with units area and unit."""

    file: str
    error: str | None = None
    skipped: bool = False
    width: int = 0
    height: int = 0
    classes: list[dict[str, Any]] = field(default_factory=list)
    unfamiliar: float | None = None
    light: float | None = None
    model: str = ""
    iterations: dict[str, int] = field(default_factory=dict)
    timings: dict[str, float] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    measures: dict[str, Any] = field(default_factory=dict)  # the unit, and the totals of objects and zones
    details: dict[str, Any] = field(default_factory=dict)  # a video's frames, and what other commands found

    @property
    def megapixels(self) -> float:
        return self.width * self.height * int(self.details.get("frames", 1)) / 1e6

    @property
    def counts(self) -> dict[str, int]:
        """The number of objects of each kind that was measured."""
        return {kind["of"]: kind["count"] for kind in self.measures.get("objects", ())}

    @property
    def facts(self) -> str:
        """How well the model suits the image, in a few words."""
        frames = f"{self.details['frames']:,} frames, " if "frames" in self.details else ""
        light = f", {stops(self.light)}" if self.light else ""
        return f"{frames}{percentage(self.unfamiliar)} unfamiliar{light}"


def in_stage_order(timings: Mapping[str, float]) -> dict[str, float]:
    """The timings in the order in which the stages run."""
    return {stage: timings[stage] for stage in STAGES if stage in timings}


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def model_id(model: ColorModel) -> str:
    """A short name that two models share only if their classes mean the same."""
    # The letter keeps spreadsheets from reading it as a number.
    reading = *(model.value_range or ()), *model.reading.items()
    return "m" + digest([model.space, model.class_documents(), *reading])[:8]


def excluded_ids(model: ColorModel, wanted: Collection[str]) -> set[int]:
    """The ids of the classes that are given by name or by id."""
    return {id_of(name, model.names, "to exclude") for name in wanted}


def class_entries(
    model: ColorModel, counts: NDArray[np.int64], exclude: Collection[str], labelling: Labelling
) -> list[dict[str, Any]]:
    """Each class, and the unsure pixels if there can be any, with its share of those that are not excluded."""
    excluded = excluded_ids(model, exclude)
    total = int(counts[:UNCOUNTED].sum()) - sum(int(counts[label]) for label in excluded)
    rows = []
    for found in tally(model, counts):
        if found.id != UNSURE or labelling.min_confidence or labelling.reject_unfamiliar:
            is_excluded = found.id in excluded
            share = None if is_excluded or not total else found.pixels / total
            rows.append({**vars(found), "share": share, "status": "excluded" if is_excluded else "ok"})
    return rows


def summary_of(
    name: str,
    shape: tuple[int, int],
    result: Segmentation,
    counts: NDArray[np.int64],
    unfamiliar: int,
    labelling: Labelling,
    exclude: Collection[str] = (),
) -> Summary:
    """From the pixels with each label and the unfamiliar ones: ``result`` may be of a reduced copy.

    The timings go on following the result's.
    """
    return Summary(
        name,
        width=shape[1],
        height=shape[0],
        classes=class_entries(result.model, counts, exclude, labelling),
        unfamiliar=unfamiliar / int(counts[:UNCOUNTED].sum()),
        light=result.light and round(result.light, 2) + 0.0,  # the sum turns -0.0 into 0.0
        timings=result.timings,
        notices=result.notices,
    )


def report_of(
    summary: Summary, model: ColorModel, applied: Collection[str], options: Mapping[str, Any]
) -> dict[str, Any]:
    """The content of an image's report file."""
    mixture, seconds = model.mixture, sum(summary.timings.values()) - summary.timings.get("startup", 0.0)
    return {
        "format": 1,
        "file": summary.file,
        "width": summary.width,
        "height": summary.height,
        "options": dict(options),
        "applied": list(applied),
        "notices": summary.notices,
        "classes": summary.classes,
        "measures": summary.measures,
        "unfamiliar": summary.unfamiliar,
        "light": summary.light,
        "convergence": {"converged": mixture.converged, **mixture.details, "history": mixture.history},
        "model": {
            "id": summary.model,
            "space": model.space,
            "settings": model.settings,
            "classes": model.class_documents(),
        },
        "timings": in_stage_order(summary.timings),
        "megapixels_per_second": summary.megapixels / seconds,
    }
