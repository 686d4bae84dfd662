"""The files that `cluster` writes, and its summary in the terminal."""

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from tandemclust._core.errors import InputError
from tandemclust.cli.terminal import print_columns, print_table, say
from tandemclust.io import Table
from tandemclust.io.folder import Folder
from tandemclust.io.labels import write_labels
from tandemclust.io.models import model_text
from tandemclust.io.output import Stage
from tandemclust.metrics.agreement import adjusted_rand
from tandemclust.report import Summary, render_html, summarize
from tandemclust.report.sections import plain_meaning
from tandemclust.report.wording import percent

logger = logging.getLogger(__name__)

RESULT_FILES = ("labels.csv", "summary.json", "model.json", "report.html")


def write_results(
    model: Any,
    source: Table | Folder,
    stage: Stage,
    reading: Mapping[str, Any],
    source_name: str,
    command: Sequence[str],
    *,
    report: bool,
) -> Summary:
    """Write the results of one run as a set."""
    with stage.open("labels.csv") as file:
        labelled = write_labels(model, source, file, model.random_state)
    table = labelled.table
    texts, notes = {}, [*table.notes, *_fewer_components(model)]
    try:
        texts["model.json"] = model_text(model, _for_new_tables(reading, table))
    except InputError as error:  # A plug-in part: its labels are still worth having.
        notes.append(f"No model file was written. {error}")
    is_sample = labelled.n_rows > len(labelled.answers)
    summary = summarize(
        model,
        table.measurements,
        labels=labelled.answers["cluster"].to_numpy(),
        outliers=labelled.answers["outlier"].to_numpy(),
        sizes=[labelled.sizes[g] for g in range(model.n_clusters_)] if is_sample else None,
        n_outliers=labelled.n_outliers,
        row_names=table.row_names.to_numpy(),
        categories=table.categories,
        truth=table.truth,
        source=source_name,
        set_aside=table.set_aside,
        notes=notes,
        command=command,
        n_resamples=None if report else 0,
        random_state=model.random_state,
    )
    if is_sample and labelled.pairs:
        summary = replace(summary, ari=adjusted_rand(labelled.pairs))
    texts["summary.json"] = json.dumps(summary.to_dict(), indent=1) + "\n"
    if report:
        logger.info("Drawing the report")
        texts["report.html"] = render_html(summary)
    for name, text in texts.items():
        stage.write(name, text)
    return summary


def _fewer_components(model: Any) -> list[str]:
    """A count of components is the most to keep: the rank or a rule can leave fewer."""
    asked = getattr(getattr(model, "reducer", None), "n_components", None)
    if not isinstance(asked, int) or asked <= model.n_components_:
        return []
    return [f"The method kept {model.n_components_} of the {asked} components asked for."]


def _for_new_tables(reading: Mapping[str, Any], table: Table) -> dict[str, Any]:
    """The options that say what cells mean. Those on where the table lies suit one file only."""
    return {
        "ids": table.ids if "ids" in reading and not reading.get("transpose") else [],
        "missing": list(reading.get("missing", ())),
        "transpose": reading.get("transpose", False),
        "usual_decimal": table.decimal,
    }


def print_summary(summary: Summary) -> None:
    print_columns(summary.n_rows, summary.columns_used, summary.set_aside, summary.notes)
    say()
    for position, sentence in enumerate(summary.verdict):
        say(sentence, bold=not position)
    if meaning := plain_meaning(summary):
        say(meaning[0])
    if summary.n_clusters > 1:
        say()
        rows = [
            (group.label, group.description, f"{group.size:,}", percent(group.share))
            for group in summary.groups
        ]
        print_table(("Group", "What marks it", "Rows", "Share"), rows, n_left=2)
        say()
        for contrast in summary.contrasts[:2]:
            say(contrast.sentence)
    if summary.n_outliers:
        oddest = ", ".join(str(odd.name) for odd in summary.outliers[:5])
        say(
            f"Rows that fit no group: {summary.n_outliers:,}"
            + f" (oddest: {oddest})" * bool(oddest)
        )
    if summary.ari is not None:
        say(f"Agreement with the known groups (ARI): {summary.ari:.3f}")
