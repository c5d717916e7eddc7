import subprocess
import sys

from scenes import ROOT

NOT_NEEDED = (
    *("check", "cutout", "io.annotations", "light", "measure", "model.scores", "paint", "regions"),
    *("reports.gallery", "run.pooling", "cli.fit_command"),
)


def test_a_run_on_one_photograph_imports_no_other_feature(tmp_path):
    code = "import sys; from segment.cli import main; main(standalone_mode=False); print(*sys.modules)"
    command = [sys.executable, "-c", code, "run", ROOT / "images" / "coffee.png", "-q", "-o", tmp_path]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "segment.run.runner" in modules
    assert not {f"segment.{name}" for name in NOT_NEEDED} & set(modules)
