import multiprocessing
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from scenes import ROOT
from segment import fit_model, segment_image
from segment.base.settings import METHODS
from segment.base.workers import cpu_quota
from segment_kernels.compiler import uses_plain_numba

loader_only = pytest.mark.skipif(uses_plain_numba(), reason="tests the loader's cache")


def fingerprint(image, **options):
    result = segment_image(image, 5, **options)
    mixture = result.model.mixture
    return (
        result.labels.tobytes(),
        mixture.means.tobytes(),
        mixture.history,
        result.probabilities(1).tobytes(),
    )


@pytest.fixture(scope="module")
def large(coffee):
    image = coffee.repeat(3, axis=0).repeat(3, axis=1)
    return image // 2 + np.random.default_rng(0).integers(0, 20, image.shape, np.uint8)


@pytest.mark.parametrize("options", [*({"method": method} for method in METHODS), {"deep": 200}, {"deep": 1}])
def test_threads_change_no_byte(large, options):
    image = large.astype(np.uint16) * options.pop("deep") if "deep" in options else large
    assert len({fingerprint(image, threads=threads, **options) for threads in (1, 2, 7)}) == 1


def test_four_calling_threads(large):
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(fingerprint, [large] * 4)) == {fingerprint(large)}


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("start", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()}))
def test_process_pools_after_use(large, start):
    model = pickle.loads(pickle.dumps(fit_model(large)))
    with multiprocessing.get_context(start).Pool(2) as pool:
        models = pool.map_async(fit_model, [large] * 2).get(timeout=120)
    assert all((other.mixture.means == model.mixture.means).all() for other in models)


def python(code, **environment):
    return subprocess.Popen(
        [sys.executable, "-c", code],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def test_two_first_runs_at_once_say_that_they_compile(tmp_path):
    code = f"from segment.cli import main; main(['palette', {str(ROOT / 'images' / 'coffee.png')!r}])"
    first = [run.communicate() for run in [python(code, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2)]]
    output, errors = python(code, NUMBA_CACHE_DIR=str(tmp_path)).communicate()
    assert "class 5" in output and errors == ""
    assert all(text == output for text, _ in first) and any("Compiling" in notices for _, notices in first)


def test_no_writable_folder_for_the_cache(tmp_path):
    # A file in the place of each folder stops even root from writing there.
    package = shutil.copytree(
        ROOT / "kernels" / "segment_kernels", tmp_path / "segment_kernels", ignore=lambda *_: ["__pycache__"]
    )
    (package / "__pycache__").touch()
    (tmp_path / "home").touch()
    code = "import segment, segment_kernels; print(segment.fit_points([0, 4], 1).means, segment_kernels.__file__)"
    home = str(tmp_path / "home")
    output, errors = python(
        code, PYTHONPATH=str(tmp_path), HOME=home, XDG_CACHE_HOME=home, NUMBA_CACHE_DIR=""
    ).communicate()
    assert output.startswith(f"[[2.]] {package}"), errors


def test_help_imports_nothing_heavy():
    code = "import sys; from segment.cli import main; main(['run', '-h'], standalone_mode=False)"
    code += "; print(*sys.modules)"
    modules = python(code).communicate()[0].split()
    assert "segment.cli" in modules and not {"numba", "numpy", "PIL", "cv2"} & set(modules)


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: os.truncate(path, 0),
        lambda path: os.truncate(path, 40),
        lambda path: path.write_bytes(path.read_bytes()[:-200] + bytes(200)),
        lambda path: (path.unlink(), path.mkdir()),
    ],
)
@loader_only
def test_a_damaged_kernel_cache_is_compiled_again(tmp_path, damage):
    code = "import numpy as np; from segment_kernels.classify import interleave"
    code += "; rows = np.zeros((1, 1), 'f4'); interleave(rows + 7, rows); print(rows)"
    python(code, NUMBA_CACHE_DIR=str(tmp_path)).communicate()
    (cached,) = tmp_path.rglob("*.kernel")
    damage(cached)
    assert python(code, NUMBA_CACHE_DIR=str(tmp_path)).communicate() == ("[[7.]]\n", "")


