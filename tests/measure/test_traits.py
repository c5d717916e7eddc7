import cv2
import numpy as np
import pytest
import tifffile
from scipy import ndimage
from skimage import color, measure
from skimage.draw import disk

from evaluation.trays import ellipse
from scenes import BLUE, RED, TWO_CLASSES, labelled
from segment import SegmentError, segment_image


def discs(shape, *circles):
    mask = np.zeros(shape, bool)
    for y, x, radius in circles:
        mask[disk((y, x), radius, shape=shape)] = True
    return mask


def painted(mask):
    return np.array([BLUE, RED], np.uint8)[mask.astype(int)]


@pytest.mark.parametrize("connectivity", [4, 8])
@pytest.mark.parametrize("blur", [0, 1, 3])
def test_traits_agree_with_scikit_image(blur, connectivity):
    rng = np.random.default_rng(blur)
    field = ndimage.gaussian_filter(rng.normal(size=(70, 90)), blur)
    mask = field > np.quantile(field, 0.6)
    image = painted(mask) + rng.integers(0, 30, (*mask.shape, 3), np.uint8)
    found = segment_image(image, classes=TWO_CLASSES).objects(1, connectivity=connectivity)
    ids, table = measure.label(mask, connectivity=connectivity // 4), found.table
    np.testing.assert_array_equal(found.labels, ids - 1)
    peers = measure.regionprops(ids, np.dstack([color.rgb2lab(image), image]))
    np.testing.assert_allclose(table["diameter"], [peer.equivalent_diameter_area for peer in peers])
    np.testing.assert_allclose(table["solidity"], [peer.solidity for peer in peers])
    means = np.transpose([table[name] for name in ("lab_l", "lab_a", "lab_b", "mean_0", "mean_1", "mean_2")])
    np.testing.assert_allclose(means, [peer.intensity_mean for peer in peers], atol=0.01)
    filled = [ndimage.binary_fill_holes(peer.image).sum() for peer in peers]
    np.testing.assert_allclose(table["circularity"], 4 * np.pi * np.array(filled) / table["perimeter"] ** 2)
    for angle, peer, polygon in zip(table["angle"], peers, found.polygons(), strict=True):
        if peer.eccentricity > 0.1:
            assert (angle - np.degrees(peer.orientation)) % 180 == pytest.approx(90, abs=0.01)
        rings = polygon.exterior, *polygon.holes
        assert sum(cv2.contourArea(ring.astype(np.float32), True) for ring in rings) == peer.area
    assert ((table["angle"] >= 0) & (table["angle"] < 180)).all()


def test_the_angle_runs_anticlockwise_from_the_rows():
    shapes = np.ones((1, 9)), np.eye(9)[::-1], np.ones((9, 1)), np.eye(9)
    angles = [labelled(np.pad(shape, 1)).objects(1, connectivity=8).table["angle"].item() for shape in shapes]
    assert angles == [0, 45, 90, 135]


@pytest.mark.parametrize("radius", [1.6, 2.2, 3, 5, 8])
def test_small_discs_have_a_true_perimeter(radius):
    offsets = np.random.default_rng(0).random((60, 2)) + 10
    table = labelled(np.hstack([discs((22, 22), (*at, radius)) for at in offsets])).objects(1).table
    assert table["perimeter"].mean() == pytest.approx(2 * np.pi * radius, rel=0.07)
    assert table["circularity"].max() <= 1 and table["circularity"].mean() > 0.85


def test_units_scale_the_diameter_and_leave_the_shape():
    result = labelled(ellipse(40, 20, 0.5, (0.2, 0.5)))
    plain, scaled = result.objects(1).table, result.objects(1, pixel_size="2mm").table
    for name, factor in {"diameter": 2, "circularity": 1, "solidity": 1, "angle": 1}.items():
        np.testing.assert_allclose(scaled[name], plain[name] * factor)


@pytest.mark.parametrize("as_file", [False, True])
@pytest.mark.parametrize(
    ("dtype", "white", "channels", "space"),
    [
        ("uint8", 255, 1, "lab"),
        ("uint16", 4000, 1, "lab"),
        ("uint16", 60000, 3, "lab"),
        ("float32", 1, 3, "lab"),
        ("float32", 0.003, 1, "lab"),
        ("float32", 1e6, 1, "lab"),
        ("int16", 3000, 1, "lab"),
        ("uint16", 4000, 5, "bands"),
        ("float32", 70, 2, "bands"),
    ],
)
def test_means_are_of_the_stored_values(dtype, white, channels, space, as_file, tmp_path):
    mask = discs((200, 300), (50, 60, 30), (150, 200, 3))
    values = np.random.default_rng(0).uniform(0.05, 0.1, (*mask.shape, channels)) + 0.6 * mask[..., None]
    values[140:160] += 0.2 * mask[140:160, :, None]  # too few to set the white of a stretched image
    image = (values * white).astype(dtype)
    photometric = "rgb" if channels == 3 else "minisblack"
    tifffile.imwrite(tmp_path / "a.tif", image.squeeze(), photometric=photometric, planarconfig="contig")
    result = segment_image(tmp_path / "a.tif" if as_file else image, 2, space=space, method="kmeans")
    table = result.objects(int(result.labels[50, 60])).table
    means = [column for name, column in table.items() if name.startswith("mean_")]
    expected = [peer.intensity_mean for peer in measure.regionprops(measure.label(mask), image.astype(float))]
    np.testing.assert_allclose(np.transpose(means), expected, rtol=1e-6)
    assert np.isnan(table["lab_l"]).all() == (space == "bands")


def test_corners_join_lines_even_when_round_things_are_split():
    mask = discs((150, 300), (30, 230, 12), (30, 251, 12)).view(np.uint8)
    for place, end in enumerate([(12, 140), (80, 140), (170, 120), (290, 75)]):
        cv2.line(mask, (10 + 30 * place, 60), end, 1)
    disc = discs((21, 21), (10, 10, 10.3))
    mask[5:26, 5:26] |= disc
    mask[20:41, 20:41] |= disc  # They touch at corners alone.
    result = labelled(mask)
    assert len(result.objects(1, connectivity=8, min_size=30)) == 6 < len(result.objects(1))
    assert len(result.objects(1, connectivity=8, min_size=30, split=True)) == 8
    with pytest.raises(SegmentError, match="4 or 8"):
        result.objects(1, connectivity=6)


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("by", ["mask", "alpha", "nan"])
def test_what_is_cut_by_hidden_pixels_is_on_the_edge(by, turns):
    image, seen = painted(discs((60, 150), (30, 30, 12), (30, 100, 20))), np.ones((60, 150), bool)
    seen[:, 100:] = False
    image, seen = np.rot90(image, turns), np.rot90(seen, turns)
    if by == "alpha":
        image = np.dstack([image, seen * np.uint8(255)])
    elif by == "nan":
        image = image / np.where(seen, 255, np.nan)[..., None]
    table = segment_image(image, classes=TWO_CLASSES, mask=seen if by == "mask" else None).objects(1).table
    assert table["on_edge"][np.argsort(table["pixels"])].tolist() == [False, True]


def test_a_backdrop_that_is_left_out_cuts_nothing():
    mask = discs((60, 150), (30, 30, 12), (30, 100, 20))
    image, seen = painted(mask), np.tile(np.arange(150) < 100, (60, 1))
    cut_out = np.dstack([image, mask * np.uint8(255)])
    assert not segment_image(cut_out, classes=TWO_CLASSES).objects(1).table["on_edge"].any()
    image[30:][~mask[30:]] = 255
    table = segment_image(image, classes=TWO_CLASSES, ignore="white", mask=seen).objects(1).table
    assert table["on_edge"].tolist() == [True, False]
