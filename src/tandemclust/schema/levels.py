"""The levels of a worded column, in an order that does not depend on that of the rows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

from tandemclust.schema.frames import tidy_name
from tandemclust.schema.spelling import MISSING, NON_ANSWERS

_YES = frozenset({"yes", "y", "true", "t", "1", "ja", "oui", "si", "sí", "checked"})
_NO = frozenset({"no", "n", "false", "f", "0", "nein", "non", "unchecked"})
# Among words, "none" is an answer; and whoever does not know has given one, unless on a scale.
_BLANK = MISSING - NON_ANSWERS - {"none"}
_GENOTYPE = re.compile(r"(?i)(?:([a-z])\1)+")
_WHOLE = re.compile(r"0*(\d+)(?:\.0+)?")
_BAND = re.compile(
    r"(?P<below><|≤|under |below |less than |up to )?(?P<above>>|≥|over |above |more than )?"
    r"(?P<equal>=)?\s?[\[($€£]?(?P<number>-?\d+(?:,\d{3})*(?:\.\d+)?)(?P<thousands>k\b)?(?P<rest>.*)"
)
_OPEN_ENDED = re.compile(r"\s?(\+|or more|and (over|above|older)|more|(st|nd|rd|th)\b)")


def _two_sided(against: str, towards: str) -> list[str]:
    """The steps of a scale that runs from one opinion to its opposite."""
    degrees = ["slightly", "somewhat|tend to|rather|fairly|moderately|mostly|quite", ""]
    degrees += ["very|strongly|highly", "extremely|completely|totally|very strongly"]
    # A degree can come before its word or after it: "agree strongly".
    sides = [
        [f"({degree}) ({word})|({word}) ({degree})" if degree else word for degree in degrees]
        for word in (against, towards)
    ]
    middle = "neutral|neither( .*)?|undecided|unsure|uncertain|average|fair|ok|okay|acceptable"
    return [*reversed(sides[0]), middle, *sides[1]]


_QUALITY = "( (important|satisfied|likely|useful|interested|confident|familiar|concerned|well))?"
# Each scale lists the wordings of its steps, from the lowest up.
_SCALES = [
    [re.compile(step) for step in scale]
    for scale in (
        _two_sided("disagree|oppose", "agree|support|favou?r"),
        _two_sided(
            "(dis|un|in|not )(satisfied|likely|important|happy|comfortable|accurate)|difficult",
            "satisfied|likely|important|happy|comfortable|accurate|easy",
        ),
        ["terrible", *_two_sided("poor|bad", "good"), "excellent", "outstanding"],
        [*_two_sided("worse|negative", "better|positive")],
        [
            *("never", "almost never|very rarely|hardly ever", "rarely|seldom", "occasionally"),
            *("sometimes|some of the time", "about half the time", "often|frequently|regularly"),
            *("usually|most of the time", "very (often|frequently)", "almost always"),
            "always|all (of )?the time",
        ],
        [
            *("never", "rarely|less often", "yearly|annually|once a year"),
            *("quarterly|(a few|several) times a year", "less than (monthly|once a month)"),
            *("monthly|once a month", "fortnightly|(a few|several|2-3) times a month"),
            *("weekly|once a week", "(a few|several|2-3) times a week", "almost (daily|every day)"),
            *("daily|every day|once a day", "hourly|(a few|several) times a day"),
        ],
        ["not at all", "several days", "more than half the days", "nearly every day"],
        [
            f"({degree}){_QUALITY}"
            for degree in (
                *("not at all|not|none", "not very", "slightly|a little( bit)?", "somewhat|some"),
                *("moderately|fairly", "quite( a bit)?|a lot", "very( much)?|a great deal"),
                "extremely|completely",
            )
        ],
        [
            *("none|absent", "very low|minimal", "low|mild|light|small"),
            *("medium|med|mid|middle|moderate|normal|average", "high|severe|heavy|large|big"),
            *("very (high|severe|large)|vhigh", "extreme|critical"),
        ],
    )
]


@lru_cache(maxsize=4096)
def level_key(text: str) -> str:
    """What the spellings of one level share: "Male", "male." and "MALE", or 1, 01 and 1.0."""
    text = tidy_name(unicodedata.normalize("NFKC", text)).replace("\u2019", "'")
    text = text.rstrip(". \0") or text
    if whole := _WHOLE.fullmatch(text):
        return whole[1]
    # Aa and aa are different levels.
    return text if _GENOTYPE.fullmatch(text) else text.casefold()


def is_blank(text: str) -> bool:
    """Whether the text stands for a missing cell in a worded column."""
    return text.strip().lower() in _BLANK


def positions(levels: Collection[str]) -> dict[str, int]:
    """The position of each level, by its key. Any way to say yes or no finds such a level."""
    found = {level_key(level): at for at, level in enumerate(levels)}
    if _are_yes_or_no(found) and len(found) == 2:
        for key, at in list(found.items()):
            found = dict.fromkeys(_YES if key in _YES else _NO, at) | found
    return found


def are_booleans(levels: Iterable[str]) -> bool:
    """Whether the levels are true and false."""
    return set(map(level_key, levels)) == {"true", "false"}


def distinct_levels(counts: Mapping[str, int]) -> Counter[str]:
    """How often each level occurs, under its commonest spelling."""
    keys = {text: level_key(text) for text in counts if not is_blank(text)}
    if _are_yes_or_no(keys.values()):
        keys = {text: str(key in _YES) for text, key in keys.items()}
    spellings: dict[str, str] = {}
    levels: Counter[str] = Counter()
    for text in sorted(keys, key=lambda text: (-counts[text], text)):
        levels[spellings.setdefault(keys[text], tidy_name(text))] += counts[text]
    return levels


def sorted_levels(levels: Collection[str]) -> tuple[str, ...]:
    """No before yes, and otherwise by the alphabet, with c2 before c10."""

    def natural(level: str) -> list[str | int]:
        runs = re.split(r"([0-9]{1,18})", level_key(level))
        return [int(run) if at % 2 else run for at, run in enumerate(runs)]

    if _are_yes_or_no(map(level_key, levels)):
        return tuple(sorted(levels, key=lambda level: level_key(level) in _YES))
    return tuple(sorted(levels, key=lambda level: (natural(level), level)))


def ordered_levels(levels: Iterable[str]) -> tuple[str, ...]:
    """The answers from the lowest up, if their wording shows an order; else nothing."""
    keys = {level: key for level in levels if (key := level_key(level)) not in NON_ANSWERS}
    for scale in _SCALES:
        steps = {}
        for level, key in keys.items():
            words = re.sub(r"[-_]", " ", key) if not key[:1].isdigit() else key
            matching = (at for at, step in enumerate(scale) if step.fullmatch(words))
            if (at := next(matching, None)) is None:
                break
            steps[level] = at
        else:
            return tuple(sorted(steps, key=lambda level: (steps[level], level)))
    starts = {level: start for level, key in keys.items() if (start := _band_start(key))}
    if len(set(starts.values())) == len(keys) and any(map(is_band, keys)):
        return tuple(sorted(starts, key=starts.__getitem__))
    return ()


def is_band(text: str) -> bool:
    """Whether the text is a range or a numbered answer, such as 18-24, 65+ or "5 - Very"."""
    if not (band := _BAND.fullmatch(text.strip().lower())):
        return False
    rest = band["rest"]
    return bool(_OPEN_ENDED.match(rest) or re.match(r" ?([-\u2013=:]|to|\. |\) |, ) ?\S", rest))


def _band_start(key: str) -> tuple[float, int] | None:
    if not (band := _BAND.fullmatch(key)):
        return None
    number = float(band["number"].replace(",", "")) * (1000 if band["thousands"] else 1)
    return number, -1 if band["below"] else 1 if band["above"] else 0


def _are_yes_or_no(keys: Iterable[str]) -> bool:
    keys = set(keys)
    return keys <= _YES | _NO and bool(keys & _YES) and bool(keys & _NO)
