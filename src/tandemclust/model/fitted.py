"""The predictor that every fit ends in."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tandemclust._core.errors import InputError
from tandemclust._core.typing import Array
from tandemclust.model.outliers import OutlierRule
from tandemclust.model.rung import Rung
from tandemclust.preprocessing.steps import Steps, apply_steps
from tandemclust.schema.columns import Column, Schema


@dataclass(frozen=True)
class FittedModel:
    """Everything that it takes to answer for new rows, and nothing else.

    The methods take a block of rows as `schema.rows` codes them. `steps` make prepared rows of
    those, with `columns`; the rungs, the outlier rule and `filling` go on from there. `n_clusters`
    picks the rung that was delivered.
    """

    schema: Schema
    steps: Steps
    columns: tuple[Column, ...]
    filling: Steps
    rungs: dict[int, Rung]
    n_clusters: int
    outlier_rule: OutlierRule
    group_names: tuple[str, ...] = ()

    def rung(self, n_clusters: int | None = None) -> Rung:
        """The partition into this many groups; by default the delivered one."""
        wanted = self.n_clusters if n_clusters is None else n_clusters
        if isinstance(wanted, bool) or wanted not in self.rungs:
            held = ", ".join(map(str, sorted(self.rungs)))
            raise InputError(
                f"The model has no partition into {wanted!r} groups, only into {held}. "
                "Fit it again with that number of groups."
            )
        return self.rungs[wanted]

    def prepared(self, block: Array) -> Array:
        """The rows as the methods saw them, but for filling."""
        return apply_steps(self.steps, block)

    def filled(self, block: Array) -> Array:
        """The prepared rows with their missing cells filled. Answers stay on their scales."""
        prepared = self.prepared(block)
        filled = apply_steps(self.filling, prepared)
        if filled is not prepared:
            for at, column in enumerate(self.columns):
                if column.levels or column.kind == "binary":
                    codes = np.rint(filled[:, at]).clip(0, max(len(column.levels) - 1, 1))
                    filled[:, at] = np.where(np.isnan(prepared[:, at]), codes, prepared[:, at])
        return filled

    def labels(self, block: Array, n_clusters: int | None = None) -> Array:
        return self.rung(n_clusters).labels(self.prepared(block))

    def probabilities(self, block: Array, n_clusters: int | None = None) -> Array:
        return self.rung(n_clusters).probabilities(self.prepared(block))

    def coordinates(self, block: Array, n_clusters: int | None = None) -> Array:
        return self.rung(n_clusters).coordinates(self.prepared(block))

    def outliers(self, block: Array) -> Array:
        """Whether each row fits none of the delivered groups."""
        return self.outlier_rule.flag(self.prepared(block))

    def to_dict(self) -> dict[str, Any]:
        """The "predictor" of a model file."""
        same = self.columns == self.schema.columns
        return {
            "schema": self.schema.to_dict(),
            "steps": self.steps,
            "columns": None if same else [column.to_dict() for column in self.columns],
            "filling": self.filling,
            "rungs": [self.rungs[count] for count in sorted(self.rungs)],
            "n_clusters": self.n_clusters,
            "outlier_rule": self.outlier_rule,
            "group_names": self.group_names,
        }

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        """The inverse of `to_dict`."""
        schema, columns = Schema.from_dict(saved["schema"]), saved["columns"]
        return cls(
            schema,
            saved["steps"],
            schema.columns if columns is None else tuple(map(Column.from_dict, columns)),
            saved["filling"],
            {rung.n_clusters: rung for rung in saved["rungs"]},
            saved["n_clusters"],
            saved["outlier_rule"],
            saved["group_names"],
        )
