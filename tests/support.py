"""Reference values and the tables that they were computed on."""

import json
from functools import cache
from pathlib import Path

from sklearn.datasets import load_iris
from sklearn.utils import estimator_checks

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


def failed_checks(model):
    """The checks of scikit-learn that an estimator fails, each with its error.

    The checks of sparse input take whatever has `predict_proba` for a classifier, and crash on
    its tags. They run in full on a copy without that method.
    """
    failed = []
    for result in estimator_checks.check_estimator(model, on_fail=None, on_skip=None):
        name, error = result["check_name"], result["exception"]
        if result["status"] == "failed" and "multi_class" in str(error.__cause__):
            without = type("Labeller", (type(model),), {"predict_proba": property()})
            getattr(estimator_checks, name)(name, without(**model.get_params(deep=False)))
        elif result["status"] == "failed":
            failed.append((name, error))
    return failed
