"""The finding in words. The default method brings its own; a fixed recipe tests nothing."""

from html import escape

from tandemclust._core.notes import list_names
from tandemclust.model.result import Result

INDEX_TITLES = {"calinski-harabasz": "Calinski-Harabasz", "silhouette": "Silhouette", "bic": "BIC"}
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
    groups = "1 group" if k == 1 else f"{k} groups"
    as_asked = ", as asked" if result.asked else ""
    if result.index and (scores := result.index_scores):
        choice = (
            f"Of {min(scores)} to {max(scores)} groups, {k} scored best on the "
            f"{INDEX_TITLES[result.index]} index."
        )
    else:
        choice = f"The rows were put into {groups}{as_asked}."
    headline = "1 group, as asked" if result.asked and k == 1 else f"{groups}, not tested"
    return headline, (choice, *_UNTESTED, *([_UNFAIR] if result.supervised else []))


def result_html(result: Result) -> str:
    """A fitted model as a notebook shows it: the finding, the groups' shares and the ladder."""
    headline, verdict = finding(result)
    names, paragraphs = result.model.group_names, [" ".join(verdict)]
    if result.baseline and len(shares := result.baseline.shares) > 1:
        labels = names if len(names) == len(shares) else range(len(shares))
        parts = (f"{label}: {share:.1%}" for label, share in zip(labels, shares, strict=True))
        paragraphs.append(f"The groups' shares are {', '.join(parts)}.")
    paragraphs += [f"Columns used: {list_names(result.columns_used)}.", *result.notes]
    text = "".join(f"<p>{escape(paragraph)}</p>" for paragraph in paragraphs)
    if result.decision and result.decision.evidence.splits:
        text += result.decision.evidence.ladder().to_html(index=False, float_format="{:.2f}".format)
    return f"<div><code>{escape(result.method)}</code><h4>{escape(headline)}</h4>{text}</div>"
