import ntpath
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from segment import SegmentError, fit_files, segment_files
from segment.run import inputs
from segment.run.inputs import find_inputs
from segment.run.labelled_inputs import labelled_files


def touch(folder, *names):
    for name in names:
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).touch()


def pairs(images, role="mask"):
    return {image.name: image.companion(role, None).name for image in images}


@pytest.mark.parametrize("folder", ["", "masks"])
def test_masks_are_paired_and_are_no_inputs(tmp_path, folder):
    expected = {"a.jpg": "a.png", "b.png": "b_mask.png", "c.JPG": "c-label.tif", "sub/d.tif": "d.tif.png"}
    touch(tmp_path, *expected)
    touch(tmp_path / folder, "a.png", "b_mask.png", "c-label.tif", "sub/d.tif.png", "gone_mask.png")
    assert pairs(find_inputs(tmp_path, tmp_path / folder)) == expected


def test_masks_and_labels_side_by_side(tmp_path):
    touch(tmp_path, "a.jpg", "a_mask.png", "a_labels.png")
    images = find_inputs(sorted(tmp_path.iterdir()), tmp_path, tmp_path)
    assert pairs(images) == {"a.jpg": "a_mask.png"} and pairs(images, "labels") == {"a.jpg": "a_labels.png"}


def test_a_photograph_is_never_its_own_mask(tmp_path):
    touch(tmp_path, "a.png", "b.jpg", "b_mask.tif", "b-mask.bmp")
    for image, cause in zip(find_inputs(tmp_path, tmp_path), ["no file", "several files"], strict=True):
        with pytest.raises(SegmentError, match=cause):
            image.companion("mask", tmp_path)


def test_a_folder_of_masks_is_listed_once(tmp_path, monkeypatch):
    touch(tmp_path, *(name for i in range(50) for name in (f"in/{i}.jpg", f"masks/{i}.tif")))
    listed, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda folder: listed.append(folder) or scandir(folder))
    assert len(pairs(find_inputs(tmp_path / "in", tmp_path / "masks"))) == 50 and len(listed) == 2


def test_the_leavings_of_servers_and_archivers_are_passed_over(tmp_path):
    touch(
        tmp_path,
        "a.jpg",
        "@eaDir/a.jpg/THUMB.jpg",
        "__MACOSX/a.jpg",
        "$RECYCLE.BIN/x/b.jpg",
        "#recycle/c.jpg",
    )
    assert [image.name for image in find_inputs(tmp_path)] == ["a.jpg"]


def test_inputs_on_two_drives_are_named_from_their_letters(monkeypatch):
    monkeypatch.setattr(inputs, "os", SimpleNamespace(path=ntpath, sep="\\"))
    root = inputs._common_folder(["C:\\plots", "D:\\plots"])
    assert inputs._name_below(root, "D:\\plots\\a.jpg") == "D/plots/a.jpg"


@pytest.mark.parametrize("given", [None, b"\x89PNG", np.zeros((4, 4, 3)), [np.zeros((4, 4, 3))]])
@pytest.mark.parametrize("call", [segment_files, fit_files])
def test_the_calls_on_files_refuse_images_in_memory(call, given):
    with pytest.raises(SegmentError, match="must be paths"):
        call(given)


def test_listed_labels_follow_an_image_that_is_typed_in_another_case(tmp_path, monkeypatch):
    touch(tmp_path, "a.png")
    monkeypatch.setattr(os.path, "lexists", lambda path: True)  # as where case is ignored
    (image,) = labelled_files([tmp_path / "A.PNG"], None, [tmp_path / "labels.png"])
    assert (image.name, image.companion("labels", None).name) == ("a.png", "labels.png")


def test_an_array_of_paths_is_no_image(tmp_path):
    touch(tmp_path, "a.png", "b.png")
    paths = np.array([str(path) for path in tmp_path.iterdir()])
    assert [image.name for image in find_inputs(paths)] == ["a.png", "b.png"]
