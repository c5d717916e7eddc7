import os
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest
from click.testing import CliRunner

from browsing import CHROMIUM, SCREEN, chromium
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


@pytest.fixture
def serve():
    """Starts the paint server on a folder, and gives its address."""
    from segment.paint.app import serving_project

    def start(photos):
        server, address = stack.enter_context(serving_project(photos, "segment-paint"))
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        stack.callback(server.shutdown)
        return address

    with ExitStack() as stack:
        yield start


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        stop = pytest.fail if os.environ.get("SEGMENT_REQUIRE_BROWSER") else pytest.skip
        stop("the tests of the pages need chromium on the PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A tab in which any uncaught error fails the test."""
    errors = []
    with browser.new_context(viewport=SCREEN) as context:
        context.on("weberror", lambda error: errors.append(error.error))
        yield context.new_page()
    assert not errors
