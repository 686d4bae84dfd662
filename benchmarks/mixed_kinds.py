"""Generated tables of categories, answers and measurements.

Each function takes a NumPy generator and a number of rows. Those in GROUPS and CLASSES give a table
and its groups, and those in NO_CLASSES a table.
"""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit
from table_kinds import closest, correlated, ratings

LEVELS = np.array([f"{first}{second}" for first in "kmpt" for second in "abcdefghij"])


def frame(codes, measurements=None):
    table = pd.DataFrame(LEVELS[np.asarray(codes, int)]).add_prefix("c")
    return table.join(pd.DataFrame(measurements).add_prefix("m"))


def draw(rng, probabilities):
    return (rng.random((len(probabilities), 1)) > probabilities.cumsum(axis=1)[:, :-1]).sum(axis=1)


def uneven(rng, n, most=4):
    k = rng.integers(2, most + 1)
    return rng.choice(k, n, p=rng.dirichlet(np.full(k, 8.0)))


def categories(rng, groups, p, evenness=1.0, levels=(2, 6)):
    """Each group has its own shares of the levels, the less alike the lower `evenness` is."""
    sizes = rng.integers(*levels, p)
    shares = (rng.dirichlet(np.full(size, evenness), groups.max() + 1) for size in sizes)
    return np.column_stack([draw(rng, own[groups]) for own in shares])


def irrelevant(rng, n, p, levels=(2, 6)):
    return categories(rng, np.zeros(n, int), p, 3.0, levels)


def shifted(rng, groups, p, apart):
    centres = rng.normal(size=(groups.max() + 1, p))
    return correlated(rng, len(groups), p) + apart * centres[groups] / closest(centres)


def among_irrelevant(rng, n):
    groups = uneven(rng, n)
    return frame(np.c_[categories(rng, groups, 8), irrelevant(rng, n, 25)]), groups


def many_levels(rng, n):
    groups = uneven(rng, n)
    long = np.c_[categories(rng, groups, 2, 0.5, (12, 30)), irrelevant(rng, n, 2, (12, 30))]
    return frame(np.c_[categories(rng, groups, 5), long]), groups


def missing_cells(rng, n):
    groups = uneven(rng, n)
    table = frame(categories(rng, groups, 10, 0.7), shifted(rng, groups, 2, 1.0))
    return table.mask(rng.random(table.shape) < 0.2), groups


