"""Every method, space, input form, output kind and command, from tiny to huge, to find the slow path."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms

from benchmarks.measure import SEGMENT, figure, photographs, race, resized, run_once, seconds, shown, within
from segment import cut_out, find_regions, fit_model, read_image, segment_frames, segment_image
from segment.base.settings import KINDS, METHODS, SPACES
from segment.io.color_tags import Colorimetry, profile_of


def scribbles_for(image):
    height, width = image.shape[:2]
    marks, pen = np.zeros((height, width), np.uint8), max(1, height // 100)
    marks[height // 10 :][:pen, width // 10 : -width // 10] = 1
    marks[height // 2 :][:pen, width // 3 : -width // 3] = 2
    return marks


def library_calls(image):
    """Each name's call, made only when it is timed so that one input is in memory at a time."""
    for name, values in (
        ("method", METHODS),
        ("space", SPACES[1:]),
        ("k", (2, 8, 64, "auto")),
        ("smooth", [1]),
        ("min_area", [50]),
        ("ignore", ["white"]),
        ("robust", [False]),
        ("drop_background", [True]),
    ):
        for value in values:
            yield f"{name}={value}", lambda options={name: value}: segment_image(image, **options)
    result, model, marks = segment_image(image), fit_model(image), scribbles_for(image)
    yield "model.segment", lambda: model.segment(image)
    yield "one probability map", lambda: result.probabilities(0)
    yield "confidence", result.confidence
    yield "render", result.render
    yield "scribbles", lambda: segment_image(image, scribbles=marks)
    yield "model.segment, with its light", lambda: model.segment(image).light
    yield "match_light", lambda darker=image >> 1: model.segment(darker, match_light=True)
    yield "overlay", result.overlay
    yield "to_png", result.to_png
    yield "objects", lambda: result.objects(0, min_size=8).table
    yield "objects, split", lambda: result.objects(0, split=True, min_size=8).table
    yield "zones", lambda: result.zones("4x6").table
    labels = marks - np.uint8(1)
    learnt = fit_model(image, labels=labels)
    yield "fit_model with labels", lambda: fit_model(image, labels=labels)
    yield "a learnt model's segment", lambda: learnt.segment(image)
    yield "model.score", lambda: learnt.score(image, labels)
    yield "segment_frames, three frames", lambda: [None for _ in segment_frames([image] * 3)]
    yield "find_regions", lambda: find_regions(image)
    yield "cut_out", lambda: cut_out(image, marks)


def commands(image, folder):
    photo, marks, common = folder / "photo.jpg", folder / "marks.png", ["-o", folder / "out"]
    Image.fromarray(image).save(photo, quality=92)
    Image.fromarray(scribbles_for(image)).save(marks)
    for kind in ("none", *KINDS):
        if kind in ("objects", "polygons", "zones"):  # they need something to measure, as below
            continue
        yield f"run --save {kind}", ["run", photo, "--force", "--save", kind, *common]
    yield "run", ["run", photo, "--force", *common]
    yield "run -k 64", ["run", photo, "--force", "-k", 64, *common]
    yield "run --smooth 1", ["run", photo, "--force", "--smooth", 1, *common]
    yield "fit", ["fit", photo, "-o", folder / "model.json"]
    yield "run --model", ["run", photo, "--force", "--model", folder / "model.json", *common]
    measuring = ["run", photo, "--force", "--save", "none", *common]
    yield "run --objects --split", [*measuring, "--objects", 0, "--split", "--min-size", 8]
    drawn = ["run", photo, "--force", "--save", "objects,polygons", *common]
    yield "run --objects --save objects,polygons", [*drawn, "--objects", 0, "--min-size", 8]
    yield "run --zones", [*measuring, "--zones", "4x6"]
    Image.fromarray(scribbles_for(image) - np.uint8(1)).save(folder / "labels.png")
    labelled = [photo, "--labels", folder / "labels.png"]
    yield "fit --labels", ["fit", *labelled, "-o", folder / "learnt.json"]
    yield "score", ["score", *labelled, "--model", folder / "learnt.json"]
    yield "palette", ["palette", photo]
    yield "compare", ["compare", photo, *common]
    yield "regions", ["regions", photo, "--force", *common]
    yield "cutout", ["cutout", photo, "--force", "--scribbles", marks, *common]


