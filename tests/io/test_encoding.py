import io

import imagecodecs
import numpy as np
import pytest
from PIL import Image

from segment.io.encoding import palette_png, plain_png


@pytest.mark.parametrize("shape", [(1, 1), (7, 5, 3), (7, 5, 4), (900, 1300), (2, 700_000)])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_libpng_reads_back_what_is_written(shape, dtype):
    array = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype)[::-1, ::-1]
    np.testing.assert_array_equal(imagecodecs.png_decode(plain_png(array)), array, strict=True)


def test_a_palette_png_has_its_colours_and_one_transparent_index():
    labels, palette = (
        np.arange(256, dtype=np.uint8)[None],
        np.random.default_rng(0).integers(0, 256, (256, 3), np.uint8),
    )
    image = Image.open(io.BytesIO(palette_png(labels, palette)))
    shown = np.asarray(image.convert("RGBA"))[0]
    assert (np.asarray(image) == labels).all() and (shown[:, :3] == palette).all()
    assert shown[:, 3].tolist() == [255] * 255 + [0]
