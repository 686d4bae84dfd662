import numpy as np
import pytest
from support import REFERENCE_TABLES, labelled_table, reference

from tandemclust import FitError, InputError, MixtureClustering
from tandemclust.datasets import make_hidden_clusters
from tandemclust.metrics import adjusted_rand_score
from tandemclust.mixture.structures import STRUCTURES

MCLUST = reference("mixtures")["datasets"]


@pytest.mark.parametrize("name", STRUCTURES)
@pytest.mark.parametrize("table", REFERENCE_TABLES)
def test_each_structure_is_as_likely_as_from_mclusts_start(table, name):
    floor = (MCLUST[table]["models"][name]["default_start"] or {}).get("loglik")
    if floor is None:
        pytest.skip("mclust has no fit")
    model = MixtureClustering(MCLUST[table]["G"], name, random_state=0)
    assert model.fit(labelled_table(table)[0]).log_likelihood_ > floor - 1e-3


def test_iris_gets_mclusts_choice():
    expected = MCLUST["iris"]["choice_at_true_G"]
    model = MixtureClustering(3, random_state=0).fit(labelled_table("iris")[0])
    assert model.covariance_type_ == expected["model"]
    assert model.bic_ == pytest.approx(expected["bic"], abs=0.01)
    assert adjusted_rand_score(list(expected["partition"]), model.labels_) == 1
    assert sorted(row.covariance for row in model.candidates_) == sorted(STRUCTURES)


def test_vehicle_beats_mclusts_choice():
    model = MixtureClustering(4, random_state=0).fit(labelled_table("vehicle")[0])
    assert model.bic_ > MCLUST["vehicle"]["choice_at_true_G"]["bic"]


def test_icl_charges_for_uncertain_rows():
    X, _ = labelled_table("iris")
    model = MixtureClustering(3, ["EEE", "VII", "VEV"], criterion="icl", random_state=0).fit(X)
    charge = 2 * np.log(model.predict_proba(X).max(axis=1)).sum()
    assert model.icl_ == pytest.approx(model.bic_ + charge)
    assert model.icl_ == max(row.icl for row in model.candidates_)


def test_a_collapse_is_marked_and_the_sweep_goes_on():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(size=(100, 2)), np.full((30, 2), 20.0)])
    model = MixtureClustering(2, random_state=0).fit(X)
    failures = {row.covariance: row.failure for row in model.candidates_}
    assert "collapsed" in failures["VVV"]
    assert failures["EEE"] is None
    assert np.bincount(model.labels_).tolist() == [100, 30]
    with pytest.raises(FitError, match="collapsed"):
        MixtureClustering(2, "VVV", random_state=0).fit(X)


def test_the_floor_does_not_depend_on_units():
    X, _ = labelled_table("iris")
    plain, rescaled = (
        MixtureClustering(3, "VVV", random_state=0).fit(rows)
        for rows in (X, X * [1e-8, 1e8, 1e-3, 1e3] + [0, 0, 0, 1e9])
    )
    assert rescaled.log_likelihood_ == pytest.approx(plain.log_likelihood_, abs=0.01)
    np.testing.assert_array_equal(rescaled.labels_, plain.labels_)


def test_constant_and_dependent_columns_are_named_and_left_out():
    X, _ = labelled_table("iris")
    padded = np.column_stack([X, np.full(len(X), 0.1), X.sum(axis=1)])
    model = MixtureClustering(3, "VEV", n_init=2, random_state=0).fit(padded)
    assert "x4, x5" in model.notes_[0]
    assert model.bic_ == pytest.approx(MCLUST["iris"]["choice_at_true_G"]["bic"], abs=0.01)


def test_the_noise_component_takes_scattered_outliers():
    X, truth = make_hidden_clusters(600, 4, outlier_share=0.05, mixing="none", random_state=0)
    model = MixtureClustering(3, ["EII", "EEE"], noise=True, random_state=0).fit(X)
    assert np.mean(model.outliers_ == (truth < 0)) > 0.995
    assert model.mixture_.noise_weight == pytest.approx(0.05, abs=0.01)
    assert adjusted_rand_score(truth[truth >= 0], model.labels_[truth >= 0]) == 1
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_t_components_fit_heavy_tails_better():
    X, _ = make_hidden_clusters(800, 3, noise="t", mixing="none", random_state=0)
    gaussian, heavy = (
        MixtureClustering(3, "EII", df=df, n_init=2, random_state=0).fit(X)
        for df in (None, "estimate")
    )
    assert heavy.bic_ > gaussian.bic_ + 50
    assert heavy.outliers_.sum() <= 3 < gaussian.outliers_.sum()


def test_wide_and_single_column_tables_use_the_structures_that_suit_them():
    X, truth = make_hidden_clusters(40, 120, separation=30, mixing="none", random_state=0)
    wide = MixtureClustering(3, random_state=0).fit(X)
    assert adjusted_rand_score(truth, wide.labels_) == 1
    assert all((row.failure is None) == row.covariance.endswith("I") for row in wide.candidates_)
    narrow = MixtureClustering(2, random_state=0).fit(X[:, :1])
    assert {row.covariance for row in narrow.candidates_} == {"EII", "VII"}


def test_a_long_table_is_finished_on_all_rows():
    X, _ = make_hidden_clusters(30_000, 8, mixing="none", random_state=0)
    model = MixtureClustering(3, random_state=0).fit(X)
    assert (model.covariance_type_, model.candidates_[0].n_rows) == ("EII", len(X))
    assert model.score(X) * len(X) == pytest.approx(model.log_likelihood_)


@pytest.mark.parametrize(
    "setting", [{"covariance": "XYZ"}, {"df": -1}, {"criterion": "aic"}, {"variance_floor": 0}]
)
def test_bad_settings_are_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        MixtureClustering(**setting).fit(labelled_table("iris")[0])


def test_noise_that_leaves_no_groups_is_left_out():
    fallbacks = 0
    for seed in range(3):
        X = np.random.default_rng(seed).random((20, 5))
        model = MixtureClustering(3, "VVV", noise=True, n_init=10, random_state=seed).fit(X)
        assert np.isfinite(model.bic_)
        assert bool(model.notes_) == (model.mixture_.noise_weight == 0)
        fallbacks += bool(model.notes_)
    assert fallbacks


def test_a_copied_row_costs_a_wide_table_none_of_its_columns():
    X = np.random.default_rng(0).normal(size=(30, 80))
    X[:15, 60:] += 4
    X[1] = X[0]
    model = MixtureClustering(2, random_state=0).fit(X)
    assert len(model.columns_used_) == 80
    assert set(model.labels_[:15]).isdisjoint(model.labels_[15:])


def test_each_of_many_separate_groups_gets_a_component():
    X, truth = make_hidden_clusters(2000, 24, weights=[1] * 25, mixing="none", random_state=0)
    labels = MixtureClustering(25, "EEI", n_init=0, random_state=0).fit_predict(X)
    assert adjusted_rand_score(truth, labels) > 0.99


def test_a_long_table_is_ranked_on_a_larger_sample_and_finished_on_all_rows():
    X, truth = make_hidden_clusters(130_000, 3, mixing="dense", random_state=0)
    model = MixtureClustering(3, random_state=0).fit(X)
    assert (model.covariance_type_, model.candidates_[0].n_rows) == ("EEE", len(X))
    assert model.log_likelihood_ == pytest.approx(model.score_samples(X).sum())
    assert adjusted_rand_score(truth, model.labels_) > 0.99
