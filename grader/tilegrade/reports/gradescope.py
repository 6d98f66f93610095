"""Writes Gradescope's results.json. Until grades are published, it shows only the public cases."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any

from tilegrade.model.result import CheckResult, Result, Status
from tilegrade.model.settings import Assignment
from tilegrade.model.text import printable
from tilegrade.reports.summary import amount, outcome_word
from tilegrade.reports.terminal import check_text, result_text, staff_text

SECRET_PLAN_FILE = "secret-plan.json"  # In the bundle. Its cases give the score.

_SECRET = "after_published"
_PROVISIONAL = (
    "This result is provisional. The grader could not confirm every result by itself, so the "
    "course staff must look at it."
)
_HOW_TO_SETTLE = (
    "The score leaves out each unconfirmed check below. Read the code, and for each pass that you "
    "keep, add its points to the student's score, less any late penalty."
)
_BEST_COUNTS = "Of all your submissions, the one with the highest score counts."
_TWO_SETS = (
    "What follows is for the public cases, the ones that check.py uses. Your grade comes from the "
    "same checks on further cases, and appears here once grades are published."
)
_HIDDEN_TESTS = (
    "What follows is for the tests that check.py runs. Your grade also counts hidden tests, and "
    "appears here once grades are published."
)


def graded_json(
    assignment: Assignment,
    public: Result,
    graded: Result,
    earlier_score: Decimal | None,
    first_submitted: Mapping[str, datetime],
) -> bytes:
    """`earlier_score` is that of an earlier submission, if it counts in place of this one."""
    assert graded.score is not None
    lateness = _lateness(graded)
    feedback = result_text(public.for_student(), assignment, is_practice=False)
    tests = [
        _test("Public cases", feedback, "visible", passed=public.passed),
        *map(_graded_check, graded.for_student().checks),
    ]
    is_provisional = graded.status is Status.UNCONFIRMED
    if is_provisional:
        tests += _provisional_lines(graded)
    # Lines of their own, so that the lines add up to the score.
    if graded.late_penalty:
        tests.append(_points_line("Late penalty", lateness, -graded.late_penalty))
    if earlier_score is not None:
        tests.append(_earlier_line(earlier_score, graded.score))
    provisional = _PROVISIONAL if is_provisional else ""
    best = _BEST_COUNTS if assignment.settings.attempt == "best" else ""
    remark = _HIDDEN_TESTS if assignment.has_hidden_tests else _TWO_SETS
    return _document(
        "\n\n".join(filter(None, [provisional, lateness, best, remark])),
        tests,
        score=float(earlier_score or graded.score),
        extra_data={
            "status": graded.status.value,
            "guarded": graded.guarded,
            "first_submitted": first_submitted,
        },
    )


def nothing_to_grade_json(
    status: Status,
    reason: str,
    file: str,
    earlier_score: Decimal | None,
    first_submitted: Mapping[str, datetime],
) -> bytes:
    """Gradescope needs a number here, and the student can put it right at once."""
    message = printable(f"Nothing was graded. {reason}\n\nUpload {file}, and nothing else.")
    tests = [_test(f"Handing in {file}", message, "visible", passed=False)]
    if earlier_score is not None:
        tests.append(_earlier_line(earlier_score, Decimal(0)))
        message += " Until then, your earlier submission counts."
    extra_data = {"status": status.value, "first_submitted": first_submitted}
    return _document(message, tests, score=float(earlier_score or 0), extra_data=extra_data)


def _document(output: str, tests: Sequence[dict[str, Any]], **fields: Any) -> bytes:
    document = {
        **fields,
        "output": output,
        "output_format": "text",  # The default would render a student's HTML.
        "test_output_format": "text",
        "test_name_format": "text",
        "visibility": "visible",
        "stdout_visibility": "hidden",
        "tests": tests,
    }
    return json.dumps(document, indent=2, default=datetime.isoformat).encode() + b"\n"


def _test(name: str, output: str, visibility: str, *, passed: bool) -> dict[str, Any]:
    status = "passed" if passed else "failed"
    return {"name": name, "status": status, "output": output, "visibility": visibility}


def _provisional_lines(graded: Result) -> list[dict[str, Any]]:
    """The number of points comes from the secret run, so it is not shown before the grades are."""
    waiting = f"Points that wait for the course staff: {amount(graded.held_points)}."
    return [
        _test("Provisional score", f"{waiting} They are not counted yet.", _SECRET, passed=False),
        _test("For staff", f"{_HOW_TO_SETTLE}\n\n{staff_text(graded)}", "hidden", passed=False),
    ]


def _graded_check(check: CheckResult) -> dict[str, Any]:
    lost_points = (check.is_failure or check.is_held) and check.max_points > 0
    output = check_text(check) if check.is_failure else f"{outcome_word(check)}."
    output = f"{output} {check.caveat}".rstrip()
    name = check.title + (" (extra credit)" if check.extra else "")
    return {
        **_test(name, output, _SECRET, passed=not lost_points),
        "score": float(check.points),
        "max_score": 0 if check.extra else float(check.max_points),
        "tags": [check.part, check.id],
    }


def _earlier_line(earlier_score: Decimal, score: Decimal) -> dict[str, Any]:
    why = f"An earlier submission counts, with its score of {amount(earlier_score)}."
    return _points_line("Earlier submission", why, earlier_score - score)


def _points_line(name: str, output: str, points: Decimal) -> dict[str, Any]:
    test = _test(name, output, _SECRET, passed=points > 0)
    return {**test, "score": float(points), "max_score": 0}


def _lateness(graded: Result) -> str:
    """Says nothing that depends on the points, which come from the secret cases."""
    if graded.status is Status.TOO_LATE:
        return (
            f"Too late, so it scores 0. {graded.reason} If you handed in earlier, that "
            "submission's score still counts."
        )
    loses = f"Late, so it loses {amount(graded.late_percent)}% of what it earns."
    return f"{loses} {graded.lateness}" if graded.lateness else ""
