from decimal import Decimal

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markupsafe import Markup
from report.reports import make_report, worst

from recaudit.report.numbers import decimal, exact_percent, percent
from recaudit.report.summary import summary_lines
from recaudit.report.wording import word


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


def test_only_a_perfect_auc_reads_as_one():
    assert [decimal(auc) for auc in (0.5, 0.99996, 1)] == ["0.500", "0.999", "1.000"]


@pytest.mark.parametrize(
    ("verdict", "tpr", "ending"),
    [
        ("fail", (0.07, 0.0501, 0.09), "is above the limit of 5%."),
        ("pass", (0.03, 0.01, 0.05), "is within the limit of 5%."),
        ("inconclusive", (0.07, 0.05, 0.09), "spans the limit of 5%; more users would narrow it."),
        ("inconclusive", (0.01, 0, 0.03), "is within the limit of 5%, but a caveat"),
        ("inconclusive", (0.5, 0.4, 0.6), "is above the limit of 5%, but a caveat"),
    ],
)
def test_the_sentence_fits_the_reason_for_the_verdict(verdict, tpr, ending):
    assert ending in word(make_report(verdict, worst=worst(*tpr))).evidence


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
