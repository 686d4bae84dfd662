"""From a fitted model and its table to a `Summary`."""

import logging
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tandemclust._core.errors import InputError
from tandemclust._core.linalg import reciprocal
from tandemclust._core.typing import Array, Seed, TableLike
from tandemclust.model.verdicts import INDEX_TITLES, finding
from tandemclust.plots.rows import as_series, check_lengths, take_frame
from tandemclust.plots.sample import RowSample
from tandemclust.plots.sampling import ClusteredTable, final_step
from tandemclust.plots.separation import silhouette_chart
from tandemclust.plots.style import Chart
from tandemclust.report.contrasts import find_contrasts
from tandemclust.report.crosstabs import code_other_columns, truth_table
from tandemclust.report.outliers import oddest_rows
from tandemclust.report.places import ColumnPlaces, RowPlaces, find_places
from tandemclust.report.portraits import Portrait, Purpose, with_exact_sizes
from tandemclust.report.seasons import Seasons, find_seasons
from tandemclust.report.stability import measure_stability
from tandemclust.report.summary import Contrast, Group, KeptComponents, Summary, Variable
from tandemclust.schema.columns import Column
from tandemclust.schema.dates import as_dates

logger = logging.getLogger(__name__)

_MOST_VARIABLES = 50
_MOST_IN_FORMULAS = 1000


