"""Slow, obvious references for the kernels."""

import numpy as np
from scipy.special import logsumexp
from scipy.stats import multivariate_normal


def log_joint(points, weights, means, covariances):
    densities = [multivariate_normal(m, c).logpdf(points) for m, c in zip(means, covariances, strict=True)]
    return np.log(weights) + np.column_stack(densities)


def posterior(points, *mixture):
    """(N, K) responsibilities and the (N,) log-likelihoods."""
    joint = log_joint(points, *mixture)
    likelihoods = logsumexp(joint, axis=1)
    return np.exp(joint - likelihoods[:, None]), likelihoods


def m_step(points, shares, shape="full", noise=0.0):
    masses = shares.sum(axis=0)
    means = shares.T @ points / masses[:, None]
    covariances = []
    for share, mean, mass in zip(shares.T, means, masses, strict=True):
        covariance = (share[:, None] * (points - mean)).T @ (points - mean) / mass
        if shape == "diag":
            covariance = np.diag(np.diag(covariance))
        if shape == "spherical":
            covariance = np.eye(len(mean)) * np.diag(covariance).mean()
        values, vectors = np.linalg.eigh(covariance)
        covariances.append(vectors * np.maximum(values, noise**2) @ vectors.T)
    return masses / masses.sum(), means, np.array(covariances)


def nearest(points, centres):
    return np.square(points[:, None] - centres).sum(axis=2).argmin(axis=1)


def lloyd(points, centres):
    while True:
        labels = nearest(points, centres)
        moved = np.array([points[labels == k].mean(axis=0) for k in range(len(centres))])
        if np.array_equal(moved, centres):
            return centres
        centres = moved
