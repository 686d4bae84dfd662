"""The tidy results, and the tables that summarise them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import pandas as pd

from tandemclust.study.indices import column_of
from tandemclust.study.replicate import FIT_COLUMNS, Record
from tandemclust.study.spec import Study

_STATISTICS = {"mean": "mean", "se": "sem", "median": "median", "min": "min", "max": "max"}


@dataclass(frozen=True)
class StudyResults:
    """What a study has found so far, as `run_study` gives it.

    Attributes
    ----------
    study : Study
        What was run.
    results : data frame
        A row for each cell, method, clusterer and replicate, as in results.csv.
    summary : data frame
        A row for each cell, method and clusterer, as in summary.csv.

    Examples
    --------
    >>> from tandemclust.study import run_study
    >>> only = {"methods": ["TCOV-COV"], "where": {"clusterer": "kmeans"}}
    >>> found = run_study("tandem-ics-tables", "out", replicates=1, jobs=1, progress=False, **only)
    >>> found.summary["clusterer"].unique().tolist()
    ['kmeans']
    """

    study: Study
    results: pd.DataFrame
    summary: pd.DataFrame
    # The positions of the cells and the names of the methods that have been run.
    covered: frozenset[tuple[int, str]]

    @property
    def notes(self) -> list[str]:
        """What was set aside or filtered out when the tables were read."""
        samples = [cell.source.fixed for cell in self.study.cells if cell.source.fixed]
        return list(dict.fromkeys(note for sample in samples for note in sample.notes))

    @property
    def indices(self) -> list[str]:
        """The columns of the indices that could be computed."""
        columns = _index_columns(self.study)
        return [column for column in columns if self.results[column].notna().any()]

    @property
    def n_failed(self) -> int:
        """How many fits ended in an error."""
        return int(self.summary["failed"].sum())

    def method_labels(self, rows: pd.DataFrame) -> pd.Series:
        """Each row's method, with its clusterer if the study gives that method several."""
        pairs = {(one.name, one.clusterer) for cell in self.study.cells for one in cell.methods}
        several = rows["method"].map(pd.Series([name for name, _ in pairs]).value_counts()) > 1
        return rows["method"].mask(several, rows["method"] + " + " + rows["clusterer"])

    def headline_tables(self) -> Iterator[tuple[str, pd.DataFrame]]:
        """Titled tables of text: the means of the first index, and any failures."""
        first = (self.indices or ["n_clusters"])[0]
        yield f"Mean {first}", self.across_cells(f"{first}_mean")
        if self.n_failed:
            failed = self.results[self.results["error"] != ""]
            reasons = failed.groupby(["method", "clusterer", "error"], sort=False).size()
            yield "Failures", reasons.rename("count").reset_index().astype(str)

    def tables(self) -> Iterator[tuple[str, pd.DataFrame]]:
        """The headline tables, and then all the others."""
        tables = dict(self.headline_tables())
        if len(self.study.grid) > 1 and self.indices:
            for axis in self.study.grid:
                tables[f"Mean {self.indices[0]} by {axis}"] = self._along(axis, self.indices[0])
        for name in [*self.indices, "n_components", "n_clusters", "seconds"]:
            tables[f"Mean {name}"] = self.across_cells(f"{name}_mean")
        if self.summary["replicates"].max() > 1:
            for title, statistic in (("Median", "median"), ("Minimum", "min"), ("Maximum", "max")):
                for index in self.indices:
                    tables[f"{title} {index}"] = self.across_cells(f"{index}_{statistic}")
        tables["Replicates"] = self.across_cells("replicates")
        yield from tables.items()

    def across_cells(self, column: str) -> pd.DataFrame:
        """One column of the summary as text, with a row for each cell and a column a method."""
        digits = 0 if column == "replicates" else 2 if column.startswith("n_") else 4
        text = self.summary[column].map(lambda value: _number(value, digits))
        failed = self.summary["failed"]
        text = text.mask(failed > 0, (text + " (" + failed.astype(str) + " failed)").str.strip())
        return self._spread(self.summary, list(self.study.grid), text.rename(column))

    def to_markdown(self) -> str:
        """All the tables, as the text of summary.md."""
        sections = [f"## {_escape(title)}\n\n{_markdown(table)}" for title, table in self.tables()]
        return "\n".join([f"# {_escape(self.study.title)}\n", *sections])

    def _along(self, axis: str, index: str) -> pd.DataFrame:
        groups = self.summary.groupby([axis, "method", "clusterer"], sort=False)
        means = groups[f"{index}_mean"].mean().reset_index()
        return self._spread(means, [axis], means[f"{index}_mean"].map(lambda x: _number(x, 4)))

    def _spread(self, rows: pd.DataFrame, axes: list[str], text: pd.Series) -> pd.DataFrame:
        labels = self.method_labels(rows)
        if not axes:
            return pd.DataFrame({"method": labels, text.name: text})
        cells: dict[tuple[str, ...], dict[str, str]] = {}
        for levels, label, value in zip(rows[axes].astype(str).values, labels, text, strict=True):
            cells.setdefault(tuple(levels), {})[label] = value
        table = pd.DataFrame(list(cells.values())).fillna("")
        return pd.concat([pd.DataFrame(list(cells), columns=axes), table], axis=1)


