import pytest
from sklearn.utils import estimator_checks

from tandemclust import FAMD, ICS, CorrelationPCA
from tandemclust.reduce import ICSOutliers, VarianceRule
from tandemclust.scatter import MCD

TRANSFORMERS = [
    ICS(),
    ICS("tcov", "cov", n_components=2),
    ICS(MCD(0.75), "cov", VarianceRule(), 1),
    CorrelationPCA(),
    FAMD(),
    CorrelationPCA(n_components="kaiser", whiten=True),
    CorrelationPCA("biweight", 0.7),
]


@pytest.mark.parametrize("model", [*TRANSFORMERS, ICSOutliers(n_simulations=10)], ids=repr)
def test_scikit_learn_checks(model):
    estimator_checks.check_estimator(model, on_skip=None)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize("model", TRANSFORMERS, ids=repr)
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_global_output_transform_pandas,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_get_feature_names_out_error,
    ],
)
def test_pandas_output_and_names(model, check):
    check(type(model).__name__, model)
