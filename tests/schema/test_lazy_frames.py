"""Dask frames as they come out of read_parquet, merge and shuffle."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from tandemclust import (
    FAMD,
    CorrelationPCA,
    RowScaler,
    SpectralReducer,
    TandemClustering,
    TrimmedKMeans,
)
from tandemclust.io import read_table
from tandemclust.io.folder import open_folder
from tandemclust.metrics import adjusted_rand_score
from tandemclust.schema.dataset import as_dataset

pytestmark = pytest.mark.timeout(120)

N = 240
RNG = np.random.default_rng(0)
GROUPS = RNG.integers(0, 3, N)
FRAME = pd.DataFrame(
    {
        "name": [f"row {row}" for row in range(N)],
        "day": pd.date_range("2024-01-01", periods=N),
        "a": 12 * GROUPS + RNG.normal(size=N),
        "b": 12 * (GROUPS == 1) + RNG.normal(size=N),
        "site": RNG.choice(["north", "south"], N),
    }
)
REGIONS = pd.DataFrame({"site": ["north", "south"], "opened": pd.to_datetime(["2001", "2002"])})
STEPS = {
    "read": lambda frame: frame,
    "filter": lambda frame: frame[frame["a"] > 0],
    "shuffle": lambda frame: frame.shuffle("name"),
    "merge": lambda frame: frame.merge(dd.from_pandas(REGIONS, 2), on="site").set_index("name"),
}


def write_parts(frame, folder, n_parts=4, **options):
    for number, rows in enumerate(np.array_split(np.arange(len(frame)), n_parts)):
        frame.iloc[rows].to_parquet(folder / f"part{number}.parquet", **options)
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_parts(FRAME.set_axis(np.arange(N)), tmp_path_factory.mktemp("parts"))


def true_groups(index):
    return pd.Series(GROUPS, FRAME["name"] if index.name == "name" else None)[index]


@pytest.mark.parametrize("step", STEPS)
def test_answers_carry_the_index_of_the_frame(folder, step):
    frame = STEPS[step](dd.read_parquet(folder))
    model = TandemClustering(3, None, random_state=0).fit(frame)
    labels = model.labels_.compute()
    assert sorted(labels.index) == sorted(frame.compute().index)
    assert adjusted_rand_score(true_groups(labels.index), labels) == 1
    assert sorted(model.outliers_.compute().index) == sorted(labels.index)
    rows = frame.assign(label=model.predict(frame)).compute()
    assert rows["label"].tolist() == model.predict(rows).tolist()
    scores = model.transform(frame).compute()
    np.testing.assert_allclose(scores.loc[rows.index], model.transform(rows))


def test_the_parts_carry_the_index_too(folder):
    frame = dd.read_parquet(folder).shuffle("name")[["a", "b"]]
    labels = TrimmedKMeans(3, random_state=0).fit(frame).labels_.compute()
    assert adjusted_rand_score(true_groups(labels.index), labels) == 1
    pca = CorrelationPCA(n_components=2).fit(frame)
    scores = pca.transform(frame).compute().sort_index()
    np.testing.assert_allclose(scores, pca.transform(FRAME[["a", "b"]]))


def test_weights_stay_with_their_rows_through_a_shuffle(folder):
    frame = dd.read_parquet(folder).shuffle("name")
    dataset = as_dataset(frame, sample_weight=frame["a"].abs())
    weights = dataset.weights.compute(scheduler="synchronous")
    assert sorted(weights) == sorted(FRAME["a"].abs())
    np.testing.assert_array_equal(abs(dataset.values[:, 0]), weights)


def test_levels_limits_and_codes_come_from_all_the_parts(tmp_path):
    n = 2400
    late = np.arange(n) >= 2000
    frame = pd.DataFrame(
        {
            "colour": np.where(late, "blue", RNG.choice(["red", "green"], n)),
            "answer": pd.Series(RNG.choice(["Never", "Often", "Always"], n)).where(late),
            "lead": np.where(late & (RNG.random(n) < 0.5), "<0.1", RNG.random(n).round(2) + 1),
            "rating": np.where(late & (RNG.random(n) < 0.1), 99, RNG.integers(1, 6, n)),
        }
    )
    write_parts(frame, tmp_path, 2, index=False)
    expected = as_dataset(frame)
    assert expected.schema.names == list(frame)
    lazy = as_dataset(dd.read_parquet(tmp_path))
    for dataset in (lazy, open_folder(tmp_path).dataset(), read_table(frame).dataset):
        assert dataset.schema.to_dict() == expected.schema.to_dict()
        assert dataset.notes == expected.notes
        np.testing.assert_array_equal(dataset.values, expected.values)


def test_columns_that_only_later_files_have_are_named(tmp_path):
    FRAME.to_parquet(tmp_path / "1.parquet")
    FRAME.assign(depth=1.5).to_parquet(tmp_path / "2.parquet")
    (note,) = open_folder(tmp_path).first.notes
    assert (note.code, "depth" in note) == ("left-out-columns", True)


@pytest.mark.parametrize("reducer", [RowScaler("standardise"), SpectralReducer(), FAMD()], ids=repr)
def test_a_reducer_keeps_the_index_and_names_its_columns(reducer):
    frame = FRAME[["a", "b"]].assign(c=1.5 * GROUPS).set_axis(3 * FRAME.index + 7)
    scores = reducer.fit(frame).transform(dd.from_pandas(frame, 3)).compute()
    expected = pd.DataFrame(reducer.transform(frame), frame.index, reducer.get_feature_names_out())
    pd.testing.assert_frame_equal(scores, expected, check_column_type=False)


@pytest.mark.parametrize("model", [TandemClustering(3, "pca"), TrimmedKMeans(3)], ids=repr)
def test_a_model_of_a_lazy_frame_pickles(model):
    frame = FRAME[["a", "b"]]
    labels = model.fit(dd.from_pandas(frame, 3)).labels_.compute()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(frame), labels)
