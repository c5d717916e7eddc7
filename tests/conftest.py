from pathlib import Path

import pytest
from click.testing import CliRunner

from segment import read_image
from segment.cli import main

IMAGES = Path(__file__).parent.parent / "images"


@pytest.fixture(scope="session")
def coffee():
    image = read_image(IMAGES / "coffee.png")
    image.flags.writeable = False
    return image


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs the command in an empty folder, and checks its exit status."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments, status=0):
        result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke
