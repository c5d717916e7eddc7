import numpy as np
import pytest

from scenes import BLUE, RED, labelled, picture, save, table
from segment import SegmentError

CLASSES = "--class", "ground=#1428be", "--class", "thing=#c81e1e"


@pytest.fixture
def mask():
    """A bar on the edge, then squares of 2,000 and of 100 pixels."""
    mask = np.zeros((100, 200), bool)
    mask[:3, :150] = mask[10:50, 10:60] = mask[70:80, 100:110] = True
    return mask


@pytest.mark.parametrize(
    ("where", "pixels"),
    [
        ("circularity>0.6", [2000, 100]),
        (" area <= 20 ", [450, 2000, 100]),
        ("area<20", [450, 100]),
        ("pixels==1e2", [100]),
        ("on_edge=False", [2000, 100]),
        ("on_edge != false", [450]),
        (["lab_a>-5", "id!=1", "of='thing'"], [450, 100]),
        (("share_thing>=1", "color=#c81e1e"), [450, 2000, 100]),
        ("zone=r1c1", [450, 2000]),
        ("mean_0<0", []),
        ([], [450, 2000, 100]),
    ],
)
def test_conditions_part_the_objects(mask, where, pixels):
    kept = labelled(mask).objects(1, where=where, pixel_size="0.1mm", zones="1x2")
    assert kept.table["pixels"].tolist() == pixels and len(kept.rejected) == 3 - len(pixels)
    for some in kept, kept.rejected:
        assert some.table["id"].tolist() == [polygon.id for polygon in some.polygons()] == [*range(len(some))]
        np.testing.assert_array_equal(np.bincount(some.labels.ravel() + 1)[1:], some.table["pixels"])
    np.testing.assert_array_equal((kept.labels >= 0) ^ (kept.rejected.labels >= 0), mask)


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("roundness>0.6", "no column 'roundness'.*circularity"),
        ("circularity", "in quotes"),
        ("area>5 and area<9", "one condition at a time"),
        ("area>5mm", "plain number"),
        ("area>nan", "plain number"),
        ("area>1+1", "plain number"),
        ("on_edge=maybe", "True or False"),
        ("of>a", "not a number"),
        ("zone=a", "no column 'zone'"),
        (0.6, "not 0.6"),
    ],
)
def test_refusals(mask, where, message):
    with pytest.raises(SegmentError, match=message):
        labelled(mask).objects(1, where=where)


def test_every_column_can_be_tested(mask):
    result = labelled(mask)
    for name, column in result.objects(1, zones="1x2").table.items():
        assert len(result.objects(1, zones="1x2", where=f"{name}={column[0]}")), name


def test_a_colour_may_be_written_in_capitals(mask):
    result = labelled(mask)
    color = result.objects(1).table["color"][0]
    assert color != color.upper() and len(result.objects(1, where=f"color={color.upper()}")) == 3


def test_the_reference_need_not_meet_the_conditions(mask):
    found = labelled(mask).objects(1, where="area<1", reference=1, reference_area="10cm2")
    assert found.table["area"].tolist() == pytest.approx([0.5]) and len(found.rejected) == 1


def test_rejected_objects_are_drawn_faintly(cli, mask):
    save("a.png", np.array([BLUE, RED], np.uint8)[mask.astype(int)])
    run = "run", "a.png", *CLASSES, "--objects", "thing", "--save", "objects"
    cli(*run, "--where", "pixels>100", "--where", "on_edge=False", "-o", "some")
    cli(*run, "-o", "all")
    cli(*run, "--min-size", "9999", "-o", "none")
    assert [row["pixels"] for row in table("some/objects.csv")] == ["2000"]
    side = np.s_[70 * 8 + 8 : 80 * 8 - 8, 100 * 8]  # of the small square, in a picture 8 times as large
    plain, faint, strong = (
        picture(f"{out}/objects/a.png.jpg")[side].astype(int) for out in ("none", "some", "all")
    )
    assert 10 < abs(faint - plain).mean() < abs(strong - plain).mean()


@pytest.mark.parametrize(
    ("where", "is_misspelt"),
    [("zone=R1C1", True), ("of!=things", True), ("zone=r2c2", False), ("zone!=", False), ("of=thing", False)],
)
def test_a_name_that_no_zone_or_kind_has_gets_a_notice(cli, mask, where, is_misspelt):
    save("a.png", np.uint8([BLUE, RED])[mask.astype(int)])
    options = "--objects", "thing", "--zones", "2x2", "--where", where, "--save", "none"
    assert ("never holds" in cli("run", "a.png", *CLASSES, *options).stderr) == is_misspelt
