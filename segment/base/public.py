"""What every public call shares: its options' documentation, and the refusal of keywords that it lacks."""

import difflib
import functools
import inspect
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from segment.base.errors import UnknownOption
from segment.base.settings import RULES

P = ParamSpec("P")
R = TypeVar("R")


def public(call: Callable[P, R]) -> Callable[P, R]:
    """Put the declared help of the call's options where its docstring says ``{options}``."""
    names = call.__code__.co_varnames[: call.__code__.co_argcount + call.__code__.co_kwonlyargcount]
    known = frozenset(names)

    @functools.wraps(call)
    def checked(*arguments: P.args, **keywords: P.kwargs) -> R:
        for name in keywords.keys() - known:
            if name in RULES:
                raise UnknownOption(f"the option {name} has no meaning in this call")
            hint = "".join(f"; did you mean {near}?" for near in difflib.get_close_matches(name, names, 1))
            raise UnknownOption(f"there is no option {name!r}{hint}")
        return call(*arguments, **keywords)

    entries = "\n".join(_entry(name) for name in names if name in RULES)
    checked.__doc__ = inspect.cleandoc(call.__doc__ or "").replace("{options}", entries)
    return checked


def _entry(name: str) -> str:
    rule = RULES[name]
    facts = [rule.accepted, "" if rule.default is None else f"default {rule.default!r}"]
    return f"{name} : {', '.join(filter(None, facts)) or 'optional'}\n    {rule.help}"
