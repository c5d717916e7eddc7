import io
import os
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from scenes import BLUE, GREEN, RED, picture, save, stripes
from segment import SegmentError, cut_out, fit_model, read_image, segment_files, segment_image

IMAGE = stripes([RED, GREEN, BLUE], noise=3)
MASK = np.tile(np.arange(30) < 20, (20, 1)).astype(np.uint8) * 255


def piped(data):
    reading, writing = os.pipe()
    os.write(writing, data)
    os.close(writing)
    return os.fdopen(reading, "rb")


FORMS = [bytes, bytearray, memoryview, io.BytesIO, piped]


class Tensor:
    """What a CPU tensor with gradients does."""

    def __init__(self, array, has_gradients=True):
        self._array, self._has_gradients = array, has_gradients
        self.shape, self.ndim = array.shape, array.ndim

    def detach(self):
        return Tensor(self._array, False)

    def __iter__(self):
        return map(Tensor, self._array)

    def __array__(self, dtype=None, copy=None):
        if self._has_gradients:
            raise RuntimeError("detach it first")
        return self._array


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "webp", "gif", "bmp", "avif"])
@pytest.mark.parametrize("form", FORMS)
def test_content_reads_as_its_path_does(tmp_path, form, suffix):
    turned = Image.Exif()
    turned[274] = 6
    path = save(tmp_path / f"a.{suffix}", IMAGE, exif=turned)
    assert np.array_equal(read_image(form(path.read_bytes())), read_image(path))


@pytest.mark.parametrize("form", FORMS)
def test_masks_marks_labels_and_examples_may_be_content(tmp_path, form):
    def held(array):
        return form(save(tmp_path / "held.png", array).read_bytes())

    pooled = fit_model([held(IMAGE), held(IMAGE)], 2, mask=held(MASK))
    assert pooled.colors == fit_model([IMAGE, IMAGE], 2, mask=MASK).colors
    assert (pooled.segment(held(IMAGE), mask=held(MASK)).labels[:, 20:] == 255).all()
    named = fit_model(classes={"red": held(IMAGE[:, :10]), "rest": [held(IMAGE[:, 10:]), "white"]})
    assert named.segment(IMAGE).classes[0].pixels == 200
    assert named.score(held(IMAGE), held((IMAGE[..., 0] < 128).astype(np.uint8))).mean_iou == 1
    marks = np.zeros((20, 30, 3), np.uint8)
    marks[2:18, 2:6], marks[2:18, 24:28] = (255, 0, 0), (0, 0, 255)
    by_path = cut_out(IMAGE, save(tmp_path / "marks.png", marks))
    assert np.array_equal(cut_out(held(IMAGE), held(marks)).labels, by_path.labels)
    photo = save(tmp_path / "a.png", IMAGE)
    assert segment_files(photo, tmp_path / "out", k=2, mask=held(MASK)).finished == 1
    assert segment_files(photo, tmp_path / "out", k=2, mask=held(MASK)).skipped == 1
    assert segment_files(photo, tmp_path / "out", k=2, mask=held(~MASK)).finished == 1


def test_a_file_is_left_open_and_in_place_and_bad_ones_are_refused(tmp_path):
    path = save(tmp_path / "a.png", IMAGE)
    with path.open("rb") as file:
        file.seek(7)
        assert len(fit_model(file, 3).names) == 3 and file.tell() == 7
    with path.open() as text:
        for bad, cause in ((file, "closed"), (text, '"rb"'), (b"", "empty"), (b"words", "not an image")):
            with pytest.raises(SegmentError, match=cause):
                segment_image(bad)


def test_tensors_and_batches_with_their_channels_first():
    first, expected = IMAGE.transpose(2, 0, 1) / np.float32(255), segment_image(IMAGE, 2, mask=MASK)
    found = segment_image(Tensor(first), 2, channel_axis=0, mask=Tensor(MASK[None]))
    assert np.array_equal(found.labels, expected.labels)
    for axis in (0, 1, -3):
        model = fit_model(Tensor(np.stack([first, first])), 3, channel_axis=axis)
        assert model.colors == fit_model([IMAGE, IMAGE], 3).colors


def test_a_tensor_of_a_type_that_numpy_lacks():
    floats = Tensor(IMAGE / np.float32(255), False)
    tensor = SimpleNamespace(dtype="torch.bfloat16", shape=IMAGE.shape, __array__=None, float=lambda: floats)
    tensor.detach = lambda: tensor
    assert np.array_equal(segment_image(tensor, 3).labels, segment_image(IMAGE, 3).labels)


def test_a_result_is_saved_as_a_palette_png(tmp_path):
    result, buffer = segment_image(IMAGE, 2, mask=MASK), io.BytesIO()
    result.save(path := tmp_path / "new" / "out.png")
    result.save(buffer)
    assert path.read_bytes() == buffer.getvalue() == result.to_png()
    assert np.array_equal(picture(path), result.labels)
    assert np.array_equal(np.asarray(Image.open(buffer).convert("RGB")), result.render())
    with pytest.raises(ValueError, match=re.escape("end in .png")):
        result.save(Path(tmp_path, "out.jpg"))


def test_notebooks_get_small_pictures_and_names_as_text(coffee):
    result = segment_image(np.tile(coffee, (2, 2, 1)), classes={"<b>cup": "white", "rest": "brown"})
    for shown in (result, result.model):
        assert max(picture(io.BytesIO(shown._repr_png_())).shape) <= 400
        assert "&lt;b&gt;cup" in shown._repr_html_() and "<b>" not in shown._repr_html_()
