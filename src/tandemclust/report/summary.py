"""Everything that the report says about a clustering, as plain data."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any

import numpy as np

from tandemclust._core.typing import Array
from tandemclust.model.diagnostics import Candidate, Evidence
from tandemclust.plots.sample import Sample

FORMAT_VERSION = 1
_FOR_FIGURES_ONLY = {"exported": False}


@dataclass(frozen=True)
class Group:
    """One group. `size` counts its outliers too; `stability` is a mean Jaccard overlap."""

    label: int
    size: int
    share: float
    silhouette: float | None
    stability: float | None
    description: str


@dataclass(frozen=True)
class Variable:
    """A column: the share of its variance that lies between groups, and its typical values."""

    name: str
    explained: float
    typical: tuple[float | None, ...]


@dataclass(frozen=True)
class Rule:
    """`formula` exceeds `threshold` for the shares `right_above` of one side's rows, and does not
    for `right_below` of the other side's."""

    formula: str
    columns: tuple[str, ...]
    threshold: float
    right_above: float
    right_below: float

    @property
    def accuracy(self) -> float:
        return (self.right_above + self.right_below) / 2


@dataclass(frozen=True)
class Contrast:
    """The simplest good rule that tells the groups `above` from the groups `below`."""

    above: tuple[int, ...]
    below: tuple[int, ...]
    rule: Rule
    best_variable: str
    best_variable_accuracy: float
    sentence: str
    scores: Array = field(repr=False, compare=False, metadata=_FOR_FIGURES_ONLY)


@dataclass(frozen=True)
class Crosstab:
    """A text column against the groups: `counts[level][group]`, and Cramér's V."""

    name: str
    levels: tuple[str, ...]
    counts: tuple[tuple[int, ...], ...]
    association: float


@dataclass(frozen=True)
class Outlier:
    """A flagged row, by position from 0, with the column in which it is most unusual."""

    row: int
    name: str
    group: int
    column: str
    value: float
    typical: float
    reason: str


@dataclass(frozen=True)
class Stability:
    """How the groups' stability was measured, or why it was not."""

    n_resamples: int
    n_rows: int
    sentence: str


@dataclass(frozen=True)
class Reduction:
    """The spectrum of an ICS ("kurtosis") or a PCA ("variance"), and the components kept."""

    kind: str
    values: tuple[float, ...]
    selected: tuple[int, ...]


@dataclass(frozen=True)
class Summary:
    """The result of `summarize`. All text is raw: escape it for wherever it is shown."""

    source: str | None
    headline: str
    verdict: tuple[str, ...]
    supported: bool | None
    n_clusters: int
    n_rows: int
    n_rows_given: int
    n_outliers: int
    columns_used: tuple[str, ...]
    set_aside: dict[str, str]
    notes: tuple[str, ...]
    method: str
    explanation: str
    command: str | None
    groups: tuple[Group, ...]
    silhouette: float | None
    stability: Stability | None
    variables: tuple[Variable, ...]
    contrasts: tuple[Contrast, ...]
    categories: tuple[Crosstab, ...]
    ari: float | None
    truth: Crosstab | None
    evidence: Evidence | None
    candidates: tuple[Candidate, ...]
    index: str | None
    index_scores: dict[int, float]
    reduction: Reduction | None
    outliers: tuple[Outlier, ...]
    sample: Sample = field(repr=False, compare=False, metadata=_FOR_FIGURES_ONLY)

    def to_dict(self) -> dict[str, Any]:
        """The content of summary.json: strict JSON, with None for a number that is not finite."""
        content = {"format_version": FORMAT_VERSION, **_plain(self)}
        if self.truth is None:
            del content["ari"], content["truth"]
        return content


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        names = (entry.name for entry in fields(value) if entry.metadata.get("exported", True))
        return {name: _plain(getattr(value, name)) for name in names}
    if isinstance(value, Mapping):
        return {str(key): _plain(entry) for key, entry in value.items()}
    if isinstance(value, tuple | list | np.ndarray):
        return list(map(_plain, value))
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value
