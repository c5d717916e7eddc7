"""Choosing the source for an input."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from segment.io.images import open_tiled
from segment.run.sources.source import Source, WholeImage
from segment.run.task import Task
from segment.video.clips import is_clip, open_clip


@contextmanager
def open_source(task: Task, stream_pixels: int | None) -> Iterator[Source]:
    """A TIFF of at least ``stream_pixels`` is streamed; with None, none is."""
    path, reading, tiled = task.image.path, task.request.reading, None
    with ExitStack() as stack:
        if path and is_clip(path):
            from segment.run.sources.frames import VideoFile

            yield VideoFile(task, stack.enter_context(open_clip(path, reading.max_pixels)))
            return
        if path and stream_pixels is not None:
            with task.journal.timed("read"):
                tiled = open_tiled(path, bands=reading.as_stored, min_pixels=stream_pixels)
        if tiled:
            from segment.run.sources.streaming import StreamedImage

            yield StreamedImage(task, stack.enter_context(tiled), stack)
        else:
            yield WholeImage(task)
