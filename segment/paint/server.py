"""The local server and its guards. Any page in the same browser, or any user of the machine, can reach the port."""

import mimetypes
import secrets
import socket
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import Any, Protocol

from flask import Blueprint, Flask, Response, abort, jsonify, request
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from segment.base.errors import InvalidValue, SegmentError
from segment.io.atomic import PARTIAL_SUFFIX
from segment.paint.page_files import add_page_files
from segment.reports.text import printable
from segment.run.folder.ledger import GALLERY, STATE
from segment.run.scheduling import reason

_LOOPBACK = "127.0.0.1"
_MOST_BYTES = 1 << 20  # of a request: a stroke of some 60,000 points
_OWN_FILES_ONLY = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'"
_INLINE_TOO = "; script-src 'unsafe-inline'; style-src 'unsafe-inline'; connect-src 'none'"  # the gallery


class Routes(Protocol):
    def add_routes(self, routes: Blueprint) -> None: ...


class _Handler(WSGIRequestHandler):
    disable_nagle_algorithm = True
    timeout = 60

    def log(self, type: str, message: str, *args: Any) -> None:
        """Every address holds the token, and the page shows its own errors."""


def _guarded(parts: Sequence[Routes], token: str, port: int) -> Flask:
    mimetypes.add_type("text/javascript", ".js")  # Windows may have another type registered
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = _MOST_BYTES
    for number, add_routes in enumerate([add_page_files, *(part.add_routes for part in parts)]):
        add_routes(routes := Blueprint(str(number), __name__))
        app.register_blueprint(routes, url_prefix=f"/{token}")
    hosts = {name + ("" if port == 80 else f":{port}") for name in (_LOOPBACK, "localhost")}

    @app.before_request
    def check() -> None:
        host, given = request.headers.get("Host"), request.path[1:].partition("/")[0]
        if host not in hosts or request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            abort(403, "only the page itself may ask")
        if not secrets.compare_digest(given.encode(errors="replace"), token.encode()):
            abort(403, "open the whole address that the command printed")

    @app.after_request
    def restrict(response: Response) -> Response:
        is_gallery = request.path == f"/{token}/results/{GALLERY}"
        response.headers["Content-Security-Policy"] = _OWN_FILES_ONLY + _INLINE_TOO * is_gallery
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Referrer-Policy"] = "same-origin"
        response.headers["Cache-Control"] = "no-cache"
        return response

    @app.errorhandler(Exception)
    def explain(error: Exception) -> tuple[Response, int]:
        """The page tries a stroke again unless the refusal is final."""
        if isinstance(error, HTTPException):
            return jsonify(error=error.description, isFinal=error.code != 403), error.code or 400
        status = 400 if isinstance(error, SegmentError) else 500
        return jsonify(error=printable(reason(error)), isFinal=isinstance(error, InvalidValue)), status

    return app


@contextmanager
def serving(parts: Sequence[Routes], port: int = 0) -> Iterator[tuple[BaseWSGIServer, str]]:
    """The server, ready to ``serve_forever``, and its full address. Port 0 is any free one."""
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise SegmentError(f"cannot listen on port {port}; choose another, or leave out --port") from error
    with listener:
        token, port = secrets.token_urlsafe(24), listener.getsockname()[1]
        app = _guarded(parts, token, port)
        server = make_server(_LOOPBACK, port, app, True, request_handler=_Handler, fd=listener.fileno())
        try:
            yield server, f"http://{_LOOPBACK}:{port}/{token}/"
        finally:
            server.server_close()


@contextmanager
def private_link(address: str, folder: str) -> Iterator[str]:
    """The URL of a file that only this user can read, and that leads to the address.

    A browser gets its URL on a command line, which every user of the machine can list.
    """
    # Sandboxed browsers cannot read the system's temporary folder, but some disks keep nothing private.
    Path(folder, STATE).mkdir(exist_ok=True)
    for place in (Path(folder, STATE), None):
        handle, name = tempfile.mkstemp(f"{PARTIAL_SUFFIX}.html", ".", place)
        path = Path(name).absolute()
        try:
            with open(handle, "w", encoding="utf-8") as file:  # noqa: PTH123  (it is a descriptor)
                if place and path.stat().st_mode & 0o077:
                    continue
                file.write(f'<!doctype html><meta http-equiv="refresh" content="0; url={escape(address)}">')
            yield path.as_uri()
            return
        finally:
            path.unlink(missing_ok=True)
