"""The default method: candidates, the choice among them, and the evidence for the groups."""

from tandemclust.auto.estimator import AutoTandem
from tandemclust.model.diagnostics import Candidate, Evidence, Split

__all__ = ["AutoTandem", "Candidate", "Evidence", "Split"]
