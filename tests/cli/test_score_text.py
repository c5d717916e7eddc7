import numpy as np
import pytest

from fields import field
from scenes import save
from segment import load_model


@pytest.mark.parametrize("images", [1, 2])
def test_agreement_with_strokes_is_not_called_an_accuracy(cli, images):
    for seed in range(images):
        image, labels = field(seed)
        save(f"photos/{seed}.png", image)
        save(f"masks/{seed}.png", labels)
        save(f"strokes/{seed}.png", np.where(np.arange(320) % 60 < 2, labels, np.uint8(255)))
    for kind in ("masks", "strokes"):
        text = cli("fit", "photos", "--labels", kind, "--no-texture", "-o", "m.json").stdout
        assert load_model("m.json").settings["labels"] == kind
        assert ("segment check" in text) == (kind == "strokes")
        assert ("shares are off" in text) == (kind == "masks" and images == 2)
        assert "accura" not in text.lower()
