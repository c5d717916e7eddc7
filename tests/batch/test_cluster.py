import json
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from distributed import Client

from scenes import files_in, save

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@pytest.fixture
def cluster(tmp_path_factory):
    """The address of a real scheduler, and its two worker processes."""
    folder, processes = tmp_path_factory.mktemp("cluster"), []
    contact = folder / "scheduler.json"

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK, "--scheduler-file", contact]
        processes.append(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))

    try:
        start("scheduler", "--port", "0")
        for _ in range(2):
            start("worker", "--nthreads", "1", "--no-nanny")
        with Client(scheduler_file=contact, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
        yield json.loads(contact.read_text())["address"], processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_local_outputs_even_if_a_worker_dies(cli, coffee, cluster):
    address, workers = cluster
    for i in range(60):
        save(f"in/{i}.jpg", coffee[i:, 2 * i :])
    finished_at_death = []

    def kill_part_way():
        deadline = time.monotonic() + 120
        while (done := len(list(Path("there/segmented").glob("*")))) < 8 and time.monotonic() < deadline:
            time.sleep(0.002)
        workers[0].kill()
        finished_at_death.append(done)

    killer = threading.Thread(target=kill_part_way, daemon=True)
    killer.start()
    options = ("in", "--shared", "-k", 4, "--save", "segmented,probabilities")
    cli("run", *options, "-o", "there", "--scheduler", address)
    killer.join()
    cli("run", *options, "-o", "here")
    assert 8 <= finished_at_death[0] < 60 and files_in("there") == files_in("here")
    for name in set(files_in("here")) - {"timings.csv", "index.html"}:
        assert Path("there", name).read_bytes() == Path("here", name).read_bytes(), name
    cli("fit", "in", "-k", 4, "-o", "m.json", "--scheduler", address)
    assert Path("m.json").read_text() == Path("here/model.json").read_text()


def test_an_unreachable_scheduler_is_a_clear_error(cli, coffee):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        errors = cli("run", save("a.png", coffee), "--scheduler", address, status=1).stderr
    assert f"cannot reach a Dask scheduler at {address}" in errors
