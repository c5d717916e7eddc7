"""How users refer to a class."""

from collections.abc import Sequence


def ids_by_name(names: Sequence[str]) -> dict[str, int]:
    """By each id as text too, unless a class has that text as its name."""
    return {str(label): label for label in range(len(names))} | {name: i for i, name in enumerate(names)}
