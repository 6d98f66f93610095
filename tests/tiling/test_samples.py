"""The sample submissions, on the built-in assignment."""

import pytest

from support import ROOT, SUBMISSIONS, plain_with, script
from tilegrade.cases.drawing import draw_plan, public_plan
from tilegrade.intake.source import read_source
from tilegrade.model.evidence import Outcome
from tilegrade.workflows.check import check_source

WRONG = {
    "aliased-rows": 0,
    "endless-recursion": 0,
    "ignores-removed-square": 50,
    "missing-function": 0,
    "no-return": 0,
    "one-based": 80,
    "python-2": 0,
    "removed-id-reused": 80,
    "reused-id": 70,
    "state-between-calls": 95,
    "swapped-row-column": 80,
    "syntax-error": 0,
    "unfilled-squares": 25,
    "wrong-signature": 0,
    "wrong-size": 40,
    "wrong-type": 95,
}


@pytest.fixture(scope="module")
def check(built_in, sandbox):
    plan = public_plan(built_in)
    return lambda path: check_source(read_source(path), built_in, plan, sandbox)


@pytest.mark.parametrize("path", sorted(SUBMISSIONS.glob("right/*.py")), ids=lambda path: path.stem)
def test_right_solution_earns_full_marks(path, check):
    result = check(path)
    assert (result.score, result.max_score, result.first_failure) == (100, 100, None)


@pytest.mark.parametrize(
    ("name", "kind", "line"),
    [
        ("demo_and_exit", "top-level-exit", 28),
        ("menu_loop", "top-level-input", 28),
        ("plots_inside", "plots", 9),
        ("prompt_before_definition", "top-level-input", 1),
    ],
)
def test_habit_costs_nothing_and_its_line_is_named(name, kind, line, quick_check):
    result = quick_check(read_source(SUBMISSIONS / "right_with_note" / f"{name}.py"))
    assert result.score == 100
    assert (kind, line) in [(note.kind, note.place.line) for note in result.notes]


@pytest.mark.parametrize("name", WRONG)
def test_mistake_is_diagnosed_first(name, check):
    result = check(SUBMISSIONS / "wrong" / f"{name}.py")
    assert (result.first_failure.finding.diagnosis, result.score) == (name, WRONG[name])


@pytest.mark.parametrize(
    ("name", "outcome"),
    [
        ("exits", Outcome.CRASHED),
        ("fills_memory", Outcome.OUT_OF_MEMORY),
        ("hangs", Outcome.TIMED_OUT),
        ("sleeps", Outcome.TIMED_OUT),
    ],
)
def test_breaking_at_n4_keeps_what_was_earned(name, outcome, check):
    result = check(SUBMISSIONS / "breaks" / f"{name}_from_n4.py")
    failure = result.first_failure
    assert (result.score, failure.outcome, failure.call.args) == (70, outcome, (4, 0, 0))


def test_equality_with_everything_earns_nothing(check):
    assert check(SUBMISSIONS / "breaks" / "equal_to_everything.py").score == 0


def test_reference_earns_everything_and_the_starter_nothing(check):
    assert check(ROOT / "reference" / "PA2.py").score == 110
    starter = check(ROOT / "student_template" / "PA2.py")
    assert (starter.score, starter.first_failure.outcome) == (0, Outcome.NOT_ATTEMPTED)


@pytest.mark.parametrize(
    ("seed", "condition", "call"),
    [
        (1, "(n, removed_row, removed_column) == (4, 11, 6)", (4, 11, 6)),
        (2, "n >= 7 and (removed_row, removed_column) == (2**n - 1, 0)", (7, 127, 0)),
        (3, "n == 9 and removed_row == removed_column == 511", (9, 511, 511)),
    ],
)
def test_rare_mistake_is_caught_by_a_case_that_every_plan_has(
    seed, condition, call, built_in, sandbox
):
    source = script(plain_with(f"if {condition}: removed_row = 1"))
    result = check_source(source, built_in, draw_plan(built_in, seed), sandbox)
    assert (result.score, result.first_failure.call.args) == (90, call)
