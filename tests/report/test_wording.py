from decimal import Decimal

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markupsafe import Markup
from report.reports import attack, make_report, worst

from recaudit.auditing.numbers import decimal, decimal_range, exact_percent, percent, percent_range
from recaudit.auditing.results import Interval
from recaudit.report.summary import summary_lines
from recaudit.report.wording import tpr_in_words, word


@pytest.mark.parametrize(
    ("rate", "shown"),
    [
        (0, "0%"),
        (1e-9, "<0.001%"),
        (0.0002, "0.02%"),
        (0.0312, "3.1%"),
        (0.04996, "4.996%"),
        (0.05, "5.0%"),
        (0.0503, "5.03%"),
        (0.554, "55%"),
        (0.9991, "99.9%"),
        (1 - 1e-12, ">99.999%"),
        (1, "100%"),
    ],
)
def test_percent_is_as_short_as_the_limit_allows(rate, shown):
    assert percent(rate, 0.05) == shown


@given(limit=st.sampled_from([0.002, 0.05, 0.075, 0.125, 0.5]), gap=st.floats(-0.001, 0.001))
@example(limit=0.125, gap=-1e-7)
@example(limit=0.05, gap=1e-17)
def test_rounding_never_reaches_or_crosses_the_limit(limit, gap):
    rate = limit + gap
    shown, shown_limit = Decimal(percent(rate, limit)[:-1]), Decimal(exact_percent(limit)[:-1])
    assert (shown > shown_limit, shown < shown_limit) == (rate > limit, rate < limit)
    assert float(shown) == pytest.approx(100 * rate, abs=0.5)


@given(st.floats(0, 1) | st.floats(0.049, 0.051))
def test_intervals_are_rounded_outwards_but_not_across_the_limit(rate):
    interval, exact = Interval(value=rate, low=rate, high=rate), Decimal(str(rate))
    low, high = (Decimal(end[:-1]) for end in percent_range(interval, 0.05).split(" to "))
    assert low <= 100 * exact <= high <= low + 1
    assert (low > 5, high > 5) == (rate > 0.05, rate > 0.05)
    low, high = map(Decimal, decimal_range(interval).split(" to "))
    assert low <= exact <= high


def test_only_a_perfect_auc_reads_as_one():
    assert [decimal(auc) for auc in (0.5, 0.99996, 1)] == ["0.500", "0.999", "1.000"]


@pytest.mark.parametrize(
    ("verdict", "tpr", "ending"),
    [
        ("fail", (0.07, 0.0501, 0.09), "is above the limit of 5%."),
        ("pass", (0.03, 0.01, 0.05), "is within the limit of 5%."),
        ("inconclusive", (0.07, 0.05, 0.09), "spans the limit of 5%."),
        ("inconclusive", (0.9, 0, 1), "could be anything from 0% to 100%"),
        ("inconclusive", (0.01, 0, 0.03), "is within the limit of 5%, but another check"),
        ("inconclusive", (0.5, 0.4, 0.6), "is above the limit of 5%, but another check"),
    ],
)
def test_the_sentence_fits_the_reason_for_the_verdict(verdict, tpr, ending):
    assert ending in word(make_report(verdict, worst=worst(*tpr))).evidence


def test_a_figure_that_the_sample_cannot_confirm_keeps_the_users_needed():
    rate = {"fpr": 0.001, "value": 0.6, "low": 0.1, "high": 0.7, "non_members_needed": 4380}
    report = make_report(attacks={"other": attack(1) | {"tpr_at_fpr": [rate]}})
    assert tpr_in_words(report, "other", 0.001) == (
        "60%",
        ["10% to 70%", "needs 4,380 non-members"],
    )
    assert tpr_in_words(report, "other", 0.01) == ("not measured", [])


def every_rendering(report):
    return [
        Markup(report.to_html()).striptags(),
        report.to_markdown(),
        " ".join(summary_lines(report)),
    ]


def test_every_rendering_gives_the_verdict_its_scope_and_its_figures():
    for text in every_rendering(make_report(scope="queries")):
        assert "Fail (scope: lists and queries)" in text
        assert "55% of members (95% interval 45% to 64%) while wrongly flagging 1% of" in text


@pytest.mark.parametrize(
    ("verdict", "scope", "target", "expected"),
    [
        ("pass", "lists", None, {"with --target"}),
        ("inconclusive", "lists", None, {"with --target"}),
        ("pass", "lists", "shop.toml", {"did not answer submitted histories"}),
        ("pass", "queries", "shop.toml", set()),
        ("fail", "lists", None, set()),
    ],
)
def test_a_result_from_lists_alone_says_why_queries_are_missing(verdict, scope, target, expected):
    notices = {"with --target", "did not answer submitted histories"}
    for text in every_rendering(make_report(verdict, scope=scope, settings={"target": target})):
        assert {notice for notice in notices if notice in text} == expected


def test_a_target_is_not_blamed_for_queries_that_the_options_left_out():
    no_budget = make_report("pass", settings={"target": "Service", "queries": 0})
    limited = make_report(
        "pass",
        settings={"target": "Service", "queries": 50},
        findings=[{"code": "attacks-limited", "kind": "caveat", "message": "Only affinity ran."}],
    )
    assert word(no_budget).untried.endswith("raise --queries.")
    assert word(limited).untried.endswith("leave out --attacks.")
