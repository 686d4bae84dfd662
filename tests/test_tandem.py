import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, clone
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.datasets import make_moons
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import labelled_table, reference

from tandemclust import (
    ICS,
    FitError,
    InputError,
    KMeansClustering,
    MixtureClustering,
    RowScaler,
    TandemClustering,
)
from tandemclust._core.parts import PARTS
from tandemclust.datasets import make_hidden_clusters
from tandemclust.metrics import adjusted_rand_score, calinski_harabasz_score
from tandemclust.schema.dataset import as_dataset
from tandemclust.tandem.fitting import RecipeFitter
from tandemclust.tandem.recipe import Recipe

HIDDEN, TRUTH = make_hidden_clusters(400, 6, separation=10, random_state=0)
PLAIN, _ = make_hidden_clusters(400, 6, separation=10, mixing="none", random_state=0)
TCOV = "ics(tcov, cov)"


def fit(*steps, X=HIDDEN, y=None, **settings):
    return TandemClustering(*steps, random_state=0, **settings).fit(X, y)


def test_the_recipe_equals_its_steps_run_by_hand():
    model = fit(3, TCOV)
    scores = ICS("tcov", "cov", n_components=2).fit_transform(HIDDEN)
    np.testing.assert_allclose(model.transform(HIDDEN), scores)
    np.testing.assert_array_equal(model.labels_, KMeansClustering(3).fit_predict(scores))
    assert adjusted_rand_score(TRUTH, model.labels_) == 1
    assert model.index_scores_ == {}


def test_nothing_is_scaled_unless_asked():
    X, classes = labelled_table("vehicle")
    table = reference("vehicle_table")
    rows = {False: table["other_settings"]["original_unscaled"], True: table["rows"]["original"]}
    for standardize, row in rows.items():
        found = adjusted_rand_score(classes, fit(4, X=X, standardize=standardize).labels_)
        assert found == pytest.approx(row["kmeans"]["best"]["ari"])


@pytest.mark.parametrize(
    "clusterer",
    [*PARTS["clusterer"], KMeans(n_init=3), GaussianMixture(n_init=3), AgglomerativeClustering()],
    ids=str,
)
def test_any_clusterer_gives_coherent_labels_and_probabilities(clusterer):
    model = fit(3, TCOV, clusterer)
    shares = model.predict_proba(HIDDEN)
    assert adjusted_rand_score(TRUTH, model.labels_) == 1
    assert np.bincount(model.labels_).tolist() == [200, 120, 80]
    np.testing.assert_array_equal(model.predict(HIDDEN), model.labels_)
    np.testing.assert_array_equal(shares.argmax(axis=1), model.labels_)
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    np.testing.assert_array_equal(model.predict_outliers(HIDDEN), model.outliers_)


@pytest.mark.parametrize("reducer", [*PARTS["reducer"], PCA(2)], ids=str)
def test_any_reducer_gives_named_coordinates(reducer):
    table = pd.DataFrame(PLAIN, columns=list("abcdef"), index=np.arange(400) + 7)
    model = fit(3, reducer, X=table).set_output(transform="pandas")
    scores = model.transform(table)
    assert list(scores.columns) == list(model.reducer_.get_feature_names_out())
    assert scores.index.equals(table.index)
    assert getattr(model.reducer_, "n_clusters", 3) == 3


def test_a_clusterer_without_a_count_or_predict_keeps_its_own_groups():
    X, moons = make_moons(300, noise=0.04, random_state=0)
    model = fit("auto", None, DBSCAN(0.2), X=X)
    assert model.n_clusters_ == 2
    assert adjusted_rand_score(moons, model.predict(X + 0.01)) == 1


def test_labels_reach_the_discriminatory_rule():
    model = fit(3, "ics(tcov, cov, discriminatory)", y=TRUTH)
    assert adjusted_rand_score(TRUTH, model.labels_) == 1


