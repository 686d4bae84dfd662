"""Small labelled public tables that come with the package or with scikit-learn."""

from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from tandemclust._core.errors import InputError

TABLE_NAMES = ("iris", "thyroid", "vehicle", "wdbc", "wine")

_NUCLEUS = (
    "radius,texture,perimeter,area,smoothness,compactness,concavity,concave points,symmetry,"
    "fractal dimension"
)
_WINE = (
    "alcohol,malic_acid,ash,alcalinity_of_ash,magnesium,total_phenols,flavanoids,"
    "nonflavanoid_phenols,proanthocyanins,color_intensity,hue,od280/od315_of_diluted_wines,proline"
)
# Each table's file in scikit-learn, and the names of its columns, which the file lacks.
_IN_SCIKIT_LEARN = {
    "iris": (
        "iris.csv",
        [f"{part} {size} (cm)" for part in ("sepal", "petal") for size in ("length", "width")],
    ),
    "wdbc": (
        "breast_cancer.csv",
        [
            form % name
            for form in ("mean %s", "%s error", "worst %s")
            for name in _NUCLEUS.split(",")
        ],
    ),
    "wine": ("wine_data.csv", _WINE.split(",")),
}


def load_table(name: str) -> pd.DataFrame:
    """Load a small public table whose groups are known.

    Parameters
    ----------
    name : {"iris", "thyroid", "vehicle", "wdbc", "wine"}
        The table. `TABLE_NAMES` lists them.

    Returns
    -------
    pandas.DataFrame
        The measurements, and the known groups in the last column, `class`.

    Examples
    --------
    >>> from tandemclust.datasets import load_table
    >>> wine = load_table("wine")
    >>> wine.shape
    (178, 14)
    >>> wine["class"].nunique()
    3
    """
    if name not in TABLE_NAMES:
        raise InputError(f"No bundled table is named {name!r}. Choose from {TABLE_NAMES}.")
    if name in _IN_SCIKIT_LEARN:
        return _from_scikit_learn(*_IN_SCIKIT_LEARN[name])
    with files(__package__).joinpath("tables", f"{name}.csv").open() as file:
        return pd.read_csv(file)


def _from_scikit_learn(file_name: str, columns: list[str]) -> pd.DataFrame:
    # Importing scikit-learn for its loaders would take longer than clustering the table.
    package = find_spec("sklearn")
    assert package is not None
    with (Path(str(package.origin)).parent / "datasets" / "data" / file_name).open() as file:
        classes = file.readline().strip().split(",")[2:]
        table = pd.read_csv(file, names=[*columns, "class"], dtype=dict.fromkeys(columns, float))
    return table.assign(**{"class": [classes[code] for code in table["class"]]})
