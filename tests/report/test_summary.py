import json
import pickle
import re
import shlex
import subprocess
import sys
from dataclasses import replace

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from plotly.offline import get_plotlyjs
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from tandemclust import AutoTandem, InputError, TandemClustering, read_table
from tandemclust.report import render_html, summarize


def strict_json(summary):
    return json.loads(json.dumps(summary.to_dict(), allow_nan=False))


def quick(model, X, **settings):
    return summarize(model, X, n_resamples=0, **settings)


def test_sizes_profiles_and_silhouette_match_independent_values(blobs, recipe):
    X, classes = blobs
    summary = quick(recipe, X, outliers=np.zeros(300))
    assert [group.size for group in summary.groups] == [150, 90, 60]
    assert summary.silhouette == pytest.approx(silhouette_score(X, classes))
    assert [variable.name for variable in summary.variables[:2]] == ["a", "b"]
    for variable in summary.variables:
        assert variable.typical == pytest.approx(
            X[variable.name].groupby(classes).median().tolist()
        )
    assert summary.groups[1].description.startswith("high a")
    assert summary.groups[2].description.startswith("high b")


def test_a_coin_toss_column_marks_no_group(blobs):
    X, classes = blobs
    coin = np.arange(300) % 2
    coin[[0, 151, 241]] = 1, 0, 0
    X = X.assign(coin=coin)
    summary = quick(TandemClustering(3, random_state=0).fit(X), X, outliers=np.zeros(300))
    assert not any("coin" in group.description for group in summary.groups)
    typical = {variable.name: variable.typical for variable in summary.variables}
    assert typical["coin"] == pytest.approx(X["coin"].groupby(classes).mean().tolist())


def test_a_fixed_recipe_says_that_it_tests_nothing(blobs, recipe):
    summary = quick(recipe, blobs[0])
    assert summary.supported is None
    assert "does not test whether groups are real" in " ".join(summary.verdict)


def test_the_index_that_chose_k_is_reported(blobs):
    model = TandemClustering("auto", "pca", index="silhouette", max_clusters=4, random_state=0)
    summary = quick(model.fit(blobs[0]), blobs[0])
    assert "Silhouette index" in summary.verdict[0]
    assert list(strict_json(summary)["index_scores"]) == ["2", "3", "4"]
    assert sum(summary.reduction.values) == pytest.approx(4)
    assert "How many groups" in render_html(summary)


def test_json_is_strict_and_reproducible(blobs, recipe):
    first, second = (summarize(recipe, blobs[0], n_resamples=2) for _ in range(2))
    content = strict_json(first)
    assert content == strict_json(second)
    assert (content["n_clusters"], content["columns_used"]) == (3, list("abcd"))
    assert not {"ari", "portrait", "result"} & set(content)
    endless = replace(first, silhouette=np.nan, index_scores={2: np.float64("inf")})
    assert strict_json(endless)["silhouette"] is None
    assert strict_json(endless)["index_scores"] == {"2": None}


def test_ari_leaves_out_rows_of_unknown_class(blobs, recipe):
    X, classes = blobs
    truth = [None] * 20 + ["late" if row > 200 else "early" for row in range(20, 300)]
    summary = quick(recipe, X, truth=truth)
    assert summary.ari == pytest.approx(adjusted_rand_score(truth[20:], classes[20:]))
    assert dict(zip(summary.truth.levels, summary.truth.counts, strict=True))["(empty)"] == (
        20,
        0,
        0,
    )
    assert strict_json(quick(recipe, X, truth=[None] * 300))["ari"] is None


def test_text_columns_are_counted_and_identifiers_are_not(blobs, recipe):
    X, classes = blobs
    categories = pd.DataFrame(
        {
            "unrelated": [f"site {row % 15}" for row in range(300)],
            "id": [f"r{row}" for row in range(300)],
            "kind": np.take(["x", "y", "z"], classes),
            "constant": "same",
        }
    )
    kind, unrelated = quick(recipe, X, categories=categories).categories
    assert (kind.name, kind.counts) == ("kind", ((150, 0, 0), (0, 90, 0), (0, 0, 60)))
    assert (kind.association, unrelated.association) == pytest.approx((1, 0))
    assert np.sum(unrelated.counts, axis=0).tolist() == [150, 90, 60]


