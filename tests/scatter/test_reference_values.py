"""The scatters against values from R."""

import numpy as np
import pytest
from support import REFERENCE_TABLES, labelled_table, reference

from tandemclust._core.parts import resolve
from tandemclust.scatter import Biweight

SETTINGS = {
    "cov": "cov",
    "cov4": "cov4",
    "covW": "covw",
    "covW_alpha_0.5": "covw(alpha=0.5)",
    "covAxis": "covaxis",
    "tcov": "tcov(beta=2)",
    "scov": "scov",
    "ucov": "ucov",
    "lcov": "lcov(standardize=det)",
    "lcov_none": "lcov(standardize=none)",
    "lcov_unit_det": "lcov",
    "mlc": "cauchy",
    "tM_df3": "t(df=3)",
}


@pytest.mark.parametrize("table", REFERENCE_TABLES)
@pytest.mark.parametrize("name", SETTINGS)
def test_scatter_agrees_with_r(table, name):
    expected = reference("scatters")["datasets"][table][name]
    fitted = resolve("scatter", SETTINGS[name]).fit(labelled_table(table)[0])
    scale = np.sqrt(np.diag(expected["scatter"]))
    assert np.abs((fitted.covariance_ - expected["scatter"]) / np.outer(scale, scale)).max() < 1e-9
    if "location" in expected:
        assert np.abs((fitted.location_ - expected["location"]) / scale).max() < 1e-9


@pytest.mark.parametrize("table", ["iris", "vehicle_first6"])
@pytest.mark.parametrize("breakdown", [0.2, 0.4, 0.5])
def test_biweight_correlation_agrees_with_r(table, breakdown):
    expected = reference("biweight")["datasets"][table][f"r_{breakdown}"]["correlation"]
    X = labelled_table(table.removesuffix("_first6"))[0][:, :6]
    np.testing.assert_allclose(Biweight(breakdown).fit(X).correlation_, expected, rtol=0, atol=1e-8)
