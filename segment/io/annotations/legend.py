"""Which class each value means, in every label picture of a set. Nothing else decides that."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from segment.base.class_names import checked_names
from segment.base.errors import InvalidValue
from segment.base.limits import MAX_CLASSES
from segment.io.annotations.ids import SAME_PAINT
from segment.io.annotations.label_map import LABEL_MAP, LabelMap
from segment.io.annotations.label_pictures import GREY, NONE, WHITES, Value, color_gap, listing
from segment.io.annotations.label_sets import Contents, Key, LabelSet

Keys = tuple[tuple[Key, ...], ...]  # those of each class

_WHITE = 255
_NOT_LABELLED = frozenset({254, *WHITES})  # 254 is "unsure" in our own label maps
_LEAST_GREY_STEP = 32  # numbers this far apart were chosen to be seen, and are no ids
_PRIMARIES = {"#ff0000", "#00ff00", "#0000ff"}
# Fewer single patches than this may well be classes that differ only in texture.
_LEAST_OBJECTS = 5
_OBJECTS_NOTICE = (
    "the labels have an id for each object, so there are two classes; name more if they are classes"
)


class Meaning(NamedTuple):
    """What a learnt model remembers of its label pictures."""

    keys: Keys = ()
    unlabelled: int | None = None  # unless it is the usual 255
    are_objects: bool = False  # every value but 0 is an object of the second class


class Legend(NamedTuple):
    classes: dict[Value, int]  # the values that it lacks are not labelled
    names: tuple[str, ...]
    meaning: Meaning
    notices: tuple[str, ...] = ()

    @classmethod
    def of_ids(cls, names: Sequence[str]) -> "Legend":
        """For pictures that are known to hold class ids."""
        ids = range(len(names))
        return cls({Value(label, NONE): label for label in ids}, tuple(names), Meaning(_singly(ids)))

    @property
    def keys(self) -> Keys:
        return self.meaning.keys

    @property
    def has_order(self) -> bool:
        """Whether the pictures say which class comes first, as numbers do and colours do not."""
        return all(isinstance(key, int) for keys in self.keys for key in keys)

    def table(self, values: Iterable[Value]) -> list[int]:
        """The class of each value, or NONE."""
        return [self.classes.get(value, NONE) for value in values]


def legend_of(
    pictures: Sequence[Contents],
    names: Sequence[str] | None = None,
    unlabelled: int | None = None,
    learnt: Meaning | None = None,
) -> Legend:
    """``learnt`` is given for scoring, and is empty if the model was not learnt from labels."""
    known, count = learnt.keys if learnt else (), len(names) if names else None
    channels = max((picture.channels for picture in pictures), default=0)
    label_map = () if channels else _label_map(pictures)
    keys = _keys(sorted({value for picture in pictures for value in picture.values}), known, label_map)
    labels = LabelSet(pictures, keys)
    notices: list[str] | None
    if label_map:
        names, meaning, notices = _from_label_map(labels, label_map, names, unlabelled)
    elif channels:
        meaning, notices = _from_channels(labels, channels, count, unlabelled, learnt)
    elif _are_objects(labels, count, unlabelled, learnt):
        ground = labels.ground
        masks = labels.only_in_masks() if unlabelled is None else frozenset()
        ids = labels.found - {ground} - (_left_out(labels, unlabelled) - masks)
        classes = {value: int(key in ids) for value, key in keys.items() if key in ids or key == ground}
        meaning = Meaning(((0,), (1,)), None if unlabelled == _WHITE else unlabelled, True)
        return Legend(classes, _named(meaning.keys, names), meaning, (_OBJECTS_NOTICE,) * (count is None))
    elif learnt and (notices := _as_learnt(labels, learnt, unlabelled)) is not None:
        left_out = () if unlabelled is None else _left_out(labels, unlabelled)
        keys, meaning = {value: key for value, key in keys.items() if key not in left_out}, learnt
    else:
        meaning, notices = _from_values(labels, names, unlabelled, learnt is not None)
    places = {key: label for label, some in enumerate(meaning.keys) for key in some}
    classes = {value: places[key] for value, key in keys.items() if key in places}
    if not classes:
        raise InvalidValue(f"no pixel is labelled: every one is transparent or {_or_white(unlabelled)}")
    if channels:  # The model remembers their places as ids.
        meaning = Meaning(known or _singly(range(len(meaning.keys))))
    return Legend(classes, _named(meaning.keys, names), meaning, tuple(notices or ()))


def _singly(order: Iterable[Key]) -> Keys:
    return tuple((key,) for key in order)


def _or_white(unlabelled: int | None) -> int:
    return _WHITE if unlabelled is None else unlabelled


def _named(keys: Keys, names: Sequence[str] | None) -> tuple[str, ...]:
    if len(keys) > MAX_CLASSES:
        raise InvalidValue(f"the labels hold {len(keys)} classes; the limit is {MAX_CLASSES}")
    if names and len(names) != len(keys):
        raise InvalidValue(
            f"{len(names)} classes are named, but the labels hold {len(keys)}: "
            f"{listing(some[0] for some in keys)}. If a value means not labelled, give it as unlabelled"
        )
    return checked_names(names or [f"class {label}" for label in range(len(keys))])


def _left_out(labels: LabelSet, unlabelled: int | None) -> frozenset[Key]:
    """The keys that mean not labelled. Among colours, a number up to 255 stands for that grey."""
    if labels.are_numbers:
        return _NOT_LABELLED if _or_white(unlabelled) == _WHITE else frozenset({_or_white(unlabelled)})
    if unlabelled is None:
        return frozenset()
    return frozenset({f"#{unlabelled * GREY if unlabelled <= _WHITE else unlabelled:06x}"})


def _label_map(pictures: Sequence[Contents]) -> LabelMap:
    for picture in pictures:
        if picture.label_map != pictures[0].label_map:
            raise InvalidValue(f"the labels of {pictures[0].image} and {picture.image} differ in {LABEL_MAP}")
    return pictures[0].label_map if pictures else ()


def _from_label_map(
    labels: LabelSet, label_map: LabelMap, names: Sequence[str] | None, unlabelled: int | None
) -> tuple[Sequence[str], Meaning, list[str]]:
    """The list gives each colour its name, and ``names`` only the classes' order."""
    left_out, notices = _left_out(labels, unlabelled), []
    listed: dict[str, Key] = {
        name: place if labels.are_numbers else f"#{color:06x}"
        for place, (name, color) in enumerate(label_map)
    }
    if strange := labels.found - left_out - set(listed.values()):
        raise InvalidValue(f"{LABEL_MAP} does not list {labels.located(strange)}")
    if strange_names := [name for name in names or () if name not in listed]:
        raise InvalidValue(f"{LABEL_MAP} does not list {listing(strange_names)}; it has {listing(listed)}")
    if not names:
        if unlabelled is None and labels.is_ground_unlabelled(len(labels.found - left_out) - 1):
            left_out, unlabelled = left_out | {labels.ground}, 0
            notices.append(_ground_notice(labels.ground))
        names = [name for name, key in listed.items() if key not in left_out]
    for name, key in listed.items():
        if name not in names and key in labels.found - left_out:
            notices.append(f"{name} is not among the names, so its pixels are not labelled")
    return names, Meaning(_singly(listed[name] for name in names), unlabelled), notices


