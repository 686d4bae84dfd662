"""A model file as `predict` uses it, and what the terminal says of the new rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from tandemclust._core.errors import InputError
from tandemclust.cli.options import check_names
from tandemclust.cli.shift import shifted_columns
from tandemclust.cli.terminal import print_columns, print_table, say
from tandemclust.io import Table
from tandemclust.io.answers import Labeller, answers_of_clusterer
from tandemclust.io.labels import Answering, Labelled
from tandemclust.io.models import read_model, read_result
from tandemclust.schema.columns import Schema
from tandemclust.schema.dataset import Dataset

_MOST_SHIFTS = 10


@dataclass(frozen=True)
class SavedModel:
    """What answers for new rows, the columns that it needs, and how its table was read."""

    answer: Answering
    schema: Schema | None
    stored: Mapping[str, Any]

    @classmethod
    def read(cls, path: Path, n_clusters: int | None, names: tuple[str, ...]) -> Self:
        """The model in the file, at the rung and with the names that are asked for."""
        result, stored = read_result(path)
        if result is not None:
            check_names(names, Labeller(result, n_clusters).n_described)
            if names:
                result = replace(result, model=replace(result.model, group_names=names))
            return cls(Labeller(result, n_clusters), result.model.schema, stored)
        part = read_model(path)[0]
        holds = f"{path} holds a {type(part).__name__}, which"
        if not hasattr(part, "predict"):
            raise InputError(f"{holds} has no groups.")
        if n_clusters or names:
            raise InputError(f"{holds} takes neither -k nor --names.")
        columns = getattr(part, "feature_names_in_", None)
        schema = None if columns is None else Schema.of_measurements(map(str, columns))
        return cls(partial(answers_of_clusterer, part), schema, stored)

    def reading(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The options with which to read a new table as the fitted one was."""
        stored = self.stored
        options = {
            "schema": self.schema,
            "usual_ids": stored.get("ids", ()),
            "usual_decimal": stored.get("usual_decimal"),
            "transpose": stored.get("transpose", False),
            "heavy_above": stored.get("heavy_above"),
            "heavy_share": stored.get("heavy_share"),
        }
        missing = [*stored.get("missing", ()), *given.get("missing", ())]
        return options | dict(given) | {"missing": missing}

    def print_summary(self, table: Table, dataset: Dataset, labelled: Labelled) -> None:
        """Say how the table was read, and how its rows compare with the fitted ones."""
        notes, n_rows = [*labelled.notes, *dataset.notes], labelled.n_rows
        print_columns(n_rows, dataset.schema.names, table.set_aside, notes)
        if not n_rows:
            return
        say()
        if isinstance(self.answer, Labeller):
            _print_groups(self.answer, labelled)
            _print_shifts(self.answer, labelled)
        else:
            counts = sorted(labelled.counts.items())
            rows = ((group, f"{n:,}") for (column, group), n in counts if column == "cluster")
            print_table(("Group", "Rows"), rows)
        if "outlier" in labelled.rows.groups:
            say(f"Rows that fit no group: {labelled.n_outliers:,}")
            if 2 * labelled.n_outliers > n_rows > 2:
                say("That is most of them. Check that the columns are in the units of the fit.")


def _print_groups(labeller: Labeller, labelled: Labelled) -> None:
    sizes = labelled.sizes(labeller.described, labeller.n_described)
    names = labeller.names or [""] * len(sizes)
    columns = {
        "Segment" if labeller.described == "segment" else "Group": [
            f"{group} {name}".strip() for group, name in enumerate(names)
        ],
        "Rows": [f"{size:,}" for size in sizes],
        "Share": [f"{size / labelled.n_rows:.1%}" for size in sizes],
    }
    if fitted := _shares_in_the_fit(labeller):
        columns["In the fit"] = [f"{share:.1%}" for share in fitted]
    if labeller.described == "segment":
        say("The fit found no distinct groups. These are the segments that it suggested.")
    print_table(list(columns), zip(*columns.values(), strict=True))
    say()


def _shares_in_the_fit(labeller: Labeller) -> list[float]:
    result, n_groups = labeller.result, labeller.n_described
    if result.baseline is None:  # Release 0.2.0 kept the sizes of another partition.
        return []
    if n_groups == result.model.n_clusters:
        return result.baseline.shares.tolist()
    for split in result.decision.evidence.splits if result.decision else ():
        if split.n_clusters == n_groups:
            return [size / sum(split.sizes) for size in split.sizes]
    return []


def _print_shifts(labeller: Labeller, labelled: Labelled) -> None:
    if (baseline := labeller.result.baseline) is None:
        return
    shifts = shifted_columns(labeller.result.model.schema, baseline, labelled.rows.values)
    say("Columns that have shifted since the fit:" if shifts else "No column has clearly shifted.")
    for sentence in shifts[:_MOST_SHIFTS]:
        say(f"  {sentence}")
    if len(shifts) > _MOST_SHIFTS:
        say(f"  and {len(shifts) - _MOST_SHIFTS:,} more")
