"""tandemclust study"""

import tomllib
from pathlib import Path
from typing import Any

import click

from tandemclust.cli.options import out_option
from tandemclust.cli.terminal import print_table, say


def _assignments(ctx: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> Any:
    assignments = {}
    for text in texts:
        name, equals, value = (part.strip() for part in text.partition("="))
        if not equals or name in assignments:
            raise click.BadParameter(f"write {option.metavar}, once for each name, not {text!r}.")
        assignments[name] = _value(value)
    return assignments


def _value(text: str) -> Any:
    """A value as TOML reads it, except that words need no quotes and lists no brackets."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except ValueError:
        return [_value(part.strip()) for part in text.split(",")] if "," in text else text


@click.command()
@click.argument("name", metavar="NAME|SPEC.toml")
@click.option(
    "--replicates", type=click.IntRange(min=1), metavar="N", help="In place of the file's number."
)
@click.option(
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Worker processes.  [default: all cores]",
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@out_option("NAME-study")
@click.option(
    "--data",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Use this table in place of the study's data.",
)
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_assignments,
    help="Change a key of [data] or an axis of [grid].",
)
@click.option("--method", "methods", multiple=True, metavar="NAME", help="Run only this method.")
@click.option("--skip", multiple=True, metavar="NAME", help="Leave this method for a later run.")
@click.option(
    "--where",
    multiple=True,
    metavar="AXIS=LEVEL,...",
    callback=_assignments,
    help="Run only these cells, or with clusterer=NAME only that clusterer.",
)
@click.option(
    "--copy-to",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the built-in study to this file for editing, and run nothing.",
)
def study(
    name: str,
    out: Path | None,
    data: Path | None,
    settings: dict[str, Any],
    copy_to: Path | None,
    **options: Any,
) -> None:
    """Compare methods over a grid of settings and many replicates.

    NAME is thesis, vehicle, rainfall, tandem-ics or tandem-ics-tables. Run the same command again
    to resume after a stop, or with more replicates or other methods to add to the same folder.
    """
    from tandemclust.study import copy_study, load_study, run_study

    if copy_to is not None:
        if out or data or settings or any(options.values()):
            raise click.UsageError("--copy-to takes no other options.")
        copy_study(name, copy_to)
        say(f"Wrote {copy_to}.")
        return
    # The default folder has a fixed name, so that the same command resumes.
    folder = out or Path("-".join([Path(name).stem, *([data.stem] if data else []), "study"]))
    results = run_study(load_study(name, data=data, settings=settings), folder, **options)
    say(results.study.title, bold=True)
    for note in results.notes:
        say(note)
    for title, table in results.headline_tables():
        say()
        say(title, bold=True)
        print_table(list(table.columns), table.values)
    say()
    say(f"{len(results.results)} fits, {results.n_failed} failed. Open {folder / 'report.html'}.")
