"""What the terminal and the pages both say about a result."""

from pytest_courses import check, write_course
from report_samples import ASSIGNMENT, result_with
from tilegrade.model.evidence import Finding, Note
from tilegrade.reports.pages import Pages
from tilegrade.reports.terminal import result_text

THIRDS = """
import pytest
from answer import double

@pytest.mark.parametrize("n", [0, 2, 3])
def test_double(n):
    assert double(n) == 2 * n
"""


def test_a_parts_total_agrees_with_the_score_when_its_tests_are_worth_thirds(tmp_path, sandbox):
    assignment = write_course(tmp_path, THIRDS)

    text = result_text(check(assignment, "def double(n): return n * n", sandbox), assignment)

    assert "66.67/100\n" in text
    assert "66.67 of 100 points" in text


def test_a_private_note_is_in_nothing_that_a_student_reads():
    notes = Note("a", "For staff alone.", is_private=True), Note("b", "For everyone.")
    result, pages = result_with(Finding("Wrong."), notes=notes), Pages(ASSIGNMENT)

    for text in (
        result_text(result, ASSIGNMENT),
        pages.feedback(result),
        pages.inline(result, None, None),
    ):
        assert "For everyone." in text
        assert "For staff alone." not in text
