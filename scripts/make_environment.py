"""Make a virtual environment with this checkout installed: make_environment.py FOLDER EXTRAS."""

import fcntl
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def main(folder: Path, extras: str) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036  (this runs before anything has checked the version)
        print("colorseg needs Python 3.11 or later.")
        return 1
    stamp, wanted = folder / "installed", f"{ROOT}{(ROOT / 'pyproject.toml').read_text()}"
    folder.mkdir(exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # two first runs may start at once
        if stamp.exists() and stamp.read_text() == wanted:
            return 0
        print(f"Installing colorseg in {folder}, once; this takes a minute.", flush=True)
        venv.create(folder, with_pip=True, symlinks=True)
        install = [folder / "bin" / "python", "-m", "pip", "install", "--quiet", "-e", f"{ROOT}[{extras}]"]
        if status := subprocess.call(install):
            return status
        for package in ("segment", "kernels"):  # as an ordinary install does
            subprocess.call([folder / "bin" / "python", "-m", "compileall", "-q", ROOT / package])
        stamp.write_text(wanted)
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2]))
