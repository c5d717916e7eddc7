"""The other methods against the default run, and against scikit-learn."""

import warnings

import numpy as np
from skimage.color import rgb2lab
from sklearn.cluster import SpectralClustering
from sklearn.mixture import BayesianGaussianMixture

from benchmarks.measure import faster, figure, near_12_megapixels, photographs, resized, seconds, within
from segment import read_image, segment_image


def run(data):
    warnings.simplefilter("ignore")
    large = resized(near_12_megapixels(data), 12)
    for options, target in [
        ({"method": "bayes"}, 3),
        ({"method": "spectral"}, 3),
        ({"k": "auto"}, 5),
        ({"method": "gibbs"}, 10),
    ]:
        ours, default = (
            seconds(lambda given=given: segment_image(large, **given), 11)[0] for given in (options, {})
        )
        within(f"{next(iter(options.values()))} against the default, 12 MP", ours, default, f"<= {target}")
    image = read_image(photographs(data, 0, 1)[-1])
    rows = rgb2lab(image).reshape(-1, 3)
    ours, result = seconds(lambda: segment_image(image, 8, method="bayes"))
    peer = BayesianGaussianMixture(n_components=8, random_state=0)
    faster(
        "bayes against scikit-learn BayesianGaussianMixture, 0.4 MP",
        ours,
        seconds(lambda: peer.fit_predict(rows), 0)[0],
        ">= 300",
    )
    figure(
        "its log-likelihood over scikit-learn's, which has no noise floor",
        result.model.mixture.score(rows) - peer.score(rows),
        "nats",
    )
    sample = np.random.default_rng(0).choice(rows, 5000)
    ours = seconds(lambda: segment_image(image, 8, method="spectral"))[0]
    for name, settings in [("rbf", {"gamma": 0.01}), ("nearest_neighbors", {})]:
        clustering = SpectralClustering(8, affinity=name, random_state=0, **settings)
        theirs = seconds(lambda clustering=clustering: clustering.fit(sample), 1)[0]
        faster(
            f"spectral, 0.4 MP, against SpectralClustering ({name}) on 5,000 pixels",
            ours,
            theirs,
            ">= 20" if name == "rbf" else "",
        )
