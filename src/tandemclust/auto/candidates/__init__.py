"""The registry of the default method's candidates."""

from tandemclust.auto.candidates.base import Source
from tandemclust.auto.candidates.curved import Curves, HiddenCurves
from tandemclust.auto.candidates.mixtures import Mixtures
from tandemclust.auto.candidates.wide import WideCuts

# Of those that suit a table, the first is its `Judge`.
SOURCES: tuple[type[Source], ...] = (Mixtures, WideCuts, Curves, HiddenCurves)
