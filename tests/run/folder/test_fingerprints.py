import os
import shutil
from pathlib import Path

import pytest

from scenes import BLUE, RED, save, stripes, table
from segment.run.folder import fingerprints
from segment.run.folder.ledger import Ledger

RUN = "run", "a.bmp", "-k", 2, "--save", "labels"


@pytest.fixture(autouse=True)
def all_files_are_large(monkeypatch):
    monkeypatch.setattr(fingerprints, "_BLOCK", 50)


def test_large_files_are_known_by_their_content(cli):
    path = save("a.bmp", stripes([RED, BLUE], [10, 30]))
    assert fingerprints.fingerprint(path) == fingerprints.fingerprint_of_bytes(path.read_bytes())
    cli(*RUN)
    shutil.copytree("segment-output", "copy", copy_function=shutil.copyfile)
    os.utime(path, (1, 1))
    assert "Skipped" in cli(*RUN, "-o", "copy").stdout
    other = save("other/a.bmp", stripes([RED, BLUE], [20, 20]))
    os.utime(other, (1, 1))
    assert "another file" in cli("run", other, *RUN[2:], "-o", "copy", status=1).stderr


def test_released_records_know_them_by_their_time(cli):
    def mark(path):
        return f"{Path(path).stat().st_size}-at-{Path(path).stat().st_mtime_ns}"

    save("a.bmp", stripes([RED, BLUE]))
    cli(*RUN)
    ledger = Ledger(Path("segment-output"), "run")
    record = ledger.read("a.bmp")
    record.files = {file: mark(ledger.folder / file) for file in record.files}
    record.content, record.source, record.stamp = mark("a.bmp"), "moved/a.bmp", []
    ledger.write(record)
    cli(*RUN, "--seed", 1)
    assert [row["status"] for row in table()] == ["ok", "ok"]
