"""`tandemclust compare`."""

from pathlib import Path
from typing import Any

import click

from tandemclust._core.errors import InputError
from tandemclust.cli.options import clusters_option, out_option, reading_options, seed_option
from tandemclust.cli.startup import importing
from tandemclust.cli.terminal import print_columns, print_table, say, status_line

# The title of each index, and the decimals with which it is shown.
_INDICES = {
    "components": ("Components", 0),
    "ari": ("ARI", 4),
    "rand": ("Rand", 3),
    "silhouette": ("Silhouette", 3),
    "calinski_harabasz": ("CH", 1),
    "davies_bouldin": ("DB", 3),
}


@click.command()
@click.argument("file")
@clusters_option(required=True)
@reading_options(choose_columns=True)
@seed_option
@out_option("none; the table is only printed")
def compare(
    file: str, n_clusters: int, reading: dict[str, Any], seed: int, out: Path | None
) -> None:
    """Run each method with k-means and with EM on FILE, and print their indices."""
    with status_line():
        with importing():
            from tandemclust.cli.comparison import compare_methods
            from tandemclust.cli.source import FileArgument
            from tandemclust.io import csv_text

        source = FileArgument(file)
        if source.is_folder:
            raise InputError("compare needs one file; give it a sample of a table this large.")
        destination = out and source.destination(out, "comparison", ["comparison.csv"])
        table = source.read(reading)
        results = compare_methods(table, n_clusters, seed)
        if destination:
            destination.write({"comparison.csv": csv_text(results)})

    used = [column.name for column in table.dataset.schema.columns if not column.nuisance]
    notes = [*table.notes, *table.dataset.notes]
    print_columns(len(table.measurements), used, table.set_aside, notes)
    say()
    shown = [index for index in _INDICES if index in results]
    rows = [
        [row["method"], row["clusterer"], *(_cell(row, index) for index in shown)]
        for row in results.to_dict("records")
    ]
    print_table(["Method", "Clusterer", *(_INDICES[index][0] for index in shown)], rows, n_left=2)
    say()
    for (method, reason), failed in results.groupby(["method", "failure"], sort=False):
        say(f"{method} with {' and '.join(failed['clusterer'])} failed: {reason}")
    say("Silhouette, Calinski-Harabasz (CH) and Davies-Bouldin (DB, lower is better) are measured")
    say("in each method's own components, so they favour methods that keep few.")
    if out:
        say(f"Wrote comparison.csv to {out}")


def _cell(row: dict[str, Any], index: str) -> str:
    if isinstance(row["failure"], str):
        return "failed" if index == "components" else ""
    return f"{row[index]:.{_INDICES[index][1]}f}"
