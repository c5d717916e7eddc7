"""``match_light`` on real jobs, under simulated light, and on other content in the same light."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from evaluation import bsds, jobs
from segment import ColorModel, Segmentation, fit_model, read_image

LIGHTS = {
    "one stop darker": (0.5, 0.5, 0.5),
    "two stops darker": (0.25, 0.25, 0.25),
    "warm": (1.25, 1.0, 0.7),
    "one stop brighter": (2.0, 2.0, 2.0),
}
MODELS: dict[str, Callable[[jobs.Labelled], ColorModel]] = {
    "named": jobs.named_classes,
    "learnt": lambda train: fit_model(train.images, labels=train.labels),
}

Bytes = NDArray[np.uint8]


def with_gains(image: Bytes, gains: tuple[float, ...]) -> Bytes:
    """The image as a camera would have recorded it, clipped and rounded."""
    levels = np.arange(256)[:, None] / 255
    linear = np.where(levels > 0.04045, ((levels + 0.055) / 1.055) ** 2.4, levels / 12.92) * gains
    levels = np.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, linear * 12.92)
    return np.rint(levels.clip(0, 1) * 255).astype(np.uint8)[image, range(3)]


def evaluate(data_folder: Path, split: str = "val") -> None:
    _print_jobs(data_folder)
    _print_white_balance(data_folder)
    _print_simulated(data_folder)
    _print_false_alarms(data_folder, split)


def _print_jobs(data_folder: Path) -> None:
    print("Real jobs. Helped and harmed: by over a point of accuracy, among the images that matching changes")
    columns = "images", "advised", "unlike", "changed", "helped", "harmed", "by 10", "IoU", "matched"
    print(f"{'':<24}", *(f"{column:>8}" for column in columns))
    totals, swapped, drawn = np.zeros((3, 7), int)
    for job in jobs.JOBS:
        train, test = (jobs.load(data_folder, job, split) for split in ("train", "test"))
        size = len(train.images) + len(test.images)
        for kind, make in MODELS.items():
            counts, ious = _effect_of_matching(make(train), test)
            print(f"{f'{job}, {kind}':<24}", *(f"{n:8}" for n in counts), *(f"{iou:8.3f}" for iou in ious))
            totals += counts
            # The test images take turns as the training images.
            turns = (np.roll(np.arange(size), -start) for start in range(0, size, len(train.images)))
            swapped += _effect_when_reordered(make, train, test, list(turns)[1:])
        if job == "alloy":  # the one job that matching often changes
            orders = np.random.default_rng(0).permuted(np.tile(np.arange(size), (30, 1)), axis=1)
            drawn += _effect_when_reordered(jobs.named_classes, train, test, orders)
    for name, counts in (
        ("all", totals),
        ("other training images", swapped),
        ("alloy, named, at random", drawn),
    ):
        print(f"{name:<24}", *(f"{n:8}" for n in counts))


def _effect_when_reordered(
    make: Callable[[jobs.Labelled], ColorModel],
    train: jobs.Labelled,
    test: jobs.Labelled,
    orders: Iterable[NDArray[np.int64]],
) -> NDArray[np.int64]:
    """The summed counts when the first images of each order are the training images."""
    images, labels, counts = train.images + test.images, train.labels + test.labels, []
    for order in orders:
        few, rest = (
            jobs.Labelled(train.names, [images[i] for i in part], [labels[i] for i in part])
            for part in np.split(order, [len(train.images)])
        )
        counts.append(_effect_of_matching(make(few), rest)[0])
    return np.asarray(np.sum(counts, axis=0))


def _effect_of_matching(model: ColorModel, test: jobs.Labelled) -> tuple[NDArray[np.int64], list[float]]:
    """The counts of the table's columns, and the IoU without and with matching."""
    plain = [model.segment(image) for image in test.images]
    matched = [model.segment(image, match_light=True) for image in test.images]
    gains = np.array(
        [
            _accuracy(after, truth) - _accuracy(before, truth)
            for before, after, truth in zip(plain, matched, test.labels, strict=True)
            if not np.array_equal(before.labels, after.labels)
        ]
    )
    notices = (sum(_says(result, word) for result in plain) for word in ("match_light", "unlike"))
    counts = len(plain), *notices, len(gains), sum(gains > 0.01), sum(gains < -0.01), sum(gains < -0.1)
    return np.array(counts), [
        jobs.scores((result.labels for result in results), test.labels, len(test.names)).iou
        for results in (plain, matched)
    ]


