import html

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from report.reports import make_report, report_full_of, worst

from recaudit.report.summary import summary_lines

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
MARKUP = ["`", "``", "*", "_", "|", "\\", "<b>", "[a](b)", "~~", "&amp;", "\n", "# ", " ", "a"]


def structure(report):
    tokens = MARKDOWN.parse(report.to_markdown())
    children = [child for token in tokens for child in token.children or []]
    return [token.type for token in tokens + children if token.type not in {"text", "code_inline"}]


@given(st.lists(st.sampled_from(MARKUP), min_size=1, max_size=8).map("".join))
def test_users_text_adds_no_markup_to_markdown(text):
    assert structure(report_full_of(text)) == structure(report_full_of("plain"))


@pytest.mark.parametrize("text", ["a|b", "`x`", "<b>", "@team", "#12", "$x$", "www.example.org"])
def test_users_text_reaches_a_pull_request_unchanged_and_as_code(text):
    page = MARKDOWN.render(report_full_of(text).to_markdown())
    assert f"<td><code>{html.escape(text)}</code></td>" in page
    assert f"<strong>Fix:</strong> <code>{html.escape(text)}</code>" in page


def test_terminal_lines_hold_no_control_characters():
    lines = summary_lines(report_full_of("a\x1b[2J\r\n\x9b\u202eb"))
    assert all(line.isprintable() for line in lines)
    assert len(lines) == len(summary_lines(report_full_of("plain")))


def test_a_rate_that_the_sample_cannot_show_names_the_users_needed():
    report = make_report(worst=worst(0.5, 0.4, 0.6) | {"fpr": 0.001})
    assert "too few users (needs 1,000 non-members)" in report.to_markdown()
    assert any("needs 1,000 non-members" in line for line in summary_lines(report))


def test_repr_is_one_short_line():
    report = make_report()
    assert repr(report) == str(report) == "<Report on 'Shop home page': Fail (scope: lists only)>"
