"""Run a program from one of the checkout's virtual environments.

Every run of scripts/segment waits for this, so it does without pathlib, which is slower to import than all the rest.
"""
# ruff: noqa: PTH118, PTH120, PTH123

import os
import sys

ROOT = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
PROGRAMS = "Scripts" if sys.platform == "win32" else "bin"
STAMP = "installed"


def wanted_stamp() -> bytes:
    """An environment must be made again when the checkout moves or its dependencies change."""
    with open(os.path.join(ROOT, "pyproject.toml"), "rb") as project:
        return os.fsencode(ROOT) + project.read()


def is_current(folder: str) -> bool:
    try:
        with open(os.path.join(folder, STAMP), "rb") as stamp:
            return stamp.read() == wanted_stamp()
    except OSError:
        return False


def launch(environment: str, extras: str, program: str, *arguments: str) -> None:
    """Hand over to the program, with this process's arguments after those given. It does not return."""
    folder = os.path.join(ROOT, environment)
    if not is_current(folder):
        if sys.version_info < (3, 11):  # noqa: UP036  (nothing has checked the version yet)
            sys.exit("colorseg needs Python 3.11 or later.")
        from installing import install

        install(folder, extras)
    command = [os.path.join(folder, PROGRAMS, program), *arguments, *sys.argv[1:]]
    if sys.platform != "win32":
        os.execv(command[0], command)
    # On Windows, exec would return to the shell at once, and lose the exit status.
    import signal
    import subprocess

    signal.signal(signal.SIGINT, lambda *_: None)  # the program hears Ctrl-C too, and decides when to stop
    sys.exit(subprocess.call(command))
