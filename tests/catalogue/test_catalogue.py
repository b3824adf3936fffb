"""The catalogue at one seed. ``benchmarks/known_truths.py`` runs it at many."""

import pytest
from catalogue.systems import CATALOGUE


@pytest.mark.parametrize("name", CATALOGUE)
def test_a_system_with_known_truth_is_judged_rightly(name):
    report = CATALOGUE[name].audit(seed=0, is_quick=True)
    assert CATALOGUE[name].is_judged_rightly(report), report.to_markdown()