def _from_channels(
    labels: LabelSet, channels: int, count: int | None, unlabelled: int | None, learnt: Meaning | None
) -> tuple[Meaning, list[str]]:
    """A value is a channel's place from 1, and 0 is in none."""
    for picture in labels.pictures:
        if picture.channels != channels and any(value.number for value in picture.values):
            raise InvalidValue(f"the labels of {picture.image} lack the {channels} channels of the others")
    if count is not None:
        has_ground = count > channels
    elif unlabelled is not None:
        has_ground = unlabelled != 0 and 0 in labels.found
    else:
        has_ground = 0 in labels.found and not labels.is_ground_unlabelled(channels, bool(learnt))
    keys = _singly(range(0 if has_ground else 1, channels + 1))
    if learnt and {key for some in learnt.keys for key in some} == set(range(len(keys))):  # in any order
        keys = tuple(tuple(int(key) + (not has_ground) for key in some) for some in learnt.keys)
    return Meaning(keys), ["pixels that are in no channel of the labels are class 0"] * has_ground


def _are_objects(labels: LabelSet, count: int | None, unlabelled: int | None, learnt: Meaning | None) -> bool:
    """Whether 0 is the ground and each other value one object."""
    objects = len(labels.found - {labels.ground} - _left_out(labels, unlabelled))
    if count not in (None, 2) or unlabelled == 0:
        return False
    if any(picture.is_merged for picture in labels.pictures):
        return True
    if learnt and learnt.are_objects:
        return labels.ground in labels.found or objects > 1
    if objects < 2 or not labels.are_single_patches:
        return False
    if learnt and learnt.keys:
        return objects >= _LEAST_OBJECTS and not labels.found <= {key for some in learnt.keys for key in some}
    if objects >= _LEAST_OBJECTS:
        return count == 2 or (labels.look_alike() and not labels.is_covered)
    if learnt or labels.is_covered or not labels.look_alike():
        return False
    if count is None and objects > 2:
        raise InvalidValue(
            f"it is unclear whether {labels.located(labels.found - {labels.ground})}, are classes or objects; "
            "give names for all the classes, or two names for the ground and the objects"
        )
    return count == 2


