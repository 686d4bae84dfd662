"""`tandemclust predict`."""

from pathlib import Path
from typing import Any

import click

from tandemclust._core.errors import InputError
from tandemclust.cli.options import names_option, out_option, reading_options, scheduler_option
from tandemclust.cli.startup import importing
from tandemclust.cli.terminal import say, status_line


@click.command()
@click.argument("model_file", metavar="MODEL", type=click.Path(path_type=Path))
@click.argument("file")
@click.option(
    "-k",
    "--clusters",
    "n_clusters",
    type=click.IntRange(min=1),
    metavar="N",
    help="Use the model's partition into N groups.  [default: the one that it delivered]",
)
@names_option
@reading_options(choose_columns=False)
@out_option("FILE-predictions, numbered if it exists")
@scheduler_option
def predict(
    model_file: Path,
    file: str,
    n_clusters: int | None,
    names: tuple[str, ...],
    reading: dict[str, Any],
    out: Path | None,
    scheduler: str | None,
) -> None:
    """Assign the rows of FILE to the groups of MODEL, and write labels.csv.

    MODEL is a model.json, or the folder that holds it. Columns are matched by name. The output
    says how the new rows differ from the fitted ones.
    """
    with status_line():
        with importing():
            from tandemclust.cli.prediction import SavedModel
            from tandemclust.cli.source import FileArgument
            from tandemclust.io.folder import Folder
            from tandemclust.io.labels import write_labels

            model_file = model_file / "model.json" if model_file.is_dir() else model_file
            model = SavedModel.read(model_file, n_clusters, names)
        source = FileArgument(file)
        destination = source.destination(out, "predictions", ["labels.csv"], (), [model_file])
        if out and (out / "labels.csv").exists() and (out / "summary.json").exists():
            raise InputError(f"{out} holds the labels of a fit. Choose another --out.")
        with source.open(model.reading(reading), scheduler) as table:
            dataset = table.dataset() if isinstance(table, Folder) else table.dataset
            with destination.staged() as stage, stage.open("labels.csv") as labels:
                labelled = write_labels(model.answer, table, labels)
    model.print_summary(table.first if isinstance(table, Folder) else table, dataset, labelled)
    say(f"Wrote labels.csv to {stage.folder}")
