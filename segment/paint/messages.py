"""The form of the pages' requests and answers. ``requests.js`` is the other end."""

import json
from collections.abc import Iterable
from typing import Any

from flask import Response, request

from segment.base.errors import InvalidValue
from segment.base.planes import Bytes


def field(name: str, *kinds: type) -> Any:
    """A field of the request's JSON body, which must be of one of those types."""
    body = request.get_json()
    if not isinstance(body, dict) or type(body.get(name)) not in kinds:
        raise InvalidValue(f"the request lacks a proper {name}")
    return body.get(name)


def with_planes(header: dict[str, Any], planes: Iterable[Bytes]) -> Response:
    """A line of JSON, and then each plane with a byte for each point."""
    data = [json.dumps(header).encode(), b"\n", *(plane.tobytes() for plane in planes)]
    return Response(b"".join(data), mimetype="application/octet-stream")