def test_an_outlier_is_named_with_its_odd_cell(blobs, recipe):
    X = blobs[0].set_axis([f"r{row}" for row in range(300)])
    X.loc["r160", ["c", "d"]] = 50, np.nan
    X.loc["r3", "d"] = -20
    first, second = quick(recipe, X).outliers[:2]
    assert (first.row, first.name, first.group, first.column, first.value) == (
        160,
        "r160",
        1,
        "c",
        50,
    )
    assert first.reason.startswith("c is 50, where")
    assert (second.name, second.column) == ("r3", "d")


def test_stability_tells_real_groups_from_an_arbitrary_cut(blobs, recipe):
    assert [group.stability for group in summarize(recipe, blobs[0]).groups] == [1, 1, 1]
    noise = np.random.default_rng(0).normal(size=(200, 10))
    cut = summarize(TandemClustering(3, random_state=0).fit(noise), noise)
    assert max(group.stability for group in cut.groups) < 0.75


def test_stability_is_skipped_where_refits_would_be_slow():
    X, _ = make_blobs(60, 2000, random_state=0)
    summary = summarize(TandemClustering(3, random_state=0).fit(X), X)
    assert (summary.stability.n_resamples, summary.groups[0].stability) == (0, None)
    page = render_html(summary)
    assert "Stability was not measured" in page
    assert "distances span 2,000 coordinates" in page


def test_the_default_method_is_not_refitted(blobs, found, monkeypatch):
    monkeypatch.setattr(AutoTandem, "fit", None)
    (split,) = (split for split in found.evidence_.splits if split.n_clusters == 3)
    assert tuple(group.stability for group in summarize(found, blobs[0]).groups) == split.stability


def test_a_row_without_values_is_called_empty(blobs, recipe):
    X = blobs[0].copy()
    X.iloc[7] = np.nan
    (empty,) = (odd for odd in strict_json(quick(recipe, X))["outliers"] if odd["row"] == 7)
    assert (empty["reason"], empty["value"]) == ("Every value is missing.", None)


def test_exact_totals_stand_in_for_those_of_a_sample(blobs, recipe):
    summary = quick(recipe, blobs[0], sizes=[5000, 3000, 2000], n_outliers=17)
    assert (summary.n_rows, summary.n_rows_given, summary.n_outliers) == (10_000, 300, 17)
    assert [group.share for group in summary.groups] == [0.5, 0.3, 0.2]
    assert "300 of the 10,000 rows" in render_html(summary)


def test_new_rows_may_leave_groups_empty_or_all_be_outliers(blobs, recipe):
    two = quick(recipe, blobs[0][150:], truth=blobs[1][150:])
    assert [group.size for group in two.groups] == [0, 90, 60]
    assert strict_json(two)["variables"][0]["typical"][0] is None
    far = quick(recipe, blobs[0].assign(d=1e3))
    assert (far.n_outliers, far.outliers) == (300, ())
    assert all("Outliers" in render_html(summary) for summary in (two, far))


def test_polars_and_reordered_frames_give_the_same_summary(blobs, recipe):
    X = blobs[0]
    expected = quick(recipe, X).to_dict()
    assert quick(recipe, pl.DataFrame(X.to_dict("list"))).to_dict() == expected
    assert quick(recipe, X[list("dcba")].assign(extra="text")).to_dict() == expected


def test_the_command_survives_a_shell(hostile_summary, hostile_names):
    assert shlex.split(hostile_summary.command) == ["tandemclust", "cluster", *hostile_names]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"row_names": ["only"]}, "`row_names` has 1 entries, but there are 300 rows"),
        ({"labels": np.full(300, 3)}, "groups, 0 to 2"),
        ({"sizes": [1, 2]}, "groups, 0 to 2"),
        ({"sample_weight": np.full(300, -1)}, "must be 0 or more"),
        ({"dates": ["soon"] * 300}, "must be dates"),
    ],
)
def test_arguments_that_do_not_fit_are_refused(blobs, recipe, settings, message):
    with pytest.raises(InputError, match=message):
        summarize(recipe, blobs[0], **settings)


@pytest.mark.parametrize(
    ("n_rows", "n_columns", "k"), [(60, 1, 2), (900, 6, 30), (60, 5000, 3), (3, 2, 3)]
)
def test_awkward_shapes_get_a_whole_small_report(n_rows, n_columns, k):
    X, _ = make_blobs(n_rows, n_columns, centers=k, center_box=(-50, 50), random_state=0)
    summary = quick(TandemClustering(k, random_state=0).fit(X), X)
    assert len(strict_json(summary)["contrasts"]) == k - 1
    assert len(render_html(summary).encode()) < 10e6


