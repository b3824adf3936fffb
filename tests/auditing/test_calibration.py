"""A seeded miniature of benchmarks/calibration.py."""

import runpy
from pathlib import Path

import pytest

CALIBRATION = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "calibration.py"))


def test_leak_free_audits_pass():
    verdicts = CALIBRATION["leak_free_verdicts"](20)
    assert verdicts["fail"] == 0
    assert verdicts["pass"] >= 18


@pytest.mark.parametrize("name", CALIBRATION["PLANTED"])
def test_bounds_cover_a_planted_leak(name):
    assert CALIBRATION["coverage"](CALIBRATION["PLANTED"][name], 20) >= 0.95
