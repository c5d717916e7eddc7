"""Each route to a job's classes, beside the plain recipe that a user would write instead."""

import cv2
import numpy as np

from evaluation import forest, jobs
from segment import fit_model

_SAMPLE = 20_000  # pixels of each image, for the recipes that are too slow to take them all


def _sample(image):
    pixels = image.shape[0] * image.shape[1]
    return np.random.default_rng(0).permutation(pixels)[:_SAMPLE]


def _nearest(centres, image):
    rows = image.reshape(-1, 3).astype(np.float32)
    return ((centres**2).sum(axis=1) - 2 * rows @ centres.T).argmin(axis=1).astype(np.uint8)


def _matched(label_maps, test):
    """Scores after pairing found and true classes one to one, for the best IoU."""
    from scipy.optimize import linear_sum_assignment

    classes, table = len(test.names), 0
    for labels, truth in zip(label_maps, test.labels, strict=True):
        pairs = truth.ravel().astype(np.uint16) << 8 | labels.ravel()
        table = table + np.bincount(pairs, minlength=1 << 16).reshape(256, 256)[:classes, :classes]
    overlaps = table / np.maximum(table.sum(axis=0) + table.sum(axis=1, keepdims=True) - table, 1)
    true_class = linear_sum_assignment(overlaps.T, maximize=True)[1].astype(np.uint8)
    return _scores([true_class[labels] for labels in label_maps], test)


def _scores(label_maps, test):
    truths = [truth.ravel() for truth in test.labels]
    return jobs.scores((labels.ravel() for labels in label_maps), truths, len(test.names))


def _labels(model, test):
    return [model.segment(image).labels for image in test.images]


def _kmeans(test):
    rows = np.vstack([image.reshape(-1, 3)[_sample(image)] for image in test.images]).astype(np.float32)
    cv2.setRNGSeed(0)
    stop = cv2.TERM_CRITERIA_EPS + cv2.TERM_CRITERIA_MAX_ITER, 100, 0.1
    centres = cv2.kmeans(rows, len(test.names), None, stop, 3, cv2.KMEANS_PP_CENTERS)[2]
    return [_nearest(centres, image) for image in test.images]


def _nearest_mean(train, test):
    pairs = list(zip(train.images, train.labels, strict=True))
    means = [
        np.vstack([image[labels == label] for image, labels in pairs]).mean(axis=0)
        for label in range(len(train.names))
    ]
    return [_nearest(np.float32(means), image) for image in test.images]


def own_routes(strokes, masks, test):
    return {
        "no teaching": _matched(_labels(fit_model(test.images, len(test.names)), test), test),
        "named classes": _scores(_labels(jobs.named_classes(strokes), test), test),
        "strokes": _scores(_labels(fit_model(strokes.images, labels=strokes.labels), test), test),
        "masks": _scores(_labels(fit_model(masks.images, labels=masks.labels), test), test),
    }


def plain_recipes(strokes, masks, test):
    places = list(map(_sample, test.images))
    features = [forest.features(image)[some] for image, some in zip(test.images, places, strict=True)]
    sampled = test._replace(
        labels=[truth.take(some) for truth, some in zip(test.labels, places, strict=True)]
    )

    def of_forest(train):
        trees = forest.fit(train.images, train.labels)
        return _scores([trees.predict(rows) for rows in features], sampled)

    return {
        "K-means": _matched(_kmeans(test), test),
        "the nearest mean colour": _scores(_nearest_mean(strokes, test), test),
        "the forest, from strokes": of_forest(strokes),
        "the forest, from masks": of_forest(masks),
    }


def print_table(data_folder):
    rows = {}
    for job in jobs.JOBS:
        given = [jobs.load(data_folder, job, "train", kind) for kind in ("strokes", "labels")]
        given.append(jobs.load(data_folder, job, "test"))
        for own, plain in zip(own_routes(*given).items(), plain_recipes(*given).items(), strict=True):
            for title, scores in (f"**{own[0]}**", own[1]), plain:
                rows.setdefault(title, []).append(scores)
    print(
        f"| IoU; share error in points | {' | '.join(jobs.JOBS)} | Mean |\n|{'---|' * (len(jobs.JOBS) + 2)}"
    )
    for title, each in rows.items():
        cells = [f"{iou:.2f}; {100 * error:.1f}" for iou, error in each]
        iou, error = np.mean(each, axis=0)
        print(f"| {title} | {' | '.join(cells)} | {iou:.3f}; {100 * error:.1f} |")
    print()
