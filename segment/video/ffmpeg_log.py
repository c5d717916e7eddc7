"""Listening to FFmpeg's log, the only place where a demuxer reports damage that it skips."""

import logging
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import av

# FFmpeg does not log these as errors, but they are its only signs of a cut MPEG file and of a hole in a WMV file.
SHORT_PACKET, _HALF_PACKET = "Packet corrupt", "freeing incomplete packet"
_LISTENING = av.logging.INFO + 1  # a level that tells our setting from an application's own
_LOCK = threading.Lock()  # PyAV's settings are the whole process's

# Without a handler, Python would print what other threads log while we listen.
logging.getLogger("libav").addHandler(logging.NullHandler())


@contextmanager
def complaints_of(demuxers: Collection[str]) -> Iterator[list[str]]:
    """A list that, after the block, holds the errors that these demuxers logged on this thread."""
    found: list[str] = []
    with _LOCK, av.logging.Capture() as logs:
        level, skips = av.logging.get_level(), av.logging.get_skip_repeated()
        av.logging.set_level(_LISTENING)
        av.logging.set_skip_repeated(False)
        try:
            yield found
        finally:
            if level is None or level == _LISTENING:
                # This is as silent as a level of None, which would crash a thread that is just logging.
                av.logging.set_libav_level(av.logging.PANIC)
                av.logging.restore_default_callback()
            else:
                av.logging.set_level(level)
            av.logging.set_skip_repeated(skips)
            for severity, name, message in logs:
                is_error = severity <= av.logging.ERROR or message.startswith((SHORT_PACKET, _HALF_PACKET))
                if is_error and name.split(",")[0] in demuxers:
                    found.append(message)
