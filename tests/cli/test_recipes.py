import pandas as pd
import pytest
from support import reference

from tandemclust import read_table
from tandemclust._core.parts import PARTS
from tandemclust.cli.comparison import compare_methods
from tandemclust.cli.recipes import METHODS, MethodOptions, comparison
from tandemclust.datasets import load_table
from tandemclust.metrics import adjusted_rand_score
from tandemclust.schema.dataset import as_dataset


def labels_of(options, table):
    dataset = as_dataset(table)
    return options.fit(dataset).result.model.labels(dataset.values)


@pytest.mark.parametrize(
    "choice",
    [{"method": name} for name in METHODS if name != "ics"]
    + [{"clusterer": name} for name in PARTS["clusterer"]]
    + [{"scatters": "tcov,cov", "select": "median"}],
    ids=str,
)
def test_every_method_and_clusterer_can_be_named(choice, sheet):
    assert set(labels_of(MethodOptions(3, **choice), sheet.drop(columns="kind"))) == {0, 1, 2}


def test_options_imply_their_method_and_keep_their_settings():
    reducer = MethodOptions(scatters="mcd(alpha=0.75, reweight=true), cov").recipe().reducer
    assert (reducer.scatter1, reducer.scatter2) == ("mcd(alpha=0.75, reweight=true)", "cov")
    assert reducer.select == "normality"
    model = MethodOptions(method="biweight-pca").recipe()
    assert (model.n_clusters, model.index) == ("auto", "calinski-harabasz")
    assert model.reducer.n_components == 0.7
    assert MethodOptions(clusterer="em").recipe().standardize
    assert MethodOptions(effort=2, max_clusters=4).recipe() is None
    assert MethodOptions(3, effort=2).fit(as_dataset(load_table("iris"))).settings["effort"] == 2


@pytest.mark.parametrize(
    ("method", "row"), [("No reduction", "original"), ("PCA", "pca"), ("ICS MCD-COV", "ics2")]
)
def test_the_comparison_has_the_settings_of_the_thesis(method, row):
    table = load_table("vehicle")
    recipe = next(recipe for name, recipe in comparison(4, 0) if name == method)
    ari = adjusted_rand_score(table["class"], labels_of(recipe, table))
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
            labels = labels_of(recipe, table)
            assert ari == pytest.approx(adjusted_rand_score(table.truth, labels))


@pytest.mark.parametrize("method", ["pca", "reduced-kmeans", "ics --select median"])
def test_more_components_than_columns_are_reported(method, run):
    line = f"cluster example:iris -k 3 --no-report --method {method} --components"
    assert "kept 4 of the 9 components" in run(f"{line} 9")
    assert "asked for" not in run(f"{line} 4")
