import numpy as np
import pandas as pd
import pytest
import sklearn.datasets

from tandemclust.datasets import TABLE_NAMES, load_table, make_hidden_clusters, make_rain_gauges


def test_the_thesis_design():
    X, labels = make_hidden_clusters(20_000, 4, noise_variance=8, mixing="none", random_state=0)
    assert list(np.bincount(labels)) == [10_000, 6000, 4000]
    means = np.array([X[labels == group].mean(axis=0) for group in range(3)])
    np.testing.assert_allclose(means, 8 * np.eye(3, 4, k=-1), atol=0.15)
    np.testing.assert_allclose((X - means[labels]).var(axis=0), [1, 1, 8, 8], rtol=0.05)


def test_toeplitz_mixing():
    plain, mixed = (
        make_hidden_clusters(50, 3, mixing=mixing, random_state=0)[0]
        for mixing in ("none", "toeplitz")
    )
    np.testing.assert_allclose(mixed, plain @ [[3, 2, 1], [2, 3, 2], [1, 2, 3]])


@pytest.mark.parametrize("noise", ["t", "independent-t", "skewed", "uniform", "lognormal"])
def test_noise_is_standardised(noise):
    X, _ = make_hidden_clusters(400_000, 2, weights=[1], noise=noise, mixing="none", random_state=0)
    np.testing.assert_allclose([X.mean(), X.var()], [0, 1], atol=0.04)


def test_outliers_lie_outside_the_box_of_the_other_rows():
    X, labels = make_hidden_clusters(1000, 2, outlier_share=0.05, mixing="none", random_state=0)
    inliers, outliers = X[labels >= 0], X[labels < 0]
    assert len(outliers) == 50
    assert ((outliers < inliers.min(axis=0)) | (outliers > inliers.max(axis=0))).any(axis=1).all()


def test_bundled_tables_have_their_published_shapes():
    shapes = {name: load_table(name).drop(columns="class").shape for name in TABLE_NAMES}
    assert shapes == {
        "iris": (150, 4),
        "thyroid": (215, 5),
        "vehicle": (846, 18),
        "wdbc": (569, 30),
        "wine": (178, 13),
    }


@pytest.mark.parametrize(
    ("name", "loader"), [("iris", "iris"), ("wine", "wine"), ("wdbc", "breast_cancer")]
)
def test_tables_equal_those_of_scikit_learn(name, loader):
    bunch = getattr(sklearn.datasets, f"load_{loader}")(as_frame=True)
    expected = bunch.data.assign(**{"class": bunch.target_names[bunch.target]})
    pd.testing.assert_frame_equal(load_table(name), expected, check_exact=True)


def test_each_pattern_of_storms_has_its_place_and_its_season():
    rain, stations, labels = make_rain_gauges(n_patterns=2, random_state=0)
    east = stations["longitude"] - stations["longitude"].median()
    summer = rain.pop("date").dt.month.between(4, 9)
    for pattern, sign in enumerate([1, -1]):
        assert sign * np.corrcoef(rain[labels == pattern].mean(), east)[0, 1] > 0.6
        assert summer[labels == pattern].mean() == pytest.approx(pattern, abs=0.05)
