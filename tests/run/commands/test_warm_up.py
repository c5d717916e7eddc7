import subprocess
import sys

from scenes import ROOT
from segment_kernels.compiler import uses_plain_numba

WORK = """
import sys, numpy as np, segment
from segment.base.settings import KINDS, METHODS
from segment_kernels.compiler import KERNELS, on_first_compile
from segment_kernels.warming import usual_variants

photo = segment.read_image({photo!r})
marks = np.zeros(photo.shape[:2], np.uint8)
marks[20:380, 20:24], marks[140:144, 240:340] = 1, 2
large, deep = photo.repeat(4, 0).repeat(4, 1), photo.astype(np.uint16) * 250 + 3
with on_first_compile(lambda: print("compiled")):
    for image in (large, photo.swapaxes(0, 1), deep, deep[..., 0], deep / 65535, photo[..., 0]):
        for space in ("lab", "chroma"):
            result = segment.segment_image(image, 3, space=space, smooth=1, min_area=9, ignore="black")
            result.probabilities(), result.render(), result.overlay()
            result.model.segment(image, match_light=True).light
    for method in METHODS:
        segment.segment_image(photo[::4, ::4], "auto", method=method, space="chroma", max_k=3)
    found = segment.find_regions(photo)
    found.render(), found.polygons()
    segment.cut_out(photo, marks), segment.segment_image(photo, drop_background=True)
    learnt = segment.fit_model([photo] * 2, labels=[marks - np.uint8(1)] * 2).segment(photo)
    learnt.objects(1, split=True).table, learnt.zones("2x2").table
    list(segment.segment_frames([photo, photo // 2, photo // 3]))
    segment.segment_files({photo!r}, {output!r}, save=KINDS, objects="1")
print({{(name, key) for name, kernel in KERNELS.items() for key in kernel.variants}} - set(usual_variants()))
print("numba" in sys.modules)
"""


def test_after_warming_up_nothing_compiles_or_imports_numba(cli, tmp_path):
    assert "kernels are ready" in cli("warm-up").stdout
    code = WORK.format(photo=str(ROOT / "images" / "coffee.png"), output=str(tmp_path))
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == (f"set()\n{uses_plain_numba()}\n", "")
