import json
import logging
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from distributed import Client

from scenes import files_in, save
from segment.base.errors import RunStopped
from segment.run.dask_executor import dask_executor
from segment.run.scheduling import outcome_of

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@pytest.fixture
def cluster(tmp_path_factory):
    """The address of a real scheduler, and the processes: the scheduler and its two workers."""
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
        yield json.loads(contact.read_text())["address"], processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def kill_part_way(process, coffee):
    """Make 60 inputs, and kill the process when 8 are done. The list gets how many were."""
    for i in range(60):
        save(f"in/{i}.jpg", coffee[i:, 2 * i :])
    finished_at_death = []

    def wait_and_kill():
        deadline = time.monotonic() + 120
        while (done := len(list(Path("there/segmented").glob("*")))) < 8 and time.monotonic() < deadline:
            time.sleep(0.002)
        finished_at_death.append(done)
        process.kill()

    threading.Thread(target=wait_and_kill, daemon=True).start()
    return finished_at_death


def test_a_lost_scheduler_ends_the_command(cli, coffee, cluster):
    address, (scheduler, *_) = cluster
    kill_part_way(scheduler, coffee)
    command = [sys.executable, "-m", "segment", "run", "in", "-o", "there", "--scheduler", address]
    done = subprocess.run(command, capture_output=True, text=True, timeout=40)
    assert done.returncode == 1 and "were lost" in done.stderr and "Traceback" not in done.stderr
    assert Path("there/classes.csv").exists()


def test_tasks_sent_to_a_scheduler_that_has_just_died_log_nothing(cluster, caplog, monkeypatch):
    address, (scheduler, *_) = cluster
    monkeypatch.setattr(logging.getLogger("distributed"), "handlers", [caplog.handler])
    with dask_executor(address) as (executor, _):
        executor.submit(abs, 1).result()
        # While its loop is held up, the client cannot notice the death.
        held, released = threading.Event(), threading.Event()
        executor._client.loop.add_callback(lambda: (held.set(), released.wait(20)))
        held.wait(20)
        scheduler.kill()
        scheduler.wait()
        futures = [executor.submit(abs, i) for i in range(4)]
        released.set()
        for future in futures:
            with pytest.raises(RunStopped, match="were lost"):
                outcome_of(future)
    assert "Traceback" not in caplog.text


def test_a_cluster_gives_the_local_outputs_even_if_a_worker_dies(cli, coffee, cluster):
    address, (_, worker, _) = cluster
    finished_at_death = kill_part_way(worker, coffee)
    options = ("in", "--shared", "-k", 4, "--save", "segmented,probabilities")
    cli("run", *options, "-o", "there", "--scheduler", address)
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
