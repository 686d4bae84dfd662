import numpy as np
import pandas as pd
import pytest
from support import REFERENCE_TABLES, labelled_table, reference

from tandemclust.datasets import make_hidden_clusters
from tandemclust.scatter import MCD
from tandemclust.scatter.mcd_factors import consistency_factor


def log_det(rows):
    return np.linalg.slogdet(np.cov(rows.T))[1]


@pytest.mark.parametrize("table", REFERENCE_TABLES)
@pytest.mark.parametrize("alpha", [0.5, 0.75])
class TestAgainstRobustbase:
    @pytest.fixture
    def expected(self, table, alpha):
        return reference("mcd")["datasets"][table][f"alpha_{alpha}"]

    @pytest.mark.parametrize("seed", range(3))
    def test_the_determinant_is_as_low(self, table, alpha, expected, seed):
        X = labelled_table(table)[0]
        support = MCD(alpha, random_state=seed).fit(X).support_
        assert support.sum() == expected["fast"]["h"]
        assert log_det(X[support]) <= max(expected["fast_subset_log_det_seeds_1_to_20"]) + 1e-9

    def test_the_deterministic_search_ends_nearby_with_any_seed(self, table, alpha, expected):
        X = labelled_table(table)[0]
        one, other = (MCD(alpha, starts="deterministic", random_state=s).fit(X) for s in (1, 2))
        assert np.array_equal(one.covariance_, other.covariance_)
        found, from_r = log_det(X[one.support_]), expected["deterministic"]["subset_log_det"]
        assert found == pytest.approx(from_r, abs=0.02)

    def test_the_raw_and_reweighted_formulas(self, table, alpha, expected):
        X = labelled_table(table)[0]
        raw, final = (
            MCD(alpha, reweight, small_sample=False, random_state=0).fit(X)
            for reweight in (False, True)
        )
        centred = X - raw.location_
        distances = (centred @ np.linalg.inv(raw.covariance_) * centred).sum(axis=1)
        assert np.array_equal(final.support_, distances < expected["fast"]["reweighted"]["cutoff"])
        assert np.array_equal(final.raw_support_, raw.support_)
        for fitted, stage in ((raw, "raw"), (final, "reweighted")):
            kept, factor = X[fitted.support_], expected["fast"][stage]["consistency_factor"]
            np.testing.assert_allclose(fitted.location_, kept.mean(axis=0), rtol=1e-10)
            np.testing.assert_allclose(fitted.covariance_, np.cov(kept.T) * factor, rtol=1e-9)


@pytest.mark.parametrize(("shape", "alpha"), [((100, 25), 0.5), ((40, 4), 0.5), ((80, 8), 0.75)])
def test_a_small_gaussian_table_keeps_its_volume_and_its_rows(shape, alpha):
    tables = np.random.default_rng(5).normal(size=(1200 // shape[0], *shape))
    raw, final = (MCD(alpha, reweight, random_state=0) for reweight in (False, True))
    volumes = [np.linalg.det(raw.fit(X).covariance_) ** (1 / shape[1]) for X in tables]
    assert np.mean(volumes) == pytest.approx(1, abs=0.08)
    assert 0.005 < np.mean([~final.fit(X).support_ for X in tables]) < 0.05
    tables[0, :5] += 6
    assert not final.fit(tables[0]).support_[:5].any()


def test_alpha_1_is_the_covariance():
    X = labelled_table("iris")[0]
    np.testing.assert_allclose(MCD(1).fit(X).covariance_, np.cov(X.T))
    assert consistency_factor(1.0, 4) == 1


@pytest.mark.parametrize("alpha", [0.1, 0.25])
@pytest.mark.parametrize("starts", ["auto", "neighbours"])
def test_a_small_subset_lies_inside_one_group(alpha, starts):
    X, labels = make_hidden_clusters(600, 6, weights=[1, 1, 1], random_state=0)
    assert len(set(labels[MCD(alpha, starts=starts, random_state=0).fit(X).support_])) == 1


@pytest.mark.parametrize(("n_rows", "n_columns"), [(600, 40), (8000, 5)])
def test_a_large_clump_of_outliers_is_left_out(n_rows, n_columns):
    X = np.random.default_rng(0).normal(size=(n_rows, n_columns))
    X[: int(0.4 * n_rows)] += 10
    assert not MCD(random_state=0).fit(X).support_[: int(0.4 * n_rows)].any()


@pytest.mark.parametrize("starts", ["auto", "random", "neighbours", "deterministic"])
@pytest.mark.parametrize("reweight", [False, True])
def test_a_mostly_tied_column_is_named_and_gets_an_ordinary_spread(starts, reweight):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400, 3)), columns=["a", "b", "rain"])
    table.loc[:279, "rain"] = 0
    fitted = MCD(0.5, reweight, starts=starts, random_state=0).fit(table)
    assert "tied in rain," in fitted.notes_[0]
    assert 0.5 < fitted.covariance_[2, 2] / table["rain"].var() < 4
    assert np.linalg.eigvalsh(fitted.covariance_)[0] > 0.1
