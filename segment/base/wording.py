"""Wording that many messages share."""

from collections.abc import Iterable


def listing(items: Iterable[object], most: int | None = 12) -> str:
    """As in "a, b, c and 7 more". Where the user must choose one of them, ``most`` is None, and all are named."""
    words = list(map(str, items))
    named, more = ", ".join(words[:most]), len(words) - len(words[:most])
    return f"{named} and {more:,} more" if more else named
