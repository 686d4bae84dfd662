import html

import numpy as np
import pytest
from sklearn.metrics import silhouette_samples
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tandemclust import ICS, CorrelationPCA, InputError, TandemClustering, plots
from tandemclust.model.diagnostics import Evidence, Split
from tandemclust.plots.profile import quantiles
from tandemclust.plots.sample import stratified_rows
from tandemclust.plots.style import marker, plotly_text


def test_a_model_and_plain_arrays_draw_the_same_points(blobs, recipe):
    X, classes = blobs
    for figure in (plots.groups(recipe, X, outliers=np.zeros(300)), plots.groups(X, classes)):
        assert [trace.name for trace in figure.data] == ["Group 0", "Group 1", "Group 2"]
        np.testing.assert_array_equal(figure.data[1].x, X["a"][classes == 1])
        assert figure.data[1].text[0] == "row 151"


def test_the_default_axes_show_the_groups_and_do_not_repeat_each_other(blobs):
    X, classes = blobs
    layout = plots.groups(X[list("cdab")].assign(twice=2 * X["a"]), classes).layout
    assert {layout.xaxis.title.text, layout.yaxis.title.text} in ({"a", "b"}, {"twice", "b"})
    assert plots.groups(X, classes, components=(3, 2)).layout.xaxis.title.text == "d"


def test_one_coordinate_gives_a_strip_for_each_named_class(blobs):
    X, classes = blobs
    figure = plots.groups(X["a"].to_numpy(), np.take(["x", "y", "z"], classes))
    assert figure.layout.yaxis.ticktext == ("x", "y", "z")
    assert np.abs(figure.data[2].y - 2).max() < 0.5


def test_strips_draw_a_named_column(blobs, recipe):
    figure = plots.strips(recipe, blobs[0], column="b", threshold=6)
    assert figure.data[0].x.max() < figure.layout.shapes[0].x0 < figure.data[2].x.min()


def test_many_strips_are_ordered_by_their_medians():
    labels = np.repeat(np.arange(8), 5)
    centres = np.array([3, 1, 4, 0, 5, 9, 2, 6])
    figure = plots.strips(centres[labels] + np.tile(np.arange(5) / 10, 8), labels)
    assert figure.layout.yaxis.ticktext == tuple(f"Group {g}" for g in np.argsort(centres))
    assert [round(trace.y.mean()) for trace in figure.data] == centres.argsort().argsort().tolist()


def test_axes_that_add_only_chance_are_taken_in_order():
    X, labels = np.random.default_rng(0).normal(size=(200, 150)), np.arange(200) % 2
    X[:, 90] += 5 * labels
    layout = plots.groups(X, labels).layout
    assert (layout.xaxis.title.text, layout.yaxis.title.text) == ("x0", "x90")


def test_a_far_outlier_does_not_squeeze_the_groups(blobs, recipe):
    X = blobs[0].copy()
    X.loc[0, "b"] = 1e6
    crosses = plots.groups(recipe, X).data[-1]
    assert crosses.name == "Outliers"
    assert blobs[0]["b"].max() < crosses.y[0] < 30


def test_densities_in_pairs_have_the_groups_shares_as_areas(blobs):
    figure = plots.pairs(*blobs, components=[0, 1, 2])
    curves = [trace for trace in figure.data if trace.mode == "lines"]
    areas = [np.trapezoid(curve.y, curve.x) for curve in curves]
    assert areas == pytest.approx([0.5, 0.3, 0.2] * 3, abs=0.005)
    assert len(figure.data) - len(curves) == 3 * 3


def test_profiles_print_the_medians_of_the_most_telling_variables(blobs):
    X, classes = blobs
    figure = plots.profiles(X[list("dcba")], classes, n_variables=2)
    assert figure.layout.yaxis.ticktext == ("a", "b")
    medians = X.groupby(classes).median()[["a", "b"]].T
    np.testing.assert_allclose(np.array(figure.data[0].text, dtype=float), medians, rtol=5e-3)


def test_silhouettes_match_scikit_learn(blobs):
    X, classes = blobs
    expected = np.sort(silhouette_samples(X, classes)[classes == 2])[::-1]
    np.testing.assert_allclose(plots.silhouettes(X, classes).data[2].x[:-1], expected, atol=1e-6)


def test_the_scree_marks_the_selection(blobs):
    model = TandemClustering(3, ICS(), random_state=0).fit(blobs[0])
    line, marks = plots.kurtosis_scree(model).data
    np.testing.assert_array_equal(line.y, model.reducer_.kurtosis_)
    assert sorted(marks.x - 1) == sorted(model.reducer_.selected_)


