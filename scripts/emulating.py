"""Pythons of other systems, for scripts/check-install: Windows under Wine, and ARM64 Linux under QEMU."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from launching import ROOT, STAMP, is_current, wanted_stamp

Command = list[str | Path]

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "colorseg-checks")
WINE, QEMU = Path("/usr/lib/wine/wine64"), Path("/usr/bin/qemu-aarch64-static")


def run(*command: str | Path, **options: Any) -> None:
    if status := subprocess.call(command, **options):
        sys.exit(f"Status {status} from: {shlex.join(map(str, command))}")


def _provide(program: Path, *packages: str) -> None:
    if not program.exists():
        run("apt-get", "update", "-qq")
        install = "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "install", "-qq"
        run(*install, "--no-install-recommends", *packages)


def windows_python() -> Command:
    """conda-forge's CPython for Windows, with nothing installed."""
    _provide(WINE, "wine", "wine64")
    home = CACHE / "windows"
    python, ready = home / "python", home / "ready"
    wine: Command = [
        # Python fails on a Unix file.
        *("bash", "-c", 'exec env "$@" </dev/null > >(cat) 2> >(cat >&2)', "wine"),
        "--unset=OPENBLAS_CORETYPE",  # Pinned to another processor, NumPy's OpenBLAS for Windows can crash.
        "LC_ALL=C.UTF-8",
        "WINEDEBUG=-all",
        f"WINEPREFIX={home / 'wine'}",
        f"WINEPATH=Z:{python};Z:{python / 'Library' / 'bin'}",
        # Wine's C library lacks functions that NumPy calls, so conda-forge's comes first. The rest open dialogs.
        "WINEDLLOVERRIDES=ucrtbase=n,b;mscoree,mshtml=;winedbg.exe=d",
        WINE,
    ]
    if not ready.exists():
        shutil.rmtree(home, ignore_errors=True)
        create = "micromamba", "create", "--yes", "--quiet", "--platform", "win-64"
        run(*create, "--prefix", python, "--channel", "conda-forge", "python=3.12")
        # Wine 8 aborts in WMI and in CopyFile2, and Python can do without both.
        (python / "DLLs" / "_wmi.pyd").unlink()
        source = (module := python / "Lib" / "shutil.py").read_bytes()
        module.unlink()  # it is a hard link into micromamba's cache
        module.write_bytes(source + b"\ndel _winapi.CopyFile2\n")
        run(*wine, "winecfg", "-v", "win10")
        # A virtual environment's programs lie elsewhere, and would get Wine's C library after all.
        shutil.copy(python / "ucrtbase.dll", home / "wine" / "drive_c" / "windows" / "system32")
        ready.touch()
    return [*wine, python / "python.exe"]


def copy_of_checkout() -> Path:
    """The working tree's files, in a checkout for Windows that keeps its environments and compiled kernels."""
    copy = CACHE / "windows" / "checkout"
    run("git", "init", "--quiet", copy)
    run("git", "clean", "--quiet", "--force", "-d", cwd=copy)
    listing = "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"
    for name in os.fsdecode(subprocess.check_output(listing, cwd=ROOT)).split("\0"):
        if Path(ROOT, name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(Path(ROOT, name), copy / name)
    return copy


def arm64_python() -> Command:
    """Debian's CPython for ARM64, with this checkout installed from a wheel."""
    _provide(QEMU, "qemu-user-static")
    home = CACHE / "arm64"
    system, libraries = home / "system", home / "libraries"
    if not system.exists():
        _unpack_arm64_packages(home / "apt", system, "python3", "libstdc++6")
    python = (system / "usr" / "bin" / "python3").resolve()
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--upgrade", "--only-binary=:all:"]
    install += ["--no-compile", f"--python-version={python.name.removeprefix('python')}"]
    install += [f"--platform=manylinux{tag}_aarch64" for tag in ("2014", *(f"_2_{n}" for n in range(17, 37)))]
    if not is_current(str(libraries)):
        shutil.rmtree(libraries, ignore_errors=True)
        run(*install, "--target", libraries, ROOT)
        (libraries / STAMP).write_bytes(wanted_stamp())
    run(*install, "--target", libraries, "--no-deps", ROOT)
    settings = f"QEMU_LD_PREFIX={system}", f"PYTHONPATH={libraries}", f"NUMBA_CACHE_DIR={home / 'kernels'}"
    return ["env", *settings, QEMU, "-cpu", "neoverse-n1", python, "-S"]


def _unpack_arm64_packages(state: Path, target: Path, *packages: str) -> None:
    """With their dependencies. APT keeps its state in ``state``, so the system's own is untouched."""
    for folder in ("lists/partial", "archives/partial"):
        (state / folder).mkdir(parents=True, exist_ok=True)
    (state / "status").touch()
    settings = {
        "APT::Architecture": "arm64",
        "APT::Architectures": "arm64",
        "Dir::State::Lists": state / "lists",
        "Dir::State::Status": state / "status",
        "Dir::Cache": state,
    }
    apt = "apt-get", "-qq", *(f"--option={name}={value}" for name, value in settings.items())
    run(*apt, "update")
    run(*apt, "install", "--download-only", "--no-install-recommends", *packages)
    for package in (state / "archives").glob("*.deb"):
        run("dpkg", "--extract", package, state / "unpacked")
    (state / "unpacked").rename(target)
