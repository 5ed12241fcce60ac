"""The HTML page, in headless Chromium."""

import shutil

import pytest

from agent_discussion import read, run
from agent_discussion.views.exports import page

from . import records
from .scripts import stubborn

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")


@pytest.fixture
def opened(file):
    """Not shared between tests: while Playwright runs, this thread cannot start an event loop."""
    from playwright.sync_api import sync_playwright

    started = []

    def show(*, policy=True, **options):
        html = page.render(read(file))
        (saved := file.with_suffix(".html")).write_text(
            html if policy else html.replace("Content-Security", "X"), "utf-8"
        )
        started.append(sync_playwright().start())
        tab = started[0].chromium.launch(executable_path=CHROMIUM).new_page(offline=True, **options)
        tab.requested = []
        tab.on("request", lambda request: tab.requested.append(request.url))
        tab.goto(saved.as_uri())
        return tab

    yield show
    for playwright in started:
        playwright.stop()


def test_the_outcome_comes_first_then_the_moves_then_the_transcript(opened, file):
    records.agreed(file, "It **holds**.")
    tab = opened()
    assert tab.eval_on_selector_all("section", "all => all.map(s => s.id)") == ["outcome", "positions", "transcript"]
    assert "Use WAL mode." in tab.inner_text("#outcome") and tab.inner_text("article strong") == "holds"
    assert tab.eval_on_selector_all(".lanes .badge", "all => all.map(mark => mark.title)") == [
        "Round 1: ada proposes A",
        "Round 3: ada accepts B",
        "Round 2: bo proposes B",
    ]
    assert tab.locator(".lanes .note .in").count() == 1 and tab.locator(".lanes .note .out").count() == 0
    tab.click("[title='Round 3: ada accepts B']")
    assert "The Note persuades me." in tab.inner_text(":target")


def test_the_page_leads_with_the_agreed_text_and_shows_each_change_and_the_whole_change(opened, file):
    records.revised_plan(file)
    tab = opened(viewport={"width": 360, "height": 700})
    assert tab.eval_on_selector_all("section", "all => all.map(s => s.id)")[:2] == ["outcome", "change"]
    assert "Leases therefore expire after a minute." in tab.inner_text("#outcome .text")
    turned_on, expiring = "3. Turn redelivery on for one queue first.", "Leases therefore expire after a minute."
    assert tab.locator("#change ins").all_inner_texts() == [turned_on, expiring]
    assert tab.locator("#change del mark").all_inner_texts() == ["every"]
    assert [each.locator("ins").all_inner_texts() for each in tab.locator("article .changes").all()] == [
        [turned_on],
        [expiring],
    ]
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360


def test_rounds_that_were_written_side_by_side_share_a_column_and_an_opening_is_no_position(opened, file):
    records.with_openings(file)
    tab = opened()
    assert tab.locator(".lanes th a").all_inner_texts() == ["1–3", "4", "5–6"]
    assert tab.locator(".lanes td:nth-of-type(1) .badge").count() == 3
    assert tab.locator(".lanes td:nth-of-type(1) .out").count() == 0
    assert tab.locator(".lanes td:nth-of-type(3) .out").count() == 3


def test_a_hostile_message_runs_nothing_and_fetches_nothing_even_without_the_policy(opened, file):
    records.agreed(file, records.HOSTILE, "\"><img src=x onerror='document.title=1'> it.", records.HOSTILE)
    file.write_text(file.read_text("utf-8").replace("Which queue?", "</title><script>x()</script>"), "utf-8")
    tab = opened(policy=False)
    assert tab.requested == [tab.url] and tab.title() == "</title><script>x()</script>"
    assert tab.locator("script, img, body style, a:not([href^='#']), article :is(h1, h2)").count() == 0
    for words in ("<script>document.title", "![pixel](http", r"\x1b[2J", "__init__.py", "<!-- never closed"):
        assert words in tab.inner_text("#transcript")


def test_a_review_shows_its_findings_by_level_and_links_only_to_the_projects_files(opened, file, monkeypatch):
    monkeypatch.chdir(file.parent)
    places = ["billing/jobs.py:24", "//127.0.0.1/x:1", "../up.py:1"]
    levels = zip(("Should", "Must", "Must"), places, strict=True)
    records.reviewed(file, "\n".join(f"### {n}. {level}: T\n`{place}`" for n, (level, place) in enumerate(levels, 1)))
    tab = opened()
    assert tab.locator(".finding .name").all_inner_texts() == ["2. Must:", "3. Must:", "1. Should:"]
    assert tab.eval_on_selector_all(".finding a", "all => all.map(a => a.href)") == [
        f"{file.parent.as_uri()}/billing/jobs.py#L24"
    ]
    assert tab.inner_text(".decision").startswith("BLOCKED") and "All is well" not in tab.inner_text("#outcome")


def test_a_long_deadlock_fits_a_phone(opened, file):
    run(file, {"a-name-that-goes-on-and-on": stubborn, "乙": stubborn}, topic="x" * 200, rounds=30)
    assert read(file).state == "deadlocked"
    tab = opened(viewport={"width": 360, "height": 700})
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360
    assert tab.locator(".lanes .badge").count() == 30 and "Do as 乙 says." in tab.inner_text("#outcome")


def test_the_page_is_dark_on_a_dark_screen_and_light_in_print(opened, file):
    records.agreed(file)
    tab = opened(color_scheme="dark")
    red = "Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0])"
    assert tab.evaluate(red) < 50
    tab.emulate_media(media="print")
    assert tab.evaluate(red) == 255


def test_a_roundtable_shows_its_votes_and_rankings(opened, file):
    records.roundtable(file)
    tab = opened(viewport={"width": 360, "height": 700})
    assert "Move it, after measuring." in tab.inner_text("#outcome") and "Skeptic" in tab.inner_text(".camps .oppose")
    assert tab.locator(".ranks .place-1").count() == 4
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360
