"""The frames of a video file at their true times, and an account of those that are lost."""

import math
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from typing import Any

import av

from segment.base.workers import ONE_THREAD, Workers
from segment.io.refusals import check_size
from segment.io.samples import Picture
from segment.video import losses
from segment.video.demuxing import Demuxer
from segment.video.frame_pictures import FrameConverter

_MOST_THREADS = 16  # FFmpeg's own limit; each thread holds frames
_REORDERING = 1.0  # seconds by which a gap in the times may trail the damage that caused it
_LOOKAHEAD = 4  # frames; more would hold more memory, and cover longer runs of B-frames
_LONGEST_LOSS = 100_000  # frames; a longer gap is a damaged time stamp


class Clip:
    """An open video. ``rate`` is its mean rate, and ``count`` the number of frames that it claims, or 0."""

    def __init__(self, path: Path, max_pixels: int, stack: ExitStack) -> None:
        self._demuxer = demuxer = Demuxer(stack.enter_context(path.open("rb")), stack)
        self._codec, self._path, self._max_pixels = demuxer.stream.codec_context, path, max_pixels
        check_size(self._codec.width or 1, self._codec.height or 1, max_pixels)
        self.rate, self.count = demuxer.rate, round(demuxer.seconds * demuxer.rate)
        # Until this time stamp, a gap means lost frames. Elsewhere it means that the rate varies.
        self._damaged_until = math.inf if demuxer.has_complained else -math.inf
        self._last_stamp = -math.inf  # of the packet that will be shown last, among those read
        stack.callback(self._codec.flush_buffers)  # frees its frames, and leaves its threads idle

    def frames(
        self, bands: bool = False, workers: Workers = ONE_THREAD
    ) -> Iterator[tuple[float, Picture | None]]:
        """Each frame's time in seconds, and its picture, or None if it is lost. It can be called only once."""
        converter = self._start(bands, workers)
        gaps, done, good = [], 0, -1 / self.rate
        lost: list[float] = []  # the times of the frames since the last good one
        for seconds, frame in self._timed(self._demuxer.packets()):
            if frame is None:
                lost.append(seconds)
                continue
            if lost:
                gaps.append(losses.gap(done, lost))
            yield from ((time, None) for time in lost)
            yield seconds, converter.picture(frame)
            done, good, lost = done + len(lost) + 1, seconds, []
        is_cut = lost or self._demuxer.is_cut or not done
        if gaps or is_cut:
            end = losses.early_end(done, self.count, good + 1 / self.rate) if is_cut else None
            raise losses.loss_error(gaps, end)

    def spread(self, count: int, bands: bool, workers: Workers) -> Iterator[tuple[float, Picture]]:
        """About so many good frames from all through the clip, which is opened again for them."""
        with ExitStack() as stack:
            again = Clip(self._path, self._max_pixels, stack)
            converter, packets = again._start(bands, workers), again._demuxer.packets()
            # An MP4 lists its keyframes. If there are enough, nothing else need be decoded.
            keyframes = sum(entry.is_keyframe for entry in self._demuxer.stream.index_entries)
            if self._demuxer.format == "mov" and 2 * keyframes >= count:
                packets = (packet for packet in packets if packet is not None and packet.is_keyframe)
            due = 0.0
            for seconds, frame in again._timed(packets):
                if frame is not None and seconds >= due:
                    # Where the length is not known, the steps grow with the time.
                    due = seconds + max(self._demuxer.seconds, seconds) / count - 0.5 / self.rate
                    yield seconds, converter.picture(frame)

    def _start(self, bands: bool, workers: Workers) -> FrameConverter:
        self._codec.thread_type, self._codec.thread_count = "AUTO", min(workers.threads, _MOST_THREADS)
        # This silences the decoder. To log, its threads would wait for the GIL.
        self._codec.options = {"log_level_offset": "100"}
        return FrameConverter(self._demuxer.stream.sample_aspect_ratio, self._max_pixels, bands, workers)

    def _timed(self, packets: Iterator[Any]) -> Iterator[tuple[float, Any]]:
        """Seconds from the start, and the frame, or None if it is lost or builds on one that is."""
        stream, step = self._demuxer.stream, 1 / self.rate
        # AVI stores only the order of decoding, so a frame is shown when it leaves the decoder.
        is_avi = self._demuxer.format == "avi"
        origin, seconds, is_broken = None, -step, False
        held: list[tuple[float, Any]] = []  # the latest frame, until the next shows that no gap follows it
        for frame in self._decoded(packets):
            ticks = frame.dts if is_avi else frame.pts
            stamp = (origin or 0) + seconds + step if ticks is None else float(ticks * stream.time_base)
            if origin is None:
                origin = stamp
                if self._damaged_until > -math.inf and stream.start_time is not None:
                    delay = self._codec.reorder_depth * step if is_avi else 0
                    origin = min(stamp, float(stream.start_time * stream.time_base) + delay)
            is_near_damage = origin + seconds <= self._damaged_until
            if not -step / 2 < stamp - origin - seconds < _LONGEST_LOSS * step:
                if is_near_damage and not frame.key_frame:
                    continue  # damage held it back in the decoder, and its place has been counted as lost
                origin = stamp - seconds - step  # the clock starts again where recordings were joined
            gap = stamp - origin - seconds
            if is_near_damage and (steps := round(gap / step)) > 1:
                # Damage mostly begins inside the frame before the gap, and many decoders do not notice.
                held = [(time, None) for time, _ in held]
                held += [(seconds + gap * place / steps, None) for place in range(1, steps)]
                is_broken = True
            yield from held
            is_broken = frame.is_corrupt or (is_broken and not frame.key_frame)
            seconds = max(seconds, stamp - origin)
            held = [(seconds, None if is_broken else frame)]
        yield from held
        if (origin or 0) + seconds + step / 2 < self._last_stamp <= self._damaged_until:
            yield seconds + step, None

    def _decoded(self, packets: Iterator[Any]) -> Iterator[Any]:
        """In the order of display, and a few frames behind the decoder, which may show damage only after a gap."""
        waiting: deque[Any] = deque()
        follows_damage = False
        for packet in packets:
            if packet is not None and not packet.is_discard:
                ticks = packet.dts if packet.pts is None else packet.pts
                stamp = self._last_stamp if ticks is None else float(ticks * packet.time_base)
                self._last_stamp = stamp if packet.is_keyframe else max(self._last_stamp, stamp)
            if packet is None or follows_damage:
                self._note_damage()
            follows_damage = packet is None
            if packet is not None:
                waiting += self._decode(packet)
            if self._demuxer.format == "mpeg":
                # There a stamp may go to the frame before its own, and is then repeated.
                for later, earlier in pairwise(reversed(waiting)):
                    if earlier.pts is not None and earlier.pts == later.pts:
                        earlier.pts -= earlier.duration
            while len(waiting) > _LOOKAHEAD:
                yield waiting.popleft()
        yield from [*waiting, *self._decode(None)]

    def _decode(self, packet: Any) -> list[Any]:
        try:
            frames: list[Any] = self._codec.decode(packet)
        except av.FFmpegError:
            self._note_damage()
            return []
        if any(frame.is_corrupt for frame in frames):
            self._note_damage()
        return frames

    def _note_damage(self) -> None:
        self._damaged_until = max(self._damaged_until, self._last_stamp + _REORDERING)
