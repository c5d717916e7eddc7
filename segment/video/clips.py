"""Video files, a frame at a time, through the FFmpeg inside OpenCV."""

import math
import os
import re
import struct
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from segment.base.errors import SegmentError
from segment.base.limits import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from segment.base.planes import Bytes
from segment.base.settings import PathLike
from segment.io.formats import identify
from segment.io.refusals import check_size, is_utf8, naming_failures
from segment.io.samples import Picture

# Only containers that hold their own frames: FFmpeg would follow a playlist to other files, or to the network.
_SIGNATURES = {
    "MP4": rb"....(ftyp|moov|mdat|wide|free|skip)",
    "AVI": rb"RIFF....AVI ",
    "Matroska": rb"\x1a\x45\xdf\xa3",
    "MPEG": rb"\x00\x00\x01[\xba\xb3]|(G.{187}){3}|(....G.{187}){3}",
    "WMV": rb"\x30\x26\xb2\x75",
    "FLV": rb"FLV\x01",
    "Ogg": rb"OggS",
    "Y4M": rb"YUV4MPEG2 ",
}
_SIGNATURE_BYTES = 576
_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
_UNWRITTEN_TAIL = 4096  # zeros, where a download had set the room aside
_MOST_LOST_FRAMES = 100  # in a row; after more, the clip has ended
_USUAL_RATE = 25.0  # if the clip states none
_FFMPEG_QUIET = "-8"


class ClipCutShort(SegmentError):
    """The clip ended early. The frames before that are good."""


def is_clip(path: PathLike) -> bool:
    """By its name or, if that says nothing, by its content."""
    suffix = Path(path).suffix.lower()
    if suffix in IMAGE_SUFFIXES or suffix in VIDEO_SUFFIXES:
        return suffix in VIDEO_SUFFIXES
    try:
        if not Path(path).is_file():  # looking into a pipe would use it up
            return False
        with Path(path).open("rb") as file:
            return _container(file) is not None
    except OSError:
        return False


def _container(file: IO[bytes]) -> str | None:
    start = b"" if identify(file) else file.read(_SIGNATURE_BYTES)
    return next((name for name, pattern in _SIGNATURES.items() if re.match(pattern, start, re.DOTALL)), None)


def _is_cut(file: IO[bytes], container: str) -> bool:
    """Whether the file is shorter than it says. A count of frames cannot tell: many are estimates."""
    size = file.seek(0, os.SEEK_END)

    def read(place: int, length: int) -> bytes:
        file.seek(max(place, 0))
        return file.read(length).ljust(length, b"\0")

    end = 0
    if container == "Matroska":
        head = read(0, _SIGNATURE_BYTES).partition(_MATROSKA_SEGMENT)[2] or b"\xff"
        width = 9 - head[0].bit_length()
        unknown = (1 << 7 * width) - 1
        length = int.from_bytes(head[:width]) & unknown
        end = 0 if length == unknown else length
    while container == "AVI" and read(end, 4) == b"RIFF":
        end += 8 + struct.unpack("<I", read(end + 4, 4))[0]
    while container == "MP4" and end < size:
        length, kind, long_length = struct.unpack(">I4sQ", read(end, 16))
        length = long_length if length == 1 else length
        if length < 8 or not kind.isalnum():  # it runs to the end, or a camera added something of its own
            break
        end += length
    return end > size or (container != "Y4M" and not any(read(size - _UNWRITTEN_TAIL, _UNWRITTEN_TAIL)))


@contextmanager
def _quiet_opencv() -> Iterator[Any]:
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", _FFMPEG_QUIET)
    import cv2

    log = getattr(cv2.utils, "logging", cv2)
    level = log.setLogLevel(0)
    try:
        yield cv2
    finally:
        log.setLogLevel(level)


