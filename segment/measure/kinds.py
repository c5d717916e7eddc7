"""Kinds of object, as users name them."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from segment.base.class_names import id_of
from segment.base.settings import Measuring


class ObjectKind(NamedTuple):
    """The classes whose pixels together make one kind of object."""

    name: str
    classes: tuple[int, ...]


def kind_of(wanted: Any, names: Sequence[str]) -> ObjectKind:
    """From a class's id or name, from several with + between them, or from a list of them."""
    classes = tuple(dict.fromkeys(id_of(part, names, "to make objects of") for part in _parts(wanted, names)))
    return ObjectKind("+".join(names[label] for label in classes), classes)


def _parts(wanted: Any, names: Sequence[str]) -> list[Any]:
    wanted = wanted.tolist() if hasattr(wanted, "tolist") else wanted  # an array, or one value of it
    if isinstance(wanted, str):
        return [wanted] if wanted in names else [part.strip() for part in wanted.split("+")]
    items = wanted if isinstance(wanted, Iterable) and not isinstance(wanted, bytes) else ()
    return [part for item in items for part in _parts(item, names)] or [wanted]


def object_kinds(objects: Any, names: Sequence[str]) -> list[ObjectKind]:
    """A list of classes is one kind, as in ``result.objects``; a list of lists has a kind in each."""
    is_nested = isinstance(objects, list | tuple) and any(isinstance(item, list | tuple) for item in objects)
    items = objects if is_nested else [] if objects is None else [objects]
    return list(dict.fromkeys(kind_of(item, names) for item in items))


def kinds_read(measuring: Measuring, names: Sequence[str]) -> list[ObjectKind]:
    """The kinds that are measured, and that of the reference."""
    marker = [] if measuring.reference is None else [kind_of(measuring.reference, names)]
    return object_kinds(measuring.objects, names) + marker
