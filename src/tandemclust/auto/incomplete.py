"""The model by which rows with missing or mistyped cells are assigned."""

from tandemclust.auto.models import Partition, yardstick
from tandemclust.model.observed_cells import ObservedCells
from tandemclust.preprocessing.steps import Linear, Steps

_MOST_COLUMNS = 200


def fit_observed_cells(partition: Partition, reading: Steps) -> ObservedCells | None:
    """None for a wide table, where one cell matters little and filling it is enough."""
    view = partition.model.view
    whitening = view.whitening
    if not view.tall or not whitening.rank == len(whitening.scale) <= _MOST_COLUMNS:
        return None
    mixture = yardstick(view)[0].estimate(partition.labels)
    roots = mixture.roots @ (whitening.matrix.T * whitening.scale)
    means = mixture.means @ whitening.inverse / whitening.scale
    steps = (*reading, Linear(whitening.location, 1 / whitening.scale))
    return ObservedCells(steps, mixture.weights, means, roots.mT @ roots)