def tabulate(study: Study, records: Iterable[Record]) -> StudyResults:
    """Put the records in the study's own order, whatever order they finished in."""
    places = {
        (position, method.name, method.clusterer): place
        for position, cell in enumerate(study.cells)
        for place, method in enumerate(cell.methods)
    }

    def place(record: Record) -> tuple[int, int, int]:
        cell = record["cell"]
        return cell, places[cell, record["method"], record["clusterer"]], record["replicate"]

    ordered = sorted(records, key=place)
    rows = [{**study.cells[record["cell"]].labels, **record} for record in ordered]
    keys, indices = [*study.grid, "method", "clusterer"], _index_columns(study)
    results = pd.DataFrame(rows, columns=[*keys, "replicate", *indices, *FIT_COLUMNS])
    counts = dict.fromkeys(["n_rows", "n_components", "n_clusters"], "Int64")
    results = results.astype(
        counts | dict.fromkeys([*indices, "seconds", "reducer_seconds"], "float64")
    )
    covered = frozenset((record["cell"], record["method"]) for record in ordered)
    return StudyResults(study, results, _summarize(results, keys, indices), covered)


def _summarize(results: pd.DataFrame, keys: list[str], indices: list[str]) -> pd.DataFrame:
    statistics = {"replicates": ("replicate", "size"), "failed": ("error", _count_errors)}
    for index in indices:
        statistics |= {f"{index}_{name}": (index, how) for name, how in _STATISTICS.items()}
    statistics |= {
        "n_components_mean": ("n_components", "mean"),
        "n_components_se": ("n_components", "sem"),
        "n_clusters_mean": ("n_clusters", "mean"),
        "seconds_mean": ("seconds", "mean"),
    }
    floats = results.astype({"n_components": "float64", "n_clusters": "float64"})
    return floats.groupby(keys, sort=False).agg(**statistics).reset_index()


def _count_errors(errors: pd.Series) -> int:
    return int((errors != "").sum())


def _index_columns(study: Study) -> list[str]:
    return list(map(column_of, study.indices))


def _number(value: float, digits: int) -> str:
    return "" if pd.isna(value) else f"{value:z.{digits}f}"


def _markdown(table: pd.DataFrame) -> str:
    rows = [table.columns, ["---"] * table.shape[1], *table.values]
    return "".join(f"| {' | '.join(map(_escape, row))} |\n" for row in rows)


def _escape(text: str) -> str:
    # An underscore inside a word is no markup, and names such as n_features are full of them.
    return re.sub(r"[\\`*\[\]<>|&~]|\b_|_\b", r"\\\g<0>", " ".join(text.split()))
