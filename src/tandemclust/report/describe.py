"""From a fitted model and its table to a `Summary`."""

import logging
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from tandemclust._core.errors import InputError
from tandemclust._core.parts import resolve
from tandemclust._core.typing import Seed, TableLike
from tandemclust.plots.choices import INDEX_NAMES
from tandemclust.plots.sample import Sample
from tandemclust.plots.sampling import check_lengths, sample_of_model
from tandemclust.reduce import ICS, DiscriminatoryRule
from tandemclust.report.contrasts import find_contrasts
from tandemclust.report.crosstabs import category_tables, truth_table
from tandemclust.report.outliers import oddest_rows
from tandemclust.report.stability import measure_stability
from tandemclust.report.summary import Group, Reduction, Summary
from tandemclust.report.traits import group_traits, telling_variables
from tandemclust.report.wording import counted

logger = logging.getLogger(__name__)

_UNFAIR = "The known groups chose the components, so the ARI with them is not a fair test."


def summarize(
    model: Any,
    X: TableLike,
    *,
    labels: Any = None,
    outliers: Any = None,
    sizes: Sequence[int] | None = None,
    n_outliers: int | None = None,
    row_names: Sequence[Any] | None = None,
    categories: TableLike = None,
    truth: Any = None,
    source: str | None = None,
    set_aside: Mapping[str, str] | None = None,
    notes: Sequence[str] = (),
    command: Sequence[str] | None = None,
    n_resamples: int | None = None,
    random_state: Seed = 0,
) -> Summary:
    """Describe the groups that a fitted `AutoTandem` or `TandemClustering` finds in X.

    Parameters
    ----------
    labels, outliers : the model's answers for the rows of X, to save predicting them again.
    sizes, n_outliers : the totals of the whole table, when X is only a sample of it.
    row_names : what to call each row. The default is a data frame's index, or "row 1", ...
    categories : a data frame of text columns, to be counted by group.
    truth : known classes, to be compared with the groups. They may have gaps.
    source, set_aside, notes, command : the table's name, its unused columns with the reasons,
        remarks on how it was read, and the arguments of the command that was run.
    n_resamples : the number of refits that measure stability. None chooses as many as are cheap.
    """
    check_lengths(
        len(X),
        labels=labels,
        outliers=outliers,
        row_names=row_names,
        categories=categories,
        truth=truth,
    )
    logger.info("Describing the groups")
    rng = np.random.default_rng(check_random_state(random_state).randint(2**31))
    k = int(model.n_clusters_)
    labels = np.asarray(model.predict(X) if labels is None else labels, dtype=np.intp)
    outliers = np.asarray(model.predict_outliers(X) if outliers is None else outliers, dtype=bool)
    if labels.min() < 0 or labels.max() >= k or (sizes is not None and len(sizes) != k):
        raise InputError(f"`labels` and `sizes` must describe the model's groups, 0 to {k - 1}.")

    oddest = oddest_rows(model, X, labels, outliers, row_names, rng)
    sample = sample_of_model(
        model, X, labels, outliers, row_names, rng, [odd.row for odd in oddest]
    )
    if sizes is not None:
        sample = replace(sample, sizes=np.asarray(sizes))
    divided = len(sample.present) > 1
    stability, overlaps = (
        measure_stability(model, X, labels, truth, n_resamples, rng) if divided else (None, {})
    )
    silhouette, silhouettes = _silhouettes(sample) if divided else (None, {})
    traits = group_traits(sample.ordinary()) if divided else {}
    known, ari = (None, None) if truth is None else truth_table(truth, labels, k)
    evidence = getattr(model, "evidence_", None)
    index_scores = dict(getattr(model, "index_scores_", {}))
    n_rows = int(sample.sizes.sum())
    return Summary(
        source=None if source is None else str(source),
        headline=_headline(model),
        verdict=_verdict(model),
        supported=None if evidence is None else bool(evidence.supported),
        n_clusters=k,
        n_rows=n_rows,
        n_rows_given=len(labels),
        n_outliers=int(outliers.sum() if n_outliers is None else n_outliers),
        columns_used=sample.columns,
        set_aside={**getattr(model, "set_aside_", {}), **(set_aside or {})},
        notes=(*notes, *model.notes_),
        method=" ".join(repr(model).split()),
        explanation=getattr(model, "explanation_", ""),
        command=None if command is None else shlex.join(map(str, command)),
        groups=tuple(
            Group(g, size, size / n_rows, silhouettes.get(g), overlaps.get(g), traits.get(g, ""))
            for g, size in enumerate(sample.sizes.tolist())
        ),
        silhouette=silhouette,
        stability=stability,
        variables=telling_variables(sample.ordinary()) if divided else (),
        contrasts=find_contrasts(sample),
        categories=category_tables(categories, labels, k)
        if divided and categories is not None
        else (),
        ari=ari,
        truth=known,
        evidence=evidence,
        candidates=tuple(getattr(model, "candidates_", ())),
        index=INDEX_NAMES[model.index] if index_scores else None,
        index_scores=index_scores,
        reduction=_reduction(getattr(model, "reducer_", None)),
        outliers=oddest,
        sample=sample,
    )


def uses_known_groups(model: Any) -> bool:
    """Whether the model, fitted or not, is a recipe that chooses its components by `y`."""
    reducer = resolve("reducer", getattr(model, "reducer", None))
    return isinstance(reducer, ICS) and isinstance(
        resolve("rule", reducer.select), DiscriminatoryRule
    )


def _headline(model: Any) -> str:
    groups = counted(model.n_clusters_, "group")
    asked = model.n_clusters != "auto"
    if asked and model.n_clusters_ == 1:
        return "1 group, as asked"
    if not hasattr(model, "evidence_"):
        return f"{groups}, not tested"
    if model.n_clusters_ == 1:
        return "No groups found"
    if not model.evidence_.supported:
        return (
            f"{groups} as asked, but not clearly apart" if asked else f"{groups}, not clearly apart"
        )
    return f"{groups} as asked, and the data agree" if asked else f"{groups} found"


def _verdict(model: Any) -> tuple[str, ...]:
    if hasattr(model, "verdict_"):
        return (model.verdict_,)
    groups = counted(model.n_clusters_, "group")
    if scores := model.index_scores_:
        choice = (
            f"Of {min(scores)} to {max(scores)} groups, {model.n_clusters_} scored best on the "
            f"{INDEX_NAMES[model.index]} index."
        )
    else:
        choice = f"The rows were put into {groups}{', as asked' * (model.n_clusters != 'auto')}."
    return (
        choice,
        "A fixed recipe does not test whether groups are real: it divides pure noise too.",
        "The automatic method (AutoTandem, or --method auto) does test that.",
        *[_UNFAIR] * uses_known_groups(model),
    )


def _silhouettes(sample: Sample) -> tuple[float, dict[int, float]]:
    thinned, widths = sample.silhouettes()
    by_group = {group: float(widths[thinned.labels == group].mean()) for group in thinned.present}
    return float(np.average(widths, weights=thinned.weights)), by_group


def _reduction(reducer: Any) -> Reduction | None:
    if hasattr(reducer, "kurtosis_"):
        return Reduction("kurtosis", tuple(reducer.kurtosis_), tuple(reducer.selected_))
    if hasattr(reducer, "eigenvalues_") and hasattr(reducer, "components_"):
        kept = tuple(range(len(reducer.components_)))
        return Reduction("variance", tuple(reducer.eigenvalues_), kept)
    return None
