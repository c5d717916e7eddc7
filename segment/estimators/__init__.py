"""scikit-learn's ``GaussianMixture`` and ``KMeans`` on this library's kernels. They need the extra "sklearn"."""

from importlib.util import find_spec

if find_spec("sklearn") is None:
    raise ModuleNotFoundError(
        'segment.estimators needs scikit-learn: install it, or the extra "sklearn"', name="sklearn"
    )

from segment.estimators.gaussian_mixture import GaussianMixture
from segment.estimators.k_means import KMeans

__all__ = ["GaussianMixture", "KMeans"]
