"""``segment run -o FILE``: one picture or video, to a file or a pipe, in place of an output folder."""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from PIL import Image

from segment.base.errors import SegmentError, UsageError, blaming_usage
from segment.base.settings import PathLike
from segment.color.spaces import rgb_of
from segment.io.atomic import naming_write_failures, refuse_if_open, replacing
from segment.io.encoding import JPEG_SIDE
from segment.io.seals import is_untouched_picture, is_untouched_video, sealed, video_seal
from segment.model.color_model import UNSURE_COLOR
from segment.model.segmentation import Segmentation
from segment.reports.outputs import OUTPUTS, FileContent, FileOutput, Finished, MapOutput, Output
from segment.reports.summary import Summary
from segment.run.batch import summaries_of
from segment.run.commands.segmenting import SegmentJob
from segment.run.inputs import find_inputs
from segment.run.scheduling import Schedule
from segment.run.task import Task
from segment.run.writers import Destination
from segment.video.clips import is_clip

_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}
_VIDEO = ".mp4"
_PALETTE_END = bytes(rgb_of(UNSURE_COLOR)) + bytes(3)  # the colours of the last two labels
_PICTURES = [kind for kind, output in OUTPUTS.items() if output.picture]
_VIDEOS = [kind for kind in _PICTURES if "frames" in OUTPUTS[kind].media]


@dataclass(frozen=True)
class _OneFile:
    """The destination: a file, or a function that writes to a pipe."""

    target: Path | Callable[[bytes], object]

    def claim(self, files: list[str]) -> None:
        """The job has checked the target already."""

    def write(self, relative: str, data: FileContent) -> None:
        assert isinstance(data, bytes)
        if isinstance(self.target, Path):
            with replacing(self.target) as path:
                path.write_bytes(data)
        else:
            with naming_write_failures("standard output"):
                self.target(data)

    @contextmanager
    def writing(self, relative: str) -> Iterator[Path]:
        assert isinstance(self.target, Path)
        with replacing(self.target) as path:
            yield path
            with path.open("ab") as video:
                video.write(video_seal(video.tell()))


@dataclass(frozen=True)
class PictureJob(SegmentJob):
    target: Path | Callable[[bytes], object] = Path()

    def produce(self, task: Task, destination: Destination | None) -> Summary:
        return super().produce(task, _OneFile(self.target))

    def outputs(self) -> dict[str, Output]:
        output = OUTPUTS[kind := self.kinds[0]]
        if self._suffix == _VIDEO:
            return {kind: output}
        return {kind: FileOutput(output.folder, partial(_encoded, output, _FORMATS[self._suffix]))}

    @property
    def _suffix(self) -> str:
        return self.target.suffix.lower() if isinstance(self.target, Path) else ".png"

    def run(self, inputs: Iterable[PathLike], schedule: Schedule, force: bool, options: Any) -> Summary:
        """Write the one file. It must not replace the input, or any file that ``options`` name."""
        images = find_inputs(inputs, self.request.guides.mask)
        with blaming_usage():
            self._check(len(images), is_clip(images[0].path), schedule)
        if isinstance(self.target, Path):
            _refuse_to_lose(self.target, [images[0].path, images[0].paired, options], force)
        (summary,) = summaries_of(replace(self, first_file=images[0].name), inputs, None, schedule)
        return summary

    def _check(self, images: int, is_video: bool, schedule: Schedule) -> None:
        if images > 1:
            raise UsageError(f"one file cannot hold the results of {images:,} images; give -o a folder")
        if self.shared or schedule.executor:
            raise UsageError("--shared and --scheduler need an output folder, not one file")
        if self.request.measuring.objects is not None or self.request.measuring.zones is not None:
            raise UsageError("the tables of --objects and --zones need an output folder, not one file")
        if is_video and (self._suffix != _VIDEO or len(self.kinds) != 1 or self.kinds[0] not in _VIDEOS):
            raise UsageError(f"the one file for a video is an .mp4, with --save {' or '.join(_VIDEOS)}")
        if not is_video and self._suffix not in _FORMATS:
            raise UsageError("the one file must be a .png or a .jpg; for a folder, end its name with /")
        if len(self.kinds) != 1 or self.kinds[0] not in _PICTURES:
            raise UsageError(f"one file holds one picture, so --save takes one of {', '.join(_PICTURES)}")
        if self.kinds == ("labels",) and self._suffix != ".png":
            raise UsageError("JPEG would change the labels; write them to a .png")


def _encoded(output: Output, format_name: str, finished: Finished[Segmentation]) -> bytes:
    if isinstance(output, MapOutput) and output.has_palette and format_name == "PNG":
        return finished.result.to_png()
    assert output.picture is not None
    image, buffer = Image.fromarray(output.picture(finished)), io.BytesIO()
    if format_name == "PNG":
        image.save(buffer, "PNG", compress_level=1)
    elif max(image.size) > JPEG_SIDE:
        raise SegmentError("the picture is too large for a JPEG file; write a .png")
    else:
        image.save(buffer, "JPEG", quality=90, subsampling=0)
    return sealed(buffer.getvalue())


def _refuse_to_lose(target: Path, needed: Any, force: bool) -> None:
    """A slip such as ``-o *.png`` must not cost a photograph."""
    if not os.path.lexists(target):
        return
    for source in (0, *_paths_in(needed)):  # 0 is standard input
        with suppress(OSError, ValueError):
            if os.path.samestat(os.stat(source), target.stat()):  # noqa: PTH116
                raise SegmentError(
                    f"{target} is read by this run, which would replace it; choose another name"
                )
    if target.exists() and not target.is_file():
        raise SegmentError(f"{target} is not a plain file; use -o - to write to a pipe")
    if not force and not _is_ours(target):
        raise SegmentError(
            f"{target} is not from an earlier run, or has been edited since; choose another name, or use --force"
        )
    refuse_if_open(target)


def _paths_in(value: Any) -> Iterator[PathLike]:
    if isinstance(value, str | os.PathLike):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _paths_in(item)


def _is_ours(path: Path) -> bool:
    """Whether the file is empty, or is as we wrote it."""
    with suppress(OSError, SyntaxError, ValueError):  # Pillow raises each of these for a damaged file
        if not path.stat().st_size:
            return True
        is_video = path.suffix.lower() == _VIDEO
        return is_untouched_video(path) if is_video else is_untouched_picture(path, _PALETTE_END)
    return False
