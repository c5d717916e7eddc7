import numpy as np
import pytest
import tifffile

from clips import clip
from scenes import save, under_light
from segment import fit_files, fit_model, segment_files


@pytest.mark.parametrize("match_light", [False, True])
def test_arrays_and_files_give_one_model(tmp_path, coffee, match_light):
    images = [coffee, under_light(coffee, -1), coffee[::-1]]
    for place, image in enumerate(images):
        save(tmp_path / f"{place}.png", image)
    of_files, of_arrays = (
        fit(given, 4, match_light=match_light)
        for fit, given in ((fit_files, tmp_path), (fit_model, iter(images)))
    )
    assert of_files.document() == of_arrays.document()


def test_the_light_of_a_video_is_matched_before_a_fit(tmp_path, coffee):
    clip(tmp_path / "a.avi", [under_light(coffee, stops) for stops in (0, 0, 0, -2, -2)], codec="mjpeg")
    own = fit_model(coffee, 3).mixture.means
    plain, matched = (fit_files(tmp_path / "a.avi", 3, match_light=on).mixture.means for on in (False, True))
    assert abs(matched - own).max() < 4 < abs(plain - own).max()


def test_files_take_the_masks_that_arrays_do(tmp_path, coffee):
    class Shape:
        __geo_interface__ = {"type": "Polygon", "coordinates": [[[0, 0], [50, 0], [50, 40], [0, 40], [0, 0]]]}  # noqa: RUF012

    corner = np.zeros((400, 600), bool)
    corner[:40, :50] = True
    save(tmp_path / "a.png", coffee)
    for place, mask in enumerate([Shape(), pytest.importorskip("dask.array").from_array(corner)]):
        summaries = []
        segment_files(tmp_path / "a.png", tmp_path / str(place), k=2, mask=mask, on_image=summaries.append)
        assert sum(row["pixels"] for row in summaries[0].classes) == 2000


def test_a_file_with_other_bands_is_left_out_of_a_shared_fit(tmp_path):
    random = np.random.default_rng(0)
    for name, bands in (("a", 5), ("b", 6), ("c", 5)):
        values = random.integers(0, 256, (24, 24, bands), np.uint8)
        tifffile.imwrite(tmp_path / f"{name}.tif", values, photometric="minisblack", planarconfig="contig")
    model = fit_files(tmp_path, 2, space="bands")
    assert any(notice.startswith("left out b.tif: its bands differ") for notice in model.notices)
