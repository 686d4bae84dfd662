"""The command, and the tables and figures that it writes."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from support import reference

from tandemclust import KMeansClustering
from tandemclust.cli import main
from tandemclust.datasets import make_storms
from tandemclust.study import run_study


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(main, ["study", *line.split()], catch_exceptions=False)


def test_the_summary_is_that_of_the_results(write_study, tmp_path):
    run_study(write_study(), tmp_path, jobs=1)
    results, summary = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("results", "summary"))
    row = summary.iloc[3]
    assert (row["n_features"], row["method"], row["n_components_mean"]) == (5, "Plain", 5)
    ari = results.query("n_features == 5 and method == 'Plain'")["ari"].to_numpy()
    expected = [ari.mean(), ari.std(ddof=1) / np.sqrt(3), np.median(ari), ari.min(), ari.max()]
    assert row["ari_mean":"ari_max"].tolist() == pytest.approx(expected)
    assert f"| 5 | {ari.mean():.4f} |" in (tmp_path / "summary.md").read_text()


def test_a_failure_is_recorded_and_counted(write_study, tmp_path):
    found = run_study(write_study(("[3, 5]", "[3, 150]")), tmp_path, jobs=1, replicates=2)
    assert found.summary["failed"].tolist() == [0, 0, 0, 0, 2, 2]
    failed = found.results[found.results["error"] != ""]
    assert failed["ari"].isna().all()
    assert failed["error"].str.contains("150").all()
    for name in ("summary.md", "report.html"):
        assert "(2 failed)" in (tmp_path / name).read_text(encoding="utf-8")


def test_a_fault_in_every_fit_still_gives_tables(write_study, tmp_path, monkeypatch):
    monkeypatch.setattr(KMeansClustering, "fit", lambda *given: 1 / 0)
    found = run_study(write_study(), tmp_path, jobs=1, methods=["Plain"])
    assert found.n_failed == 6
    assert "ZeroDivisionError: division by zero | 6 |" in (tmp_path / "summary.md").read_text()


def test_text_stays_text(write_study, tmp_path):
    name = "=1+1 <b onclick=x>|</script>"
    changes = [
        ("Plain", name),
        ("replicates = 3", f'title = "{name}"'),
        ("n_features = [3, 5]", f'case."{name}" = {{}}'),
    ]
    run_study(write_study(*changes), tmp_path, jobs=1, methods=[name])
    for table in ("results.csv", "summary.csv"):
        assert pd.read_csv(tmp_path / table).loc[0, ["case", "method"]].tolist() == [f"'{name}"] * 2
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;b onclick=x&gt;" in page
    assert "<b onclick" not in page
    assert r"\u003cb onclick" not in page
    assert r"\<b onclick=x\>\|" in (tmp_path / "summary.md").read_text()


def test_vehicle_reaches_the_reference_optima_and_draws_its_figures(command, tmp_path):
    run = command("vehicle --jobs 1 --where clusterer=kmeans,reduced-kmeans")
    assert run.exit_code == 0
    assert "5 of 5 fits done" in run.stderr
    results = pd.read_csv(tmp_path / "vehicle-study/results.csv").set_index("method")
    rows = reference("vehicle_table")["rows"]
    for ours, theirs in (("Original", "original"), ("PCA", "pca")):
        assert results.loc[ours, "ari"] == pytest.approx(rows[theirs]["kmeans"]["best"]["ari"])
    assert results.loc["Reduced k-means", "ari"] == pytest.approx(rows["rkm"]["ari"])
    assert results["n_components"].tolist() == [18, 3, 3, 3, 3]
    page = (tmp_path / "vehicle-study/report.html").read_text(encoding="utf-8")
    assert 'id="figure-5"' in page
    assert "cannot be drawn" not in page


def test_rainfall_takes_a_file_with_dates_and_gaps(command, tmp_path):
    rain = pd.DataFrame(make_storms(400, 8, random_state=0)[0]).add_prefix("station ")
    rain.iloc[::7, 2] = np.nan
    rain.set_index(pd.date_range("2001-01-01", periods=400, name="date")).to_csv("rain.csv")
    line = "rainfall --data rain.csv --replicates 1 --jobs 1 --where share=0.70 --method Pearson"
    assert "Lower heavy_above" in command(f"{line} --set heavy_above=5000").stderr
    assert command(f"{line} --set heavy_above=30").exit_code == 0
    (row,) = pd.read_csv(tmp_path / "rainfall-rain-study/results.csv").to_dict("records")
    assert row["n_rows"] == (rain.max(axis=1) > 30).sum()
    assert np.isnan(row["ari"])
    assert 0.5 < row["rand_resampled"] <= 1


def test_a_built_in_study_can_be_copied_and_run(command, tmp_path):
    assert command("tandem-ics --copy-to mine.toml").exit_code == 0
    choice = "--where weights=50/50 --where outlier_share=0 --method TCOV-COV"
    assert command(f"mine.toml --replicates 1 --jobs 1 {choice}").exit_code == 0
    assert pd.read_csv(tmp_path / "mine-study/results.csv")["ari"].iloc[0] == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("thessis", "Did you mean 'thesis'"),
        ("absent.toml", "Cannot read absent.toml"),
        ("vehicle --set truth", "KEY=VALUE"),
        ("vehicle --set trth=class", "Did you mean 'truth'"),
        ("vehicle --copy-to a.toml --jobs 2", "no other options"),
    ],
)
def test_bad_input_gets_status_2_and_writes_nothing(command, tmp_path, line, message):
    run = command(line)
    assert run.exit_code == 2
    assert message in run.stderr
    assert not any(tmp_path.iterdir())
