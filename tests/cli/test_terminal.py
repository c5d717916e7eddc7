import io
import re
import sys

from segment.cli.terminal import TerminalWatcher


class Terminal(io.StringIO):
    def isatty(self):
        return True


def watch(monkeypatch, screen):
    monkeypatch.setattr(sys, "stderr", screen)
    watcher = TerminalWatcher()
    watcher.begin("run", 2)
    watcher.tiles("a.tif", 1, 2)
    watcher.finished("a.tif", None, ["odd"])
    watcher.finished("b.png", "broken", [])
    return screen.getvalue()


def test_the_bar_runs_to_its_end_around_the_messages(monkeypatch):
    text = watch(monkeypatch, Terminal())
    assert re.search(r"run:   0%.*0 of 2 files", text) and re.search(
        r"run: 100%[^\r]*2 of 2 files *\n$", text
    )
    assert "\rNote: a.tif: odd\n" in text and "\rError: b.png: broken\n" in text


def test_there_is_no_bar_outside_a_terminal(monkeypatch):
    assert watch(monkeypatch, io.StringIO()) == "Note: a.tif: odd\nError: b.png: broken\n"


def test_help_shows_the_everyday_options_first(cli):
    text = cli("run", "--help").stdout
    titles = re.findall(r"^(\w.*):$", text, re.MULTILINE)
    assert titles[0] == "Everyday options" and titles[-1] == "Running"
    assert (
        text.index("--shared ") < text.index("--mask ") < text.index("--max-iter ") < text.index("--threads ")
    )
