"""The report in a real browser. `make test-browser` runs these."""

import pytest

from tests.support.browser import chromium
from tests.support.commands import run
from tests.support.logs import inspect_log
from tests.support.projects import SAMPLES, Project, metric, row

MARKUP = "</script></style><img src=x onerror=\"document.title='ran'\"><script>document.title='ran'</script>"
LOWEST_CONTRAST = """() => {
  const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const luminance = (colour) => channels(colour).slice(0, 3)
    .map((value) => (value /= 255) <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4)
    .reduce((sum, value, place) => sum + value * [0.2126, 0.7152, 0.0722][place], 0);
  const ground = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return channels(colour)[3] === 0 ? ground(element.parentElement) : colour;
  };
  const withText = [...document.body.querySelectorAll(":not(script, svg *, option)")]
    .filter((element) => [...element.childNodes].some((node) => node.nodeType === 3 && node.data.trim()));
  return Math.min(...withText.map((element) => {
    const [dark, light] = [getComputedStyle(element).color, ground(element)].map(luminance).sort((a, b) => a - b);
    return (light + 0.05) / (dark + 0.05);
  }));
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def open_report(browser, tmp_path):
    """Opens a run's report. The test fails if the page complains, or asks for anything but itself."""
    path, complaints, requests, pages = tmp_path / "report.html", [], [], []

    def open_it(where, width=1280, **options):
        assert run("report", where, "--output", path).code == 0
        pages.append(page := browser.new_page(viewport={"width": width, "height": 800}, **options))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_it
    for page in pages:
        page.close()
    assert (complaints, set(requests)) == ([], {path.as_uri()})


@pytest.fixture
def two_metrics(root):
    """In `correct`, e0 got worse and e1 better. In `polite`, e1 got worse and e2 fails as before."""

    def examples(correct, polite):
        outputs = ["gold" if passes else f"rude {word}" for passes, word in zip(polite, "abcd", strict=True)]
        return [row(n, correct[n], output=outputs[n], reference="gold") for n in range(4)]

    metrics = [metric(), metric("polite", evaluator_ref="evaluators/check.py:exact")]
    project = Project.create(root, examples([1, 0, 1, 1], [1, 1, 0, 1]), metrics).as_baseline()
    return project.run(examples([0, 1, 1, 1], [1, 0, 0, 1])).root


def listed(page):
    return page.locator(".examples > li:visible .name").all_inner_texts()


def open_every_example(page):
    page.evaluate("document.querySelectorAll('details').forEach((details) => details.open = true)")


@pytest.mark.parametrize("sample", ["library-desk", "room-booking", "damage-trials/strict-suite", "tampered-recipes"])
@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (390, "dark")])
def test_it_fits_the_screen_and_its_text_has_the_contrast_that_wcag_asks_for(open_report, sample, width, scheme):
    page = open_report(SAMPLES / sample, width, color_scheme=scheme)
    open_every_example(page)
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.evaluate(
        "[...document.querySelectorAll('.list')].every((t) => t.offsetWidth <= t.parentNode.offsetWidth)"
    )
    paper = {"light": "rgb(255, 255, 255)", "dark": "rgb(20, 23, 30)"}[scheme]
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == paper
    assert page.evaluate(LOWEST_CONTRAST) >= 4.5


def test_markup_in_a_run_is_shown_and_never_run_and_a_long_word_wraps(open_report, root):
    Project.create(root, [row(0, 0, id=MARKUP, input="x" * 900, output=MARKUP, metadata={"k" * 200: MARKUP})])
    page = open_report(root, 390)
    open_every_example(page)
    assert MARKUP in page.inner_text(".detail")
    assert page.title() == "· NO VERDICT: suite"
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_the_policy_stops_a_script_that_got_in_all_the_same(browser, root):
    inspect_log(root, "CI")
    run("report", root, "--output", path := root / "report.html")
    path.write_text(path.read_text(encoding="utf-8").replace("<main>", f"<main>{MARKUP}"), encoding="utf-8")
    page = browser.new_page()
    page.goto(path.as_uri())
    assert page.title().startswith("· NO VERDICT")
    assert page.is_visible("#search")


def test_the_keyboard_alone_searches_and_opens_an_example(open_report, two_metrics):
    page = open_report(two_metrics)
    page.keyboard.press("/")
    page.keyboard.type("RUDE e2")
    assert listed(page) == ["e2"]
    assert page.inner_text("#found") == "1 of the 3 in this report"
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert "rude c" in page.inner_text(".detail:visible")


@pytest.mark.parametrize("has_javascript", [True, False])
def test_the_menus_filter_by_a_state_in_a_metric_also_without_javascript(open_report, two_metrics, has_javascript):
    page = open_report(two_metrics, java_script_enabled=has_javascript)
    assert page.is_visible("#search") == has_javascript
    assert listed(page) == ["e0", "e1", "e2"]
    page.select_option("#state", "worse")
    assert listed(page) == ["e0", "e1"]
    page.select_option("#metric", label="correct (2)")
    assert listed(page) == ["e0"]
    page.select_option("#state", "")
    assert listed(page) == ["e0", "e1"]
    page.click(".examples summary")
    assert page.is_visible(".detail")


def test_print_is_light_and_has_the_first_examples_in_full(open_report, root):
    inspect_log(root, "I" * 25)
    page = open_report(root, 700, color_scheme="dark")
    page.emulate_media(media="print")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"
    assert page.evaluate(LOWEST_CONTRAST) >= 4.5
    is_printed = page.evaluate("[...document.querySelectorAll('.detail')].map((detail) => detail.checkVisibility())")
    assert is_printed == [True] * 20 + [False] * 5
    assert page.evaluate("document.documentElement.scrollWidth") == 700
