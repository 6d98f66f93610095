"""Adds a TA's marks to a result: the parts marked by hand, overridden checks and remarks."""

from decimal import Decimal

from msgspec.structs import replace

from tilegrade.model.result import REMARK, CheckResult, Mark, Result, Status
from tilegrade.model.settings import Assignment
from tilegrade.model.submission import Adjustment
from tilegrade.scoring.rubric import exact_points, rounded

_ZERO = Decimal(0)


def apply_marks(result: Result, adjustment: Adjustment, assignment: Assignment) -> Result:
    """`result` is as the rubric gave it. Marks come before the late penalty, which they share."""
    marks = tuple(
        Mark(name, item, _given(adjustment, name, item, points), rounded(points), part.is_extra)
        for name, part in assignment.hand_parts.items()
        for item, points in part.points.items()
        if points
    )
    result = replace(
        result,
        max_score=rounded(assignment.full_score),
        marks=marks,
        checks=tuple(_overridden(check, adjustment) for check in result.checks),
        remarks=tuple(it for it in adjustment.remarks.values() if not it.check),
    )
    if result.raw_score is None:
        return result
    score = rounded(earned(result, assignment))
    return replace(result, raw_score=score, score=score)


def earned(result: Result, assignment: Assignment) -> Decimal:
    """The automatic points and the marks so far, before any rounding."""
    by_hand = sum((mark.points or _ZERO for mark in result.marks), _ZERO)
    return exact_points(assignment, result.checks) + by_hand


def withhold_until_marked(result: Result) -> Result:
    """A score that lacks a mark would be uploaded as if that mark were 0."""
    lacking = [mark.column for mark in result.marks if mark.points is None]
    if result.status is not Status.GRADED or not lacking:
        return result
    reason = f"There is no mark yet for {', '.join(lacking)}."
    return replace(result, status=Status.UNMARKED, reason=reason, score=None, late_penalty=_ZERO)


def _given(adjustment: Adjustment, part: str, item: str, most: Decimal) -> Decimal | None:
    """A mark above the maximum was given before the settings changed, and must be given again."""
    points = adjustment.marks.get(f"{part}.{item}")
    return None if points is None or points > rounded(most) else rounded(points)


def _overridden(check: CheckResult, adjustment: Adjustment) -> CheckResult:
    if (points := adjustment.marks.get(check.column)) is None:
        return check
    reason = adjustment.remarks.get(REMARK + check.column)
    points = min(rounded(points), check.max_points)
    return replace(check, points=points, override=reason.text if reason else "")
