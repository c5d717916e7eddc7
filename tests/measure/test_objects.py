import numpy as np
import pytest
from scipy import ndimage
from skimage import measure

from evaluation.trays import ellipse
from scenes import GREEN, RED, WHITE, labelled
from segment import SegmentError, fit_model


def only(mask, **options):
    return {name: column.item() for name, column in labelled(mask).objects(1, **options).table.items()}


@pytest.mark.parametrize("seed", range(8))
def test_columns_agree_with_scikit_image(seed):
    rng = np.random.default_rng(seed)
    labels = rng.choice(3, rng.integers(1, 40, 2), p=(0.45, 0.3, 0.25))
    image = (np.array([WHITE, GREEN, RED])[labels] - rng.integers(0, 9, (*labels.shape, 3))).astype(np.uint8)
    model = fit_model([], classes={"paper": WHITE, "healthy": GREEN, "lesion": RED})
    found = model.segment(image).objects(["healthy", 2])
    expected = ndimage.label(labels > 0)[0]
    np.testing.assert_array_equal(found.labels, expected - 1)
    assert found.labels.dtype == np.int32 and [polygon.id for polygon in found.polygons()] == [
        *range(len(found))
    ]
    for place, peer in enumerate(measure.regionprops(expected, image)):
        row = {name: column[place] for name, column in found.table.items()}
        assert (row["id"], row["of"], row["pixels"], row["unit"]) == (
            place,
            "healthy+lesion",
            peer.area,
            "px",
        )
        np.testing.assert_allclose((row["y"], row["x"]), peer.centroid)
        np.testing.assert_allclose(list(bytes.fromhex(row["color"][1:])), peer.intensity_mean, atol=0.5)
        assert row["on_edge"] == (np.array(peer.bbox) == (0, 0, *labels.shape)).any()
        assert row["share_lesion"] == pytest.approx(np.mean(labels[expected == peer.label] == 2))
        assert row["share_paper"] == 0 and row["length"] >= row["width"] > 0


@pytest.mark.parametrize("degrees", range(0, 180, 7))
def test_ellipses_at_any_angle(degrees):
    row = only(ellipse(75, 25, np.radians(degrees), (degrees / 180, 0.5)))
    sizes = [row[name] for name in ("area", "length", "width", "perimeter")]
    np.testing.assert_allclose(sizes, [np.pi * 75 * 25 / 4, 75, 25, 167.06], rtol=0.015)


@pytest.mark.parametrize("degrees", [0, 1, 17, 30, 44, 70])
@pytest.mark.parametrize("sides", [(120, 120), (120, 110), (160, 80)])
def test_rectangles_and_squares_at_any_angle(sides, degrees):
    y, x = np.mgrid[-100:100, -100:100] + 0.3
    turned = (x + 1j * y) * np.exp(1j * np.radians(degrees))
    row = only((abs(turned.real) < sides[0] / 2) & (abs(turned.imag) < sides[1] / 2))
    np.testing.assert_allclose(
        [row["length"], row["width"], row["perimeter"]], [*sides, 2 * sum(sides)], rtol=0.01
    )


@pytest.mark.parametrize("sides", [(1, 1), (9, 1), (2, 2), (7, 3), (12, 12)])
def test_upright_rectangles_are_exact_however_small(sides):
    row = only(np.pad(np.ones(sides, bool), 1), pixel_size="2mm")
    expected = [4 * sides[0] * sides[1], 2 * sides[0], 2 * sides[1], 4 * sum(sides)]
    np.testing.assert_allclose([row[name] for name in ("area", "length", "width", "perimeter")], expected)


def test_dust_and_the_reference():
    mask = np.zeros((60, 90), bool)
    mask[2:22, 2:32] = mask[30:35, 40:60] = mask[35:45, 40:45] = mask[50, 50] = True
    result = labelled(mask)
    assert len(result.objects(1)) == 3 and "look like dust" in result.notices[-1]
    found = result.objects("thing", min_size=2, reference_area="6 cm²")
    assert (found.table["unit"].tolist(), found.table["area"].tolist()) == (["cm"], pytest.approx([1.5]))
    assert (found.labels == 0).sum() == 150 == (found.labels >= 0).sum()
    assert only(mask, min_size=600, pixel_size="254dpi")["length"] == pytest.approx(3)
    nothing = result.objects(1, min_size=601, split=True)
    assert not len(nothing) and nothing.table.keys() == found.table.keys() and nothing.labels.max() == -1


@pytest.mark.parametrize(
    ("of", "options", "message"),
    [
        ("sky", {}, "no class 'sky'"),
        (2, {}, "no class 2"),
        ([], {}, "no class"),
        (np.array(2), {}, "no class 2"),
        (1, {"pixel_size": 0.1}, "such as 0.1mm"),
        (1, {"pixel_size": "0mm"}, "above 0"),
        (1, {"pixel_size": "3mm2"}, "a length"),
        (1, {"reference_area": "6cm"}, "an area"),
        (1, {"reference_area": "6cm2", "pixel_size": "1mm"}, "one of them"),
        (1, {"reference_area": "6cm2", "min_size": 99}, "no object"),
        (1, {"reference_area": "6cm2", "reference": 1, "min_size": 99}, "no object of thing"),
        (1, {"reference_area": "6cm2", "reference": "coin"}, "no class 'coin'"),
        (1, {"reference": 1}, "needs reference_area"),
        (1, {"min_size": -1}, "whole number"),
    ],
)
def test_refusals(of, options, message):
    with pytest.raises(SegmentError, match=message):
        labelled(np.eye(4, dtype=bool)).objects(of, **options)
