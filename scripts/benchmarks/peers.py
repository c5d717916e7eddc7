"""From a uint8 array to every pixel's label, k = 8, against scikit-learn, faiss and OpenCV.

"gmm" is the textbook mixture in RGB, as theirs is; "the default" is the robust one in Lab.
"""

import itertools

import cv2
import faiss
import numpy as np
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture

from benchmarks.measure import faster, figure, photographs, seconds
from segment import read_image, segment_image

K = 8
MOST_FOR_FULL_MIXTURE = 3.5e6  # pixels; beyond this scikit-learn takes many minutes an image


def mixture(rows, sample=None):
    rows, model = rows.astype(np.float64), GaussianMixture(K, reg_covar=1 / 12, random_state=0)
    if sample:
        model.fit(rows[np.random.default_rng(0).integers(0, len(rows), sample)]).predict(rows)
    else:
        model.fit_predict(rows)
    return model


def faiss_labels(rows):
    rows, model = rows.astype(np.float32), faiss.Kmeans(3, K, seed=0)
    model.train(rows)
    return model.index.search(rows, 1)[1]


def opencv_labels(rows):
    stop = (cv2.TERM_CRITERIA_EPS + cv2.TERM_CRITERIA_MAX_ITER, 100, 0.2)
    return cv2.kmeans(rows.astype(np.float32), K, None, stop, 1, cv2.KMEANS_PP_CENTERS)[1]


def scikit_labels(rows):
    return KMeans(K, random_state=0).fit(rows.astype(np.float32)).labels_


def squared_error(rows, labels):
    """The mean squared distance of the pixels from their cluster's mean."""
    labels = labels.ravel()
    sizes = np.maximum(np.bincount(labels), 1)
    return sum(np.mean((values - (np.bincount(labels, values) / sizes)[labels]) ** 2) for values in rows.T)


def distinct_colors(image):
    """(N, 3) colours, and the pixels that have each."""
    keys, counts = np.unique(
        image.astype(np.int32) @ np.array([1 << 16, 1 << 8, 1], np.int32), return_counts=True
    )
    return np.column_stack([keys >> 16, keys >> 8 & 255, keys & 255]).astype(float), counts


def log_likelihood(colors, counts, weights, means, covariances):
    """Anyone's mixture, scored on every pixel by scikit-learn's code."""
    predict = GaussianMixture(len(weights))
    predict.weights_, predict.means_ = weights, means
    predict.precisions_cholesky_ = np.linalg.inv(np.linalg.cholesky(covariances)).transpose(0, 2, 1)
    return np.average(predict.score_samples(colors), weights=counts)


def measure(image):
    rows, times, errors = image.reshape(-1, 3), {}, []
    small = len(rows) < 1e6
    times["gmm"], ours = seconds(lambda: segment_image(image, K, space="rgb", noise=0.29, robust=False), 15)
    times["default"], _ = seconds(lambda: segment_image(image, K), 15)
    times["kmeans"], clustered = seconds(lambda: segment_image(image, K, space="rgb", method="kmeans"), 15)
    for name, peer, repeats in (
        ("faiss", faiss_labels, 5),
        ("opencv", opencv_labels, small),
        ("scikit", scikit_labels, small),
    ):
        times[name], labels = seconds(lambda peer=peer: peer(rows), repeats)
        errors.append(squared_error(rows, labels))
    times["sampled"], theirs = seconds(lambda: mixture(rows, 20_000), 3 if small else 1)
    if len(rows) < MOST_FOR_FULL_MIXTURE:
        times["full"], theirs = seconds(lambda: mixture(rows), 0)
    times["fastest"] = min(times["faiss"], times["opencv"], times["scikit"])
    colors, fitted = distinct_colors(image), ours.model.mixture
    gain = log_likelihood(*colors, fitted.weights, fitted.means, fitted.covariances)
    gain -= log_likelihood(*colors, theirs.weights_, theirs.means_, theirs.covariances_)
    return {
        **times,
        "megapixels": len(rows) / 1e6,
        "gain": gain,
        "excess": squared_error(rows, clustered.labels) / min(errors) - 1,
    }


def run(data):
    measured = [measure(read_image(path)) for path in photographs(data)]
    groups = {
        "0.4 MP": (0, 1),
        "2 to 3 MP": (1, MOST_FOR_FULL_MIXTURE / 1e6),
        "6 MP and up": (5.5, np.inf),
        "all": (0, np.inf),
    }

    def of(group, name):
        return [
            image[name] for image in measured if groups[group][0] < image["megapixels"] < groups[group][1]
        ]

    for ours, theirs, against, group, target in [
        ("gmm", "full", "scikit-learn GaussianMixture", "0.4 MP", 300),
        ("gmm", "full", "scikit-learn GaussianMixture", "2 to 3 MP", 1500),
        ("gmm", "sampled", "the same, fitted on 20,000 pixels", "0.4 MP", 15),
        ("gmm", "sampled", "the same, fitted on 20,000 pixels", "6 MP and up", 30),
        ("kmeans", "fastest", "the fastest K-means", "0.4 MP", 2),
        ("kmeans", "fastest", "the fastest K-means", "6 MP and up", 6),
        ("gmm", "faiss", "faiss K-means", "6 MP and up", 4),
    ]:
        faster(f"{ours} against {against}, {group}", of(group, ours), of(group, theirs), f">= {target}")
    faster("gmm against faiss K-means, 0.4 MP", of("0.4 MP", "gmm"), of("0.4 MP", "faiss"))
    for theirs, group in itertools.product(
        ("faiss", "sampled", "full"), ("0.4 MP", "2 to 3 MP", "6 MP and up")
    ):
        if theirs != "full" or group != "6 MP and up":
            faster(f"the default against {theirs}, {group}", of(group, "default"), of(group, theirs))
    figure("log-likelihood over scikit-learn's, mean", np.mean(of("all", "gain")), "nats", ">= 0")
    figure("log-likelihood over scikit-learn's, worst", min(of("all", "gain")), "nats", ">= -0.05")
    figure("K-means error over the best peer's, mean", 100 * np.mean(of("all", "excess")), "%", "<= 0.5")
    figure("K-means error over the best peer's, worst", 100 * max(of("all", "excess")), "%")
    return measured
