"""A study's figures, and the page that holds them and the tables."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from tandemclust import plots
from tandemclust._core.errors import FitError, InputError
from tandemclust.plots.style import MUTED, colour, named_axis, plotly_text, styled
from tandemclust.report import Details, Section, Table, render_page
from tandemclust.report.blocks import Gallery
from tandemclust.study._checks import as_list
from tandemclust.study.fitting import fit_model
from tandemclust.study.grid import cell_name, matches
from tandemclust.study.methods import Method
from tandemclust.study.replicate import replicate_seeds
from tandemclust.study.sources import Sample
from tandemclust.study.standings import direction, standings
from tandemclust.study.summary import StudyResults

_PANELS_UNFOLDED = 6
_MOST_PANELS = 60
_CAPTIONS = {
    "clusters": "the clusters in the two coordinates that show them best",
    "groups": "the known groups in the coordinates",
    "variance": "the share of variance in the components",
    "silhouette": "the mean silhouette for each number of clusters",
}


def study_page(results: StudyResults) -> str:
    """One HTML file that works offline."""
    tables = [
        Details(title, [Table(list(table.columns), table.values.tolist(), left=[0])])
        for title, table in results.tables()
    ]
    sections = [
        Section(f"{index}: {direction(index)}", _range_blocks(results, index))
        for index in results.indices
    ]
    sections.append(Section("Tables", tables))
    if portraits := list(_portraits(results)):
        sections.append(Section("The first replicate", portraits))
    if results.notes:
        sections.append(Section("The data", [results.notes]))
    subtitle = f"{len(results.results)} fits, of which {results.n_failed} failed"
    return render_page(results.study.title, sections, subtitle, standings(results))


def _range_blocks(results: StudyResults, index: str) -> list[Any]:
    """A panel for each cell, with each method's mean and a line from its minimum to its maximum."""
    summary = results.summary.assign(label=results.method_labels(results.summary))
    axes = list(results.study.grid)
    cells = [rows for _, rows in summary.groupby(axes, sort=False)] if axes else [summary]
    labels = list(summary["label"].unique())
    shades = {name: colour(place) for place, name in enumerate(summary["clusterer"].unique())}
    low, high = summary[f"{index}_min"].min(), summary[f"{index}_max"].max()
    margin = 0.05 * (high - low) or 0.5
    panels = [
        styled(
            [_range_trace(rows, index, labels, shades)],
            20 * len(labels) + 70 + 16 * len(axes),
            title={"text": _panel_title(rows, axes), "font": {"size": 13}, "x": 0.5},
            xaxis={"range": [low - margin, high + margin]},
            yaxis=named_axis([plotly_text(label, 30) for label in labels])
            | {"range": [len(labels) - 0.5, -0.5]},
            margin={"t": 20 + 16 * len(axes), "b": 30},
        )
        for rows in cells[:_MOST_PANELS]
    ]
    caption = "A point is the mean over the replicates, and its line runs from minimum to maximum."
    if len(cells) > _MOST_PANELS:
        caption += f" {len(cells) - _MOST_PANELS} cells are left out; the tables hold them all."
    if len(panels) == 1:
        return [caption, *panels]
    if index == results.indices[0] or len(panels) <= _PANELS_UNFOLDED:
        return [caption, Gallery(panels)]
    return [caption, Details(f"The {len(panels)} cells", [Gallery(panels)])]


def _panel_title(rows: pd.DataFrame, axes: list[str]) -> str:
    return "<br>".join(plotly_text(cell_name({axis: rows[axis].iloc[0]}), 40) for axis in axes)


def _range_trace(
    rows: pd.DataFrame, index: str, labels: list[str], shades: dict[str, str]
) -> dict[str, Any]:
    mean, low, high = (rows[f"{index}_{name}"].to_numpy() for name in ("mean", "min", "max"))
    return {
        "type": "scatter",
        "mode": "markers",
        "x": mean,
        "y": [labels.index(label) for label in rows["label"]],
        "error_x": {"array": high - mean, "arrayminus": mean - low, "color": MUTED, "width": 3},
        "marker": {"size": 9, "color": [shades[name] for name in rows["clusterer"]]},
        "text": [plotly_text(label) for label in rows["label"]],
        "hovertemplate": "%{text}: %{x:.4f}<extra></extra>",
    }


def _portraits(results: StudyResults) -> Iterator[Any]:
    """A caption and a figure for each of the study's [[figures]] whose method has been run."""
    study = results.study
    data_seed, method_seed = replicate_seeds(study.seed, 1)
    for figure in study.document.get("figures", []):
        for position, cell in enumerate(study.cells):
            if not matches(cell.labels, figure.get("where", {})):
                continue
            for name in as_list(figure["method"]):
                if (position, name) not in results.covered:
                    continue
                method = next(method for method in cell.methods if method.name == name)
                subject = ", ".join(filter(None, [name, cell_name(cell.labels)]))
                yield f"{subject}: {_CAPTIONS[figure['kind']]}."
                try:
                    yield _draw(figure["kind"], method, cell.source.draw(data_seed), method_seed)
                except (FitError, InputError) as error:
                    yield f"It cannot be drawn. {error}"


def _draw(kind: str, method: Method, sample: Sample, seed: int) -> go.Figure:
    if kind == "silhouette":
        method = replace(method, n_clusters="auto", index="silhouette")
    X = sample.dataset
    model = fit_model(method, sample, seed)
    if kind == "silhouette":
        return plots.index_against_k(model)
    if kind == "variance":
        return plots.cumulative_variance(model)
    coordinates = pd.DataFrame(model.transform(X), columns=model.get_feature_names_out())
    if kind == "clusters":
        return plots.groups(coordinates, model.labels_)
    if sample.truth is None:
        raise InputError("The data have no known groups.")
    names = sample.group_names or [f"Group {group}" for group in range(sample.truth.max() + 1)]
    return plots.pairs(coordinates, np.array([*names, "No group"])[sample.truth])
