import numpy as np
import pytest
import tifffile

from scenes import table
from segment import SegmentError, cut_out, find_regions, fit_model, load_model, segment_frames, segment_image

SPOT = np.zeros((96, 128), bool)
SPOT[20:50, 30:90] = True


def stack(channels, dtype=np.uint16):
    """Only the last channel shows the spot. The others have stronger stripes."""
    image = np.random.default_rng(0).integers(0, 9, (*SPOT.shape, channels))
    image[:, ::2, :-1] += 200
    image[SPOT, -1] += 60
    return image.astype(dtype)


@pytest.mark.parametrize(
    ("channels", "dtype"), [(1, np.uint8), (2, np.uint16), (3, np.uint8), (4, np.uint8), (40, np.float32)]
)
def test_the_chosen_band_decides_and_all_are_kept(channels, dtype):
    image = stack(channels, dtype)
    result = segment_image(image, 2, bands=channels - 1)
    assert np.array_equal(result.labels, SPOT) and not result.notices and result.model.space == "bands"
    pixels = result.posterior.pixels.measured or result.posterior.pixels
    assert np.array_equal(pixels.planes(slice(0, SPOT.size)).T, image.reshape(-1, channels))


def test_bands_count_from_red_and_what_is_left_out_stays_out():
    image = stack(3, np.uint8)
    image[:5] = 255
    result = segment_image(image[..., ::-1], 2, bands=[2], channel_order="bgr", ignore="white")
    assert (result.labels[:5] == 255).all() and np.array_equal(result.labels[5:], SPOT[5:])


@pytest.mark.parametrize(
    "options",
    [
        {"images": [stack(3, np.uint8)] * 2, "k": 2},
        {"classes": {"ground": 4, "spot": 64}},
        {"classes": {"ground": "#c8c804", "spot": (0, 0, 64)}},
        {"classes": {"ground": stack(3, np.uint8)[:9], "spot": stack(3, np.uint8)[25:45, 40:80]}},
        {"images": stack(3, np.uint8), "labels": SPOT.astype(np.uint8)},
    ],
)
def test_a_model_applies_its_own_bands(options, tmp_path):
    fit_model(**options, bands=[2]).save(tmp_path / "model.json")
    model, image = load_model(tmp_path / "model.json"), stack(3, np.uint8)
    for result in (model.segment(image), *segment_frames([image] * 3, model=model)):
        assert (result.labels == SPOT).mean() > 0.995 and result.posterior.pixels.measured.channels == 3
    assert (model.segment(image[..., ::-1], bands=0).labels == SPOT).mean() > 0.995
    assert model.score(image, SPOT.astype(np.uint8)).mean_iou > 0.98


@pytest.mark.parametrize("channels", [2, 20])
@pytest.mark.parametrize("streaming", [(), ("--stream-pixels", 1)])
def test_files_whole_and_streamed(cli, channels, streaming):
    tifffile.imwrite("a.tif", stack(channels), tile=(32, 32), photometric="minisblack", planarconfig="contig")
    cli("fit", "a.tif", "-k", 2, "--bands", channels - 1, "-o", "model.json", *streaming)
    cli("run", "a.tif", "--model", "model.json", "--objects", 1, *streaming)
    assert [float(row["area"]) for row in table("segment-output/objects.csv")] == [SPOT.sum()]


def test_regions_and_cut_outs():
    marks = np.zeros(SPOT.shape, np.uint8)
    marks[5, 10:100], marks[35, 40:80] = 1, 2
    assert (find_regions(stack(2), count=2, bands=1).labels == SPOT).mean() > 0.99
    assert (cut_out(stack(2), marks, bands=1).labels == SPOT).mean() > 0.99


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        *(({"bands": bands}, "different channels") for bands in ([], [0, 0], -1, "red", 0.5, True)),
        ({"bands": [3]}, "no band 3"),
        ({"bands": [0], "space": "chroma"}, "as they are stored"),
    ],
)
def test_bad_bands_are_refused(options, reason):
    with pytest.raises(SegmentError, match=reason):
        segment_image(stack(3), 2, **options)


def test_a_model_of_colours_takes_no_bands():
    with pytest.raises(SegmentError, match="no meaning"):
        fit_model(stack(3), 2).segment(stack(3), bands=[0])
