"""The default method from a `Dataset` to a `Result`. It needs no scikit-learn."""

import logging
from dataclasses import dataclass, fields
from numbers import Integral

import numpy as np

from tandemclust._core.blocks import is_sparse, sum_blocks
from tandemclust._core.errors import FitError
from tandemclust._core.settings import check_count, check_number
from tandemclust._core.threads import one_blas_thread
from tandemclust._core.typing import Array
from tandemclust.auto import policy, wording
from tandemclust.auto.ladder import Ladder, Winner
from tandemclust.auto.table import SearchTable, search_table
from tandemclust.kernels.distinct import check_distinct_rows
from tandemclust.model.diagnostics import Candidate, Decision, Evidence, Split
from tandemclust.model.finishing import finish
from tandemclust.model.result import Result
from tandemclust.model.rung import labels_of_each
from tandemclust.schema.dataset import Dataset

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Settings:
    """The parameters of `AutoTandem` that are not about reading the table."""

    n_clusters: int | str = "auto"
    max_clusters: int | None = None
    effort: float = 1.0
    rows: str | None = None
    seed: int = 0

    def __str__(self) -> str:
        changed = (own.name for own in fields(self)[:-1] if getattr(self, own.name) != own.default)
        given = "".join(f"{name}={getattr(self, name)!r}, " for name in changed)
        return f"AutoTandem({given}random_state={self.seed})"


def fit_default(dataset: Dataset, settings: Settings) -> Result:
    """Search a sample for the groups, decide on their number, and count them in all the rows."""
    given, most = None, policy.MOST_CLUSTERS
    if settings.n_clusters != "auto":
        given = check_count('n_clusters, if not "auto",', settings.n_clusters)
        check_distinct_rows(dataset.values, given)
    if settings.max_clusters is not None:
        most = check_count("max_clusters", settings.max_clusters, least=2)
    check_number("effort", settings.effort, 0.01, 1e4)
    with one_blas_thread(dataset.values):
        ladder = _ladder(dataset, settings, least_rows=max(given or 2, 2))
        if given in (None, 1):
            winners = ladder.climb(most)
            outcome = ladder.judge.decide([winner.reading for winner in winners])
        elif winner := ladder.rung(given):
            winners, outcome = [winner], policy.judge_given(winner.reading)
        else:
            raise FitError("No method could form that many groups from these rows. Ask for fewer.")
        return _result(dataset, settings, ladder, winners, outcome, most)


def _ladder(dataset: Dataset, settings: Settings, least_rows: int) -> Ladder:
    """The ladder for the table's shape, or near the border that of the other, if only it finds any.

    Only a tall search finds groups behind correlations, and only a wide one those in a few columns.
    """

    def build(*, otherwise: bool) -> Ladder:
        table = search_table(dataset, settings.rows, least_rows, settings.seed, otherwise=otherwise)
        return Ladder(table, settings.effort, settings.seed)

    def first_depth(ladder: Ladder) -> float:
        return winner.reading.depth if (winner := ladder.rung(2)) else 0.0

    ladder = build(otherwise=False)
    rows = ladder.table.rows
    if is_sparse(rows) or not policy.is_near_border(*rows.shape):
        return ladder
    if (depth := first_depth(ladder)) >= policy.VALLEY:
        return ladder
    other = build(otherwise=True)
    return other if policy.is_clearly_deeper(first_depth(other), depth) else ladder


