"""Choose the number of groups and the winning candidate."""

import logging

import numpy as np

from tandemclust._core.errors import FitError
from tandemclust._core.typing import Array
from tandemclust.auto.choice import log_likelihoods, rank_pool
from tandemclust.auto.finding import (
    GAP_FOR_GROUPS,
    GAP_FOR_PAIR,
    GAP_WITHOUT_FIT,
    OVERWHELMING_GAP,
    Choice,
    Finding,
    Gaps,
    show_groups,
)
from tandemclust.auto.gaps import neighbour_gaps
from tandemclust.auto.leap import Leaps
from tandemclust.auto.models import Partition, shared_model, yardstick
from tandemclust.auto.routes import Routes
from tandemclust.auto.screening import MOST_SCREENED, gapped_columns
from tandemclust.auto.view import Prepared, View, prepare
from tandemclust.kernels.pursuit_directions import LEAST_GROUP_ROWS

log = logging.getLogger(__name__)

# The scan ends this many groups past the last number that the gaps bore out.
_PATIENCE = 3
# Pursuit adds one group at a time, so for more than this a leap is tried before it.
_MOST_GROWN_FIRST = 10
# With fewer rows, columns of noise can hide a gap that a single column shows plainly.
_ROWS_A_COLUMN_TO_SETTLE = 6


class GroupFinder:
    """The search over routes and numbers of groups, on the views of one sample."""

    def __init__(self, views: list[View], rng: np.random.RandomState, effort: float) -> None:
        self.views, self.rng = views, rng
        self.routes = [Routes(view, rng, effort) for view in views]
        self._yardstick = yardstick(views[0])[0]

    def find(self, given: int | None, most: int) -> Finding:
        """The best partition into `given` groups, or into as many as the gaps bear out."""
        if given is not None and given > 1:
            labels = None
            if given > _MOST_GROWN_FIRST:
                labels = Leaps(given, self.rng).beyond(self._one_group(), given)
            choice = self._thorough(self._leap(labels, []) or self._quick(given))
            return Finding(choice.winner, choice, [choice], self._supported([choice]))
        examined = self._scan(most)
        supported = self._supported(examined)
        if given == 1 or not show_groups(examined):
            return Finding(self._one_group(), None, examined, supported)
        quick = supported[-1] if supported else max(examined, key=lambda c: c.gaps.narrowest)
        choice = self._thorough(quick)
        revised = [choice if other is quick else other for other in examined]
        if choice in self._supported(revised):
            return Finding(choice.winner, choice, revised, [*supported[:-1], choice])
        return Finding(quick.winner, quick, examined, supported)

    def _scan(self, most: int) -> list[Choice]:
        """The quick choice for 2, 3, ... groups, for as long as more groups show promise."""
        choices: list[Choice] = []
        n_rows = len(self.views[0].values)
        most = min(most, n_rows // LEAST_GROUP_ROWS)
        leaps, n_groups = Leaps(most, self.rng), 1
        while n_groups < most:
            try:
                choices.append(self._quick(n_groups + 1))
            except FitError:
                break
            if (last := choices[-1]).n_groups > _PATIENCE:
                labels = leaps.beyond(last.winner, last.n_groups + 1)
                if further := self._leap(labels, choices):
                    choices.append(further)
            n_groups = choices[-1].n_groups
            if show_groups(choices) and self._pays(choices, np.log(n_rows) / 2):
                continue
            if supported := self._supported(choices):
                if n_groups >= supported[-1].n_groups + _PATIENCE - supported[-1].decisive:
                    break
            elif n_groups > _PATIENCE and not show_groups(choices):
                break
        return choices

    def _leap(self, labels: Array | None, earlier: list[Choice]) -> Choice | None:
        """The choice that starts from the labels, if the gaps bear it out."""
        if labels is None:
            return None
        log.info("Looking for %d groups", labels.max() + 1)
        try:
            choice = self._choose([p for routes in self.routes for p in routes.leap_pool(labels)])
        except FitError:
            return None
        clear = choice.gaps.narrowest >= GAP_FOR_GROUPS
        if not (clear and choice in self._supported([*earlier, choice])):
            return None
        for routes in self.routes:
            routes.resume(choice.winner.labels)
        return choice

    def _supported(self, choices: list[Choice]) -> list[Choice]:
        """Those whose every pair of neighbours is parted, given that groups exist at all.

        The bar is lower if the groups beat fewer by Akaike's rule, and lower still if they are
        also just one more than a supported number.
        """
        if not show_groups(choices):
            return []
        supported: list[Choice] = []
        for end, choice in enumerate(choices, start=1):
            next_step = end == 1 or choice.n_groups - 1 in [each.n_groups for each in supported]
            bar = GAP_FOR_PAIR if next_step else GAP_FOR_GROUPS
            if choice.gaps.narrowest >= (bar if self._pays(choices[:end], 1) else GAP_WITHOUT_FIT):
                supported.append(choice)
        return supported

    def _pays(self, choices: list[Choice], price: float) -> bool:
        """Whether the last beats all before it by `price` in log-likelihood for each parameter."""
        n_rows, last = len(self.views[0].values), choices[-1]
        cost = price * self._yardstick.n_group_parameters(n_rows / last.n_groups) / n_rows
        return all(last.fit > fewer.fit + cost for fewer in choices[:-1])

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
        if partition.sizes.min() < 2 or partition.gathers_outliers:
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


def search(
    sample: Array, given: int | None, most: int, effort: float, rng: np.random.RandomState
) -> tuple[Prepared, Finding]:
    """Search all the columns and, if they are many, also those with a gap of their own."""
    prepared = prepare(sample, max(given or 2, 2), rng)
    finding = GroupFinder(prepared.views, rng, effort).find(given, most)
    view = prepared.views[0]
    many_rows = len(view.values) > _ROWS_A_COLUMN_TO_SETTLE * len(prepared.columns)
    plain = view.tall and len(prepared.columns) <= MOST_SCREENED
    if many_rows or (given is not None and (plain or finding.supported)):
        return prepared, finding
    columns = prepared.columns[gapped_columns(view)]
    if not len(columns):
        return prepared, finding
    narrowed = prepare(sample[:, columns], max(given or 2, 2), rng)
    second = GroupFinder(narrowed.views, rng, effort).find(given, most)
    if second.n_supported <= finding.n_supported:
        return prepared, finding
    return Prepared(narrowed.views, columns[narrowed.columns], prepared.whitening, True), second
