"""The pictures of the points to check. They are made ahead, because the points hop from image to image."""

import threading
from base64 import b64encode
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import cv2

from segment.base.journal import Journal
from segment.base.planes import Bytes
from segment.base.request import Request
from segment.base.settings import STREAM_PIXELS
from segment.base.workers import ONE_THREAD
from segment.check.design import Design
from segment.io.encoding import jpeg, plain_png
from segment.io.samples import Window
from segment.run.commands.check import Subject
from segment.run.sources.loading import load_pixels
from segment.run.sources.opening import open_source
from segment.run.sources.source import Source
from segment.run.sources.streaming import StreamedImage
from segment.run.task import Task

_AHEAD = 30  # points whose images are read before they are asked for
_KEPT = 250  # points either way whose pictures are cut from an image that is read anyway, and stay in memory
_CLOSE_SIDE, _LEAST_WIDE_SIDE, _MOST_WIDE_SIDE = 128, 400, 2000  # in the image's pixels
_SHOWN_SIDE = 720  # of the surroundings; more is sharper, but slower to send

CloseUp = dict[str, Any]


class CloseUps:
    def __init__(self, subject: Subject, design: Design) -> None:
        # What is not counted still helps the eye.
        reading = replace(
            subject.request.reading, ignore=None, drop_background=False, card=False, card_patch=None
        )
        self._images, self._request, self._design = subject.images, Request(reading=reading), design
        self._made: dict[int, Future[dict[int, CloseUp]]] = {}
        self._threads, self._lock = ThreadPoolExecutor(2), threading.Lock()

    def of(self, point: int) -> CloseUp:
        future = self.prepare(point)
        if future.exception():
            self._made.pop(point, None)  # the file may come back
        return future.result()[point]

    def prepare(self, point: int) -> Future[dict[int, CloseUp]]:
        images = self._design.image.tolist()
        with self._lock:
            made = self._made = {near: kept for near, kept in self._made.items() if abs(near - point) < _KEPT}
            near = range(max(0, point - _AHEAD), min(point + _KEPT, len(images)))
            for wanted in range(point, min(point + _AHEAD, len(images))):
                if wanted not in made:
                    points = [each for each in near if images[each] == images[wanted] and each not in made]
                    made |= dict.fromkeys(points, self._threads.submit(self._cut, images[wanted], points))
            return made[point]

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _cut(self, image: int, points: list[int]) -> dict[int, CloseUp]:
        with open_source(Task(self._images[image], self._request, ONE_THREAD), STREAM_PIXELS) as source:
            read, y, x = _window_reader(source), self._design.y.tolist(), self._design.x.tolist()
            return {point: _close_up(read, source.shape, y[point], x[point]) for point in points}


def _window_reader(source: Source) -> Callable[[Window], Bytes]:
    if isinstance(source, StreamedImage):
        tiled, reading = source.tiled, source.request.reading
        return lambda window: load_pixels(tiled.read(window), reading, ONE_THREAD, Journal()).rgb(ONE_THREAD)
    whole = source.pixels().rgb(ONE_THREAD)
    return lambda window: whole[window[0] :, window[1] :][: window[2], : window[3]]


def _close_up(read: Callable[[Window], Bytes], shape: tuple[int, int], y: int, x: int) -> CloseUp:
    """The surroundings, reduced; and over them the nearest pixels as they are. Boxes are x, y, width and height."""
    wide_side = min(max(max(shape) // 3, _LEAST_WIDE_SIDE), _MOST_WIDE_SIDE)
    wide, close = (_window_round(y, x, side, shape) for side in (wide_side, _CLOSE_SIDE))
    rgb = read(wide)
    nearest = rgb[close[0] - wide[0] :, close[1] - wide[1] :][: close[2], : close[3]]
    if (scale := _SHOWN_SIDE / max(wide[2:])) < 1:
        size = [max(1, round(side * scale)) for side in (wide[3], wide[2])]
        rgb = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA).astype("uint8", copy=False)
    pictures = (wide, "jpeg", jpeg(rgb.copy())), (close, "png", plain_png(nearest.copy()))
    return {
        "size": shape[::-1],
        "at": [x, y],
        "pictures": [
            {
                "box": [left, top, width, height],
                "address": f"data:image/{kind};base64,{b64encode(data).decode()}",
            }
            for (top, left, height, width), kind, data in pictures
        ],
    }


def _window_round(y: int, x: int, side: int, shape: tuple[int, int]) -> Window:
    height, width = (min(side, whole) for whole in shape)
    return (
        min(max(y - side // 2, 0), shape[0] - height),
        min(max(x - side // 2, 0), shape[1] - width),
        height,
        width,
    )