@pytest.mark.parametrize("index", ["calinski-harabasz", "silhouette", "bic"])
@pytest.mark.parametrize(("reducer", "X"), [(None, PLAIN), ("pursuit", HIDDEN)])
def test_each_index_finds_three_groups(index, reducer, X):
    model = fit("auto", reducer, X=X, index=index, max_clusters=4)
    assert list(model.index_scores_) == ([1, 2, 3, 4] if index == "bic" else [2, 3, 4])
    assert adjusted_rand_score(TRUTH, model.labels_) == 1


def test_every_count_is_scored_in_the_same_coordinates():
    model = fit("auto", TCOV, max_clusters=5)
    widest = ICS("tcov", "cov", n_components=4).fit_transform(HIDDEN)
    assert model.transform(HIDDEN).shape == (400, 2)
    assert model.index_scores_[3] == pytest.approx(calinski_harabasz_score(widest, TRUTH))


def test_a_count_at_which_the_mixture_collapses_is_noted_and_passed_over():
    X = np.repeat([[0.0], [1.0], [10.0], [11.0]], 10, axis=0)
    model = fit("auto", None, MixtureClustering(covariance="VII"), X=X, index="bic")
    assert list(model.index_scores_) == [1, 2]
    assert model.index_scores_[2] == model.clusterer_.bic_
    assert [note[:15] for note in model.notes_] == ["3 groups failed", "4 groups failed"]


def test_an_error_at_every_count_is_raised():
    class Hopeless(BaseEstimator):
        def fit(self, X, y=None):
            raise FitError("Nothing to keep.")

    with pytest.raises(FitError, match="Nothing to keep"):
        fit("auto", Hopeless())


def test_gaps_are_filled_and_an_empty_row_is_labelled_and_flagged():
    holed = np.where(np.random.default_rng(0).random(HIDDEN.shape) < 0.02, np.nan, HIDDEN)
    holed[0] = np.nan
    model = fit(3, TCOV, X=holed)
    assert adjusted_rand_score(TRUTH, model.labels_) > 0.93
    assert model.outliers_[0]
    assert model.outliers_.sum() <= 3
    assert f"{np.isnan(holed).sum()} in" in model.notes_[0]
    seen = ~np.isnan(holed)
    np.testing.assert_array_equal(model.fill(holed)[seen], holed[seen])
    assert np.mean(fit(3, TCOV).predict(holed) == TRUTH) > 0.97


@pytest.mark.parametrize("convert", [np.asarray, da.from_array])
def test_many_empty_rows_do_not_become_a_group(convert):
    X = convert(np.vstack([PLAIN, np.full((150, 6), np.nan)]))
    model = fit("auto", X=X, max_clusters=4)
    assert model.n_clusters_ == 3
    assert np.asarray(model.outliers_)[400:].all()
    np.testing.assert_array_equal(model.predict(X), model.labels_)


def test_a_column_in_another_unit_is_flagged_though_the_reducer_ignores_it():
    model = fit(3, PCA(2), X=PLAIN + 20)
    changed = (PLAIN + 20) * [1, 1, 1, 1, 1, 2.54]
    assert np.mean(model.predict(changed) == model.labels_) > 0.99
    assert model.predict_outliers(changed).all()
    assert model.outliers_.sum() <= 2


def test_trimmed_rows_are_outliers():
    assert fit(3, TCOV, "trimmed-kmeans(alpha=0.1)").outliers_.sum() in range(40, 43)


def test_frames_are_matched_by_name_and_their_text_is_set_aside():
    table = pd.DataFrame(HIDDEN, columns=list("abcdef")).assign(flat=1.5, site="north")
    model = fit(3, TCOV, X=table)
    assert "site" in model.set_aside_
    assert "flat" in " ".join([*model.notes_, *model.set_aside_])
    np.testing.assert_array_equal(model.predict(table.iloc[:, ::-1].assign(z=0)), model.labels_)
    with pytest.raises(InputError, match="lacks: c"):
        model.predict(table.drop(columns="c"))


