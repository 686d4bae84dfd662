import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tandemclust import load

QUICK = "-k 3 --method none --truth kind --no-report"


def files_in(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("[!.]*")}


def summary_in(folder):
    return json.loads(Path(folder, "summary.json").read_text())


def test_help_imports_no_heavy_library():
    code = (
        "import sys; from tandemclust.cli import main\n"
        "for name in [[], *([name] for name in main.commands)]:\n"
        "    main([*name, '--help'], standalone_mode=False)\n"
        "print({'sklearn', 'pandas', 'scipy', 'plotly'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", code], text=True, timeout=60)
    assert "--scatters" in output
    assert output.endswith("set()\n")


def test_the_default_run_finds_the_groups_and_writes_its_files(run, sheet):
    output = run("cluster t.csv --truth kind")
    assert set(files_in("t-clusters")) == {
        "labels.csv",
        "profiles.csv",
        "summary.json",
        "model.json",
        "report.html",
    }
    labels, summary = (
        pd.read_csv("t-clusters/labels.csv", dtype={"id": str}),
        summary_in("t-clusters"),
    )
    assert list(labels)[:5] == ["id", "kind", "cluster", "confidence", "outlier"]
    assert labels["id"].equals(sheet["id"])
    assert labels["cluster"].equals(sheet["kind"])
    assert (summary["n_clusters"], summary["columns_used"], summary["ari"]) == (3, list("abc"), 1)
    assert summary["command"] == "tandemclust cluster t.csv --truth kind"
    np.testing.assert_array_equal(load("t-clusters/model.json").predict(sheet), sheet["kind"])
    assert "Set aside (identifier): id" in output
    assert "Found 3 groups" in output
    assert summary["grade"] == "clear"
    assert summary["verdict"][0] in output
    assert summary["headline"] not in output


def test_known_groups_reach_only_the_rule_that_needs_them(run, sheet):
    line = "cluster t.csv -k 3 --no-report --select"
    assert "not a fair test" in run(f"{line} discriminatory --truth kind")
    assert summary_in("t-clusters")["ari"] == 1
    assert "fair" not in run(f"{line} median --truth kind")
    assert "needs --truth" in run(f"{line} discriminatory", status=2)
    sheet.assign(kind=sheet["kind"].mask(sheet.index == 4)).to_csv("t.csv", index=False)
    assert "Row 6, column kind, is empty" in run(f"{line} discriminatory --truth kind", status=2)


def test_a_messy_sheet_gives_one_line_for_each_data_row(run, sheet):
    sheet.loc[[3, 50], "a"] = np.nan
    sheet.loc[9, ["a", "b", "c"]] = np.nan
    messy = sheet.rename(columns={"kind": "cluster"}).to_csv(sep=";", decimal=",", index=False)
    run("cluster - -k 3 --method none --no-report", stdin="Title\n\n" + messy)
    labels = pd.read_csv("stdin-clusters/labels.csv")
    assert labels["cluster"].drop(9).equals(labels["cluster (input)"].drop(9))
    assert len(labels) == 120


def test_an_example_has_row_numbers_for_identifiers(run):
    run("cluster example:iris -k 3 --method pca --components 2 --truth class --no-report --out o")
    assert list(pd.read_csv("o/labels.csv")) == [
        "row",
        "class",
        "cluster",
        "confidence",
        "outlier",
        "PC1",
        "PC2",
    ]


def test_chosen_columns_are_used_whatever_they_look_like(run, sheet):
    run(f"cluster t.csv {QUICK} --columns a,id --out o")
    assert list(load("o/model.json").feature_names_in_) == ["a", "id"]


def test_transposing_clusters_the_columns_and_predicts_them(run, sheet):
    sheet.drop(columns="kind").set_index("id").T.rename_axis("name").to_csv("wide.csv")
    run("cluster wide.csv --transpose --header-row 1 -k 3 --method none --no-report --out o")
    run("predict o wide.csv --header-row 1 --out p")
    assert pd.read_csv("o/labels.csv")["cluster"].equals(sheet["kind"])
    assert files_in("p")["labels.csv"] == files_in("o")["labels.csv"]


