"""Users' text and numbers, made fit to show."""

import unicodedata

# Controls, undecodable bytes, unassigned codes and line breaks; and what turns the direction of the text after it.
_ACTIVE_CATEGORIES = ("Cc", "Cs", "Cn", "Zl", "Zp")
_ACTIVE_DIRECTIONS = ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI")


def printable(text: str) -> str:
    """The text with control characters and undecodable bytes spelled out, so that nothing in it can act."""
    if text.isprintable():
        return text
    return "".join(letter.encode("unicode_escape").decode() if _acts(letter) else letter for letter in text)


def _acts(letter: str) -> bool:
    category, direction = unicodedata.category(letter), unicodedata.bidirectional(letter)
    return category in _ACTIVE_CATEGORIES or direction in _ACTIVE_DIRECTIONS


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"


def percentage(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def stops(light: float) -> str:
    return f"light {round(light, 1) + 0.0:+.1f} stops"