@pytest.mark.parametrize("module", ["click", "numpy", "llvmlite", "segment.run.commands.segmenting"])
def test_ctrl_c_during_start_up(module):
    code = f"""
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(lambda event, given: event == "import" and given[0] == {module!r} and signal.raise_signal(2))
sys.argv[1:] = "palette", {str(ROOT / "images" / "coffee.png")!r}
from segment.__main__ import start
start()
"""
    process = python(code)
    assert "Traceback" not in process.communicate()[1] and process.returncode == 130


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, None),
        ({"cpu.max": "max 100000"}, None),
        ({"cpu.max": "150000 100000"}, 2),
        ({"a/cpu.max": "300000 100000", "a/b/cpu.max": "max 100000"}, 3),
        ({"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, None),
    ],
)
def test_a_cpu_quota_is_found(tmp_path, files, cores):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()} | {"proc/self/cgroup": "0::/a/b"}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert cpu_quota(tmp_path) == cores


def test_large_models_run_on_a_small_thread_stack():
    code = """
import threading, numpy as np, segment
random = np.random.default_rng(0)
colors, bands = random.integers(0, 256, (40, 40, 3), np.uint8), random.integers(0, 9999, (50, 50, 16), np.uint16)

def work(k, representatives):
    for options in ({}, {"robust": False}, {"method": "bayes"}):
        segment.segment_image(colors, k, max_iter=2, restarts=1, threads=1, **options).probabilities()
    spectral = {"method": "spectral", "representatives": representatives, "space": "bands"}
    print(len(segment.segment_image(bands, 2, threads=1, **spectral).classes))

work(2, 20)  # compiling needs more stack than running
threading.stack_size(256 << 10)
threading.Thread(target=work, args=(254, 1000)).start()
"""
    assert python(code).communicate() == ("2\n2\n", "")


@loader_only
def test_a_cache_that_cannot_be_written_is_still_read(tmp_path):
    code = """
import numpy as np
from segment_kernels.classify import interleave
from segment_kernels.compiler import on_first_compile
with on_first_compile(lambda: print("compiled")):
    interleave(*np.zeros((2, 1, 1), "f4"))
"""
    assert python(code, NUMBA_CACHE_DIR=str(tmp_path)).communicate() == ("compiled\n", "")
    # Permissions would not stop root.
    refusing = "import pathlib\ndef refuse(*_): raise PermissionError\npathlib.Path.touch = refuse\n"
    assert python(refusing + code, NUMBA_CACHE_DIR=str(tmp_path)).communicate() == ("", "")


def test_the_first_default_run_says_once_that_it_compiles(tmp_path):
    command = [sys.executable, "-m", "segment", "run", ROOT / "images" / "coffee.png", "-o", tmp_path / "out"]
    done = subprocess.run(
        command, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, capture_output=True, text=True
    )
    assert done.stderr.count("Compiling") == 1 and "class 5" in done.stdout


@loader_only
def test_each_processor_has_code_of_its_own_and_the_same_result(tmp_path):
    code = "import segment; print(segment.fit_points([0, 1, 8, 9], 2).means.round(3).tolist())"
    answers, counts = [], []
    for name in ("", "generic"):
        answers.append(python(code, NUMBA_CACHE_DIR=str(tmp_path), NUMBA_CPU_NAME=name).communicate())
        counts.append(len(list(tmp_path.rglob("*.kernel"))))
    assert answers[0] == answers[1] and "8.5" in answers[0][0] and counts[1] == 2 * counts[0]


FIT = "import segment; print(segment.fit_points([0, 4], 1).means)"


def test_a_host_that_has_turned_the_jit_off(tmp_path):
    assert python(FIT, NUMBA_CACHE_DIR=str(tmp_path), NUMBA_DISABLE_JIT="1").communicate() == ("[[2.]]\n", "")


def test_a_service_without_a_home(tmp_path):
    (tmp_path / "file").touch()
    homeless = (
        "import platformdirs\ndef fail(*_, **__): raise RuntimeError\nplatformdirs.user_cache_path = fail\n"
    )
    assert python(homeless + FIT, NUMBA_CACHE_DIR=str(tmp_path / "file")).communicate() == ("[[2.]]\n", "")


def test_a_kernel_that_is_edited_under_a_running_process(tmp_path):
    source = "from segment_kernels.compiler import kernel\n@kernel\ndef answer() -> int:\n    return {}\n"
    (tmp_path / "edited.py").write_text(source.format(1))
    start = f"import os, sys; os.chdir({str(tmp_path)!r}); sys.path.append('.'); import edited; "
    edit = f"open('edited.py', 'w').write({source.format(22)!r}); "
    answers = [
        python(start + step + "print(edited.answer())", NUMBA_CACHE_DIR=str(tmp_path)).communicate()[0]
        for step in (edit, "")
    ]
    assert answers == ["1\n", "22\n"]