def test_cumulative_variance_follows_the_correlation_matrix(blobs):
    line, marks = plots.cumulative_variance(CorrelationPCA(n_components=2).fit(blobs[0])).data
    np.testing.assert_allclose(line.y, np.linalg.eigvalsh(blobs[0].corr())[::-1].cumsum() / 4)
    assert list(marks.x) == [1, 2]


def test_the_index_marks_the_chosen_k(blobs):
    figure = plots.index_against_k(TandemClustering("auto", max_clusters=5).fit(blobs[0]))
    assert (list(figure.data[0].x), list(figure.data[1].x)) == ([2, 3, 4, 5], [3])
    assert figure.layout.yaxis.title.text == "Calinski-Harabasz"


def test_evidence_sets_the_valleys_against_the_threshold():
    splits = Split(2, (5, 5), "pca", 0, np.inf, True), Split(3, (4, 3, 3), "pca", 0, 2.98, False)
    figure = plots.evidence(Evidence(splits, 3.0, True, None), chosen=2)
    passed, failed = figure.data
    assert failed.y[0] < figure.layout.shapes[0].y0 < passed.y[0] < figure.layout.yaxis.range[1]
    assert "chosen" in passed.text[0]
    assert failed.text == ("2.9",)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda model, X: plots.kurtosis_scree(model), "needs a fitted ICS"),
        (lambda model, X: plots.evidence(model), "needs a fitted AutoTandem"),
        (lambda model, X: plots.index_against_k(model), 'n_clusters="auto"'),
        (lambda model, X: plots.groups(model), "and the table"),
        (lambda model, X: plots.groups(X, [0, 1]), "`labels` has 2 entries"),
        (lambda model, X: plots.pairs(X, components=[0, 4]), "from 0 to 3"),
        (lambda model, X: plots.strips(model, X, column="e"), "no column 'e'"),
        (lambda model, X: plots.silhouettes(X, [0] * 300), "at least two groups"),
        (lambda model, X: plots.profiles(X.where(X > 0), model.labels_), "missing"),
    ],
)
def test_a_figure_that_cannot_be_drawn_says_why(blobs, recipe, draw, message):
    with pytest.raises(InputError, match=message):
        draw(recipe, blobs[0])


def test_a_stratified_sample_keeps_rare_rows_and_weighs_up_to_the_table():
    labels = np.repeat([0, 1, 2], [90_000, 9_990, 10])
    outliers = np.arange(len(labels)) < 7
    rows, weights = stratified_rows(labels, outliers, 500, np.random.default_rng(0))
    assert 490 < len(set(rows)) <= 500
    assert (outliers[rows].sum(), np.sum(labels[rows] == 2)) == (7, 10)
    np.testing.assert_allclose(np.bincount(labels[rows], weights), np.bincount(labels))


def test_labels_keep_their_text_and_lose_their_markup(hostile_names):
    for name in hostile_names:
        assert not set(plotly_text(name)) & set("<>$%")
        assert html.unescape(plotly_text(name)) == name


def test_many_groups_have_distinct_marks():
    marks = [marker(group, 100) for group in range(50)]
    assert len({(mark["color"], mark["symbol"]) for mark in marks}) == 50


def test_a_pipeline_is_drawn_in_the_tables_own_units(blobs):
    X = blobs[0]
    pipeline = make_pipeline(StandardScaler(), TandemClustering(3, "pca", random_state=0)).fit(X)
    assert len(plots.groups(pipeline, X).data) >= 3
    assert plots.cumulative_variance(pipeline).data[0].y[-1] == pytest.approx(1)
    drawn = np.concatenate([trace.x for trace in plots.strips(pipeline, X, column="a").data])
    np.testing.assert_allclose(np.sort(drawn), np.sort(X["a"]))


@pytest.mark.parametrize("most_weight", [1, 4])
def test_weighted_quantiles_are_those_of_repeated_rows(most_weight):
    rng = np.random.default_rng(most_weight)
    shares = np.array([0.25, 0.4, 0.5, 0.75])
    for n_rows in range(4, 40):
        values, weights = rng.normal(size=(n_rows, 3)), rng.integers(most_weight, size=n_rows) + 1
        values[1:][rng.random((n_rows - 1, 3)) < 0.2] = np.nan
        repeated = np.repeat(values, weights, axis=0)
        expected = np.nanquantile(repeated, shares, axis=0, method="averaged_inverted_cdf")
        np.testing.assert_allclose(quantiles(values, weights / 7, shares), expected)
