"""For each group, the few true statements that best tell it from the others.

Every statement sets the group beside all rows. The other groups decide which are worth making.
"""

from dataclasses import dataclass

import numpy as np

from tandemclust._core.typing import Array
from tandemclust.plots.profile import Profile, quantiles, show
from tandemclust.plots.sample import RowSample
from tandemclust.plots.style import percent

_MOST_CLAIMS = 3
# Two groups differ markedly from this many standard deviations, beyond what chance would give.
_MARKED = 0.5
_STANDARD_ERRORS = 1.5
# A median between these quantiles of all rows, or a mean this near theirs, is not high or low.
_USUAL_QUANTILES = np.array([0.4, 0.6])
_USUAL_DEVIATIONS = 0.2
# A further claim must do this much against a group that the earlier ones leave close, or else be
# a plain one that holds this strongly against the other groups on average. Both run from 0 to 1.
_WORTH_ADDING = 0.13
_STRIKING = 0.55
# Between claims that separate equally, a reader prefers the plainer.
_PREFERENCES = {
    "high": 1.0,
    "low": 0.9,
    "common": 0.9,
    "middle": 0.7,
    "usual": 0.55,
    "": 0.55,
    "spread": 0.45,
    "rare": 0.0,
}
_FORMULA_PREFERENCE = 0.4
_PLAIN = ("high", "low", "common")


@dataclass(frozen=True)
class _Claims:
    """What could be said of one group. `strengths` has a row for each of the other groups."""

    lines: Array
    words: Array
    strengths: Array
    is_formula: Array


def describe_groups(sample: RowSample, profile: Profile, is_formula: Array) -> list[str]:
    """A description for each group, from all the columns of a sample and its profile.

    A column that is a formula of others has no direction of its own, and is not called high or low.
    """
    usual = quantiles(sample.values, sample.weights, _USUAL_QUANTILES)[:, profile.owners]
    margin = _USUAL_DEVIATIONS * profile.spread[-1]
    usual = np.where(profile.statistics == "median", usual, profile.typical[-1] + [-margin, margin])
    worded = np.array([bool(column.levels) for column in sample.columns])[profile.owners]
    usual = np.where(worded, profile.typical[-1], usual)
    computed = is_formula[profile.owners]
    counts = np.bincount(sample.labels, minlength=len(sample.sizes))
    descriptions = ["no rows"] * len(counts)
    for group in sample.present:
        claims = _possible_claims(profile, group, counts, usual, computed, worded)
        descriptions[group] = _description(profile, group, claims)
    return descriptions


def _possible_claims(
    profile: Profile, group: int, counts: Array, usual: Array, computed: Array, worded: Array
) -> _Claims:
    others = np.flatnonzero((np.arange(len(counts)) != group) & (counts > 0))
    typical, spread = profile.typical, profile.spread
    widths = profile.upper_quartile - profile.lower_quartile
    with np.errstate(divide="ignore", invalid="ignore"):
        pooled = np.sqrt((spread[others] ** 2 + spread[group] ** 2) / 2)
        leads = np.nan_to_num((typical[group] - typical[others]) / pooled)
        ratios = np.nan_to_num(np.abs(np.log(widths[group] / widths[others])), posinf=0)
    chance = _STANDARD_ERRORS * np.sqrt(1 / counts[group] + 1 / counts[others])[:, None]

    above_some, below_some = (leads >= _MARKED).any(axis=0), (leads <= -_MARKED).any(axis=0)
    own, is_share = typical[group], profile.statistics == "share"
    lowest, highest = np.fmin.reduce(typical[:-1]), np.fmax.reduce(typical[:-1])
    third = (highest - lowest) / 3
    central = (profile.lower_quartile[-1] <= own) & (own <= profile.upper_quartile[-1])
    near = np.abs(own - typical[-1]) <= _MARKED * spread[-1]
    conditions = {
        "common": is_share & (own > typical[-1]),
        "rare": is_share,
        "middle": above_some & below_some & central,
        "": computed,
        "high": (own > usual[1]) & ~below_some & (own >= highest - third),
        "low": (own < usual[0]) & ~above_some & (own <= lowest + third),
        "usual": (usual[0] <= own) & (own <= usual[1]) & near,
    }
    words = np.select(list(conditions.values()), list(conditions), "")
    # Rings, or a tight group within a wide one, differ in their spread alone.
    ranged = np.flatnonzero((profile.statistics == "median") & ~computed & ~worded)
    distances = np.hstack([np.abs(leads) - chance, 2 * (ratios[:, ranged] - chance)])
    # However small the groups, a larger distance still breaks a tie.
    raw = np.hstack([np.abs(leads), ratios[:, ranged]])
    strengths = np.where(distances >= _MARKED, np.tanh(distances / 2), 0.05 * np.tanh(raw / 2))
    return _Claims(
        np.concatenate([np.arange(len(own)), ranged]),
        np.concatenate([words, np.full(len(ranged), "spread")]),
        strengths,
        np.concatenate([computed, computed[ranged]]),
    )


def _description(profile: Profile, group: int, claims: _Claims) -> str:
    """Each claim in turn is the one that does most against the groups that are still close."""
    preferences = np.array([_PREFERENCES[word] for word in claims.words.tolist()])
    preferences = np.where(claims.is_formula, _FORMULA_PREFERENCE, preferences)
    unused = (preferences > 0) & ~np.isnan(profile.typical[group, claims.lines])
    if not unused.any() or not len(claims.strengths):
        return "no column stands out"
    average = claims.strengths.mean(axis=0)
    striking = np.isin(claims.words, _PLAIN) & (average >= _STRIKING)
    closeness = np.ones((len(claims.strengths), 1))
    chosen: list[str] = []
    while len(chosen) < _MOST_CLAIMS:
        gains = closeness * claims.strengths
        eligible = unused & (striking | (preferences * gains.max(axis=0) >= _WORTH_ADDING))
        if chosen and not eligible.any():
            break
        scores = preferences * (gains.mean(axis=0) + 0.2 * average)
        best = int(np.where(eligible if eligible.any() else unused, scores, -1).argmax())
        chosen.append(_claim(profile, group, claims.lines[best], claims.words[best]))
        closeness *= 1 - claims.strengths[:, [best]]
        unused &= profile.owners[claims.lines] != profile.owners[claims.lines[best]]
    return "; ".join(chosen)


def _claim(profile: Profile, group: int, line: int, word: str) -> str:
    column, (own, overall) = profile.column(line), profile.typical[[group, -1], line]
    if word == "common":
        shares = f"{percent(own)}, against {percent(overall)} overall"
        return f"{column.name} is {profile.level(line)} ({shares})"
    resolution = profile.spread[-1, line]
    if word == "spread":
        ends = profile.lower_quartile[[group, -1], line], profile.upper_quartile[[group, -1], line]
        ours, everyones = (
            f"{show(column, low, resolution)} to {show(column, high, resolution)}"
            for low, high in zip(*ends, strict=True)
        )
        ratio = np.divide(*(ends[1] - ends[0] + np.finfo(float).tiny))
        width = "wide " if ratio > 1.2 else "narrow " if ratio < 1 / 1.2 else ""
        return f"{width}range of {column.name} (middle half {ours}, against {everyones} overall)"
    if word in _PLAIN:
        resolution = min(resolution, abs(own - overall))
    measure = "typically" if profile.statistics[line] == "median" else "on average"
    ours, everyones = (show(column, value, resolution) for value in (own, overall))
    return f"{word} {column.name} ({measure} {ours}, against {everyones} overall)".lstrip()
