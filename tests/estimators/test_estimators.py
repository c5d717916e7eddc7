import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import cluster, mixture
from sklearn.datasets import load_wine, make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from segment.estimators import GaussianMixture, KMeans
from segment.estimators.rows import Rows

TYPES = ("full", "tied", "diag", "spherical")
BLOBS = make_blobs(600, 3, centers=3, cluster_std=(1, 2, 3), random_state=1)[0] * [1, 5, 0.2] + 1000
FITTED = ("weights_", "means_", "covariances_", "precisions_", "precisions_cholesky_", "lower_bounds_")


@pytest.fixture(scope="module")
def pixels(coffee):
    return coffee[::2, ::2].reshape(-1, 3)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", [GaussianMixture(), KMeans()], ids=repr)
def test_scikit_learns_own_checks_fail_only_for_too_many_features(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 35
    for result in results:
        if result["status"] == "failed":
            error = result["exception"]
            assert "sample_weight_equivalence" in result["check_name"]
            assert "the limit is 16" in f"{error} {error.__cause__}", (result["check_name"], error)


@pytest.mark.parametrize(
    ("ours", "theirs"), [(GaussianMixture, mixture.GaussianMixture), (KMeans, cluster.KMeans)]
)
def test_the_parameters_and_public_names_are_scikit_learns(ours, theirs):
    assert ours().get_params() == theirs().get_params()
    public = {name for name in dir(theirs(2).fit(BLOBS)) if not name.startswith("_")}
    assert public <= set(dir(ours(2).fit(BLOBS)))


@pytest.mark.parametrize("covariance_type", TYPES)
@pytest.mark.parametrize("reg_covar", [1e-6, 0.5])
def test_from_one_start_the_mixture_takes_scikit_learns_steps(covariance_type, reg_covar):
    precisions = {
        "full": [np.eye(3)] * 3,
        "tied": np.eye(3),
        "diag": np.ones((3, 3)),
        "spherical": np.ones(3),
    }
    options = {
        "covariance_type": covariance_type,
        "reg_covar": reg_covar,
        "weights_init": [0.2, 0.3, 0.5],
        "means_init": BLOBS[:3],
        "precisions_init": np.array(precisions[covariance_type]) / 9,
        "random_state": 0,
    }
    ours, theirs = (kind(3, **options).fit(BLOBS) for kind in (GaussianMixture, mixture.GaussianMixture))
    assert (ours.n_iter_, ours.converged_) == (theirs.n_iter_, True)
    for name in set(FITTED) & set(dir(theirs)):
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-3, atol=1e-4, err_msg=name)
    for name in ("predict", "predict_proba", "score_samples", "score", "bic", "aic"):
        assert_allclose(getattr(ours, name)(BLOBS), getattr(theirs, name)(BLOBS), 1e-4, 1e-4, err_msg=name)
    assert_allclose(ours.predict_proba(BLOBS).sum(axis=1), 1, rtol=1e-12)
    rows, labels = ours.sample(20_000)
    assert_allclose(np.bincount(labels) / 20_000, ours.weights_, atol=0.02)
    assert_allclose(rows.std(axis=0), theirs.sample(20_000)[0].std(axis=0), rtol=0.05)


@pytest.mark.parametrize("init_params", ["kmeans", "k-means++", "random", "random_from_data"])
def test_every_kind_of_start_reaches_scikit_learns_likelihood(init_params):
    options = {"init_params": init_params, "n_init": 5, "tol": 1e-5, "max_iter": 500, "random_state": 0}
    ours, theirs = (kind(3, **options).fit(BLOBS) for kind in (GaussianMixture, mixture.GaussianMixture))
    assert ours.score(BLOBS) > theirs.score(BLOBS) - 0.01


