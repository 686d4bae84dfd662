"""The registry of the default method's candidates."""

from tandemclust.auto.candidates.base import Judge, Source
from tandemclust.auto.candidates.curved import Curves, HiddenCurves
from tandemclust.auto.candidates.latent import ClassEvidence
from tandemclust.auto.candidates.mixed import MixedColumns
from tandemclust.auto.candidates.mixtures import Mixtures
from tandemclust.auto.candidates.wide import WideCuts

# A table is built on the first of the judges that suits it. Each source that suits it joins in.
JUDGES: tuple[type[Judge], ...] = (MixedColumns, Mixtures, WideCuts)
SOURCES: tuple[type[Source], ...] = (ClassEvidence, Curves, HiddenCurves)
