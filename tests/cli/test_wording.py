from pathlib import Path

import pytest

from scenes import BLUE, RED, save, stripes
from segment import segment_image
from segment.cli.wording import with_flags

FLAGS = {
    name: f"--{name.replace('_', '-')}" for name in ("min_size", "match_light", "space", "seed", "method")
}


@pytest.mark.parametrize(
    ("message", "reworded"),
    [
        ("a.png: dust; min_size 9 drops them", "a.png: dust; --min-size 9 drops them"),
        ("seed has no effect unless method is gmm", "--seed has no effect unless --method is gmm"),
        ("or use space='bands'", "or use --space bands"),
        ('it clips; space="bands" (--space bands) keeps them', "it clips; --space bands keeps them"),
        ("raise min_size (--min-size N)", "raise --min-size N"),
        (
            "min_size/a min_size b.PNG: match_light undoes it",
            "min_size/a min_size b.PNG: --match-light undoes it",
        ),
        (
            "objects of min_size are dust; min_size 9 drops them",
            "objects of min_size are dust; --min-size 9 drops them",
        ),
        ("no class 'a min_size b' among ['match_light']", None),
        ("cannot read min_size.png, my_min_size or out/old min_size", None),
        ("seed=4 plot.png: it is empty", None),
        ("12 objects of seed lie in another colour space", None),
        ("the model's big match_light leaf is rare", None),
    ],
)
def test_only_options_are_reworded(message, reworded):
    assert with_flags(message, FLAGS, ["big match_light leaf"]) == (reworded or message)


def test_notices_and_errors_name_flags_and_the_library_keywords(cli):
    photo = save("min_size", image := stripes([RED, BLUE]), format="PNG").rename("match_light 1.png")
    notices = cli("run", photo, "--match-light", "--min-size", 3, "--class", "x=red", "--draws", 20).stderr
    assert "Note: --min-size has no effect without --objects" in notices and "--draws has no" in notices
    assert "unless --method is gibbs" in cli("palette", photo, "--draws", 20).stderr
    assert "--max-k must be" in cli("run", photo, "--max-k", 0, status=2).stderr
    refusal = cli("run", photo, "--max-pixels", 5, "--force", status=1).stderr
    assert refusal.startswith("Error: match_light 1.png: ") and refusal.endswith("raise --max-pixels\n")
    Path("min_size").mkdir()
    assert "--min-size" not in cli("run", "min_size", status=1).stderr
    assert segment_image(image, 2, max_k=3).notices[0].startswith("max_k has no effect")