def _as_learnt(labels: LabelSet, learnt: Meaning, unlabelled: int | None) -> list[str] | None:
    """The notices, if every value meant something in training; else None."""
    listed = {key for some in learnt.keys for key in some}
    if unlabelled is None:
        left_out = _left_out(labels, learnt.unlabelled) | _NOT_LABELLED
        left_out |= {labels.ground} - listed if labels.found >= listed else set()
    else:
        left_out = _left_out(labels, unlabelled)
    if not listed or not labels.found <= listed | left_out:
        return None
    # A mask of 0 and 255, or one whose ids count from 0 where training's did not, may be meant otherwise.
    others = labels.found - listed
    if unlabelled is None and others & {labels.ground, *labels.only_in_masks()}:
        return [
            f"{listing(sorted(others, key=str))} means not labelled, as in training; "
            "if it is a class here, set unlabelled to a value that the labels lack, such as -1"
        ]
    return [
        f"{key} was a class in training, but is not labelled here" for key in listed & left_out & {unlabelled}
    ]


def _from_values(
    labels: LabelSet, names: Sequence[str] | None, unlabelled: int | None, is_scoring: bool
) -> tuple[Meaning, list[str]]:
    count, notices = len(names) if names else None, []
    if unlabelled is None and count in (None, 2) and (bright := labels.bright_of_masks()):
        same = f"in the labels, {' and '.join(map(str, bright))} are one class, since each mask has only one"
        return Meaning(((0,), bright)), [same] * (len(bright) > 1)
    if count != len(labels.found - _NOT_LABELLED):
        labels.refuse_blends()
    notices += labels.fringe_notices()
    if names and labels.found == _PRIMARIES and not is_scoring:
        raise InvalidValue(
            "the labels are pure red, green and blue, so the names could go by channel or from dark to light; "
            f"list the colours in a {LABEL_MAP} beside them, or give channels of 0 and 1"
        )
    order = _order(labels, count, unlabelled)
    if unlabelled is None and _is_ground_unlabelled(labels, order, count, is_scoring):
        order, unlabelled = _order(labels, count, 0), 0
        notices.append(_ground_notice(labels.ground))
    if list(order) != list(range(len(order))):
        called = names if names and count == len(order) else [f"class {at}" for at in range(len(order))]
        notices.append(f"in the labels, {', '.join(map('{} is {}'.format, order, called))}")
    return Meaning(_singly(order), None if unlabelled == _WHITE else unlabelled), notices


