"""A frame has the colours, the shape and the orientation in which it is shown."""

import struct
from fractions import Fraction

import imagecodecs
import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from clips import ball, clip
from scenes import stripes
from segment import SegmentError, read_image, segment_frames
from segment.video.clips import open_clip

COLORS = np.array(
    [(200, 40, 40), (60, 160, 50), (40, 60, 200), (128, 128, 128), (20, 20, 20), (235, 235, 235)]
)


def first(path, bands=False):
    with open_clip(path, 10**7) as opened:
        return next(opened.frames(bands))[1].array


def patches(image):
    """The colours of the stripes, from 0 to 255."""
    step = image.shape[1] // len(COLORS)
    return image[len(image) // 2, step // 2 :: step] / np.iinfo(image.dtype).max * 255


@pytest.mark.parametrize(
    ("size", "matrix", "tags"),
    [
        ((16, 32), "ITU601", {}),
        ((214, 720), "ITU709", {}),
        ((120, 1280), "ITU709", {}),
        ((214, 720), "ITU601", {"colorspace": 6, "color_primaries": 5, "color_trc": 6}),
        ((16, 32), "ITU709", {"colorspace": 1, "color_primaries": 1, "color_trc": 1}),
        ((16, 32), "ITU709", {"colorspace": 1, "color_range": 2}),
        ((16, 32), "ITU709", {"colorspace": 1, "pix_fmt": "yuv420p10le"}),
    ],
)
def test_the_matrix_and_the_range_follow_the_tags_or_else_the_size(tmp_path, size, matrix, tags):
    path = clip(tmp_path / "a.mp4", [stripes(COLORS, *size)], codec="libx264", matrix=matrix, **tags)
    assert np.abs(patches(first(path)) - COLORS).max() <= 4


@pytest.mark.parametrize("codes", [(1, 1), (6, 6), (12, 13), (9, 14), (9, 16), (9, 18)])
def test_a_clip_agrees_with_its_still(tmp_path, codes):
    stored = stripes(80 + COLORS // 3, 32, 32).astype(np.uint16) * 257
    tags = {"color_primaries": codes[0], "color_trc": codes[1], "colorspace": 1, "pix_fmt": "yuv420p10le"}
    path = clip(tmp_path / "a.mkv", [stored], codec="ffv1", matrix="ITU709", **tags)
    still = imagecodecs.avif_encode(stored >> 4, 100, bitspersample=12, primaries=codes[0], transfer=codes[1])
    assert np.abs(patches(first(path)) - patches(read_image(still))).max() <= 4
    assert np.abs(patches(first(path, bands=True)) - patches(stored)).max() <= 4


def test_a_frame_saved_as_an_8_bit_avif_keeps_its_blue(tmp_path):
    tags = {"colorspace": 1, "color_primaries": 1, "color_trc": 1, "color_range": 1}
    path = clip(tmp_path / "a.avif", [stripes(COLORS, 32, 64)], codec="libsvtav1", matrix="ITU709", **tags)
    assert np.abs(patches(read_image(path)) - COLORS).max() <= 4


def test_the_gamma_that_ffmpeg_gives_a_saved_frame_changes_nothing(tmp_path):
    info = PngImagePlugin.PngInfo()
    info.add(b"gAMA", struct.pack(">I", 50994))
    Image.fromarray(stripes(COLORS)).save(tmp_path / "a.png", pnginfo=info)
    assert np.array_equal(read_image(tmp_path / "a.png"), stripes(COLORS))


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("mirror", [1, -1])
def test_the_display_matrix_turns_and_mirrors(tmp_path, turns, mirror):
    path = clip(tmp_path / "a.mp4", [np.roll(ball(0), 20, 0)])
    expected = np.rot90(first(path)[:, ::mirror], -turns)
    # A row (x, y) times this is where the pixel is shown.
    (a, b), (c, d) = np.diag([mirror, 1]) @ np.linalg.matrix_power([[0, 1], [-1, 0]], turns) << 16
    plain, changed = (
        struct.pack(">9i", *values, 0, 0, 0, 1 << 30)
        for values in ((1 << 16, 0, 0, 0, 1 << 16), (a, b, 0, c, d))
    )
    path.write_bytes(changed.join(path.read_bytes().rsplit(plain, 1)))
    assert np.array_equal(first(path), expected)


def test_oblong_pixels_are_made_square(tmp_path):
    path = clip(tmp_path / "a.mp4", [ball(40)[:, ::2]], codec="libx264", sample_aspect_ratio=Fraction(2))
    red = first(path)[..., 0] > 120
    assert red.shape == (96, 160) and red.any(axis=0).sum() == red.any(axis=1).sum() == 32
    with pytest.raises(SegmentError, match="over the limit"):
        next(segment_frames(path, 2, max_pixels=96 * 100))


def test_transparent_pixels_do_not_count(tmp_path):
    frame = np.dstack([ball(0), np.full((96, 160), 255, np.uint8)])
    frame[:, 100:, 3] = 0
    labels = next(segment_frames(clip(tmp_path / "a.mov", [frame], codec="png", pix_fmt="rgba"), 2)).labels
    assert np.array_equal(labels == 255, frame[..., 3] == 0)


def test_sixteen_bits_are_kept(tmp_path):
    frame = np.random.default_rng(0).integers(0, 4096, (16, 16, 3), np.uint16)
    assert np.array_equal(first(clip(tmp_path / "a.mkv", [frame], codec="ffv1", pix_fmt="gbrp16le")), frame)
