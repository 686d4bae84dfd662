import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import linkage, to_tree

from tandemclust.plots.sampling import as_sample
from tandemclust.plots.style import percent
from tandemclust.report.contrasts import find_contrasts

SIDES = np.repeat([0, 1], 150)


def contrasts(X, labels=SIDES):
    return find_contrasts(as_sample(X, labels))


def noise(n_columns, seed=0):
    values = np.random.default_rng(seed).normal(size=(300, n_columns))
    return pd.DataFrame(values).add_prefix("v")


def test_a_variable_that_separates_is_not_dressed_up(blobs):
    broad, fine = contrasts(*blobs)
    assert (broad.rule.formula, broad.above, broad.below) == ("a", (1,), (0, 2))
    assert (fine.rule.formula, fine.above, fine.below) == ("b", (2,), (0,))
    assert broad.rule.accuracy == fine.rule.accuracy == 1


@pytest.mark.parametrize("seed", range(3))
def test_a_difference_in_shape_is_found_as_a_ratio(seed):
    size = np.random.default_rng(seed + 10).lognormal(3, 0.4, (300, 1))
    X = size * np.exp(0.02 * noise(5, seed))
    X["v1"] *= 1 + 0.08 * SIDES
    X["v3"] /= 1 + 0.08 * SIDES
    (contrast,) = contrasts(X)
    assert contrast.rule.formula in ("v1 / v3", "v3 / v1")
    assert contrast.rule.accuracy > 0.98
    assert contrast.best_variable_accuracy < 0.7
    assert "No single variable does as well" in contrast.sentence


@pytest.mark.parametrize("n_terms", [2, 3])
def test_a_hidden_difference_is_found_and_its_formula_is_true_as_printed(n_terms):
    X = noise(25)
    X["v7"] = 0.1 * X["v7"] + 0.7 * SIDES + 2 * X["v2"] - (n_terms == 3) * X["v20"]
    (contrast,) = contrasts(X)
    rule = contrast.rule
    assert set(rule.columns) == set(["v7", "v2", "v20"][:n_terms])
    printed = rule.formula.replace("\N{MINUS SIGN}", "-").replace("\N{MULTIPLICATION SIGN}", "*")
    high = X.eval(printed) > rule.threshold
    assert rule.right_above == pytest.approx(high[contrast.above[0] == SIDES].mean())
    assert rule.right_below == pytest.approx(1 - high[contrast.below[0] == SIDES].mean())
    assert rule.accuracy > 0.98


def test_no_rule_is_claimed_where_none_works():
    (contrast,) = contrasts(noise(6))
    assert contrast.sentence.startswith("No formula of up to three variables was found")


@pytest.mark.filterwarnings("error")
def test_constant_copied_tied_and_badly_scaled_columns_do_no_harm():
    X = noise(2).assign(constant=0.1, rating=np.arange(300) % 3 + 1.0)
    X["v1"] = 1e-8 * (0.1 * X["v1"] + X["v0"] + SIDES)
    X["v0"] += 1e9
    (contrast,) = contrasts(X.assign(copy=X["v0"]))
    assert len(contrast.rule.columns) == 2
    assert contrast.rule.accuracy == 1
    assert contrasts(X.assign(flag=SIDES))[0].rule.formula == "flag"


def test_percentages_keep_none_and_all_exact():
    shares = [0, 0.001, 0.5, 0.999, 1]
    assert list(map(percent, shares)) == ["0%", "<1%", "50%", ">99%", "100%"]


@pytest.mark.parametrize("seed", range(3))
def test_the_divisions_are_those_of_wards_tree(seed):
    centres = np.random.default_rng(seed).normal(size=(9, 3))
    _, nodes = to_tree(linkage(centres, "ward"), rd=True)
    expected = [sorted(node.pre_order()) for node in nodes[:8:-1]]
    found = contrasts(np.repeat(centres, 3, axis=0), np.repeat(np.arange(9), 3))
    assert [sorted(contrast.above + contrast.below) for contrast in found] == expected
