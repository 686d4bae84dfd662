"""The default method, which chooses the route and the number of groups itself."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from tandemclust._core.blocks import map_blocks
from tandemclust._core.notes import Note
from tandemclust._core.settings import check_count, check_number
from tandemclust._core.typing import Seed
from tandemclust.auto import wording
from tandemclust.auto.coordinates import coordinate_weights
from tandemclust.auto.incomplete import fit_observed_cells
from tandemclust.auto.search import search
from tandemclust.cluster.base import check_distinct_rows, group_sizes, order_by_size
from tandemclust.mixture.em import refine
from tandemclust.model.diagnostics import Candidate, Decision, Evidence
from tandemclust.model.finishing import finish
from tandemclust.model.result import Result
from tandemclust.model.rung import Rung
from tandemclust.preprocessing.filling import has_values
from tandemclust.preprocessing.preparation import prepare
from tandemclust.preprocessing.steps import ColumnSelection, Linear, apply_steps
from tandemclust.schema.dataset import Dataset
from tandemclust.tandem.table_model import TableModel


class AutoTandem(TableModel):
    """Find the groups in a table by several routes, and choose among them without labels.

    Parameters
    ----------
    n_clusters : the number of groups, or "auto" to take it from the evidence; it can then be 1.
    max_clusters : the most groups that "auto" considers.
    effort : multiplies the number of starts in the search for hidden groups.
    random_state : the seed.

    Attributes
    ----------
    labels_, n_clusters_ : the groups, numbered from 0 by decreasing size.
    outliers_ : the rows that fit no group; about 1 in 1,000 rows of Gaussian groups.
    verdict_ : how many groups there are and whether they are real, in plain sentences.
    evidence_ : the figures behind the verdict, as `Evidence`.
    candidates_ : the partitions that were compared, as `Candidate`s, the winner first.
    explanation_ : why the winner won.
    notes_ : sentences on what was filled, left out or logged.
    """

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        max_clusters: int = 10,
        effort: float = 1.0,
        use_categories: bool | str = "auto",
        column_types: Mapping[Any, Any] | None = None,
        adjust: Any = None,
        rows: str | None = None,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_clusters = max_clusters
        self.effort = effort
        self.use_categories = use_categories
        self.column_types = column_types
        self.adjust = adjust
        self.rows = rows
        self.random_state = random_state

    @property
    def verdict_(self) -> str:
        return self._decision.verdict

    @property
    def evidence_(self) -> Evidence:
        return self._decision.evidence

    @property
    def candidates_(self) -> list[Candidate]:
        return list(self._decision.candidates)

    @property
    def explanation_(self) -> str:
        return self._decision.explanation

    @property
    def _decision(self) -> Decision:
        assert self.result_.decision is not None
        return self.result_.decision

    def _fit(self, dataset: Dataset, y: Any) -> Result:
        given, rows, rng = None, dataset.values, check_random_state(self.random_state)
        if self.n_clusters != "auto":
            given = check_count('n_clusters, if not "auto",', self.n_clusters)
            check_distinct_rows(rows, given)
        most = check_count("max_clusters", self.max_clusters, least=2)
        check_number("effort", self.effort, 0.01, 1e4)
        prepared = prepare(dataset, self.rows)
        sample = prepared.drawn(prepared.sample[has_values(prepared.sample)], rng)
        searched, finding = search(sample, given, most, self.effort, rng)
        winner, evidence = finding.winner, finding.evidence(len(rows))
        model, k = winner.model, len(winner.sizes)
        reading = (ColumnSelection(searched.columns), model.view.logs)
        location, filled = model.view.whitening.location, (*prepared.filling, *reading)
        steps, mixture = (*filled, Linear(location, model.axes)), winner.mixture
        if len(rows) > len(prepared.sample) and model.family is not None:
            scores = map_blocks(partial(apply_steps, prepared.steps + steps), rows)
            mixture = refine(scores, mixture, model.family)
        picture = (*filled, Linear(location, coordinate_weights(winner)))
        rung = Rung(steps, mixture, np.arange(k), picture, fit_observed_cells(winner, reading))
        sizes = group_sizes(lambda block: rung.labels(prepared.apply(block)), rows, k)
        notes = wording.column_notes(prepared.names, searched, model.view.logs)
        decision = Decision(
            "clear" if k > 1 and evidence.supported else "none",
            k,
            None,
            "valley",
            f"{k} groups found" if k > 1 else "No groups found",
            wording.verdict(evidence, k, given is not None, most),
            evidence,
            tuple(finding.candidates()),
            wording.explanation(finding),
        )
        return finish(
            dataset,
            prepared,
            {k: rung.renumbered(order_by_size(sizes, mixture.means))},
            k,
            method=self._method(),
            asked=given is not None,
            notes=[Note("columns", text) for text in notes + wording.empty_group_notes(sizes)],
            columns_used=[prepared.names[at] for at in searched.columns],
            outlier_steps=reading,
            decision=decision,
        )