def summarize(
    model: Any,
    X: TableLike,
    *,
    labels: Any = None,
    outliers: Any = None,
    sample_weight: Any = None,
    sizes: Sequence[int] | None = None,
    n_outliers: int | None = None,
    row_names: Sequence[Any] | None = None,
    categories: TableLike = None,
    truth: Any = None,
    locations: TableLike = None,
    dates: Any = None,
    source: str | None = None,
    set_aside: Mapping[str, str] | None = None,
    notes: Sequence[str] = (),
    command: Sequence[str] | None = None,
    n_resamples: int | None = None,
    random_state: Seed = 0,
) -> Summary:
    """Describe the groups that a fitted model finds in a table.

    Parameters
    ----------
    model : estimator, Pipeline or Result
        A fitted `AutoTandem` or `TandemClustering`, a pipeline that ends in one, or its `result_`.
    X : data frame, array, sparse matrix or Dask collection of shape (n_rows, n_columns)
        The table that was fitted, or new rows. Beyond 100,000 rows a sample is described.
    labels : array-like of int, default=None
        The model's group for each row, such as `labels_`. None predicts them.
    outliers : array-like of bool, default=None
        Whether each row is an outlier. None predicts it.
    sample_weight : array-like of float or str, default=None
        Each row's weight in the shares and typical values, or the name of a column of weights.
        None takes the column that weighted the fit, if one did.
    sizes : sequence of int, default=None
        The groups' sizes in the whole table, when X is only a sample of it.
    n_outliers : int, default=None
        The number of outliers in the whole table, likewise.
    row_names : sequence, default=None
        What to call each row. None takes a frame's index, or else its column of names.
    categories : data frame, default=None
        Columns that were not clustered, to be shown by group. None takes a frame's own text.
    truth : array-like, default=None
        Known classes to compare with the groups. Some may be missing.
    locations : data frame, default=None
        Columns `lon` and `lat`, or `x` and `y`, with the names of the table's columns or rows.
    dates : array-like, default=None
        Each row's date. None looks among the row names and the columns that were not clustered.
    source : str, default=None
        The table's name, for the title.
    set_aside : mapping of str to str, default=None
        Further columns that were not used, each with the reason.
    notes : sequence of str, default=()
        Remarks on how the table was read.
    command : sequence of str, default=None
        The arguments of the command that was run.
    n_resamples : int, default=None
        The number of refits that measure stability. None takes the default method's own figures,
        and refits a fixed recipe as often as is cheap.
    random_state : int, RandomState or None, default=0
        Seeds the samples.

    Returns
    -------
    Summary
        What the report says, as plain data.

    See Also
    --------
    render_html : Lay the summary out as a page.

    Examples
    --------
    >>> import pandas as pd
    >>> from tandemclust import TandemClustering
    >>> from tandemclust.report import summarize
    >>> table = pd.DataFrame({"age": [21.0, 23, 24, 26, 61, 64, 65]})
    >>> summary = summarize(TandemClustering(2, random_state=0).fit(table), table)
    >>> summary.descriptions[1]
    'high age (typically 64, against 26 overall)'
    """
    logger.info("Describing the groups")
    table = ClusteredTable.of(model, X, labels, outliers, row_names, sample_weight)
    check_lengths(len(table.labels), categories=categories, truth=truth, dates=dates)
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    rng = np.random.default_rng(random_state)
    result, decision, spectrum = table.result, table.result.decision, table.result.spectrum
    k = result.model.n_clusters
    suggested_k = decision.suggested_k if decision and k == 1 else k
    delivered = np.bincount(table.labels, minlength=k) if sizes is None else np.asarray(sizes)
    if len(delivered) != k:
        raise InputError(
            f"`sizes` must have an entry for each of the model's groups, 0 to {k - 1}."
        )

    oddest = oddest_rows(table, rng)
    labels = table.labels_at(suggested_k)
    sample = table.sample(suggested_k, labels, rng, keep=[odd.row for odd in oddest])
    names = sample.names[np.searchsorted(sample.positions, [odd.row for odd in oddest])]
    oddest = tuple(replace(odd, name=name) for odd, name in zip(oddest, names, strict=True))
    if sizes is not None:
        sample = _scaled_up(sample, table, delivered)
    purposes = _purposes(table)
    divided = len(sample.present) > 1
    contrasts = _contrasts(sample, purposes) if divided else ()

    others = _other_cells(table, categories, truth, sample.positions)
    columns, values, crosstabs = code_other_columns(others, sample, amounts=categories is not None)
    known, ari = None, None
    if truth is not None:
        known, codes, ari = truth_table(truth, table.labels, k)
        columns.insert(0, Column(known.name, "category", known.levels))
        values.insert(0, codes[sample.positions])
    formulas = {c.rule.formula: np.asarray(c.scores) for c in contrasts if len(c.rule.columns) > 1}
    purposes += [Purpose.OTHER] * len(columns) + [Purpose.FORMULA] * len(formulas)
    widened = sample.with_columns([*columns, *map(Column, formulas)], [*values, *formulas.values()])
    portrait = Portrait.of(widened, np.array(purposes))

    refitted = final_step(model), table, suggested_k, truth, n_resamples, rng
    stability, overlaps = measure_stability(*refitted) if divided else (None, {})
    silhouette, widths, chart = _silhouettes(sample) if divided else (None, {}, None)
    described = tuple(
        Group(g, name, size, float(share), widths.get(g), overlaps.get(g), description)
        for g, (name, size, share, description) in enumerate(
            zip(
                sample.group_names,
                sample.sizes.tolist(),
                portrait.shares,
                portrait.descriptions,
                strict=True,
            )
        )
    )
    n_rows = int(delivered.sum())
    headline, verdict = finding(result)
    return Summary(
        source=None if source is None else str(source),
        headline=headline,
        verdict=verdict,
        supported=bool(decision.evidence.supported) if decision else None,
        grade=decision.grade if decision else None,
        n_clusters=k,
        suggested_k=suggested_k,
        n_rows=n_rows,
        n_rows_given=len(labels),
        n_rows_described=len(sample),
        n_outliers=int(table.outliers.sum() if n_outliers is None else n_outliers),
        columns_used=result.columns_used,
        set_aside={**result.model.schema.set_aside, **(set_aside or {})},
        notes=tuple(dict.fromkeys((*notes, *result.notes))),
        method=result.method,
        explanation=decision.explanation if decision else "",
        command=None if command is None else shlex.join(map(str, command)),
        groups=described
        if suggested_k == k
        else (Group(0, "All rows", n_rows, 1.0, None, None, ""),),
        segments=() if suggested_k == k else described,
        descriptions=portrait.descriptions,
        silhouette=silhouette,
        stability=stability,
        variables=_telling_variables(portrait) if divided else (),
        contrasts=contrasts,
        categories=crosstabs if divided else (),
        ari=ari,
        truth=known,
        evidence=decision.evidence if decision else None,
        candidates=decision.candidates if decision else (),
        index=INDEX_TITLES[result.index] if result.index and result.index_scores else None,
        index_scores=dict(result.index_scores),
        reduction=KeptComponents(spectrum.measure, spectrum.values, spectrum.kept)
        if spectrum
        else None,
        outliers=oddest,
        seasons=_seasons(dates, table, sample, others) if divided else None,
        result=result,
        portrait=portrait,
        silhouettes=chart,
        places=None if locations is None else _places(locations, table, sample, others),
    )


