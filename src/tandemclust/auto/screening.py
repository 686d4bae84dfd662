"""Find the few columns of a wide table that show groups by themselves."""

import numpy as np

from tandemclust._core.typing import Array
from tandemclust.auto.gaps import dip_score
from tandemclust.auto.view import View

MOST_SCREENED = 20


def gapped_columns(view: View) -> Array:
    """The columns with a dip in density that is significant after looking at all of them."""
    n_rows, n_columns = view.blurred.shape
    least = max(n_rows // 20, 3)
    if n_rows < 4 * least:
        return np.zeros(0, int)
    ordered = np.sort((view.blurred - view.whitening.location) / view.whitening.scale, axis=0)
    below = np.arange(least, n_rows - least)
    between = ordered.cumsum(axis=0)[below - 1] ** 2 / (below * (n_rows - below))[:, None]
    cuts, bar = below[between.argmax(axis=0)], np.sqrt(2 * np.log(20 * n_columns))
    found = []
    for column in np.argsort(-between.max(axis=0), kind="stable")[:MOST_SCREENED]:
        low, high = map(np.median, np.split(ordered[:, column], [cuts[column]]))
        if high > low and dip_score((ordered[:, column] - low) / (high - low)) >= bar:
            found.append(column)
    return np.sort(np.array(found, int))
