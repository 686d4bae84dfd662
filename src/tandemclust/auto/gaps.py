"""Test whether neighbouring groups are parted by a dip in density.

A search can open a gap in pure noise. So each third of the rows is projected on directions that
were fitted to the rest, from labels too scrambled to carry the search's overfitting across.
"""

from contextlib import suppress

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import xlogy

from tandemclust._core.errors import FitError
from tandemclust._core.linalg import squared_norms
from tandemclust._core.typing import Array
from tandemclust.kernels.pursuit_splits import TIED_T
from tandemclust.mixture.em import run_em

_FOLDS = 3
_REPEATS = 4
_FEW_GROUPS = 4
_IN_DOUBT = (1.0, 5.0)
_SCRAMBLED_SHARE = 0.5
# Some overfitting survives the folds, and more with each doubling of the columns beyond a few.
_ALLOWANCE = 0.45
_FREE_COLUMNS = 12
# A flat density sits exactly on the bound, and a search over many flat columns finds a ripple.
# So rows that end abruptly, as those of a uniform population do, are allowed a dip this deep.
_RIPPLE = 0.3
# Along a line from one group (at 0) to another (at 1): the half-width of the windows on the
# groups, and the ends of a window between them.
_WINDOWS = np.array(
    [
        (half, low, high)
        for half in (0.08, 0.16, 0.25)
        for low, high in ((half, 1 - half), (half, 0.55), (0.45, 1 - half), (0.35, 0.65))
    ]
).T


def neighbour_gaps(
    Z: Array, unblurred: Array, blur: Array, labels: Array, rng: np.random.RandomState
) -> Array:
    """The gaps between neighbouring groups, in standard errors.

    Z holds the blurred rows, whitened; `unblurred` the same without `blur`, the noise that was
    added to each column.
    """
    members = labels == np.arange(labels.max() + 1)[:, None]
    versions = np.array([Z, unblurred])

    def spaces(scores: Array) -> Array:
        return scores @ _discriminant_map(scores[0], members, Z.shape[1])

    fitted = spaces(versions @ (members @ Z).T)
    pairs = [members[[a, b]] for a, b in _neighbours(fitted[0], members)]
    allowance = _ALLOWANCE * max(np.log2(Z.shape[1] / _FREE_COLUMNS), 0)
    if len(members) > max(Z.shape[1], _FEW_GROUPS):
        # So many groups span all the columns, and do not recover from being scrambled.
        space, sharp = fitted
        seen = np.array([_gap_between(space, sharp, blur, pair) for pair in pairs])
        return seen - allowance - _ALLOWANCE
    gaps = np.zeros((_REPEATS, len(pairs)))
    for count, repeat in enumerate(gaps, start=1):
        with suppress(FitError):
            space, sharp = spaces(_held_out_scores(versions, labels, rng))
            repeat[:] = [_gap_between(space, sharp, blur, pair) for pair in pairs]
        mean = gaps[:count].mean(axis=0) - allowance
        # The random folds move a gap by about 1, which matters in small tables and near the bars.
        in_doubt = (mean > _IN_DOUBT[0]) & (mean < _IN_DOUBT[1])
        if (count + 1) * len(Z) > 1000 and not in_doubt.any():
            break
    return mean


def dip_score(positions: Array) -> float:
    """How far the density between 0 and 1 falls below what one population allows, as a z score.

    In one population f^(-1/2) is taken to be convex. That holds for every projection of a
    Gaussian, uniform, t or lognormal one, and bounds the count in a window from the counts on
    either side of it. A shortfall scores above 0 only if the window is also the emptiest of the
    three: a shoulder is not a gap.
    """
    half, low, high = _WINDOWS
    ordered = np.sort(positions)
    left, middle, right = (
        np.searchsorted(ordered, end) - np.searchsorted(ordered, start) + 1e-9
        for start, end in ((-half, half), (low, high), (1 - half, 1 + half))
    )
    at_left, at_right = np.sqrt(2 * half / left), np.sqrt(2 * half / right)
    at_low, at_centre, at_high = (
        at_left + (at_right - at_left) * position for position in (low, (low + high) / 2, high)
    )
    least = (1 - _RIPPLE * _ends_abruptly(ordered)) * (high - low) / (at_low * at_high)
    # The bound is as uncertain as one count of this size, which makes the test a binomial one.
    lean = (1 - (low + high) / 2) * at_left / at_centre
    sides = 1 / (lean**2 / left + (1 - lean) ** 2 / right)
    scale = (middle + sides) / (least + sides)
    deviance = 2 * (xlogy(middle, middle / (least * scale)) - sides * np.log(scale))
    scores = np.sign(least - middle) * np.sqrt(np.maximum(deviance, 0))
    dips = middle / (high - low) < np.minimum(left, right) / (2 * half)
    return float(np.where(dips, scores, np.minimum(scores, 0)).max())


