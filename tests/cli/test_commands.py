import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from scenes import BLUE, GREEN, RED, ROOT, WHITE, files_in, picture, save, stripes, table
from segment import load_model, segment_image

COFFEE = ROOT / "images" / "coffee.png"


def test_the_default_run(cli):
    output = cli("run", COFFEE, "-k", 3).stdout
    maps = [f"probabilities/coffee.png.{label}.png" for label in range(3)]
    expected = [
        "classes.csv",
        "overview/coffee.png.png",
        *maps,
        "reports/coffee.png.json",
        "segmented/coffee.png.png",
        "summary.csv",
    ]
    assert files_in("segment-output") == expected
    report = json.loads(Path("segment-output/reports/coffee.png.json").read_text())
    assert list(report["timings"]) == [
        "startup",
        "read",
        "histogram",
        "kmeans",
        "em",
        "labelling",
        "probabilities",
        "write",
    ]
    assert report["options"]["k"] == 3 and report["convergence"]["converged"]
    assert [row["color"] for row in table()] == [row["color"] for row in report["classes"]]
    assert all(row["color"] in output for row in table()) and "MP/s" in output and "\x1b" not in output


@pytest.mark.parametrize("repeat", [1, 2])
def test_every_file_holds_what_the_library_gives(cli, coffee, repeat):
    image = np.dstack([coffee, np.full(coffee.shape[:2], 255, np.uint8)]).repeat(repeat, axis=0)
    image[:50, :, 3] = 0
    cli("run", save("a.png", image), "-k", 3, "--min-confidence", 0.8, "--save", "all", "-o", "out")
    result = segment_image(image, 3, min_confidence=0.8)
    with Image.open("out/segmented/a.png.png") as segmented:
        assert segmented.mode == "P" and (np.asarray(segmented) == result.labels).all()
        shown = np.asarray(segmented.convert("RGBA"))
    assert (shown[..., :3] == result.render()).all() and (shown[..., 3] == image[..., 3]).all()
    assert (picture("out/labels/a.png.png") == result.labels).all()
    assert (np.load("out/raw/a.png.npy") == result.probabilities()).all()
    assert np.abs(picture("out/confidence/a.png.png") - 255 * result.confidence()).max() <= 0.501
    for label in range(3):
        assert (picture(f"out/masks/a.png.{label}.png") == 255 * (result.labels == label)).all()
        assert (
            np.abs(picture(f"out/probabilities/a.png.{label}.png") - 255 * result.probabilities(label)).max()
            <= 0.501
        )
    assert np.abs(picture("out/overlay/a.png.jpg") - result.overlay().astype(int))[60:].mean() < 8
    rows = table("out/classes.csv")
    assert rows[-1]["name"] == "unsure" and sum(float(row["share"]) for row in rows) == pytest.approx(1)


@pytest.mark.parametrize("shape", [(1, 1), (1, 3000), (3000, 1)])
@pytest.mark.parametrize(
    "options", [[], ["--method", "spectral", "-k", "auto"], ["--space", "bands", "--method", "gibbs"]]
)
def test_odd_shapes_get_every_output(cli, shape, options):
    image = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    cli("run", save("a.png", image), save("b.png", image), "--save", "all", *options)
    assert picture("segment-output/labels/a.png.png").shape == shape


def test_palette_prints_json_and_writes_nothing(cli):
    save("a.png", stripes([RED, BLUE], [30, 10]))
    result = cli("palette", "a.png", "--json")
    assert [(row["color"], row["share"]) for row in json.loads(result.stdout)[0]["classes"]] == [
        ("#1428be", 0.25),
        ("#c81e1e", 0.75),
    ]
    assert "2 of the 6" in result.stderr and files_in(".") == ["a.png"]


def test_lesion_over_leaf_from_swatches(cli):
    save("leaf.png", stripes([GREEN], noise=5))
    save("photo.png", stripes([WHITE, GREEN, RED], [60, 30, 10], noise=2))
    cli(
        "fit",
        "--class",
        "paper=white",
        "--class",
        "leaf=leaf.png",
        "--class",
        "lesion=200,30,30",
        "--class",
        "lesion=#800,#a52",
        "-o",
        "m.json",
    )
    assert load_model("m.json").names == ("paper", "leaf", "lesion")
    cli("run", "photo.png", "--model", "m.json", "--exclude-class", "paper")
    assert [(row["name"], row["pixels"], row["share"], row["status"]) for row in table()] == [
        ("paper", "1200", "", "excluded"),
        ("leaf", "600", "0.75", "ok"),
        ("lesion", "200", "0.25", "ok"),
    ]
    assert (
        "no class 'sky'"
        in cli("run", "photo.png", "--model", "m.json", "--exclude-class", "sky", status=2).stderr
    )
    assert "already fixes" in cli("run", "photo.png", "--model", "m.json", "-k", 2, status=2).stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["-k", "0"],
        ["-k", "300"],
        ["-k", "x"],
        ["--noise", "-1"],
        ["--save", "movie"],
        ["--class", "leaf"],
        ["--class", "leaf=gren"],
        ["--model", COFFEE],
        ["--ignore", "#12"],
        ["--init", "red,nocolour"],
    ],
)
def test_wrong_usage_has_status_2_and_writes_nothing(cli, arguments):
    assert "Error" in cli("run", COFFEE, *arguments, status=2).stderr
    assert not Path("segment-output").exists()


