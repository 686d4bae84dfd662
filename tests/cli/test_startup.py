"""Most of a command's time on a small table goes on imports."""

import subprocess
import sys

PROGRAM = """
import sys
from tandemclust.cli import main
main(sys.argv[1:], standalone_mode=False)
print(*sys.modules)
"""
SLOW = {
    "sklearn",
    "scipy.stats",
    "scipy.optimize",
    "plotly.graph_objects",
    "plotly.graph_objs",
    "dask",
}


def imported_by(line, folder):
    command = [sys.executable, "-c", PROGRAM, *line.split()]
    return set(
        subprocess.check_output(command, cwd=folder, timeout=120).decode().splitlines()[-1].split()
    )


def test_the_default_commands_import_only_what_they_need(sheet, tmp_path):
    assert not SLOW & imported_by("cluster example:iris", tmp_path)
    assert not SLOW & imported_by("cluster t.csv --truth kind --out o", tmp_path)
    assert not {*SLOW, "scipy", "plotly", "jinja2"} & imported_by("predict o t.csv", tmp_path)
