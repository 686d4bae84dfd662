"""`tandemclust predict`."""

from pathlib import Path
from typing import Any

import click

from tandemclust._core.errors import InputError
from tandemclust.cli.options import out_option, reading_options, scheduler_option
from tandemclust.cli.startup import importing
from tandemclust.cli.terminal import print_columns, print_table, say, status_line


@click.command()
@click.argument("model_file", metavar="MODEL", type=click.Path(path_type=Path))
@click.argument("file")
@reading_options(choose_columns=False)
@out_option("FILE-predictions, numbered if it exists")
@scheduler_option
def predict(
    model_file: Path, file: str, reading: dict[str, Any], out: Path | None, scheduler: str | None
) -> None:
    """Assign the rows of FILE to the groups of MODEL, and write labels.csv.

    MODEL is a model.json, or the folder that holds it. Columns are matched by name.
    """
    with status_line():
        with importing():
            from tandemclust._core.notes import list_names
            from tandemclust.cli.source import Source
            from tandemclust.io.labels import write_labels
            from tandemclust.io.models import read_model

            model_file = model_file / "model.json" if model_file.is_dir() else model_file
            model, stored = read_model(model_file)
        if not hasattr(model, "predict"):
            raise InputError(f"{model_file} holds a {type(model).__name__}, which has no groups.")
        source = Source(file)
        destination = source.destination(out, "predictions", ["labels.csv"], (), [model_file])
        if out and (out / "labels.csv").exists() and (out / "summary.json").exists():
            raise InputError(f"{out} holds the labels of a fit. Choose another --out.")
        options = _reading_as_in_the_fit(model, stored, reading)
        with (
            source.open(options, scheduler) as table,
            destination.staged() as stage,
            stage.open("labels.csv") as file,
        ):
            labelled = write_labels(model, table, file)

    used = labelled.table
    print_columns(labelled.n_rows, list(used.measurements.columns), used.set_aside, used.notes)
    if empty := used.measurements.columns[used.measurements.count() == 0].tolist():
        say(f"No values in {list_names(empty)}; the groups rest on the other columns.")
    say()
    print_table(("Group", "Rows"), ((g, f"{n:,}") for g, n in sorted(labelled.sizes.items())))
    say()
    if "outlier" in labelled.answers:
        say(f"Rows that fit no group: {labelled.n_outliers:,}")
        if 2 * labelled.n_outliers > labelled.n_rows > 2:
            say("That is most of them. Check that the columns are in the units of the fit.")
    say(f"Wrote labels.csv to {stage.folder}")


def _reading_as_in_the_fit(
    model: Any, stored: dict[str, Any], given: dict[str, Any]
) -> dict[str, Any]:
    options = {
        "usual_ids": stored.get("ids", ()),
        "usual_decimal": stored.get("usual_decimal"),
        "transpose": stored.get("transpose", False),
    }
    if not options["transpose"]:
        options["columns"] = list(getattr(model, "feature_names_in_", ()))
    return options | given | {"missing": [*stored.get("missing", ()), *given.get("missing", ())]}
