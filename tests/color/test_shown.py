"""16-bit images that use few of their bits are stretched in pictures and colours, and nowhere else."""

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose

from scenes import picture, table
from segment import segment_files, segment_frames, segment_image
from segment.io import tiles

COLORS = np.array([(20, 20, 30), (100, 40, 40), (60, 240, 90)])
LABELS = np.zeros((64, 192), int)
LABELS[20:40, 10:30], LABELS[20:40, 150:170] = 1, 2
PHOTO = COLORS[LABELS] + np.random.default_rng(0).integers(-2, 3, (*LABELS.shape, 3))


def levels(colors):
    return [list(bytes.fromhex(color[1:])) for color in colors]


@pytest.mark.parametrize("stream_pixels", [1, 10**9])
@pytest.mark.parametrize(
    ("bits", "space"), [(8, "lab"), (10, "lab"), (12, "lab"), (14, "lab"), (12, "bands")]
)
def test_pictures_and_colours_are_those_of_8_bits(tmp_path, monkeypatch, bits, space, stream_pixels):
    monkeypatch.setattr(tiles, "_WINDOW_PIXELS", 32 * 32)
    tifffile.imwrite(tmp_path / "a.tif", (PHOTO << bits - 8).astype(np.uint16), tile=(32, 32))
    out, tolerance = tmp_path / "out", 2 if space == "lab" else 14  # bands are stretched to their peak
    segment_files(tmp_path / "a.tif", out, k=3, space=space, objects="1+2", stream_pixels=stream_pixels)
    assert_allclose(levels(row["color"] for row in table(out / "objects.csv")), COLORS[1:], atol=tolerance)
    assert_allclose(levels(row["color"] for row in table(out / "classes.csv")), COLORS, atol=2)
    assert_allclose(np.median(picture(out / "objects/a.tif.jpg"), axis=(0, 1)), COLORS[0], atol=3)


def test_a_dark_photograph_stays_dark():
    dark = PHOTO // 8
    glinting = (dark * 256).astype(np.uint16)
    glinting[0, 0] = 65535
    for image in (dark.astype(np.uint8), glinting, (dark + 0.3) / 255):
        result = segment_image(image, classes={"a": "#020203", "b": "#071e0b"})
        assert_allclose(levels(result.objects("b").table["color"])[-1], COLORS[2] / 8, atol=1)


def test_a_dark_frame_is_labelled_by_its_own_values():
    frame = (PHOTO * 16).astype(np.uint16)
    model = segment_image(PHOTO.astype(np.uint8), 3).model
    (found,) = segment_frames([frame], model=model)
    assert (found.labels == model.segment(frame).labels).all()
