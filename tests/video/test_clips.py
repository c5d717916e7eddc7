"""Video files through the command."""

import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from clips import CLASSES, ball, clip, noisy, watched
from scenes import BLUE, GREEN, RED, files_in, save, table
from segment import SegmentError, segment_frames


def test_a_clip_gives_videos_and_tables_and_is_finished_once(cli):
    source = clip("a %d.mp4", [ball(None if step == 2 else 16 * step) for step in range(6)], 29.97)
    command = "run", source, *CLASSES, "--save", "segmented,overlay", "--objects", "ball", "--min-area", 20
    cli(*command)
    rows, out = table("segment-output/frames.csv"), Path("segment-output")
    assert list(rows[0]) == ["file", "frame", "seconds", "class_id", "name", "pixels", "share"]
    assert [round(int(row["pixels"]) / 1024) for row in rows[1::2]] == [1, 1, 0, 1, 1, 1]
    assert float(rows[-1]["seconds"]) == pytest.approx(5 / 29.97, abs=1e-3)
    assert [(row["frame"], round(float(row["x"]) / 16)) for row in table(out / "objects.csv")][1:3] == [
        ("1", 2),
        ("3", 4),
    ]
    for kind in ("overlay", "segmented"):
        frames, times = watched(out / kind / "a %d.mp4.mp4")
        assert frames.shape == (6, 96, 160, 3) and times[-1] == pytest.approx(5 / 29.97, abs=1e-3)
    assert np.abs(frames[1, 48, 32] - np.array(RED)).max() < 12
    assert "Skipped" in cli(*command).stdout and table(out / "frames.csv") == rows
    (out / "segmented/a %d.mp4.mp4").write_bytes(b"the user's own cut")
    assert "has been edited" in cli(*command, "--smooth", 1, status=1).stderr


def test_clips_are_named_not_found_and_may_share_a_model(cli):
    save("in/a.png", ball(0))
    clips = [
        clip(f"in/{name}.avi", [ball(16, color)] * 3, codec="mjpeg")
        for name, color in (("b", RED), ("c", BLUE))
    ]
    cli("run", "in", "-k", 2)
    assert not Path("segment-output/frames.csv").exists()
    cli("run", "in", *clips, "-k", 3, "--shared", "-o", "all")
    assert len({row["model"] for row in table("all/classes.csv")}) == 1
    assert [row["file"] for row in table("all/frames.csv")] == ["b.avi"] * 9 + ["c.avi"] * 9


def test_a_turned_clip_of_odd_size_goes_upright_to_one_file(cli):
    data = clip("a.mp4", [ball(0)] * 2).read_bytes()
    upright = struct.pack(">9i", 1 << 16, 0, 0, 0, 1 << 16, 0, 0, 0, 1 << 30)
    quarter_turn = struct.pack(">9i", 0, 1 << 16, 0, -1 << 16, 0, 0, 0, 0, 1 << 30)
    Path("a.mp4").write_bytes(quarter_turn.join(data.rsplit(upright, 1)))
    Path("odd.y4m").write_bytes(b"YUV4MPEG2 W33 H21 F5:1 Cmono\n" + (b"FRAME\n" + bytes(range(231)) * 3) * 2)
    cli("run", "a.mp4", *CLASSES, "-o", "out.mp4")
    frames, _ = watched("out.mp4")
    assert frames.shape == (2, 160, 96, 3) and frames[0, 16, 48, 0] > 150
    assert "33 x 21" in cli("run", "odd.y4m", "-k", 2, "-o", "out.mp4").stdout
    assert watched("out.mp4")[0].shape == (2, 22, 34, 3)
    cli("run", "a.mp4", "-o", "out.png", status=2)
    cli("run", "a.mp4", "-o", "a.mp4", "--force", status=1)
    assert files_in(".") == ["a.mp4", "odd.y4m", "out.mp4"]


