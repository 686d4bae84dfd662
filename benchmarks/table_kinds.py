"""Generated tables with one population, and with groups that anyone would see.

Each function takes a NumPy generator and a number of rows. Those in ONE_POPULATION give a table,
and those in OBVIOUS_GROUPS a table and its groups, with -1 for a row that is not scored.
"""

import numpy as np
import pandas as pd
from scipy.special import expit


def width(rng):
    return int(rng.choice([2, 3, 5, 8, 12, 20]))


def correlated(rng, n, p=None, n_factors=2):
    p = p or width(rng)
    X = rng.normal(size=(n, n_factors)) @ rng.normal(size=(n_factors, p)) + rng.normal(size=(n, p))
    return X / X.std(axis=0)


def mixed(rng, X):
    return X @ rng.normal(size=(X.shape[1],) * 2)


def ratings(X):
    return np.clip(np.rint(3 + 1.1 * X), 1, 5)


def product(rng, n):
    quantity, price = rng.integers(1, 10, n), rng.lognormal(2.5, 0.5, n).round(2)
    return np.c_[quantity, price, (quantity * price).round(2)]


def ratio(rng, n):
    X = np.exp(correlated(rng, n, 3) / 2)
    return np.c_[X, X[:, 0] / X[:, 1]]


def replicates(rng, n):
    X = correlated(rng, n // 6, max(width(rng), 4)).repeat(3, axis=0)
    return X + 0.1 * rng.normal(size=X.shape)


def subjects(rng, n):
    X = correlated(rng, max(n // 20, 12), 4).repeat(10, axis=0)
    table = pd.DataFrame(X + 0.15 * rng.normal(size=X.shape)).add_prefix("m")
    return table.assign(subject_id=np.arange(len(X)) // 10 + 101)


def one_trait(rng, n):
    p = rng.integers(8, 31)
    odds = rng.uniform(0.8, 2.5, p) * (rng.normal(size=(n, 1)) - rng.normal(0, 0.7, p))
    return (rng.random((n, p)) < expit(odds)) * 1.0


def categories(rng, n):
    levels = rng.integers(2, 6, rng.integers(4, 12))
    return pd.DataFrame({f"c{j}": rng.choice(list("abcde")[:m], n) for j, m in enumerate(levels)})


def dummies(rng, n):
    return np.c_[correlated(rng, n), np.eye(4)[rng.integers(4, size=n)]]


def with_missing(rng, X):
    return np.where(rng.random(X.shape) < 0.1, np.nan, X)


def with_strays(rng, X):
    strays = rng.random(len(X)) < 0.03
    X[strays] = X.mean(axis=0) + rng.uniform(-2, 2, X[strays].shape) * np.ptp(X, axis=0)
    return X, strays


ONE_POPULATION = {
    "Gaussian": correlated,
    "heavy tails": lambda rng, n: correlated(rng, n) / np.sqrt(rng.chisquare(3, (n, 1)) / 3),
    "uniform": lambda rng, n: rng.random((n, width(rng))),
    "uniform, mixed": lambda rng, n: mixed(rng, rng.random((n, width(rng)))),
    "lognormal": lambda rng, n: np.exp(correlated(rng, n)),
    "exponential, mixed": lambda rng, n: mixed(rng, rng.exponential(size=(n, width(rng)))),
    "counts": lambda rng, n: rng.poisson(np.exp(0.5 + 0.6 * correlated(rng, n))),
    "ratings": lambda rng, n: ratings(correlated(rng, n, 3 + width(rng))),
    "ratings of one trait": lambda rng, n: ratings(1.5 * correlated(rng, n, 10, 1) + 0.5),
    "compositions": lambda rng, n: rng.dirichlet(rng.uniform(1, 5, 1 + width(rng)), n),
    "cut off at zero": lambda rng, n: np.maximum(correlated(rng, n), 0),
    "independent zeros": lambda rng, n: (
        np.exp(X := correlated(rng, n)) * (rng.random(X.shape) < 0.5)
    ),
    "one coarse column": lambda rng, n: np.c_[correlated(rng, n), rng.choice([12, 24, 36, 60], n)],
    "a related flag": lambda rng, n: np.c_[(X := correlated(rng, n))[:, 1:], X[:, 0] > 0],
    "dummies": dummies,
    "product": product,
    "ratio": ratio,
    "replicates": replicates,
    "subjects": subjects,
    "copies": lambda rng, n: correlated(rng, n // 4).repeat(4, axis=0),
    "independent items": lambda rng, n: (rng.random((n, 12)) < rng.uniform(0.2, 0.8, 12)) * 1.0,
    "items of one trait": one_trait,
    "independent categories": categories,
    "missing cells": lambda rng, n: with_missing(rng, correlated(rng, n)),
    "strays": lambda rng, n: with_strays(rng, correlated(rng, n))[0],
}


def blobs(rng, n, k=None, p=None, shares=None, spreads=1.0, apart=10):
    """Spherical groups, the closest two of which are `apart` units from each other."""
    k, p = k or int(rng.integers(2, 7)), p or width(rng)
    centres = max((rng.normal(size=(k, p)) for _ in range(20)), key=closest)
    shares = np.ones(k) if shares is None else np.asarray(shares, float)
    groups = np.searchsorted(shares.cumsum() / shares.sum(), (np.arange(n) + 0.5) / n)
    noise = rng.normal(size=(n, p)) * (spreads * np.ones(k))[groups, None]
    return centres[groups] * apart / closest(centres) + noise, groups


def closest(centres):
    distances = np.linalg.norm(centres[:, None] - centres, axis=2)
    return distances[np.triu_indices(len(centres), 1)].min()


def changed(change, **design):
    def make(rng, n):
        X, groups = blobs(rng, n, **design)
        return change(rng, X), groups

    return make


def far_minority(rng, n):
    spread, share = rng.choice([0.1, 1, 3, 10]), max(rng.choice([0.02, 0.05, 0.15]), 8 / n)
    return blobs(
        rng, n, 2, shares=[1 - share, share], spreads=[1, spread], apart=25 * max(spread, 1)
    )


def zero_block(rng, n):
    groups = (rng.random(n) < rng.uniform(0.2, 0.8)) * 1
    return np.exp(3 + 0.3 * correlated(rng, n)).round(1) * groups[:, None], groups


def block_and_groups(rng, n):
    X, groups = blobs(rng, n, 3)
    return np.where(groups[:, None] > 0, X - X.min() + 10, 0), groups


def tight_pair(rng, n):
    X, groups = blobs(rng, n, 3, spreads=[0.1, 0.1, 10], apart=1e-9)
    return X + np.array([0, 2, 100])[groups, None], groups


def lattice(rng, n):
    shape = [(5, 5), (7, 1), (4, 3), (2, 2, 2)][rng.integers(4)]
    centres = 10.0 * np.array(list(np.ndindex(*shape)))
    groups = np.arange(max(n, 30 * len(centres))) % len(centres)
    return centres[groups] + rng.normal(size=(len(groups), len(shape))), groups


def strays_beside_groups(rng, n):
    X, groups = blobs(rng, n)
    X, strays = with_strays(rng, X)
    return X, np.where(strays, -1, groups)


def users(rng, n):
    groups = (rng.random(n) < 0.3) * 1
    return (groups * rng.poisson(30, n))[:, None], groups


def latent_classes(rng, n):
    k, p = rng.integers(2, 5), rng.integers(8, 31)
    answers = max((rng.integers(2, size=(k, p)) for _ in range(20)), key=closest)
    groups = rng.integers(k, size=max(n, 400))
    return (rng.random((len(groups), p)) < 0.15 + 0.7 * answers[groups]) * 1.0, groups


def rating_styles(rng, n):
    k = rng.integers(2, 5)
    answers = max((rng.choice([-1.3, 1.3], (k, 12)) for _ in range(20)), key=closest)
    groups = rng.integers(k, size=n)
    return ratings(answers[groups] + 0.6 * rng.normal(size=(n, 12))), groups


def shaped(draw):
    def make(rng, n):
        X, groups = blobs(rng, n, spreads=0.0, apart=12)
        return X + draw(rng, X.shape), groups

    return make


def with_noise(rng, X):
    return np.c_[X, X.std() * rng.normal(size=(len(X), 5))]


OBVIOUS_GROUPS = {
    "blobs": blobs,
    "many blobs": lambda rng, n: blobs(rng, max(n, 800), int(rng.integers(11, 25))),
    "mixed columns": changed(mixed),
    "unequal sizes": lambda rng, n: blobs(rng, max(n, 400), 4, shares=[70, 20, 7, 3]),
    "unequal spreads": lambda rng, n: blobs(rng, n, 3, spreads=[0.1, 1, 3], apart=25),
    "boxes": shaped(lambda rng, shape: rng.uniform(-2, 2, shape)),
    "skewed groups": shaped(lambda rng, shape: rng.gamma(2, 0.7, shape)),
    "heavy tails": shaped(lambda rng, shape: rng.standard_t(4, shape) * 0.8),
    "far minority": far_minority,
    "a few far rows": lambda rng, n: blobs(rng, 30 * n, 2, shares=[30 * n - 12, 12], apart=40),
    "two tight groups and a wide one": tight_pair,
    "block of zeros": zero_block,
    "a block beside groups": block_and_groups,
    "identical rows": lambda rng, n: blobs(rng, n, spreads=0.0),
    "users and others": users,
    "one column": lambda rng, n: blobs(rng, n, p=1),
    "lattice": lattice,
    "exponentiated": changed(lambda rng, X: np.exp(X / 4)),
    "whole numbers": changed(lambda rng, X: X.round()),
    "large offset": changed(lambda rng, X: X + 1e12),
    "columns of noise": changed(with_noise, k=3, p=2),
    "irrelevant flags": changed(lambda rng, X: np.c_[X, rng.random((len(X), 4)) < 0.4]),
    "missing cells": changed(with_missing, p=8, apart=14),
    "strays": strays_beside_groups,
    "latent classes": latent_classes,
    "rating styles": rating_styles,
}


def overlapping(rng, n):
    """Groups as real classes are: skewed, of unequal size and shape, and 3 to 7 units apart."""
    k, p = int(rng.choice([2, 2, 3, 3, 4, 5, 6, 7])), int(rng.choice([3, 4, 6, 9, 13, 20]))
    X, groups = blobs(rng, n, k, p, rng.dirichlet([4] * k), 0.0, rng.uniform(3, 7))
    shared = rng.normal(size=(2, p)) * rng.uniform(0, 1.5)
    for group in range(k):
        size = np.count_nonzero(groups == group)
        own = np.eye(p) + rng.normal(size=(p, p)) * 0.5 / np.sqrt(p)
        noise = rng.standard_t(8, (size, p)) @ own * rng.lognormal(-0.2, 0.3)
        X[groups == group] += noise + rng.normal(size=(size, 2)) @ shared
    scores, skew = (X - X.mean(axis=0)) / X.std(axis=0), rng.uniform(0.01, 0.6, p)
    return np.exp(skew * scores), groups
