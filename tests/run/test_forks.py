import subprocess
import sys
from pathlib import Path

import pytest

from scenes import files_in, save, table

PROGRAM = """
import os
os.register_at_fork(after_in_parent=lambda: print("forked", flush=True))
from segment.__main__ import start
start()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_forks_give_the_same_files_as_threads(cli, coffee):
    for i in range(30):
        save(f"in/{i}.jpg", coffee[i:99, : 99 + i])
    Path("in/7.jpg").write_text("broken")
    options = ["run", "in", "--shared", "-j", "3", "--save", "segmented,probabilities"]
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, *options, "-o", "forks"], capture_output=True, text=True
    )
    cli(*options, "-o", "threads", status=1)
    assert (
        done.returncode == 1 and done.stdout.count("forked") == 6 and done.stderr.count("Error: 7.jpg") == 1
    )
    assert table("forks/classes.csv") == table("threads/classes.csv")
    for name in set(files_in("threads")) - {"timings.csv", "index.html"}:
        assert Path("forks", name).read_bytes() == Path("threads", name).read_bytes(), name