def _is_ground_unlabelled(
    labels: LabelSet, order: Sequence[Key], count: int | None, is_scoring: bool
) -> bool:
    """``order`` has the classes if the ground is one. Names settle it if they can, and otherwise the colours do."""
    others = _order(labels, count, 0)
    if labels.ground not in labels.found or count not in (None, len(others)):
        return False
    # Among ids, 255 already means not labelled. Among greys, it may be the lightest class.
    if not labels.found <= set(order) and min(map(int, others), default=0) < _LEAST_GREY_STEP:
        return False
    # In scoring, the names may be the model's, which say nothing of these pictures.
    if count not in (None, len(order)) and not is_scoring:
        return True
    return labels.is_ground_unlabelled(len(others), is_scoring or count is not None)


def _ground_notice(ground: Key) -> str:
    return f"in the labels, {ground} was taken for not labelled; if it is a class, name it or set unlabelled to 255"


def _order(labels: LabelSet, count: int | None, unlabelled: int | None) -> Sequence[Key]:
    """Ids are the classes' own numbers, even if some are missing. Other values count from dark to light."""
    kept = labels.found - _left_out(labels, unlabelled)
    if not labels.are_numbers:
        return sorted(kept, key=_darkness)
    if not (ids := sorted(map(int, kept))):
        return []
    if count is not None and ids[-1] < count and unlabelled != 0:
        return [number for number in range(count + 1) if number != unlabelled][:count]
    if count == len(ids):
        return ids
    if ids[-1] >= _LEAST_GREY_STEP * len(ids):
        return sorted(map(int, labels.found)) if unlabelled is None else ids
    return ids if labels.are_indexed else [number for number in range(ids[-1] + 1) if number != unlabelled]


def _darkness(key: Key) -> tuple[int, Key]:
    red, green, blue = bytes.fromhex(str(key)[1:])
    return 299 * red + 587 * green + 114 * blue, key


def _keys(values: list[Value], known: Keys, label_map: LabelMap) -> dict[Value, Key]:
    """Numbers, unless some picture has colours or the palettes disagree."""
    indexed = [value for value in values if NONE not in (value.number, value.color)]
    shown = {value.color for value in indexed if value.number != _WHITE}
    are_greys = all(color % GREY == 0 for color in shown)
    if are_greys and (shown <= {0, _WHITE * GREY} or max(shown) < _LEAST_GREY_STEP * GREY) and len(shown) > 1:
        # An optimiser has made a palette of the numbers.
        numbers = {value: value.color // GREY if value in indexed else value.number for value in values}
    else:
        numbers = {value: value.number for value in values}
    listed = [color for _, color in label_map]
    listed += [int(key[1:], 16) for some in known for key in some if isinstance(key, str)]
    disagree = len({(numbers[value], value.color) for value in indexed}) > len({*map(numbers.get, indexed)})
    colors = {
        value: min(value.number, _WHITE) * GREY if value.color == NONE else value.color for value in values
    }
    by_color = disagree or NONE in numbers.values() or set(colors.values()) <= set(listed)
    paints = [*listed, *(colors[value] for value in values if value.is_exact)]
    keys: dict[Value, Key] = {}
    for value in values:
        color = colors[value]
        if not value.is_exact:
            color = next((paint for paint in paints if color_gap(paint, color) <= SAME_PAINT), color)
            paints.append(color)
        keys[value] = f"#{color:06x}" if by_color else numbers[value] if value.is_exact else color // GREY
    return keys
