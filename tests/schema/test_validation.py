import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from tandemclust import InputError
from tandemclust.io import read_table
from tandemclust.schema.validation import answer_rows, check_rows, fit_dataset

VALUES = np.random.default_rng(0).normal(size=(40, 2))
FRAME = pd.DataFrame(
    {
        "n": range(40),
        "a": VALUES[:, 0],
        "day": pd.date_range("2024-01-01", periods=40),
        "site": ["x", "y"] * 20,
        "b": VALUES[:, 1],
    }
)
KINDS = {
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "dask": lambda frame: dd.from_pandas(frame, npartitions=4),
}


class Model(BaseEstimator):
    def fit(self, X, **options):
        return np.asarray(check_rows(self, X, reset=True, **options))

    def predict(self, X):
        return np.asarray(answer_rows(self, np.copy, X))


class WholeTableModel(BaseEstimator):
    def fit(self, X, **options):
        dataset = fit_dataset(self, X, **options)
        self.schema_ = dataset.schema
        return np.asarray(dataset.values)

    def predict(self, X):
        return np.asarray(answer_rows(self, np.copy, X, self.schema_))


@pytest.mark.parametrize("kind", KINDS)
def test_measurements_are_found_and_later_matched_by_name(kind):
    model, convert = WholeTableModel(), KINDS[kind]
    np.testing.assert_array_equal(model.fit(convert(FRAME)), VALUES)
    assert model.set_aside_ == {"n": "row numbers", "day": "dates or times", "site": "text"}
    np.testing.assert_array_equal(model.predict(convert(FRAME[["b", "site", "a"]])), VALUES)
    with pytest.raises(InputError, match="lacks: b"):
        model.predict(convert(FRAME[["a"]]))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("cell", "message"), [("oops", "not a number"), ("inf", "infinite")])
def test_a_bad_cell_is_named(kind, cell, message):
    frame = FRAME.astype({"b": str})
    frame.loc[33, "b"] = cell
    with pytest.raises(InputError, match=f"Row 33, column b: '{cell}' is {message}"):
        WholeTableModel().fit(KINDS[kind](frame))


@pytest.mark.parametrize("convert", [np.array, lambda X: da.from_array(X, chunks=(7, 1))])
def test_gaps_in_arrays_are_refused_unless_allowed(convert):
    X = VALUES.copy()
    X[20, 1] = np.nan
    with pytest.raises(InputError, match=r"row 20 \(from 0\), column x1, is missing"):
        Model().fit(convert(X))
    np.testing.assert_array_equal(Model().fit(convert(X), allow_nan=True), X)


def test_text_in_an_array_is_named():
    with pytest.raises(InputError, match="Row 1, column x0: 'a'"):
        Model().fit(np.array([[1, 2], ["a", 3]], dtype=object))


def test_numbered_columns_are_set_aside_again_in_new_rows():
    model, frame = WholeTableModel(), FRAME.set_axis(range(5), axis=1)
    model.fit(frame)
    np.testing.assert_array_equal(model.predict(frame[:3]), VALUES[:3])


def test_attrs_name_columns_that_are_measurements_after_all():
    frame = FRAME.copy()
    frame.attrs["measurements"] = ["n"]
    assert WholeTableModel().fit(frame).shape == (40, 3)


def test_plain_arrays_get_the_same_checks_as_the_rest():
    model = Model()
    with pytest.raises(NotFittedError):
        model.predict(VALUES)
    model.fit(FRAME[["a", "b"]])
    model.fit(VALUES)
    assert not hasattr(model, "feature_names_in_")
    with pytest.raises(ValueError, match="expecting 2 features"):
        model.predict(VALUES[:, :1])


@pytest.mark.parametrize(
    ("X", "advice"),
    [
        ("table.csv", r"read_table\(path\)"),
        (read_table(pd.DataFrame(VALUES)), r"\.measurements"),
        (pl.LazyFrame(VALUES), r"collect\(\)"),
    ],
)
def test_what_only_leads_to_a_table_gets_the_missing_step(X, advice):
    with pytest.raises(InputError, match=advice):
        check_rows(BaseEstimator(), X, reset=True)


@pytest.mark.parametrize("kind", ["pandas", "dask"])
@pytest.mark.parametrize("model", [Model(), WholeTableModel()])
@pytest.mark.parametrize(
    "names", [[400, 500], [0, 1], [0.5, 2.0], [7, "a"], [pd.Timestamp(0), pd.Timestamp(10**18)]]
)
def test_names_of_any_type_are_matched_by_name(kind, model, names):
    frame = pd.DataFrame(VALUES, columns=names)
    model.fit(KINDS[kind](frame))
    np.testing.assert_array_equal(model.predict(KINDS[kind](frame.iloc[:, ::-1])), VALUES)


@pytest.mark.parametrize("convert", [lambda X: X, lambda X: da.from_array(X, 7, asarray=False)])
def test_masked_cells_are_missing(convert):
    masked = np.ma.masked_greater((100 * VALUES).astype(int), 100)
    expected = np.where(masked.mask, np.nan, masked.data)
    model = WholeTableModel()
    np.testing.assert_array_equal(model.fit(convert(masked)), expected)
    np.testing.assert_array_equal(model.predict(convert(masked)), expected)
    with pytest.raises(InputError, match="is missing"):
        Model().fit(convert(masked))


def test_polars_types_that_numpy_lacks_are_exact_or_set_aside():
    long = [2**60 + 7 * row for row in range(39)] + [None]
    frame = pl.DataFrame(VALUES, ["a", "b"], orient="row").with_columns(
        pl.Series("account", long),
        pl.Series("wide", [2**100 + 3 * row for row in range(40)], pl.Int128),
        pl.Series("n", [3, None, 40, 17] * 10, pl.Int128),
        pl.struct("a", "b").alias("pair"),
        pl.Series("vector", VALUES),
    )
    model = WholeTableModel()
    np.testing.assert_array_equal(model.fit(frame)[:4, 2], [3, np.nan, 40, 17])
    assert model.set_aside_ == {
        "account": "identifier",
        "wide": "identifier",
        "pair": "lists or records",
        "vector": "lists or records",
    }
    assert read_table(frame).carried["account"].dropna().tolist() == list(map(str, long[:-1]))
    with pytest.raises(InputError, match="column pair"):
        Model().fit(frame.select("a", "pair"))