def test_users_text_stays_text(run, sheet):
    names = {"a": "[bold]<script>", "b": "{{x}}\x1b[31m", "c": "=SUM(A1)"}
    sheet.rename(columns=names).assign(note="=1+1").to_csv("t.csv", index=False)
    output = run(f"cluster t.csv {QUICK} --out o")
    assert "[bold]<script>, {{x}}\\x1b[31m, =SUM(A1)" in output
    assert "high [bold]<script>" in output
    labels = pd.read_csv("o/labels.csv")
    assert set(labels["note"]) == {"'=1+1"}
    assert labels["'=SUM(A1)"].min() < 0


def test_without_out_an_earlier_result_is_never_replaced(run, sheet):
    run(f"cluster t.csv {QUICK}")
    run("cluster t.csv -k 2 --method none --no-report")
    assert [summary_in(f)["n_clusters"] for f in ("t-clusters", "t-clusters-2")] == [3, 2]


def test_two_runs_never_mix(run, sheet, monkeypatch):
    run("cluster t.csv -k 2 --method none --out o")
    run(f"cluster t.csv {QUICK} --out o")
    before = files_in("o")
    assert "report.html" not in before

    def disk_is_full(summary, rows):
        raise OSError(28, "No space left on device", "report.html")

    monkeypatch.setattr("tandemclust.cli.results.render_html", disk_is_full)
    assert "No space left" in run("cluster t.csv -k 2 --method none --out o", status=2)
    assert "overwrite the input" in run("cluster o/labels.csv --out o", status=2)
    assert files_in("o") == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.csv", "absent.csv: No such file"),
        ("example:absent", "No bundled table"),
        ("t.csv --truth knid", "Did you mean 'kind'"),
        (
            "t.csv -k 500 --method none",
            "500 groups were asked for, but the number of distinct rows is 120",
        ),
        ("t.csv --out t.csv", "is a file"),
        ("t.csv --method pac", "no method named 'pac'. Choose from: auto, none, ics"),
        ("t.csv --method kmeans", "give --clusterer kmeans"),
        ("t.csv --method auto --clusterer em", "--clusterer has no effect"),
        ("t.csv --method pca --scatters mcd,cov", "--scatters has no effect"),
        ("t.csv --method pca --effort 2", "--effort has no effect"),
        ("t.csv --method none --components 2", "--components has no effect"),
        ("t.csv -k 2 --max-clusters 4", "--max-clusters has no effect"),
        ("t.csv --components 2", "needs a --method"),
        ("t.csv --method ics --components 0.5", "must be a count"),
        ("t.csv --scatters mcd", "needs two scatters"),
        ("t.csv --scatters mcd(alpha=7),cov", "alpha"),
        ("t.csv --scheduler tcp://127.0.0.1:1", "needs a folder"),
    ],
)
def test_bad_input_gets_one_message(run, sheet, arguments, message):
    output = run(f"cluster {arguments}", status=2)
    assert message in output
    assert output.count("\n") == 1
    assert [path.name for path in Path().iterdir()] == ["t.csv"]


def test_slips_are_refused_before_the_fit(run, sheet, monkeypatch):
    monkeypatch.delattr("tandemclust.cli.recipes.MethodOptions.fit")
    assert "FILE is an empty text" in run("cluster ''", status=2)
    assert "t.csv is a file" in run("cluster t.csv --out t.csv/results", status=2)
    sheet.assign(kind=None).to_csv("t.csv", index=False)
    assert "kind, given to --truth, is empty" in run("compare t.csv -k 3 --truth kind", status=2)
    monkeypatch.setattr("os.access", lambda path, mode: False)
    assert "no permission to write in" in run("cluster t.csv", status=2)
