"""The scripts' launcher, with an environment that is there already. scripts/check-install tries the installing."""

import os
import shutil
import subprocess
import sys
import venv

from scenes import ROOT


def test_a_launcher_passes_on_arguments_input_and_status(tmp_path):
    checkout = tmp_path.resolve() / "a checkout"
    (scripts := checkout / "scripts").mkdir(parents=True)
    shutil.copy(ROOT / "scripts" / "launching.py", scripts)
    (scripts / "installing.py").write_text("def install(*_): raise SystemExit('installing')")
    (scripts / "try").write_text("from launching import launch; launch('env', '', 'python', '-c')")
    (checkout / "pyproject.toml").write_text("first")
    venv.create(checkout / "env", symlinks=sys.platform != "win32")
    (checkout / "env" / "installed").write_bytes(os.fsencode(checkout) + b"first")
    code = "import sys; print(sys.prefix, sys.argv[1:], input()); sys.exit(7)"
    command = [sys.executable, scripts / "try", code, "a b", "*"]
    done = subprocess.run(command, input="piped", capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (7, f"{checkout / 'env'} ['a b', '*'] piped\n")
    (checkout / "pyproject.toml").write_text("second")
    assert subprocess.run(command, capture_output=True, text=True).stderr == "installing\n"
