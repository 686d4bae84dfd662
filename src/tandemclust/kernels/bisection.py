"""Split rows in two again and again, judging each part at its own scale."""

from collections.abc import Iterator

import numpy as np
from scipy.special import entr

from tandemclust._core.linalg import reciprocal
from tandemclust._core.typing import Array

# A side's variance counts as at least this share of its parent's, or tied rows would gain all.
_LEAST_VARIANCE = 1e-4


def bisections(rows: Array, least: int) -> Iterator[Array]:
    """Labels with one more group each time, until no group has `least` rows for both halves.

    The two sides of a cut may differ in spread, so it finds a wide minority far away, a block of
    identical rows, and two tight groups that are one point beside a third.
    """
    labels = np.zeros(len(rows), np.intp)
    cuts = [_best_cut(rows, least)]
    while cuts[group := max(range(len(cuts)), key=lambda each: cuts[each][0])][0] > -np.inf:
        labels = labels.copy()
        labels[np.flatnonzero(labels == group)[cuts[group][1]]] = len(cuts)
        yield labels
        cuts.append(_best_cut(rows[labels == len(cuts)], least))
        cuts[group] = _best_cut(rows[labels == group], least)


def _best_cut(rows: Array, least: int) -> tuple[float, Array]:
    """The gain in log-likelihood of the best cut along a column or a leading component."""
    n_rows = len(rows)
    if n_rows < 2 * least or not (scale := (rows - rows[0]).std(axis=0)).any():
        return -np.inf, np.zeros(n_rows, bool)
    scaled = ((rows - rows.mean(axis=0)) * reciprocal(scale))[:, scale > 0]
    variances, axes = np.linalg.eigh(scaled.T @ scaled / n_rows)
    leading = variances >= max(variances[-2:][0], 1.0)
    scores = np.vstack([(axes[:, leading] / np.sqrt(variances[leading])).T @ scaled.T, scaled.T])
    ordered, allowed = np.sort(scores, axis=1), slice(least - 1, n_rows - least)
    below = np.arange(1.0, n_rows + 1)[allowed]
    sums, squares = ordered.cumsum(axis=1)[:, allowed], (ordered**2).cumsum(axis=1)[:, allowed]
    losses = n_rows * (entr(below / n_rows) + entr(1 - below / n_rows))
    for count, side in ((below, squares), (n_rows - below, n_rows - squares)):
        variance = np.maximum(side / count - (sums / count) ** 2, _LEAST_VARIANCE)
        losses = losses + count / 2 * np.log(variance)
    losses[ordered[:, allowed] == ordered[:, least : n_rows - least + 1]] = np.inf
    direction, place = np.unravel_index(losses.argmin(), losses.shape)
    return -losses[direction, place], scores[direction] > ordered[direction, allowed][place]
