import pandas as pd
import pytest
from support import reference

from tandemclust import read_table
from tandemclust._core.parts import PARTS
from tandemclust.cli.comparison import compare_methods
from tandemclust.cli.recipes import METHODS, Recipe, comparison
from tandemclust.datasets import load_table
from tandemclust.metrics import adjusted_rand_score


@pytest.mark.parametrize(
    "choice",
    [{"method": name} for name in METHODS if name != "ics"]
    + [{"clusterer": name} for name in PARTS["clusterer"]]
    + [{"scatters": "tcov,cov", "select": "median"}],
    ids=str,
)
def test_every_method_and_clusterer_can_be_named(choice, sheet):
    model = Recipe(3, **choice).build().fit(sheet.drop(columns="kind"))
    assert set(model.labels_) == {0, 1, 2}


def test_options_imply_their_method_and_keep_their_settings():
    reducer = Recipe(scatters="mcd(alpha=0.75, reweight=true), cov").build().reducer
    assert (reducer.scatter1, reducer.scatter2) == ("mcd(alpha=0.75, reweight=true)", "cov")
    assert reducer.select == "normality"
    model = Recipe(method="biweight-pca").build()
    assert (model.n_clusters, model.index) == ("auto", "calinski-harabasz")
    assert model.reducer.n_components == 0.7
    assert Recipe(clusterer="em").build().standardize
    assert Recipe(effort=2, max_clusters=4).build().get_params()["effort"] == 2


@pytest.mark.parametrize(
    ("method", "row"), [("No reduction", "original"), ("PCA", "pca"), ("ICS MCD-COV", "ics2")]
)
def test_the_comparison_has_the_settings_of_the_thesis(method, row):
    table = load_table("vehicle")
    recipe = next(recipe for name, recipe in comparison(4, 0) if name == method)
    ari = adjusted_rand_score(table["class"], recipe.build().fit(table).labels_)
    best = reference("vehicle_table")["rows"][row]["kmeans"]["best"]
    assert ari == pytest.approx(best["ari"], abs=0.002)


def test_compare_scores_each_method_and_explains_a_failure(run, sheet):
    output = run("compare t.csv -k 3 --truth kind --columns a --out o")
    results = pd.read_csv("o/comparison.csv").set_index(["method", "clusterer"])
    assert len(results) == 17
    plain = results.loc["No reduction", "k-means"]
    assert plain["components"] == 1
    assert f"{plain['ari']:.4f}" in output
    assert 0.4 < plain["ari"] < plain["rand"] < 1
    reason = results["failure"].dropna().iloc[0]
    assert f"failed: {reason}" in output


def test_a_comparison_that_shares_reductions_scores_like_whole_recipes():
    iris = load_table("iris")
    iris.iloc[::10, :4] = iris.iloc[3, 1] = float("nan")
    table = read_table(iris, truth="class")
    results = compare_methods(table, 3, seed=0)
    assert results["ari"].count() > 12
    for (_, recipe), ari in zip(comparison(3, 0), results["ari"], strict=True):
        if recipe.clusterer == "em" and not pd.isna(ari):
            labels = recipe.build().fit(table.measurements).labels_
            assert ari == pytest.approx(adjusted_rand_score(table.truth, labels))


@pytest.mark.parametrize("method", ["pca", "reduced-kmeans", "ics --select median"])
def test_more_components_than_columns_are_reported(method, run):
    line = f"cluster example:iris -k 3 --no-report --method {method} --components"
    assert "kept 4 of the 9 components" in run(f"{line} 9")
    assert "asked for" not in run(f"{line} 4")
