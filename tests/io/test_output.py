import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tandemclust import InputError
from tandemclust.io import csv_text, write_files
from tandemclust.io.output import refuse_overwriting, staged_files


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_a_run_replaces_the_earlier_one_and_leaves_other_files(tmp_path):
    write_files(tmp_path, {"a": "old", "b": "old", "mine": b"kept"})
    write_files(tmp_path, {"a": "new"}, replaces=["b"])
    assert contents(tmp_path) == {"a": "new", "mine": "kept"}


@pytest.mark.parametrize("failing_move", range(4))
def test_a_failure_among_the_moves_restores_the_earlier_run(tmp_path, monkeypatch, failing_move):
    write_files(tmp_path, {"a": "old", "b": "old"})
    moves, replace = iter(range(99)), Path.replace

    def unreliable(source, target):
        if next(moves) == failing_move:
            raise PermissionError("open in a spreadsheet")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", unreliable)
    with pytest.raises(PermissionError):
        write_files(tmp_path, {"a": "new", "b": "new"})
    assert contents(tmp_path) == {"a": "old", "b": "old"}


def test_a_failed_first_run_leaves_no_folder(tmp_path):
    with pytest.raises(FileNotFoundError), staged_files(tmp_path / "out") as stage:
        (stage / "absent").read_text()
    assert not list(tmp_path.iterdir())


def test_an_input_is_not_overwritten_under_another_name(tmp_path):
    write_files(tmp_path, {"a": "data"})
    (tmp_path / "link").symlink_to(tmp_path / "a")
    with pytest.raises(InputError, match="overwrite the input"):
        refuse_overwriting(tmp_path, ["a"], inputs=[tmp_path / "link"])
    assert (tmp_path / "a").read_text() == "data"


def test_formulas_stay_text_and_negative_numbers_stay_numbers():
    unchanged = ["-1.5", "-1,5", "007", "-", "<script>", "{{x}}", "100%s", 'a "b",\nc']
    formulas = ["=SUM(A1)", "+A1", "-A1", "@x", " =1", "\t1"]
    frame = pd.DataFrame({"=name": unchanged + formulas, "x": -2.5})
    header, *rows = csv.reader(io.StringIO(csv_text(frame)))
    assert header == ["'=name", "x"]
    assert rows == [[text, "-2.5"] for text in unchanged + ["'" + text for text in formulas]]


def test_values_survive_exactly():
    frame = pd.DataFrame(
        {"x": np.random.default_rng(0).normal(size=20_001), "n": 3, "flag": True, "text": "a"}
    )
    frame.loc[5, ["x", "text"]] = np.nan
    back = pd.read_csv(io.StringIO(csv_text(frame)))
    pd.testing.assert_frame_equal(back, frame)
    assert float(csv_text(frame[["x"]][:1], header=False)) == frame["x"][0]
