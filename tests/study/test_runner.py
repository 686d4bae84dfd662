"""The same results however a study is run, stopped and extended."""

import json
import subprocess
import sys
import time

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from threadpoolctl import threadpool_info, threadpool_limits

from tandemclust import FitError, InputError
from tandemclust.study import run_study
from tandemclust.study.fitting import Fitter
from tandemclust.study.folder import read_journal


def saved(folder):
    """results.csv as it is written, but for the times."""
    return pd.read_csv(folder / "results.csv", dtype=str).drop(
        columns=["seconds", "reducer_seconds"]
    )


@pytest.fixture(scope="module")
def one_worker(tmp_path_factory, small_study):
    folder = tmp_path_factory.mktemp("one-worker")
    (folder / "study.toml").write_text(small_study)
    run_study(folder / "study.toml", folder, jobs=1)
    results = saved(folder)
    assert len(results) == 2 * 3 * 3
    assert results["error"].isna().all()
    assert results["silhouette"].nunique() >= 12
    return results


def test_two_workers_agree_with_one(one_worker, write_study, tmp_path):
    run_study(write_study(), tmp_path, jobs=2)
    assert_frame_equal(saved(tmp_path), one_worker)


@pytest.fixture
def cluster():
    with pytest.importorskip("distributed").LocalCluster(
        n_workers=2,
        threads_per_worker=2,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    ) as started:
        yield started


def test_a_dask_cluster_agrees_with_one_worker(cluster, one_worker, write_study, tmp_path):
    run_study(write_study(), tmp_path, scheduler=cluster.scheduler_address)
    assert sum(worker.state.executed_count for worker in cluster.workers.values()) >= 6
    assert_frame_equal(saved(tmp_path), one_worker)


def test_a_task_that_kills_dask_workers_is_explained(cluster, write_study, tmp_path, monkeypatch):
    def give_up(task):
        from distributed import KilledWorker

        raise KilledWorker("run_task", None, 3)

    monkeypatch.setattr("tandemclust.study.runner.run_task", give_up)
    with pytest.raises(FitError, match="A worker process died"):
        run_study(write_study(), tmp_path, scheduler=cluster.scheduler_address)


def test_a_killed_run_resumes_to_the_same_results(write_study, tmp_path):
    spec, killed, whole = write_study(), tmp_path / "killed", tmp_path / "whole"
    command = [sys.executable, "-c", "from tandemclust.cli import main; main()", "study", spec]
    options = ["--replicates", "1000", "--jobs", "1", "--out", killed]
    with subprocess.Popen(command + options) as process:
        try:
            while len(read_journal(killed)) < 9:
                assert process.poll() is None
                time.sleep(0.02)
        finally:
            process.kill()
    before = read_journal(killed)
    assert not (killed / "results.csv").exists()

    replicates = 2 * max(record["replicate"] for record in before.values())
    run_study(spec, killed, replicates=replicates, jobs=1)
    run_study(spec, whole, replicates=replicates, jobs=1)
    assert_frame_equal(saved(killed), saved(whole))
    # The times are the same too, so the saved fits were not made again.
    assert before.items() <= read_journal(killed).items()


@pytest.mark.parametrize("lost_bytes", [1, 200])
def test_a_torn_last_record_is_made_again(one_worker, write_study, tmp_path, lost_bytes):
    run_study(write_study(), tmp_path, replicates=2, jobs=1)
    journal = tmp_path / "journal.jsonl"
    journal.write_bytes(journal.read_bytes()[:-lost_bytes])
    assert len(read_journal(tmp_path)) == 9
    run_study(write_study(), tmp_path, jobs=1)
    assert_frame_equal(saved(tmp_path), one_worker)


def test_runs_of_some_methods_cells_and_replicates_add_up(one_worker, write_study, tmp_path):
    spec = write_study()
    some = {"n_features": 5, "clusterer": "em(covariance=EEE, n_init=1)"}
    assert len(run_study(spec, tmp_path, jobs=1, methods=["ICS"], where=some).results) == 3
    assert len(run_study(spec, tmp_path, jobs=1, skip=["ICS"], replicates=2).results) == 7
    run_study(spec, tmp_path, jobs=1)
    assert_frame_equal(saved(tmp_path), one_worker)
    run_study(spec, tmp_path, jobs=1, replicates=1)
    assert_frame_equal(saved(tmp_path), one_worker)


def test_a_cap_holds_where_it_says_and_can_be_lifted(one_worker, write_study, tmp_path):
    cap = """name = "Plain"
        [[methods.exceptions]]
        where = { n_features = 5 }
        max_replicates = 1"""
    capped = run_study(write_study(('name = "Plain"', cap)), tmp_path, jobs=1)
    assert capped.summary["replicates"].tolist() == [3, 3, 3, 1, 3, 3]
    run_study(write_study(), tmp_path, jobs=1)
    assert_frame_equal(saved(tmp_path), one_worker)


@pytest.mark.parametrize(
    ("change", "part"),
    [
        (("replicates = 3", "seed = 1"), "seed"),
        (("n_samples = 120", "n_samples = 121"), "data"),
        (("alpha=0.75", "alpha=0.5"), "methods"),
        (("[3, 5]", "[5, 3]"), "grid"),
        ((', "silhouette"', ""), "indices"),
    ],
)
def test_a_changed_specification_is_refused(write_study, tmp_path, change, part):
    out = tmp_path / "out"
    run_study(write_study(), out, jobs=1, replicates=1, methods=["Plain"])
    before = {path: path.read_bytes() for path in out.iterdir()}
    with pytest.raises(InputError, match=f"difference in: {part}"):
        run_study(write_study(change), out, jobs=1)
    assert {path: path.read_bytes() for path in out.iterdir()} == before


def test_other_work_in_the_folder_is_left_alone(write_study, tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(InputError, match="from other work"):
        run_study(write_study(), tmp_path, jobs=1)
    assert (tmp_path / "results.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("manifest", "message"), [(json.dumps({"format": 2}), "has format 2"), ("[", "damaged")]
)
def test_an_unreadable_folder_is_refused(write_study, tmp_path, manifest, message):
    (tmp_path / "study.json").write_text(manifest)
    with pytest.raises(InputError, match=message):
        run_study(write_study(), tmp_path, jobs=1)


def test_fits_have_one_thread_and_the_caller_keeps_its_own(write_study, tmp_path, monkeypatch):
    def threads():
        return {pool["num_threads"] for pool in threadpool_info()}

    seen, fit = [], Fitter.fit
    monkeypatch.setattr(Fitter, "fit", lambda *given: seen.append(threads()) or fit(*given))
    with threadpool_limits(2):
        before = threads()
        run_study(write_study(), tmp_path, jobs=1, replicates=1, methods=["Plain"])
        assert threads() == before
    assert seen == [{1}, {1}]
