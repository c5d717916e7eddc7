"""Which class each value means, in every label picture of a set. Nothing else decides that.

``_Reader.legend`` lists the kinds of set. What the pictures themselves show is asked of a ``LabelSet``.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from segment.base.class_names import checked_names
from segment.base.errors import InvalidValue
from segment.base.limits import MAX_CLASSES
from segment.base.wording import listing
from segment.io.annotations.label_keys import LEAST_GREY_STEP, Key, color_key, darkness
from segment.io.annotations.label_map import LABEL_MAP
from segment.io.annotations.label_pictures import GREY, NONE, WHITE, WHITES, Value, void_id
from segment.io.annotations.label_sets import Contents, LabelSet

Keys = tuple[tuple[Key, ...], ...]  # those of each class

_NOT_LABELLED = frozenset({254, *WHITES})  # 254 is "unsure" in our own label maps
_PURE_RGB = {"#ff0000", "#00ff00", "#0000ff"}
# Fewer single patches than this may well be classes that differ only in texture.
_LEAST_OBJECTS = 5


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
    meaning = learnt or Meaning()
    labels, count = LabelSet(pictures, chain(*meaning.keys)), len(names) if names else None
    return _Reader(labels, names, count, unlabelled, meaning, learnt is not None).legend()


@dataclass
class _Reader:
    labels: LabelSet
    names: Sequence[str] | None
    count: int | None  # of the names that were given
    unlabelled: int | None
    learnt: Meaning
    is_scoring: bool
    notices: list[str] = field(default_factory=list)

    def legend(self) -> Legend:
        if self.labels.channels:
            return self._of_channels()
        if self.labels.label_map:
            return self._of_label_map()
        if self._are_objects():
            return self._of_objects()
        return self._as_learnt() or self._of_masks() or self._of_values()

    def _of_channels(self) -> Legend:
        """A value is a channel's place from 1, and 0 is in none. The model remembers the classes as ids."""
        labels, channels = self.labels, self.labels.channels
        if self.count is not None:
            has_ground = self.count > channels
        elif self.unlabelled is not None:
            has_ground = self.unlabelled != 0 and 0 in labels.found
        else:
            has_ground = 0 in labels.found and not labels.is_ground_unlabelled(channels, self.is_scoring)
        if has_ground:
            self.notices.append("pixels that are in no channel of the labels are class 0")
        ids = range(channels + has_ground)
        order = self.learnt.keys if set(chain(*self.learnt.keys)) == set(ids) else _singly(ids)
        keys = tuple(tuple(int(key) + (not has_ground) for key in some) for some in order)
        return self._legend(keys, Meaning(self.learnt.keys or order))

    def _of_label_map(self) -> Legend:
        """The list gives each colour its name, and ``names`` only the classes' order."""
        labels, kept = self.labels, self._kept(self.unlabelled)
        listed: dict[str, Key] = {
            name: place if labels.are_numbers else color_key(color)
            for place, (name, color) in enumerate(labels.label_map)
        }
        if strange := kept - set(listed.values()):
            raise InvalidValue(f"{LABEL_MAP} does not list {labels.located(strange)}")
        if strange_names := [name for name in self.names or () if name not in listed]:
            raise InvalidValue(
                f"{LABEL_MAP} does not list {listing(strange_names)}; it has {listing(listed)}"
            )
        if self.names:
            for name, key in listed.items():
                if name not in self.names and key in kept:
                    self.notices.append(f"{name} is not among the names, so its pixels are not labelled")
        else:
            if self.unlabelled is None and labels.is_ground_unlabelled(len(kept) - 1):
                self._leave_ground_out()
            self.names = [name for name, key in listed.items() if key not in self._left_out(self.unlabelled)]
        return self._legend(_singly(listed[name] for name in self.names))

    def _are_objects(self) -> bool:
        """Whether 0 is the ground and each other value one object."""
        labels, is_named = self.labels, self.count == 2
        if self.count not in (None, 2) or self.unlabelled == 0:
            return False
        if self.learnt.are_objects or any(picture.is_merged for picture in labels.pictures):
            return True
        objects = self._kept(self.unlabelled) - {labels.ground}
        if len(objects) < 2 or not labels.are_single_patches:
            return False
        if len(objects) >= _LEAST_OBJECTS:
            return is_named or labels.look_like_objects(objects)
        if self.is_scoring or not labels.look_like_objects(objects):
            return False
        if not is_named and len(objects) > 2:
            raise InvalidValue(
                f"it is unclear whether {labels.located(objects)}, are classes or objects; "
                "give names for all the classes, or two names for the ground and the objects"
            )
        return is_named

    def _of_objects(self) -> Legend:
        labels = self.labels
        if self.unlabelled is None:
            objects = labels.found - {void_id(picture.values) for picture in labels.pictures}
        else:
            objects = self._kept(self.unlabelled)
        if not self.names:
            self.notices.append(
                "the labels have an id for each object, so there are two classes; name more if they are classes"
            )
        keys = (labels.ground,), tuple(objects - {labels.ground})
        return self._legend(keys, Meaning(_singly((0, 1)), are_objects=True))

    def _as_learnt(self) -> Legend | None:
        """If every value meant something in training."""
        labels, known = self.labels, set(chain(*self.learnt.keys))
        if self.unlabelled is None:
            left_out = (self._left_out(self.learnt.unlabelled) | _NOT_LABELLED) - known
        else:
            left_out = self._left_out(self.unlabelled)
        if not known or not labels.found <= known | left_out:
            return None
        # A mask of 0 and 255, or one whose ids count from 0 where training's did not, may be meant otherwise.
        doubtful = labels.found & left_out & {labels.ground, *labels.in_masks}
        if self.unlabelled is None and doubtful:
            self.notices.append(
                f"{listing(sorted(doubtful))} means not labelled, as in training; "
                "if it is a class here, set unlabelled to a value that the labels lack, such as -1"
            )
        keys = tuple(tuple(key for key in some if key not in left_out) for some in self.learnt.keys)
        return self._legend(keys, self.learnt)

    def _of_masks(self) -> Legend | None:
        """If each picture has 0, and 1 or white for the object."""
        labels, bright = self.labels, self.labels.in_masks
        if self.count not in (None, 2) or not bright or labels.found != {0, *bright}:
            return None
        if self.unlabelled in labels.found:
            return None
        if self.unlabelled is None and (white := labels.doubtful_white()):
            raise InvalidValue(
                f"it is unclear whether {labels.located({white})}, is the class that others mark with 1; "
                f"set unlabelled to {white} if it means not labelled, or to -1 if it is that class"
            )
        if len(bright) > 1:
            self.notices.append(
                f"in the labels, {listing(bright)} are one class, since each mask has only one"
            )
        return self._legend(((0,), bright))

    def _of_values(self) -> Legend:
        """A class for each id, grey or colour."""
        labels = self.labels
        self._check_blends()
        are_exact = all(value.is_exact for value in labels.keys)  # A layer of paint has no class channels.
        if self.names and labels.found == _PURE_RGB and are_exact and not self.is_scoring:
            raise InvalidValue(
                "the labels are pure red, green and blue, so the names could go by channel or from dark to light; "
                f"list the colours in a {LABEL_MAP} beside them, or give channels of 0 and 1"
            )
        if self.unlabelled is None and self._is_ground_unlabelled():
            self._leave_ground_out()
        order = self._order(self.unlabelled)
        legend = self._legend(_singly(order))
        if order == list(range(len(order))):
            return legend
        meanings = listing(map("{} is {}".format, order, legend.names), most=None)
        return legend._replace(notices=(*legend.notices, f"in the labels, {meanings}"))

    def _check_blends(self) -> None:
        labels = self.labels
        if labels.blends and self.count != len(labels.found - _NOT_LABELLED):
            raise InvalidValue(
                f"some values lie only along borders: {labels.located(labels.blends)}. Ids were probably blended "
                "by resizing; resize with nearest neighbour, or name every value if they are all classes"
            )
        if labels.fringes:
            self.notices.append(
                f"a thin line between other classes has the value {labels.located(labels.fringes)}; "
                "if the ids were blended by resizing, resize with nearest neighbour"
            )

    def _is_ground_unlabelled(self) -> bool:
        """Names settle it if they can, and otherwise the colours do."""
        labels, with_ground, without = self.labels, self._order(None), self._order(0)
        if labels.ground not in labels.found or self.count not in (None, len(without)):
            return False
        # Among ids, 255 already means not labelled. Among greys, it may be the lightest class.
        if not labels.found <= set(with_ground) and min(map(int, without), default=0) < LEAST_GREY_STEP:
            return False
        # In scoring, the names may be the model's, which say nothing of these pictures.
        if self.count not in (None, len(with_ground)) and not self.is_scoring:
            return True
        return labels.is_ground_unlabelled(len(without), self.is_scoring or self.count is not None)

    def _leave_ground_out(self) -> None:
        self.unlabelled = 0
        self.notices.append(
            f"in the labels, {self.labels.ground} was taken for not labelled; "
            "if it is a class, name it or set unlabelled to 255"
        )

    def _order(self, unlabelled: int | None) -> Sequence[Key]:
        """Ids are the classes' own numbers, even if some are missing. Other values count from dark to light."""
        labels, count, kept = self.labels, self.count, self._kept(unlabelled)
        if not labels.are_numbers or not kept:
            return sorted(kept, key=darkness)
        top = max(map(int, kept))
        if count is not None and top < count and unlabelled != 0:
            return [number for number in range(count + 1) if number != unlabelled][:count]
        if count == len(kept):
            return sorted(kept)
        if top >= LEAST_GREY_STEP * len(kept):
            return sorted(labels.found if unlabelled is None else kept)
        if labels.are_indexed:
            return sorted(kept)
        return [number for number in range(top + 1) if number != unlabelled]

    def _left_out(self, unlabelled: int | None) -> frozenset[Key]:
        """The keys that mean not labelled. Among colours, a number up to 255 stands for that grey."""
        if unlabelled is None or (self.labels.are_numbers and unlabelled == WHITE):
            return _NOT_LABELLED
        if self.labels.are_numbers:
            return frozenset({unlabelled})
        return frozenset({color_key(unlabelled * GREY if unlabelled <= WHITE else unlabelled)})

    def _kept(self, unlabelled: int | None) -> frozenset[Key]:
        return self.labels.found - self._left_out(unlabelled)

    def _legend(self, keys: Keys, remembered: Meaning | None = None) -> Legend:
        """With a class for each of the ``keys``. The model remembers them, unless it is given another meaning."""
        places = {key: label for label, some in enumerate(keys) for key in some}
        classes = {value: places[key] for value, key in self.labels.keys.items() if key in places}
        unlabelled = WHITE if self.unlabelled is None else self.unlabelled
        if not classes:
            raise InvalidValue(f"no pixel is labelled: every one is transparent or {unlabelled}")
        if len(keys) > MAX_CLASSES:
            raise InvalidValue(f"the labels hold {len(keys)} classes; the limit is {MAX_CLASSES}")
        names = checked_names(self.names or [f"class {label}" for label in range(len(keys))])
        if len(names) != len(keys):
            raise InvalidValue(
                f"{len(names)} classes are named, but the labels hold {len(keys)}: "
                f"{listing(chain(*keys))}. If a value means not labelled, give it as unlabelled"
            )
        meaning = remembered or Meaning(keys, None if unlabelled == WHITE else unlabelled)
        return Legend(classes, names, meaning, tuple(self.notices))


def _singly(order: Iterable[Key]) -> Keys:
    return tuple((key,) for key in order)
