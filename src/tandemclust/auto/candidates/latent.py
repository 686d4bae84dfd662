"""The evidence for groups in a table of items: latent classes against continuous traits.

A few items blur any valley, and the floor and ceiling of a scale can make one. So classes are
groups if they beat fewer classes and traits, and a valley that a trait explains is none.
"""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np

from tandemclust._core.errors import FitError
from tandemclust._core.typing import Array
from tandemclust.auto import policy
from tandemclust.auto.candidates.base import Proposal, Source
from tandemclust.auto.candidates.latent_models import Fitted, Pair, Rivals
from tandemclust.auto.candidates.mixed_answers import Answers
from tandemclust.auto.candidates.predictors import Predictors
from tandemclust.auto.choice import overlaps
from tandemclust.auto.table import SearchTable
from tandemclust.auto.tall import TallTable
from tandemclust.auto.tall_valleys import tall_valleys
from tandemclust.auto.valley import Valleys
from tandemclust.model.rung import Rung


class ClassEvidence(Source):
    """Latent classes of the items bear out a winner that agrees with them, or challenge it."""

    def __init__(self, table: SearchTable, tall: TallTable, seed: int) -> None:
        self.tall, self.predictors = tall, Predictors(table, tall)
        self.answers = Answers(table, tall, tall.is_item)
        self.rivals = Rivals(self.answers, seed)

    @classmethod
    def for_table(cls, table: SearchTable, effort: float, seed: int) -> Self | None:
        tall = table.tall
        return cls(table, tall, seed) if tall is not None and tall.is_mostly_items else None

    def review(self, labels: Array, valleys: Valleys) -> Valleys:
        own, sizes = labels[: len(self.answers.features)], np.bincount(labels)
        if sizes.min() >= policy.least_real_group(len(labels)) and self._are_classes(
            own, len(sizes)
        ):
            return self._raised(valleys, len(sizes))
        is_deep = valleys.depths.max() >= policy.VALLEY + policy.FIRST_VALLEY
        if is_deep and valleys.reach >= policy.VALLEY:
            with suppress(FitError):
                return self._beyond_a_trait(own, valleys)
        return valleys

    def challenge(self, labels: Array, valleys: Valleys, n_groups: int) -> Proposal | None:
        """The classes, if they are real and the winner is not."""
        if policy.valley_depth(valleys.depths) >= policy.VALLEY:
            return None
        if self.rivals.depth(n_groups) < policy.VALLEY + policy.FIRST_VALLEY:
            return None
        classes, view = self.rivals.classes(n_groups), self.tall.views[0]
        if np.bincount(classes.labels, minlength=n_groups).min() < policy.LEAST_GROUP:
            return None
        return Proposal(
            "the best of several starts on the items",
            "latent classes",
            classes.labels,
            partial(self._rung, classes),
            lambda own: self._raised(tall_valleys(self.tall, view, own), n_groups),
            np.sort(self.answers.selection.columns),
            outlier_steps=self.predictors.outlier_steps(view),
        )

    def _are_classes(self, labels: Array, n_groups: int) -> bool:
        if not self.rivals.depth(n_groups):
            return False
        shared = overlaps(self.rivals.classes(n_groups).labels, labels[None])
        return bool(shared.min() >= policy.STABLE)

    def _raised(self, valleys: Valleys, n_groups: int) -> Valleys:
        depths = np.maximum(valleys.depths, self.rivals.depth(n_groups))
        is_deeper = policy.valley_depth(depths) > policy.valley_depth(valleys.depths)
        return (
            replace(valleys, depths=depths, credits=0.0, of_classes=True) if is_deeper else valleys
        )

    def _beyond_a_trait(self, labels: Array, valleys: Valleys) -> Valleys:
        """No valleys if a normal trait explains a pair; borderline if it needs a slight dip."""
        most = np.inf
        # Floors and ceilings make shallow valleys, so the two shallowest stand for all.
        for first, second in valleys.pairs[np.argsort(valleys.depths)[:2]]:
            pair = Pair(self.answers, labels, first, second)
            if pair.is_one_trait(policy.CLEAR_BUMPS):
                if pair.is_one_trait(policy.SLIGHT_BUMPS):
                    return replace(valleys, depths=np.minimum(valleys.depths, 0), credits=0.0)
                most = policy.VALLEY + policy.FIRST_VALLEY
        return replace(valleys, depths=np.minimum(valleys.depths, most))

    def _rung(self, classes: Fitted) -> Rung:
        view = self.tall.views[0]
        centres = self.predictors.nearest_centre(view, view.whitening.scale, classes.labels)
        return self.answers.rung(classes.model, centres.picture)
