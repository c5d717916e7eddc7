"""Make a virtual environment with this checkout installed."""

import errno
import subprocess
import sys
import time
import venv
from pathlib import Path

from launching import PROGRAMS, ROOT, STAMP, is_current, wanted_stamp


def install(folder: str, extras: str) -> None:
    """Exits if that fails. Standard input and output are left alone, as they may carry the command's image."""
    Path(folder).mkdir(exist_ok=True)
    with Path(folder, "lock").open("w") as lock:
        _wait_for(lock.fileno())  # two first runs may start at once
        if is_current(folder):
            return
        print(f"Installing colorseg in {folder}, once; this takes a minute.", file=sys.stderr, flush=True)
        venv.create(folder, with_pip=True, symlinks=sys.platform != "win32")

        def run(*arguments: str | Path) -> int:
            command = [Path(folder, PROGRAMS, "python"), "-m", *arguments]
            return subprocess.call(command, stdin=subprocess.DEVNULL, stdout=sys.stderr)

        # Where the newest release has no wheel, as on older Macs, an earlier one spares a build from source.
        if status := run("pip", "install", "--quiet", "--prefer-binary", "-e", f"{ROOT}[{extras}]"):
            sys.exit(status)
        run("compileall", "-q", Path(ROOT, "segment"), Path(ROOT, "kernels"))  # as an ordinary install does
        Path(folder, STAMP).write_bytes(wanted_stamp())


def _wait_for(lock: int) -> None:
    """Take the lock, which goes with the file or the process. A file system without locks does without."""
    while True:
        try:
            if sys.platform == "win32":
                import msvcrt

                return msvcrt.locking(lock, msvcrt.LK_NBLCK, 1)
            import fcntl

            return fcntl.flock(lock, fcntl.LOCK_EX)
        except OSError as error:
            if error.errno != errno.EACCES:
                return
            time.sleep(0.5)
