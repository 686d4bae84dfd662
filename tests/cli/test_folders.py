import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster

from tandemclust.io.scheduler import count_threads, local_threads
from tandemclust.metrics import adjusted_rand_score

QUICK = "-k 3 --method pca --components 2 --truth kind --no-report"


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr("tandemclust.io.pieces.PIECE_BYTES", 500)
    monkeypatch.setattr("tandemclust.io.pieces.PIECE_CELLS", 200)
    monkeypatch.setattr("tandemclust.io.labels.SAMPLE_ROWS", 50)


def split(sheet, suffix):
    Path("parts").mkdir()
    getattr(sheet[:0], f"to_{suffix}")(f"parts/part1.{suffix}", index=False)
    for number, part in {2: sheet[:50], 10: sheet[50:]}.items():
        path = f"parts/part{number}.{suffix}"
        if suffix == "csv":
            part.to_csv(path, index=False, sep=";", decimal=",")
        else:
            part[part.columns[:: 1 if number == 2 else -1]].to_parquet(path, row_group_size=10)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_folder_gives_the_labels_of_one_file(run, sheet, suffix):
    sheet = sheet.assign(note='two\n"lines"', kind=np.roll(sheet["kind"], 1))
    sheet.loc[70, "a"] = np.nan
    sheet.to_csv("t.csv", index=False)
    split(sheet, suffix)
    run(f"cluster t.csv {QUICK} --out one")
    run(f"cluster parts {QUICK} --out many")
    run("predict many parts --out again")
    one, many, again = (pd.read_csv(f"{name}/labels.csv") for name in ("one", "many", "again"))
    pd.testing.assert_frame_equal(many, one, atol=1e-4)
    pd.testing.assert_frame_equal(again, many)
    summary = json.loads(Path("many/summary.json").read_text())
    assert [group["size"] for group in summary["groups"]] == [60, 40, 20]
    assert summary["n_rows_given"] == 50
    assert summary["ari"] == pytest.approx(adjusted_rand_score(one["kind"], one["cluster"]))


def test_chosen_columns_are_used_whatever_they_look_like(run, sheet):
    split(sheet, "parquet")
    run("cluster parts -k 2 --method none --columns a,id --no-report --out o")
    assert json.loads(Path("o/summary.json").read_text())["columns_used"] == ["a", "id"]


@pytest.mark.parametrize(("task_bytes", "threads"), [(10**6, 16), (5 * 10**8, 2), (10**10, 1)])
def test_large_pieces_get_fewer_threads(monkeypatch, task_bytes, threads):
    monkeypatch.setattr("joblib.cpu_count", lambda: 16)
    with local_threads(task_bytes):
        assert count_threads() == threads


def test_a_bad_cell_is_named_with_its_file(run, sheet):
    sheet = sheet.astype({"b": object})
    sheet.loc[110, "b"] = "oops"
    split(sheet, "csv")
    assert "part10.csv: Row 62, column b: 'oops'" in run(f"cluster parts {QUICK}", status=2)
    assert not Path("parts-clusters").exists()


def test_folders_that_cannot_be_used(run, sheet, monkeypatch):
    Path("empty").mkdir()
    assert "holds no .parquet" in run("cluster empty", status=2)
    split(sheet, "csv")
    assert "cannot go into the input folder" in run("cluster parts --out parts", status=2)
    sheet.drop(columns="c").to_csv("parts/part11.csv", index=False)
    assert "part11.csv: It lacks columns" in run(f"cluster parts {QUICK}", status=2)
    sheet.to_csv("parts/part12.csv.gz")
    assert "part12.csv.gz is compressed" in run("cluster parts", status=2)
    Path("parts/part12.csv.gz").unlink()
    sheet.to_parquet("parts/more.parquet")
    assert "both Parquet and CSV" in run("cluster parts", status=2)
    monkeypatch.setattr("tandemclust.io.scheduler.find_spec", lambda name: None)
    assert 'pip install ".[dask]"' in run("cluster parts", status=2)


def test_a_scheduler_does_the_work(run, sheet):
    split(sheet.drop(columns="id"), "parquet")
    with LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        processes=False,
        host="127.0.0.1",
        protocol="tcp://",
        dashboard_address="127.0.0.1:0",
    ) as cluster:
        run(f"cluster parts {QUICK} --scheduler {cluster.scheduler_address} --out o")
        assert cluster.scheduler.n_tasks > 0
    labels = pd.read_csv("o/labels.csv")
    assert labels["cluster"].equals(sheet["kind"])
    assert labels.loc[50, ["file", "row"]].tolist() == ["part10.parquet", 1]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_columns_that_start_empty_are_judged_where_they_begin(run, sheet, suffix):
    late = sheet.index >= 70
    sheet = sheet.assign(c=sheet["c"].where(late), note=np.where(late, "wet", None), never=np.nan)
    split(sheet, suffix)
    assert "Set aside (empty): never\n" in run(f"cluster parts {QUICK} --out o")
    assert json.loads(Path("o/summary.json").read_text())["columns_used"] == ["a", "b", "c"]
    run("predict o parts --out p")
    for folder in "op":
        assert pd.read_csv(f"{folder}/labels.csv")["note"].notna().tolist() == late.tolist()


def test_a_partitioned_table_keeps_the_column_in_its_folder_names(run, sheet):
    sheet["kind"] = sheet["kind"].map({0: "far north", 1: "a/b", 2: None})
    sheet.to_parquet("parts", partition_cols=["kind"])
    assert "(ARI): 1.000" in run(f"cluster parts {QUICK} --out o")
    labels = pd.read_csv("o/labels.csv").sort_values("id")
    assert labels["kind"].fillna("").tolist() == sheet["kind"].fillna("").tolist()


def test_tables_that_are_not_read_are_named(run, sheet):
    split(sheet, "csv")
    sheet.to_excel("parts/more.xlsx")
    assert "parts of the table: more.xlsx" in run(f"cluster parts {QUICK}")


def test_results_inside_the_input_folder_are_not_read_as_parts(run, sheet):
    split(sheet, "csv")
    run(f"cluster parts {QUICK} --out parts/fit")
    for _ in range(2):
        assert "Rows: 120." in run("predict parts/fit parts --out parts/new")
