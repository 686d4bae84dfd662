"""Dask input gives the in-memory results: on threads, on worker processes, and if one dies."""

import os
import shlex
import signal
from itertools import pairwise
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
from click.testing import CliRunner
from dask.callbacks import Callback
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import tandemclust
from tandemclust import (
    ICS,
    AutoTandem,
    ClusterPursuit,
    CorrelationPCA,
    InputError,
    TandemClustering,
)
from tandemclust.cli import main
from tandemclust.datasets import make_hidden_clusters
from tandemclust.metrics import adjusted_rand_score

X, GROUPS = make_hidden_clusters(600, 5, shuffle=False, random_state=0)
EDGES = [0, 0, 1, 250, 250, 600, 600]
MODELS = {
    "ics": ICS(n_components=2),
    "pca": CorrelationPCA(n_components=3),
    "pursuit": ClusterPursuit(3, random_state=0),
    "tandem": TandemClustering(3, "ics", "em(covariance=EEE, n_init=2)", random_state=0),
    "auto": AutoTandem(3, random_state=0),
}
METHODS = ("transform", "predict", "predict_proba", "predict_outliers", "fill")


def as_frame(rows):
    return pd.DataFrame(rows).add_prefix("v")


def parts_of(table):
    return [table[start:stop] for start, stop in pairwise(EDGES)]


def ragged_array(rows):
    """Empty chunks, chunks of unknown length, and rows that are split across chunks."""
    padded = da.from_array(np.vstack([rows, rows[:7]]), chunks=((*np.diff(EDGES), 7), 3))
    return padded[da.arange(len(padded), chunks=padded.chunks[:1]) < len(rows)]


def ragged_frame(rows):
    frame = as_frame(rows)
    return dd.from_map(pd.DataFrame.copy, parts_of(frame), meta=frame[:0])


def with_gaps(rows):
    holed = np.where(np.random.default_rng(0).random(rows.shape) < 0.02, np.nan, rows)
    holed[[1, 300]] = np.nan
    return holed


def answers(model, table):
    found = {name: getattr(model, name)(table) for name in METHODS if hasattr(model, name)}
    stored = ("labels_", "outliers_")
    return found | {name: getattr(model, name) for name in stored if hasattr(model, name)}


def assert_same_as_in_memory(model, lazy, table):
    fitted, in_memory = clone(model).fit(lazy), clone(model).fit(table)
    started = []
    with Callback(start=started.append):
        found = answers(fitted, lazy)
    assert not started
    assert all(map(dask.is_dask_collection, found.values()))
    (found,) = dask.compute(found)
    for name, expected in answers(in_memory, table).items():
        assert_allclose(found[name], expected, rtol=1e-9, atol=1e-9, err_msg=name)
    assert getattr(fitted, "notes_", []) == getattr(in_memory, "notes_", [])
    return found


@pytest.mark.parametrize("name", MODELS)
def test_ragged_arrays_and_frames_give_the_in_memory_results(name):
    assert_same_as_in_memory(MODELS[name], ragged_array(X), X)
    assert_same_as_in_memory(MODELS[name], ragged_frame(X), as_frame(X))


@pytest.mark.parametrize("name", ["KMedoids", "TrimmedKMeans", "ReducedKMeans", "FactorialKMeans"])
def test_the_other_clusterers_take_ragged_arrays_too(name):
    assert_same_as_in_memory(getattr(tandemclust, name)(3, random_state=0), ragged_array(X), X)


@pytest.mark.parametrize("name", ["tandem", "auto"])
def test_missing_cells_are_filled_as_in_memory(name):
    holed = with_gaps(X)
    assert_same_as_in_memory(MODELS[name], ragged_array(holed), holed)
    assert_same_as_in_memory(MODELS[name], ragged_frame(holed), as_frame(holed))


@pytest.mark.parametrize("name", ["ics", "pca", "pursuit"])
def test_the_others_name_a_missing_cell(name):
    holed = X.copy()
    holed[400, 3] = np.nan
    with pytest.raises(InputError, match=r"row 400 .* column v3, is missing"):
        clone(MODELS[name]).fit(ragged_frame(holed))


@pytest.mark.parametrize("name", MODELS)
def test_a_table_with_no_rows_is_refused(name):
    frame = ragged_frame(X)
    with pytest.raises(InputError, match="At least 2 rows"):
        clone(MODELS[name]).fit(frame[frame["v0"] > np.inf])


