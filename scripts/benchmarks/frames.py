"""A fitted model on 1080p frames."""

import numpy as np
from sklearn.mixture import GaussianMixture

from benchmarks.measure import faster, figure, near_12_megapixels, seconds
from segment import fit_model, read_image


def run(data):
    frame = read_image(near_12_megapixels(data))[::2, ::2][:1080, :1920].copy()
    rows = frame.reshape(-1, 3).astype(np.float64)
    model, in_rgb, peer = (
        fit_model(frame, 8),
        fit_model(frame, 8, space="rgb", robust=False),
        GaussianMixture(8),
    )
    peer.weights_, peer.means_ = in_rgb.mixture.weights, in_rgb.mixture.means
    peer.precisions_cholesky_ = np.linalg.inv(np.linalg.cholesky(in_rgb.mixture.covariances)).transpose(
        0, 2, 1
    )
    theirs, labels = seconds(lambda: peer.predict(rows), 5)
    faster(
        "labels (with the Lab conversion) against predict",
        seconds(lambda: model.segment(frame), 51)[0],
        theirs,
        ">= 100",
    )
    dark = frame // 3 * 2
    for name, work in (
        ("labels and the light", lambda: model.segment(frame).light),
        ("labels under match_light, of a darker frame", lambda: model.segment(dark, match_light=True)),
    ):
        faster(f"{name} against predict", seconds(work, 51)[0], theirs, "")
    ours = seconds(lambda: model.segment(frame).probabilities(), 21)[0]
    faster(
        "probabilities against predict_proba", ours, seconds(lambda: peer.predict_proba(rows), 5)[0], ">= 20"
    )
    figure(
        "labels that agree, for the same mixture",
        100 * np.mean(in_rgb.segment(frame).labels.ravel() == labels),
        "%",
    )