def test_features_in_very_different_units_keep_their_variances():
    rows = load_wine().data[:, :3] * [1e6, 1, 1e-3]
    ours, theirs = (kind(reg_covar=1e-9).fit(rows) for kind in (GaussianMixture, mixture.GaussianMixture))
    assert_allclose(ours.covariances_, theirs.covariances_, rtol=1e-4)
    assert ours.score(rows) == pytest.approx(theirs.score(rows), abs=1e-4)


@pytest.mark.parametrize(
    "extra", [BLOBS[:, 0] * 3 - BLOBS[:, 1], BLOBS[:, 0] ** 2 * 1e-18, np.full(600, 0.1)]
)
def test_a_feature_that_is_dependent_tiny_or_constant(extra):
    rows = np.column_stack([BLOBS, extra])
    ours, theirs = (
        kind(3, n_init=3, random_state=0).fit(rows) for kind in (GaussianMixture, mixture.GaussianMixture)
    )
    assert ours.converged_ and ours.score(rows) == pytest.approx(theirs.score(rows), abs=0.01)


def test_warm_starts_add_up_to_one_fit():
    options = {"means_init": BLOBS[:3], "tol": 0, "random_state": 0}
    stepped = GaussianMixture(3, max_iter=1, warm_start=True, **options)
    with pytest.warns(ConvergenceWarning):
        whole = GaussianMixture(3, max_iter=4, **options).fit(BLOBS)
        for _ in range(4):
            stepped.fit(BLOBS)
    assert_allclose(stepped.covariances_, whole.covariances_, rtol=1e-3)
    with pytest.raises(ValueError, match="must stay"):
        stepped.set_params(n_components=2).fit(BLOBS)


@pytest.mark.parametrize("tol", [0, 1e-4, 0.1])
def test_from_one_start_k_means_takes_scikit_learns_steps(tol):
    weights = np.random.default_rng(0).random(len(BLOBS))
    ours, theirs = (
        kind(5, init=BLOBS[:5], tol=tol).fit(BLOBS, sample_weight=weights)
        for kind in (KMeans, cluster.KMeans)
    )
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-4)
    assert_allclose(ours.transform(BLOBS), theirs.transform(BLOBS), atol=1e-4)
    assert ours.inertia_ == pytest.approx(theirs.inertia_, rel=1e-5)
    assert ours.score(BLOBS, sample_weight=weights) == pytest.approx(-theirs.inertia_, rel=1e-5)
    assert abs(ours.n_iter_ - theirs.n_iter_) <= 3 * (tol == 0)


def test_empty_clusters_move_and_too_few_rows_warn():
    start = np.vstack([BLOBS[:2], [0, 0, 0]])
    assert len(set(KMeans(3, init=lambda X, k, random_state: start).fit(BLOBS).labels_)) == 3
    twice = np.repeat(BLOBS[:2], 5, axis=0)
    with pytest.warns(ConvergenceWarning, match="distinct clusters"):
        assert KMeans(3).fit(twice).inertia_ == pytest.approx(0, abs=1e-9)
    assert np.isfinite(GaussianMixture(3).fit(twice).score(twice))


def test_more_clusters_than_a_byte_holds(pixels):
    found = KMeans(300, random_state=0).fit(pixels)
    distances = found.transform(pixels[::20])
    assert_allclose(
        distances[np.arange(len(distances)), found.labels_[::20]], distances.min(axis=1), atol=1e-3
    )
    assert len(set(found.labels_)) == 300


@pytest.mark.parametrize(("kind", "centres"), [(GaussianMixture, "means_"), (KMeans, "cluster_centers_")])
def test_a_weight_is_so_many_copies(kind, centres):
    weights = np.random.default_rng(0).integers(0, 4, len(BLOBS))
    weighted = kind(4, random_state=0).fit(BLOBS, sample_weight=weights)
    repeated = kind(4, random_state=0).fit(BLOBS.repeat(weights, axis=0))
    assert_allclose(getattr(weighted, centres), getattr(repeated, centres), atol=1e-3)


