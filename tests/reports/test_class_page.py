"""The class page, opened from a file."""

from decimal import Decimal

import pytest
from msgspec.structs import replace

from report_samples import ASSIGNMENT, result_with
from tilegrade.model.evidence import Finding, Note, Repair
from tilegrade.model.result import Status
from tilegrade.model.source import Edit, Place
from tilegrade.reports.class_page import class_page
from tilegrade.reports.pages import Pages

PAGES = Pages(ASSIGNMENT)
NAMES = ["Maeve O'Neil", "Søren Kjær", "Łukasz Wójcik", "Dev Díaz", "Anne-Marie Strauß"]


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    results = [
        result_with(student=f"s{number}", name=name, score=Decimal(number * 37 % 101))
        for number, name in enumerate([*NAMES, *["Someone Else"] * 300])
    ]
    (folder / "feedback").mkdir()
    for result in results:
        (folder / "feedback" / f"{result.student}.html").write_text("Feedback")
    (folder / "index.html").write_bytes(class_page(PAGES, results).encode())
    return (folder / "index.html").as_uri()


@pytest.fixture
def page(browser, address):
    page = browser.new_page()
    page.goto(address)
    yield page
    page.close()


def test_search_finds_a_name_however_it_is_typed(page):
    typed = {"o’neil": 0, "oneil": 0, "soren kjaer": 1, "lukasz": 2, "Díaz, Dev": 3, "strauss": 4}

    for words, number in typed.items():
        page.fill("#search", words)
        assert page.locator("tbody td:nth-child(2)").all_inner_texts() == [NAMES[number]]


def test_back_keeps_the_sort_and_the_place(page):
    page.dblclick("th.number button")
    page.click(".more")
    link = page.locator("tbody a").nth(200)
    link.scroll_into_view_if_needed()
    before = link.inner_text(), link.bounding_box()

    link.click()
    page.wait_for_url("**/feedback/*")
    page.go_back()

    assert page.get_attribute("th.number", "aria-sort") == "descending"
    assert (link.inner_text(), link.bounding_box()) == before
    assert page.evaluate("document.activeElement.textContent") == before[0]


def test_the_sticky_header_never_hides_the_focus(page):
    page.locator("tbody a").nth(60).focus()
    gap = "document.activeElement.getBoundingClientRect().top - document.querySelector('th').getBoundingClientRect().bottom"

    for _ in range(40):
        page.keyboard.press("Shift+Tab")
        assert page.evaluate(gap) >= 0


def test_each_concern_has_a_next_step_and_adjusted_scores_say_so():
    results = [result_with(student=it.value, status=it, score=None) for it in Status]
    results.append(result_with(notes=(Note("unheard-of", "Odd.", for_staff=True),)))
    results.append(result_with(student="bo", adjustment=Decimal(-2)))
    results.append(result_with(student="cy", overridden=True, raw_score=Decimal(80)))

    html = class_page(PAGES, results)

    attention = html.partition('id="attention"')[2].partition("</section>")[0]
    assert attention.count("Next step.") == attention.count("<details") == 8
    assert "adjusted −2" in html
    assert "score set from 80" in html


def test_students_are_grouped_by_edit_only_if_they_also_fail_alike():
    def needing(student, diagnosis, lines=1):
        changes = tuple(Edit(Place(n + 1), ("  x < y",), ("  x <= y",)) for n in range(lines))
        result = result_with(Finding("Wrong.", diagnosis=diagnosis), student=student)
        return replace(result, repairs=(Repair("tiling", changes, "Change `<` to `<=`"),))

    html = class_page(PAGES, [needing("a", "gap"), needing("b", "gap", 2), needing("c", "overlap")])

    shared, _, one_line = html.partition('id="edits"')[2].partition('id="one-line"')
    assert shared.count("<article") == shared.count("2 students") == 1
    assert "<ins>x &lt;= y</ins>" in shared
    assert [f"/{it}.html" in one_line.partition("</details>")[0] for it in "abc"] == [1, 0, 1]
