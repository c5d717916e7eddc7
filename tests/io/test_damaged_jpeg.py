"""A JPEG has no checksum, but damage often leaves its decoder out of step."""

import io

import numpy as np
import pytest
from PIL import Image

from segment import SegmentError
from segment.io.images import read_picture

PHOTO = np.random.default_rng(0).integers(0, 256, (128, 128, 3), np.uint8)


def encoded(image=PHOTO, **options):
    Image.fromarray(image).save(buffer := io.BytesIO(), "JPEG", quality=90, **options)
    return buffer.getvalue()


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
@pytest.mark.parametrize("filling", [b"", bytes(2000)], ids=["cut out", "zeroed"])
def test_a_lost_stretch_is_refused(options, filling):
    data = encoded(**options)
    with pytest.raises(SegmentError, match="damaged"):
        read_picture(data[:-2500] + filling + data[-500:])


@pytest.mark.parametrize("image", [PHOTO, PHOTO[..., 0]])
def test_the_habits_of_cameras_are_no_damage(image):
    data = encoded(image)
    padded, webcam = (data[:-2] + extra + data[-2:] for extra in (bytes(900), bytes(range(1, 30))))
    odd_header = data.replace(b"\xff\xdb", b"ab\xff\xdb", 1)
    for odd in (data, padded, webcam, odd_header, data + b"trailer"):
        found = read_picture(odd)
        np.testing.assert_array_equal(found.array.squeeze(), Image.open(io.BytesIO(data)))
        assert bool(found.notices) == (odd is webcam)
