from pathlib import Path

import numpy as np
import pytest
import tifffile

from scenes import files_in, picture, table
from segment import fit_model
from segment.run.sources import margins

LAYOUTS = [{"tile": (80, 112)}, {"rowsperstrip": 7, "compression": "zlib"}]


@pytest.fixture
def mosaic(coffee, monkeypatch):
    """With transparent holes, and to be streamed in windows far smaller than itself."""
    monkeypatch.setattr(margins, "_SIDE", 400)
    image = np.tile(coffee, (3, 3, 1))[:1101, :1403]
    alpha = np.full(image.shape[:2], 255, np.uint8)
    alpha[300:700, 380:600], alpha[::97] = 0, 0
    return np.dstack([image, alpha])


def assert_streams_as_it_runs_whole(cli, *options):
    options = (*options, "--save", "labels,probabilities,overview")
    notes = cli("run", "a.tif", *options, "--stream-pixels", 1000, "-o", "tiles").stderr
    cli("run", "a.tif", *options, "-o", "whole")
    assert table("tiles/classes.csv") == table("whole/classes.csv")
    layers = [name for name in files_in("tiles") if name.endswith(".tif")]
    assert len(layers) > 3
    for name in layers:
        assert (
            tifffile.imread(Path("tiles", name)) == picture(Path("whole", name).with_suffix(".png"))
        ).all()
    return notes


@pytest.mark.parametrize(("layout", "min_area"), list(zip(LAYOUTS, (0, 20), strict=True)))
def test_a_learnt_model_streams_without_seams(cli, coffee, mosaic, layout, min_area):
    rows, columns = np.indices(coffee.shape[:2])
    fit_model(coffee, labels=(rows > 200) + (columns > 300).astype(np.uint8)).save("m.json")
    tifffile.imwrite("a.tif", mosaic, extrasamples=["unassalpha"], **layout)
    assert "resolution" in assert_streams_as_it_runs_whole(cli, "--model", "m.json", "--min-area", min_area)


@pytest.mark.parametrize(("layout", "min_area"), list(zip(LAYOUTS, (5, 150), strict=True)))
def test_min_area_streams_without_seams(cli, mosaic, layout, min_area):
    tifffile.imwrite("a.tif", mosaic, extrasamples=["unassalpha"], **layout)
    assert_streams_as_it_runs_whole(cli, "-k", 6, "--min-area", min_area)


def test_a_thin_patch_that_crosses_windows_is_no_speck(cli, monkeypatch):
    """Each window holds less of the line than ``min_area``, so only its margin shows that the line is larger."""
    monkeypatch.setattr(margins, "_SIDE", 64)
    monkeypatch.setattr("segment.io.tiles._WINDOW_PIXELS", 64 * 64)
    image = np.full((256, 256, 3), 255, np.uint8)
    image[100, 10:240] = image[200, 50:80] = 0
    tifffile.imwrite("a.tif", image, tile=(64, 64))
    cli("run", "a.tif", "-k", 2, "--min-area", 100, "--stream-pixels", 1000, "--save", "labels")
    labels = tifffile.imread("segment-output/labels/a.tif.tif")
    assert (labels[100, 10:240] == 0).all() and np.count_nonzero(labels == 0) == 230
