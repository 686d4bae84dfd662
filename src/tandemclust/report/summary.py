"""Everything that the report says about a clustering, as plain data."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd

from tandemclust._core.typing import Array
from tandemclust.model.diagnostics import Candidate, Evidence, Grade
from tandemclust.model.result import Result
from tandemclust.plots.style import Chart
from tandemclust.report.notebook import summary_html
from tandemclust.report.places import ColumnPlaces, RowPlaces
from tandemclust.report.portraits import Portrait
from tandemclust.report.seasons import Seasons

FORMAT_VERSION = 1
_FOR_FIGURES_ONLY = {"exported": False}


@dataclass(frozen=True)
class Group:
    """One group. `size` counts its rows, outliers too, and `share` weighs them.

    `stability` is a mean Jaccard overlap.
    """

    label: int
    name: str
    size: int
    share: float
    silhouette: float | None
    stability: float | None
    description: str


@dataclass(frozen=True)
class Variable:
    """A column: the share of its variance that lies between groups, and its typical values.

    The `statistic` is "median", "mean", or the "share" of the column's most telling `level`.
    """

    name: str
    explained: float
    statistic: str
    level: str | None
    typical: tuple[float | None, ...]
    overall: float | None


@dataclass(frozen=True)
class ThresholdRule:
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
    rule: ThresholdRule
    best_variable: str
    best_variable_accuracy: float
    sentence: str
    scores: Array | None = field(repr=False, compare=False, metadata=_FOR_FIGURES_ONLY)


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
class KeptComponents:
    """The spectrum of an ICS ("kurtosis") or a PCA ("variance"), and the components kept."""

    kind: str
    values: tuple[float, ...]
    selected: tuple[int, ...]


@dataclass(frozen=True, repr=False)
class Summary:
    """What `summarize` found. All text is raw: escape it for wherever it is shown.

    When the model has one group, `segments` holds its suggested segmentation, and the
    descriptions, profiles, contrasts and counts are those of the segments.

    Attributes
    ----------
    headline : str
        The finding in a few words.
    verdict : tuple of str
        The finding in sentences.
    grade : {"clear", "borderline", "none"} or None
        How sure the default method is of the groups. None for a fixed recipe.
    n_clusters, suggested_k : int
        The number of groups, and the number of groups or segments that are described.
    groups, segments, described : tuple of Group
        Each has a `label`, `name`, `size`, `share`, `silhouette`, `stability` and `description`.
        `described` is `segments` if there are any, and else `groups`.
    descriptions : tuple of str
        The description of each of `described`.
    profiles, ladder : pandas.DataFrame
        The typical values of each group, and the evidence for each number of groups.

    See Also
    --------
    summarize : Make one.
    render_html : Lay one out as a page.

    Notes
    -----
    Every other key of summary.json is an attribute too.

    Examples
    --------
    >>> import pandas as pd
    >>> from tandemclust import TandemClustering
    >>> from tandemclust.report import summarize
    >>> table = pd.DataFrame({"age": [21.0, 23, 24, 26, 61, 64, 65]})
    >>> summary = summarize(TandemClustering(2, random_state=0).fit(table), table)
    >>> summary.profiles
      variable level statistic  Group 0  Group 1  All rows
    0      age          median     23.5     64.0      26.0
    """

    source: str | None
    headline: str
    verdict: tuple[str, ...]
    supported: bool | None
    grade: Grade | None
    n_clusters: int
    suggested_k: int
    n_rows: int
    n_rows_given: int
    n_rows_described: int
    n_outliers: int
    columns_used: tuple[str, ...]
    set_aside: dict[str, str]
    notes: tuple[str, ...]
    method: str
    explanation: str
    command: str | None
    groups: tuple[Group, ...]
    segments: tuple[Group, ...]
    descriptions: tuple[str, ...]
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
    reduction: KeptComponents | None
    outliers: tuple[Outlier, ...]
    seasons: Seasons | None
    result: Result = field(compare=False, metadata=_FOR_FIGURES_ONLY)
    portrait: Portrait = field(compare=False, metadata=_FOR_FIGURES_ONLY)
    silhouettes: Chart | None = field(compare=False, metadata=_FOR_FIGURES_ONLY)
    places: ColumnPlaces | RowPlaces | None = field(compare=False, metadata=_FOR_FIGURES_ONLY)

    @property
    def described(self) -> tuple[Group, ...]:
        """The suggested segments of a table without groups, and else the groups."""
        return self.segments or self.groups

    @property
    def profiles(self) -> pd.DataFrame:
        """A line for each variable or level, and a column for each group and for all rows."""
        return self.portrait.frame()

    @property
    def ladder(self) -> pd.DataFrame:
        """A line for each number of groups that was tried."""
        if decision := self.result.decision:
            return decision.evidence.ladder()
        if self.index_scores:
            return pd.DataFrame(self.index_scores.items(), columns=["k", self.index])
        return pd.DataFrame({"k": [self.n_clusters]})

    def to_dict(self) -> dict[str, Any]:
        """The content of summary.json: strict JSON, with None for a number that is not finite."""
        content = {"format_version": FORMAT_VERSION, **_plain(self)}
        if self.truth is None:
            del content["ari"], content["truth"]
        return content

    def __repr__(self) -> str:
        lines = (
            f"  {group.name} ({group.size:,}): {group.description}" for group in self.described
        )
        return "\n".join([f"Summary of {self.n_rows:,} rows: {self.headline}", *lines])

    def _repr_html_(self) -> str:
        return summary_html(self.headline, self.verdict, self.portrait)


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
