"""benchmarks/broken_rules.py is too slow for the suite, so this only sees that its breaks still fit Arc."""

import runpy

import pytest
from scratch import ROOT

BENCHMARK = runpy.run_path(str(ROOT / "benchmarks/broken_rules.py"))


@pytest.mark.parametrize("rule", BENCHMARK["BREAKS"])
def test_the_break_still_applies(rule, monkeypatch):
    BENCHMARK["apply"](rule, monkeypatch)
