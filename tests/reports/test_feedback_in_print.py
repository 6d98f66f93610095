import pytest

from report_samples import ASSIGNMENT, checked
from support import SUBMISSIONS
from tilegrade.reports.pages import Pages


@pytest.fixture
def page(browser, tmp_path):
    result = checked((SUBMISSIONS / "wrong" / "endless-recursion.py").read_text())
    (tmp_path / "page.html").write_bytes(Pages(ASSIGNMENT).feedback(result).encode())
    page = browser.new_page()
    page.goto((tmp_path / "page.html").as_uri())
    yield page
    page.close()


def test_a_linked_line_is_set_apart_from_the_other_marked_lines(page):
    page.locator(".frames a").first.click()

    outline = "all => [...new Set(all.map(line => getComputedStyle(line).outlineStyle))]"
    assert page.locator(".code li:target").evaluate_all(outline) == ["solid"]
    assert page.locator(".code li[id]:not(:target)").evaluate_all(outline) == ["none"]


def test_an_opened_section_is_printed_whole(page):
    opened, closed = page.locator("details.why:has(.frames)").all()[:2]
    opened.locator("summary").click()

    page.emulate_media(media="print")

    assert opened.locator(".frames").is_visible()
    assert not closed.locator(".frames").is_visible()
