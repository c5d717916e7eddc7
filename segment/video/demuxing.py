"""The packets of a video file, and what FFmpeg can tell of those that are missing."""

import math
import os
from collections.abc import Iterator
from contextlib import ExitStack
from types import SimpleNamespace
from typing import IO, Any

import av

from segment.base.errors import SegmentError
from segment.video.ffmpeg_log import SHORT_PACKET, complaints_of

# Only containers that hold their own frames: FFmpeg would follow a playlist to other files, or to the network.
_FORMATS = {
    "mov": "MP4",
    "avi": "AVI",
    "matroska": "Matroska",
    "mpeg": "MPEG",
    "mpegts": "MPEG",
    "mpegvideo": "MPEG",
    "asf": "WMV",
    "flv": "FLV",
    "ogg": "Ogg",
    "yuv4mpegpipe": "Y4M",
}
_NO_FRAMES = "the video is truncated or damaged, and its index is lost; it stops before frame 0"
_UNCOUNTED_AVI = 1 << 30  # the count of frames in a file that was written to a pipe
_USUAL_RATE = 25.0  # if the clip states none
# A stated length may include so many seconds. Less would notice smaller cuts, but also flag whole files.
_CODEC_DELAY = 0.1
_TRANSPORT_RECORDS = 188, 192, 204  # A transport stream has records of one of these sizes, in bytes.
_LONGEST_OGG_PAGE, _LAST_OGG_PAGE = 65_307, 4  # These are a size in bytes, and a flag in a page's header.
# Before version 19, PyAV refuses a file whose title is not UTF-8, unless it is told otherwise.
_ANY_TITLE: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}


def _opened(file: IO[bytes], *methods: str) -> Any:
    """FFmpeg gets only these methods of the file. In a name it would look for a protocol or a pattern."""
    file.seek(0)
    # With sortdts an AVI is read by its index. Otherwise its frames are counted, and those after a loss are early.
    options = {"format_whitelist": ",".join(_FORMATS), "protocol_whitelist": "none", "fflags": "+sortdts"}
    reader = SimpleNamespace(**{name: getattr(file, name) for name in methods})
    return av.open(reader, "r", container_options=options, **_ANY_TITLE)


class _Records:
    """A WMV file consists of records of one size, and FFmpeg passes over blank ones in silence."""

    def __init__(self) -> None:
        self._size = self._start = self._end = 0

    def are_skipped_before(self, packet: Any) -> bool:
        if packet.pos is None:
            return False
        self._size = math.gcd(self._size, packet.pos - (self._start or packet.pos))
        has_skipped = self._end > 0 and packet.pos - self._end > 2 * self._size
        self._start, self._end = packet.pos, max(self._end, packet.pos + packet.size)
        return bool(has_skipped)


class Demuxer:
    """An open file's main video ``stream``. ``seconds`` is the length that it claims, or 0."""

    def __init__(self, file: IO[bytes], stack: ExitStack) -> None:
        try:
            with complaints_of(_FORMATS) as complaints:
                self._container = container = stack.enter_context(_opened(file, "read", "seek", "tell"))
        except av.FFmpegError as error:
            names = ", ".join(dict.fromkeys(_FORMATS.values()))
            unknown = f"it is not a video in a supported format ({names}), or its start is damaged"
            raise SegmentError(_NO_FRAMES if complaints else unknown) from error
        self.stream = stream = container.streams.best("video")
        if (complaints or not container.streams) and (stream is None or stream.codec_context is None):
            raise SegmentError(_NO_FRAMES)
        if stream is None or stream.disposition & av.stream.Disposition.attached_pic:
            raise SegmentError("it is not a video: it holds no moving pictures")
        if stream.codec_context is None:
            raise SegmentError("the video's codec is not supported")
        self._file, self.format = file, container.format.name.split(",")[0]
        self.rate = float(stream.average_rate or stream.guessed_rate or _USUAL_RATE)
        ticks = stream.frames % _UNCOUNTED_AVI if self.format == "avi" else stream.duration
        self.seconds = float(
            (container.duration or 0) / av.time_base if ticks is None else ticks * stream.time_base
        )
        # Opening reads ahead, so the damage may lie anywhere. Of an MP4 it reads the index, where faults are harmless.
        self.has_complained = bool(complaints) and self.format != "mov"
        self.is_cut = False

    def packets(self) -> Iterator[Any]:
        """The stream's packets, and None wherever data is damaged. Afterwards ``is_cut`` is set."""
        packets, count, last, is_intact = self._container.demux(), 0, None, True
        starts: dict[int, float] = {}  # of each stream's latest packet, in seconds
        reached, records = 0.0, _Records()
        while True:
            try:
                with complaints_of(_FORMATS) as complaints:
                    packet = next(packets, None)
            except (av.FFmpegError, OSError):  # a damaged index may ask for an impossible place
                self.is_cut = True
                return
            if packet is None:
                break
            if self.format == "mpeg" and any(text.startswith(SHORT_PACKET) for text in complaints):
                self.is_cut = True
            if self.format == "asf" and records.are_skipped_before(packet):
                yield None
            if is_damaged := bool(complaints or packet.is_corrupt):
                is_intact = False
                yield None
            if packet.size and packet.stream.index == self.stream.index:
                count, last, is_intact = count + 1, packet, not is_damaged
                # A transport stream also flags the whole packet before a join, so there the decoder judges.
                if not packet.is_corrupt or self.format == "mpegts":
                    yield packet
            if (ticks := packet.dts if packet.pts is None else packet.pts) is not None:
                start, index = float(ticks * packet.time_base), packet.stream.index
                length = (packet.duration or 0) * packet.time_base or start - starts.get(index, start)
                starts[index], reached = start, max(reached, start + float(length))
        self.is_cut |= not is_intact or last is None or self._ends_early(count, last, reached)

    def _ends_early(self, count: int, last: Any, reached: float) -> bool:
        """After ``count`` packets of video, of which ``last`` is the last, and ``reached`` seconds of any stream."""
        size, leeway = self._file.seek(0, os.SEEK_END), 1.5 / self.rate
        self._file.seek(max(0, size - _LONGEST_OGG_PAGE))
        tail = self._file.read()
        match self.format:
            case "mov":
                return count < sum(entry.size > 0 for entry in self.stream.index_entries)
            case "avi":
                return float((last.dts + 1) * last.time_base) + leeway < self.seconds
            case "matroska":
                return self.has_complained and reached + leeway < self.seconds
            case "asf" | "flv":
                # FFmpeg drops a length that does not fit the file's size, unless it cannot seek to learn that.
                with _opened(self._file, "read") as container:
                    return bool(reached + leeway + _CODEC_DELAY < (container.duration or 0) / av.time_base)
            # The rest state no length, and FFmpeg passes over half a record in silence.
            case "mpegts":
                return all(size % record for record in _TRANSPORT_RECORDS) or not any(tail[-188:])
            case "yuv4mpegpipe":
                return bool(last.pos + last.size < size - len(b"FRAME\n"))
            case "ogg":
                page = tail[tail.rfind(b"OggS\0") :].ljust(27, b"\0")
                body = 27 + page[26]  # after the header and its table of lengths
                return not page[5] & _LAST_OGG_PAGE or len(page) < body + sum(page[27:body])
        return False