@pytest.mark.parametrize("name", ["a.avi", "a.mkv"])
def test_a_truncated_clip_keeps_what_was_done(cli, name):
    source = clip(name, [noisy(ball(step), 8) for step in range(40)], codec="mjpeg")
    assert [result.index for result in segment_frames(source, 2)] == list(range(40))
    source.write_bytes(source.read_bytes()[: source.stat().st_size // 2])
    done = subprocess.run(
        [sys.executable, "-m", "segment", "run", name, "-k", "2"], capture_output=True, text=True
    )
    kept = len(table("segment-output/frames.csv")) // 2
    assert 10 < kept < 25 and len(watched(f"segment-output/segmented/{name}.mp4")[0]) == kept
    assert (done.returncode, done.stdout) == (1, "") and f"stopped at frame {kept} of 40" in done.stderr
    assert all(line.startswith(("Error", "Compiling")) for line in done.stderr.splitlines())
    assert "stopped at" in cli("run", name, "-k", 2, status=1).stderr and "failed" in table()[-1]["status"]
    with pytest.raises(SegmentError, match="stopped at"):
        list(segment_frames(source, 2))


def test_only_a_whole_local_video_is_opened(cli):
    whole = clip("a.mp4", [noisy(ball(0))] * 3).read_bytes()
    Path("half.mp4").write_bytes(whole[: len(whole) // 2])
    Path("list.mp4").write_text("ffconcat version 1.0\nfile a.mp4\n")
    for name, cause in (
        ("half.mp4", "truncated"),
        ("list.mp4", "not a video"),
        ("file:a.mp4", "no such file"),
    ):
        assert cause in cli("run", name, status=1).stderr


def test_a_clip_without_a_suffix_is_known_by_its_content(cli):
    clip("a.mkv", [ball(0)] * 2).rename("a")
    cli("run", "a", *CLASSES)
    assert len(table("segment-output/frames.csv")) == 4


def test_a_title_in_an_old_encoding_does_no_harm(cli):
    data = clip("a.avi", [ball(0)] * 2).read_bytes()
    Path("a.avi").write_bytes(data.replace(b"Lavf", b"caf\xe9"))
    cli("run", "a.avi", *CLASSES)


def test_damage_in_the_middle_keeps_the_numbers_and_times_of_later_frames(cli):
    source = clip("a.avi", [noisy(ball(step), 8) for step in range(40)], codec="mjpeg")
    data = source.read_bytes()
    source.write_bytes(
        data[: len(data) // 2] + bytes(len(data) // 10) + data[len(data) // 2 + len(data) // 10 :]
    )
    message = cli("run", source, *CLASSES, status=1).stderr
    rows = table("segment-output/frames.csv")[::2]
    assert [float(row["seconds"]) for row in rows] == pytest.approx(np.arange(40) / 10)
    lost = [row["frame"] for row in rows if row["pixels"] == "0"]
    assert 3 < len(lost) < 8 and f"frames {lost[0]} to {lost[-1]} " in message


def test_a_still_does_not_import_pyav(cli):
    save("a.png", ball(0))
    code = "import sys, segment; segment.segment_files('a.png', 'out', k=2); sys.exit('av' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_chromium_shows_our_video_in_its_colours_and_at_its_times(cli, page):
    source = clip("a.mkv", [ball(place) for place in (0, 40, 80, 120)], ticks=[0, 1, 7, 8])
    cli("run", source, *CLASSES, "-o", "out.mp4")
    watching = """async ([bytes, times]) => {
        const video = document.createElement("video");
        const next = (event) => new Promise((resolve, reject) => {
            video.addEventListener(event, resolve, { once: true });
            video.onerror = () => reject(video.error.message);
        });
        video.muted = true;
        video.src = URL.createObjectURL(new Blob([new Uint8Array(bytes)], { type: "video/mp4" }));
        await Promise.all([next("ended"), video.play()]);
        const canvas = new OffscreenCanvas(160, 96).getContext("2d"), rows = [];
        for (const time of times) {
            video.currentTime = time;
            await next("seeked");
            canvas.drawImage(video, 0, 0);
            rows.push([16, 56, 96, 136].map((x) => [...canvas.getImageData(x, 48, 1, 1).data].slice(0, 3)));
        }
        return rows;
    }"""
    shown = page.evaluate(watching, [list(Path("out.mp4").read_bytes()), [0.05, 0.65, 0.75, 0.85]])
    assert np.abs(shown - np.where(np.eye(4)[..., None], RED, GREEN)).max() <= 4
