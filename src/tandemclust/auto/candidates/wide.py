"""The candidates for a wide or sparse table, and their judge."""

from dataclasses import replace
from functools import cache, partial
from typing import Self

import numpy as np

from tandemclust._core.linalg import squared_norms
from tandemclust._core.notes import Note, name_columns
from tandemclust._core.typing import Array
from tandemclust.auto import policy
from tandemclust.auto.candidates.base import Judge, Merits, Proposal
from tandemclust.auto.candidates.wide_cuts import Cut, Embedding, cuts_of, dimensions
from tandemclust.auto.candidates.wide_table import WideTable
from tandemclust.auto.candidates.wide_views import WideView
from tandemclust.auto.choice import agreements
from tandemclust.auto.sampling import skew_signs
from tandemclust.auto.table import SearchTable
from tandemclust.auto.valley import Valleys
from tandemclust.model.components import Prototypes
from tandemclust.model.rung import Rung, one_group
from tandemclust.preprocessing.steps import Linear, Steps
from tandemclust.preprocessing.wide import Arcsinh, UnitRows


class WideCuts(Judge):
    """Each view is embedded in two ways, and each embedding is cut in two ways."""

    rungs_needed = staticmethod(policy.wide_rungs_needed)
    decide = staticmethod(policy.decide_wide)

    def __init__(self, table: SearchTable, seed: int) -> None:
        self.table, self.names = WideTable(table, seed), table.prepared.names
        self._embedding = cache(partial(Embedding, n_rows=table.n_searched))
        self._projection, self._columns = cache(_projection), cache(self._columns_read)
        self._cuts: dict[bytes, Cut] = {}
        self._notes = self._table_notes()

    @classmethod
    def for_table(cls, table: SearchTable, effort: float, seed: int) -> Self | None:
        return cls(table, seed) if table.tall is None else None

    def propose(self, n_groups: int, rng: np.random.RandomState) -> list[Proposal]:
        cuts = self._cuts_of(self.table.views, n_groups)
        if not cuts:
            return []
        consensus = agreements(np.array([cut.labels for cut in cuts])).mean(axis=1)
        return list(map(self._proposal, cuts, consensus.tolist()))

    def challenge(self, labels: Array, valleys: Valleys, n_groups: int) -> Proposal | None:
        """The few columns that agree on a valley, where the many show none."""
        few = self.table.few
        if few is None or few in self.table.views or self.table.is_lone:
            return None
        if (depth := policy.valley_depth(valleys.depths)) >= policy.VALLEY:
            return None
        for cut in self._cuts_of([few], n_groups)[:1]:
            found = self.table.valleys(few, self._labels(cut))
            if policy.is_clearly_deeper(policy.valley_depth(found.depths), depth):
                return replace(self._proposal(cut, 1.0), stability=np.ones(n_groups))
        return None

    def merits(self, labelings: Array) -> Merits:
        """A partition is judged in its own embedding, and its purity stands for its fit."""
        cuts = [self._cuts[labels.tobytes()] for labels in labelings]
        purity = np.array([cut.purity for cut in cuts])
        errors = np.sqrt(np.maximum(1 - purity, 0) / labelings.shape[1])
        return Merits(np.array([cut.merit for cut in cuts]), purity, errors)

    def variance_explained(self, labels: Array) -> float:
        return self.table.variance_explained(labels)

    def one_group(self) -> Proposal:
        view = self.table.views[0]
        picture = (*self.table.steps, *view.steps, self._projection(view, 2))
        return Proposal(
            "no split",
            "one population",
            np.zeros(len(view.scores), np.intp),
            partial(one_group, picture),
            partial(self.table.valleys, view),
            np.unique(self.table.sources),
            notes=self._notes,
        )

    def _cuts_of(self, views: list[WideView], n_groups: int) -> list[Cut]:
        """The most meritorious first, so that it speaks for all that are the same partition."""
        cuts: list[Cut] = []
        for view in views:
            shapes = (False,) if view is self.table.few else (False, True)
            embeddings = [
                self._embedding(view, dimensions(view, n_groups, spherical), spherical)
                for spherical in shapes
            ]
            cuts += cuts_of(embeddings, n_groups)
        cuts.sort(key=lambda cut: -round(cut.merit, 9))
        self._cuts |= {cut.labels.tobytes(): cut for cut in reversed(cuts)}
        return cuts

    def _proposal(self, cut: Cut, consensus: float) -> Proposal:
        view = cut.embedding.view
        return Proposal(
            f"{'whitened' if cut.embedding.spherical else 'leading'} components of {view.name}",
            cut.method,
            cut.labels,
            partial(self._rung, cut),
            partial(self.table.valleys, view),
            self._columns(view),
            markers=self.table.markers,
            notes=self._notes,
            usefulness=cut.purity + policy.FINENESS * (cut.modularity + consensus),
            label_rows=partial(self._labels, cut),
        )

    def _labels(self, cut: Cut) -> Array:
        return _in_embedding(cut).labels(cut.embedding.every_point)

    def _rung(self, cut: Cut) -> Rung:
        embedding, rung = cut.embedding, _in_embedding(cut)
        view, count = embedding.view, len(embedding.scale)
        # Both embeddings of a view share one matrix in the model file.
        shared = max(count, view.rank)
        steps: Steps = (
            *self.table.steps,
            *view.steps,
            self._projection(view, shared),
            Linear(np.zeros(shared), np.eye(shared, count) * embedding.scale),
            *([UnitRows(centred=False)] if embedding.spherical else []),
        )
        return replace(rung, steps=steps, picture=(*steps, _picture(cut)))

    def _columns_read(self, view: WideView) -> Array:
        """The prepared columns that a view reads. To normalise a row it takes them all."""
        reads_all = any(isinstance(step, UnitRows) for step in view.steps)
        return np.unique(self.table.sources[slice(None) if reads_all else view.columns])

    def _table_notes(self) -> tuple[Note, ...]:
        table, notes = self.table, []
        for step in table.steps:
            if isinstance(step, Arcsinh):
                text = f"The values are skewed, so all were read as arcsinh(x / {step.unit:.3g})."
                notes.append(Note("arcsinh", text))
        if table.few is not None and table.is_lone:
            mask = np.isin(np.arange(len(self.names)), table.sources[table.few.columns])
            text = "Has a valley of its own, which no other column shares"
            notes.append(Note("lone-valley", f"{text}: {name_columns(self.names, mask)}."))
        return tuple(notes)


