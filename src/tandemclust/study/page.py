"""A study's figures, and the page that holds them and the tables."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from tandemclust import plots
from tandemclust._core.errors import FitError, InputError
from tandemclust.plots.style import MUTED, as_text, colour, styled
from tandemclust.report import Details, Section, Table, render_page
from tandemclust.study._checks import as_list
from tandemclust.study.fitting import as_table, fit_model
from tandemclust.study.grid import cell_name, matches
from tandemclust.study.methods import Method
from tandemclust.study.replicate import replicate_seeds
from tandemclust.study.sources import Sample
from tandemclust.study.summary import StudyResults

_PANELS_ACROSS = 3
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
    sections = [Section(index, _range_blocks(results, index)) for index in results.indices]
    sections.append(Section("Tables", tables))
    if portraits := list(_portraits(results)):
        sections.append(Section("The first replicate", portraits))
    if results.notes:
        sections.append(Section("The data", [results.notes]))
    subtitle = f"{len(results.results)} fits, of which {results.n_failed} failed"
    return render_page(results.study.title, sections, subtitle)


def index_ranges(results: StudyResults, index: str) -> go.Figure:
    """A panel for each cell, with each method's mean and a line from its minimum to its maximum."""
    summary = results.summary.assign(label=results.method_labels(results.summary))
    axes = list(results.study.grid)
    cells = [rows for _, rows in summary.groupby(axes, sort=False)] if axes else [summary]
    cells = cells[:_MOST_PANELS]
    labels = list(summary["label"].unique())
    shades = {name: colour(place) for place, name in enumerate(summary["clusterer"].unique())}
    across = min(_PANELS_ACROSS, len(cells))
    down = ceil(len(cells) / across)
    height = down * (20 * len(labels) + 90) + 40
    titles = [as_text(cell_name({axis: rows[axis].iloc[0] for axis in axes})) for rows in cells]
    figure = make_subplots(
        down,
        across,
        subplot_titles=titles,
        shared_yaxes=True,
        vertical_spacing=75 / height,
        figure=styled([], height, showlegend=False),
    )
    figure.add_traces(
        [_range_trace(rows, index, labels, shades) for rows in cells],
        rows=[place // across + 1 for place in range(len(cells))],
        cols=[place % across + 1 for place in range(len(cells))],
    )
    low, high = summary[f"{index}_min"].min(), summary[f"{index}_max"].max()
    margin = 0.05 * (high - low) or 0.5
    figure.update_xaxes(range=[low - margin, high + margin])
    figure.update_yaxes(
        tickvals=list(range(len(labels))),
        ticktext=[as_text(label, 40) for label in labels],
        range=[len(labels) - 0.5, -0.5],
    )
    return figure.update_annotations(font_size=12)


def _range_blocks(results: StudyResults, index: str) -> list[Any]:
    caption = "A point is the mean over the replicates, and its line runs from minimum to maximum."
    if len(results.study.cells) > _MOST_PANELS:
        caption += f" At most {_MOST_PANELS} cells are drawn; the tables hold them all."
    return [caption, index_ranges(results, index)]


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
        "text": [as_text(label) for label in rows["label"]],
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
    X = as_table(sample)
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
