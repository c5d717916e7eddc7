"""Sending files to the browser: the pages' own, and those below a folder of results."""

from pathlib import Path

from flask import Blueprint, Response, send_from_directory

from segment.reports.gallery import PAGE_FILES
from segment.run.folder.ledger import GALLERY

_OWN_FILES = Path(__file__).with_name("page")


def add_page_files(routes: Blueprint) -> None:
    routes.get("/paint/page/<name>")(page_file)
    routes.get("/reports/page/<name>", endpoint="shared")(lambda name: send_from_directory(PAGE_FILES, name))


def page_file(name: str) -> Response:
    return send_from_directory(_OWN_FILES, name)


def file_below(folder: Path, name: str) -> Response:
    folder = folder.resolve()
    is_own = (
        not name.startswith(".") and "\0" not in name and (folder / name).resolve().is_relative_to(folder)
    )
    return send_from_directory(folder, name if is_own else "")


def result_file(folder: Path, name: str, page: str) -> Response:
    """The gallery gets a way back to the ``page`` that led to it."""
    response = file_below(folder, name)
    if name != GALLERY:
        return response
    response.close()
    way_back = f'<header><a href="../">‹ Back to {page}</a>'.encode()  # noqa: RUF001
    return Response((folder / name).read_bytes().replace(b"<header>", way_back, 1), mimetype="text/html")
