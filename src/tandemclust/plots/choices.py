"""What lay behind a model's choice of components and of the number of groups."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import floor
from typing import TYPE_CHECKING, Any

import numpy as np

from tandemclust._core.errors import InputError
from tandemclust._core.typing import Array
from tandemclust.model.diagnostics import Evidence
from tandemclust.model.verdicts import INDEX_TITLES
from tandemclust.plots.sampling import final_step
from tandemclust.plots.style import DASHED, MUTED, Chart, colour, styled, titled

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


def kurtosis_scree(source: Any, /, selected: Sequence[int] | None = None) -> Figure:
    """Draw the generalised kurtosis of each invariant component, and mark the selected ones.

    Parameters
    ----------
    source : estimator, Pipeline or array-like of shape (n_components,)
        A fitted `ICS`, a `TandemClustering` that holds one, or the values themselves.
    selected : sequence of int, default=None
        The components to mark, from 0. None takes the model's.

    Returns
    -------
    plotly.graph_objects.Figure
        A line, and the marks.

    Examples
    --------
    >>> from tandemclust.plots import kurtosis_scree
    >>> kurtosis_scree([1.6, 1.0, 0.9, 0.5], selected=[0, 3]).data[1].x.tolist()
    [1, 4]
    """
    if _is_model(source):
        selected = _fitted(source, "selected_", "ICS") if selected is None else selected
        source = _fitted(source, "kurtosis_", "ICS")
    return scree_chart(source, [] if selected is None else selected).figure()


def cumulative_variance(source: Any, /, n_kept: int = 0) -> Figure:
    """Draw the share of variance in the first principal components, and mark the kept ones.

    Parameters
    ----------
    source : estimator, Pipeline or array-like of shape (n_components,)
        A fitted `CorrelationPCA`, a `TandemClustering` that holds one, or all the eigenvalues.
    n_kept : int, default=0
        How many components to mark. With a model, 0 takes the number that it kept.

    Returns
    -------
    plotly.graph_objects.Figure
        A line, and the marks.

    Examples
    --------
    >>> from tandemclust.plots import cumulative_variance
    >>> cumulative_variance([2.0, 1.0, 1.0], n_kept=2).data[1].y.tolist()
    [0.5, 0.75]
    """
    if _is_model(source):
        n_kept = n_kept or len(_fitted(source, "components_", "CorrelationPCA"))
        source = _fitted(source, "eigenvalues_", "CorrelationPCA")
    return variance_chart(source, n_kept).figure()


def index_against_k(source: Any, /, name: str = "Index") -> Figure:
    """Draw the index for each number of groups, and mark the best.

    Parameters
    ----------
    source : estimator, Pipeline or mapping of int to float
        A `TandemClustering` fitted with `n_clusters="auto"`, or a value for each number of
        groups, of which more is better.
    name : str, default="Index"
        The title of the axis, for a mapping.

    Returns
    -------
    plotly.graph_objects.Figure
        A line, and the mark.

    Examples
    --------
    >>> from tandemclust.plots import index_against_k
    >>> index_against_k({2: 0.4, 3: 0.7, 4: 0.5}, "Silhouette").data[1].x.tolist()
    [3]
    """
    if _is_model(source):
        model = final_step(source)
        source = getattr(model, "index_scores_", {})
        name = INDEX_TITLES.get(model.index, name) if source else name
    return index_chart(source, name).figure()


def evidence(source: Any, /, chosen: int | None = None) -> Figure:
    """Draw the valley between the closest two groups for each k, against the threshold.

    Parameters
    ----------
    source : estimator, Pipeline or Evidence
        A fitted `AutoTandem`, or its `evidence_`.
    chosen : int, default=None
        The number of groups to mark as chosen. A model gives its own.

    Returns
    -------
    plotly.graph_objects.Figure
        Bars for the numbers that are supported, and for those that are not.

    Examples
    --------
    >>> import numpy as np
    >>> from tandemclust import AutoTandem
    >>> from tandemclust.plots import evidence
    >>> X = np.random.default_rng(0).normal(size=(120, 2)) + 12 * (np.arange(120) % 2)[:, None]
    >>> evidence(AutoTandem(max_clusters=2, random_state=0).fit(X)).data[0].x
    (2,)
    """
    if _is_model(source):
        source, chosen = _fitted(source, "evidence_", "AutoTandem"), final_step(source).n_clusters_
    return evidence_chart(source, chosen).figure()


def scree_chart(kurtosis: Sequence[float], selected: Sequence[int]) -> Chart:
    places = np.arange(len(kurtosis))
    values, marked = np.asarray(kurtosis, dtype=float), np.isin(places, selected)
    axis = titled("Generalised kurtosis")
    return _marked_line(places + 1, values, marked, "Selected", "Invariant component", axis)


def variance_chart(variances: Sequence[float], n_kept: int) -> Chart:
    counts, shares = np.arange(len(variances)) + 1, np.cumsum(variances) / np.sum(variances)
    axis = titled("Share of variance", tickformat=".0%", range=[0, 1.05])
    return _marked_line(counts, shares, counts <= n_kept, "Kept", "Principal components", axis)


def index_chart(scores: Mapping[int, float], name: str) -> Chart:
    counts = np.array([k for k in sorted(scores) if np.isfinite(scores[k])])
    if not len(counts):
        raise InputError(
            'There are no index values. Fit a TandemClustering with n_clusters="auto".'
        )
    values = np.array([scores[k] for k in counts])
    best = counts == counts[values.argmax()]
    return _marked_line(counts, values, best, "Best", "Number of groups", titled(name))


def evidence_chart(evidence: Evidence, chosen: int | None) -> Chart:
    splits, threshold = evidence.splits, evidence.gap_needed
    # An infinite valley still needs a bar that ends.
    top = max([1.5 * threshold, *(split.gap for split in splits if np.isfinite(split.gap))])
    traces = []
    for supported, name, shade in ((True, "Supported", colour(0)), (False, "Not supported", MUTED)):
        bars = [split for split in splits if split.supported == supported]
        marks = ["<br>chosen" if split.n_clusters == chosen else "" for split in bars]
        traces.append(
            {
                "type": "bar",
                "x": [split.n_clusters for split in bars],
                "y": np.clip([split.gap for split in bars], 0, top),
                "text": [valley_text(s.gap) + mark for s, mark in zip(bars, marks, strict=True)],
                "textposition": "outside",
                "constraintext": "none",
                "textfont": {"size": 11},
                "width": 0.6,
                "name": name,
                "marker": {"color": shade},
                "hoverinfo": "skip",
            }
        )
    across = {"xref": "paper", "x0": 0, "x1": 1, "y0": threshold, "y1": threshold}
    counts = [split.n_clusters for split in splits] or [2]
    return styled(
        traces,
        340,
        shapes=[
            {"type": "line", **across, "line": DASHED, "name": "Threshold", "showlegend": True}
        ],
        barmode="overlay",
        showlegend=True,
        xaxis=_counting_axis("Number of groups", len(counts))
        | {"range": [min(counts) - 0.7, max(counts) + 0.7]},
        yaxis=titled("Valley (standard errors)", range=[0, 1.25 * top]),
    )


def valley_text(depth: float) -> str:
    """A valley's depth, rounded down so that one below the threshold never seems to reach it."""
    if depth == np.inf:
        return "empty"
    return f"{floor(10 * depth) / 10:.1f}" if depth >= 0.1 else "none"


