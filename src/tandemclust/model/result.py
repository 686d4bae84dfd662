"""The one typed result of a fit, for the estimators, the report, the commands and the file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np

from tandemclust._core.notes import Note
from tandemclust._core.stored import Stored
from tandemclust._core.typing import Array
from tandemclust.model.diagnostics import Decision
from tandemclust.model.fitted import FittedModel


@dataclass(frozen=True)
class Baseline(Stored):
    """The fitted rows in brief, to compare new ones with. Of a long table it describes a sample.

    Each row counts once, whatever its weight, as the new ones do.
    `shares` are those of the delivered groups. `means`, `spreads` (standard deviations) and
    `missing` (shares of the cells) have an entry for each of the schema's columns. `levels` maps
    the position of a worded column to the shares of its levels.
    """

    n_rows: int
    shares: Array
    outlier_share: float
    means: Array
    spreads: Array
    missing: Array
    levels: dict[int, Array]


@dataclass(frozen=True)
class Spectrum(Stored):
    """A reducer's kurtosis or variance for all its components, and the numbers of those kept."""

    measure: Literal["kurtosis", "variance"]
    values: tuple[float, ...]
    kept: tuple[int, ...]


@dataclass(frozen=True)
class Result:
    """A fitted model, and what can be said of its fit.

    `method` is the estimator as it would be written in Python, and `asked` says whether the number
    of groups was given. The default method has a `decision`, and a fixed recipe has none. A model
    of format version 1 has no `baseline`.

    The other fields are a recipe's: the `index` that chose the number of groups with its
    `index_scores`, the reducer's `spectrum`, the names of the `axes`, and whether known groups
    chose those (`supervised`).
    """

    model: FittedModel
    method: str
    asked: bool
    notes: tuple[Note, ...]
    columns_used: tuple[str, ...]
    decision: Decision | None = None
    baseline: Baseline | None = None
    index: str | None = None
    index_scores: dict[int, float] = field(default_factory=dict)
    spectrum: Spectrum | None = None
    axes: tuple[str, ...] = ()
    supervised: bool = False

    def axis_names(self, n_clusters: int | None = None) -> tuple[str, ...]:
        """The names of a rung's coordinates: the recipe's own, or axis1, axis2, ..."""
        empty = np.full((1, len(self.model.columns)), np.nan)
        count = self.model.rung(n_clusters).coordinates(empty).shape[1]
        own = len(self.axes) == count and n_clusters in (None, self.model.n_clusters)
        return self.axes if own else tuple(f"axis{j + 1}" for j in range(count))

    def to_dict(self) -> dict[str, Any]:
        """The "diagnostics" of a model file: everything but the model."""
        every = self.columns_used == tuple(column.name for column in self.model.columns)
        return {
            "method": self.method,
            "asked": self.asked,
            "notes": self.notes,
            "columns_used": None if every else self.columns_used,
            "decision": self.decision,
            "baseline": self.baseline,
            "index": self.index,
            "index_scores": self.index_scores,
            "spectrum": self.spectrum,
            "axes": self.axes,
            "supervised": self.supervised,
        }

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any], model: FittedModel) -> Self:
        """The inverse of `to_dict`."""
        used = saved["columns_used"] or tuple(column.name for column in model.columns)
        return cls(model, **{**saved, "columns_used": used})