def _says(result: Segmentation, word: str) -> bool:
    return any(word in notice for notice in result.notices)


def _accuracy(result: Segmentation, truth: Bytes) -> float:
    return float(np.mean((result.labels == truth)[truth != 255]))


def _print_white_balance(data_folder: Path) -> None:
    print(f"\n{'Real changes of light, k = 6':<46}{'labels kept':>12}{'matched':>9}")
    for pair in (("garden_right_wb.png", "garden_wrong_wb.png"), ("booth_d65.jpg", "booth_TL84.jpg")):
        for names in (pair, pair[::-1]):
            own, other = (read_image(data_folder / "cards" / name) for name in names)
            labels = (model := fit_model(own)).segment(own).labels
            kept, matched = (_accuracy(model.segment(other, match_light=on), labels) for on in (False, True))
            print(f"{' to '.join(names):<46}{kept:12.1%}{matched:9.1%}")
    print()


def _print_simulated(data_folder: Path) -> None:
    photos = [read_image(path) for path in sorted((data_folder / "kodak").glob("*.png"))]
    print(
        f"{'Kodak, k = 6':<26}{'labels kept':>12}{'matched':>9}{'worst':>8}{'true gains':>12}"
        f"{'error, stops':>14}{'advised':>9}"
    )
    for space in ("lab", "chroma"):
        models = [fit_model(photo, space=space) for photo in photos]
        for name, gains in LIGHTS.items():
            rows = np.array(
                [_under(model, photo, gains) for model, photo in zip(models, photos, strict=True)]
            )
            kept, matched, ceiling, error, told = rows.mean(axis=0)
            print(
                f"{f'{space}, {name}':<26}{kept:12.1%}{matched:9.1%}{rows[:, 1].min():8.1%}{ceiling:12.1%}"
                f"{error:14.2f}{told:9.0%}"
            )


def _print_false_alarms(data_folder: Path, split: str) -> None:
    print(f"\n{f'The same light, BSDS500 {split}':<46}{'frames':>8}{'advised':>9}{'unlike':>8}")
    notices: dict[str, list[tuple[bool, bool]]] = {}
    for image in bsds.load(data_folder, split)[0]:
        for name, model, frame in _other_frames(image):
            result = model.segment(frame)
            notices.setdefault(name, []).append((_says(result, "match_light"), _says(result, "unlike")))
    for name, flags in notices.items():
        advised, unlike = np.sum(flags, axis=0)
        print(f"{name:<46}{len(flags):8}{advised:9}{unlike:8}")


def _under(model: ColorModel, photo: Bytes, gains: tuple[float, ...]) -> tuple[float, ...]:
    labels, changed = model.segment(photo).labels, with_gains(photo, gains)
    plain, matched = (model.segment(changed, match_light=match) for match in (False, True))
    error = abs(plain.light - np.log2(np.dot(gains, (0.2126, 0.7152, 0.0722))))
    return (
        np.mean(plain.labels == labels),
        np.mean(matched.labels == labels),
        np.mean(model.segment(with_gains(changed, tuple(1 / gain for gain in gains))).labels == labels),
        error,
        _says(plain, "match_light"),
    )


def _other_frames(image: Bytes) -> Iterator[tuple[str, ColorModel, Bytes]]:
    (height, width), whole = image.shape[:2], fit_model(image)
    yield "the model's own photograph", whole, image
    yield "its top half", whole, image[: height // 2]
    yield "a pan by half a frame", fit_model(image[:, : width * 2 // 3]), image[:, width // 3 :]
    yield "a corner, a ninth of the photograph", whole, image[-height // 3 :, : width // 3]
