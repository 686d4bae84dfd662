"""Small labelled public tables that come with the package."""

from importlib.resources import files

import pandas as pd

from tandemclust._core.errors import InputError

_FROM_SCIKIT_LEARN = {"iris": "load_iris", "wdbc": "load_breast_cancer", "wine": "load_wine"}
TABLE_NAMES = ("iris", "thyroid", "vehicle", "wdbc", "wine")


def load_table(name: str) -> pd.DataFrame:
    """One of `TABLE_NAMES`, with the known groups in its last column, `class`."""
    if name not in TABLE_NAMES:
        raise InputError(f"No bundled table is named {name!r}. Choose from {TABLE_NAMES}.")
    if name in _FROM_SCIKIT_LEARN:
        import sklearn.datasets

        bunch = getattr(sklearn.datasets, _FROM_SCIKIT_LEARN[name])(as_frame=True)
        return bunch.data.assign(**{"class": bunch.target_names[bunch.target]})
    with files(__package__).joinpath("tables", f"{name}.csv").open() as file:
        return pd.read_csv(file)
