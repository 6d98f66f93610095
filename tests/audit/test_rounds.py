"""What the wider search repeats of grading, and what it leaves out."""

from tilegrade.assignment.folder import BUILT_IN, load_assignment
from tilegrade.cases.drawing import public_plan
from tilegrade.workflows import audit


def large_boards(assignment, monkeypatch):
    monkeypatch.setattr(audit, "WIDENING", 0)  # Drawing the small cases is slow.
    plan = audit.wider_plan(audit.widened(assignment), assignment, public_plan(assignment))
    return set(plan.parts["tiling"]["n9"].cases)


def test_large_cases_are_repeated_only_if_grading_leaves_them_out(built_in, monkeypatch):
    graded = public_plan(built_in).parts["tiling"]["n9"].cases
    text = built_in.text.replace("large-boards = 10\n", "")
    without = load_assignment(BUILT_IN, text.replace("medium-boards = 10", "medium-boards = 20"))

    new, all_of_them = (large_boards(it, monkeypatch) for it in (built_in, without))

    assert new
    assert new.isdisjoint(graded)
    assert (9, 511, 511) in {case.args for case in all_of_them}