def _is_model(source: Any) -> bool:
    return hasattr(source, "fit")


def _fitted(source: Any, attribute: str, owner: str) -> Any:
    model = final_step(source)
    for part in (model, getattr(model, "reducer_", None)):
        if hasattr(part, attribute):
            return getattr(part, attribute)
    raise InputError(
        f"This figure needs a fitted {owner}, but got a {type(model).__name__} without one."
    )


def _counting_axis(title: str, n_ticks: int) -> dict[str, Any]:
    return titled(title, dtick=1) if n_ticks <= 15 else titled(title)


def _marked_line(
    x: Array, y: Array, marked: Array, name: str, x_title: str, y_axis: dict[str, Any]
) -> Chart:
    points = {"type": "scatter", "hovertemplate": "%{x}: %{y:.4g}<extra></extra>"}
    line = {"x": x, "y": y, "mode": "lines+markers", "line": {"color": MUTED}, "showlegend": False}
    marks = {
        "x": x[marked],
        "y": y[marked],
        "mode": "markers",
        "marker": {"color": colour(0), "size": 12 if len(x) <= 50 else 6, "symbol": "diamond"},
        "name": name,
        "showlegend": True,
    }
    across = _counting_axis(x_title, len(x))
    return styled([points | line, points | marks], 340, xaxis=across, yaxis=y_axis)