def test_a_million_rows_keep_their_small_group_and_worst_outlier():
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1, 2], [700_000, 299_988, 12])
    X = rng.normal(size=(len(labels), 3)) + 20 * np.eye(3)[labels]
    model = TandemClustering(3, random_state=0).fit(X[np.r_[:300, -200:0]])
    outliers = np.arange(len(X)) % 50 == 1
    X[123_451, 2] = -1e6

    summary = quick(model, X, labels=labels, outliers=outliers)
    assert [group.size for group in summary.groups] == [700_000, 299_988, 12]
    assert summary.n_rows_described <= 100_000
    assert summary.variables[0].typical[2] == np.median(X[-12:, int(summary.variables[0].name[1])])
    assert summary.outliers[0].name == "row 123452"
    page = render_html(summary)
    assert len(page.encode()) < 10e6
    assert page.count("row 123452") > 1
    assert "The oddest 50 are listed, and 19,950 more are left out" in page


def test_a_result_a_sparse_matrix_and_a_dask_frame_give_the_same_summary(blobs, recipe):
    X = blobs[0].assign(site=np.take(["x", "y", "z"], blobs[1]), id=[f"r{i}" for i in range(300)])
    X.loc[200, "c"] = 40
    expected = quick(recipe, X)
    assert (expected.categories[0].name, expected.outliers[0].name) == ("site", "r200")
    assert quick(recipe.result_, X) == expected
    assert quick(recipe, dd.from_pandas(X, npartitions=4)).to_dict() == expected.to_dict()
    values = blobs[0].to_numpy()
    model = TandemClustering(3, random_state=0).fit(values)
    assert quick(model, sparse.csr_array(values)).to_dict() == quick(model, values).to_dict()


def test_a_pipeline_is_described_in_the_tables_own_units(blobs):
    X, classes = blobs
    pipeline = make_pipeline(StandardScaler(), TandemClustering(3, random_state=0))
    summary = summarize(pipeline.fit(X[["a", "b"]]), X[["a", "b"]])
    groups = summary.profiles.set_index("variable").loc["a", "Group 0":"Group 2"]
    assert groups.tolist() == pytest.approx(X["a"].groupby(classes).median().tolist())
    with pytest.raises(InputError, match="not this KMeans"):
        summarize(make_pipeline(StandardScaler(), KMeans(2)).fit(X), X)


def test_a_column_of_many_values_within_groups_follows_them_wholly(blobs, recipe):
    X, classes = blobs
    towns = [f"town {group}-{row % 16}" for row, group in enumerate(classes)]
    assert quick(recipe, X.assign(town=towns)).categories[0].association == pytest.approx(1)


def test_other_columns_are_given_as_rates_beside_the_overall_one(blobs, recipe):
    X, classes = blobs
    churn = np.where(np.arange(300) % 10 < np.take([1, 4, 2], classes), "yes", "no")
    spend = pd.Series(np.arange(300.0) ** 2)
    summary = quick(recipe, X, categories=pd.DataFrame({"churn": churn, "spend": spend}))
    lines = summary.profiles.set_index(["variable", "level"]).iloc[:, 1:]
    assert lines.loc["churn", "yes"].tolist() == pytest.approx([0.1, 0.4, 0.2, 0.21])
    assert lines.loc["spend", ""].tolist() == [*spend.groupby(classes).median(), spend.median()]
    cells = re.search(r"churn: yes</td>(.*?)</tr>", render_html(summary))[1]
    assert re.findall(r">(\d+%)<", cells) == ["21%", "10%", "40%", "20%"]


def test_names_that_repeat_get_their_rows_number(blobs, recipe):
    X = blobs[0].copy()
    X.loc[14, "c"] = 30
    assert (
        quick(recipe, X, row_names=np.resize([2007, 2008], 300)).outliers[0].name == "row 15 (2007)"
    )


def test_an_odd_combination_names_its_cells():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(400, 4)), columns=["noise", "height", "other", "weight"])
    X["weight"] = X["height"] + 0.05 * X["weight"]
    model = TandemClustering(1).fit(X)
    X.loc[0] = 2.5, 1.5, 0, -1.5
    (reason,) = (odd.reason for odd in quick(model, X).outliers if odd.row == 0)
    assert set(re.findall(r"(\w+) is (\S+), where", reason)) == {
        ("height", "1.5"),
        ("weight", "-1.5"),
    }


