"""The fields of a request's JSON body. Anything unexpected is refused with a reason."""

from typing import Any

from flask import request

from segment.base.errors import InvalidValue
from segment.paint.photograph import Photograph, ScreenWindow


def field(name: str, *kinds: type) -> Any:
    body = request.get_json()
    if not isinstance(body, dict) or type(body.get(name)) not in kinds:
        raise InvalidValue(f"the request lacks a proper {name}")
    return body.get(name)


def window_of(photo: Photograph, numbers: list[Any]) -> ScreenWindow:
    if len(numbers) != len(ScreenWindow._fields) or any(type(number) is not int for number in numbers):
        raise InvalidValue("a window is six whole numbers")
    return photo.window(numbers)
