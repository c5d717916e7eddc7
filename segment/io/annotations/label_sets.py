"""What a set of label pictures shows about its values, by their shapes and by the colours that lie under them."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segment.base.errors import InvalidValue
from segment.base.planes import Doubles
from segment.base.wording import listing
from segment.io.annotations.label_keys import Key, color_key, keys_of
from segment.io.annotations.label_map import LABEL_MAP, LabelMap
from segment.io.annotations.label_pictures import NONE, WHITES, Value

# The ground's share of the pixels that have the other values' colours. Full masks of real jobs stay under the
# first, and strokes over the second; between them the user must say.
_CLASS_COVER, _UNLABELLED_COVER = 0.5, 0.6
_LEAST_COVER = 0.2  # of each value alone, or the ground may be a class that shares its colour with one other
_MOST_FOREIGN = 0.5  # of an unlabelled ground, the share that may have colours which no class has
_RARE = 0.1  # A class lacks a colour that is this much rarer in it than in the ground.
# Bounds on `_told_apart`, which is 0 for values of the same colours and 1 for distinct ones. Sampling gives up to 0.15.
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
    """``known`` has the keys that a model learnt from. The *ground* is 0, or black."""

    def __init__(self, pictures: Sequence[Contents], known: Iterable[Key]) -> None:
        self.pictures, self.channels = pictures, max((picture.channels for picture in pictures), default=0)
        self.label_map = pictures[0].label_map if pictures and not self.channels else ()
        for picture in pictures:
            if picture.channels != self.channels and any(value.number for value in picture.values):
                raise InvalidValue(
                    f"the labels of {picture.image} lack the {self.channels} channels of the others"
                )
            if picture.label_map != self.label_map and not self.channels:
                raise InvalidValue(
                    f"the labels of {pictures[0].image} and {picture.image} differ in {LABEL_MAP}"
                )
        values = sorted({value for picture in pictures for value in picture.values})
        self.keys = keys_of(values, [*(color_key(color) for _, color in self.label_map), *known])
        self.found = frozenset(self.keys.values())
        self.blends = {self.keys[value] for picture in pictures for value in picture.blends}
        self.fringes = {self.keys[value] for picture in pictures for value in picture.fringes}
        self.are_numbers = all(isinstance(key, int) for key in self.found)
        self.are_indexed = all(value.color != NONE for value in values)
        self.ground: Key = 0 if self.are_numbers else "#000000"

    def located(self, keys: Collection[Key]) -> str:
        """The keys and the images that have them, for a message."""
        images = (picture.image for picture in self.pictures if self._keys_of(picture) & set(keys))
        return f"{listing(sorted(keys))}, in the labels of {listing(images)}"

    @cached_property
    def in_masks(self) -> tuple[Key, ...]:
        """Those of 1, 255 and 65535 that mark the object of masks: they share pictures with 0 alone."""
        held = [self._keys_of(picture) for picture in self.pictures]
        in_masks = (key for key in (1, *WHITES) if {0, key} in (*held, self.found))
        return tuple(key for key in in_masks if all(some <= {0, key} for some in held if key in some))

    def doubtful_white(self) -> Key | None:
        """The white of masks beside those of 0 and 1, if it stands out far less than 1, as round strokes of 0."""
        if 1 not in self.in_masks or (contrast := self._contrast_in_masks(1)) < _TOLD_APART:
            return None
        return next((key for key in self.in_masks if self._contrast_in_masks(key) < contrast / 2), None)

    @property
    def are_single_patches(self) -> bool:
        """Whether the ground is the largest value, and nearly every other is one patch in each picture."""
        if not self._colors or max(self._colors, key=lambda key: self._colors[key].sum()) != self.ground:
            return False
        are_single = [
            value in picture.patches
            for picture in self.pictures
            for value in picture.values
            if self.keys[value] != self.ground
        ]
        return sum(are_single) >= SINGLE_PATCHES * len(are_single)

    def look_like_objects(self, keys: Collection[Key]) -> bool:
        """Whether those values lack colours of their own, and are no strokes within the ground."""
        colors = [pixels for key, pixels in self._colors.items() if key in keys]
        cover = _cover(self._colors[self.ground], np.sum(colors, axis=0))
        return cover < _UNLABELLED_COVER and _told_apart(colors) < _TOLD_APART

    def is_ground_unlabelled(self, classes: int, is_class_if_unclear: bool = False) -> bool:
        """Whether the ground is what strokes of that many classes left: it has their colours, and few others."""
        others = np.array([pixels for key, pixels in self._colors.items() if key != self.ground])
        if self.ground not in self._colors or min(classes, len(others)) < 2:
            return False
        ground, pooled = self._colors[self.ground], others.sum(axis=0)
        shares = others / others.sum(axis=1, keepdims=True)
        cover, least_cover = _cover(ground, pooled), min(_cover(ground, pixels) for pixels in others)
        foreign = (ground / ground.sum() - shares.max(axis=0) / _RARE).clip(0).sum()
        is_covering = cover >= _UNLABELLED_COVER and least_cover >= _LEAST_COVER and foreign <= _MOST_FOREIGN
        # Dense strokes leave too little ground to outweigh them, but it has their own mix of colours.
        is_same_mix = _told_apart([ground, pooled]) < _SAME_MIX
        have_own_colors = any(_told_apart([others[0], pixels]) > _OWN_COLORS for pixels in others[1:])
        if have_own_colors and (is_covering or is_same_mix):
            return True
        if is_class_if_unclear or cover < _CLASS_COVER:
            return False
        raise InvalidValue(
            f"it is unclear whether {self.ground} is a class in the labels; set unlabelled to 0 if it means "
            "not labelled, as in ilastik and napari, or to 255 if it is a class"
        )

    def _keys_of(self, picture: Contents) -> set[Key]:
        return {self.keys[value] for value in picture.values}

    @cached_property
    def _colors(self) -> dict[Key, Doubles]:
        pooled: dict[Key, Doubles] = {}
        for picture in self.pictures:
            for value, pixels in zip(picture.values, picture.colors, strict=True):
                if pixels.any():
                    pooled[self.keys[value]] = pooled.get(self.keys[value], 0) + pixels
        return pooled

    def _contrast_in_masks(self, key: Key) -> float:
        """Within each picture, because stains and light differ between them."""
        masks = [
            picture.colors
            for picture in self.pictures
            if self._keys_of(picture) == {0, key} and picture.colors.any(axis=1).all()
        ]
        return max(map(_told_apart, masks), default=_TOLD_APART)


def _cover(ground: Doubles, other: Doubles) -> float:
    """The ground's share of the pixels that have the other's colours."""
    return float((other * ground / np.maximum(ground + other, 1)).sum() / max(other.sum(), 1))


def _told_apart(histograms: Sequence[Doubles] | Doubles) -> float:
    """The balanced accuracy of telling them apart by colour, scaled so that chance is 0."""
    best = np.max([pixels / pixels.sum() for pixels in histograms], axis=0).sum()
    return float(best - 1) / max(len(histograms) - 1, 1)