@pytest.mark.parametrize("name", ["pursuit", "tandem", "auto"])
def test_a_sorted_table_longer_than_the_samples_keeps_its_small_group(name):
    rows, groups = make_hidden_clusters(
        110_000, 3, weights=(0.6, 0.395, 0.005), separation=12, shuffle=False, random_state=1
    )
    found = assert_same_as_in_memory(MODELS[name], da.from_array(rows, (30_000, 3)), rows)
    assert adjusted_rand_score(groups, found["labels_"]) > 0.99
    assert np.mean(found["labels_"][groups == 2] == 2) > 0.99


@pytest.mark.parametrize("name", ["pursuit", "tandem", "auto"])
def test_lazy_results_outlive_a_refit(name):
    lazy = da.from_array(X, (200, 5))
    model = clone(MODELS[name]).fit(lazy)
    pending = answers(model, lazy)
    (expected,) = dask.compute(pending)
    model.set_params(n_clusters=2).fit(-X[::2])
    for key, found in dask.compute(pending)[0].items():
        assert_array_equal(found, expected[key], err_msg=key)


def write_parts(folder):
    folder.mkdir()
    for number, part in enumerate(parts_of(as_frame(with_gaps(X)).assign(kind=GROUPS))):
        part.to_parquet(folder / f"part{number}.parquet", index=False)


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        # Even without a dashboard the scheduler opens an HTTP port, by default 8787.
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        host="127.0.0.1",
        dashboard_address=None,
    ) as started:
        yield started


@pytest.fixture
def client(cluster):
    with Client(cluster) as connected:
        connected.wait_for_workers(2, timeout=60)
        yield connected


class TestTwoWorkerProcesses:
    @pytest.mark.parametrize("name", MODELS)
    def test_results_equal_those_in_memory(self, client, cluster, name):
        assert len({os.getpid(), *client.run(os.getpid).values()}) == 3
        before = cluster.scheduler.n_tasks
        assert_same_as_in_memory(MODELS[name], ragged_frame(X), as_frame(X))
        assert cluster.scheduler.n_tasks > before

    def test_everything_listens_on_loopback(self, client):
        processes = map(psutil.Process, [os.getpid(), *client.run(os.getpid).values()])
        sockets = [socket for process in processes for socket in process.net_connections("tcp")]
        assert {socket.laddr.ip for socket in sockets if socket.status == "LISTEN"} == {"127.0.0.1"}

    def test_the_commands_use_the_scheduler(self, cluster, tmp_path, monkeypatch):
        def run(line):
            before = cluster.scheduler.n_tasks
            result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
            assert result.exit_code == 0, result.output
            assert (cluster.scheduler.n_tasks > before) == ("--scheduler" in line)
            return pd.read_csv(Path(line.split()[-1], "labels.csv"))

        monkeypatch.chdir(tmp_path)
        write_parts(tmp_path / "parts")
        fit = "cluster parts -k 3 --truth kind --no-report"
        remote = f"--scheduler {cluster.scheduler_address}"
        local = run(f"{fit} --out local")
        pd.testing.assert_frame_equal(run(f"{fit} {remote} --out remote"), local)
        assert run(f"predict remote parts {remote} --out again")["cluster"].equals(local["cluster"])

    def test_killing_a_worker_during_a_fit_changes_nothing(self, client, tmp_path):
        log, workers = tmp_path / "reads", set(client.run(os.getpid).values())

        def read(block, block_id=None):
            """The worker that reads the second chunk for the third time dies on the spot."""
            if block_id[0] == 1:
                with log.open("a") as file:
                    print(os.getpid(), file=file)
                if len(log.read_text().split()) == 3 and os.getpid() in workers:
                    os.kill(os.getpid(), signal.SIGKILL)
            return block

        lazy = da.from_array(X, (100, 5)).map_blocks(read, meta=X[:0])
        fitted = clone(MODELS["tandem"]).fit(lazy)
        assert int(log.read_text().split()[2]) in workers - set(client.run(os.getpid).values())
        expected = clone(MODELS["tandem"]).fit(X)
        assert_allclose(fitted.transform(X), expected.transform(X), rtol=1e-9, atol=1e-9)
        assert_array_equal(fitted.labels_.compute(), expected.labels_)
