import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from tandemclust.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command line in an empty folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0, stdin=None):
        result = CliRunner().invoke(main, shlex.split(line), input=stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run


@pytest.fixture
def sheet(tmp_path):
    """Three groups of 60, 40 and 20 rows, also saved as t.csv."""
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.repeat([0, 1, 2], [60, 40, 20]))
    X = rng.normal(size=(120, 3)) + 12 * np.eye(3)[groups] + 50
    frame = pd.DataFrame(X.round(3), columns=["a", "b", "c"])
    frame.insert(0, "id", [f"{row:03}" for row in range(120)])
    frame["kind"] = groups
    frame.to_csv(tmp_path / "t.csv", index=False)
    return frame
