"""The options that several commands share."""

import csv
import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from tandemclust._core.errors import InputError

Command = Callable[..., Any]
TYPED_ARGUMENTS = "tandemclust.arguments"


def _tab_by_name(ctx: click.Context, option: click.Parameter, value: str | None) -> str | None:
    return "\t" if value in ("tab", "\\t") else value


def _column_types(ctx: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> Any:
    types: dict[str, str | list[str]] = {}
    for text in texts:
        column, equals, kind = (part.strip() for part in text.partition("="))
        if not (column and equals and kind) or column in types:
            raise click.BadParameter(f"write COLUMN=KIND, once for each column, not {text!r}.")
        types[column] = _split(kind) if "," in kind else kind
    return types or None


def _group_names(ctx: click.Context, option: click.Parameter, text: str | None) -> Any:
    names = () if text is None else tuple(_split(text))
    if text is not None and (len(set(names)) < len(names) or not names or not all(names)):
        raise click.BadParameter("give a different name for each group, with commas between.")
    return names


def _split(text: str) -> list[str]:
    """The parts between commas. One that holds a comma is written in double quotes."""
    return [
        part.strip()
        for part in next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True))
    ]


_FILE_OPTIONS: dict[str, dict[str, Any]] = {
    "--id": {"multiple": True, "metavar": "NAMES", "help": "Columns that name the rows."},
    "--sheet": {"metavar": "NAME", "help": "The sheet of a workbook, by name or number."},
    "--header-row": {
        "type": click.IntRange(min=0),
        "metavar": "N",
        "help": "The row of column names, from 1; 0 if there is none.",
    },
    "--footer-rows": {
        "type": click.IntRange(min=0),
        "metavar": "N",
        "help": "How many rows at the end are not data.",
    },
    "--separator": {"metavar": "CHAR", "callback": _tab_by_name, "help": 'Such as ";" or "tab".'},
    "--decimal": {"type": click.Choice([".", ","]), "help": "The decimal mark."},
    "--encoding": {"metavar": "NAME", "help": "The encoding of a text file, such as cp1251."},
    "--missing": {
        "multiple": True,
        "metavar": "TEXT",
        "help": "Another spelling of a missing cell, or COLUMN=TEXT for one column.",
    },
    "--short-rows": {
        "is_flag": True,
        "default": None,
        "help": "A row with too few fields lacks its last cells.",
    },
    "--where": {
        "multiple": True,
        "metavar": "TEST",
        "help": 'Use only rows that meet a test, such as "age>=18".',
    },
    "--heavy-above": {
        "type": float,
        "metavar": "MM",
        "help": "Use only days on which some stations exceed this.",
    },
    "--heavy-share": {
        "type": float,
        "metavar": "S",
        "help": "The share of stations that must exceed it.  [default: 0.02]",
    },
}
_COLUMN_OPTIONS: dict[str, dict[str, Any]] = {
    "--truth": {"metavar": "COLUMN", "help": "Known groups, to score the result against."},
    "--columns": {"multiple": True, "metavar": "NAMES", "help": "Use only these columns."},
    "--ignore": {"multiple": True, "metavar": "NAMES", "help": "Leave out these columns."},
    "--categories/--no-categories": {
        "default": None,
        "help": "Use columns of words, or not.  [default: if they are as many as the numbers]",
    },
    "--type": {
        "multiple": True,
        "metavar": "COLUMN=KIND",
        "callback": _column_types,
        "help": "measurement, count, ordered, binary, category, identifier, ignore, "
        "or the levels in order: low,mid,high.",
    },
    "--weights": {"metavar": "COLUMN", "help": "How much each row counts."},
    "--adjust": {
        "multiple": True,
        "metavar": "COLUMN",
        "help": "Remove the effect of a site, batch or the like.",
    },
    "--transpose": {
        "is_flag": True,
        "default": None,
        "help": "Cluster the columns in place of the rows.",
    },
}
_KEYS = {"--id": "ids", "--type": "column_types", "--categories/--no-categories": "use_categories"}

names_option = click.option(
    "--names", metavar="A,B,C", callback=_group_names, help="Names for the groups, from group 0 on."
)
seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True, help="Random seed."
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="For a folder: compute on this Dask cluster."
)


def clusters_option(*, required: bool) -> Callable[[Command], Command]:
    return click.option(
        "-k",
        "--clusters",
        "n_clusters",
        type=click.IntRange(min=2 if required else 1),
        required=required,
        metavar="N",
        help="The number of groups." + ("" if required else "  [default: chosen from the data]"),
    )


def out_option(default: str) -> Callable[[Command], Command]:
    help_text = f"The folder for the results.  [default: {default}]"
    return click.option("--out", type=click.Path(path_type=Path), metavar="DIR", help=help_text)


def reading_options(*, choose_columns: bool) -> Callable[[Command], Command]:
    """Add the options of `read_table`; the command gets those that were given as `reading`."""
    options = (_COLUMN_OPTIONS if choose_columns else {}) | _FILE_OPTIONS
    keys = {flag: _KEYS.get(flag, flag[2:].replace("-", "_")) for flag in options}

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gather(**arguments: Any) -> Any:
            values = {key: arguments.pop(key) for key in keys.values()}
            given = {key: value for key, value in values.items() if value not in (None, ())}
            return command(reading=given, **arguments)

        result: Command = gather
        for flag in reversed(options):
            result = click.option(flag, keys[flag], **options[flag])(result)
        return result

    return decorate


def check_names(names: Sequence[str], n_groups: int) -> None:
    """Refuse the --names unless there is one for each group."""
    if names and len(names) != n_groups:
        raise InputError(
            f"--names gives {len(names)}, but the number of groups is {n_groups}. "
            "Give one name for each, or choose the number with -k."
        )


def typed_command() -> list[str]:
    """The command line of the running command."""
    return ["tandemclust", *click.get_current_context().meta[TYPED_ARGUMENTS]]