@pytest.mark.parametrize(
    ("dtype", "scale"), [(np.uint8, 1), (int, 1), (float, 1), (float, 255), (np.float32, 255)]
)
def test_pixels_are_counted_by_colour_in_any_form(pixels, dtype, scale):
    rows = (pixels / scale).astype(dtype)
    if dtype is not int:
        assert Rows(rows).as_problem(None, 4, False)[0].points.size == len(np.unique(pixels, axis=0))
    fitted = GaussianMixture(4, reg_covar=0.1 / scale**2, random_state=0)
    labels = fitted.fit_predict(rows)
    plain = GaussianMixture(4, reg_covar=0.1, random_state=0).fit(pixels)
    assert_allclose(fitted.means_ * scale, plain.means_, rtol=1e-3)
    assert np.mean(labels[:999] == plain.predict(pixels[:999])) > 0.995
    assert fitted.score(rows) - 3 * np.log(scale) == pytest.approx(plain.lower_bound_, abs=2e-3)


def test_one_row_that_is_no_pixel_is_not_rounded(pixels):
    rows = pixels.astype(float)
    rows[12_345] = 1e6
    assert KMeans(2, random_state=0).fit(rows).cluster_centers_.max() == pytest.approx(1e6)
    rows[12_345] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        GaussianMixture().fit(rows)


def test_pixels_are_fitted_as_well_as_by_scikit_learn(pixels):
    rows = pixels[::2] / 255
    ours, theirs = (kind(4, random_state=0).fit(rows) for kind in (GaussianMixture, mixture.GaussianMixture))
    assert ours.score(rows) > theirs.score(rows) - 0.02
    ours, theirs = (kind(6, n_init=10, random_state=0).fit(rows) for kind in (KMeans, cluster.KMeans))
    assert -ours.score(rows) == pytest.approx(ours.inertia_, rel=1e-4)
    assert ours.inertia_ < theirs.inertia_ * 1.02


def test_pipelines_searches_and_pickles():
    pipeline = make_pipeline(StandardScaler(), GaussianMixture(random_state=0))
    search = GridSearchCV(pipeline, {"gaussianmixture__n_components": [1, 2, 3]}, cv=3).fit(BLOBS)
    assert search.best_params_ == {"gaussianmixture__n_components": 3}
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict(BLOBS), search.predict(BLOBS))
    pipeline = make_pipeline(StandardScaler(), KMeans(2)).fit(BLOBS, kmeans__sample_weight=np.ones(600))
    assert list(pipeline.get_feature_names_out()) == ["kmeans0", "kmeans1"]


@pytest.mark.parametrize(
    "estimator",
    [
        GaussianMixture(0),
        GaussianMixture(255),
        GaussianMixture(covariance_type="round"),
        GaussianMixture(reg_covar=-1),
        GaussianMixture(2, weights_init=[1, 1]),
        GaussianMixture(2, means_init=[[0, 0, 0]]),
        GaussianMixture(covariance_type="tied", precisions_init=-np.eye(3)),
        KMeans(init="best"),
        KMeans(n_init=0),
        KMeans(algorithm="full"),
        KMeans(601),
    ],
    ids=repr,
)
def test_bad_parameters_are_named(estimator):
    with pytest.raises(ValueError, match=r"n_comp|covar|_init|'init'|algorithm|n_clusters"):
        estimator.fit(BLOBS)


def test_verbose_prints_the_iterations(capsys):
    GaussianMixture(2, verbose=2, verbose_interval=1).fit(BLOBS)
    KMeans(2, verbose=1).fit(BLOBS)
    printed = capsys.readouterr().out
    assert "Iteration 1\t" in printed and "inertia" in printed


