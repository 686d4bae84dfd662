"""Latent class analysis of categories, answers, counts and measurements."""

import warnings
from collections.abc import Callable, Mapping
from functools import partial
from math import log
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from tandemclust._core.blocks import in_memory, is_lazy, is_sparse
from tandemclust._core.errors import ALL_CONSTANT, InputError
from tandemclust._core.notes import list_names
from tandemclust._core.settings import check_count, check_number
from tandemclust._core.threads import one_blas_thread
from tandemclust._core.typing import Array, Rows, Seed, TableLike
from tandemclust.cluster.base import Clusterer
from tandemclust.kernels.distinct import check_distinct_rows
from tandemclust.mixture.density import normalise
from tandemclust.mixture.em import best_of, run_em
from tandemclust.mixture.fits import Fit
from tandemclust.mixture.items import Items
from tandemclust.mixture.latent import LatentClasses, LatentFamily, random_starts
from tandemclust.model.rung import Rung
from tandemclust.preprocessing.sampling import bounded_sample, counted_weights
from tandemclust.schema.columns import Schema
from tandemclust.schema.validation import fit_dataset, warn_of_unseen

# Starts are tried on at most this many rows, and this many features of them in all.
_SEARCH_ROWS = 20_000
_SEARCH_CELLS = 1 << 24
_MOST_EXCHANGES = 12
_FRUITLESS_EXCHANGES = 2
_BLUR = 0.2
_EXCHANGE_TOL = 1e-6
# A step over a long table is dear, and a smaller gain a row changes next to no label.
_LONG_TOL = 1e-7


