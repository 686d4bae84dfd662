"""`tandemclust cluster`."""

from pathlib import Path
from typing import Any

import click

from tandemclust._core.errors import InputError
from tandemclust._core.parts import PARTS
from tandemclust.cli.options import (
    check_names,
    clusters_option,
    names_option,
    out_option,
    reading_options,
    scheduler_option,
    seed_option,
    typed_command,
)
from tandemclust.cli.recipes import METHODS, MethodOptions
from tandemclust.cli.startup import importing
from tandemclust.cli.terminal import say, status_line


def _count_or_share(ctx: click.Context, option: click.Parameter, text: str | None) -> Any:
    if text is None or text == "kaiser":
        return text
    if text.isdecimal() and int(text) > 0:
        return int(text)
    try:
        share = float(text.removesuffix("%")) / (100 if "%" in text else 1)
    except ValueError:
        share = 0
    if not 0 < share <= 1:
        raise click.BadParameter("give a count such as 3, a share such as 0.7, or kaiser.")
    return share


def _known_groups(table: Any) -> Any:
    if (truth := table.truth).hasnans:
        raise InputError(
            f"Row {truth.isna().idxmax()}, column {truth.name}, is empty, but the discriminatory "
            "rule needs a known group for every row."
        )
    return truth.factorize()[0]


@click.command()
@click.argument("file")
@clusters_option(required=False)
@click.option("--method", metavar="NAME", help=f"{', '.join(METHODS)}.  [default: auto]")
@click.option(
    "--effort", type=click.IntRange(min=1), metavar="N", help="For auto and pursuit: search harder."
)
@click.option(
    "--max-clusters",
    type=click.IntRange(min=2),
    metavar="N",
    help="Without -k: the most to try.  [default: 50 for auto, else 10]",
)
@click.option("--scatters", metavar="A,B", help=f"For ics, two of: {', '.join(PARTS['scatter'])}.")
@click.option("--select", metavar="RULE", help=f"For ics, one of: {', '.join(PARTS['rule'])}.")
@click.option(
    "--components",
    callback=_count_or_share,
    metavar="N|SHARE",
    help="How many to keep; for PCA also a share of variance, or kaiser.",
)
@click.option("--clusterer", metavar="NAME", help=f"{', '.join(PARTS['clusterer'])}.")
@click.option(
    "--index",
    type=click.Choice(["calinski-harabasz", "silhouette", "bic"]),
    help="How a named method chooses k.",
)
@click.option(
    "--rows",
    type=click.Choice(["shares", "standardise", "log-ratio"]),
    help="Rescale each row, to group by pattern and not by size.",
)
@reading_options(choose_columns=True)
@seed_option
@out_option("FILE-clusters, numbered if it exists")
@names_option
@click.option(
    "--locations",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Longitudes and latitudes of the columns or the rows, by name, for maps.",
)
@click.option("--xlsx", is_flag=True, help="Also write results.xlsx.")
@click.option("--no-row-data", is_flag=True, help="Keep single rows out of report.html.")
@click.option("--no-report", is_flag=True, help="Skip report.html and the refits for stability.")
@scheduler_option
def cluster(
    file: str,
    reading: dict[str, Any],
    out: Path | None,
    names: tuple[str, ...],
    locations: Path | None,
    xlsx: bool,
    no_row_data: bool,
    no_report: bool,
    scheduler: str | None,
    **choices: Any,
) -> None:
    """Find the groups in FILE, and write labels, profiles, a summary, a model and a report.

    FILE is a CSV, TSV, Excel, Parquet, ARFF, Stata, SAS or SPSS file, a folder of CSV or Parquet
    files, - for standard input, or example:wine. Parts take settings, as in --scatters
    "mcd(alpha=0.75),cov".
    """
    if no_report and (locations or no_row_data):
        flag = "--locations" if locations else "--no-row-data"
        raise InputError(f"{flag} has no effect with --no-report.")
    method = MethodOptions(**choices)
    if method.n_clusters and method.n_clusters > 1:
        check_names(names, method.n_clusters)
    with status_line():
        with importing():
            from tandemclust.cli.findings import print_summary
            from tandemclust.cli.results import RESULT_FILES, Outputs
            from tandemclust.cli.source import FileArgument
            from tandemclust.io.folder import Folder

            supervised = method.needs_known_groups()
        source = FileArgument(file)
        if supervised and (source.is_folder or "truth" not in reading):
            raise InputError("The discriminatory rule needs --truth, and a single file.")
        outputs = Outputs(
            source.name,
            typed_command(),
            reading,
            method.seed,
            names,
            locations,
            workbook=xlsx,
            report=not no_report,
            row_data=not no_row_data,
        )
        destination = source.destination(out, "clusters", outputs.files, RESULT_FILES, [locations])
        with source.open(reading, scheduler) as table:
            dataset = table.dataset() if isinstance(table, Folder) else table.dataset
            outputs.check(table, dataset)
            fit = method.fit(dataset, _known_groups(table) if supervised else None)
            with destination.staged() as stage:
                summary = outputs.write(fit, table, stage)
                written = sorted((path.name for path in stage.paths), key=RESULT_FILES.index)
    print_summary(summary)
    say(f"Wrote {', '.join(written)} to {stage.folder}")
