"""Rank fitted covariance structures by BIC or ICL."""

from dataclasses import dataclass, replace
from math import inf, log

from tandemclust._core.errors import FitError
from tandemclust._core.stored import Stored
from tandemclust._core.typing import Array, Rows
from tandemclust.cluster.base import weighted_total
from tandemclust.mixture.density import Mixture
from tandemclust.mixture.elliptical import Family
from tandemclust.mixture.em import run_em
from tandemclust.mixture.fits import Fit
from tandemclust.mixture.structures import STRUCTURES

# A lead of this much BIC on a sample can be chance.
_CONTENDING = 6.0


@dataclass(frozen=True)
class MixtureCandidate(Stored):
    """One covariance structure that `MixtureClustering` tried.

    Attributes
    ----------
    covariance : str
        Its three-letter name.
    n_parameters : int
        The number of free parameters of the whole mixture.
    n_rows : int
        The rows that it was fitted to: on a long table, a losing structure sees only a sample.
    log_likelihood, bic, icl : float or None
        Its scores on those rows, or None if it failed.
    converged : bool
        Whether EM reached its tolerance.
    failure : str or None
        Why it has no fit.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from tandemclust import MixtureClustering
    >>> model = MixtureClustering(3, ["EII", "EEE"], random_state=0).fit(load_iris().data)
    >>> [(row.covariance, row.n_parameters) for row in model.candidates_]
    [('EEE', 24), ('EII', 15)]
    """

    covariance: str
    n_parameters: int
    n_rows: int
    log_likelihood: float | None = None
    bic: float | None = None
    icl: float | None = None
    converged: bool = False
    failure: str | None = None


class Ranking:
    """The latest fit of each structure to one family of mixtures, with its scores."""

    def __init__(self, n_groups: int, family: Family, criterion: str = "bic") -> None:
        self.n_groups, self.family, self.criterion = n_groups, family, criterion
        self.fits: dict[str, Fit] = {}
        self._candidates: dict[str, MixtureCandidate] = {}

    def enter(
        self,
        name: str,
        fit: Fit | str,
        X: Rows,
        certainty: float | None = None,
        weights: Array | None = None,
    ) -> None:
        """Score a structure's fit to X, or record why it has none.

        `certainty`, the sum of the rows' largest log responsibilities, saves a pass if known.
        """
        n_rows, n_columns = _count(X, weights), X.shape[1]
        count = STRUCTURES[name].n_parameters(self.n_groups, n_columns)
        count += self.n_groups * (n_columns + 1) - 1
        if self.family.estimate_df:
            count += 1
        if self.family.noise_log_density is not None:
            count += 2  # Its weight and its volume.
        if isinstance(fit, str):
            self._candidates[name] = MixtureCandidate(name, count, n_rows, failure=fit)
            return
        bic = 2 * fit.log_likelihood - count * log(n_rows)
        if certainty is None:
            assigned = weighted_total(lambda b: fit.mixture.log_joint(b).T.max(axis=0), X, weights)
            certainty = assigned - fit.log_likelihood
        icl = bic + 2 * certainty
        self.fits[name] = fit
        self._candidates[name] = MixtureCandidate(
            name, count, n_rows, fit.log_likelihood, bic, icl, fit.converged
        )

    def fit(
        self,
        name: str,
        X: Rows,
        start: Array | Mixture,
        max_iter: int,
        tol: float,
        weights: Array | None = None,
    ) -> None:
        """Run EM for one structure, and enter the outcome."""
        family = replace(self.family, structure=STRUCTURES[name])
        try:
            fit: Fit | str = run_em(X, start, family, weights=weights, max_iter=max_iter, tol=tol)
        except FitError as error:
            fit = str(error)
        self.enter(name, fit, X, weights=weights)

    def table(self) -> list[MixtureCandidate]:
        """Best first. Of structures that are equal but for rounding, the first entered wins."""

        def rank(row: MixtureCandidate) -> tuple[float, float]:
            return (inf, 0) if row.failure else (-row.n_rows, -round(self._value(row), 6))

        return sorted(self._candidates.values(), key=rank)

    def finish(self, X: Rows, max_iter: int, tol: float, weights: Array | None = None) -> None:
        """Carry the structures that may still win from a sample on to the rows of X."""
        threshold, table, n_rows = -inf, self.table(), _count(X, weights)
        for row in table:
            outrun = row.n_rows < table[0].n_rows and threshold > -inf
            if row.failure or outrun or (promise := self._promise(row, n_rows)) < threshold:
                continue
            self.fit(row.covariance, X, self.fits[row.covariance].mixture, max_iter, tol, weights)
            # The sample's winner sets the threshold, as promise flatters the larger models.
            # Copies of rows that outnumber them promise nothing.
            fitted = not self._candidates[row.covariance].failure
            if threshold == -inf and fitted and row.n_rows < n_rows:
                threshold = promise - _CONTENDING / row.n_rows

    def _promise(self, row: MixtureCandidate, n_rows: int) -> float:
        """The criterion a row that a fit to a sample can be expected to reach on all the rows."""
        # The sample overstates 2 log-likelihood by about one for each parameter.
        optimism = 1 - row.n_rows / n_rows
        fit = self._value(row) + row.n_parameters * (log(row.n_rows) - optimism)
        return fit / row.n_rows - row.n_parameters * log(n_rows) / n_rows

    def _value(self, row: MixtureCandidate) -> float:
        return getattr(row, self.criterion)


def _count(X: Rows, weights: Array | None) -> int:
    return len(X) if weights is None else round(weights.sum())
