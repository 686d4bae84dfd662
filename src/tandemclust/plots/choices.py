"""What lay behind a model's choice of components and of the number of groups."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from tandemclust._core.errors import InputError
from tandemclust._core.typing import Array
from tandemclust.auto.wording import gap_text
from tandemclust.plots.style import DASHED, MUTED, as_text, colour, styled

INDEX_NAMES = {"calinski-harabasz": "Calinski-Harabasz", "silhouette": "Silhouette", "bic": "BIC"}


def kurtosis_scree(source: Any, /, selected: Sequence[int] | None = None) -> go.Figure:
    """The generalised kurtosis of each invariant component, with the selected ones marked.

    Pass a fitted `ICS`, a `TandemClustering` that holds one, or the values and `selected`.
    """
    if _is_model(source):
        kurtosis = _fitted(source, "kurtosis_", "ICS")
        selected = _fitted(source, "selected_", "ICS") if selected is None else selected
    else:
        kurtosis = np.asarray(source, dtype=float)
    kept = np.isin(np.arange(len(kurtosis)), [] if selected is None else selected)
    titles = {"xaxis_title": "Invariant component", "yaxis_title": "Generalised kurtosis"}
    return _marked_line(np.arange(len(kurtosis)) + 1, kurtosis, kept, "Selected", **titles)


def cumulative_variance(source: Any, /, n_kept: int = 0) -> go.Figure:
    """The share of variance in the first principal components, with the kept ones marked.

    Pass a fitted `CorrelationPCA`, a `TandemClustering` that holds one, or all the eigenvalues
    and `n_kept`.
    """
    if _is_model(source):
        variances = _fitted(source, "eigenvalues_", "CorrelationPCA")
        n_kept = n_kept or len(_fitted(source, "components_", "CorrelationPCA"))
    else:
        variances = np.asarray(source, dtype=float)
    counts = np.arange(len(variances)) + 1
    return _marked_line(
        counts,
        np.cumsum(variances) / np.sum(variances),
        counts <= n_kept,
        "Kept",
        xaxis_title="Number of principal components",
        yaxis={"title": "Share of variance", "tickformat": ".0%", "range": [0, 1.05]},
    )


def index_against_k(source: Any, /, name: str = "Index") -> go.Figure:
    """The index for each number of groups, with the best marked.

    Pass a `TandemClustering` fitted with `n_clusters="auto"`, or a mapping from k to a value of
    which more is better.
    """
    scores: Mapping[int, float] = getattr(
        source, "index_scores_", {} if _is_model(source) else source
    )
    counts = np.array([k for k in sorted(scores) if np.isfinite(scores[k])])
    if not len(counts):
        raise InputError(
            'There are no index values. Fit a TandemClustering with n_clusters="auto".'
        )
    values = np.array([scores[k] for k in counts])
    name = INDEX_NAMES.get(source.index, name) if _is_model(source) else name
    titles = {"xaxis_title": "Number of groups", "yaxis_title": as_text(name)}
    return _marked_line(counts, values, counts == counts[values.argmax()], "Best", **titles)


def evidence(source: Any, /, chosen: int | None = None) -> go.Figure:
    """The gap between the closest two groups for each k, against the gap that is needed.

    Pass a fitted `AutoTandem`, or its `evidence_` and the `chosen` number of groups.
    """
    if _is_model(source):
        source, chosen = _fitted(source, "evidence_", "AutoTandem"), source.n_clusters_
    splits = source.splits
    # An infinite gap still needs a bar that ends.
    top = max([1.5 * source.gap_needed, *(split.gap for split in splits if np.isfinite(split.gap))])
    traces = []
    for supported, name, shade in ((True, "Supported", colour(0)), (False, "Not supported", MUTED)):
        bars = [split for split in splits if split.supported == supported]
        trace = go.Bar(
            x=[split.n_clusters for split in bars],
            y=np.clip([split.gap for split in bars], 0, top),
            text=[
                gap_text(split.gap) + "<br>chosen" * (split.n_clusters == chosen) for split in bars
            ],
            textposition="outside",
            width=0.6,
            name=name,
            marker_color=shade,
            hoverinfo="skip",
        )
        traces.append(trace)
    across = {"xref": "paper", "x0": 0, "x1": 1, "y0": source.gap_needed, "y1": source.gap_needed}
    counts = [split.n_clusters for split in splits] or [2]
    return styled(
        traces,
        340,
        shapes=[
            {"type": "line", **across, "line": DASHED, "name": "Gap needed", "showlegend": True}
        ],
        barmode="overlay",
        showlegend=True,
        xaxis={
            "title": "Number of groups",
            "tickvals": counts,
            "range": [min(counts) - 1, max(counts) + 1],
        },
        yaxis={"title": "Gap (standard errors)", "range": [0, 1.25 * top]},
    )


def _is_model(source: Any) -> bool:
    return hasattr(source, "fit")


def _fitted(model: Any, attribute: str, owner: str) -> Any:
    for part in (model, getattr(model, "reducer_", None)):
        if hasattr(part, attribute):
            return getattr(part, attribute)
    raise InputError(
        f"This figure needs a fitted {owner}, but got a {type(model).__name__} without one."
    )


def _marked_line(x: Array, y: Array, marked: Array, name: str, **layout: Any) -> go.Figure:
    hover = "%{x}: %{y:.4g}<extra></extra>"
    line = go.Scatter(
        x=x, y=y, mode="lines+markers", line_color=MUTED, showlegend=False, hovertemplate=hover
    )
    marks = go.Scatter(
        x=x[marked],
        y=y[marked],
        mode="markers",
        marker={"color": colour(0), "size": 12 if len(x) <= 50 else 6, "symbol": "diamond"},
        name=name,
        showlegend=True,
        hovertemplate=hover,
    )
    return styled([line, marks], 340, xaxis_dtick=1 if len(x) <= 20 else None, **layout)
