"""``segment.estimators`` against scikit-learn, with the same parameters, on a photograph's (N, 3) pixels."""

from functools import partial

import numpy as np
from sklearn import cluster, mixture

from benchmarks.measure import faster, figure, photographs, seconds
from segment import read_image
from segment.estimators import GaussianMixture, KMeans

K = 8
FORMS = {"uint8": lambda rows: rows, "whole floats": np.float64, "floats / 255": lambda rows: rows / 255}


def run(data):
    images = [read_image(path).reshape(-1, 3) for path in photographs(data, high=0.5)[:3]]
    for form, convert in FORMS.items():
        times, gains, errors = [], [], []
        for rows in map(convert, images):
            ours, theirs = (kind(K, random_state=0) for kind in (GaussianMixture, mixture.GaussianMixture))
            our_means, their_means = (kind(K, random_state=0) for kind in (KMeans, cluster.KMeans))
            # scikit-learn's fit is its fit_predict, so one run stands for both.
            calls = (
                (ours.fit, 15),
                (ours.fit_predict, 15),
                (theirs.fit, 0),
                (our_means.fit, 15),
                (their_means.fit, 1),
            )
            times.append([seconds(partial(call, rows), repeats)[0] for call, repeats in calls])
            # scikit-learn scores in the rows' own type, so for bytes its figure is void; its fit is sound.
            gains.append(ours.score(rows) - theirs.score(np.float64(rows)))
            errors.append(our_means.inertia_ / their_means.inertia_)
        fit, fit_predict, peer, k_means, peer_k_means = np.transpose(times)
        faster(f"GaussianMixture.fit, {form}", fit, peer, ">= 300")
        faster(f"GaussianMixture.fit_predict, {form}", fit_predict, peer, ">= 300")
        figure("its log-likelihood less scikit-learn's", np.mean(gains), "nats")
        faster(f"KMeans.fit, {form}", k_means, peer_k_means)
        figure("its inertia over scikit-learn's", np.mean(errors), "times")