def small_classes(rng, n):
    groups = np.repeat(np.arange(7), np.array([40, 20, 13, 10, 8, 6, 5]) * (1 + n // 600))
    typical = np.where(rng.random((7, 15)) < 0.2, 0.5, rng.choice([0.02, 0.98], (7, 15)))
    flags = rng.random((len(groups), 15)) < typical[groups]
    return frame(np.c_[flags, categories(rng, groups, 1, 0.2, (6, 7))]), groups


def correlated_measurements(rng, n):
    groups = uneven(rng, n)
    return frame(categories(rng, groups, 4, 2.0), shifted(rng, groups, 6, 2.5)), groups


def idle_measurements(rng, n):
    groups = uneven(rng, n)
    return frame(categories(rng, groups, 9, 0.7), np.exp(correlated(rng, n, 6) / 2)), groups


def nuisance_categories(rng, n):
    """Sex shifts the measurements, and a town lies in one region. Neither goes with the groups."""
    groups, sex, town = uneven(rng, n, 3), rng.integers(2, size=n), rng.integers(8, size=n)
    measurements = shifted(rng, groups, 4, 4.0) + sex[:, None] * rng.normal(size=4)
    return frame(np.c_[sex, town, town // 3, irrelevant(rng, n, 2)], measurements), groups


def weak_signs(rng, n):
    """Every column says a little, as in a table of patients, and a trait ties them further."""
    groups = uneven(rng, n, 2)
    scores = correlated(rng, n, 13, 1) + rng.normal(size=(n, 13))
    scores += np.outer(groups - 0.5, rng.normal(0, 1.5, 13))
    cuts = (np.sort(rng.normal(size=count)) for count in rng.integers(1, 4, 8))
    codes = list(map(np.digitize, scores.T, cuts))
    return frame(np.transpose(codes), np.c_[scores[:, 8:11], np.exp(scores[:, 11:] / 2)]), groups


GROUPS = {
    "among irrelevant categories": among_irrelevant,
    "many levels": many_levels,
    "missing cells": missing_cells,
    "small classes": small_classes,
    "correlated measurements": correlated_measurements,
    "idle measurements": idle_measurements,
    "nuisance categories": nuisance_categories,
    "weak signs": weak_signs,
}


def typical_answers(rng, n, n_levels):
    """2 to 5 classes in 8 to 30 items: the groups, and each row's class's typical answers."""
    groups, p = uneven(rng, n, 5), rng.integers(8, 31)
    patterns = (rng.integers(n_levels, size=(groups.max() + 1, p)) for _ in range(20))
    return groups, max(patterns, key=closest)[groups]


def binary_classes(rng, n, sure=0.8):
    groups, typical = typical_answers(rng, n, 2)
    return np.where(rng.random(typical.shape) < sure, typical, 1 - typical), groups


def rating_classes(rng, n):
    groups, typical = typical_answers(rng, n, 3)
    return ratings(typical - 1 + 0.8 * rng.normal(size=typical.shape)), groups


def nominal_classes(rng, n):
    groups, typical = typical_answers(rng, n, n_levels := rng.integers(3, 6))
    guesses = rng.integers(n_levels, size=typical.shape)
    return frame(np.where(rng.random(typical.shape) < 0.55, typical, guesses)), groups


def classes_and_style(rng, n):
    """Some people agree more with everything, whatever their class."""
    groups, typical = typical_answers(rng, n, 2)
    noise = 0.4 * rng.normal(size=(n, 1)) + 0.7 * rng.normal(size=typical.shape)
    return ratings(1.8 * typical - 0.9 + noise), groups


def classes_and_age(rng, n):
    answers, groups = binary_classes(rng, n)
    table = frame(answers, rng.normal(45, 12, (n, 1)).round())
    return table.mask(rng.random(table.shape) < 0.05), groups


CLASSES = {
    "yes/no, 0.8": binary_classes,
    "yes/no, 0.9": partial(binary_classes, sure=0.9),
    "ratings": rating_classes,
    "nominal": nominal_classes,
    "ratings with a response style": classes_and_style,
    "yes/no with age and missing cells": classes_and_age,
}


def trait_odds(rng, n, n_traits=1, slopes=(0.8, 2.5), spread=0.7, law="normal"):
    p = rng.integers(max(8, 4 * n_traits), 31)
    traits = getattr(rng, law)(size=(n, n_traits))
    traits = (traits - traits.mean(axis=0)) / traits.std(axis=0)
    return rng.uniform(*slopes, p) * (traits[:, np.arange(p) % n_traits] - rng.normal(0, spread, p))


def binary_traits(rng, n, **design):
    odds = trait_odds(rng, n, **design)
    return (rng.random(odds.shape) < expit(odds)) * 1


def rating_traits(rng, n, **design):
    odds = trait_odds(rng, n, **design)
    return ratings((odds + rng.logistic(size=odds.shape)) / 2)


def nominal_trait(rng, n):
    trait, p = rng.normal(size=(n, 1)), rng.integers(8, 31)
    odds = (np.exp(trait * rng.normal(0, 1.2, 4) + rng.normal(0, 0.5, 4)) for _ in range(p))
    return frame(np.column_stack([draw(rng, own / own.sum(axis=1)[:, None]) for own in odds]))


SHARP = {"slopes": (3, 5), "spread": 0.3}
NO_CLASSES = {
    "independent yes/no": partial(binary_traits, slopes=(0, 0)),
    "independent nominal": lambda rng, n: frame(irrelevant(rng, n, rng.integers(8, 31))),
    "one trait, yes/no": binary_traits,
    "one weak trait, yes/no": partial(binary_traits, slopes=(0.5, 1.2)),
    "one sharp trait, yes/no": partial(binary_traits, **SHARP),
    "one skewed trait, yes/no": partial(binary_traits, law="gumbel"),
    "one flat trait, yes/no": partial(binary_traits, law="uniform"),
    "one trait, ratings": rating_traits,
    "one sharp trait, ratings": partial(rating_traits, **SHARP),
    "one trait, nominal": nominal_trait,
    "two traits, yes/no": partial(binary_traits, n_traits=2),
    "two sharp traits, yes/no": partial(binary_traits, n_traits=2, **SHARP),
    "five traits, ratings": partial(rating_traits, n_traits=5),
}
