"""Frames keep their times, and those that are lost are named."""

from contextlib import suppress
from itertools import islice

import av
import numpy as np
import pytest

from clips import ball, clip
from segment.base.workers import Workers
from segment.video.clips import open_clip
from segment.video.losses import FramesLost

NOISE = np.random.default_rng(0).integers(0, 28, (60, 96, 160, 3), np.uint8)
FRAMES = [ball(2 * step) + noise for step, noise in enumerate(NOISE)]
KINDS = {
    "a.mp4": {"codec": "libx264", "muxing": {"movflags": "faststart"}},
    "a.mov": {"codec": "mpeg4", "muxing": {"movflags": "faststart"}},
    "a.avi": {"codec": "mjpeg"},
    "b.avi": {"codec": "libx264"},
    "a.mkv": {"codec": "libx264"},
    "a.ts": {"codec": "libx264"},
    "a.mpg": {"codec": "mpeg2video"},
    "a.flv": {"codec": "flv"},
    "a.wmv": {"codec": "wmv2"},
    "a.ogv": {"codec": "libvpx"},
    "a.y4m": {"codec": "rawvideo"},
}


def read(path, threads=2):
    """The times, the pixels and the error."""
    found, error = [], ""
    with open_clip(path, 10**6) as opened:
        try:
            for seconds, picture in opened.frames(workers=Workers(threads)):
                found.append((seconds, picture and picture.array))
        except FramesLost as loss:
            error = str(loss)
    return [seconds for seconds, _ in found], [array for _, array in found], error


@pytest.fixture(scope="module", params=KINDS)
def whole(request, tmp_path_factory):
    return clip(tmp_path_factory.mktemp("clips") / request.param, FRAMES, 25, **KINDS[request.param])


def test_a_whole_clip_has_every_frame_at_its_time(whole):
    times, frames, error = read(whole)
    assert not error and times == pytest.approx(np.arange(60) / 25, abs=1e-3)
    assert [round(np.flatnonzero(frame[48, :, 0] > 120).mean() / 2 - 7.75) for frame in frames] == [
        *range(60)
    ]


@pytest.mark.parametrize("count", [4, 15])
def test_a_spread_of_frames_covers_the_clip(whole, count):
    with open_clip(whole, 10**6) as opened:
        times = [seconds for seconds, _ in opened.spread(count, False, Workers(2))]
    assert count / 2 <= len(times) <= 4 * count and times[0] == 0 and times[-1] > 1.5


@pytest.mark.parametrize("share", [0.55, 0.9])
def test_a_cut_is_named(whole, tmp_path, share):
    (tmp_path / "cut").write_bytes(whole.read_bytes()[: int(whole.stat().st_size * share)])
    times, frames, error = read(tmp_path / "cut")
    assert 10 < len(times) < 60 and f"stopped at frame {len(times)}" in error
    assert np.array_equal(frames[:-1], read(whole)[1][: len(frames) - 1])


@pytest.mark.parametrize("threads", [1, 4])
def test_frames_beside_damage_are_right_or_named_as_lost(whole, tmp_path, threads):
    data = bytearray(whole.read_bytes())
    data[len(data) // 3 : len(data) // 2] = bytes(len(data) // 2 - len(data) // 3)
    (tmp_path / "damaged").write_bytes(data)
    times, frames, error = read(tmp_path / "damaged", threads)
    if whole.suffix == ".y4m":  # it has no way to find the next frame
        assert f"stopped at frame {len(times)} of 60" in error
        return
    lost = [index for index, frame in enumerate(frames) if frame is None]
    assert times == pytest.approx(np.arange(60) / 25, abs=1e-3)
    assert f"frames {lost[0]} to {lost[-1]} " in error and "stopped" not in error
    for frame, true in zip(frames, read(whole)[1], strict=True):
        assert frame is None or np.array_equal(frame, true)


def test_damaged_clips_are_read_and_dropped_side_by_side(tmp_path, capfd):
    data = bytearray(clip(tmp_path / "a.mkv", FRAMES, 25, "libx264").read_bytes())
    data[9000::1500] = bytes(len(data[9000::1500]))
    (tmp_path / "a.mkv").write_bytes(data)

    def read_some(count):
        with open_clip(tmp_path / "a.mkv", 10**6) as opened, suppress(FramesLost):
            list(islice(opened.frames(workers=Workers(4)), count))

    capfd.readouterr()
    Workers(3).map(read_some, range(1, 60, 3))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", ["a.mp4", "a.avi", "a.mkv", "a.ts", "a.flv", "a.wmv"])
def test_a_varying_rate_is_no_damage(tmp_path, name):
    ticks = [0, 1, 2, 9, 10, 40, 41, 43]
    times, _, error = read(clip(tmp_path / name, FRAMES[:8], 25, ticks=ticks, **KINDS[name]))
    assert not error and times == pytest.approx(np.divide(ticks, 25), abs=1e-3)


@pytest.mark.parametrize("name", ["a.mov", "a.avi", "a.mkv", "a.ts", "a.flv", "a.wmv"])
def test_silence_that_outlasts_the_pictures_adds_nothing(tmp_path, name):
    times, _, error = read(clip(tmp_path / name, FRAMES[:10], 25, sound=2, **KINDS[name]))
    assert not error and len(times) == 10


def test_a_trimmed_clip_starts_at_its_edit(tmp_path):
    source = clip(tmp_path / "a.mov", FRAMES[:20], 25)
    with av.open(source) as old, av.open(tmp_path / "b.mov", "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in old.demux():
            if packet.size:
                packet.pts = packet.dts = packet.pts - 6 * packet.duration
                packet.stream = stream
                new.mux(packet)
    times, frames, error = read(tmp_path / "b.mov")
    assert not error and times[0] == 0 and np.array_equal(frames, read(source)[1][6:])


def test_time_runs_on_through_joined_recordings(tmp_path):
    part = clip(tmp_path / "a.ts", FRAMES[:13], 25, "libx264").read_bytes()
    (tmp_path / "b.ts").write_bytes(
        part * 2 + clip(tmp_path / "c.ts", FRAMES[:5], 25, "libx264").read_bytes()
    )
    times, _, error = read(tmp_path / "b.ts")
    assert not error and times == pytest.approx(np.arange(31) / 25, abs=1e-3)
