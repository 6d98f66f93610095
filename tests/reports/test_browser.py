from decimal import Decimal

import pytest
from msgspec.structs import replace

from report_samples import ASSIGNMENT, SWAPPED, checked, hostile_result, result_with
from support import PLAIN, SUBMISSIONS
from tilegrade.model.result import Status
from tilegrade.reports.class_page import class_page
from tilegrade.reports.page_names import FEEDBACK_FOLDER, page_name
from tilegrade.reports.pages import Pages

PAGES = Pages(ASSIGNMENT)
FITS = "document.documentElement.scrollWidth <= innerWidth"


@pytest.fixture
def visit(browser, tmp_path):
    """Opens HTML from a file. Any message, dialog or request but a navigation fails the test."""
    page, trouble = browser.new_page(), []
    for event in ("console", "pageerror"):
        page.on(event, lambda message: trouble.append(str(message)))
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda asked: asked.is_navigation_request() or trouble.append(asked.url))

    def open_html(html, width=1100):
        (tmp_path / "index.html").write_bytes(html.encode())
        page.set_viewport_size({"width": width, "height": 800})
        page.goto((tmp_path / "index.html").as_uri())
        return page

    yield open_html
    page.close()
    assert trouble == []


def column(page, number):
    cells = f"tbody td:nth-child({number})"
    return page.eval_on_selector_all(cells, "cells => cells.map(cell => cell.textContent.trim())")


def test_feedback_leads_with_the_fault_and_its_picture(visit):
    page = visit(PAGES.feedback(checked(SWAPPED)))

    first = page.locator("main section").first
    assert "triominoes(1, 0, 1)" in first.inner_text()
    assert first.get_by_role("img", name="The removed square is at row 0, column 1").is_visible()
    assert page.locator(".code li").count() == len(SWAPPED.rstrip().split("\n"))


@pytest.mark.parametrize("name", ["reused-id", "endless-recursion"])
def test_feedback_fits_a_phone(visit, name):
    result = checked((SUBMISSIONS / "wrong" / f"{name}.py").read_text())

    page = visit(PAGES.feedback(result), width=320)
    page.eval_on_selector_all("details", "all => all.forEach(details => details.open = true)")

    assert page.evaluate(FITS)


def test_dark_mode_is_for_screens_only(visit):
    page = visit(PAGES.feedback(checked(SWAPPED)))
    inks = []
    for media, scheme in (("screen", "light"), ("screen", "dark"), ("print", "dark")):
        page.emulate_media(media=media, color_scheme=scheme)
        inks.append(page.evaluate("getComputedStyle(document.body).color"))

    assert inks[0] == inks[2] != inks[1]


@pytest.mark.parametrize("kind", ["feedback", "unreadable", "overview", "inline"])
def test_hostile_text_stays_text(visit, kind):
    result = hostile_result()
    unreadable = replace(result, student="=1+1", status=Status.UNREADABLE)
    html = {
        "feedback": lambda: PAGES.feedback(result),
        "unreadable": lambda: PAGES.feedback(unreadable),
        "overview": lambda: class_page(PAGES, [result, unreadable], [result.comment]),
        "inline": lambda: PAGES.inline(result, None, None),
    }[kind]()

    page = visit(html, width=360)

    assert page.locator("img").count() == 0
    assert page.locator("script").count() == (kind == "overview")
    assert "<script>alert(1)</script>" in page.inner_text("body")
    assert not set(html) & set("\x00\x07\x1b\x9b\u202e")
    assert kind == "inline" or page.evaluate(FITS)


def test_a_class_of_2000_is_sorted_searched_and_followed(visit, tmp_path):
    results = [
        replace(
            checked(SWAPPED if number % 4 == 0 else PLAIN),
            student=f"s{number}",
            name=f"Student {number}",
            score=Decimal(number * 37 % 1001) / 10,
        )
        for number in range(1998)
    ]
    results.append(result_with(student="absent", status=Status.MISSING, score=None))
    results.append(replace(checked(SWAPPED), student="n#ñ 7", name="José Núñez"))
    (tmp_path / FEEDBACK_FOLDER).mkdir()
    feedback = tmp_path / FEEDBACK_FOLDER / page_name(results[-1].student)
    feedback.write_bytes(PAGES.feedback(results[-1]).encode())
    scores = sorted(float(result.score) for result in results if result.score is not None)
    page = visit(class_page(PAGES, results))

    for expected in (scores, scores[::-1]):
        page.click("th.number button")
        *shown, blank = column(page, 3)
        assert ([float(score) for score in shown], blank) == (expected, "")
    page.click("th:first-child button")
    assert column(page, 1)[2:5] == ["s0", "s1", "s2"]

    page.click("a.all")
    assert page.inner_text("#count") == "501 of 2,000"
    assert not page.locator("tbody tr").last.is_visible()
    page.click(".more")
    assert page.locator("tbody tr").last.is_visible()

    page.fill("#search", "nunez JOSE")
    assert column(page, 2) == ["José Núñez"]
    page.click("tbody a")
    assert "Feedback for José Núñez" in page.inner_text("header")
    page.go_back()
    page.wait_for_selector("#count:text-matches('^1 of')")