def test_fit_does_not_write_over_a_photograph(cli):
    before = save("a.png", stripes([RED])).read_bytes()
    cli("fit", "-o", "a.png", COFFEE, status=2)
    assert Path("a.png").read_bytes() == before
    Path("notes.json").write_text("{}")
    cli("fit", "-o", "notes.json", COFFEE, status=2)


def test_compare_shows_the_mixture_fitting_better_and_kmeans_closer(cli):
    fits = json.loads(cli("compare", COFFEE, "-k", "3,auto", "--no-robust", "--json").stdout)
    gmm, kmeans = fits[:2]
    assert len(fits) == 10 == len(table("segment-output/compare/coffee.png.csv"))
    assert gmm["log_likelihood"] > kmeans["log_likelihood"] and kmeans["rms_error"] < gmm["rms_error"]
    assert gmm["log_likelihood"] == pytest.approx(
        segment_image(COFFEE, 3, robust=False).model.mixture.history[-1], abs=1e-4
    )
    assert picture("segment-output/compare/coffee.png.png").shape[1] > 1500


def test_reports_carry_the_curve_and_the_intervals(cli):
    cli("run", COFFEE, "-k", "auto", "--save", "report", "-o", "auto")
    cli("run", COFFEE, "--method", "gibbs", "--save", "report", "-o", "gibbs")
    auto, gibbs = (
        json.loads(Path(folder, "reports/coffee.png.json").read_text()) for folder in ("auto", "gibbs")
    )
    assert auto["convergence"]["selection"]["chosen"] == len(auto["classes"])
    for entry, interval in zip(gibbs["model"]["classes"], gibbs["convergence"]["components"], strict=True):
        (component,) = entry["components"]
        assert interval["weight_interval"][0] < component["weight"] < interval["weight_interval"][1]
        assert all(
            low < mean < high
            for mean, (low, high) in zip(component["mean"], interval["mean_interval"], strict=True)
        )


@pytest.mark.parametrize(("count", "dtype"), [(7, np.uint8), (300, np.uint16)])
def test_regions_writes_files_that_agree(cli, count, dtype):
    assert f"{count} regions" in cli("regions", COFFEE, "--count", count).stdout
    stem = "segment-output/regions/coffee.png"
    labels, rows = picture(f"{stem}.png"), table(f"{stem}.csv")
    assert (
        labels.dtype == dtype and [int(row["area"]) for row in rows] == np.bincount(labels.ravel()).tolist()
    )
    assert "#" + picture(f"{stem}.mean.png")[0, 0].tobytes().hex() == rows[0]["color"]
    assert len(json.loads(Path(f"{stem}.geojson").read_text())["features"]) == count
    assert Path(f"{stem}.svg").read_text().count("<path") == count
    assert picture(f"{stem}.outlines.jpg").shape == (400, 600, 3)
    cli("regions", COFFEE, "--count", 3, "--scale", 2, status=2)


def test_cutout_keeps_only_what_is_marked(cli):
    image, marks = stripes([RED, BLUE], 40, 60, noise=3), np.zeros((60, 80), np.uint8)
    marks[10:50, 10:13], marks[10:50, 67:70] = 1, 2
    cli("cutout", save("a.png", image), "--scribbles", save("marks.png", marks))
    mask, layer = (picture(f"segment-output/cutouts/a.png.1{suffix}") for suffix in (".mask.png", ".png"))
    assert (mask == 255 * (np.arange(80) >= 40)).all()
    assert (layer[:, 45:, :3] == image[:, 45:]).all() and (layer[:, 45:, 3] == 255).all()
    assert not layer[:, :35].any()
    cli("fit", "a.png", "--scribbles", "marks.png", "-o", "m.json")
    assert (load_model("m.json").segment(image).labels * 255 == mask).all()
    assert "Error" in cli("cutout", "a.png", "--scribbles", save("one.png", marks % 2), status=1).stderr


def test_fit_tells_of_an_example_without_the_card(cli):
    told = cli("fit", "--class", f"cup={COFFEE}", "--class", "sky=blue", "--card", "-o", "m.json").stderr
    assert told.count("an example that shows no card") == 1