@pytest.mark.parametrize("steps", [("auto", TCOV, "kmedoids"), (3, PCA(), GaussianMixture())])
def test_a_lazy_frame_with_gaps_gets_lazy_and_equal_results(steps):
    table = pd.DataFrame(HIDDEN, columns=list("abcdef"))
    table.iloc[::50, 2] = np.nan
    lazy = dd.from_pandas(table, npartitions=3)
    here, there = (fit(*steps, X=X, max_clusters=3) for X in (table, lazy))
    for method in ("transform", "predict", "predict_proba", "predict_outliers", "fill"):
        answer = getattr(there, method)(lazy)
        assert hasattr(answer, "compute")
        np.testing.assert_allclose(answer.compute(), getattr(here, method)(table), atol=1e-7)
    assert isinstance(there.outliers_, dd.Series)


@pytest.mark.parametrize(
    "setting", [{"n_clusters": "many"}, {"n_clusters": 0}, {"index": "gap"}, {"clusterer": "x"}]
)
def test_bad_settings_are_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        fit(**setting)


def test_an_installed_clusterer_is_found_by_name(tmp_path, monkeypatch):
    package = tmp_path / "plug_in-1.0.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: plug-in\nVersion: 1.0\n")
    entry = "[tandemclust.clusterer]\nlinkage = sklearn.cluster:AgglomerativeClustering\n"
    (package / "entry_points.txt").write_text(entry)
    monkeypatch.syspath_prepend(tmp_path)
    model = fit(3, TCOV, "linkage(linkage=average)")
    assert model.clusterer_.linkage == "average"
    assert adjusted_rand_score(TRUTH, model.labels_) == 1


def test_the_count_and_the_seed_reach_the_steps_of_a_pipeline():
    given = make_pipeline(StandardScaler(), KMeans())
    model = fit(3, make_pipeline(StandardScaler(), ICS("tcov", "cov")), given)
    assert model.n_clusters_ == model.clusterer_[-1].n_clusters == 3
    assert model.reducer_[-1].n_components == 2
    assert (given[-1].n_clusters, given[-1].random_state) == (8, None)


def test_a_seeded_pipeline_repeats_itself_and_can_choose_its_count():
    noise = np.random.default_rng(0).random((200, 5))
    first, second = (fit(6, None, make_pipeline(PCA(4), KMeans()), X=noise) for _ in range(2))
    np.testing.assert_array_equal(first.labels_, second.labels_)
    assert first.clusterer_[0].n_components == 4
    assert fit("auto", None, make_pipeline(KMeans(n_init=3)), X=PLAIN).n_clusters_ == 3


@pytest.mark.parametrize("clusterer", ["em", "kmeans"])
def test_bic_chooses_one_group_for_one_gaussian(clusterer):
    X = np.random.default_rng(0).normal(size=(300, 3))
    model = fit("auto", None, clusterer, X=X, index="bic", max_clusters=3)
    assert model.n_clusters_ == 1
    assert not model.labels_.any()


def test_each_count_that_was_tried_is_a_rung():
    model = fit("auto", TCOV, max_clusters=4)
    for count in (2, 4):
        alone = fit(count, TCOV)
        np.testing.assert_array_equal(model.predict(HIDDEN, count), alone.labels_)
        np.testing.assert_allclose(model.transform(HIDDEN, count), alone.transform(HIDDEN))
        assert model.predict_proba(HIDDEN, n_clusters=count).shape == (400, count)
    with pytest.raises(InputError, match="only into 2, 3, 4"):
        model.predict(HIDDEN, n_clusters=5)


def test_recipes_that_share_a_reducer_fit_it_once_and_equal_separate_fits():
    holed = np.vstack([np.full((40, 6), np.nan), HIDDEN])
    holed[50::9, 2] = np.nan
    fitter = RecipeFitter(as_dataset(holed), 0)
    recipes = [Recipe(4, ICS("mcd", "cov"), name) for name in ("kmeans", "kmedoids")]
    fits = list(map(fitter.fit, recipes))
    assert fits[0].reduction is fits[1].reduction
    for recipe, shared in zip(recipes, fits, strict=True):
        np.testing.assert_array_equal(
            fitter.labels(shared), fit(X=holed, **recipe.settings()).labels_
        )


