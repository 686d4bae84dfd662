"""Every claim of a summary, parsed from its words and checked against the table with pandas."""

import re

import numpy as np
import pandas as pd
import pytest

from tandemclust import TandemClustering
from tandemclust.report import summarize

SCALE = ["never", "rarely", "sometimes", "often", "always"]
LIMIT = 0.5
SHARE = re.compile(r"(\w+) is (.+) \((\S+)%, against (\S+)% overall\)")
RANGE = re.compile(
    r"(wide |narrow |)range of (\w+) \(middle half (\S+) to (\S+), against (\S+) to (\S+) overall\)"
)
CENTRE = re.compile(
    r"(high |low |middle |usual |)(.+) \((typically|on average) (\S+), against (\S+) overall\)"
)
RULE = re.compile(r"(.+) is above (\S+) for (\S+)% of the rows in .* at most that for (\S+)% of")
LEVEL_RULE = re.compile(r"(\w+) is (\S+)( or higher|) for (\S+)% of the rows .* and for (\S+)% of")
ODD_CELL = re.compile(r"(\w+) is (\S+), where (\S+) is typical( in its group|)")


def random_table(rng):
    """Groups that differ at random in columns of every kind, with missing and wild cells."""
    k = rng.integers(2, 7)
    labels = np.sort(np.r_[np.arange(k).repeat(4), rng.choice(k, 240, p=rng.dirichlet([1] * k))])

    def varied(strength=3):
        centres = rng.normal(size=k) * rng.choice([0, 1, strength])
        return (
            centres[labels] + rng.normal(size=len(labels)) * np.exp(rng.normal(0, 0.4, k))[labels]
        )

    barium = np.exp(varied(1.5)).round(3)
    X = pd.DataFrame(
        {
            "plain": varied(),
            "offset": 1e6 + varied(),
            "tiny": 1e-7 * varied(),
            "skewed": 1000 * np.exp(varied(1)),
            "visits": rng.poisson(np.exp(varied(1).clip(None, 3) - 1)).astype(float),
            "flag": (varied() > 0).astype(float),
            "plan": np.take(["monthly", "yearly", "free"], np.digitize(varied(), [-1, 1])),
            "use": np.take(SCALE, np.digitize(varied(), [-1.5, -0.5, 0.5, 1.5])),
            "barium": np.where(barium < LIMIT, f"<{LIMIT}", barium.astype(str)),
        }
    )
    X = X.mask(rng.random(X.shape) < 0.04)
    X.loc[rng.choice(len(X), 2), "plain"] = 500.0
    return X, labels


def as_numbers(X):
    """Worded answers as positions, and readings below the limit as just below it."""
    barium = pd.to_numeric(X["barium"].replace(f"<{LIMIT}", str(LIMIT - 1e-9)))
    return X.assign(use=X["use"].map(SCALE.index, na_action="ignore").astype(float), barium=barium)


def evaluate(X, formula):
    return X.eval(formula.replace("\N{MINUS SIGN}", "-").replace("\N{MULTIPLICATION SIGN}", "*"))


def read(text):
    """A number as printed, and half a unit of its last digit or of its third."""
    if text in SCALE or text.startswith("<"):
        return (SCALE.index(text), 0.5) if text in SCALE else (LIMIT - 1e-9, 1e-9)
    value = float(text := text.replace(",", ""))
    mantissa, _, exponent = text.partition("e")
    last = 10.0 ** (int(exponent or 0) - len(mantissa.partition(".")[2]))
    return value, 0.5001 * min(last, abs(value) / 100)


def assert_printed(text, value):
    printed, tolerance = read(text)
    assert abs(printed - value) <= tolerance, (text, value)


def assert_percent(text, holds):
    share = 100 * holds.mean()
    if text in ("<1", ">99"):
        assert 0 < min(share, 100 - share) < 1
    else:
        assert share == pytest.approx(float(text), abs=0 if text in ("0", "100") else 0.5001)


def check_claim(claim, X, numbers, labels, group):
    """Returns the kind of claim."""
    own = labels == group
    if found := SHARE.fullmatch(claim):
        name, level, *shares = found.groups()
        for text, cells in zip(shares, (X[name][own], X[name]), strict=True):
            assert_percent(text, cells.dropna().astype(str).str.removesuffix(".0") == level)
        return "share"
    if found := RANGE.fullmatch(claim):
        word, name, *ends = found.groups()
        ours, everyones = (
            np.quantile(cells.dropna(), [0.25, 0.75], method="averaged_inverted_cdf")
            for cells in (numbers[name][own], numbers[name])
        )
        for text, value in zip(ends, [*ours, *everyones], strict=True):
            assert_printed(text, value)
        assert not word or (np.ptp(ours) > np.ptp(everyones)) == (word == "wide ")
        return "range"
    word, formula, measure, ours, everyones = CENTRE.fullmatch(claim).groups()
    cells, statistic = evaluate(numbers, formula), "median" if measure == "typically" else "mean"
    by_group, overall = cells.groupby(labels).agg(statistic), cells.agg(statistic)
    assert_printed(ours, by_group[group])
    assert_printed(everyones, overall)
    if word in ("high ", "low "):
        sign = 1 if word == "high " else -1
        assert sign * (read(ours)[0] - read(everyones)[0]) > 0
        assert sign * (by_group[group] - (by_group.min() + by_group.max()) / 2) > 0
    if word == "middle ":
        assert by_group.min() < by_group[group] < by_group.max()
    if word == "usual ":
        assert abs(by_group[group] - overall) <= cells.std() / 2 + (formula == "use")
    return word.strip()


