import numpy as np
import pytest
from PIL import Image

from scenes import BLUE, GREEN, RED, picture, save, stripes
from segment import segment_image


@pytest.mark.parametrize(
    ("arguments", "sheet"),
    [(["run", "-k", 3], "overview"), (["compare", "--method", "gmm", "-k", 3], "compare")],
)
def test_a_sheet_shows_the_photograph_its_classes_and_text(cli, arguments, sheet):
    image = stripes([RED, GREEN, BLUE], 100, 200, noise=10)
    cli(*arguments, save("a.png", image))
    shown = picture(f"segment-output/{sheet}/a.png.png")
    counts = {color: count for count, color in Image.fromarray(shown).getcolors(1 << 24)}
    assert counts[255, 255, 255] > shown[..., 0].size / 4
    for found in segment_image(image, 3).classes:
        color = tuple(bytes.fromhex(found.color[1:]))
        near = np.abs(shown.astype(int) - color).max(axis=2) < 25
        assert counts[color] > 15_000 and near.sum() - counts[color] > 15_000
    assert counts[0x22, 0x22, 0x22] > 50
