import cv2
import numpy as np
import pytest
import tifffile

from scenes import BLUE, GREEN, RED, table
from segment import SegmentError, segment_image

CLASSES = {"ground": BLUE, "plant": GREEN, "marker": RED}
COLORS = np.uint8(list(CLASSES.values()))


def scene(*discs):
    """A leaf, and discs of those radii in a row."""
    labels = np.zeros((300, 700), np.uint8)
    cv2.ellipse(labels, (250, 110), (220, 65), 0, 0, 360, 1, -1)
    for place, radius in enumerate(discs):
        cv2.circle(labels, (45 + 85 * place, 250), radius, 1, -1)
    return labels


def objects(labels, of="plant", **options):
    return segment_image(COLORS[labels], classes=CLASSES).objects(of, reference_area="4cm2", **options)


@pytest.mark.parametrize("seed", range(12))
def test_a_small_marker_is_found_turned_in_perspective_and_among_round_seeds(seed):
    rng, labels = np.random.default_rng(seed), scene(*[14, 15, 16, 17, 15, 14] * (seed % 2))
    marker = np.zeros_like(labels)
    if seed % 3:
        corners = cv2.boxPoints(((600, 100), rng.uniform(40, 90, 2).tolist(), rng.uniform(0, 90)))
        cv2.fillPoly(marker, [np.int32(corners + rng.uniform(-2, 2, (4, 2)))], 1)
    else:
        cv2.ellipse(marker, (600, 100), (40, 38), rng.uniform(0, 180), 0, 360, 1, -1)
    printed = labels | marker
    printed[95:105, 592:608] = 0
    found = objects(printed, split=True)
    assert found.table["area"].sum() == pytest.approx(4 * labels.sum() / marker.sum())


@pytest.mark.parametrize(
    ("discs", "cause"), [((), "no object"), ((15,) * 6, "no object"), ((12, 40), "2 objects")]
)
def test_a_marker_in_doubt_is_refused(discs, cause):
    with pytest.raises(SegmentError, match=f"{cause}.*--reference "):
        objects(scene(*discs))


@pytest.mark.parametrize("of", ["plant", "plant+marker"])
@pytest.mark.parametrize("reference", ["marker", 2])
def test_a_named_reference_has_any_shape_and_no_row(of, reference):
    labels = scene(30)
    labels[20:40, 600:660] = labels[40:80, 600:620] = 2
    found = objects(labels, of, reference=reference)
    assert len(found) == 2 and found.table["area"].sum() == pytest.approx(4 * np.sum(labels == 1) / 2000)


def test_the_command_streams_a_reference_and_redoes_an_image_for_another(cli):
    labels = scene(30)
    labels[100:150, 490:540] = 2
    tifffile.imwrite("a.tif", COLORS[labels], tile=(64, 64))
    classes = [f"--class={name}=#{bytes(color).hex()}" for name, color in CLASSES.items()]
    command = (
        "run",
        "a.tif",
        *classes,
        "--objects",
        "plant",
        "--reference-area",
        "4cm2",
        "--stream-pixels",
        1000,
    )
    cli(*command)
    assert len(table("segment-output/objects.csv")) == 1
    cli(*command, "--reference", "marker")
    areas = [float(row["area"]) for row in table("segment-output/objects.csv")]
    assert sum(areas) == pytest.approx(4 * np.sum(labels == 1) / 2500, rel=1e-4)
    assert "Skipped" in cli(*command, "--reference", "marker").stdout
