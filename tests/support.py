"""Reference values and the tables that they were computed on."""

import json
from functools import cache
from pathlib import Path

from sklearn.datasets import load_iris

from tandemclust.datasets import load_table

REFERENCE_TABLES = ("iris", "vehicle")


@cache
def reference(name):
    """The values from R in `reference/<name>.json`."""
    return json.loads((Path(__file__).parent / "reference" / f"{name}.json").read_text())


def labelled_table(name):
    """The measurements as a float array, and the classes numbered in alphabetical order."""
    if name == "iris":
        return load_iris(return_X_y=True)
    table = load_table(name)
    classes = table.pop("class").factorize(sort=True)[0]
    return table.to_numpy(dtype=float), classes
