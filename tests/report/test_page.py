import re
import warnings

import matplotlib
import numpy as np
import pytest
from markupsafe import Markup
from report.reports import USERS, attack, interval, make_report, worst

from recaudit.auditing.results import Curve
from recaudit.report.audit_page import drawn_points
from recaudit.report.pages import chart


def text_of(report):
    return Markup(report.to_html().partition("<body>")[2]).striptags()


def test_the_page_holds_every_part_of_the_report():
    text = text_of(make_report())
    for expected in [
        "Shop home page",
        "must already hold a person's history",
        "neither anonymity nor legal compliance",
        "98% of non-members got the same list. Fix. Serve newcomers from their history.",
        "Caveat: groups differ",
        "too few users needs 1,000 non-members",
        "79% 78% to 80%",
        "86% of those flagged",
        "ε below 2.9",
        "20 items or more 66% 65% to 67% 503 / 453",
        "800 erased users",
        "702 members and 701 non-members",
        "item-probe",
        "held-out interactions 0.1810 0.0620",
        "1,234",
        "rows without a user: 3",
        "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
        "2.4.0",
    ]:
        assert expected in text


def test_a_bare_report_of_two_unscored_users_renders():
    one_each = {"members": 1, "non_members": 1}
    unscored = attack(0) | {
        "roc": {"fpr": [0, 1], "tpr": [0, 1]},
        "scores": {"edges": [], "members": [], "non_members": []},
    }
    report = make_report(
        "inconclusive",
        users=one_each,
        worst=worst(0.01, 0, 1),
        attacks={"affinity": unscored},
        **dict.fromkeys(["control", "precision", "epsilon", "deletion", "quality"]),
        **{name: [] for name in ["findings", "subgroups"]},
    )
    with warnings.catch_warnings(action="error"):
        text = text_of(report)
    assert "too few users to fit the control" in text
    assert not re.search("Findings|Who is exposed|Deletion|Scores under|None", text)


def test_a_failed_deletion_check_shows_beside_a_pass():
    deletion = {"erased": 80, "worst": worst(0.9, 0.8, 0.95), "verdict": "fail"}
    opening = text_of(make_report("pass", deletion=deletion)).partition("Findings")[0]
    assert "90% of erased users" in opening


def test_attributes_that_differ_only_in_case_each_get_a_table():
    subgroups = [{"by": by, "group": "x", "users": USERS, "tpr": interval(0.5)} for by in "aA"]
    assert re.search("By a .* By A ", text_of(make_report(subgroups=subgroups)))


def test_the_page_is_the_same_each_time_whatever_the_callers_plot_style():
    first = make_report().to_html()
    with matplotlib.rc_context({"axes.facecolor": "black", "font.size": 30}):
        assert make_report().to_html() == first
        assert matplotlib.rcParams["font.size"] == 30
    ids = re.findall(r' id="([^"]*)"', first)
    assert len(ids) == len(set(ids))
    assert "default-src 'none'" in first


def test_text_in_a_chart_stays_text():
    svg = chart("a chart", lambda axes: axes.set_xlabel('$5 to $10 <g id="x"> <style></style>'))
    assert '>$5 to $10 &lt;g id="x"&gt; &lt;style&gt;&lt;/style&gt;<' in svg


@pytest.mark.parametrize(("reverse", "corner"), [(False, (0.5, 0.1)), (True, (0.5, 0.9))])
def test_tied_scores_are_drawn_as_the_line_between_their_corners(reverse, corner):
    fpr, tpr = drawn_points(Curve(fpr=[0, 0.5, 1], tpr=[0, 0.1, 1]), 0.001, reverse=reverse)
    before_corner = (fpr > 0) & (fpr <= corner[0])
    assert before_corner.sum() > 20
    np.testing.assert_allclose(tpr[before_corner], fpr[before_corner] * corner[1] / corner[0])
    assert (np.diff(fpr) >= 0).all()
