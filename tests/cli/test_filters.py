import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tandemclust import InputError, read_table
from tandemclust.datasets import make_rain_gauges
from tandemclust.metrics import adjusted_rand_score

QUICK = "-k 2 --method none --truth kind --no-report"
PEOPLE = pd.DataFrame(
    {
        "id": ["007", "9007199254740992", "9007199254740993", "7"],
        "date": ["2023-12-31", "2024-01-31 10:00", None, "2024-02-01"],
        "town": ["Köln", "a=b", None, "Köln "],
        "PM<10": [1.5, -2.5, 3.5, np.nan],
        "y": [0.1, 0.2, 0.3, 0.4],
    }
)


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("y>0.2", [3, 4]),
        (" Y <= 2e-1 ", [1, 2]),
        ("PM<10<0", [2]),
        ("PM<10!=1.5", [2, 3, 4]),
        ("PM<10==-2.5", [2]),
        ("town='Köln'", [1, 4]),
        ("town=KÖLN", [1, 4]),
        ("y>=30%", [3, 4]),
        ("town=a=b", [2]),
        ("town!=", [1, 2, 4]),
        ("id=9007199254740993", [3]),
        ("date<=2024-01-31", [1, 2]),
        ("date=2024", [2, 4]),
        (["date>2023", "y<0.3"], [2]),
    ],
)
def test_comparisons(where, kept):
    table = read_table(PEOPLE, where=where)
    assert table.measurements.index.tolist() == kept
    assert sorted([*kept, *table.left_out.index]) == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("y", "needs a comparison"),
        ("yy>1", "no column named yy"),
        ("y>0 and y<1", "once for each comparison"),
        ("y>__import__('os').getpid()", "compares a column of numbers"),
        ("town>K", "Compare text with"),
        ("town=Bonn", 'No row is left. Rows left out for not meeting --where "town=Bonn": 4 of 4'),
    ],
)
def test_comparisons_that_are_refused(where, message):
    with pytest.raises(InputError, match=message):
        read_table(PEOPLE, where=where)


@pytest.mark.parametrize("layout", ["%d/%m/%Y", "%m/%d/%Y %H:%M", "%d.%m.%Y", "%Y/%m/%d"])
def test_dates_are_compared_however_they_are_written(layout):
    days = pd.Series(pd.to_datetime(["2023-12-31", "2024-01-02", None, "2024-02-01"]))
    people = PEOPLE.assign(date=days.dt.strftime(layout))
    for where, kept in {
        "date>=2024": [2, 4],
        "date=2024-01": [2],
        "date<2024-01-31": [1, 2],
    }.items():
        assert read_table(people, where=where).measurements.index.tolist() == kept


def test_dates_that_do_not_show_the_day_are_not_compared():
    people = PEOPLE.assign(date=["01/02/2024", "02/01/2024", "03/01/2024", "01/03/2024"])
    with pytest.raises(InputError, match="more than one way"):
        read_table(people, where="date!=2024-01")


def test_a_code_for_a_missing_cell_meets_no_limit(sheet):
    sheet.loc[:9, "a"] = -999
    assert len(read_table(sheet, where="a<100").measurements) == 110