def test_a_page_without_rows_holds_none_and_no_page_holds_an_ignored_column(blobs):
    X = blobs[0].round(4).assign(who=[f"person-{row}" for row in range(300)])
    X["secret"] = np.take(["hush-a", "hush-b", "hush-c"], blobs[1])
    X.loc[0, ["a", "c"]] = 987.654, 765.432
    model = TandemClustering(4, column_types={"secret": "ignore"}, random_state=0).fit(X)
    summary = quick(model, X)
    assert summary.groups[3].size == 1
    whole, bare = (
        render_html(summary, rows=rows).replace(get_plotlyjs(), "") for rows in (True, False)
    )
    for private in ("person-0", "person-77", "987.6", str(X.loc[77, "d"])):
        assert private in whole
        assert private not in bare
    assert not re.search(r"\b988\b", bare)
    assert "hush-" not in whole + bare
    assert "holds all the rows" in whole.partition("</header>")[0]


@pytest.mark.parametrize("route", ["table", "ignored in a pipeline", "dropped in a pipeline"])
def test_an_ignored_column_stays_out_of_the_page_by_every_route(blobs, route):
    X = blobs[0].assign(who=[f"hush-{row}" for row in range(300)], pay=765432.5 + blobs[1])
    model = TandemClustering(3, column_types={"who": "ignore", "pay": "ignore"}, random_state=0)
    if route == "ignored in a pipeline":
        model = make_pipeline(FunctionTransformer(), model)
    elif route == "dropped in a pipeline":
        kept = make_column_transformer((StandardScaler(), ["a", "b"]), ("passthrough", slice(2, 4)))
        model = make_pipeline(kept, model.set_params(column_types=None))
    summary = quick(model.fit(X), read_table(X) if route == "table" else X)
    assert {"a", "c"} <= set(summary.profiles["variable"])
    assert not re.search("hush-|765,?43", render_html(summary).replace(get_plotlyjs(), ""))


def test_an_adjusted_table_opens_on_its_coordinates(blobs):
    X = blobs[0][["a", "b"]].assign(site=np.tile(["x", "y"], 150))
    for adjust, start in {None: "column", "site": "axis"}.items():
        model = TandemClustering(3, "pca", adjust=adjust, random_state=0).fit(X)
        assert re.search(rf'"start": ?\["{start}:', render_html(quick(model, X)))


def test_a_notebook_gets_escaped_tables_and_a_short_repr(hostile_summary, found):
    view = hostile_summary._repr_html_()
    assert view.count("<table") == 2
    assert "<script>" not in view
    assert len(repr(hostile_summary)) < 1000
    model_view = found._repr_mimebundle_()["text/html"]
    assert found.result_.decision.headline in model_view
    assert "50.0%" in model_view
    assert "AutoTandem" in AutoTandem()._repr_html_()


def test_the_default_report_needs_none_of_the_slow_imports(blobs, found):
    script = (
        "import pickle, sys; from tandemclust.report import render_html, summarize;"
        "render_html(summarize(*pickle.load(sys.stdin.buffer))); print(*sys.modules)"
    )
    given = pickle.dumps((found.result_, blobs[0]))
    run = subprocess.run(
        [sys.executable, "-c", script], input=given, capture_output=True, timeout=120, check=True
    )
    assert not {b"sklearn", b"scipy.stats", b"plotly.graph_objs._figure"} & set(run.stdout.split())


def test_a_wide_tables_page_has_the_summarys_own_words_and_its_markers():
    labels = np.repeat([0, 1, 2], [30, 29, 1])
    X = np.random.default_rng(0).normal(size=(60, 400))
    X[:, 300:310] += 3 * (labels == 1)[:, None]
    X[-1, :200] += 30
    summary = quick(TandemClustering(3, random_state=0).fit(X), X, labels=labels)
    assert {variable.name for variable in summary.variables[:10]} == {
        f"x{j}" for j in range(300, 310)
    }
    page = render_html(summary)
    assert all(description in page for description in summary.descriptions)
    assert '"x305"' in re.search("<h2>Marker columns.*?</section>", page, re.DOTALL)[0]
    assert "Left out: 360 more variables." in page
