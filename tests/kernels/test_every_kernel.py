"""Public calls that between them run every kernel, so that bounds checks see each one with real arguments."""

import imagecodecs
import numpy as np
from skimage.draw import disk

import segment
from evaluation.drawn_cards import with_card
from scenes import ROOT
from segment.base.settings import KINDS, METHODS
from segment_kernels.compiler import KERNELS
from segment_kernels.declarations import Routine
from segment_kernels.warming import usual_variants


def with_callees(routine):
    """Some kernels are called only by others."""
    yield routine
    for name in routine.function.__code__.co_names:
        if isinstance(called := routine.function.__globals__.get(name), Routine):
            yield from with_callees(called)


def test_public_calls_run_every_kernel(coffee, tmp_path, monkeypatch):
    shipped = {name for name, _ in usual_variants()}
    for name in shipped:  # forget what other tests ran
        monkeypatch.setattr(KERNELS[name], "variants", {})
    photo = coffee[:397, :593]  # no side is a whole number of vectors
    small = photo[::3, ::3]
    marks = np.zeros(photo.shape[:2], np.uint8)
    marks[20:380, 20:24], marks[140:144, 240:340] = 1, 2
    large, deep = photo.repeat(4, 0).repeat(4, 1), small.astype(np.uint16) * 250 + 3
    for image in (large, small.swapaxes(0, 1), deep, small[:1, :17]):
        result = segment.segment_image(image, 3, smooth=1, min_area=9, ignore="black")
        result.probabilities(), result.render(), result.overlay()
        assert result.model.segment(image // 2, match_light=True).light is not None
    many = segment.segment_image(large, 8)  # enough work for the tables of colours
    many.probabilities(), many.model.segment(large).labels
    for method in METHODS:
        segment.segment_image(small, 3, method=method)
    found = segment.find_regions(photo)
    found.render(), found.polygons()
    segment.cut_out(photo, marks)
    segment.segment_image(with_card(photo, 30), 3, card=True)
    learnt = segment.fit_model([photo] * 2, labels=[marks - np.uint8(1)] * 2).segment(photo)
    learnt.objects(1, split=True).table, learnt.zones("2x2").table
    segment.load_model(ROOT / "tests" / "data" / "model-format-3-fine.json").segment(photo)
    discs = np.zeros((60, 360), np.uint8)
    for x in range(20, 260, 40):
        discs[disk((30, x), 15)] = 255
    discs[5:50, 280:300] = discs[30:50, 280:325] = 255  # a clump with one notch and no neck
    assert len(segment.segment_image(discs, 2).objects(1, split=True)) >= 7
    segment.read_image(imagecodecs.avif_encode(deep >> 6, bitspersample=10, primaries=9, transfer=18))
    list(segment.segment_frames([small, small // 2, small // 3]))
    segment.segment_image(small, 3).save(tmp_path / "small.png")
    segment.segment_files(tmp_path / "small.png", tmp_path / "out", k=3, save=KINDS, objects="1")
    reached = {each for name in shipped if KERNELS[name].variants for each in with_callees(KERNELS[name])}
    unreached = [name for name in shipped if KERNELS[name] not in reached]
    assert not unreached, ", ".join(unreached)
