"""The folders in written_by_0_2_0 are that release's, with the pages cut off at their script."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

STORED = Path(__file__).with_name("written_by_0_2_0")
COMMANDS = {
    "cluster": "cluster t.csv -k 3 --method none --out cluster",
    "predict": "predict cluster t.csv --out predict",
    "compare": "compare t.csv -k 2 --out compare",
    "study": "study s.toml --jobs 1 --replicates 2 --out study",
}
RESULTS = sorted(path.relative_to(STORED).as_posix() for path in STORED.glob("*/*"))


@pytest.fixture(autouse=True)
def stored(tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_folder_of_release_0_2_0_is_an_earlier_run(run, command):
    run(COMMANDS[command])
    assert Path(command, ".tandemclust.sha256").exists()


@pytest.mark.parametrize("name", RESULTS)
def test_a_users_file_in_such_a_folder_is_not(run, name):
    Path(name).write_text("id,cluster\nr0,1\n" if name.endswith("csv") else '{"mine": 1}\n')
    before = everything()
    assert Path(name).parent.name in run(COMMANDS[Path(name).parent.name], status=2)
    assert everything() == before


@pytest.mark.parametrize("change", [{"note": "ring her"}, {"cluster": 0}])
def test_nor_are_labels_that_were_edited(run, change):
    pd.read_csv("cluster/labels.csv").assign(**change).to_csv("cluster/labels.csv", index=False)
    assert "labels.csv holds other work" in run(COMMANDS["cluster"], status=2)


def test_a_page_that_the_run_does_not_need_is_removed_only_if_a_run_wrote_it(run):
    Path("report.html").write_text("mine")
    for out in ("cluster", "."):
        run(f"cluster t.csv -k 2 --method none --no-report --out {out}")
    assert not Path("cluster/report.html").exists()
    assert Path("report.html").read_text() == "mine"


def test_the_refusal_comes_before_the_table_is_read(run):
    Path("labels.csv").write_text("mine")
    assert "labels.csv holds other work" in run("cluster absent.csv --out .", status=2)
