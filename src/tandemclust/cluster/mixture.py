"""Model-based clustering: the mixture whose covariance structure has the best BIC or ICL."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import chdtri, fdtri

from tandemclust._core.blocks import map_blocks, sample_rows
from tandemclust._core.errors import FitError, InputError
from tandemclust._core.notes import Note, name_columns
from tandemclust._core.settings import check_count
from tandemclust._core.typing import Array, Rows, Seed, TableLike
from tandemclust._core.whitening import whiten
from tandemclust.cluster.base import WeightedClusterer
from tandemclust.cluster.mixture_setup import column_spreads, log_volume, start_views
from tandemclust.cluster.ranking import Ranking
from tandemclust.cluster.sweep import Sweep
from tandemclust.mixture.density import normalise
from tandemclust.mixture.elliptical import Family
from tandemclust.mixture.structures import STRUCTURES
from tandemclust.model.rung import Rung
from tandemclust.preprocessing.sampling import counted_weights
from tandemclust.preprocessing.steps import ColumnSelection
from tandemclust.schema.validation import column_names

_SEARCH_ROWS = 3000
_NEXT_SAMPLE = 10
_FIRST_DF = 10.0
_OUTLIER_RATE = 0.001
_NOISE_LEFT_OUT = Note(
    "noise-left-out",
    "Beside the noise component the groups collapsed, as they do when the rows are spread evenly "
    "and hold no groups. The mixture was fitted without it.",
)
_TAILS_LEFT_OUT = Note(
    "tails-left-out",
    "The t components collapsed, as they do when many rows are equal. The mixture was fitted with "
    "Gaussian components.",
)


class MixtureClustering(WeightedClusterer):
    """Fit mixtures by EM with each covariance structure, and keep the best.

    BIC = 2 log-likelihood - parameters * log n, so larger is better, as in mclust.

    Parameters
    ----------
    n_clusters : int or None, default=None
        The number of components. None means 2, unless a recipe supplies it.
    covariance : str or sequence of str, default="all"
        All 14 structures, one three-letter name such as "EEE", or several.
    df : float, "estimate" or None, default=None
        None gives Gaussian components. Otherwise they are t, with these degrees of freedom. If
        those collapse in every structure, Gaussian ones are fitted and `notes_` says so.
    noise : bool, default=False
        Add a component that is uniform over a box around the data. If no structure can keep its
        groups beside it, it is left out and `notes_` says so.
    criterion : {"bic", "icl"}, default="bic"
        What chooses the structure.
    variance_floor : float, default=1e-10
        Added to each variance, as a share of the column's own squared spread. A structure in
        which a component shrinks to the floor is marked as failed.
    n_init : int or None, default=None
        The number of random starts, shared among the structures. None gives 10 to a full sweep
        and 36 to one structure, and fewer with under 4 columns.
    max_iter : int, default=1000
        The most EM iterations from one start.
    tol : float, default=1e-5
        EM stops when an iteration gains less than this in log-likelihood a row. Above 10
        columns it is multiplied by (p / 10)², and above 100 by p.
    random_state : int, RandomState or None, default=None
        The seed of the starts.

    Attributes
    ----------
    labels_ : ndarray of shape (n,)
        Each row's group, numbered from 0 by decreasing size.
    weights_ : ndarray of shape (n_clusters,)
        The mixing proportions. A noise component has what they lack of 1.
    means_ : ndarray of shape (n_clusters, q)
        The components' means, over the q columns in `columns_used_`.
    covariances_ : ndarray of shape (n_clusters, q, q)
        A full matrix for each component, whatever the structure. For t, the scale matrices.
    columns_used_ : ndarray of shape (q,)
        The positions of the columns that are neither constant nor combinations of others.
    covariance_type_ : str
        The chosen structure.
    log_likelihood_, bic_, icl_ : float
        Its scores.
    n_iter_ : int
        The EM iterations of its last run.
    converged_ : bool
        Whether that run reached `tol`.
    candidates_ : list of MixtureCandidate
        Every structure that was tried, best first.
    mixture_ : Mixture
        All the parameters, with `df` and `noise_weight`.
    outliers_ : ndarray of shape (n,)
        A mask of the rows that are more probably noise than not. Without a noise component, of
        those outside the 99.9% region of every component.
    notes_ : list of str
        What was left out or worked round, such as a constant column.

    See Also
    --------
    LatentClass : A mixture for categories, answers and counts.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from tandemclust import MixtureClustering
    >>> model = MixtureClustering(3, random_state=0).fit(load_iris().data)
    >>> model.covariance_type_, round(model.bic_), model.covariances_.shape
    ('VEV', -563, (3, 4, 4))
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        covariance: str | Sequence[str] = "all",
        *,
        df: float | str | None = None,
        noise: bool = False,
        criterion: str = "bic",
        variance_floor: float = 1e-10,
        n_init: int | None = None,
        max_iter: int = 1000,
        tol: float = 1e-5,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.covariance = covariance
        self.df = df
        self.noise = noise
        self.criterion = criterion
        self.variance_floor = variance_floor
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def _fit_weighted(
        self, copies: Array, n_groups: int, rng: np.random.RandomState, rows: Rows, weights: Array
    ) -> None:
        self._fit(copies, n_groups, rng, (rows, counted_weights(weights)))

    def _fit(
        self,
        rows: Rows,
        n_groups: int,
        rng: np.random.RandomState,
        weighted: tuple[Rows, Array] | None = None,
    ) -> None:
        """`weighted` holds the rows and weights to finish on, if `rows` only stand for them."""
        self._check_settings()
        whitening = whiten(rows)
        independent = whitening.independent_columns(len(rows))
        self.columns_used_ = np.flatnonzero(independent)
        self.notes_ = []
        if left_out := name_columns(column_names(self), ~independent):
            self.notes_.append(
                Note(
                    "dependent-columns",
                    f"Constant or fixed by other columns, so left out: {left_out}.",
                )
            )
        used = map_blocks(self._used, rows) if left_out else rows
        sample = sample_rows(rows, max(_SEARCH_ROWS, 200 * n_groups, 20 * len(independent)), rng)
        views, sample = start_views(sample, whitening), self._used(sample)
        family = self._family(used, column_spreads(sample, whitening.scale[independent]))
        names = _structure_names(self.covariance, used.shape[1])
        n_init = _default_starts(len(names), used.shape[1]) if self.n_init is None else self.n_init

        def rank(family: Family) -> Ranking:
            sweep = Sweep(
                sample,
                n_groups,
                family,
                self.max_iter,
                self._tolerance(),
                by_bic=self.criterion == "bic",
            )
            sweep.run(names, views, n_init if n_groups > 1 else 0, rng)
            ranking = Ranking(n_groups, family, self.criterion)
            for name in names:
                ranking.enter(name, sweep.outcome(name), sample, sweep.certainty(name))
            if weighted is not None:
                whole = map_blocks(self._used, weighted[0])
                ranking.finish(whole, self.max_iter, self._tolerance(), weighted[1])
                return ranking
            if len(used) > 4 * _NEXT_SAMPLE * len(sample):
                # A larger sample rules out most contenders for a fraction of a pass over all rows.
                larger = sample_rows(used, _NEXT_SAMPLE * len(sample), rng)
                ranking.finish(larger, self.max_iter, self._tolerance())
            if len(sample) < len(used):
                ranking.finish(used, self.max_iter, self._tolerance())
            return ranking

        ranking = rank(family)
        if self.noise and ranking.table()[0].failure:
            self.notes_.append(_NOISE_LEFT_OUT)
            ranking = rank(replace(family, noise_log_density=None))
        if self.df is not None and ranking.table()[0].failure:
            self.notes_.append(_TAILS_LEFT_OUT)
            ranking = rank(replace(ranking.family, df=None, estimate_df=False))
        table = ranking.table()
        if (best := table[0]).failure:
            raise FitError(
                f"No mixture of {n_groups} components could be fitted ({best.covariance}: "
                f"{best.failure}). Try fewer groups, or k-means."
            )
        fit = ranking.fits[best.covariance]
        self.candidates_, self.covariance_type_ = table, best.covariance
        self.log_likelihood_, self.bic_, self.icl_ = best.log_likelihood, best.bic, best.icl
        self.mixture_, self.n_iter_, self.converged_ = fit.mixture, fit.n_iter, fit.converged

    def _describe(self, rows: Rows, weights: Array | None) -> None:
        self._label(rows, self.mixture_.means, weights)
        self.outliers_ = map_blocks(self._is_outlier, rows)

    def predict_proba(self, X: TableLike) -> Rows:
        """The probability of each group, given that the row is not noise."""
        return self._map_rows(lambda block: self.mixture_.posteriors(self._used(block)), X)

    def predict_outliers(self, X: TableLike) -> Rows:
        """Whether each row fits no group, by the rule of `outliers_`."""
        return self._map_rows(self._is_outlier, X)

    def score_samples(self, X: TableLike) -> Rows:
        """The log density of each row."""
        return self._map_rows(lambda block: self.mixture_.log_density(self._used(block)), X)

    def score(self, X: TableLike, y: Any = None) -> float:
        """The mean log density of the rows."""
        return float(self.score_samples(X).mean())

    @property
    def weights_(self) -> Array:
        return self.mixture_.weights

    @property
    def means_(self) -> Array:
        return self.mixture_.means

    @property
    def covariances_(self) -> Array:
        return self.mixture_.full_covariances()

    def as_rung(self) -> Rung:
        groups = np.arange(len(self.mixture_.weights))
        return Rung((ColumnSelection(self.columns_used_),), self.mixture_, groups, ())

    def least_log_density(self) -> float | None:
        noise = self.mixture_.noise_log_density
        return None if noise is None else float(np.log(self.mixture_.noise_weight) + noise)

    def _used(self, block: Array) -> Array:
        return block if len(self.columns_used_) == block.shape[1] else block[:, self.columns_used_]

    def _assign(self, block: Array) -> Array:
        return self.mixture_.labels(self._used(block))

    def _reorder(self, order: Array) -> None:
        self.mixture_ = self.mixture_.reordered(order)

    def _is_outlier(self, block: Array) -> Array:
        mixture, n_columns = self.mixture_, len(self.columns_used_)
        if mixture.noise_log_density is not None:
            return normalise(mixture.log_joint(self._used(block)).T)[0][-1] > 0.5
        if mixture.df is None:
            cutoff = chdtri(n_columns, _OUTLIER_RATE)
        else:
            cutoff = n_columns * fdtri(n_columns, mixture.df, 1 - _OUTLIER_RATE)
        return mixture.squared_distances(self._used(block)).min(axis=1) > cutoff

    def _check_settings(self) -> None:
        if self.n_init is not None:
            check_count("n_init", self.n_init, least=0)
        check_count("max_iter", self.max_iter)
        if self.criterion not in ("bic", "icl"):
            raise InputError(f"criterion must be 'bic' or 'icl', not {self.criterion!r}.")
        if self.df not in (None, "estimate") and not _is_positive(self.df):
            raise InputError(f"df must be None, a positive number or 'estimate', not {self.df!r}.")
        for name in ("variance_floor", "tol"):
            if not _is_positive(value := getattr(self, name)):
                raise InputError(f"{name} must be a positive number, not {value!r}.")

    def _tolerance(self) -> float:
        """The parameters grow as p², and so do the gains that EM can crawl on with."""
        n_columns = len(self.columns_used_)
        return self.tol * min(max(n_columns / 10, 1.0) ** 2, n_columns)

    def _family(self, rows: Rows, spread: Array) -> Family:
        df = _FIRST_DF if self.df == "estimate" else self.df
        return Family(
            STRUCTURES["EEE"],
            self.variance_floor * spread**2,
            df=None if df is None else float(df),
            estimate_df=self.df == "estimate",
            noise_log_density=-log_volume(rows) if self.noise else None,
        )


def _structure_names(covariance: str | Sequence[str], n_columns: int) -> list[str]:
    if isinstance(covariance, str):
        covariance = list(STRUCTURES) if covariance == "all" else [covariance]
    names = [str(name).upper() for name in covariance]
    if not names or not set(names) <= set(STRUCTURES):
        known = ", ".join(STRUCTURES)
        raise InputError(f"covariance must be 'all' or among {known}, not {covariance!r}.")
    # One column has no shape or orientation.
    return list(dict.fromkeys(name[0] + "II" if n_columns == 1 else name for name in names))


def _is_positive(value: Any) -> bool:
    return isinstance(value, Real) and 0 < float(value) < np.inf


def _default_starts(n_structures: int, n_columns: int) -> int:
    """Few columns leave room for few optima; few structures have few of each other's to try."""
    if n_columns == 1:
        return 2
    return (10 + 2 * (len(STRUCTURES) - n_structures)) * min(n_columns, 4) // 4
