import json
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from fields import field, save_fields
from scenes import files_in, save, table
from segment import fit_files, fit_model, load_model

FIT = ("fit", "photos", "--labels", "labels", "--names", "soil,crop,moss", "-o", "m.json")
SCORE = ("score", "photos", "--labels", "labels", "--model", "m.json")
PHOTOS, LABELS = (
    [f"{form}/plot{seed}.{suffix}" for seed in range(3)]
    for form, suffix in (("photos", "jpg"), ("labels", "png"))
)


@pytest.fixture(autouse=True)
def plots(cli):
    save_fields("photos", "labels", range(3), (120, 160))


def test_the_command_and_the_calls_learn_one_model(cli):
    assert "left out in turn" in cli(*FIT).stdout
    models = [fit_model(PHOTOS, labels=LABELS, names="soil,crop,moss")]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        models.append(fit_files(PHOTOS, labels=LABELS, names="soil,crop,moss", executor=pool))
    for path in map(Path, LABELS):
        path.rename(f"photos/{path.stem}_mask.png")
    models.append(fit_files("photos", labels="photos", names="soil,crop,moss"))
    for model in models:
        model.save("other.json")
        assert Path("other.json").read_text() == Path("m.json").read_text()
    cli("fit", PHOTOS[0], "--labels", "photos/plot0_mask.png", "--no-texture", "-o", "m.json")
    assert "texture" not in json.loads(Path("m.json").read_text())


def test_score_prints_and_writes(cli):
    cli(*FIT)
    expected = load_model("m.json").score(PHOTOS, LABELS)
    assert json.loads(cli(*SCORE, "--json").stdout) == expected.as_dict()
    for _ in range(2):  # the pictures of the first round are no inputs of the second
        assert f"{expected.mean_iou:.3f}" in cli(*SCORE, "-o", "photos/out").stdout
    assert files_in("photos/out") == ["confusion.csv", "score.csv", "score/errors.png", "score/shares.png"]
    shares = [float(row["found_share"]) for row in table("photos/out/score.csv")]
    assert np.allclose(shares, expected.found_shares.ravel())
    Path("score.csv").write_text("mine")
    assert "in the way" in cli(*SCORE, "-o", ".", status=1).stderr and Path("score.csv").read_text() == "mine"


def test_a_missing_or_wrongly_sized_picture_is_named(cli):
    cli(*FIT)
    save(LABELS[1], field(1)[1])
    for command in (FIT, SCORE):
        assert "plot1.png of plot1.jpg: they are 320 x 240" in cli(*command, status=1).stderr
    Path(LABELS[1]).unlink()
    for command in (FIT, SCORE):
        assert "labels of plot1.jpg" in cli(*command, status=1).stderr
