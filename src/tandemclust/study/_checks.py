"""Refusals of a study file's keys, names and values."""

from collections.abc import Collection, Mapping
from difflib import get_close_matches
from types import UnionType
from typing import Any, get_args

from tandemclust._core.errors import InputError

KeyTypes = Mapping[str, type | UnionType]

_TOML_WORDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    list: "a list",
    dict: "a table",
}


def check_name(name: Any, known: Collection[str], what: str) -> None:
    """Refuse a name that is not known, and suggest the nearest."""
    if isinstance(name, str) and name in known:
        return
    nearest = get_close_matches(str(name), known, n=1)
    guess = f" Did you mean {nearest[0]!r}?" if nearest else ""
    choices = f" Choose from: {', '.join(known)}." if known else ""
    raise InputError(f"There is no {what} named {name!r}.{guess}{choices}")


def check_table(table: Any, schema: KeyTypes, place: str, required: Collection[str] = ()) -> None:
    """Refuse unknown keys, missing keys and values of the wrong type."""
    if not isinstance(table, dict):
        raise InputError(f"Expected a table for {place}, not {table!r}.")
    for key, value in table.items():
        check_name(key, schema, f"key in {place}")
        kinds = get_args(schema[key]) or (schema[key],)
        if type(value) not in kinds:
            words = " or ".join(_TOML_WORDS[kind] for kind in kinds)
            raise InputError(f"{key} in {place} must be {words}, not {value!r}.")
    if missing := [key for key in required if key not in table]:
        raise InputError(f"The key {missing[0]!r} is missing from {place}.")


def as_list(value: Any) -> list[Any]:
    """One value stands for a list of that value."""
    return list(value) if isinstance(value, list | tuple) else [value]
