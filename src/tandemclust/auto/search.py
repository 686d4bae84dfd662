"""Choose the number of groups and the winning candidate."""

import logging

import numpy as np

from tandemclust._errors import FitError
from tandemclust.auto.choice import log_likelihoods, rank_pool
from tandemclust.auto.finding import (
    GAP_FOR_GROUPS,
    GAP_FOR_PAIR,
    OVERWHELMING_GAP,
    Choice,
    Finding,
    Gaps,
)
from tandemclust.auto.gaps import neighbour_gaps
from tandemclust.auto.models import Partition, shared_model
from tandemclust.auto.routes import Routes
from tandemclust.auto.view import View
from tandemclust.reduce.pursuit_directions import LEAST_GROUP_ROWS

log = logging.getLogger(__name__)

# The scan ends this many groups past the last number that the gaps bore out.
_PATIENCE = 3


class GroupFinder:
    """The search over routes and numbers of groups, on the views of one sample."""

    def __init__(self, views: list[View], rng: np.random.RandomState, effort: float) -> None:
        self.views, self.rng = views, rng
        self.routes = [Routes(view, rng, effort) for view in views]

    def find(self, given: int | None, most: int) -> Finding:
        """The best partition into `given` groups, or into as many as the gaps bear out."""
        if given is not None and given > 1:
            choice = self._thorough(self._quick(given))
            return Finding(choice.winner, choice, [choice], _show_groups([choice]))
        examined = self._scan(most)
        if given == 1 or not _show_groups(examined):
            return Finding(self._one_group(), None, examined, _show_groups(examined))
        quick = max(examined, key=lambda c: (min(c.gaps.narrowest, GAP_FOR_PAIR), c.n_groups))
        choice = self._thorough(quick)
        if choice.gaps.narrowest < min(quick.gaps.narrowest, GAP_FOR_PAIR):
            choice = quick
        examined = [choice if other is quick else other for other in examined]
        return Finding(choice.winner, choice, examined, groups_exist=True)

    def _scan(self, most: int) -> list[Choice]:
        """The quick choice for 2, 3, ... groups, for as long as more groups show promise."""
        choices: list[Choice] = []
        for n_groups in range(2, min(most, len(self.views[0].values) // LEAST_GROUP_ROWS) + 1):
            try:
                choices.append(self._quick(n_groups))
            except FitError:
                break
            parted = [choice for choice in choices if choice.gaps.narrowest >= GAP_FOR_PAIR]
            if not _show_groups(choices):
                if n_groups > _PATIENCE:
                    break
            elif parted and n_groups >= parted[-1].n_groups + _PATIENCE - parted[-1].decisive:
                break
        return choices

    def _quick(self, n_groups: int) -> Choice:
        log.info("Looking for %d groups", n_groups)
        return self._choose([p for routes in self.routes for p in routes.quick_pool(n_groups)])

    def _thorough(self, quick: Choice) -> Choice:
        """Try the other routes and models too, unless the quick answer is decisive."""
        if quick.decisive:
            return quick
        log.info("Comparing methods for %d groups", quick.n_groups)
        pool = [p for routes in self.routes for p in routes.full_pool(quick.n_groups)]
        return self._choose(pool, rival=quick)

    def _one_group(self) -> Partition:
        """All the rows together, in the view that fits them best."""
        labels = np.zeros(len(self.views[0].values), int)
        view = max(self.views, key=lambda view: log_likelihoods(view, [labels])[0])
        model = shared_model(view, 1)
        return Partition("no split", model, model.polish(labels), labels)

    def _choose(self, pool: list[Partition], rival: Choice | None = None) -> Choice:
        whole = [partition for partition in pool if partition.sizes.min() > 0]
        if not whole:
            raise FitError("No method could form that many groups from these rows. Ask for fewer.")
        sizeable = [partition for partition in whole if partition.sizes.min() >= LEAST_GROUP_ROWS]
        ranking = rank_pool(sizeable or whole, self.views)
        elected, fittest = int(ranking.votes.argmax()), int(ranking.fits.argmax())
        choice = Choice(ranking, elected, self._gaps(ranking.pool[elected]))
        # Hidden groups are found by one route alone, which the others outvote.
        rivals = [] if rival is None else [rival]
        if ranking.agreement[elected, fittest] < 0.9:
            rivals.append(Choice(ranking, fittest, self._gaps(ranking.pool[fittest])))
        bar = max(GAP_FOR_GROUPS, choice.gaps.narrowest + GAP_FOR_GROUPS)
        clearer = [other for other in rivals if other.gaps.narrowest >= bar]
        return max(clearer, key=lambda other: other.gaps.narrowest, default=choice)

    def _gaps(self, partition: Partition) -> Gaps:
        """The gaps in all the columns or in the leading components, whichever show them best."""
        if partition.sizes.min() < 2:
            return Gaps(0.0, 0.0)
        view, found = partition.model.view, []
        counts = {view.n_leading(len(partition.sizes)), *([view.whitening.rank] * view.tall)}
        for count in sorted(counts, reverse=True):
            rows = view.whitened[:, :count]
            unblurred = (view.values - view.whitening.location) @ view.whitening.matrix[:, :count]
            blur = (view.blurred - view.values)[:, view.floor > 0]
            found.append(neighbour_gaps(rows, unblurred, blur, partition.labels, self.rng))
            if found[-1].min() >= OVERWHELMING_GAP:
                break
        return Gaps(float(max(map(np.min, found))), float(max(map(np.max, found))))


def _show_groups(choices: list[Choice]) -> bool:
    return any(choice.gaps.widest >= GAP_FOR_GROUPS for choice in choices)
