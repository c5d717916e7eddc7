"""Kernels through ``numba.njit``, and what that route must share with the loader."""

import os
import shutil
import subprocess
import sys
from importlib.metadata import version

import pytest

from scenes import ROOT
from segment_kernels import compiler

both_routes = pytest.mark.parametrize("plain", ["0", "1"], ids=["loader", "plain"])

CALL = """
import sys, numpy as np
from segment_kernels.classify import interleave
from segment_kernels.compiler import loading_seconds, on_first_compile
rows = np.zeros((1, 1), "f4")
with on_first_compile(lambda: print("compiled")):
    interleave(rows + 7, rows)
assert loading_seconds() > 0 and rows == 7
"""


def run(code, plain="1", **environment):
    environment = {"SEGMENT_PLAIN_NUMBA": plain, "NUMBA_BOUNDSCHECK": "0"} | environment
    environment = os.environ | {name: str(value) for name, value in environment.items()}
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True, timeout=600
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.fixture
def package(tmp_path):
    """A copy of the kernels, to put on PYTHONPATH by its parent."""
    ignore = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(ROOT / "kernels" / "segment_kernels", tmp_path / "segment_kernels", ignore=ignore)


def test_labels_are_the_same_and_the_loader_is_not_imported():
    code = f"""
import hashlib, sys, segment
print(hashlib.sha256(segment.segment_image({str(ROOT / "images" / "coffee.png")!r}, 6).labels).hexdigest())
print(any(name.startswith("segment_kernels.loader") for name in sys.modules))
"""
    labels, imported = run(code).split()
    assert imported == "False" and run(code, plain="0").split()[0] == labels


@pytest.mark.parametrize("name", compiler.TESTED)
def test_a_release_that_was_not_tested_gets_plain_numba(name, monkeypatch):
    monkeypatch.delenv("SEGMENT_PLAIN_NUMBA", raising=False)
    installed = {each: tuple(map(int, version(each).split(".")[:2])) for each in compiler.TESTED}
    monkeypatch.setattr(compiler, "TESTED", {each: (found, found) for each, found in installed.items()})
    decide = compiler.uses_plain_numba.__wrapped__
    assert not decide()
    compiler.TESTED[name] = (0, 1), (0, installed[name][1] - 1)
    assert decide()


def test_numbas_cache_is_used_and_mended(tmp_path):
    assert [run(CALL, NUMBA_CACHE_DIR=tmp_path) for _ in range(2)] == ["compiled\n", ""]
    (index,) = tmp_path.rglob("*.nbi")
    os.truncate(index, 40)
    assert run(CALL, NUMBA_CACHE_DIR=tmp_path) == "compiled\n"
    assert run(CALL, NUMBA_CACHE_DIR=tmp_path, NUMBA_DISABLE_JIT=1) == "compiled\n"
    assert "data loaded" in run(CALL, NUMBA_CACHE_DIR=tmp_path, NUMBA_DEBUG_CACHE=1)


@both_routes
def test_an_edited_helper_is_noticed(package, plain):
    (package / "outer.py").write_text(
        "from segment_kernels.compiler import kernel\nfrom segment_kernels.inner import number\n"
        "@kernel\ndef answer() -> int:\n    return number()\n"
    )
    for number in (1, 22):
        (package / "inner.py").write_text(
            f"from segment_kernels.declarations import helper\n@helper\ndef number():\n    return {number}\n"
        )
        code = "from segment_kernels.outer import answer; print(answer())"
        assert run(code, plain, PYTHONPATH=package.parent, NUMBA_CACHE_DIR="") == f"{number}\n"


@both_routes
def test_an_unwritable_folder_gives_way_to_the_users_and_then_to_none(tmp_path, plain):
    # Permissions would not stop root. Windows refuses in a way that tempfile takes for a clash of names.
    code = f"""
import os, pathlib, sys, platformdirs
platformdirs.user_cache_path = lambda *_, **__: pathlib.Path(os.environ["USER_CACHE"])
def refuse(event, arguments):
    if event == "open" and str(arguments[0]).startswith({str(tmp_path / "locked")!r}):
        raise FileExistsError
sys.addaudithook(refuse)
import tempfile
tempfile.TMP_MAX = 2**31
"""
    for user_cache, said in [("user", "compiled\n"), ("user", ""), ("locked", "compiled\n")]:
        folders = {"NUMBA_CACHE_DIR": tmp_path / "locked", "USER_CACHE": tmp_path / user_cache}
        assert run(code + CALL, plain, **folders) == said


@both_routes
@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_fork_while_another_thread_compiles(tmp_path, plain):
    code = """
import os, signal, threading, warnings, numpy as np
from segment_kernels.classify import count_labels, interleave
from segment_kernels.compiler import on_first_compile
warnings.simplefilter("ignore", DeprecationWarning)  # about forking with threads
compiling = threading.Event()
with on_first_compile(compiling.set):
    threading.Thread(target=interleave, args=list(np.zeros((2, 1, 1), "f4"))).start()
    compiling.wait()
if not os.fork():
    signal.alarm(120)
    count_labels(np.zeros(1, "u1"), np.zeros((8, 256), "i8"))
    os._exit(0)
print(os.wait()[1])
"""
    assert run(code, plain, NUMBA_CACHE_DIR=tmp_path) == "0\n"