@pytest.mark.parametrize("steps", [("auto", "pca", "em"), (3, TCOV, AgglomerativeClustering())])
def test_whole_weights_equal_repeated_rows(steps):
    X, weights = HIDDEN[:150].copy(), np.random.default_rng(0).integers(4, size=150)
    X[::11, 0] = np.nan
    model = TandemClustering(*steps, max_clusters=3, standardize=True, random_state=0)
    weighted = clone(model).fit(X, sample_weight=weights)
    model.fit(X.repeat(weights, axis=0))
    assert len(weighted.labels_) == 150
    for method in ("predict_proba", "predict_outliers", "transform", "fill"):
        np.testing.assert_allclose(getattr(weighted, method)(X), getattr(model, method)(X))


@pytest.mark.parametrize("clusterer", ["kmeans", "kmedoids", KMeans(n_init=5)], ids=str)
@pytest.mark.parametrize("unit", [1e-3, 1e7])
def test_any_weights_decide_which_groups_are_worth_a_centre(clusterer, unit):
    groups = np.repeat([0, 1, 2], [20, 20, 60])
    X = np.array([0.0, 4, 12])[groups, None] + np.random.default_rng(0).normal(0, 0.1, (100, 1))
    weights = unit * np.array([2000, 1000, 10])[groups]
    model = TandemClustering(2, None, clusterer, random_state=0).fit(X, sample_weight=weights)
    np.testing.assert_array_equal(model.labels_, groups > 0)


@pytest.fixture
def survey():
    """Three groups in a measurement and two categories, and a site that shifts the measurement."""
    rng = np.random.default_rng(0)
    groups, site = np.repeat([0, 1, 2], [150, 100, 50]), rng.integers(2, size=300)
    columns = {
        name: np.array(levels)[np.where(rng.random(300) < 0.9, groups, rng.integers(3, size=300))]
        for name, levels in {
            "plan": ["free", "basic", "pro"],
            "shop": ["web", "app", "store"],
        }.items()
    }
    spend = rng.normal(5 * groups + 40 * site)
    return pd.DataFrame({"spend": spend, **columns, "site": np.array(["N", "S"])[site]}), groups


def test_categories_count_and_a_nuisance_does_not(survey):
    table, groups = survey
    model = fit(3, X=table, standardize=True, adjust="site")
    assert adjusted_rand_score(groups, model.labels_) > 0.9
    coordinates = pd.DataFrame(model.transform(table), columns=model.get_feature_names_out())
    assert coordinates.var().groupby(lambda name: name.split("=")[0]).sum().to_dict() == (
        pytest.approx({"spend": 1, "plan": 1, "shop": 1})
    )
    unseen, missing = (model.transform(table.assign(plan=plan)) for plan in ("gold", None))
    np.testing.assert_array_equal(unseen, missing)


def test_readings_past_a_limit_are_filled_beyond_it_and_make_no_outliers():
    rng = np.random.default_rng(0)
    groups = np.repeat([0, 1], 300)
    barium = rng.normal(5 + 10 * groups)
    written = np.where(barium < 5.5, "<5.5", barium.round(3).astype(str))
    table = pd.DataFrame({"barium": written, "sodium": rng.normal(10 * groups)})
    model = fit(2, X=table)
    assert (model.fill(table)[barium < 5.5, 0] < 5.5).all()
    assert adjusted_rand_score(groups, model.labels_) == 1
    assert model.outliers_.sum() <= 3


def test_row_scaling_groups_by_pattern_and_equals_the_transformer():
    rng = np.random.default_rng(0)
    groups = np.repeat([0, 1], [60, 40])
    X = rng.lognormal(np.eye(2, 4)[groups], 0.1) * rng.lognormal(0, 2, (100, 1))
    model = fit(2, X=X, rows="log-ratio")
    np.testing.assert_array_equal(model.labels_, groups)
    np.testing.assert_allclose(model.transform(X), RowScaler("log-ratio").fit_transform(X))
