"""How the groups split from one rung of the ladder to the next."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from tandemclust._core.linalg import reciprocal
from tandemclust._core.typing import Array
from tandemclust.kernels.groups import cross_counts
from tandemclust.plots.sample import RowSample
from tandemclust.plots.style import MUTED, Chart, colour, percent, styled, titled

# Flows of less than this share of a group's rows would only clutter.
LEAST_FLOW = 0.1
_WIDEST_LINE = 24


def origins(coarse: RowSample, fine: RowSample) -> Array:
    """For each group of `fine`, the share of its rows in each group of `coarse`, the same rows."""
    shape = len(fine.sizes), len(coarse.sizes)
    flows = cross_counts(fine.labels, coarse.labels, shape, fine.weights)
    return flows * reciprocal(flows.sum(axis=1, keepdims=True))


def ladder_tree(rungs: Sequence[RowSample]) -> Chart:
    """A line of circles for each rung, joined by lines as thick as the rows that they share."""
    shares = [rung.sizes / rung.sizes.sum() for rung in rungs]
    places = [_spaced(np.arange(len(shares[0])))]
    # Lines of one width share a trace, since each trace is slow to draw.
    lines: dict[int, list[tuple[float | None, int | None]]] = {}
    for step, (coarse, fine) in enumerate(pairwise(rungs), start=1):
        flows = origins(coarse, fine)
        places.append(_spaced(flows @ places[-1]))
        for child, parent in np.argwhere(flows >= LEAST_FLOW):
            width = 1 + 2 * round(_WIDEST_LINE / 2 * flows[child, parent] * shares[step][child])
            ends = (places[-2][parent], len(coarse.sizes)), (places[-1][child], len(fine.sizes))
            lines.setdefault(width, []).extend([*ends, (None, None)])
    traces: list[dict[str, Any]] = [
        {
            "type": "scatter",
            "mode": "lines",
            "x": [x for x, _ in points],
            "y": [y for _, y in points],
            "line": {"color": MUTED, "width": width},
            "opacity": 0.6,
            "hoverinfo": "skip",
        }
        for width, points in lines.items()
    ]
    groups = [group for rung in shares for group in range(len(rung))]
    circles = {
        "type": "scatter",
        "mode": "markers+text",
        "x": np.concatenate(places),
        "y": [len(rung) for rung in shares for _ in rung],
        "text": list(map(str, groups)),
        "textfont": {"color": "white", "size": 11},
        "marker": {
            "color": list(map(colour, groups)),
            "size": 13 + 30 * np.sqrt(np.concatenate(shares)),
            "opacity": 1,
        },
        "hovertext": [f"{percent(share)} of the rows" for share in np.concatenate(shares)],
        "hoverinfo": "text",
    }
    return styled(
        [*traces, circles],
        70 + 52 * len(rungs),
        showlegend=False,
        xaxis={"visible": False, "range": [0, 1]},
        yaxis=titled("Number of groups", autorange="reversed", dtick=1, showline=False),
        margin={"t": 10, "b": 10},
    )


def _spaced(wanted: Array) -> Array:
    """Even places between 0 and 1, in the order of `wanted`."""
    return (np.argsort(np.argsort(wanted, kind="stable")) + 0.5) / len(wanted)
