import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tandemclust import InputError
from tandemclust.io.output import Destination
from tandemclust.io.provenance import CHECKSUMS


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.name != CHECKSUMS}


def write(folder, files, **options):
    Destination(folder, files, **options).write(files)


def test_a_run_replaces_the_earlier_one_and_leaves_other_files(tmp_path):
    (tmp_path / "c").write_text("mine")
    write(tmp_path, {"a": "old", "b": "old"})
    write(tmp_path, {"a": "new"}, other_names=["b", "c"])
    assert contents(tmp_path) == {"a": "new", "c": "mine"}


@pytest.mark.parametrize("name", ["edited", "never written", "link"])
def test_other_work_under_a_needed_name_is_refused(tmp_path, name):
    write(tmp_path, {"edited": "old", "link": "old"})
    (tmp_path / "link").rename(tmp_path / "moved")
    (tmp_path / "link").symlink_to("moved")
    (tmp_path / "edited").write_text("odd")
    (tmp_path / "never written").write_text("old")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"{name} holds other work"):
        Destination(tmp_path, [name]).check()
    with pytest.raises(InputError, match=f"{name} holds other work"):
        write(tmp_path, {name: "new"})
    assert contents(tmp_path) == before


def test_an_input_is_neither_replaced_nor_removed(tmp_path):
    write(tmp_path, {"a": "data"})
    (tmp_path / "link").symlink_to(tmp_path / "a")
    with pytest.raises(InputError, match="overwrite the input"):
        write(tmp_path, {"a": "new"}, inputs=[tmp_path / "link"])
    write(tmp_path, {"b": "new"}, other_names=["a"], inputs=[tmp_path / "link"])
    assert (tmp_path / "a").read_text() == "data"


@pytest.mark.parametrize("failing_move", range(5))
def test_a_failure_among_the_moves_restores_the_earlier_run(tmp_path, monkeypatch, failing_move):
    write(tmp_path, {"a": "old", "b": "old"})
    moves, replace = iter(range(99)), Path.replace

    def unreliable(source, target):
        if next(moves) == failing_move:
            raise PermissionError("open in a spreadsheet")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", unreliable)
    with pytest.raises(PermissionError):
        write(tmp_path, {"a": "new", "b": "new"})
    assert contents(tmp_path) == {"a": "old", "b": "old"}
    write(tmp_path, {"a": "newer", "b": "newer"})


def test_a_failed_write_names_its_path_and_leaves_no_folder(tmp_path):
    with (
        pytest.raises(OSError, match="No space") as failure,
        Destination(tmp_path / "out", ["a"]).staged() as stage,
        stage.open("a"),
    ):
        raise OSError(28, "No space left on device")
    assert failure.value.filename == str(tmp_path / "out" / "a")
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_results_get_the_permissions_of_any_new_file(tmp_path):
    usual = os.umask(0o027)
    try:
        write(tmp_path / "out", {"a": "new"})
    finally:
        os.umask(usual)
    modes = [path.stat().st_mode & 0o777 for path in (tmp_path / "out", tmp_path / "out" / "a")]
    assert modes == [0o750, 0o640]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a lock on the folder")
def test_the_next_run_clears_what_a_killed_one_left(tmp_path):
    code = (
        "import os, pathlib; from tandemclust.io.output import Destination\n"
        "with Destination(pathlib.Path('out'), ['a'], numbered=True).staged() as stage:\n"
        "    stage.write('a', 'half'); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path, timeout=60).returncode == 9
    assert any((tmp_path / "out").iterdir())
    write(tmp_path / "out", {"a": "whole"}, numbered=True)
    assert contents(tmp_path / "out") == {"a": "whole"}


@pytest.mark.skipif(sys.platform == "win32", reason="needs a lock on the folder")
def test_runs_at_the_same_time_get_a_folder_each(tmp_path):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda text: write(tmp_path / "out", {"a": text}, numbered=True), "uvwxyz"))
    assert sorted(contents(folder)["a"] for folder in tmp_path.iterdir()) == list("uvwxyz")
