from pathlib import Path
from zipfile import ZipFile

import pandas as pd
import pytest

from tandemclust import InputError
from tandemclust.study import run_study

QUIET = {"jobs": 1, "progress": False}


@pytest.fixture
def folder(tmp_path):
    """Two of four replicates, from release 0.2.0, with the results that it gave for all four."""
    with ZipFile(Path(__file__).with_name("half-finished-0.2.0.zip")) as files:
        files.extractall(tmp_path)
    return tmp_path


def test_a_study_of_release_0_2_0_resumes_to_the_same_results(folder):
    journal = (folder / "journal.jsonl").read_bytes()
    found = run_study(folder / "s.toml", folder, **QUIET).results
    expected = pd.read_csv(folder / "finished-results.csv")
    compared = ["method", "clusterer", "replicate", "ari", "silhouette", "n_clusters", "data_seed"]
    pd.testing.assert_frame_equal(found[compared], expected[compared], check_dtype=False)
    assert (folder / "journal.jsonl").read_bytes().startswith(journal)
    assert (folder / "journal.jsonl").read_bytes().count(b"\n") == 4


@pytest.mark.parametrize("name", ["summary.md", "report.html"])
def test_a_users_file_in_the_folder_stops_the_run_before_any_fit(folder, name):
    (folder / name).write_text("My own notes")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(InputError, match=name):
        run_study(folder / "s.toml", folder, **QUIET)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
