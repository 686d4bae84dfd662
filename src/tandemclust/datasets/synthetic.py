"""Generated tables whose groups are known."""

from collections.abc import Callable, Sequence

import numpy as np

from tandemclust._core.errors import InputError
from tandemclust._core.settings import check_count, check_number
from tandemclust._core.typing import Array, Seed

_Draw = Callable[[np.random.RandomState, int, int], Array]

# Each has mean 0 and variance 1 in every column.
_NOISE: dict[str, _Draw] = {
    "gaussian": lambda rng, n, p: rng.standard_normal((n, p)),
    "t": lambda rng, n, p: rng.standard_normal((n, p)) * np.sqrt(3 / rng.chisquare(5, (n, 1))),
    "independent-t": lambda rng, n, p: rng.standard_t(5, (n, p)) * np.sqrt(0.6),
    "skewed": lambda rng, n, p: rng.exponential(size=(n, p)) - 1,
    "uniform": lambda rng, n, p: rng.uniform(-np.sqrt(3), np.sqrt(3), (n, p)),
    "lognormal": lambda rng, n, p: (
        (rng.lognormal(size=(n, p)) - np.e**0.5) / (np.e**2 - np.e) ** 0.5
    ),
}
_MIXING: dict[str, Callable[[np.random.RandomState, int], Array]] = {
    "toeplitz": lambda rng, p: p - np.abs(np.subtract.outer(np.arange(p), np.arange(p))),
    "orthogonal": lambda rng, p: np.linalg.qr(rng.standard_normal((p, p)))[0],
    "dense": lambda rng, p: rng.standard_normal((p, p)),
    "none": lambda rng, p: np.eye(p),
}


def make_hidden_clusters(
    n_samples: int = 1000,
    n_features: int = 10,
    *,
    weights: Sequence[float] = (0.5, 0.3, 0.2),
    separation: float = 8.0,
    noise: str = "gaussian",
    noise_variance: float = 1.0,
    unequal_covariances: bool = False,
    outlier_share: float = 0.0,
    mixing: str = "toeplitz",
    shuffle: bool = True,
    random_state: Seed = None,
) -> tuple[Array, Array]:
    """Groups that differ along a few directions, hidden by mixing the columns.

    The k means are 0 and `separation` along each of the first k - 1 axes. The defaults give the
    design of Trybulska (2022); `separation=10, mixing="none"` gives that of Alfons et al. (2024),
    and `weights=[1]` gives one population.

    Parameters
    ----------
    n_samples : int, default=1000
        The number of rows.
    n_features : int, default=10
        The number of columns, at least one less than the number of groups.
    weights : sequence of float, default=(0.5, 0.3, 0.2)
        The relative sizes of the groups, which are fixed and not drawn.
    separation : float, default=8.0
        The distance of each other group from the first, in standard deviations.
    noise : str, default="gaussian"
        "gaussian", "t" (multivariate, 5 degrees of freedom), "independent-t", "skewed"
        (exponential), "uniform" or "lognormal", each at unit variance.
    noise_variance : float, default=1.0
        The variance along the axes on which the groups do not differ.
    unequal_covariances : bool, default=False
        Stretch each group by its own factors, from 2/3 to 3/2 on each axis.
    outlier_share : float, default=0.0
        The share of rows replaced by points that are uniform in a box of twice the data's range
        and outside the data's own box.
    mixing : {"toeplitz", "orthogonal", "dense", "none"}, default="toeplitz"
        The matrix that mixes the columns. The first row of the Toeplitz one is p, p - 1, ..., 1.
    shuffle : bool, default=True
        If false, the rows are sorted by group.
    random_state : int, RandomState or None, default=None
        The seed.

    Returns
    -------
    X : ndarray of shape (n_samples, n_features)
        The table.
    labels : ndarray of shape (n_samples,)
        Each row's group, or -1 for an outlier.

    Examples
    --------
    >>> import numpy as np
    >>> from tandemclust.datasets import make_hidden_clusters
    >>> X, labels = make_hidden_clusters(200, 6, weights=[3, 1], random_state=0)
    >>> X.shape, np.bincount(labels).tolist()
    ((200, 6), [150, 50])
    """
    check_count("n_samples", n_samples)
    check_count("n_features", n_features)
    check_number("separation", separation, -1e100, 1e100)
    check_number("noise_variance", noise_variance, 0)
    check_number("outlier_share", outlier_share, 0, 1)
    for name, flag in (("unequal_covariances", unequal_covariances), ("shuffle", shuffle)):
        if flag not in (True, False):  # The text "false" would count as true.
            raise InputError(f"{name} must be true or false, not {flag!r}.")
    n_groups = _count_groups(weights)
    if n_features < n_groups - 1:
        raise InputError(f"{n_groups} groups need at least {n_groups - 1} columns.")
    for name, value, known in (("noise", noise, _NOISE), ("mixing", mixing, _MIXING)):
        if value not in tuple(known):
            raise InputError(f"{name} must be one of {', '.join(known)}, not {value!r}.")
    from sklearn.utils import check_random_state

    rng = check_random_state(random_state)
    ends = np.rint(np.cumsum(weights) / np.sum(weights) * n_samples).astype(int)
    labels = np.repeat(np.arange(n_groups), np.diff(ends, prepend=0))

    X = _NOISE[noise](rng, n_samples, n_features)
    X[:, n_groups - 1 :] *= np.sqrt(noise_variance)
    if unequal_covariances:
        X *= (1.5 ** rng.uniform(-1, 1, (n_groups, n_features)))[labels]
    shifted = np.flatnonzero(labels)
    X[shifted, labels[shifted] - 1] += separation
    if n_outliers := round(outlier_share * n_samples):
        replaced = rng.choice(n_samples, n_outliers, replace=False)
        X[replaced] = _around_box(X.min(axis=0), X.max(axis=0), n_outliers, rng)
        labels[replaced] = -1
    order = rng.permutation(n_samples) if shuffle else np.arange(n_samples)
    return X[order] @ _MIXING[mixing](rng, n_features), labels[order]


def _count_groups(weights: Sequence[float]) -> int:
    for weight in weights if np.iterable(weights) and not isinstance(weights, str) else ():
        check_number("Each of the weights", weight, 0)
    if np.ndim(weights) != 1 or not any(weights):
        raise InputError(f"weights must be a list of sizes, such as [5, 3, 2], not {weights!r}.")
    return len(weights)


def _around_box(low: Array, high: Array, count: int, rng: np.random.RandomState) -> Array:
    offsets = np.zeros((count, len(low)))
    while (inside := np.abs(offsets).max(axis=1) <= 0.5).any():
        offsets[inside] = rng.uniform(-1, 1, (inside.sum(), len(low)))
    return (low + high) / 2 + offsets * (high - low)
