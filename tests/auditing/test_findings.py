"""Findings that no system of the catalogue raises, and what reports say of them."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from catalogue.systems import CATALOGUE
from catalogue.world import World
from hypothesis import given
from hypothesis import strategies as st
from markupsafe import Markup
from systems import codes, world

import recaudit
from recaudit.auditing.steadiness import find_shift
from recaudit.engine import knowledge
from recaudit.report.summary import summary_lines

ROOT = Path(__file__).parents[2]
LENIENT = {"fpr": 0.02, "max_tpr": 0.12}


def text_in(folder, pattern):
    return " ".join(path.read_text() for path in (ROOT / folder).rglob(pattern))


def test_every_finding_code_is_tested_and_documented():
    raised = set(
        re.findall(
            r'(?:code ?= ?|_REMAIN = |(?:caveat|Cause)\(\s*)"([a-z-]+)"', text_in("src", "*.py")
        )
    )
    tests, docs = text_in("tests", "*.py"), text_in("docs", "verdict.md")
    assert len(raised) > 40
    assert [code for code in raised if f'"{code}"' not in tests or f"`{code}`" not in docs] == []


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"queries": 0}, "queries-limited"),
        ({"queries": 3}, "queries-limited"),
        ({"queries": 4, "attacks": "shadow-free,id-swap"}, "attacks-limited"),
    ],
)
def test_an_attacker_who_is_held_back_clears_nothing(options, code):
    w = World(800, 0)
    report = recaudit.audit(**w.function(lambda history: w.clean(history)), **LENIENT, **options)
    assert report.worst.tpr.high <= report.max_tpr
    assert report.verdict == "inconclusive"
    assert [finding.code for finding in report.findings if finding.unmet] == [code]
    assert any(code in line for line in summary_lines(report)[:4])


def test_nine_members_settle_nothing():
    report = recaudit.audit(**world().fallback(np.arange(1200) < 9))
    assert (report.verdict, "too-few-users" in codes(report)) == ("inconclusive", True)


def test_side_information_that_is_not_used_is_named(monkeypatch):
    monkeypatch.setattr(knowledge, "MOST_TWINS", 1000)
    inputs = world().fallback()
    attributes = inputs["members"].select("user_id", parity=pl.col("user_id") % 2)
    report = recaudit.audit(**inputs, attributes=attributes)
    assert "side-information-skipped" in codes(report)
    assert "side-information" not in report.attacks


def test_a_small_group_without_rows_is_asked_about():
    inputs = world().leak_free(np.arange(1200) >= 11)
    members = inputs["members"].filter("is_member")["user_id"].implode()
    lists = inputs["recommendations"].filter(pl.col("user_id").is_in(members))
    with pytest.raises(recaudit.InputError, match="no row for 11 of 11 non-members"):
        recaudit.audit(**inputs | {"recommendations": lists})


def test_advice_fits_a_model_that_has_neither_ids_nor_item_pairs():
    report = CATALOGUE["user-knn"].audit(seed=0, is_quick=True)
    fixes = {finding.fix for finding in report.findings if finding.kind == "cause"}
    terminal = " ".join(summary_lines(report))
    assert all(fix in terminal for fix in fixes)
    assert "single user's data" in terminal
    assert not re.search("stranger|pairs", terminal)


def test_the_strongest_attack_has_one_interval_on_the_page():
    report = recaudit.audit(**world(200).fallback())
    page = report.to_html()
    low, high = re.search(r"interval (\S+) to (\S+)\)", Markup(page).striptags()).groups()
    rows = [Markup(row).striptags() for row in re.findall(r"(?s)<tr.*?</tr>", page)]
    assert f"{low} to {high}" in next(row for row in rows if row.startswith(report.worst.attack))


@given(st.integers(0, 2**32), st.floats(0, 1), st.integers(0, 5000))
def test_a_steady_run_shows_no_shift(seed, rate, length):
    assert find_shift(np.random.default_rng(seed).random(length) < rate, 0.05) is None


@given(st.integers(0, 2**32), st.floats(0, 0.9), st.floats(0.05, 0.5))
def test_a_bad_spell_is_found_where_it_was(seed, start, size):
    places = np.arange(4000) / 4000
    inside = (places >= start) & (places < start + size)
    shift = find_shift(np.random.default_rng(seed).random(4000) < 0.05 + 0.8 * inside, 0.05)
    found = inside[int(shift.start * 4000) : int(shift.stop * 4000)].mean()
    assert (found > 0.5) == (shift.inside > shift.outside)
