"""The rows that the search sees: a canonical sample, with one row for each piece of evidence."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from tandemclust._core.blocks import in_memory
from tandemclust._core.errors import InputError
from tandemclust._core.linalg import reciprocal
from tandemclust._core.notes import Note
from tandemclust._core.typing import Array, Rows
from tandemclust.auto import policy
from tandemclust.auto.replicates import (
    REPLICATES_NOTE,
    independent_visits,
    one_of_each_replicate,
    without_copies,
)
from tandemclust.auto.sampling import canonical_order, canonical_positions, sparse_if_mostly_zero
from tandemclust.auto.spelling import Recoding, level_marks
from tandemclust.auto.tall import TallTable, tall_table
from tandemclust.kernels.starts import PAIRWISE_ROWS
from tandemclust.preprocessing.filling import has_values
from tandemclust.preprocessing.preparation import Prepared, prepare
from tandemclust.preprocessing.sampling import are_whole
from tandemclust.schema.columns import Column
from tandemclust.schema.dataset import Dataset


@dataclass(frozen=True, eq=False)
class SearchTable:
    """Prepared rows, with their codes and NaN, in an order set by the cells and the seed.

    `rows` has one row for each piece of evidence, and `sample` keeps the copies too. Candidates
    label the first `n_searched` of `rows`, and the evidence is measured on all of them.
    A wide table has no `tall` form.
    """

    prepared: Prepared
    rows: Rows
    sample: Rows
    n_searched: int
    tall: TallTable | None
    notes: tuple[Note, ...]


def search_table(
    dataset: Dataset, scaling: str | None, least_rows: int, seed: int, *, otherwise: bool = False
) -> SearchTable:
    """Sample, prepare and thin the rows, but keep at least `least_rows` distinct ones.

    With `otherwise`, a dense table that is wide is taken as tall, and one that is tall as wide.
    """
    rng = np.random.RandomState(seed)
    coded, subjects, kept = _canonical_sample(dataset, scaling, rng)
    prepared = prepare(Dataset(coded, dataset.schema), scaling, seed)
    if (sample := _if_still_sparse(coded, prepared, scaling)) is not None:
        has_cells = np.diff(sample.indptr) > 0 if scaling else slice(None)
        coded, kept = sample[has_cells], kept[has_cells]
        order = canonical_order(coded)[1]
        # Copies and near twins are still that in a few random mixtures of the columns.
        sketch = np.nan_to_num(coded @ rng.standard_normal((len(order), 50))[np.argsort(order)])
        kept[kept] = without_copies(sketch[kept])
        rows, twin_notes = _without_twins(
            coded, sketch, kept | (kept.sum() < least_rows), least_rows
        )
        return SearchTable(
            prepared, rows, coded, min(rows.shape[0], PAIRWISE_ROWS), None, twin_notes
        )
    coded = coded.toarray() if sparse.issparse(coded) else coded
    sample = prepared.apply(coded)
    if (present := has_values(sample)).sum() < 2:
        raise InputError(f"At least 2 rows with values are needed, but there are {present.sum()}.")
    coded, sample, kept, notes = coded[present], sample[present], kept[present], []
    kept[kept] = without_copies(coded[kept])
    if subjects is not None:
        kept[kept] = independent_visits(sample[kept], subjects[present][kept])
        notes.append(
            Note("subjects", "Rows that share an identifier count as one piece of evidence.")
        )
    if kept.sum() < least_rows:
        kept[:] = True
    rows, tall = sample[kept], None
    n_numbers = sum(column.kind != "category" for column in prepared.columns)
    is_wide = policy.is_wide(len(rows), n_numbers) or rows.shape[1] > policy.MOST_TALL_COLUMNS
    if is_wide != otherwise:
        rows, twin_notes = _without_twins(sample, sample, kept, least_rows)
        n_searched, notes = min(len(rows), PAIRWISE_ROWS), [*notes, *twin_notes]
    else:
        complete = _drawn(coded[kept], dataset, prepared, scaling, rng)
        answers = {each.name for each in dataset.schema.columns if each.kind == "ordered"}
        shifted = [each.name in answers and each.kind != "ordered" for each in prepared.columns]
        tall = tall_table(
            complete, prepared, np.array(shifted) & (scaling is None), least_rows, rng
        )
        rows, n_searched, notes = rows[tall.kept], tall.n_searched, [*notes, *tall.notes]
    return SearchTable(prepared, rows, sample, n_searched, tall, tuple(notes))


def _if_still_sparse(coded: Rows, prepared: Prepared, scaling: str | None) -> Rows | None:
    """The prepared rows of a wide, sparse table, unless a step would fill its zeros."""
    if not (sparse.issparse(coded) and policy.is_wide(*coded.shape)):
        return None
    if not prepared.steps:
        return coded
    if not (_keeps_zeros(coded, prepared.columns, scaling) and len(prepared.steps) == 1):
        return None
    return sparse.diags_array(reciprocal(coded.sum(axis=1))) @ coded


def _keeps_zeros(values: Rows, columns: tuple[Column, ...], scaling: str | None) -> bool:
    """Whether sparse rows stay sparse when they are scaled."""
    are_numbers = not any(column.levels or column.kind == "category" for column in columns)
    return scaling is None or (scaling == "shares" and are_numbers and (values.data >= 0).all())


def _without_twins(
    rows: Rows, cells: Array, kept: Array, least_rows: int
) -> tuple[Rows, tuple[Note, ...]]:
    """The `kept` rows of a wide table, with one of each set that are near twins in `cells`."""
    positions = np.flatnonzero(kept)
    single = one_of_each_replicate(cells if kept.all() else cells[kept])
    if single.all() or single.sum() < least_rows:
        return rows if kept.all() else rows[positions], ()
    return rows[positions[single]], (REPLICATES_NOTE,)


def _canonical_sample(
    dataset: Dataset, scaling: str | None, rng: np.random.RandomState
) -> tuple[Rows, Array | None, Array]:
    """Coded rows in a seeded order, remote ones first; their subjects; and which are observations.

    A whole-number weight counts observations, but the copies that any other weight makes do not.
    """
    values, (n_rows, n_columns) = dataset.values, dataset.values.shape
    least, columns = policy.SEARCHED_ROWS, dataset.schema.columns
    # Every level becomes a column of each model, at about the cost of 15 wide ones.
    n_columns += 15 * sum(len(each.levels) for each in columns if each.kind == "category")
    if sparse.issparse(values) and _keeps_zeros(values, columns, scaling):
        # A stored cell costs about as much time as 20 dense ones.
        n_columns = min(n_columns, 20 * values.nnz // n_rows + 1)
    elif sparse.issparse(values):
        least //= 4  # These rows are about to take far more memory than the whole table does.
    weights = None if dataset.weights is None else np.asarray(in_memory(dataset.weights))
    size = int(np.clip(policy.SAMPLE_CELLS // n_columns, least, policy.SAMPLE_ROWS))
    recoding = Recoding.by_count(values, dataset.schema.columns, dataset.weights)
    positions, is_remote = canonical_positions(values, weights, size, recoding.apply)
    distinct, places = np.unique(positions, return_inverse=True)
    taken = values if len(distinct) == values.shape[0] else values[distinct]
    coded = (taken if sparse.issparse(taken) else in_memory(taken))[places]
    cells = level_marks(coded, dataset.schema.columns)
    if cells is coded and policy.is_wide(*coded.shape) and dataset.subjects is None:
        cells = coded = sparse_if_mostly_zero(coded)
    order = canonical_order(cells)[0][rng.permutation(len(positions))]
    order = order[np.argsort(~is_remote[order], kind="stable")]
    positions, is_observed = positions[order], np.ones(len(order), bool)
    if weights is not None and not are_whole(weights):
        is_observed = np.isin(np.arange(len(order)), np.unique(positions, return_index=True)[1])
    subjects = None if dataset.subjects is None else dataset.subjects[positions]
    return coded[order], subjects, is_observed


def _drawn(
    coded: Array,
    dataset: Dataset,
    prepared: Prepared,
    scaling: str | None,
    rng: np.random.RandomState,
) -> Array:
    """Complete prepared rows. The draws go to columns and levels in their canonical order."""
    columns = dataset.schema.columns
    if not np.isnan(rows := prepared.apply(coded)).any() and not any(
        c.below or c.above for c in columns
    ):
        return rows
    recoding = Recoding.by_appearance(prepared.sample, columns)
    sample, coded = recoding.apply(prepared.sample), recoding.apply(coded)
    order = canonical_order(sample)[1]
    schema = replace(dataset.schema, columns=tuple(columns[at] for at in order))
    reordered = prepare(Dataset(sample[:, order], schema), scaling, prepared.seed)
    places = {name: at for at, name in enumerate(reordered.names)}
    drawn = reordered.drawn(coded[:, order], rng)[:, [places[name] for name in prepared.names]]
    return recoding.undoing(dataset.schema.names, prepared.names).apply(drawn)