def _ends_abruptly(ordered: Array) -> bool:
    """Whether a side lacks a tail. A uniform population halved at 0.5 ends at -0.5 and 1.5."""
    below, lower_half, inside = np.searchsorted(ordered, [-0.55, 0.5, 1.55])
    above, upper_half = len(ordered) - inside, len(ordered) - lower_half
    return bool(below < 0.035 * lower_half or above < 0.035 * upper_half)


def _held_out_scores(versions: Array, labels: Array, rng: np.random.RandomState) -> Array:
    """Each row's discriminant score for each group, from a fit that did not see the row.

    The fits use the first of the `versions` of the rows, and all versions are scored.
    """
    n_rows, n_groups = len(labels), labels.max() + 1
    folds = np.empty(n_rows, int)
    folds[np.lexsort([rng.random_sample(n_rows), labels])] = np.arange(n_rows) % _FOLDS
    scores = np.empty((len(versions), n_rows, n_groups))
    for fold in range(_FOLDS):
        seen = folds != fold
        hint = labels[seen]
        hint = np.where(
            rng.random_sample(len(hint)) < _SCRAMBLED_SHARE, rng.permutation(hint), hint
        )
        start = np.eye(n_groups)[hint] + 1e-3 / len(hint)
        mixture = run_em(versions[0, seen], start, TIED_T, max_iter=12, tol=1e-3).mixture
        weights = (mixture.means - mixture.centre) @ mixture.roots[0].T @ mixture.roots[0]
        scores[:, ~seen] = versions[:, ~seen] @ weights.T / (np.linalg.norm(weights) + 1e-300)
    return scores


def _discriminant_map(scores: Array, members: Array, rank: int) -> Array:
    """Onto the span of the scores, with unit spread within the groups in every direction."""
    n_axes = min(len(members) - 1, rank)
    axes = np.linalg.eigh(np.cov(scores.T))[1][:, -n_axes:]
    residuals = (scores - members.T @ (members @ scores / members.sum(axis=1)[:, None])) @ axes
    within = residuals.T @ residuals / len(scores) + 1e-12 * (scores.var() + 1e-30) * np.eye(n_axes)
    return axes @ np.linalg.inv(np.linalg.cholesky(within)).T


def _neighbours(space: Array, members: Array) -> list[tuple[int, int]]:
    """Each group with its two nearest, unless a third group lies between them."""
    centres = members @ space / members.sum(axis=1, keepdims=True)
    distances = cdist(centres, centres, "sqeuclidean")
    nearest = np.argsort(distances - np.eye(len(centres)), axis=1)[:, 1:3]
    pairs = {(min(a, b), max(a, b)) for a, row in enumerate(nearest.tolist()) for b in row}
    return sorted((a, b) for a, b in pairs if min(distances[a] + distances[b]) >= distances[a, b])


def _gap_between(space: Array, sharp: Array, blur: Array, pair: Array) -> float:
    """The dip along a tube from one group to the other.

    Every row in the tube counts, whatever its label: the rows of two labels alone would narrow
    to a waist where other groups touch them.
    """
    origin, end = (np.median(space[group], axis=0) for group in pair)
    length = squared_norms(end - origin) + 1e-300
    positions, sharp_positions = (
        (rows - origin) @ (end - origin) / length for rows in (space, sharp)
    )
    across = squared_norms(space - origin) - positions**2 * length
    radius = max(np.quantile(across[group], 0.85) for group in pair)
    if blur.shape[1]:
        # The blur of the column that counts most hides every gap that coarse values alone make.
        # That of all the columns together would hide real gaps as well.
        lengths = np.sqrt(squared_norms(blur.T))
        parts = (positions - sharp_positions) @ blur / lengths
        column = np.abs(parts).argmax()
        positions = sharp_positions + blur[:, column] * (parts[column] / lengths[column])
    return dip_score(positions[across <= radius + 1e-6 * (1 + length)])
