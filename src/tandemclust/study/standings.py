"""Which method won a study, and by how much."""

import numpy as np
import pandas as pd

from tandemclust.report import Verdict
from tandemclust.report.wording import counted
from tandemclust.study.summary import StudyResults

_LOWER_IS_BETTER = ("davies_bouldin", "largest_share")
# A lead of fewer standard errors could be chance.
_CLEAR_LEAD = 2.0


def direction(index: str) -> str:
    return "lower is better" if index in _LOWER_IS_BETTER else "higher is better"


def standings(results: StudyResults) -> Verdict | None:
    """The best method on the first index, against the next best on the same data sets.

    Every cell weighs the same, and only the cells in which every method has a value count.
    """
    if not results.indices:
        return None
    index, fits = results.indices[0], results.results
    cells = fits.groupby(list(results.study.grid), sort=False).ngroup() if results.study.grid else 0
    keyed = fits.assign(cell=cells, label=results.method_labels(fits))
    scores = keyed.pivot_table(index, ["cell", "replicate"], "label", sort=False)
    means = scores.groupby("cell").mean().dropna()
    if means.empty:
        return Verdict("No overall winner", f"No cell has a value of {index} for every method.")
    sign = -1 if index in _LOWER_IS_BETTER else 1
    overall = means.mean().sort_values(ascending=sign < 0, kind="stable")
    best, scope = overall.index[0], f"{index} ({direction(index)})"
    over = f" over {counted(len(means), 'cell')}" if len(means) > 1 else ""
    score = f"{overall[best]:.4f}{over}"
    if len(overall) == 1:
        return Verdict(f"{best} alone has a score", f"Its mean {scope} is {score}.")
    second = overall.index[1]
    lead = abs(overall[best] - overall[second])
    error = _standard_error((scores[best] - scores[second]).loc[means.index])
    meaning = f"Its mean {scope} is {score}, against {overall[second]:.4f} for {second}."
    details = _details(results, sign * means, best, error)
    if lead < 5e-5:
        return Verdict(f"{best} and {second} tie", f"The mean {scope} of each is {score}.")
    if lead <= _CLEAR_LEAD * error:
        return Verdict(f"{best} leads by {lead:.4f}, which could be chance", meaning, details)
    return Verdict(f"{best} won, by {lead:.4f}", meaning, details, "good")


def _standard_error(differences: pd.Series) -> float:
    """Of the mean over the cells, from paired replicates. NaN if a cell has only one."""
    errors = differences.groupby("cell").sem().to_numpy()
    return float(np.sqrt(np.sum(errors**2)) / len(errors))


def _details(results: StudyResults, merits: pd.DataFrame, best: str, error: float) -> str:
    sentences = [
        "With one replicate, the lead has no standard error."
        if np.isnan(error)
        else f"The lead has a standard error of {error:.4f}."
    ]
    if len(merits) > 1:
        wins = int((merits[best] >= merits.max(axis=1)).sum())
        sentences.append(
            f"It is best, or level with the best, in {wins} of the {len(merits)} cells."
        )
    if left_out := len(results.study.cells) - len(merits):
        sentences.append(f"Left out, since some method has no value: {counted(left_out, 'cell')}.")
    if results.n_failed:
        sentences.append(f"The means leave out {counted(results.n_failed, 'failed fit')}.")
    return " ".join(sentences)
