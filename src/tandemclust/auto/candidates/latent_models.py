"""Latent classes and continuous traits, as rival accounts of the same items."""

from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from tandemclust._core.errors import FitError
from tandemclust._core.typing import Array
from tandemclust.auto import policy
from tandemclust.auto.candidates.mixed_answers import Answers
from tandemclust.kernels.starts import kmeans_start
from tandemclust.mixture.em import run_batch
from tandemclust.mixture.items import Features
from tandemclust.mixture.latent import LatentClasses, LatentFamily, random_starts
from tandemclust.mixture.traits import TraitFamily


class Fitted(NamedTuple):
    """A model of the items, its responsibilities (k, n), and its log-likelihood."""

    model: LatentClasses
    responsibilities: Array
    log_likelihood: float

    @property
    def labels(self) -> Array:
        return self.responsibilities.argmax(axis=0)


class Rivals:
    """The best model with each number of classes, and of traits, fitted when it is asked for."""

    def __init__(self, answers: Answers, seed: int) -> None:
        self.answers, self.seed = answers, seed
        # One more class has as many parameters as one more trait.
        self.price = policy.CLASS_PRICE * (answers.freedoms.sum() + 1)
        self.classes, self.traits = cache(self._classes), cache(self._traits)
        self.depth, self._cuts = cache(self._depth), cache(self._cuts_a_trait)

    def _depth(self, n_groups: int) -> float:
        """By how many standard errors this many classes beat traits, or 0 if they do not count."""
        counts = range(2, n_groups + 1)
        try:
            if not all(self._pays(self.classes(k), self.classes(k - 1)) for k in counts):
                return 0.0
            if not (lead := self._lead(n_groups)) or self._cuts(n_groups):
                return 0.0
            # Thin slices of a trait can pass for classes again.
            if any(self._cuts(k - 1) and self._cuts(k) for k in counts[1:-1]):
                return 0.0
        except FitError:
            return 0.0
        return float(np.sqrt(2 * lead))

    def _pays(self, richer: Fitted, simpler: Fitted) -> bool:
        return richer.log_likelihood - simpler.log_likelihood > self.price

    def _lead(self, n_groups: int) -> float:
        """The classes' lead over the best model of traits that has no more parameters, or 0."""
        leads: list[float] = []
        for count in range(n_groups):
            gain = self.classes(n_groups).log_likelihood - self.traits(count).log_likelihood
            leads.append(gain - self.price * (n_groups - 1 - count))
            if leads[-1] <= 0 or leads[-1] > min(leads):
                break
        return max(min(leads), 0.0)

    def _cuts_a_trait(self, n_groups: int) -> bool:
        """Whether the classes beat traits, but one of them and its nearest are halves of one."""
        if n_groups == 2 or not self._lead(n_groups):
            return False
        shares, labels = self.classes(n_groups).model.probabilities, self.classes(n_groups).labels
        likeness = np.log(np.sqrt(shares[:, None] * shares) @ self.answers.members.T).sum(axis=2)
        np.fill_diagonal(likeness, -np.inf)
        nearest = {(min(pair), max(pair)) for pair in enumerate(likeness.argmax(axis=1).tolist())}
        return any(Pair(self.answers, labels, *pair).lag > 0 for pair in sorted(nearest))

    def _classes(self, n_groups: int) -> Fitted:
        answers, rng = self.answers, np.random.RandomState([self.seed, n_groups])
        starts = np.ones((1, 1, len(answers.features)))
        if n_groups > 1:
            spaces = (answers.components[:, :count] for count in (n_groups - 1, n_groups + 1))
            rough = np.eye(n_groups)[[kmeans_start(space, rng, n_groups) for space in spaces]].mT
            starts = np.r_[rough, random_starts(answers.items, answers.features, n_groups, 4, rng)]
        return _best_fit(answers.features, starts, LatentFamily(answers.items, prior_rows=1.0))

    def _traits(self, n_traits: int) -> Fitted:
        scores = self.answers.components[:, :n_traits]
        if not scores.size:
            return self.classes(1)
        family = TraitFamily(self.answers.items, n_traits=scores.shape[1])
        return _best_fit(self.answers.features, family.start(scores), family)


class Pair:
    """The rows of two groups, as two classes or as one trait that runs from one to the other."""

    def __init__(self, answers: Answers, labels: Array, first: int, second: int) -> None:
        rows = np.flatnonzero((labels == first) | (labels == second))
        rows = rows[:: len(rows) // (2 * policy.PAIR_ROWS) + 1]
        self.items, self.sides = answers.items, (labels[rows] == second).astype(np.intp)
        if len(np.unique(self.sides)) < 2:
            raise FitError("a class has no rows")
        self.features = replace(answers.features, matrix=answers.features.matrix[:, rows])
        scores = answers.scores[rows] - answers.scores[rows].mean(axis=0)
        self.positions = scores @ (self.sides @ scores)

    @cached_property
    def lag(self) -> float:
        """How far the log-likelihood of two classes falls short of that of a normal trait."""
        classes = _best_fit(self.features, self.sides[None], LatentFamily(self.items, 1.0))
        return self._normal.log_likelihood - classes.log_likelihood

    def is_one_trait(self, bumps: float) -> bool:
        """Whether the groups are two ends of a trait that fits better without such `bumps`."""
        if self.lag <= policy.DECISIVE:
            return False
        nodes = self._normal.responsibilities
        sides = (nodes @ self.sides / nodes.sum(axis=1)) @ nodes > 0.5
        is_along = np.mean(sides == self.sides) >= policy.SAME_START
        return is_along and self._normal.log_likelihood > self._trait(bumps).log_likelihood

    @cached_property
    def _normal(self) -> Fitted:
        return self._trait(0.0)

    def _trait(self, bumps: float) -> Fitted:
        family = TraitFamily(self.items, bumps=bumps)
        return _best_fit(self.features, family.start(self.positions[:, None]), family)


def _best_fit(features: Features, starts: Array, family: LatentFamily) -> Fitted:
    """Raises FitError if every start loses a class."""
    # Sharp items make a trait slow to fit, and one that stops early loses to classes unfairly.
    steps, tolerance = 4 * policy.EM_STEPS, policy.EM_TOLERANCE / 10
    fits = run_batch(features, starts, family, max_iter=steps, tol=tolerance)
    best = int(fits.log_likelihoods.round(6).argmax())
    return Fitted(fits[best], fits.responsibilities[best], float(fits.log_likelihoods[best]))
