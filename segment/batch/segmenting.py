"""The job of ``segment run`` for one file: fit or apply a model, and write the files asked for."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from segment.api import fit_pixels
from segment.batch.inputs import Input
from segment.batch.jobs import Job, described
from segment.batch.kinds import STREAM_PIXELS
from segment.batch.outputs import Outputs
from segment.batch.scheduling import Watcher
from segment.batch.streaming import Stream, open_stream
from segment.color.points import Bytes
from segment.color.sources import load_pixels
from segment.context import Context, timed
from segment.fitting import fit_histogram
from segment.model import ColorModel, apply_model, require_counted
from segment.model_file import readable_json
from segment.options import RULES
from segment.reports.encoding import jpeg, palette_png, plain_png
from segment.reports.gallery import thumbnail
from segment.reports.layers import Layer, layer_groups, layers_for
from segment.reports.summary import Summary, model_id, report_of, summary_of
from segment.result import Segmentation, palette_of
from segment_kernels.classify import interleave

_OTHER_FILES = {
    "overlay": "overlay/{}.jpg",
    "raw": "raw/{}.npy",
    "thumbnail": "thumbnails/{}.jpg",
    "overview": "overview/{}.png",
    "report": "reports/{}.json",
}


@dataclass(frozen=True)
class SegmentJob(Job):
    command = "run"
    save: tuple[str, ...] = ()
    model: ColorModel | None = None
    model_id: str = ""
    exclude: tuple[str, ...] = ()
    stream_pixels: int = STREAM_PIXELS
    # Seconds before the run, by the file that bears them.
    startup: dict[str, float] = field(default_factory=dict)

    @property
    def kinds(self) -> tuple[str, ...]:
        return self.save

    def settings(self) -> Any:
        return [self.model_id, self.exclude, self.stream_pixels]

    def produce(
        self, image: Input, context: Context, outputs: Outputs | None, watcher: Watcher | None
    ) -> Summary:
        if image.name in self.startup:
            context.timings["startup"] = self.startup[image.name]
        with open_stream(image, context, self.stream_pixels, watcher) as stream:
            if stream is None:
                result, summary = self._in_memory(image, context, outputs)
            else:
                result, summary = self._streamed(image, stream, context, outputs)
        summary.model = self.model_id or model_id(result.model)
        if self.model is None:
            summary.iterations = result.model.mixture.details.get("iterations", {})
        if outputs is not None:
            self._write_descriptions(result, summary, context, outputs)
        return summary

    def _in_memory(
        self, image: Input, context: Context, outputs: Outputs | None
    ) -> tuple[Segmentation, Summary]:
        pixels = load_pixels(image.path, context)
        result = require_counted(apply_model(self.model or fit_pixels(pixels, context), pixels, context))
        with timed(context.timings, "labelling"):
            found = result.model, result.counts, result.unfamiliar_pixels
            summary = summary_of(image.name, pixels.shape, *found, context, self.exclude)
        if outputs is None:
            return result, summary
        layers, palette = self._claim(image, result.model, outputs, ".png"), palette_of(result.model)

        def write_layer(job: tuple[Layer, Callable[[], Bytes]]) -> None:
            layer, values = job
            data = palette_png(values(), palette) if layer.kind == "segmented" else plain_png(values())
            outputs.write(layer.path(image.name, ".png"), data)

        with timed(context.timings, "write"):
            for group in layer_groups(result, layers, context.workers):
                context.workers.map(write_layer, group)
            paths = self._other_paths(image.name)
            if "overlay" in paths:
                outputs.write(paths["overlay"], jpeg(_overlay(result, context)))
            if "raw" in paths:
                _write_raw(result, outputs, paths["raw"])
        return result, summary

    def _streamed(
        self, image: Input, stream: Stream, context: Context, outputs: Outputs | None
    ) -> tuple[Segmentation, Summary]:
        stream.refuse(kind for kind in ("overlay", "raw") if kind in self.save)
        model, histogram = self.model, None
        if model is None:
            histogram = stream.histogram(passes=2)
            model = fit_histogram(histogram, context)
        layers = [] if outputs is None else self._claim(image, model, outputs, ".tif")
        shown = "overview" in self.save or "thumbnail" in self.save
        counts, unfamiliar, reduced = stream.label(model, histogram, layers, outputs, shown)
        return reduced, summary_of(image.name, stream.shape, model, counts, unfamiliar, context, self.exclude)

    def _other_paths(self, name: str) -> dict[str, str]:
        """The files to save that are not layers, by kind."""
        return {kind: pattern.format(name) for kind, pattern in _OTHER_FILES.items() if kind in self.save}

    def _claim(self, image: Input, model: ColorModel, outputs: Outputs, suffix: str) -> list[Layer]:
        layers = layers_for(self.save, len(model.names))
        others = self._other_paths(image.name).values()
        outputs.claim([*(layer.path(image.name, suffix) for layer in layers), *others])
        return layers

    def _write_descriptions(
        self, result: Segmentation, summary: Summary, context: Context, outputs: Outputs
    ) -> None:
        paths = self._other_paths(summary.file)
        with timed(context.timings, "write"):
            if "thumbnail" in paths:
                outputs.write(paths["thumbnail"], jpeg(thumbnail(result), quality=80))
            if "overview" in paths:
                from segment.reports.overview import overview

                outputs.write(paths["overview"], plain_png(overview(result, summary)))
        if "report" in paths:
            unused = ("regions", "points", "fit") if self.model else ("regions",)
            options = {
                name: value
                for name, value in described(context.options).items()
                if RULES[name].scope not in unused
            }
            options["exclude_class"] = self.exclude
            report = report_of(summary, result.model, result.evidence.pixels.applied, options)
            outputs.write(paths["report"], readable_json(report).encode(errors="backslashreplace"))


def _overlay(result: Segmentation, context: Context) -> Bytes:
    """The photograph and the class colours, half and half."""
    photo, colors = result.evidence.pixels.rgb(context.workers), result.render()
    photo >>= 1
    photo += colors >> 1
    return photo


def _write_raw(result: Segmentation, outputs: Outputs, relative: str) -> None:
    """The probabilities as a .npy file, a chunk at a time: all at once they can outgrow the memory."""
    evidence = result.evidence
    header = {
        "descr": np.dtype(np.float32).str,
        "fortran_order": False,
        "shape": (*result.labels.shape, evidence.classes),
    }
    with outputs.writing(relative) as path, path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for span in evidence.chunks():
            rows = np.empty((span.stop - span.start, evidence.classes), np.float32)
            interleave(evidence.probabilities(span), rows)
            file.write(rows.data)
