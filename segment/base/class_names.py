"""How users refer to a class."""

import re
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

from segment.base.errors import InvalidValue
from segment.base.limits import MAX_CLASSES
from segment.base.wording import listing


def ids_by_name(names: Sequence[str]) -> dict[str, int]:
    """The id for each name, and for each id written as text, unless a class has that text as its name."""
    return {str(label): label for label in range(len(names))} | {name: i for i, name in enumerate(names)}


def id_of(wanted: Any, names: Sequence[str], purpose: str) -> int:
    """The id of a class that is given by its id or name. ``purpose`` ends the refusal: "to exclude"."""
    if isinstance(wanted, Integral) and not isinstance(wanted, bool) and 0 <= int(wanted) < len(names):
        return int(wanted)
    if isinstance(wanted, str) and wanted in (known := ids_by_name(names)):
        return known[wanted]
    classes = listing(map(repr, names), most=None)
    raise InvalidValue(f"there is no class {wanted!r} {purpose}; the classes are {classes}")


def as_texts(classes: str | int | Iterable[str | int]) -> tuple[str, ...]:
    """One class or several, by name or id, as the command line would give them."""
    if isinstance(classes, str) or not isinstance(classes, Iterable):
        return (str(classes),)
    return tuple(map(str, classes))


def is_numbered(name: str) -> bool:
    """Whether this is the name that a class gets when nobody has named it."""
    return bool(re.fullmatch(r"class \d+", name))


def checked_names(names: Sequence[Any]) -> tuple[str, ...]:
    """Class names, refused if a table or ``--exclude-class`` could not tell them apart."""
    if not 1 <= len(names) <= MAX_CLASSES:
        raise InvalidValue(f"there must be 1 to {MAX_CLASSES} classes, not {len(names)}")
    for name in names:
        if not isinstance(name, str) or not name.strip():
            raise InvalidValue(f"a class's name must be text that is not blank, not {name!r}")
        if names.count(name) > 1:
            raise InvalidValue(f"two classes are named {name!r}; give each a name of its own")
    return tuple(names)
