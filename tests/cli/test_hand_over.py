"""What `cluster` gives to pass on: segments, names, profiles, a workbook and a page."""

import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from tandemclust import load

QUICK = "-k 3 --method none --truth kind --no-report"


def test_a_table_without_groups_gets_segments(run):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 2)), columns=["a", "b"])
    table.to_csv("t.csv", index=False)
    assert "suggested segmentation" in run("cluster t.csv --no-report --out o")
    summary, labels = json.loads(Path("o/summary.json").read_text()), pd.read_csv("o/labels.csv")
    k = summary["suggested_k"]
    assert (summary["grade"], set(labels["cluster"])) == ("none", {0})
    assert labels["segment"].tolist() == load("o/model.json").predict(table, n_clusters=k).tolist()
    assert "no distinct groups" in run(
        f"predict o t.csv --names {','.join('uvwxyzpq'[:k])} --out p"
    )
    assert (
        pd.read_csv("p/labels.csv")["segment_name"].map("uvwxyzpq".index).equals(labels["segment"])
    )
    run(f"predict o t.csv -k {k} --out p")
    assert pd.read_csv("p/labels.csv")["cluster"].equals(labels["segment"])
    assert "no partition into 70 groups" in run("predict o t.csv -k 70", status=2)


def test_names_are_kept_in_the_model(run, sheet):
    names = ["Größte", "mid, or so", "=last"]
    assert "1 mid, or so" in run(
        f"""cluster t.csv {QUICK} --names 'Größte, "mid, or so",=last' --out o"""
    )
    run("predict o t.csv --out p")
    expected = [[*names[:2], "'=last"][kind] for kind in sheet["kind"]]
    for folder in "op":
        assert pd.read_csv(f"{folder}/labels.csv")["cluster_name"].tolist() == expected
    assert "--names gives 2" in run("predict o t.csv --names a,b", status=2)
    assert "--names gives 2" in run("cluster t.csv --method none --names a,b", status=2)
    assert "a different name" in run("predict o t.csv --names a,b,a", status=2)
    assert not Path("t-clusters").exists()


def test_profiles_hold_each_groups_median(run, sheet):
    run(f"cluster t.csv {QUICK} --out o")
    profiles = pd.read_csv("o/profiles.csv", index_col="variable").loc[["a", "b", "c"]]
    medians = sheet.groupby("kind")[["a", "b", "c"]].median().T
    np.testing.assert_allclose(profiles.filter(like="Group"), medians, rtol=1e-5)


TEXTS = ["Müller", "x;=1+1", "=1+1", "{=A1}", "http://a.example", "<r>x</r>", "007", "1" * 18]


def test_labels_open_in_a_spreadsheet_as_typed(run, sheet):
    sheet.assign(id=np.arange(120) * 977 + 2**62, note=TEXTS * 15).to_csv("t.csv", index=False)
    run(f"cluster t.csv {QUICK} --out o")
    text = Path("o/labels.csv").read_text(encoding="utf-8")
    assert text.startswith("\ufeffid,")
    assert f"\n{2**62 + 977}," in text
    assert all(cell in text for cell in (",Müller,", ',"x;=1+1",', ",'=1+1,"))


def test_the_workbook_has_the_rows_as_given(run, sheet):
    sheet = sheet.assign(id=np.arange(120) * 977 + 2**62, note=TEXTS * 15, cluster="mine")
    sheet.assign(day=pd.Timestamp("2024-01-31")).to_parquet("t.parquet")
    run("cluster t.parquet -k 3 --truth kind --no-report --xlsx --out o")
    book = openpyxl.load_workbook("o/results.xlsx")
    assert book.sheetnames == ["Rows", "Profiles", "Ladder"]
    header, *rows = book["Rows"].values
    rows = pd.DataFrame(rows, columns=header)
    assert rows["id"].tolist() == sheet["id"].astype(str).tolist()
    assert rows["note"].tolist() == sheet["note"].tolist()
    assert rows["a"].equals(sheet["a"])
    assert rows["cluster"].equals(sheet["kind"])
    assert set(rows["day"]) == {pd.Timestamp("2024-01-31")}
    assert set(rows["cluster (input)"]) == {"mine"}
    assert not any(c.data_type == "f" or c.hyperlink for row in book["Rows"].rows for c in row)
    assert 3 in pd.read_excel("o/results.xlsx", "Ladder", engine="openpyxl")["k"].tolist()
    run(f"cluster t.csv {QUICK} --out o")
    assert not Path("o/results.xlsx").exists()


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_COLUMNS", "MAX_CHARACTERS"])
def test_a_table_past_excels_limits_is_refused_before_the_fit(run, sheet, monkeypatch, limit):
    monkeypatch.delattr("tandemclust.cli.recipes.MethodOptions.fit")
    monkeypatch.setattr(f"tandemclust.io.workbook_writing.{limit}", 2)
    assert "Excel's limit is 2" in run("cluster t.csv --xlsx", status=2)


def test_what_a_page_holds_of_the_rows(run, sheet):
    sheet.loc[0, "a"] = 500
    sheet.assign(id="person" + sheet["id"], ward=["secret1", "secret2"] * 60).to_csv(
        "t.csv", index=False
    )
    for option, has_rows in {"": True, "--no-row-data": False}.items():
        run(f"cluster t.csv -k 3 --method none --ignore ward,kind {option} --out o")
        page = Path("o/report.html").read_text(encoding="utf-8")
        assert ("person0" in page, "secret1" in page) == (has_rows, False)


def test_the_options_on_columns_reach_the_model(run, sheet):
    size = np.array(["s", "m", "l"])[sheet["kind"]]
    sheet.assign(size=size, site=["x", "y"] * 60, w=1.5).to_csv("t.csv", index=False)

    def columns(options):
        run(f"cluster t.csv {QUICK} --weights w {options} --out o")
        return {one.name: one for one in load("o/model.json").result_.model.schema.columns}

    assert list(columns("--no-categories")) == ["a", "b", "c"]
    assert list(columns("--categories")) == ["a", "b", "c", "size", "site"]
    typed = columns("--type size=s,m,l --type c=ignore --adjust site")
    assert list(typed) == ["a", "b", "size", "site"]
    assert (typed["size"].levels, typed["site"].nuisance) == (("s", "m", "l"), True)
    sheet.assign(size="xl", site="x").to_csv("new.csv", index=False)
    assert "a level that the model lacks: 'xl'" in run("predict o new.csv")
