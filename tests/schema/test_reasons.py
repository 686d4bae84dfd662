import numpy as np
import pandas as pd
import pytest

from tandemclust.schema.reasons import columns_to_set_aside

N = 200
RNG = np.random.default_rng(0)
REPEATING = RNG.integers(1, 40, N)
DISTINCT = RNG.choice(100_000, N, replace=False)


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("x", np.arange(N), "row numbers"),
        ("x", np.sort(RNG.choice(2 * N, N, replace=False)), "row numbers"),
        ("x", RNG.permutation(N) + 1000, "identifier"),
        ("x", [f"{n:06}" for n in DISTINCT], "identifier"),
        ("x", [f"S-{n}" for n in DISTINCT], "identifier"),
        ("x", DISTINCT + 4 * 10**12, "identifier"),
        ("x", ["12A", "13B", "14A", "15A"], "identifier"),
        ("x", ["12A", "31A", "14A"], "identifier"),
        ("x", ["12V", "13W", "14V", "15X"], "identifier"),
        ("x", RNG.integers(0, 50_000, N) + RNG.choice([1_000_000, 5_000_000], N), "identifier"),
        ("x", RNG.choice([10115, 20095, 80331, 50667], N), "identifier"),
        ("x", RNG.choice([6, 12, 36, 48], N) * 1000 + RNG.integers(1, 120, N), "identifier"),
        ("x", RNG.integers(2 * 10**9, 10**10, N), "identifier"),
        ("CUSTID", RNG.integers(1000, 9000, N), "identifier"),
        ("PatientID", REPEATING, "identifier"),
        ("zip_code", REPEATING, "identifier"),
        ("Invoice no.", DISTINCT, "identifier"),
        ("x", pd.date_range("2024-01-01", periods=N), "dates or times"),
        ("x", ["31.01.2024", "01.02.2024"], "dates or times"),
        ("start date", REPEATING + 45_000, "dates or times"),
        ("seen", 45_000 + 7 * np.arange(N), "dates or times"),
        ("seen", [20240131, 20231201, 20240229, 20240131], "dates or times"),
        ("x", ["12 Main", "7 Main", "12 Main"], "text"),
        ("created_at", 1_700_000_000 + DISTINCT, "dates or times"),
        ("seen", 1_700_000_000 + 60 * np.arange(N), "dates or times"),
        ("Unnamed: 0", REPEATING, "row numbers"),
        ("Year", REPEATING + 1980, "dates or times"),
        ("class", REPEATING, "group labels"),
        ("x", pd.Categorical(REPEATING), "group labels"),
        ("x", ["a", "b", "a", "3"], "text"),
        ("x", [np.nan, np.nan], "empty"),
    ],
)
def test_columns_that_are_not_measurements(name, values, reason):
    assert columns_to_set_aside(pd.DataFrame({name: values})) == {name: reason}


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("income", DISTINCT),
        ("income", np.sort(DISTINCT)),
        ("age", np.sort(REPEATING)),
        ("paid", RNG.normal(30_000, 4000, N).round()),
        ("salary", RNG.integers(30_000, 90_000, N)),
        ("price", RNG.choice([12_999, 24_999, 34_500], N)),
        ("depth", [f"{n:03}" for n in REPEATING]),
        ("lipid", REPEATING),
        ("number of rooms", REPEATING),
        ("lines of code", DISTINCT),
        ("NO", REPEATING),
        ("uv index", REPEATING),
        ("time", DISTINCT),
        ("cpu_time", 1_200_000_000 + 997 * DISTINCT),
        ("market value", 10**11 + 10**6 * DISTINCT),
        ("revenue", 1_700_000_000 + 1000 * DISTINCT),
        ("sample", RNG.normal(size=N)),
        ("x", [1, 2, 3, 4]),
        ("x", ["922Hz", "87Hz", "1040Hz"]),
        ("x", ["12V", "230V", "5V"]),
        ("x", ["ND"] * 9 + ["0.4", "1.2", "0.7"]),
        ("x", ["1.5", "2", "oops"]),
        ("x", ["<0.1", "<0.1", "<0.1", "0.4"]),
    ],
)
def test_measurements_are_kept(name, values):
    assert columns_to_set_aside(pd.DataFrame({name: values})) == {}


@pytest.mark.parametrize("n_rows", [12, 30, 100, 1000])
def test_whole_number_measurements_of_any_spread_are_kept(n_rows):
    rng = np.random.default_rng(n_rows)
    for spread in np.geomspace(1, 1e6, 100):
        column = rng.normal(0, spread, n_rows).round()
        for values in (column, np.sort(column)):
            assert columns_to_set_aside(pd.DataFrame({"x": values})) == {}


def test_several_columns_of_ranks_are_measurements():
    assert columns_to_set_aside(pd.DataFrame(RNG.normal(size=(N, 3))).add_prefix("x").rank()) == {}


def test_a_name_settles_what_the_values_leave_open():
    rng = np.random.default_rng(1)
    even, recurring = rng.integers(10**5, 10**6, N), rng.choice(rng.integers(10**4, 10**5, 40), N)
    frame = pd.DataFrame(
        {"x": even, "sale_price": even, "PLZ": recurring, "county_fips": recurring}
    )
    assert list(columns_to_set_aside(frame)) == ["x", "PLZ", "county_fips"]
