"""The options that several commands share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Command = Callable[..., Any]
TYPED_ARGUMENTS = "tandemclust.arguments"


def _tab_by_name(ctx: click.Context, option: click.Parameter, value: str | None) -> str | None:
    return "\t" if value in ("tab", "\\t") else value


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
    "--missing": {"multiple": True, "metavar": "TEXT", "help": "Another spelling of a gap."},
    "--short-rows": {"is_flag": True, "help": "A row with too few fields has gaps at its end."},
}
_COLUMN_OPTIONS: dict[str, dict[str, Any]] = {
    "--truth": {"metavar": "COLUMN", "help": "Known groups, to score the result against."},
    "--columns": {"multiple": True, "metavar": "NAMES", "help": "Use only these columns."},
    "--ignore": {"multiple": True, "metavar": "NAMES", "help": "Leave out these columns."},
    "--transpose": {"is_flag": True, "help": "Cluster the columns in place of the rows."},
}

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
    keys = {flag: "ids" if flag == "--id" else flag[2:].replace("-", "_") for flag in options}

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gather(**arguments: Any) -> Any:
            values = {key: arguments.pop(key) for key in keys.values()}
            given = {k: v for k, v in values.items() if v not in (None, ()) and v is not False}
            return command(reading=given, **arguments)

        result: Command = gather
        for flag in reversed(options):
            result = click.option(flag, keys[flag], **options[flag])(result)
        return result

    return decorate


def typed_command() -> list[str]:
    """The command line of the running command."""
    return ["tandemclust", *click.get_current_context().meta[TYPED_ARGUMENTS]]
