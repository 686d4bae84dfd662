import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from tandemclust import InputError, read_table
from tandemclust.schema.dataset import as_dataset

N = 400
RNG = np.random.default_rng(0)
OTHERS = pd.DataFrame(RNG.normal(50, 5, (N, 2)), columns=["u", "v"])
PRESSURE = RNG.normal(120, 15, N).round()
RATING = RNG.integers(1, 6, N)
DRAW = RNG.random(N)


def with_code(values, code, share=0.06):
    return OTHERS.assign(x=np.where(share > DRAW, code, values))


@pytest.mark.parametrize(
    ("values", "code"),
    [
        *((RATING, code) for code in (99, 9, 88, -1, -9, 999)),
        (RNG.integers(0, 2, N), 9),
        (RNG.integers(18, 80, N), 99),
        (RNG.integers(18, 80, N), -1),
        (RNG.lognormal(10, 1, N), -1),
        (RNG.lognormal(10, 0.5, N).round(), 9_999_999),
        (RNG.normal(0, 10, N), -99.9),
        (RNG.normal(0, 100, N), -9999),
        (PRESSURE, 0),
    ],
)
def test_a_code_is_missing_and_named_unless_it_is_declared_a_value(values, code):
    frame = with_code(values, code)
    dataset = as_dataset(frame)
    assert_array_equal(dataset.values, with_code(values, np.nan))
    assert any(note.startswith(f"{code} marks") for note in dataset.notes)
    assert_array_equal(read_table(frame).measurements, dataset.values)
    assert_array_equal(as_dataset(frame, column_types={"x": "measurement"}).values, frame)
    assert_array_equal(as_dataset(frame.to_numpy()).values, frame)


TRUE_VALUES = {
    "a block of zeros": OTHERS.mask(np.c_[DRAW, DRAW] < 0.1, 0),
    "zeros that go together": with_code(PRESSURE, 0).assign(y=lambda frame: frame["x"] ** 0.5),
    "zeros in a group of their own": with_code(PRESSURE, 0).assign(
        u=OTHERS["u"] + 30 * (DRAW < 0.06)
    ),
    "mostly zeros": with_code(PRESSURE, 0, 0.7),
    "zeros and no other column": with_code(PRESSURE, 0)[["x"]],
    "dry days": with_code(RNG.gamma(2, 9, N), 0),
    "a far group": with_code(RNG.normal(size=N), RNG.normal(99, 1, N).round()),
    "one outlier": with_code(RNG.normal(size=N), 999, np.sort(DRAW)[1]),
    "prices": OTHERS.assign(x=RNG.choice([9, 19, 49, 99], N)),
    "signs": OTHERS.assign(x=RNG.choice([-1, 1], N)),
    "a scale with holes": OTHERS.assign(x=RNG.choice([0, 1, 3, 9], N)),
}


@pytest.mark.parametrize("name", TRUE_VALUES)
def test_true_values_are_no_codes(name):
    assert_array_equal(as_dataset(TRUE_VALUES[name]).values, TRUE_VALUES[name])


def test_ambiguous_zeros_stop_the_fit_and_both_options_work():
    frame = with_code(PRESSURE, 0, 0.33).assign(flag=RATING % 2)
    with pytest.raises(InputError, match=r'--missing "x=0".*--type "x=measurement"'):
        as_dataset(frame)
    assert_array_equal(read_table(frame, column_types={"x": "measurement"}).measurements, frame)
    expected = frame.assign(x=frame["x"].replace(0, np.nan))
    assert_array_equal(read_table(frame, missing="x=0").measurements, expected)


def test_the_items_of_a_survey_share_their_codes():
    schema = as_dataset(with_code(RATING, 99).assign(y=RATING[::-1])).schema
    new = pd.DataFrame({"u": [99], "v": [50], "x": [99], "y": [99]})
    assert_array_equal(schema.rows(new), [[99, 50, np.nan, np.nan]])


@pytest.mark.parametrize("n_rows", [30, 300])
def test_ordinary_whole_numbers_are_used_as_they_are(n_rows):
    rng = np.random.default_rng(n_rows)
    for size in np.geomspace(2, 1e9, 60):
        columns = {
            "bell": rng.normal(size, size / 8, n_rows),
            "skewed": rng.lognormal(np.log(size), 0.5, n_rows),
            "counted": rng.poisson(size, n_rows),
            "two bells": rng.normal(size * rng.choice([1, 3], n_rows), size / 10),
        }
        frame = pd.DataFrame(columns).round()
        assert_array_equal(as_dataset(frame).values, frame)