def _projection(view: WideView, count: int) -> Linear:
    return Linear(np.zeros(len(view.loadings)), np.ascontiguousarray(view.loadings[:, :count]))


def _in_embedding(cut: Cut) -> Rung:
    """The nearest centre if that gives nearly the same groups, or else the nearest row."""
    points, labels, centres = cut.embedding.points, cut.labels, cut.centres
    variance = squared_norms(points - centres[labels]).sum() / points.size + policy.LEAST_VARIANCE
    by_centre = Rung((), Prototypes(centres, variance), np.arange(len(centres)), ())
    kept = np.bincount(labels, by_centre.labels(points) == labels) / np.bincount(labels)
    return by_centre if kept.min() > 0.95 else Rung((), Prototypes(points, variance), labels, ())


def _picture(cut: Cut) -> Linear:
    """The axes along which the centres differ, and if they are one, the widest of the others."""
    location = cut.embedding.points.mean(axis=0)
    centred = cut.embedding.points - location
    offsets = (cut.centres - location) * np.sqrt(np.bincount(cut.labels))[:, None]
    axes = np.linalg.svd(offsets, full_matrices=False)[2][: len(offsets) - 1].T
    if axes.shape[1] == 1 < len(axes):
        rest = centred - centred @ axes @ axes.T
        axes = np.c_[axes, np.linalg.eigh(rest.T @ rest)[1][:, -1]]
    return Linear(location, axes * skew_signs(centred @ axes))
