"""The peers that come nearest: given our own shortcuts, or built for palettes."""

from functools import partial

import imagequant
import numpy as np
import torch
from pomegranate.distributions import Normal
from pomegranate.gmm import GeneralMixtureModel
from sklearn.mixture import GaussianMixture

from benchmarks.measure import faster, figure, photographs, seconds
from benchmarks.peers import K, distinct_colors, log_likelihood
from segment import read_image, segment_image

STARTS = 8  # as many as we make
SAMPLE = 20_000


def pomegranate(image):
    """Fitted on the distinct colours with their counts, and labelled through a table."""
    keys = image[..., 0].astype(np.int32) << 16 | image[..., 1].astype(np.int32) << 8 | image[..., 2]
    counts = np.bincount(keys.ravel())
    found = np.flatnonzero(counts)
    colors = torch.from_numpy(
        np.column_stack([found >> 16, found >> 8 & 255, found & 255]).astype(np.float32)
    )
    model = GeneralMixtureModel(
        [Normal() for _ in range(K)], init="random", tol=1e-3 * keys.size, random_state=0
    )
    model.fit(colors, torch.from_numpy(counts[found].astype(np.float32)))
    table = np.empty(len(counts), np.uint8)
    table[found] = model.predict(colors).numpy()
    parts = [
        [getattr(part, name).double().numpy() for part in model.distributions] for name in ("means", "covs")
    ]
    return table[keys], (model.priors.double().numpy(), *map(np.array, parts))


def scikit_starts(image):
    rows = image.reshape(-1, 3).astype(np.float64)
    model = GaussianMixture(K, reg_covar=1 / 12, n_init=STARTS, random_state=0)
    model.fit(rows[np.random.default_rng(0).integers(0, len(rows), SAMPLE)])
    return model.predict(rows), (model.weights_, model.means_, model.covariances_)


def mixtures(size, images):
    times, gains = {"ours": [], pomegranate: [], scikit_starts: []}, {pomegranate: [], scikit_starts: []}
    for image in images:
        time, ours = seconds(lambda: segment_image(image, K, space="rgb", noise=0.29, robust=False))  # noqa: B023
        times["ours"].append(time)
        fitted, colors = ours.model.mixture, distinct_colors(image)
        score = log_likelihood(*colors, fitted.weights, fitted.means, fitted.covariances)
        for peer in gains:
            try:
                time, (_, theirs) = seconds(lambda: peer(image), 1 if peer is pomegranate else 0)  # noqa: B023
            except torch.linalg.LinAlgError:  # pomegranate has no floor under its covariances
                times[peer].append(np.nan)
                continue
            times[peer].append(time)
            gains[peer].append(score - log_likelihood(*colors, *theirs))
    for peer, name in (
        (pomegranate, "pomegranate on weighted colours"),
        (scikit_starts, f"scikit-learn, {STARTS} starts on a sample"),
    ):
        ran = np.isfinite(times[peer])
        faster(
            f"textbook gmm against {name}, {size}, {ran.sum()} of {len(ran)} ran",
            np.array(times["ours"])[ran],
            np.array(times[peer])[ran],
        )
        figure("our log-likelihood less theirs, mean", np.mean(gains[peer]), "nats")
        figure("the same, worst", min(gains[peer]), "nats")


def palettes(size, images, k):
    rows = []
    for image in images:
        opaque = np.dstack([image, np.full(image.shape[:2], 255, np.uint8)]).tobytes()
        height, width = image.shape[:2]
        theirs, (indices, palette) = seconds(
            partial(imagequant.quantize_raw_rgba_bytes, opaque, width, height, 0.0, k), 1
        )
        ours, result = seconds(lambda: segment_image(image, k, method="kmeans", space="rgb"), 3)  # noqa: B023
        painted = np.reshape(palette, (-1, 4))[:, :3].astype(np.uint8)[np.frombuffer(indices, np.uint8)]
        errors = [
            np.sqrt(
                np.square(one.reshape(image.shape)[::3].astype(np.float32) - image[::3]).mean(dtype=float)
            )
            for one in (result.render(), painted)
        ]
        rows.append((ours, theirs, *errors))
    ours, theirs, our_error, their_error = np.transpose(rows)
    faster(f"kmeans against libimagequant, {k} colours, {size}", ours, theirs)
    figure("our root mean square error", our_error.mean(), "levels")
    figure("theirs", their_error.mean(), "levels")


def run(data):
    for size, paths in (("0.4 MP", photographs(data, 0, 1)), ("6 MP and up", photographs(data, 5.5))):
        images = [read_image(path) for path in paths]
        mixtures(size, images)
        for k in (8, 64, 254):
            palettes(size, images, k)
