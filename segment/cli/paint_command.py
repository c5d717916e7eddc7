"""``segment paint``."""

import threading
from typing import TYPE_CHECKING

import click

from segment.cli import parameters
from segment.cli.session import session

if TYPE_CHECKING:
    from werkzeug.serving import BaseWSGIServer

page_options = parameters.stacked(
    click.option(
        "--port", metavar="N", default=0, type=click.IntRange(0, 65535), help="By default, any free one."
    ),
    click.option("--no-browser", is_flag=True, help="Only print the page's address."),
)


def serve(server: "BaseWSGIServer", address: str, words: str, folder: str, no_browser: bool) -> None:
    """Show the address, open it, and answer until Ctrl-C."""
    import webbrowser

    from segment.cli import terminal
    from segment.paint.server import private_link

    with private_link(address, folder) as link:
        terminal.say(address)
        terminal.say(f"{words}; Ctrl-C ends.", err=True)
        if not no_browser:  # some browsers return only when they are closed
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
        server.serve_forever()


@parameters.command
@click.argument("folder", type=click.Path(exists=True))
@click.option(
    "-o",
    "--output",
    metavar="PROJECT",
    default="segment-paint",
    show_default=True,
    type=click.Path(file_okay=False),
    callback=parameters.folder_not_pipe,
    help="The folder that keeps the strokes and the model.",
)
@page_options
def paint(folder: str, output: str, port: int, no_browser: bool) -> None:
    """Paint classes on a folder's photographs in the browser, and see the result of each stroke.

    \b
    segment paint leaves/
    """
    with session():
        from segment.paint.app import serving_project

        with serving_project(folder, output, port) as (server, address):
            words = f"Paint at that address. Each stroke is saved in {output}"
            serve(server, address, words, output, no_browser)
