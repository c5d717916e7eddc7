"""Pairing images with their label pictures."""

import os
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

from segment.base.errors import InvalidValue
from segment.base.paths import absolute
from segment.base.settings import PathLike
from segment.io.image_types import is_image
from segment.run.inputs import (
    PAINT_FILE,
    PAINT_FOLDERS,
    Input,
    find_inputs,
    listed_paths,
    name_of,
    painted_name,
)


def labelled_images(images: Any, labels: Any) -> Iterator[Input]:
    """From an image and its labels, or from two iterables of them."""
    if images is None or labels is None:
        raise InvalidValue("give the images, and a label picture for each")
    if is_image(images):
        images, labels = [images], labels if isinstance(labels, list | tuple) else [labels]
    elif isinstance(labels, str | os.PathLike) or not isinstance(labels, Iterable):
        raise InvalidValue(
            "labels must list a picture for each image; fit_files and segment score take folders"
        )
    if not isinstance(images, Iterable):
        raise InvalidValue(f"expected an image or an iterable of images, not {type(images).__name__}")
    for place, (image, picture) in enumerate(zip_longest(images, labels)):
        if image is None:
            raise InvalidValue(f"there is no image for the labels {name_of(picture, place, 'at place')}")
        if picture is None:
            raise InvalidValue(f"there are no labels for {name_of(image, place)}")
        yield Input(name_of(image, place), paired={"labels": picture}, given=image)


def labelled_files(inputs: PathLike | Iterable[PathLike], mask: Any, labels: Any) -> list[Input]:
    """The images, each paired with its labels: from a folder, from a list in the same order, or the only ones."""
    if isinstance(labels, list | tuple):
        given = listed_paths(inputs)
        if len(given) != len(labels) or any(path.is_dir() for path in given):
            raise InvalidValue(
                "a list of labels needs a list of as many image files; otherwise name a folder"
            )
        pictures = dict(zip(map(str, given), labels, strict=True))
        images = find_inputs(given, mask)
        for image in images:
            image.paired["labels"] = _shareable(pictures[image.path])
        return images
    if is_painted(labels):
        return _painted(find_inputs(inputs, mask), absolute(labels))
    images = find_inputs(inputs, mask, labels)
    if "labels" not in images[0].paired:
        if len(images) > 1:
            raise InvalidValue(
                "one label picture fits one image; for several, name the folder of their labels"
            )
        images[0].paired["labels"] = _shareable(labels)
    for image in images:  # before any work is done
        image.companion("labels", None)
    return images


def is_painted(labels: Any) -> bool:
    """Whether the option ``labels`` names the strokes of a paint project."""
    if not isinstance(labels, str | os.PathLike):
        return False
    folder = absolute(labels)
    return folder.name == PAINT_FOLDERS[0] and (folder.parent / PAINT_FILE).exists()


def _painted(images: list[Input], labels: Path) -> list[Input]:
    """In a paint project, only some of the images have strokes."""
    for image in images:
        if (path := labels / painted_name(image.name)).exists():
            image.paired["labels"] = path
    if not (painted := [image for image in images if "labels" in image.paired]):
        raise InvalidValue(f"{labels} has no strokes on these images; name the folder that was painted")
    return painted


def _shareable(picture: Any) -> Any:
    return absolute(picture) if isinstance(picture, str | os.PathLike) else picture