class Clip:
    """An open video. ``count`` is the number of frames that it claims, or 0."""

    def __init__(self, path: PathLike, max_pixels: int, stack: ExitStack) -> None:
        with naming_failures(path), _quiet_opencv() as cv2:
            file = stack.enter_context(Path(path).open("rb"))  # noqa: SIM115
            if (container := _container(file)) is None:
                raise SegmentError(f"it is not a video in a supported format ({', '.join(_SIGNATURES)})")
            self._is_cut = _is_cut(file, container)
            file.seek(0)
            # Given a name, FFmpeg would look in it for a protocol or a pattern.
            self._capture = capture = cv2.VideoCapture(file, cv2.CAP_FFMPEG, [])
            stack.callback(capture.release)
            if not capture.isOpened():
                cause = (
                    "truncated, and its index is lost"
                    if self._is_cut
                    else "damaged or of an unsupported kind"
                )
                raise SegmentError(f"the video is {cause}; it stops before frame 0")
            capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
            sides = (int(capture.get(side)) for side in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT))
            check_size(next(sides), next(sides), max_pixels)
            rate = capture.get(cv2.CAP_PROP_FPS)
            self.rate: float = rate if 0 < rate < math.inf else _USUAL_RATE
            self.count = max(0, int(capture.get(cv2.CAP_PROP_FRAME_COUNT)))
            self._clock = cv2.CAP_PROP_POS_MSEC

    def frames(self) -> Iterator[tuple[float, Picture | None]]:
        """Each frame's time in seconds, and its upright RGB pixels, or None if they cannot be decoded."""
        done, lost, seconds = 0, 0, -1 / self.rate
        while lost <= _MOST_LOST_FRAMES:
            if (frame := self._capture.read()[1]) is None:
                lost += 1
                continue
            for _ in range(lost):
                yield (seconds := seconds + 1 / self.rate), None
            stated = self._capture.get(self._clock) / 1000
            seconds = stated if stated > seconds and stated >= 0 else seconds + 1 / self.rate
            yield seconds, Picture(frame[..., ::-1])
            done, lost = done + lost + 1, 0
        if not done or (self._is_cut and done != self.count):
            claimed = f" of {self.count:,}" if self.count > done else ""
            raise ClipCutShort(
                f"the video is truncated or damaged: it stopped at frame {done:,}{claimed}, "
                f"after {seconds + 1 / self.rate:.2f} s"
            )


@contextmanager
def open_clip(path: PathLike, max_pixels: int) -> Iterator[Clip]:
    with ExitStack() as stack:
        yield Clip(path, max_pixels, stack)


@contextmanager
def writing_clip(path: Path, rate: float, shape: tuple[int, ...]) -> Iterator[Callable[[Bytes], None]]:
    """A function that adds an RGB frame to an MP4 file. An odd side gains a copy of its last line."""
    height, width = (side + side % 2 for side in shape)
    named = path.absolute().with_name(f"{path.name}.mp4")  # OpenCV goes by the name
    if not is_utf8(named):
        raise SegmentError("a video can only be written in a folder whose name is valid UTF-8")
    with _quiet_opencv() as cv2:
        writer = cv2.VideoWriter(
            str(named), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"mp4v"), rate, (width, height)
        )

    def add(frame: Bytes) -> None:
        frame = cv2.cvtColor(frame, cv2.COLOR_RGB2BGR)
        if frame.shape[:2] != (height, width):
            frame = cv2.copyMakeBorder(frame, 0, shape[0] % 2, 0, shape[1] % 2, cv2.BORDER_REPLICATE)
        writer.write(frame)

    try:
        if not writer.isOpened():
            raise SegmentError(
                f"cannot write a video of {width} x {height} pixels at {rate:g} frames a second"
            )
        yield add
        writer.release()
        try:  # OpenCV does not report a write that failed
            with open_clip(named, height * width):
                pass
        except SegmentError as error:
            raise SegmentError("the video could not be written whole; the disk may be full") from error
        named.replace(path)
    finally:
        writer.release()
        named.unlink(missing_ok=True)
