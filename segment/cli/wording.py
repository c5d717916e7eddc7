"""The library's messages in the command line's terms: ``--min-size`` for ``min_size``."""

import re
from collections.abc import Iterable, Mapping

from segment.base.limits import IMAGE_SUFFIXES, VIDEO_SUFFIXES

_SUFFIXES = "|".join(map(re.escape, sorted({*IMAGE_SUFFIXES, *VIDEO_SUFFIXES, ".json", ".geojson"})))
_QUOTED = r"""(?<![\w=])(?:'[^']*'|"[^"]*")"""
# A word on its own, perhaps with a value, and perhaps with its flag after it in brackets.
_WORD = r"""(?<![^ (])(?P<name>[a-z_]+)(?:=['"]?(?P<value>[a-z0-9]+)['"]?)?(?: \((?P<flag>--[^)]+)\))?(?![^ ,;:)])"""
# Where a class or a file is named, whatever it is called.
_BEFORE_A_NAME = rf"(?i:\b(?:of|class|named) |[/\\](?:(?!{_SUFFIXES})[^,;:])*)$"
_AFTER_A_NAME = rf"(?i:[^,;:]*(?:{_SUFFIXES})\b)"
# Options such as seed and count are plain English too, so only these phrases show that one is meant.
_PHRASES = (
    r"(?:^|: )@ (?:has no effect|must be|lists|takes|names the|and \w+ both)",
    r"\b(?:and @ both|unless @ is|when @ lists|so @ has no meaning|set @ to|give @ or)\b",
    r"\b(?:effect without|raise|give it as) @$",
)


def with_flags(message: str, flags: Mapping[str, str], own_words: Iterable[str]) -> str:
    """``flags`` has each option's flag, and ``own_words`` the user's texts. A word that may be theirs is left."""
    theirs = [re.escape(text) for text in own_words if re.search("[_=]", text) and text in message]
    kept = [found.span() for found in re.finditer("|".join([_QUOTED, *theirs]), message)]

    def reworded(word: re.Match[str]) -> str:
        name, before, after = word["name"], message[: word.start()], message[word.end() :]
        if name not in flags or any(start <= word.start() < end for start, end in kept):
            return word[0]
        if word["flag"]:
            return word["flag"]
        if re.search(_BEFORE_A_NAME, before) or re.match(_AFTER_A_NAME, after):
            return word[0]
        if word["value"]:
            return f"{flags[name]} {word['value']}"
        is_option = "_" in name or any(re.search(phrase, f"{before}@{after}") for phrase in _PHRASES)
        return flags[name] if is_option else name

    return re.sub(_WORD, reworded, message)
