"""Groups that bend: cuts of the neighbour graph, which win only where they are clearly cleaner."""

from dataclasses import replace
from functools import cache, partial
from typing import Self

import numpy as np

from tandemclust._core.typing import Array
from tandemclust.auto import policy
from tandemclust.auto.boundary import Landscape
from tandemclust.auto.candidates.base import Proposal, Source
from tandemclust.auto.candidates.curved_spaces import GraphSpace, hidden_plane, main_space
from tandemclust.auto.candidates.predictors import Predictors
from tandemclust.auto.choice import agreements, overlaps
from tandemclust.auto.table import SearchTable
from tandemclust.auto.tall import TallTable
from tandemclust.auto.tall_valleys import tall_valleys
from tandemclust.auto.valley import Valleys
from tandemclust.kernels.graph import nearest_rows
from tandemclust.kernels.merging import N_LINKS
from tandemclust.model.landmarks import choose_landmarks, group_distances
from tandemclust.model.rung import Rung
from tandemclust.preprocessing.steps import Linear, Steps


class Curves(Source):
    """One graph of the table's numbers challenges each winner, and reviews its valleys."""

    find_space = staticmethod(main_space)

    def __init__(self, table: SearchTable, tall: TallTable, space: GraphSpace) -> None:
        self.tall, self.predictors, self.view = tall, Predictors(table, tall), tall.views[0]
        self.projection, self.is_evidence = space
        self.has_few_dimensions = self.projection.matrix.shape[1] <= policy.FEW_DIMENSIONS
        rows = self.view.jittered if self.is_evidence else self.view.values
        n_rows = max(policy.GRAPH_ROWS if self.has_few_dimensions else 0, table.n_searched)
        self.landscape = Landscape(self.projection.apply(rows[:n_rows]))
        self._refit = cache(self._without_a_tenth)

    @classmethod
    def for_table(cls, table: SearchTable, effort: float, seed: int) -> Self | None:
        tall = table.tall
        if tall is None or np.count_nonzero(~tall.is_level) < 2 or tall.n_searched <= 2 * N_LINKS:
            return None
        # The floors and ceilings of many scales bend one population into a full-ended horseshoe.
        space = None if tall.is_mostly_items else cls.find_space(tall)
        return None if space is None else cls(table, tall, space)

    def review(self, labels: Array, valleys: Valleys) -> Valleys:
        """A valley along a line is none if dense rows go around it."""
        if self._is_crowded(labels):
            return valleys
        own = labels[: len(self.landscape.rows)]
        is_complete = np.bincount(own, minlength=labels.max() + 1).all()
        least = valleys.depths.min()
        if not self.is_evidence or not is_complete or max(valleys.reach, least) < policy.VALLEY:
            return valleys
        if self.landscape.is_bridged(own):
            return replace(valleys, depths=np.zeros(len(valleys.depths)), credits=0.0)
        # A curve always fits better in pieces.
        if least < policy.VALLEY and self.has_few_dimensions and self.landscape.is_one_curve(own):
            return replace(valleys, credits=np.minimum(valleys.credits, 0.0))
        return valleys

    def challenge(self, labels: Array, valleys: Valleys, n_groups: int) -> Proposal | None:
        """The graph's cut, if it is far cleaner and has valleys, or as clean and alone has any."""
        landscape, depth = self.landscape, policy.valley_depth(valleys.depths)
        leak = landscape.leaks(labels[: len(landscape.rows)]).mean()
        is_parted = depth >= policy.VALLEY
        # Real groups stand if no cut could be cleaner, or if the graph cannot see them.
        if is_parted and not 0 < leak <= policy.BLIND_LEAK:
            return None
        if n_groups > landscape.hierarchy.n_leaves or (is_parted and self._is_crowded(labels)):
            return None
        cut = landscape.hierarchy.cut(n_groups)
        own_leaks = landscape.leaks(cut)
        if own_leaks.max() > policy.TIGHT_LEAK:
            return None
        # For the same groups a mixture is the better predictor, unless it cannot show valleys.
        is_same = agreements(np.array([cut, labels[: len(cut)]]))[0, 1] >= policy.SAME_START
        is_tied = is_same and max(depth, valleys.reach) >= policy.VALLEY
        if own_leaks.mean() < policy.CLEANER * leak and not is_tied:
            return self._cleaner(cut, leak, depth)
        is_as_clean = is_same or own_leaks.mean() <= max(leak, policy.TIGHT_LEAK / 5)
        if self.is_evidence and is_as_clean and not is_parted:
            own = landscape.valleys(n_groups)
            if policy.valley_depth(own.depths) >= policy.VALLEY:
                return self._proposal(cut, own)
        return None

    def promising(self, least: int, most: int) -> list[int]:
        """The number of groups after which the cuts get dearer most abruptly."""
        counts = range(least, min(most + 1, self.landscape.hierarchy.n_leaves))
        step, best = max(((self.landscape.step(count), count) for count in counts), default=(0, 0))
        return [best] if np.exp(step) > policy.TREE_STEP**2 else []

    def _is_crowded(self, labels: Array) -> bool:
        """Many groups in many dimensions have few rows each, and a boundary with every other."""
        return labels.max() >= policy.LADDER and not self.has_few_dimensions

    def _cleaner(self, cut: Array, leak: float, depth: float) -> Proposal | None:
        """The cut or a variant of it, if it has valleys. `leak` and `depth` are the winner's."""
        landscape, n_groups = self.landscape, cut.max() + 1
        if self.is_evidence and (own := landscape.valleys(n_groups)).depths.min() >= policy.VALLEY:
            return self._proposal(cut, own)
        is_simple = self.has_few_dimensions and n_groups <= policy.FEW_DIMENSIONS
        if is_simple and (other := landscape.regrouped(n_groups)):
            cut, own = other
            is_cleaner = landscape.leaks(cut).mean() < policy.CLEANER * leak
            if is_cleaner and own.depths.min() >= policy.VALLEY:
                return self._proposal(cut, own)
        # In many dimensions windows are too rough, but no cut through one group is this tight.
        if landscape.rows.shape[1] > policy.MANY_DIMENSIONS:
            own = self._line_valleys(cut)
            if policy.valley_depth(own.depths) >= max(depth, 0) + policy.VALLEY:
                return self._proposal(cut, own)
        return None

    def _line_valleys(self, cut: Array) -> Valleys:
        others = self.projection.apply(self.view.jittered[len(cut) :])
        labels = np.r_[cut, cut[nearest_rows(others, self.landscape.rows, 1)[0][:, 0]]]
        return self.review(labels, tall_valleys(self.tall, self.view, labels))

    def _proposal(self, cut: Array, valleys: Valleys) -> Proposal:
        return Proposal(
            "a cut of the graph of neighbours",
            "the nearest landmark",
            cut[: self.tall.n_searched],
            partial(self._rung, cut),
            lambda _: valleys,
            np.unique(self.tall.indicators.sources[self.projection.matrix.any(axis=1)]),
            outlier_steps=self.predictors.outlier_steps(self.view),
            stability=self._stability(cut),
            usefulness=float(valleys.depths.min()) if self._is_bent(cut) else None,
        )

    def _is_bent(self, cut: Array) -> bool:
        """Whether a group is so far from convex that mixtures of it are no fair readings."""
        groups = cut == np.arange(cut.max() + 1)[:, None]
        is_hollow = (self.landscape.hollowness(members) >= policy.BEND / 4 for members in groups)
        return self.has_few_dimensions and any(is_hollow)

    def _rung(self, labels: Array) -> Rung:
        steps = (*self.predictors.steps(self.view), self.projection)
        landmarks, groups = choose_landmarks(self.landscape.rows, labels)
        return Rung(steps, landmarks, groups, steps + self._picture(landmarks.points, groups))

    def _picture(self, points: Array, groups: Array) -> Steps:
        """The principal components of the distances to the groups, which straighten every bend."""
        distances = group_distances(points, groups)
        scores = distances.apply(points)
        centre = scores.mean(axis=0)
        axes = np.linalg.svd(scores - centre, full_matrices=False)[2].T
        axes *= np.where((((scores - centre) @ axes) ** 3).sum(axis=0) < 0, -1, 1)
        return distances, Linear(centre, axes)

    def _stability(self, labels: Array) -> Array:
        refits = (self._refit(part) for part in range(3))
        cuts = ((kept, refit.hierarchy.cut(labels.max() + 1)) for kept, refit in refits)
        return np.mean([overlaps(labels[kept], cut[None]) for kept, cut in cuts], axis=0)

    def _without_a_tenth(self, part: int) -> tuple[Array, Landscape]:
        kept = np.arange(len(self.landscape.rows)) % 10 != part
        return kept, Landscape(self.landscape.rows[kept], N_LINKS)


class HiddenCurves(Curves):
    """The same in the densest plane of a table whose components all look like noise."""

    find_space = staticmethod(hidden_plane)
