import pytest
from report.browser import chromium
from report.reports import make_report, report_full_of

DESKTOP, PHONE = (1280, 800), (360, 740)

CHART_TEXTS = """() => [...document.querySelectorAll('svg text')].map(text => {
    const box = text.getBoundingClientRect(), svg = text.ownerSVGElement;
    const frame = svg.getBoundingClientRect();
    return {
        pixels: parseFloat(getComputedStyle(text).fontSize) * svg.getScreenCTM().a,
        inside: box.left >= frame.left && box.right <= frame.right
            && box.top >= frame.top && box.bottom <= frame.bottom,
    };
})"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def show(browser, tmp_path):
    """Open a page from a file. It may load nothing else, and raise no complaint."""
    page = browser.new_page()
    file = tmp_path / "report.html"
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))

    def show(html, size=DESKTOP):
        file.write_text(html, encoding="utf-8")
        page.set_viewport_size({"width": size[0], "height": size[1]})
        page.goto(file.as_uri())
        return page

    yield show
    page.close()
    assert set(requests) == {file.as_uri()}
    assert complaints == []


@pytest.mark.parametrize("size", [DESKTOP, PHONE])
@pytest.mark.parametrize("verdict", ["pass", "fail", "inconclusive"])
def test_the_verdict_is_on_the_first_screen_and_everything_is_readable(show, verdict, size):
    page = show(make_report(verdict).to_html(), size)

    card = page.locator("#verdict")
    assert card.inner_text().startswith(f"{verdict.capitalize()} (scope: lists only)")
    assert card.bounding_box()["y"] + card.bounding_box()["height"] < size[1]
    assert page.evaluate("document.documentElement.scrollWidth") == size[0]
    assert page.get_by_role("img").count() == 3
    texts = page.evaluate(CHART_TEXTS)
    assert min(text["pixels"] for text in texts) >= 11
    assert all(text["inside"] for text in texts)


@pytest.mark.parametrize("size", [DESKTOP, (720, 800), PHONE])
def test_long_names_cause_no_sideways_scroll(show, size):
    page = show(report_full_of("W" * 150).to_html(), size)
    assert page.evaluate("document.documentElement.scrollWidth") == size[0]


def test_users_text_stays_text(show):
    text = """</title></svg>"'><blink>$\\frac{a$ & {{ 7 * 7 }} 推荐</blink>"""
    page = show(report_full_of(text).to_html())

    assert page.locator("blink").count() == 0
    assert page.title() == f"Membership audit of {text}"
    assert page.locator("h1").inner_text() == text
    assert page.get_by_role("img").last.get_attribute("aria-label").endswith(text)


def test_a_notebook_shows_the_report_and_keeps_its_own_style(show):
    cell = "<!doctype html><meta charset=utf-8><h1>Notebook</h1>"
    font_size = "getComputedStyle(document.querySelector('h1')).font"
    before = show(cell).evaluate(font_size)

    page = show(cell + make_report(label='"A" & <b>')._repr_html_())

    assert page.evaluate(font_size) == before
    assert page.frame_locator("iframe").locator("h1").inner_text() == '"A" & <b>'
