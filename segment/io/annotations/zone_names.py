"""Which of their properties names the features of a file of zones."""

import re
from collections import Counter
from typing import Any

from segment.base.errors import InvalidValue
from segment.base.wording import listing
from segment.io.annotations.vectors import Feature, Vectors

_USUAL = ("name", "id", "classification")  # the last is QuPath's
_ROW_COUNTER = re.compile(r"(ogc_)?fid|objectid|[go]id_?", re.IGNORECASE)  # what a GIS adds by itself
# As in PlotID, plot_id, PLOTID, sample_no, and a bare Plot; but not "hybrid" or "plot_area".
_IDENTIFIER = re.compile(
    r"(ID|Id|No|Nr)$|(?i:(^|[\W_])(id|no|nr|num)$|(name|code|label|number|plot(id)?|zone)$)"
)
_UNNAMED = "unnamed"


def zone_names(vectors: Vectors, chosen: str | None, notices: list[str]) -> list[str]:
    """A distinct name for each feature. ``chosen`` is the user's ``zone_name``."""
    features = vectors.features
    keys = list(dict.fromkeys(key for feature in features for key in feature.properties))
    key = _found_key(vectors, keys, notices) if chosen is None else _chosen_key(chosen, keys, vectors.title)
    if key is not None:
        return _distinct([_text(feature.properties.get(key)) or _UNNAMED for feature in features])
    names = list(map(_usual_name, features))
    taken = set(names)  # a feature's number must not pass for another's id
    return _distinct(
        [name or (_UNNAMED if str(at) in taken else str(at)) for at, name in enumerate(names, 1)]
    )


def _chosen_key(chosen: str, keys: list[str], title: str) -> str:
    matches = [key for key in keys if key == chosen] or [k for k in keys if k.lower() == str(chosen).lower()]
    if len(matches) != 1:
        known = f"its properties are {listing(map(repr, keys), most=None)}" if keys else "it has none"
        raise InvalidValue(f"zone_name is {chosen!r}, but {title} has no such property; {known}")
    return matches[0]


def _found_key(vectors: Vectors, keys: list[str], notices: list[str]) -> str | None:
    """The property that tells the features apart, if one does."""
    features = vectors.features
    telling = [key for key in keys if _tells_apart([feature.properties.get(key) for feature in features])]
    if usual := [key for name in _USUAL for key in telling if key.lower() == name]:
        return usual[0]
    own = [key for key in telling if not _ROW_COUNTER.fullmatch(key)]
    # Any property tells one feature apart, so there only its key can show that it is a name.
    likely = list(filter(_IDENTIFIER.search, own)) or (own if len(features) > 1 else [])
    likely = likely or [key for key in telling if key not in own][:1]
    identifiers = [key for key in keys if _IDENTIFIER.search(key) and key.lower() not in _USUAL]
    if not likely and not any(_usual_name(feature._replace(id=None)) for feature in features):
        # An id that is repeated or left out here and there is still a better name than a position.
        likely = [key for key in identifiers if any(_text(found.properties.get(key)) for found in features)]
    if len(likely) > 1:
        raise InvalidValue(
            f"several properties could name the zones of {vectors.title} ({listing(map(repr, likely))}); "
            "choose one with zone_name"
        )
    if likely and len({*telling, *identifiers}) > 1:
        notices.append(f"the zones are named by their {likely[0]!r}; zone_name chooses another property")
    return likely[0] if likely else None


def _tells_apart(values: list[Any]) -> bool:
    """Fractions are measurements and bools are flags, however they differ."""
    if any(isinstance(value, bool) or (isinstance(value, float) and value % 1) for value in values):
        return False
    names = set(map(_text, values))
    return len(names) == len(values) and not any(name[:1] in ("", "{", "[") for name in names)


def _usual_name(feature: Feature) -> str:
    properties = {key.lower(): value for key, value in feature.properties.items()}
    return next(filter(None, map(_text, (*map(properties.get, _USUAL), feature.id))), "")


def _text(value: Any) -> str:
    if value is None:
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _distinct(names: list[str]) -> list[str]:
    """A name's second use becomes "name (2)", and so on."""
    taken, uses, distinct = set(names), Counter[str](), []
    for name in names:
        uses[name] += 1
        while uses[name] > 1 and f"{name} ({uses[name]})" in taken:
            uses[name] += 1
        distinct.append(f"{name} ({uses[name]})" if uses[name] > 1 else name)
    return distinct
