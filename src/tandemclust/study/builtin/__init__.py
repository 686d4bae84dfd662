"""The study files that come with the package."""

from importlib.resources import files
from pathlib import Path

from tandemclust._core.errors import InputError
from tandemclust.io import write_files
from tandemclust.study._checks import check_name

BUILT_IN = ("thesis", "vehicle", "rainfall", "tandem-ics", "tandem-ics-tables")


def built_in_text(name: str) -> str:
    check_name(name, BUILT_IN, "built-in study")
    return files(__package__).joinpath(f"{name}.toml").read_text("utf-8")


def copy_study(name: str, path: str | Path) -> None:
    """Write a built-in study to a new file, to be edited.

    Parameters
    ----------
    name : str
        One of `BUILT_IN`.
    path : str or path
        The new file. One that exists is never replaced.

    Examples
    --------
    >>> from tandemclust.study import copy_study, load_study
    >>> copy_study("vehicle", "mine.toml")
    >>> load_study("mine.toml").method_names == load_study("vehicle").method_names
    True
    """
    path = Path(path)
    if path.exists():
        raise InputError(f"{path} exists already. Choose another name.")
    write_files(path.parent, {path.name: built_in_text(name)})
