"""Objects and zones, beside scikit-image. Both start from the labels and the photograph."""

import numpy as np
from scipy import ndimage
from skimage import color, feature, measure, segmentation

from benchmarks.measure import faster, figure, seconds, within
from evaluation.trays import photographed, tray
from segment import segment_image

CLASSES = {"card": "#c4cad0", "seed": "#6e4628"}
PROPERTIES = (
    "area",
    "axis_major_length",
    "axis_minor_length",
    "perimeter",
    "centroid",
    "intensity_mean",
    "bbox",
    "equivalent_diameter_area",
    "area_filled",
    "solidity",
    "orientation",
)
LENGTH, WIDTH = 40, 22


def _watershed(mask):
    distances = ndimage.distance_transform_edt(mask)
    peaks = np.zeros(mask.shape, bool)
    peaks[tuple(feature.peak_local_max(distances, min_distance=WIDTH // 2, exclude_border=False).T)] = True
    return segmentation.watershed(-distances, measure.label(peaks), mask=mask)


def _dots(count):
    """That many objects of 3 x 3 pixels, labelled."""
    side = round(count**0.5)
    return segment_image(photographed(np.tile(np.pad(np.ones((3, 3), bool), 1), (side, side))), 2)


def _plots(count, side=30):
    """That many slanted plots, over an image that grows with them."""
    rows = round(count**0.5)
    ring = np.array([[2, 0], [side, 2], [side - 2, side], [0, side - 2], [2, 0]])
    shapes = [
        {"type": "Polygon", "coordinates": [(ring + side * np.array(at)).tolist()]}
        for at in np.ndindex(rows, rows)
    ]
    return _dots((rows * side // 5) ** 2), [{"type": "Feature", "geometry": shape} for shape in shapes]


def run(data, share=1.0):
    """``share`` shrinks every case, for a quick check."""
    count, shape = round(5000 * share), (round(3000 * share**0.5), round(4000 * share**0.5))
    photo = photographed(tray(shape, count, LENGTH, WIDTH))
    result = segment_image(photo, classes=CLASSES)
    mask = result.labels == 1
    channels = np.dstack([photo, color.rgb2lab(photo)])  # not timed, though ours converts to Lab as it goes
    theirs = seconds(
        lambda: measure.regionprops_table(measure.label(mask, connectivity=1), channels, PROPERTIES), 3
    )[0]
    ours = seconds(lambda: result.objects("seed").table)[0]
    faster(f"{count:,} objects against label and regionprops_table", ours, theirs, ">= 10")
    theirs, basins = seconds(lambda: _watershed(mask), 3)
    ours, found = seconds(lambda: result.objects("seed", split=True))
    faster("split and measured, against the distance transform and watershed alone", ours, theirs, ">= 10")
    figure("our count", len(found), f"of {count:,}")
    figure("their count", basins.max(), f"of {count:,}")

    few, many = (_dots(count * share) for count in (100_000, 1_000_000))
    for split in (False, True):
        times = [
            seconds(lambda dots=dots, split=split: dots.objects(0, split=split), 3)[0] for dots in (many, few)
        ]
        within(f"a million objects against 100,000{', split' * split}", *times, "<= 13")
    cases = [_plots(count * share) for count in (10_000, 1024)]
    times = [
        seconds(lambda case=case: case[0].zones({"type": "FeatureCollection", "features": case[1]}), 3)[0]
        for case in cases
    ]
    within("10,000 zones against 1,024", *times, "<= 13")
