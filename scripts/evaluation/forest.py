"""The peer for learning: scikit-image's filters and a random forest, as in ilastik, Labkit and Weka."""

import numpy as np
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier

_PIXELS_PER_IMAGE = 5000


def features(image):
    planes = multiscale_basic_features(image, sigma_min=0.5, sigma_max=16, channel_axis=-1)
    return planes.reshape(-1, planes.shape[2])


def fit(images, label_maps):
    random, rows, classes = np.random.default_rng(0), [], []
    for image, labels in zip(images, label_maps, strict=True):
        places = random.permutation(np.flatnonzero(labels != 255))[:_PIXELS_PER_IMAGE]
        rows.append(features(image)[places])
        classes.append(labels.take(places))
    return RandomForestClassifier(100, n_jobs=2, random_state=0).fit(np.vstack(rows), np.concatenate(classes))


def label(forest, image):
    return forest.predict(features(image)).reshape(image.shape[:2])