def _scaled_up(sample: RowSample, table: ClusteredTable, delivered: Array) -> RowSample:
    """Let the rows stand for a larger table, in which the groups have the `delivered` sizes."""
    given = np.bincount(table.labels, minlength=len(delivered)).astype(float)
    counts = sample.stands_for * (delivered * reciprocal(given))[table.labels[sample.positions]]
    sizes = np.rint(np.bincount(sample.labels, counts, len(sample.sizes))).astype(int)
    larger = replace(sample, stands_for=counts, sizes=sizes)
    return with_exact_sizes(larger, table.result, delivered.tolist())


def _purposes(table: ClusteredTable) -> list[Purpose]:
    """Of the table's own columns, and then of those that rescaling the rows makes."""

    def purpose(column: Column) -> Purpose:
        if column.nuisance:
            return Purpose.OTHER
        return Purpose.UNSCALED if column.name in table.scaled_columns else Purpose.DESCRIBING

    own = map(purpose, table.dataset.schema.columns)
    return [*own, *[Purpose.DESCRIBING] * len(table.scaled_columns)]


def _contrasts(sample: RowSample, purposes: list[Purpose]) -> tuple[Contrast, ...]:
    chosen = np.flatnonzero(np.equal(purposes, Purpose.DESCRIBING))
    if len(chosen) > _MOST_IN_FORMULAS:
        telling = np.argsort(-sample.explained(sample.values)[chosen], kind="stable")
        chosen = np.sort(chosen[telling[:_MOST_IN_FORMULAS]])
    return find_contrasts(sample.only_columns(chosen))


def _other_cells(
    table: ClusteredTable, categories: TableLike, truth: Any, rows: Array
) -> pd.DataFrame:
    """The columns that were not clustered, less any that is shown as the known classes."""
    cells = table.other_cells(rows) if categories is None else take_frame(categories, rows)
    shown = {*table.dataset.schema.names, getattr(truth, "name", None)}
    return cells.loc[:, [str(name) not in shown for name in cells.columns]]


def _telling_variables(portrait: Portrait) -> tuple[Variable, ...]:
    profile, variables = portrait.profile, []
    for column in portrait.ranked(Purpose.DESCRIBING)[:_MOST_VARIABLES]:
        lines = profile.lines_of(column)
        if profile.columns[column].levels:
            lines = lines[profile.statistics[lines] == "share"]
        if len(lines):
            is_share = profile.statistics[lines[0]] == "share"
            line = lines[profile.explained[lines].argmax() if is_share else 0]
            *typical, overall = profile.typical[:, line].tolist()
            name, statistic = profile.column(line).name, str(profile.statistics[line])
            level, explained = profile.level(line) or None, float(profile.explained[line])
            variables.append(Variable(name, explained, statistic, level, tuple(typical), overall))
    return tuple(variables)


def _silhouettes(sample: RowSample) -> tuple[float, dict[int, float], Chart]:
    thinned, widths = sample.silhouettes()
    by_group = {group: float(widths[thinned.labels == group].mean()) for group in thinned.present}
    mean = float(np.average(widths, weights=thinned.stands_for))
    return mean, by_group, silhouette_chart(thinned, widths)


def _seasons(
    dates: Any, table: ClusteredTable, sample: RowSample, others: pd.DataFrame
) -> Seasons | None:
    if dates is not None:
        if (given := as_dates(as_series(dates).iloc[sample.positions])) is None:
            raise InputError("`dates` must be dates, or text such as 2024-01-31.")
        return find_seasons(given, sample)
    candidates = [cells for _, cells in others.items()]
    if (names := table.given_names) is not None:
        candidates.insert(0, names.iloc[sample.positions])
    found = next((dates for dates in map(as_dates, candidates) if dates is not None), None)
    return None if found is None else find_seasons(found, sample)


def _places(
    locations: TableLike, table: ClusteredTable, sample: RowSample, others: pd.DataFrame
) -> ColumnPlaces | RowPlaces:
    """A column that the model saw rescaled is mapped so."""
    columns = table.dataset.schema.columns
    positions = {column.name: at for at, column in enumerate(columns) if not column.levels}
    positions |= {name: len(columns) + at for at, name in enumerate(table.scaled_columns)}
    names = [sample.names, *(cells for _, cells in others.items())]
    if table.given_names is not None:
        names.append(table.given_names.iloc[sample.positions])
    return find_places(locations, sample, positions, names)
