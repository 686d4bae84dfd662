"""Compare methods over a grid of settings and many replicates."""

from tandemclust.study.builtin import BUILT_IN, copy_study
from tandemclust.study.runner import run_study
from tandemclust.study.spec import Study, load_study
from tandemclust.study.summary import StudyResults

__all__ = ["BUILT_IN", "Study", "StudyResults", "copy_study", "load_study", "run_study"]
