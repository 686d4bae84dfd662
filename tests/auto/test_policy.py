import re
from pathlib import Path

import pytest

from tandemclust.auto import policy


def test_the_reference_page_has_every_threshold_at_its_value():
    page = (Path(__file__).parents[2] / "docs" / "thresholds.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `(\w+)` \| ([^|]+) \|", page, re.MULTILINE)
    documented = {name: float(value.replace(",", "")) for name, value in rows}
    assert documented == pytest.approx({k: v for k, v in vars(policy).items() if k.isupper()})
