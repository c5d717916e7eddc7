import numpy as np
import pytest
from scipy import ndimage

from scenes import GREEN, picture, save, stripes
from segment import segment_image
from segment.base.workers import Workers
from segment.color.outlines import distinct_palette, draw_outlines
from segment.color.spaces import convert_rows


@pytest.mark.parametrize(("shape", "thickness"), [((1, 1), 1), ((700, 400), 1), ((90, 4100), 2)])
@pytest.mark.parametrize("tint", [False, True])
def test_outlines_match_a_naive_drawing(shape, thickness, tint):
    rng = np.random.default_rng(0)
    labels = rng.integers(-1, 5, (100, 600), np.int32).repeat(7, 0).repeat(7, 1)[: shape[0], : shape[1]]
    photo, palette = rng.integers(0, 256, (*shape, 3), np.uint8), distinct_palette(4)
    cross = np.zeros((2 * thickness + 1,) * 2, bool)
    cross[thickness] = cross[:, thickness] = True
    high, low = (
        f(labels, footprint=cross, mode="nearest") for f in (ndimage.maximum_filter, ndimage.minimum_filter)
    )
    colors, is_drawn = palette[labels % 4], np.isin(labels, range(4))[..., None]
    expected = np.where((high != low)[..., None], colors, 0.75 * photo + 0.25 * colors if tint else photo)
    drawn = draw_outlines(photo.copy(), labels, palette, Workers(3), tint)
    assert np.abs(drawn - np.where(is_drawn, expected, photo).astype(float)).max() < 1


def test_the_colours_differ_clearly():
    colors = convert_rows(np.vstack([distinct_palette(12), [255, 0, 255]]), "lab")
    assert np.linalg.norm(colors[:, None] - colors, axis=2)[np.triu_indices(13, 1)].min() > 30


def test_classes_of_like_colours_are_told_apart_in_every_view(cli):
    image = stripes([GREEN, np.add(GREEN, 10)], 80, height=160)
    for name in ("in/a.png", "in/b.png"):
        save(name, image)
    cli("run", "in", "-k", 2, "--save", "overlay")
    saved = (
        picture("segment-output/overlay/a.png.jpg"),
        picture("segment-output/thumbnails/a.png.jpg")[:, 320:],
    )
    for view in (segment_image(image, 2).overlay(), *saved):
        left, right = view[80, [40, 120]].astype(int)
        assert view.shape == image.shape and np.abs(left - right).min() > 40
