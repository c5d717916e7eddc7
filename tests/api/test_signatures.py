import inspect
import re
import subprocess
import sys
import typing

import numpy as np
import pytest

import segment
from scenes import BLUE, RED, ROOT, save, stripes
from segment import ColorModel, SegmentError, fit_files, fit_model, fit_points, segment_files, segment_image
from segment.base.settings import (
    RULES,
    Fitting,
    Guides,
    Labelling,
    Learning,
    Measuring,
    Merging,
    Reading,
    options_of,
)

FITTING = {*options_of(Fitting, Guides, Reading), "threads"}
APPLYING = {*options_of(Reading), "mask", "seed", "threads"}
OPTIONS = {
    segment_image: FITTING | {*options_of(Labelling)},
    segment.segment_frames: (FITTING | {*options_of(Labelling)}) - {"match_light"},
    segment_files: FITTING | {*options_of(Labelling, Measuring)},
    fit_model: {*options_of(Learning), "match_light"} | FITTING,
    fit_files: {*options_of(Learning), "match_light"} | FITTING,
    fit_points: {*options_of(Fitting), "threads"} - {"space", "robust"},
    ColorModel.segment: APPLYING | {*options_of(Labelling)},
    ColorModel.check: APPLYING | {*options_of(Labelling)},
    ColorModel.score: (APPLYING | {*options_of(Labelling, Measuring), "labels", "names", "unlabelled"})
    - {"seed", "zones", "zone_name"},
    segment.Segmentation.objects: {*options_of(Measuring), "card_patch", "max_pixels"} - {"objects"},
    segment.Segmentation.zones: {*options_of(Measuring), "card_patch", "max_pixels"},
    segment.find_regions: APPLYING | {*options_of(Merging)},
    segment.cut_out: (FITTING | {*options_of(Labelling)})
    - {"k", "method", "robust", "init", "classes", "smooth", "match_light"},
}
IMAGE = stripes([RED, BLUE], noise=3)
CLASSES = {"a": "red", "b": "blue"}


@pytest.mark.parametrize("call", OPTIONS, ids=lambda call: call.__name__)
def test_signatures_follow_the_declarations(call):
    parameters = inspect.signature(call).parameters
    assert parameters.keys() & RULES.keys() == OPTIONS[call]
    for name, parameter in parameters.items():
        assert parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        if name != "self":
            assert parameter.annotation not in (parameter.empty, typing.Any)
            assert re.search(f"^{name} : .*\n    \\S", call.__doc__, re.MULTILINE), name
        if name in RULES and name != "k" and parameter.default is not parameter.empty:
            rule = RULES[name]
            assert parameter.kind is parameter.KEYWORD_ONLY and parameter.default == rule.default
            assert typing.get_args(parameter.annotation) == rule.choices or not rule.choices


def test_mypy_rejects_misspelt_options_and_choices(tmp_path):
    calls = ['smooth=1, method="kmeans", k="auto"', "smoth=1", 'method="kmean"']
    lines = ["from segment import segment_image", *(f'segment_image("a.png", {given})' for given in calls)]
    (tmp_path / "user.py").write_text("\n".join(lines))
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", tmp_path / "user.py"]
    errors = re.findall(
        r"user.py:(\d): error: (.*)", subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    )
    assert (
        [line for line, _ in errors] == ["3", "4"] and '"smoth"' in errors[0][1] and "kmean" in errors[1][1]
    )


@pytest.mark.parametrize(
    ("options", "unused"),
    [
        ({"classes": CLASSES, "k": 6, "method": "gibbs", "noise": 3}, ["k", "method"]),
        (
            {"max_k": 3, "draws": 20, "representatives": 9, "ignore_distance": 3},
            ["representatives", "max_k", "draws", "ignore_distance"],
        ),
        ({"method": "kmeans", "covariance": "diag", "robust": False}, ["covariance", "robust"]),
        ({"init": ["red", "blue"], "restarts": 3, "k": 2}, ["restarts"]),
        (
            {
                "k": "auto",
                "max_k": 3,
                "method": "gibbs",
                "draws": 20,
                "ignore": "white",
                "ignore_distance": 3,
            },
            [],
        ),
    ],
)
def test_an_option_without_effect_gets_a_notice(tmp_path, options, unused):
    photo = save(tmp_path / "a.png", IMAGE)
    for outcome in (
        segment_image(IMAGE, **options),
        fit_model(IMAGE, **options),
        fit_files(photo, **options),
        segment_files(photo, tmp_path / "out", save="none", **options),
    ):
        assert [notice.split()[0] for notice in outcome.notices if "no effect" in notice] == unused


def test_other_calls_name_their_idle_options_too(cli):
    photo = save("a.png", IMAGE)
    assert (
        fit_model(IMAGE, 2).segment(photo, seed=1, channel_order="bgr").notices[1].startswith("channel_order")
    )
    assert fit_points([0, 4], 1, draws=20).notices == ("draws has no effect unless method is gibbs",)
    assert "Note: k has no effect beside classes" in cli("run", photo, "--class", "a=red", "-k", 3).stderr
    assert "draws has no effect" in cli("compare", photo, "--method", "gmm", "--draws", 20).stderr
    assert "no effect" not in cli("compare", photo, "--method", "gmm,gibbs", "--draws", 20).stderr


@pytest.mark.parametrize(
    "call",
    [
        lambda: segment_image(IMAGE, 0),
        lambda: segment_image(IMAGE, ignore="nocolour"),
        lambda: segment_image(np.zeros(5)),
        lambda: segment_image(IMAGE).probabilities("sky"),
        lambda: fit_points([np.nan]),
        lambda: segment_files("a.png", save="movie"),
    ],
)
def test_errors_about_values_are_value_errors(call):
    with pytest.raises(ValueError) as caught:
        call()
    assert isinstance(caught.value, SegmentError)


def test_an_unknown_keyword_is_a_type_error_and_none_is_the_default():
    with pytest.raises(TypeError, match="did you mean smooth"):
        segment_image(IMAGE, smoth=1)
    assert segment_image(IMAGE, method=None, tol=None).classes == segment_image(IMAGE).classes
