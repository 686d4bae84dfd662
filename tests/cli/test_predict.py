import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tandemclust import ICS, KMeansClustering, save
from tandemclust.cli.shift import shifted_columns
from tandemclust.model.result import Baseline
from tandemclust.schema.columns import Schema


@pytest.fixture
def fitted(run, sheet):
    run("cluster t.csv -k 3 --method none --truth kind --no-report --out o")
    return sheet


def test_columns_are_matched_by_name(run, fitted):
    fitted[["c", "id", "b", "a"]].rename(columns={"a": "A "}).assign(extra=1.5).to_csv(
        "new.csv", index=False
    )
    run("predict o/model.json new.csv")
    labels = pd.read_csv("new-predictions/labels.csv")
    pd.testing.assert_frame_equal(
        labels.drop(columns="extra"), pd.read_csv("o/labels.csv").drop(columns="kind")
    )


def test_a_missing_column_is_an_error(run, fitted):
    fitted.drop(columns="b").to_csv("new.csv", index=False)
    assert "the table lacks: b" in run("predict o new.csv", status=2)


def test_rows_in_another_unit_are_flagged(run, fitted):
    fitted.assign(a=fitted["a"] * 10).to_csv("new.csv", index=False)
    assert "Check that the columns are in the units" in run("predict o new.csv --out p")
    assert pd.read_csv("p/labels.csv")["outlier"].all()


@pytest.mark.parametrize("rows", ["62,50,50", "62,50,", "62,50,50\n62,,51"])
def test_a_row_or_two_can_be_assigned(run, fitted, rows):
    run("predict o - --out p", stdin=f"a,b,c\n{rows}\n")
    assert pd.read_csv("p/labels.csv")["cluster"].tolist() == [0] * len(rows.split())


def test_new_cells_are_read_as_in_the_fit(run, sheet):
    sheet.to_csv("t.csv", sep=";", decimal=",", index=False)
    run("cluster t.csv -k 3 --method none --truth kind --missing lost --no-report --out o")
    run("predict o - --out p", stdin="a;b;c\n50,125;62;lost\n")
    assert pd.read_csv("p/labels.csv").loc[0, ["cluster", "outlier"]].tolist() == [1, False]


def test_the_labels_of_a_fit_are_not_replaced(run, fitted):
    before = Path("o/labels.csv").read_bytes()
    assert "holds the labels of a fit" in run("predict o t.csv --out o", status=2)
    assert Path("o/labels.csv").read_bytes() == before


def test_models_saved_from_python(run, sheet):
    X = sheet[["a", "b", "c"]]
    save(KMeansClustering(3, random_state=0).fit(X.to_numpy()), "array.json")
    X.to_csv("plain.csv", index=False)
    run("predict array.json plain.csv --out p")
    assert pd.read_csv("p/labels.csv")["cluster"].equals(sheet["kind"])
    assert "fitted on 3 unnamed columns" in run("predict array.json t.csv", status=2)
    save(ICS().fit(X), "ics.json")
    assert "has no groups" in run("predict ics.json t.csv", status=2)
    assert "not a model file" in run("predict t.csv t.csv", status=2)


def test_a_column_with_no_values_is_named(run, fitted):
    fitted.assign(b=None).to_csv("new.csv", index=False)
    assert "No values in b;" in run("predict o new.csv")


def test_new_rows_are_compared_with_the_fitted_ones(run, fitted):
    assert "No column has clearly shifted" in run("predict o t.csv")
    new = fitted[fitted["kind"] < 2].assign(b=lambda rows: rows["b"] + 20)
    new.to_csv("new.csv", index=False)
    output = run("predict o new.csv")
    assert f"b: mean {new['b'].mean():.4g}, against {fitted['b'].mean():.4g} in the fit" in output
    assert "a: mean" not in output
    assert re.search(r"\n2 +0 +0.0% +16.7%", output)


@pytest.mark.parametrize("n_new", [3, 50, 2000])
def test_rows_from_the_same_population_rarely_count_as_shifted(n_new):
    rng = np.random.default_rng(0)
    schema = Schema.of_measurements(map(str, range(30)))

    def draw(n):
        return np.hstack(
            [rng.normal(size=(n, 10)), rng.exponential(size=(n, 10)), rng.random((n, 10)) < 0.2]
        )

    def shifts():
        X = draw(300)
        baseline = Baseline(300, np.ones(1), 0.0, X.mean(axis=0), X.std(axis=0), np.zeros(30), {})
        return shifted_columns(schema, baseline, draw(n_new))

    assert sum(bool(shifts()) for _ in range(30)) <= 1


def test_the_fitted_rows_have_not_shifted_however_they_were_weighted(run, sheet):
    sheet.assign(w=np.where(sheet["a"] > 56, 0.5, 20.5)).to_csv("t.csv", index=False)
    run("cluster t.csv -k 3 --method none --truth kind --weights w --no-report --out o")
    output = run("predict o t.csv")
    assert "No column has clearly shifted" in output
    shares = re.findall(r"([\d.]+)% +([\d.]+)%", output)
    assert len(shares) == 3
    assert all(now == before for now, before in shares)


@pytest.mark.parametrize("option", ["--adjust lab,age", "--adjust lab --adjust age"])
def test_several_columns_are_adjusted_for_in_the_fit_and_in_new_rows(run, sheet, option):
    rng = np.random.default_rng(0)
    lab, age = rng.choice(["x", "y"], len(sheet)), rng.uniform(20, 80, len(sheet))
    sheet.assign(lab=lab, age=age, a=sheet["a"] + 40 * (lab == "x"), b=sheet["b"] + age).to_csv(
        "t.csv", index=False
    )
    assert "(ARI): 1.000" in run(f"cluster t.csv -k 3 {option} --truth kind --no-report --out o")
    run("predict o t.csv --out p")
    assert pd.read_csv("p/labels.csv")["cluster"].equals(pd.read_csv("o/labels.csv")["cluster"])
