import numpy as np
import pytest
import tifffile

from scenes import BLUE, RED, save, stripes, table
from segment import segment_image


def cut_out(background, subject=255, height=20, width=10):
    return stripes(
        [(*RED, subject), (0, 0, 0, background), (0, 0, 0, background), (*BLUE, subject)], width, height
    )


@pytest.mark.parametrize("depth", [lambda a: a, lambda a: a.astype(np.uint16) * 257, lambda a: a / 255])
@pytest.mark.parametrize(
    ("background", "subject", "counted"),
    [(1, 255, 400), (2, 254, 400), (9, 255, 800), (2, 2, 800), (0, 1, 400)],
)
def test_a_trace_of_alpha_counts_only_if_all_is_as_faint(depth, background, subject, counted):
    result = segment_image(depth(cut_out(background, subject)), 2)
    assert sum(found.pixels for found in result.classes) == counted


@pytest.mark.parametrize("space", ["lab", "bands"])
def test_files_and_windows_of_nothing_but_the_trace(cli, space):
    image = cut_out(2, height=1500, width=1500)
    save("in/a.png", image[:10])
    tifffile.imwrite("in/b.tif", image, tile=(256, 256), photometric="rgb", extrasamples=["unassalpha"])
    cli("run", "in", "-k", 2, "--space", space, "--save", "none", "--stream-pixels", 1000)
    assert [row["pixels"] for row in table()] == ["15000"] * 2 + ["2250000"] * 2


@pytest.mark.parametrize("stream_pixels", [1, 10**9])
def test_values_under_the_trace_play_no_part_in_the_range(cli, stream_pixels):
    image = (cut_out(1, height=1500, width=800) / 255).astype(np.float32)
    image[..., :3] += np.linspace(0, 0.01, 1500, dtype=np.float32)[:, None, None]
    image[image[..., 3] < 1, :3] = -9999
    tifffile.imwrite("a.tif", image, tile=(256, 256), photometric="rgb", extrasamples=["unassalpha"])
    cli("run", "a.tif", "-k", 2, "--save", "none", "--stream-pixels", stream_pixels)
    assert [row["pixels"] for row in table()] == ["1200000"] * 2