def test_rows_left_out_keep_their_line_and_take_no_part(run, sheet):
    sheet = sheet.assign(id=range(1, 121), site=np.tile([1.5, 2.5], 60))
    sheet.to_csv("t.csv", index=False)
    chosen = (sheet["c"] < 56) & (sheet["site"] == 2.5)
    sheet[chosen].to_csv("chosen.csv", index=False)
    output = run(f"cluster t.csv {QUICK} --where 'c<56' --where site=2.5 --out all")
    run(f"cluster chosen.csv {QUICK} --ignore site --out chosen")
    assert 'not meeting --where "c<56": 20 of 120' in output
    labels = pd.read_csv("all/labels.csv")
    assert labels["id"].equals(sheet["id"])
    assert labels["cluster"].notna().equals(chosen)
    assert (
        labels[chosen].to_numpy().tolist() == pd.read_csv("chosen/labels.csv").to_numpy().tolist()
    )
    assert ",1.0,1," not in Path("all/labels.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_folder_is_filtered_as_a_file_is(run, sheet, suffix):
    sheet = sheet.sort_values("c", ascending=False).assign(w=np.tile([1.0, 2.0], 60))
    sheet.to_csv("t.csv", index=False)
    Path("parts").mkdir()
    for number, part in enumerate([sheet[:15], sheet[15:70], sheet[70:]]):
        getattr(part, f"to_{suffix}")(f"parts/{number}.{suffix}", index=False)
    options = f"{QUICK} --where 'c<56' --weights w"
    run(f"cluster t.csv {options} --out one")
    assert '"c<56": 20 of 120' in run(f"cluster parts {options} --xlsx --out many")
    run("predict many parts --where 'c<56' --out again")
    one, many, again = (pd.read_csv(f"{name}/labels.csv") for name in ("one", "many", "again"))
    pd.testing.assert_frame_equal(many, one, atol=1e-4)
    pd.testing.assert_frame_equal(again, many)
    assert pd.read_excel("many/results.xlsx", engine="openpyxl")["cluster"].equals(one["cluster"])
    assert "No row is left" in run(f"cluster parts {QUICK} --where 'c<0'", status=2)


@pytest.fixture
def gauges(tmp_path):
    rain, stations, patterns = make_rain_gauges(1200, 16, n_patterns=3, random_state=1)
    rain.to_csv(tmp_path / "rain.csv", index=False)
    stations[::-1].to_csv(tmp_path / "stations.csv", index=False, sep=";", decimal=",")
    return rain.set_index("date"), stations, patterns


def test_heavy_days_are_grouped_by_where_the_rain_fell(run, gauges):
    rain, _, patterns = gauges
    options = "--method pca --heavy-above 30 --heavy-share 0.125 --rows shares -k 3"
    run(f"cluster rain.csv {options} --locations stations.csv --out o")
    labels, heavy = pd.read_csv("o/labels.csv")["cluster"], (rain > 30).sum(axis=1) >= 2
    assert labels.notna().tolist() == heavy.tolist()
    assert adjusted_rand_score(patterns[heavy], labels.dropna()) > 0.8
    assert json.loads(Path("o/summary.json").read_text())["seasons"]
    run("predict o rain.csv --out p")
    assert Path("p/labels.csv").read_bytes() == Path("o/labels.csv").read_bytes()
    rain[~heavy][:1].to_csv("dry.csv")
    run("predict o dry.csv --out p")
    assert pd.read_csv("p/labels.csv")["cluster"].isna().tolist() == [True]


def test_days_are_chosen_before_transposing_and_stations_after(run, gauges):
    options = "--transpose --heavy-above 30 --where 'date<2003' --where name!=S02"
    run(f"cluster rain.csv {options} -k 3 --method pca --locations stations.csv --out o")
    rain, labels = gauges[0][:730], pd.read_csv("o/labels.csv", index_col="name")["cluster"]
    assert labels.isna().to_dict() == {name: name == "S02" for name in rain}
    used = json.loads(Path("o/summary.json").read_text())["columns_used"]
    assert used == rain.index[(rain > 30).any(axis=1)].astype(str).tolist()


def test_locations_are_checked_before_the_fit(run, gauges, monkeypatch):
    monkeypatch.delattr("tandemclust.cli.recipes.MethodOptions.fit")
    gauges[1].assign(station=gauges[1]["station"] + "x").to_csv("other.csv", index=False)
    assert "No name in the locations" in run("cluster rain.csv --locations other.csv", status=2)
    assert "lon and lat" in run("cluster rain.csv --locations rain.csv", status=2)
    assert "without --heavy-above" in run("cluster rain.csv --heavy-share 0.1", status=2)


def test_columns_and_weights_with_nothing_in_the_chosen_rows(sheet):
    sheet = sheet.assign(late=sheet["a"].where(sheet["kind"] > 0), w=sheet["kind"] * 1.5)
    table = read_table(sheet, where="kind<1", ignore=["w", "kind"])
    assert table.dataset.schema.names == ["a", "b", "c"]
    assert "late" in table.set_aside
    with pytest.raises(InputError, match="No row is left"):
        read_table(sheet, where="kind<1", weights="w")