def test_only_the_estimators_import_scikit_learn():
    code = "import sys, segment.api.on_files, segment.api.in_memory, segment.cli; assert 'sklearn' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def with_far_rows(far, count=1, spread=0.0):
    """Two clouds and some far rows, and the three centres."""
    random = np.random.default_rng(0)
    centres = np.array([[0, 0], [6, 6], far], float)
    parts = zip(centres, (1, 1, spread), (500, 500, count), strict=True)
    return np.vstack([random.normal(centre, width, (size, 2)) for centre, width, size in parts]), centres


@pytest.mark.parametrize(
    "far", [([1e8, 1e8],), ([1e10, 3], 40), ([-1e9, 1e9], 2000), ([1e9, 1e9], 500, 1.0), ([1e6, 0], 5, 1.0)]
)
def test_far_rows_leave_the_others_as_in_scikit_learn(far):
    rows, centres = with_far_rows(*far)
    ours = KMeans(3, init=centres).fit(rows)
    nearest = np.square(rows[:, None] - ours.cluster_centers_).sum(axis=2).argmin(axis=1)
    assert_array_equal(ours.labels_, nearest)
    assert_allclose(ours.cluster_centers_, [part.mean(0) for part in np.split(rows, [500, 1000])], atol=0.01)
    if np.abs(rows.mean(axis=0)).max() < 1e6:  # further out, scikit-learn's own distances are rounded
        assert_array_equal(ours.labels_, cluster.KMeans(3, init=centres).fit(rows).labels_)
    options = {
        "weights_init": [1 / 3] * 3,
        "means_init": centres,
        "precisions_init": np.array([np.eye(2)] * 3),
    }
    ours, theirs = (kind(3, **options).fit(rows) for kind in (GaussianMixture, mixture.GaussianMixture))
    assert_array_equal(ours.predict(rows), theirs.predict(rows))
    assert_allclose(ours.covariances_[:2], theirs.covariances_[:2], rtol=1e-3)
    assert_allclose(ours.score_samples(rows[:1000]), theirs.score_samples(rows[:1000]), rtol=1e-3)


@pytest.mark.parametrize("far", [1e8, 1e15, -3.4e38])
@pytest.mark.parametrize(
    "estimator", [KMeans(3), *(GaussianMixture(3, covariance_type=kind) for kind in TYPES)], ids=repr
)
def test_a_drawn_start_finds_the_clouds_beside_a_fill_value(estimator, far):
    rows, _ = with_far_rows([far, far], 3)
    labels = estimator.set_params(random_state=0).fit_predict(rows, sample_weight=np.full(len(rows), 2))
    assert sorted(np.bincount(labels)) == [3, 500, 500]


@pytest.mark.parametrize("kinds", [(KMeans, cluster.KMeans), (GaussianMixture, mixture.GaussianMixture)])
def test_a_far_row_that_was_not_fitted_gets_its_nearest_cluster(kinds):
    rows, far = with_far_rows([0, 0])[0], [[1e10, 1e10], [-1e10, -1e10], [0, 0]]
    options = {"covariance_type": "tied"} if kinds[0] is GaussianMixture else {}
    for kind in kinds:
        high, low, origin = kind(2, random_state=0, **options).fit(rows).predict(far)
        assert high != low == origin


@pytest.mark.parametrize("covariance_type", TYPES)
def test_float64_takes_the_kernels_steps(monkeypatch, covariance_type):
    weights = np.random.default_rng(0).random(len(BLOBS))

    def fitted():
        em = GaussianMixture(3, covariance_type=covariance_type, random_state=0, n_init=3, tol=1e-6)
        k_means = KMeans(4, init=np.vstack([BLOBS[:3], BLOBS[3] + 1]))
        return em.fit(BLOBS, None, weights).score(BLOBS), k_means.fit(BLOBS, None, weights).inertia_

    assert not Rows(BLOBS).need_doubles() and not Rows(load_wine().data).need_doubles()
    expected = fitted()
    monkeypatch.setattr(Rows, "reach_beyond", lambda *_: True)
    assert_allclose(fitted(), expected, rtol=1e-4)
