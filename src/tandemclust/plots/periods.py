"""The groups' shares of the rows, month by month or year by year."""

from collections.abc import Sequence

from tandemclust._core.typing import Array
from tandemclust.plots.style import Chart, colour, marker, plotly_text, styled, titled


def period_chart(
    periods: Sequence[str | int], shares: Array, groups: list[int], names: Sequence[str], unit: str
) -> Chart:
    """A line for each of `groups`, from `shares[group, period]`."""
    traces = [
        {
            "type": "scatter",
            "mode": "lines+markers",
            "x": list(periods),
            "y": shares[group],
            "name": plotly_text(names[group]),
            "marker": marker(group, len(periods)),
            "line": {"width": 1.5, "color": colour(group)},
            "hovertemplate": "%{x}: %{y:.0%}",
        }
        for group in groups
    ]
    axis = titled(f"Share of the {unit}'s rows", tickformat=".0%", rangemode="tozero")
    return styled(traces, 320 + 4 * len(groups), xaxis={"tickformat": "d"}, yaxis=axis)
