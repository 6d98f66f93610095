import pytest

from fairness.grading import CLASS, MERGED, edited
from support import script
from tilegrade.assignment.folder import load_assignment
from tilegrade.reports.similar_page import SIMILAR_PAGE, similar_page, update_similar_page
from tilegrade.similarity import Comparison

SOURCES = {
    "a1": script(edited(CLASS)),
    "b2": script(edited(CLASS)),
    "c3": script(edited(MERGED)),
    "d4": script(edited(MERGED) + "print(1)\n"),
}
NAMES = {"a1": "Ada <i>King", "b2": "Bo Li", "c3": "Cy Young", "d4": ""}


@pytest.fixture(scope="module")
def html():
    comparison = Comparison(SOURCES, script(""))
    return similar_page(load_assignment(), comparison.pairs()[:2], comparison, NAMES, left_out=0)


def test_the_page_names_both_students_and_prints_only_open_pairs(html, browser):
    page = browser.new_page()
    page.set_content(html.decode())

    first, second = page.locator("summary").all_inner_texts()
    page.emulate_media(media="print")

    assert first.endswith("Ada <i>King (a1) and Bo Li (b2) Identical files")
    assert second.endswith("Cy Young (c3) and d4")
    assert [pair.is_visible() for pair in page.locator(".pair").all()] == [True, False]
    page.close()


def test_the_page_is_stale_only_while_the_graded_files_differ(html, tmp_path):
    path = tmp_path / SIMILAR_PAGE
    path.write_bytes(html)

    for _ in range(2):
        update_similar_page(tmp_path, lambda: SOURCES | {"b2": script("pass\n")})
        assert path.read_text().count("This page is stale") == 1
    update_similar_page(tmp_path, lambda: SOURCES)

    assert path.read_bytes() == html


def test_a_class_that_was_never_compared_gets_a_page_that_says_how(tmp_path):
    for _ in range(2):
        update_similar_page(tmp_path, lambda: pytest.fail("no files are needed"))

    assert "has not been compared" in (tmp_path / SIMILAR_PAGE).read_text()