def forms(image):
    """(name, array, options, target): the same picture as users hold it."""
    rng, opaque = np.random.default_rng(0), np.ones(image.shape[:2], np.bool_)
    opaque[: len(image) // 10] = False
    deep = (
        (image.astype(np.int32) * 257 + rng.integers(-128, 129, image.shape)).clip(0, 65535).astype(np.uint16)
    )
    yield "alpha", np.dstack([image, opaque * np.uint8(255)]), {}, 1.5
    yield "mask", image, {"mask": opaque}, 1.5
    yield "BGR", image[..., ::-1].copy(), {"channel_order": "bgr"}, 1.5
    yield "grey", image[..., 1].copy(), {}, 1.5
    yield "mirrored view", image[:, ::-1], {}, 1.5
    yield "every other column", image.repeat(2, axis=1)[:, ::2], {}, 1.5
    yield "Fortran order", np.asfortranarray(image), {}, 1.5
    yield "16-bit", deep, {}, 3
    yield "12 bits in 16", deep >> 4, {}, 3
    yield "16-bit grey", deep[..., 1].copy(), {}, 3
    yield "float32", deep / np.float32(65535), {}, 2.5
    yield "float64", deep / 65535, {}, 2.5
    yield "8 bands of 16 bits", np.dstack([deep, deep[::-1], deep[:, ::-1, :2]]), {"space": "bands"}, None


def peak(code):
    return run_once([sys.executable, "-c", f"import numpy as np, segment; {code}"])[1]


def run(data):
    source = photographs(data, 19, 21)[0]
    small = read_image(photographs(data, 0, 1)[-1])
    images = {
        "64 x 64": small[200:264, 200:264].copy(),
        "0.4 MP": small,
        "12 MP": resized(source, 12),
        "100 MP": resized(source, 100),
    }
    rows = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for image in images.values():
            huge = image.size > 1e8
            for case, call in library_calls(image):
                rows.setdefault(case, []).append(seconds(call, 1 if huge else 5)[0])
            for case, arguments in commands(image, folder):
                command = [*SEGMENT, *arguments]
                rows.setdefault(f"segment {case}", []).append(
                    run_once(command)[0] if huge else race(command, repeats=1)[0, 0]
                )
        print("| |", " | ".join(images), "|")
        for case, times in rows.items():
            print(f"| {case} |", " | ".join(map(shown, times)), "|")
        print()
        for size in ("64 x 64", "0.4 MP", "12 MP"):
            plain = images[size]
            for case, array, options, target in forms(plain):
                ours = seconds(lambda array=array, options=options: segment_image(array, **options), 11)[0]
                usual = seconds(lambda plain=plain: segment_image(plain), 11)[0]
                within(f"{case} against plain RGB, {size}", ours, usual, f"<= {target}" if target else "")
        photo = images["12 MP"]
        profiles = {
            "untagged": None,
            "sRGB": ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(),
            "Display P3": profile_of(Colorimetry.of_codes(12, 13)),
        }
        times = {}
        for case, profile in profiles.items():
            Image.fromarray(photo).save(folder / "tagged.jpg", quality=92, icc_profile=profile)
            times[case] = seconds(lambda: segment_image(folder / "tagged.jpg"))[0]
        for case in ("sRGB", "Display P3"):
            within(f"a JPEG tagged {case} against an untagged one, 12 MP", times[case], times["untagged"])
        noise = np.random.default_rng(0).integers(0, 256, photo.shape, np.uint8)
        typical = [seconds(partial(segment_image, resized(path, 12)))[0] for path in photographs(data, 9)]
        within(
            "uniform noise against photographs, 12 MP",
            seconds(lambda: segment_image(noise))[0],
            typical,
            "<= 15",
        )
        peaks = {}
        for case, image in {"noise": noise, "10": resized(source, 10), "100": images["100 MP"]}.items():
            np.save(folder / "image.npy", image)
            peaks[case] = peak(f"segment.segment_image(np.load({str(folder / 'image.npy')!r}))")
            times[case] = seconds(lambda image=image: segment_image(image))[0]
        figure("peak memory, 12 MP of uniform noise", peaks["noise"], "MB", "<= 1000")
        within("100 MP against 10 MP", times["100"], times["10"], "<= 11")
        figure("peak memory, 100 MP against 10 MP", peaks["100"] / peaks["10"], "x", "<= 11")