def _result(
    dataset: Dataset,
    settings: Settings,
    ladder: Ladder,
    winners: list[Winner],
    outcome: policy.Outcome,
    most: int,
) -> Result:
    log.info("Assigning %s rows", f"{dataset.values.shape[0]:,}")
    prepared, asked = ladder.table.prepared, isinstance(settings.n_clusters, Integral)
    rungs, splits = {}, {}
    for winner, (sizes, totals) in zip(
        winners, _sizes(dataset, ladder.table, winners), strict=True
    ):
        count, trial = len(sizes), winner.trial
        # Groups of equal size go by their first row in the canonical order.
        firsts = (trial.labels == np.arange(count)[:, None]).argmax(axis=1)
        order = np.lexsort([firsts, -totals.round(6)])
        rungs[count] = trial.rung.renumbered(order)
        splits[count] = _split(winner, sizes[order], winner.stability[order])
    n_clusters = 1 if settings.n_clusters == 1 else outcome.n_clusters
    shown = winners[outcome.suggested_k - winners[0].reading.n_clusters] if winners else None
    delivered = shown.trial.proposal if shown else None
    if n_clusters == 1 or delivered is None:
        delivered = ladder.judge.one_group()
        rungs[1] = delivered.build()
    decision = _decision(outcome, n_clusters, asked, splits, shown, prepared.names, most)
    return finish(
        dataset,
        prepared,
        rungs,
        n_clusters,
        method=str(settings),
        asked=asked,
        notes=(
            *ladder.table.notes,
            *delivered.notes,
            *wording.empty_group_notes(splits.get(n_clusters)),
        ),
        columns_used=[prepared.names[at] for at in delivered.columns],
        outlier_steps=delivered.outlier_steps,
        decision=decision,
    )


def _sizes(dataset: Dataset, table: SearchTable, winners: list[Winner]) -> tuple[Array, ...]:
    """For each rung, the rows of the whole table in each group, and their weights."""
    if dataset.weights is None and table.rows.shape[0] == dataset.values.shape[0]:
        trials = (winner.trial for winner in winners)
        return tuple(
            np.array([np.bincount(t.labels, minlength=t.rung.n_clusters)] * 2) for t in trials
        )
    rungs, prepared = [winner.trial.rung for winner in winners], table.prepared

    def count(block: Array, weights: Array | None) -> tuple[Array, ...]:
        labelings = labels_of_each(rungs, prepared.apply(block))
        return tuple(
            np.array([np.bincount(labels, own, rung.n_clusters) for own in (None, weights)])
            for labels, rung in zip(labelings, rungs, strict=True)
        )

    return sum_blocks(count, dataset.values, dataset.weights)


def _split(winner: Winner, sizes: Array, stability: Array) -> Split:
    reading = winner.reading
    return Split(
        reading.n_clusters,
        tuple(sizes.astype(int).tolist()),
        winner.trial.proposal.start,
        reading.fit,
        reading.depth,
        reading.is_real,
        tuple(stability.tolist()),
        reading.variance_explained,
    )


def _decision(
    outcome: policy.Outcome,
    n_clusters: int,
    asked: bool,
    splits: dict[int, Split],
    shown: Winner | None,
    names: list[str],
    most: int,
) -> Decision:
    """`shown` is the winner for the suggested number of groups."""
    rejected = splits.get(outcome.suggested_k) if n_clusters == 1 else None
    supported = splits[n_clusters].supported if n_clusters > 1 else outcome.n_clusters == 1
    evidence = Evidence(tuple(splits.values()), policy.VALLEY, supported, rejected)
    column = shown.trial.valleys.column if shown else None
    findings = wording.Findings(
        outcome,
        n_clusters,
        asked,
        splits,
        None if column is None else names[column],
        is_capped=not asked and most in splits,
        of_classes=shown is not None and shown.trial.valleys.of_classes,
    )
    return Decision(
        outcome.grade,
        outcome.suggested_k,
        outcome.rival_k,
        outcome.reason,
        findings.headline(),
        findings.verdict(),
        evidence,
        _candidates(shown) if shown else (),
        wording.explanation(shown, is_delivered=n_clusters > 1),
        tuple(names[at] for at in shown.trial.proposal.markers(shown.trial.labels))
        if shown
        else (),
    )


def _candidates(winner: Winner) -> tuple[Candidate, ...]:
    """The winner, then the others by their votes."""
    votes, agreement = winner.vote.votes, winner.vote.agreement[winner.place]
    pool, count = winner.pool, winner.reading.n_clusters
    order = sorted(range(len(votes)), key=lambda at: (at != winner.place, -votes[at]))
    return tuple(
        Candidate(pool[at].start, pool[at].model, count, float(votes[at]), float(agreement[at]))
        for at in order
    )
