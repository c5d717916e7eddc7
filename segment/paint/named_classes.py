"""The classes that the run's options name. Options hold their names, whereas the page goes by their keys."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from segment.base.errors import InvalidValue
from segment.measure.kinds import kind_of, object_kinds

NAMING = ("objects", "reference", "exclude_class")  # the options that name classes

Kinds = list[list[int]]  # each is the ids of the classes that go together


def kinds_in(options: dict[str, Any], names: Sequence[str]) -> dict[str, Kinds]:
    """For each option that names classes. One that has been edited to name no class of these is left out."""
    found = {}
    for option in NAMING:
        given = options.get(option)
        if option == "exclude_class" and isinstance(given, list):
            given = [[name] for name in given] or None
        with suppress(InvalidValue):
            found[option] = [list(kind.classes) for kind in object_kinds(given, names)]
    return found


def naming(options: dict[str, Any], kinds: dict[str, Kinds], names: Sequence[str]) -> dict[str, Any]:
    """The options, with those kinds in place of their own. The marker's go if its class or the last object does."""
    changed = dict(options)
    for option, wanted in kinds.items():
        texts = list(dict.fromkeys(_text_of(kind, names) for kind in wanted if kind))
        if not texts:
            changed.pop(option, None)
        elif option == "exclude_class":
            changed[option] = texts
        else:
            changed[option] = texts[0] if len(texts) == 1 else [[text] for text in texts]
    if any(option in options and option not in changed for option in ("objects", "reference")):
        changed = {name: value for name, value in changed.items() if not name.startswith("reference")}
    return changed


def following(
    options: dict[str, Any], before: Sequence[str], after: Sequence[str], new_ids: dict[int, int]
) -> dict[str, Any]:
    """The options once classes have been renamed, added or removed. ``new_ids`` has those that stay."""
    kinds = kinds_in(options, before)

    def moved(kind: list[int]) -> list[int]:
        return [new_ids[label] for label in kind if label in new_ids]

    changed = naming(options, {option: list(map(moved, some)) for option, some in kinds.items()}, after)
    # The starts of the conditions that name classes, and what becomes of them.
    starts = {
        f"share_{name}{sign}": f"share_{after[new_ids[label]]}{sign}" if label in new_ids else None
        for label, name in enumerate(before)
        for sign in "<>=!"
    }
    conditions = []
    for text in changed.pop("where", ()):
        old = next(filter(text.startswith, starts), "")
        if (new := starts.get(old, "")) is not None:
            conditions.append(new + text.removeprefix(old))
    return changed | ({"where": conditions} if conditions else {})


def _text_of(kind: list[int], names: Sequence[str]) -> str:
    """Ids stand in where a name such as CD3+ would be read as several."""
    with suppress(InvalidValue):
        if list(kind_of(text := "+".join(names[label] for label in kind), names).classes) == kind:
            return text
    return "+".join(str(label) if "+" in names[label] else names[label] for label in kind)