class LatentClass(Clusterer):
    """Find classes of rows within which the columns are independent.

    In each class, a category or an ordered answer has a probability for every level, a count is
    Poisson and a measurement is Gaussian. Whole numbers with at most 10 values count as levels.
    Missing cells drop out of the likelihood, and a reading such as "<0.01" is censored.

    Parameters
    ----------
    n_clusters : int or None, default=None
        The number of classes. None means 2, unless a recipe supplies it.
    column_types : dict or None, default=None
        Overrules how columns are taken, such as ``{"visits": "count", "code": "ignore"}``.
    ordinal : bool, default=False
        Let each class only tilt an ordered column's answers up or down (the adjacent-category
        logit model), which takes one parameter a class in place of one a level.
    prior_rows : float, default=0.0
        Add this many rows like the whole table to each class, which keeps probabilities off 0 and
        1. The default is maximum likelihood.
    n_init : int, default=20
        The number of random starts, which run side by side.
    max_iter : int, default=1000
        The most EM iterations in each stage of the search.
    tol : float, default=1e-9
        EM stops when an iteration gains less than this in log-likelihood a row.
    random_state : int, RandomState or None, default=None
        The seed of the starts.

    Attributes
    ----------
    labels_ : ndarray of shape (n,)
        Each row's most probable class, numbered from 0 by decreasing size.
    weights_ : ndarray of shape (n_clusters,)
        The classes' shares of the population.
    item_probabilities_ : DataFrame
        A row for each (column, level) and a column for each class.
    means_, variances_ : DataFrame
        A row for each count or measurement and a column for each class.
    log_likelihood_, bic_ : float
        BIC = 2 log-likelihood - n_parameters_ * log n, so larger is better, as in mclust.
    n_parameters_, n_iter_ : int
        The number of free parameters, and of EM iterations in the last run.
    converged_ : bool
        Whether EM reached `tol`.
    schema_ : Schema
        How each column was taken.
    set_aside_ : dict
        The reason why each unused column, such as an identifier, was left out.

    See Also
    --------
    MixtureClustering : For measurements that are correlated within the groups.
    FAMD : Coordinates for a table of this kind.

    Examples
    --------
    >>> import pandas as pd
    >>> from tandemclust import LatentClass
    >>> answers = [["yes", "yes", "car"]] * 30 + [["no", "no", "bus"]] * 18
    >>> answers += [["no", "no", "car"]] * 2
    >>> table = pd.DataFrame(answers, columns=["garden", "children", "travel"])
    >>> model = LatentClass(2, random_state=0).fit(table)
    >>> model.weights_.round(2)
    array([0.6, 0.4])
    >>> model.item_probabilities_.loc[("travel", "bus")].round(2).tolist()
    [0.0, 0.9]
    """

    takes_dataset = True
    schema_: Schema

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        column_types: Mapping[Any, Any] | None = None,
        ordinal: bool = False,
        prior_rows: float = 0.0,
        n_init: int = 20,
        max_iter: int = 1000,
        tol: float = 1e-9,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.column_types = column_types
        self.ordinal = ordinal
        self.prior_rows = prior_rows
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def fit(self, X: TableLike, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the classes.

        Parameters
        ----------
        X : data frame or array of shape (n, p)
            The table, in memory or in Dask. Cells may be missing.
        y : None
            Ignored.
        sample_weight : array of shape (n,), column name or None, default=None
            Whole numbers count as that many copies of a row. Other weights are scaled to mean 1.

        Returns
        -------
        self
        """
        n_groups = self._n_groups()
        for name in ("n_init", "max_iter"):
            check_count(name, getattr(self, name))
        for name in ("prior_rows", "tol"):
            check_number(name, getattr(self, name), 0)
        if is_sparse(X):
            raise TypeError("LatentClass does not take sparse data: pass X.toarray().")
        options = {"column_types": self.column_types, "sample_weight": sample_weight}
        dataset = fit_dataset(self, X, use_categories=True, **options)
        rows, self.schema_ = dataset.values, dataset.schema
        weights = None if dataset.weights is None else counted_weights(dataset.weights)
        with one_blas_thread(rows):
            family, fit = self._best_fit(rows, weights, n_groups)
        self.mixture_, self.log_likelihood_ = fit.mixture, fit.log_likelihood
        self.n_iter_, self.converged_ = fit.n_iter, fit.converged
        self.n_parameters_ = family.n_parameters(n_groups)
        total = rows.shape[0] if weights is None else weights.sum()
        self.bic_ = 2 * fit.log_likelihood - self.n_parameters_ * log(total)
        self._label(rows, -self.mixture_.weights[:, None], weights)
        return self._with_index_of(X)

    def predict_proba(self, X: TableLike) -> Rows:
        """The probability of each class, (n, n_clusters). Lazy if X is."""
        return self._map_rows(lambda block: self.mixture_.posteriors(block), X)

    def score_samples(self, X: TableLike) -> Rows:
        """The log-likelihood of each row's observed cells. Lazy if X is."""
        return self._map_rows(lambda block: self.mixture_.log_density(block), X)

    def score(self, X: TableLike, y: Any = None) -> float:
        """The mean log-likelihood of the rows."""
        return float(np.asarray(self.score_samples(X)).mean())

    def as_rung(self) -> Rung:
        return Rung((), self.mixture_, np.arange(len(self.weights_)), ())

    @property
    def weights_(self) -> Array:
        return self.mixture_.weights

    @property
    def item_probabilities_(self) -> pd.DataFrame:
        items = self.mixture_.items
        columns = [self.schema_.columns[at] for at in items.level_columns]
        levels = [own.show(at) for own, at in zip(columns, items.level_values, strict=True)]
        index = [[own.name for own in columns], levels]
        return pd.DataFrame(
            self.mixture_.probabilities.T,
            pd.MultiIndex.from_arrays(index, names=["column", "level"]),
        )

    @property
    def means_(self) -> pd.DataFrame:
        return self._by_number(self.mixture_.means)

    @property
    def variances_(self) -> pd.DataFrame:
        return self._by_number(self.mixture_.variances)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _by_number(self, of_measurements: Array) -> pd.DataFrame:
        """A Poisson count's rate is both its mean and its variance."""
        items = self.mixture_.items
        places = np.r_[items.count_columns, items.measured_columns]
        table = pd.DataFrame(np.hstack([self.mixture_.rates, of_measurements]).T, places)
        return table.sort_index().rename(index=self.schema_.names.__getitem__)

    def _best_fit(
        self, rows: Rows, weights: Array | None, n_groups: int
    ) -> tuple[LatentFamily, Fit[LatentClasses]]:
        rng = check_random_state(self.random_state)
        width = sum(len(column.levels) or 3 for column in self.schema_.columns)
        size = max(min(_SEARCH_ROWS, _SEARCH_CELLS // width), 200)
        sampled = rows.shape[0] > size
        if sampled:
            patterns, counts = _patterns(bounded_sample(rows, weights, size, 0), None)
        else:
            patterns, counts = _patterns(in_memory(rows), weights)
        check_distinct_rows(rows if sampled else patterns, n_groups)
        declared = [
            self.schema_.names[at] if isinstance(at, int) and not self.schema_.named else str(at)
            for at in self.column_types or ()
        ]
        items = Items.of(patterns, self.schema_.columns, counts, declared)
        if not len(items.columns):
            raise InputError(ALL_CONSTANT)
        family = LatentFamily(items, self.prior_rows, self.ordinal)
        fit = self._search(family, patterns, counts, n_groups, rng)
        if sampled:
            tol = max(self.tol, _LONG_TOL)
            fit = run_em(
                rows, fit.mixture, family, weights=weights, max_iter=self.max_iter, tol=tol
            )
        return family, fit

    def _search(
        self, family: LatentFamily, rows: Array, counts: Array, n_groups: int, rng: Any
    ) -> Fit[LatentClasses]:
        """The best of the random starts, then of its variants in which one class has moved."""
        features = family.items.features(rows)

        best = partial(best_of, features, family=family, weights=counts, max_iter=self.max_iter)
        n_starts = self.n_init if n_groups > 1 else 1
        fit = best(
            random_starts(family.items, features, n_groups, n_starts, rng, counts), tol=self.tol
        )
        # A gain shows that there are many optima, and earns more rounds.
        patience = 1 if n_groups > 2 else 0
        for _ in range(_MOST_EXCHANGES):
            if not patience:
                break
            halves = random_starts(family.items, features, 2, max(n_starts, 4), rng, counts)
            starts = _exchanged(fit.mixture.log_joint(rows).T, halves, rng)
            rival = best(starts, tol=max(self.tol, _EXCHANGE_TOL))
            if rival.log_likelihood > fit.log_likelihood + 0.01:
                fit, patience = best(rival.mixture[None], tol=self.tol), _FRUITLESS_EXCHANGES
            else:
                patience -= 1
        return fit

    def _map_rows(self, function: Callable[[Array], Array], X: TableLike) -> Rows:
        check_is_fitted(self)
        warn_of_unseen(self.schema_, X)
        if is_lazy(X):
            return super()._map_rows(function, X)
        items, unseen = self.mixture_.items, set()

        def noting_unseen(block: Array) -> Array:
            unseen.update(items.unseen(block))
            return function(block)

        answer = super()._map_rows(noting_unseen, X)
        if names := list_names([self.schema_.names[at] for at in sorted(unseen)]):
            text = f"Numbers that the fit did not see count as missing in: {names}."
            warnings.warn(text, UserWarning, stacklevel=3)
        return answer

    def _assign(self, block: Array) -> Array:
        return self.mixture_.labels(block)

    def _reorder(self, order: Array) -> None:
        self.mixture_ = self.mixture_.reordered(order)


def _patterns(rows: Array, weights: Array | None) -> tuple[Array, Array]:
    """The distinct rows that count, in an order that does not depend on theirs, and how much."""
    cells = np.ascontiguousarray(np.where(np.isnan(rows), np.nan, rows + 0.0))
    keys = cells.view(f"V{cells.strides[0]}").ravel()
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    counts = np.bincount(places, weights).astype(np.float64)
    return cells[firsts[counts > 0]], counts[counts > 0]


def _exchanged(log_joint: Array, halves: Array, rng: np.random.RandomState) -> Array:
    """Starts in which one class gives up its rows, and takes a random half of another's."""
    starts, every = np.repeat(log_joint[None], len(halves), axis=0), np.arange(len(halves))
    leaving, split = np.array([rng.permutation(len(log_joint))[:2] for _ in every]).T
    starts[every, leaving] = -np.inf
    starts = normalise(starts)[0]
    # Blurring frees the rows that probabilities near 0 hold in place.
    starts += _BLUR / len(log_joint)
    starts[every, leaving] = 0.0
    starts /= starts.sum(axis=1, keepdims=True)
    starts[every, leaving] = starts[every, split] * halves[:, 0]
    starts[every, split] *= halves[:, 1]
    return starts
