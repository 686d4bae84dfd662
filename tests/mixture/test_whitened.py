import numpy as np
import pytest

from tandemclust.mixture.elliptical import Family
from tandemclust.mixture.em import run_batch
from tandemclust.mixture.structures import STRUCTURES
from tandemclust.mixture.whitened import WhitenedFeatures

TIED_T = Family(STRUCTURES["EEE"], floor=1e-14, stop_at_floor=False, df=10.0)


@pytest.mark.parametrize(("n_columns", "separation"), [(4, 6), (4, 1e5), (60, 8), (60, 1e5)])
def test_the_quick_fit_is_that_of_plain_em(n_columns, separation):
    rng = np.random.default_rng(0)
    truth = np.arange(900) % 3
    X = rng.normal(size=(900, n_columns)) + separation * np.eye(3, n_columns)[truth]
    rows = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)[0] * np.sqrt(len(X))
    starts = np.where(rng.random((2, 900)) < 0.2, rng.integers(3, size=(2, 900)), truth)
    quick = WhitenedFeatures(rows).fit(starts, TIED_T, max_iter=30, tol=1e-4)
    plain = run_batch(rows, starts, TIED_T, max_iter=30, tol=1e-4)
    np.testing.assert_array_equal(quick.labels, plain.labels)
    np.testing.assert_allclose(quick.log_likelihoods / 900, plain.log_likelihoods / 900, atol=0.02)
