"""The files that `cluster` writes."""

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from tandemclust._core.errors import InputError
from tandemclust._core.notes import Note
from tandemclust.cli.options import check_names
from tandemclust.cli.recipes import CommandFit
from tandemclust.cli.source import FileArgument
from tandemclust.io import Table
from tandemclust.io.answers import Labeller
from tandemclust.io.csv_writing import EXCEL_ENCODING, csv_text
from tandemclust.io.folder import Folder
from tandemclust.io.labels import Labelled, write_labels
from tandemclust.io.output import StagingArea
from tandemclust.io.workbook_writing import refuse_too_large, workbook_bytes
from tandemclust.metrics.agreement import adjusted_rand
from tandemclust.report import Summary, render_html, summarize
from tandemclust.report.places import match_locations
from tandemclust.schema.dataset import Dataset
from tandemclust.schema.reasons import DATES, LABELS, TEXT

logger = logging.getLogger(__name__)

RESULT_FILES = (
    "labels.csv",
    "profiles.csv",
    "summary.json",
    "model.json",
    "report.html",
    "results.xlsx",
)
_MOST_ADDED_COLUMNS = 5


@dataclass(frozen=True)
class Outputs:
    """What a run of `cluster` is to write, and what it needs for that besides the fit."""

    source_name: str
    command: Sequence[str]
    reading: Mapping[str, Any]
    seed: int
    group_names: tuple[str, ...]
    locations_file: Path | None
    workbook: bool
    report: bool
    row_data: bool

    @property
    def files(self) -> list[str]:
        wanted = {"report.html": self.report, "results.xlsx": self.workbook}
        return [name for name in RESULT_FILES if wanted.get(name, True)]

    @cached_property
    def locations(self) -> pd.DataFrame | None:
        if self.locations_file is None:
            return None
        return FileArgument(str(self.locations_file)).read({"use_categories": False}).to_frame()

    def check(self, source: Table | Folder, dataset: Dataset) -> None:
        """Refuse, before the fit, what could not be written after it."""
        given = (source.first if isinstance(source, Folder) else source).given
        if self.workbook:
            refuse_too_large(given, _MOST_ADDED_COLUMNS, dataset.values.shape[0])
        # A folder's rows have no names until they are labelled.
        if self.locations is not None and isinstance(source, Table):
            others = (cells.unique() for _, cells in source.carried.items())
            match_locations(self.locations, [dataset.schema.names, source.row_names, *others])

    def write(self, fit: CommandFit, source: Table | Folder, stage: StagingArea) -> Summary:
        """Write the results of the fit, and return its summary."""
        check_names(self.group_names, Labeller(fit.result).n_described)
        fit = _with_names(fit, self.group_names)
        table = source.first if isinstance(source, Folder) else source
        if isinstance(source, Folder):
            source = source.coded_as(fit.result.model.schema)
        with stage.open("labels.csv") as file:
            labelled = write_labels(
                Labeller(fit.result), source, file, self.seed, sheets=self.workbook
            )
        notes = [*labelled.notes, *_fewer_components(fit.estimator)]
        groups = labelled.rows.groups
        answers = {
            "labels_": groups["cluster"].to_numpy(),
            "outliers_": groups["outlier"].to_numpy(),
        }
        try:
            answers = answers if len(groups) == labelled.n_rows else {}
            stage.write("model.json", fit.model_text(self._for_new_tables(table), **answers))
        except InputError as error:  # A plug-in part: its labels are still worth having.
            notes.append(Note("no-model-file", f"No model file was written. {error}"))
        summary = self._summary(fit, table, labelled, notes)
        stage.write("summary.json", json.dumps(summary.to_dict(), indent=1) + "\n")
        profiles = summary.profiles
        stage.write("profiles.csv", csv_text(profiles, digits=6).encode(EXCEL_ENCODING, "replace"))
        if self.report:
            logger.info("Drawing the report")
            stage.write("report.html", render_html(summary, rows=self.row_data))
        if self.workbook:
            logger.info("Writing the workbook")
            rows, ladder = pd.concat(labelled.sheets), summary.ladder
            sheets = {"Rows": rows, "Profiles": profiles, "Ladder": ladder}
            stage.write("results.xlsx", workbook_bytes(sheets))
        return summary

    def _summary(
        self, fit: CommandFit, table: Table, labelled: Labelled, notes: list[Note]
    ) -> Summary:
        rows, model = labelled.rows, fit.result.model
        is_sample = labelled.n_rows > len(rows.groups)
        set_aside = _set_aside(table, model.schema.names)
        summary = summarize(
            fit.result if fit.estimator is None else fit.estimator,
            Dataset(rows.values, model.schema, rows.weights),
            labels=rows.groups["cluster"].to_numpy(),
            outliers=rows.groups["outlier"].to_numpy(),
            sizes=labelled.sizes("cluster", model.n_clusters) if is_sample else None,
            n_outliers=labelled.n_outliers,
            row_names=rows.names.to_numpy(),
            categories=rows.carried[
                [n for n in set_aside if set_aside[n] in (TEXT, LABELS, DATES)]
            ],
            truth=rows.truth,
            locations=self.locations,
            source=self.source_name,
            notes=notes,
            command=self.command,
            n_resamples=None if self.report else 0,
            random_state=self.seed,
        )
        summary = replace(summary, set_aside=set_aside)
        if is_sample and labelled.pairs:
            summary = replace(summary, ari=adjusted_rand(labelled.pairs))
        return summary

    def _for_new_tables(self, table: Table) -> dict[str, Any]:
        """The options that say what a cell or a row is. The others suit one file only."""
        reading, transposed = self.reading, self.reading.get("transpose", False)
        declared = [
            n for n, kind in reading.get("column_types", {}).items() if kind == "identifier"
        ]
        kept = ("weights",) if transposed else ("weights", "heavy_above", "heavy_share")
        return {
            "ids": table.ids if ("ids" in reading or declared) and not transposed else [],
            "missing": list(reading.get("missing", ())),
            "transpose": transposed,
            "usual_decimal": table.decimal,
        } | {key: reading[key] for key in kept if key in reading}


def _with_names(fit: CommandFit, names: tuple[str, ...]) -> CommandFit:
    if not names:
        return fit
    result = replace(fit.result, model=replace(fit.result.model, group_names=names))
    if fit.estimator is not None:
        fit.estimator.result_ = result
    return replace(fit, result=result)


def _set_aside(table: Table, used: list[str]) -> dict[str, str]:
    """Of a folder, only all the files together tell which categories are used."""
    return {name: why for name, why in table.set_aside.items() if name not in used}


def _fewer_components(model: Any) -> list[Note]:
    """A count of components is the most to keep: the rank or a rule can leave fewer."""
    asked = getattr(getattr(model, "reducer", None), "n_components", None)
    if not isinstance(asked, int) or asked <= model.n_components_:
        return []
    text = f"The method kept {model.n_components_} of the {asked} components asked for."
    return [Note("fewer-components", text)]
