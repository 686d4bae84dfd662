"""The finding in words. The default method brings its own; a fixed recipe tests nothing."""

from tandemclust.model.result import Result
from tandemclust.plots.choices import INDEX_NAMES
from tandemclust.report.wording import counted

_UNTESTED = (
    "A fixed recipe does not test whether groups are real: it divides pure noise too.",
    "The automatic method (AutoTandem, or --method auto) does test that.",
)
_UNFAIR = "The known groups chose the components, so the ARI with them is not a fair test."


def finding(result: Result) -> tuple[str, tuple[str, ...]]:
    """The headline, and the sentences of the verdict."""
    if result.decision:
        return result.decision.headline, (result.decision.verdict,)
    k = result.model.n_clusters
    groups, as_asked = counted(k, "group"), ", as asked" if result.asked else ""
    if result.index and (scores := result.index_scores):
        choice = (
            f"Of {min(scores)} to {max(scores)} groups, {k} scored best on the "
            f"{INDEX_NAMES[result.index]} index."
        )
    else:
        choice = f"The rows were put into {groups}{as_asked}."
    headline = "1 group, as asked" if result.asked and k == 1 else f"{groups}, not tested"
    return headline, (choice, *_UNTESTED, *([_UNFAIR] if result.supervised else []))
