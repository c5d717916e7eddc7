import json

import numpy as np
import pytest

from scenes import BLUE, GREEN, RED, ROOT, stripes
from segment import SegmentError, fit_model, load_model
from segment.base.settings import METHODS

FORMAT_1 = ROOT / "tests" / "data" / "model-format-1.json"


@pytest.mark.parametrize(
    "options",
    [*({"method": method} for method in METHODS), {"k": "auto"}, {"space": "chroma"}, {"space": "bands"}],
)
def test_a_saved_model_gives_the_same_numbers(coffee, tmp_path, options):
    model = fit_model(coffee, **options)
    model.save(tmp_path / "model.json")
    loaded = load_model(tmp_path / "model.json")
    before, after = model.segment(coffee), loaded.segment(coffee)
    assert before.classes == after.classes and (before.probabilities() == after.probabilities()).all()
    assert (loaded.mixture.history, loaded.mixture.details) == (model.mixture.history, model.mixture.details)


def test_format_1_still_opens():
    result = load_model(FORMAT_1).segment(stripes([GREEN, RED, BLUE], [10, 20, 10]))
    assert [(found.name, found.color, found.share) for found in result.classes] == [
        ("leaf", "#28a03c", 0.25),
        ("other", "#6e236e", 0.75),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_classes_can_be_renamed_in_any_editor(tmp_path, encoding):
    path = tmp_path / "model.json"
    path.write_text(FORMAT_1.read_text().replace('"leaf"', '"Grün [\\n1]"'), encoding, newline="\r\n")
    load_model(path).save(path)
    assert load_model(path).names == ("Grün [\n1]", "other")


def test_classes_of_one_name_merge(coffee, tmp_path):
    model, path = fit_model(coffee, 4), tmp_path / "model.json"
    model.save(path)
    path.write_text(path.read_text().replace("class 3", "class 1"))
    merged = load_model(path)
    assert merged.names == model.names[:3] and merged.colors == model.colors[:3]
    before, after = model.segment(coffee).probabilities(), merged.segment(coffee).probabilities()
    assert np.allclose(after[..., 1], before[..., 1] + before[..., 3], atol=1e-5)
    assert np.allclose(after[..., [0, 2]], before[..., [0, 2]], atol=1e-5)


def edited(change):
    document = json.loads(FORMAT_1.read_text())
    change(document, document["classes"][0], document["classes"][0]["components"][0])
    return json.dumps(document).encode()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: b"", "line 1"),
        (lambda: FORMAT_1.read_bytes()[:300], "not valid JSON"),
        (lambda: b"\x80\x04\x95pickle", "UTF-8"),
        (lambda: b"[" * 100_000, "not a colorseg model"),
        (lambda: b'{"classes": []}', "not a colorseg model"),
        (lambda: edited(lambda file, *_: file.update(format=4)), "upgrade"),
        (lambda: edited(lambda file, *_: file.update(space="hsv")), "space"),
        (lambda: edited(lambda file, *_: file.update(fit=3)), "damaged"),
        (lambda: edited(lambda _, entry, __: entry.update(name=7)), "name"),
        (lambda: edited(lambda _, entry, __: entry.update(color="#12")), "not a colour"),
        (lambda: edited(lambda *parts: parts[2].update(weight=-1)), "weight"),
        (lambda: edited(lambda *parts: parts[2].update(blends=3)), "blends"),
        (lambda: edited(lambda *parts: parts[2].update(blends=[{"weight": 1}])), "blends.*mean"),
        (lambda: edited(lambda *parts: parts[2].update(mean=[1, 2, np.nan])), "mean"),
        (
            lambda: edited(lambda *parts: parts[2].update(covariance=np.ones((3, 3)).tolist())),
            "positive definite",
        ),
    ],
)
def test_a_damaged_file_is_refused_with_its_name_and_cause(tmp_path, content, cause):
    (tmp_path / "bad.json").write_bytes(content())
    with pytest.raises(SegmentError, match=f"bad.json.*{cause}"):
        load_model(tmp_path / "bad.json")
