"""What a set of label pictures shows about its values, by their shapes and by the colours that lie under them."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segment.base.errors import InvalidValue
from segment.base.planes import Doubles
from segment.io.annotations.label_map import LabelMap
from segment.io.annotations.label_pictures import NONE, WHITES, Value, listing

Key = int | str  # a number, or a colour as "#rrggbb"

# The ground's share of the pixels that have the other values' colours. Full masks of real jobs stay under the
# first, and strokes over the second; between them the user must say.
_CLASS_COVER, _UNLABELLED_COVER = 0.5, 0.6
_LEAST_COVER = 0.2  # of each value alone, or the ground may be a class that shares its colour with one other
_MOST_FOREIGN = 0.5  # of an unlabelled ground, the share that may have colours which no class has
_RARE = 0.1  # A class lacks a colour that is this much rarer in it than in the ground.
# Colour tells values apart from 0, if theirs are the same, to 1. Sampling alone gives up to 0.15.
_SAME_MIX, _OWN_COLORS, _TOLD_APART = 0.2, 0.3, 0.5
SINGLE_PATCHES = 0.7  # the least share of objects that are in one piece; others may cut some in two


class Contents(NamedTuple):
    """What is kept of one label picture until the whole set has been read."""

    image: str
    values: list[Value]
    colors: NDArray[Any]  # (values, bins): the pixels under each value, by their colour or their found class
    patches: frozenset[Value] = frozenset()  # the values that are one patch each
    is_merged: bool = False  # It numbered many objects, which have all become 1.
    blends: frozenset[Value] = frozenset()
    fringes: frozenset[Value] = frozenset()
    channels: int = 0
    label_map: LabelMap = ()


class LabelSet:
    def __init__(self, pictures: Sequence[Contents], keys: dict[Value, Key]) -> None:
        self.pictures, self._keys, self.found = pictures, keys, frozenset(keys.values())
        self.are_numbers = all(isinstance(key, int) for key in self.found)
        self.are_indexed = all(value.color != NONE for value in keys)
        self.ground: Key = 0 if self.are_numbers else "#000000"

    def located(self, keys: Collection[Key]) -> str:
        """The keys and the images that have them, for a message."""
        images = (picture.image for picture in self.pictures if self._keys_of(picture) & set(keys))
        return f"{listing(sorted(keys))}, in the labels of {listing(images)}"

    def refuse_blends(self) -> None:
        if blends := {self._keys[value] for picture in self.pictures for value in picture.blends}:
            raise InvalidValue(
                f"some values lie only along borders: {self.located(blends)}. Ids were probably blended by "
                "resizing; resize with nearest neighbour, or name every value if they are all classes"
            )

    def fringe_notices(self) -> list[str]:
        if not (fringes := {self._keys[value] for picture in self.pictures for value in picture.fringes}):
            return []
        return [
            f"a thin line between other classes has the value {self.located(fringes)}; "
            "if the ids were blended by resizing, resize with nearest neighbour"
        ]

    def only_in_masks(self) -> frozenset[Key]:
        """The values that are never in a picture with anything but the ground."""
        held = (self._keys_of(picture) - {self.ground} for picture in self.pictures)
        return self.found.difference(*(keys for keys in held if len(keys) > 1))

    def bright_of_masks(self) -> tuple[Key, ...]:
        """The values for the object, if every picture is a mask of 0 and one of 1, 255 and 65535."""
        bright = self.found - {0}
        if 0 not in self.found or not bright <= {1, *WHITES}:
            return ()
        if any(len(self._keys_of(picture) - {0}) > 1 for picture in self.pictures):
            return ()
        for white in bright - {1} if 1 in bright and self._colors.keys() >= self.found else ():
            # Beside masks of 0 and 1, a picture of 0 and 255 could also be strokes on the ground alone.
            if self._apart([white, 0]) < self._apart([white, 1]) > _TOLD_APART:
                raise InvalidValue(
                    f"it is unclear whether {self.located({white})}, is the class that others mark with 1; "
                    f"if it means not labelled, set unlabelled to {white}, and otherwise change it to 1"
                )
        return tuple(sorted(bright))

    @property
    def are_single_patches(self) -> bool:
        """Whether the ground is the largest value, and nearly every other is one patch in each picture."""
        if not self._colors or max(self._colors, key=lambda key: self._colors[key].sum()) != self.ground:
            return False
        are_single = [
            value in picture.patches
            for picture in self.pictures
            for value in picture.values
            if self._keys[value] != self.ground
        ]
        return sum(are_single) >= SINGLE_PATCHES * len(are_single)

    @property
    def is_covered(self) -> bool:
        """Whether most pixels that have the other values' colours lie in the ground, as they do round strokes."""
        ground = self._colors[self.ground]
        return _cover(ground, sum(self._colors.values(), -ground)) >= _UNLABELLED_COVER

    def look_alike(self) -> bool:
        """Whether the values beside the ground lack colours of their own."""
        return self._apart(self._colors.keys() - {self.ground}) < _TOLD_APART

    def is_ground_unlabelled(self, classes: int, is_class_if_unclear: bool = False) -> bool:
        """Whether the ground is what strokes of that many classes left: it has their colours, and few others."""
        painted = [key for key in self._colors if key != self.ground]
        if self.ground not in self._colors or min(classes, len(painted)) < 2:
            return False
        ground, others = self._colors[self.ground], np.array([self._colors[key] for key in painted])
        shares = others / others.sum(axis=1, keepdims=True)
        pooled = others.sum(axis=0)
        cover = _cover(ground, pooled)
        foreign = (ground / ground.sum() - shares.max(axis=0) / _RARE).clip(0).sum()
        contrast = max(self._apart([painted[0], key]) for key in painted[1:])
        least_cover = min(_cover(ground, pixels) for pixels in others)
        is_covering = cover >= _UNLABELLED_COVER and least_cover >= _LEAST_COVER and foreign <= _MOST_FOREIGN
        # Dense strokes leave too little ground to outweigh them, but it has their own mix of colours.
        is_same_mix = _told_apart([ground, pooled]) < _SAME_MIX and contrast > _TOLD_APART
        if is_same_mix or (is_covering and contrast > _OWN_COLORS):
            return True
        if is_class_if_unclear or cover < _CLASS_COVER:
            return False
        raise InvalidValue(
            f"it is unclear whether {self.ground} is a class in the labels; set unlabelled to 0 if it means "
            "not labelled, as in ilastik and napari, or to 255 if it is a class"
        )

    def _keys_of(self, picture: Contents) -> set[Key]:
        return {self._keys[value] for value in picture.values}

    @cached_property
    def _colors(self) -> dict[Key, Doubles]:
        pooled: dict[Key, Doubles] = {}
        for picture in self.pictures:
            for value, pixels in zip(picture.values, picture.colors, strict=True):
                if pixels.any():
                    pooled[self._keys[value]] = pooled.get(self._keys[value], 0) + pixels
        return pooled

    def _apart(self, keys: Collection[Key]) -> float:
        return _told_apart([self._colors[key] for key in keys])


def _cover(ground: Doubles, other: Doubles) -> float:
    """The ground's share of the pixels that have the other's colours."""
    return float((other * ground / np.maximum(ground + other, 1)).sum() / max(other.sum(), 1))


def _told_apart(histograms: Sequence[Doubles]) -> float:
    """The balanced accuracy of telling them apart by colour, scaled so that chance is 0."""
    best = np.max([pixels / pixels.sum() for pixels in histograms], axis=0).sum()
    return float(best - 1) / max(len(histograms) - 1, 1)
