import json
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from support import REFERENCE_TABLES, labelled_table, reference

from tandemclust import ICS, InputError
from tandemclust._core.parts import PARTS
from tandemclust.datasets import make_hidden_clusters
from tandemclust.reduce import (
    DiscriminatoryRule,
    MedianRule,
    NoComponentsError,
    NormalityRule,
    VarianceRule,
)
from tandemclust.reduce.unimodality import dip, dip_p_value

CASES = [
    (table, pair)
    for table in REFERENCE_TABLES
    for pair in reference("selection")["datasets"][table]["pairs"]
]


@cache
def components_from_r(table, pair, count):
    X, labels = labelled_table(table)
    ics = reference("ics")["datasets"][table]["pairs"][pair]
    kurtosis, scores = np.array(ics["gen_kurtosis"]), X @ np.transpose(ics["W"])
    return SimpleNamespace(kurtosis=kurtosis, scores=scores, labels=labels, count=count)


@pytest.mark.parametrize(("table", "pair"), CASES)
def test_the_normality_rule_agrees_with_r(table, pair):
    expected = reference("selection")["datasets"][table]["pairs"][pair]
    for case in expected["normal_crit"]:
        rule = NormalityRule(case["test"], case["level"], stepped=True)
        found = rule.select(components_from_r(table, pair, case["max_select"]))
        p_values = np.array(expected["tests"][case["test"]]["p_value"], dtype=float)
        known = ~np.isnan(p_values)
        found_p_values = np.array(found.diagnostics["p_values"])
        np.testing.assert_allclose(found_p_values[known], p_values[known], rtol=0, atol=1e-6)
        # R rounds tiny p-values to 0, and in this one case the resulting tie decides.
        if (table, pair, case["test"]) != ("vehicle", "LCOV-COV", "jarque"):
            assert found.selected == case["selected"]


@pytest.mark.parametrize(("table", "pair"), CASES)
@pytest.mark.parametrize(
    ("rule", "name", "measure"),
    [
        (MedianRule(), "med_crit", "median"),
        (VarianceRule(), "var_crit", "window_variances"),
        (DiscriminatoryRule(), "discriminatory_crit", "eta2"),
    ],
)
def test_the_counting_rules_agree_with_r(table, pair, rule, name, measure):
    stored = reference("selection")["datasets"][table]
    expected = stored["pairs"][pair][name]
    found = rule.select(components_from_r(table, pair, stored["k"] - 1))
    assert found.selected == expected["selected"]
    np.testing.assert_allclose(found.diagnostics[measure], expected[measure], rtol=1e-7)


def test_the_fixed_level_goes_further_than_the_stepped_one():
    components = components_from_r("iris", "COV-COV4", 3)  # p-values 0.07, 0.19, 0.93, ...
    assert 1 in NormalityRule(level=0.2).select(components).selected
    assert 1 not in NormalityRule(level=0.2, stepped=True).select(components).selected


@pytest.mark.parametrize("rule", PARTS["rule"])
@pytest.mark.parametrize("count", [None, 1, 4])
def test_every_rule_gives_plain_diagnostics_and_respects_the_count(rule, count):
    X, y = labelled_table("iris")
    model = ICS("tcov", "cov", rule, count).fit(X, np.array(["a", "b", "c"])[y])
    assert json.loads(json.dumps(model.diagnostics_)) == model.diagnostics_ != {}
    assert 1 <= len(model.selected_) <= (count or 3)


def test_the_discriminatory_rule_asks_for_labels():
    with pytest.raises(InputError, match=r"fit\(X, y\)"):
        ICS(select="discriminatory").fit(labelled_table("iris")[0])


def test_the_dip_agrees_with_r():
    # From the diptest package: dip(x), and dip.test(x)$p.value for the first two columns.
    dips = np.array([dip(column) for column in labelled_table("iris")[0].T])
    np.testing.assert_allclose(dips, [0.0402564103, 0.0466666667, 0.1189743590, 0.0949122807])
    np.testing.assert_allclose(dip_p_value(dips[:2], 150), [0.0789, 0.0177], rtol=0.15)
    assert dip(np.sin(np.arange(1, 201) ** 2)) == pytest.approx(0.0618906509868419)


def test_the_dip_at_its_bounds():
    assert dip(np.repeat([0.0, 1.0], 50)) == 0.25
    assert dip(np.arange(10.0)) == pytest.approx(1 / 20)


@pytest.mark.parametrize("n_rows", [20, 400])
def test_the_dip_test_holds_its_level_on_uniform_data(n_rows):
    samples = np.random.default_rng(7).random((800, n_rows))
    p_values = dip_p_value(np.array([dip(sample) for sample in samples]), n_rows)
    assert 0.03 < (p_values < 0.05).mean() < 0.075


def test_the_unimodality_rule_sees_balanced_groups_and_not_skewness():
    X, labels = make_hidden_clusters(1000, 6, weights=[1, 1], random_state=0)
    scores = ICS(select="unimodality").fit_transform(X)
    assert scores.shape[1] == 1
    assert abs(np.corrcoef(scores[:, 0], labels)[0, 1]) > 0.9
    assert ICS(select=NormalityRule(level=1)).fit(X).diagnostics_["p_values"][-1] > 0.05
    skewed = make_hidden_clusters(1000, 6, weights=[1], noise="lognormal", random_state=0)[0]
    with pytest.raises(NoComponentsError):
        ICS(select="unimodality").fit(skewed)