def check_contrast(contrast, X, numbers, labels):
    sides = [np.isin(labels, side) for side in (contrast.above, contrast.below)]
    if found := RULE.match(contrast.sentence):
        formula, threshold, *shares = found.groups()
        above, below = (evaluate(numbers, formula)[side].dropna() for side in sides)
        assert_percent(shares[0], above > float(threshold))
        assert_percent(shares[1], below <= float(threshold))
    elif found := LEVEL_RULE.match(contrast.sentence):
        name, level, onwards, *shares = found.groups()
        cells = X[name].astype(str).str.removesuffix(".0")
        holds = numbers[name] >= SCALE.index(level) if onwards else cells == level
        for text, side in zip(shares, sides, strict=True):
            assert_percent(text, holds[side & X[name].notna()])
    else:
        assert contrast.sentence.startswith("No formula")


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_every_claim_is_true_of_the_table():
    kinds, n_odd_cells = set(), 0
    for seed in range(25):
        rng = np.random.default_rng(seed)
        X, labels = random_table(rng)
        weights = rng.integers(1, 2 + 3 * (seed % 2), len(X))
        types = {"use": SCALE, "plan": "category"}
        model = TandemClustering(labels.max() + 1, column_types=types, random_state=0).fit(X)
        flagged = X["plain"].eq(500) | (np.arange(len(X)) == 100)
        summary = summarize(
            model.result_, X, labels=labels, outliers=flagged, sample_weight=weights
        )
        assert len(set(summary.descriptions)) == labels.max() + 1

        repeated = np.repeat(np.arange(len(X)), weights)
        given, X, labels = as_numbers(X), X.iloc[repeated].reset_index(drop=True), labels[repeated]
        numbers = as_numbers(X)
        for group in summary.groups:
            assert group.share == pytest.approx(np.mean(labels == group.label))
            for claim in group.description.split("; "):
                kinds.add(check_claim(claim, X, numbers, labels, group.label))
        for contrast in summary.contrasts:
            check_contrast(contrast, X, numbers, labels)
        for odd in summary.outliers:
            for name, value, usual, in_group in ODD_CELL.findall(odd.reason):
                assert_printed(value, given[name][odd.row])
                assert_printed(
                    usual, numbers[name][(labels == odd.group) | (not in_group)].median()
                )
                n_odd_cells += 1
    assert kinds >= {"high", "low", "middle", "share", "range"}
    assert n_odd_cells > 50


def described(X, labels):
    model = TandemClustering(labels.max() + 1, random_state=0).fit(X)
    return summarize(model.result_, X, labels=labels).descriptions


@pytest.mark.parametrize("k", [3, 6, 12])
def test_each_specialist_is_high_in_its_own_column_and_nothing_else(k):
    labels = np.arange(k).repeat(40)
    values = np.random.default_rng(0).normal(10, 1, (len(labels), k)) + 20 * np.eye(k)[labels]
    claims = [re.sub(r" \(.*?\)", "", text) for text in described(values, labels)]
    assert claims == [f"high x{group}" for group in range(k)]


@pytest.mark.parametrize("sizes", [(100, 100, 100), (240, 30, 30), (30, 30, 240), (30, 240, 30)])
def test_a_group_between_two_others_is_never_high_or_low(sizes):
    labels = np.repeat([0, 1, 2], sizes)
    values = np.random.default_rng(0).normal(size=(300, 2)) + np.take([0, 9, 12], labels)[:, None]
    assert not re.search("high|low", described(values, labels)[1])


def test_rings_are_told_apart_by_their_spread():
    labels, angles = np.arange(400) % 2, np.random.default_rng(0).uniform(0, 2 * np.pi, 400)
    values = (1 + 2 * labels)[:, None] * np.c_[np.cos(angles), np.sin(angles)]
    assert [text.split()[0] for text in described(values, labels)] == ["narrow", "wide"]


def test_a_group_of_zeros_has_a_mean_of_zero():
    labels = np.repeat([0, 1], 100)
    values = np.random.default_rng(0).uniform(500, 900, (200, 1)) * (1 - labels[:, None])
    assert described(values, labels)[1].startswith("low x0 (on average 0, against")


def test_the_middle_slice_of_one_cloud_is_called_middle():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(600, 1)) + rng.normal(0, 0.7, (600, 4))
    labels = np.digitize(values.mean(axis=1), [-0.6, 0.6])
    assert all(claim.startswith("middle") for claim in described(values, labels)[1].split("; "))
