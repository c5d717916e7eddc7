"""Users' text and numbers, made fit to show."""


def printable(text: str) -> str:
    """The text with control characters and undecodable bytes spelled out, so that nothing in it can act."""
    if text.isprintable():
        return text
    return "".join(
        letter if letter.isprintable() else letter.encode("unicode_escape").decode() for letter in text
    )


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"


def percentage(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def stops(light: float) -> str:
    return f"light {round(light, 1) + 0.0:+.1f} stops"
