"""Turns a TA's adjustments into entries for the log, and applies them to a result."""

import os
from decimal import Decimal

from msgspec.structs import replace

from tilegrade.gradebook.records import STUDENT_FIELDS, AdjustmentEntry, Student
from tilegrade.model.errors import InputError
from tilegrade.model.result import Result, Status
from tilegrade.model.settings import Assignment, Dates
from tilegrade.model.submission import Adjustment
from tilegrade.scoring.attempts import (
    Contents,
    contenders,
    named_file,
    still_open,
    versions_of,
)
from tilegrade.scoring.lateness import Timing, points_after_penalty
from tilegrade.scoring.rubric import rounded

_ZERO = Decimal(0)


def most_in_all(assignment: Assignment) -> Decimal:
    """With the extra credit."""
    automatic = sum((part.points for part in assignment.parts), _ZERO)
    return sum(assignment.hand_items.values(), automatic)


def check_possible(row: Adjustment, assignment: Assignment, source: str) -> None:
    """Raises InputError for more points than there are, such as 850 typed for 85."""
    limits, in_all = assignment.hand_items, most_in_all(assignment)
    for field, given in (("score", row.score), ("points", row.points), *row.marks.items()):
        most = limits.get(field, in_all)
        if given is not None and given > most:
            raise InputError(
                f"{source}: the `{field}` column gives {row.student} {given}, but all that can be "
                f"earned is {rounded(most)}. Correct that row. Nothing was changed."
            )


def is_stored(student: Student, field: str, value: str | None) -> bool:
    """Whether giving this value would say nothing new, whichever attempt it was given for."""
    stored = [entry.value for entry in student.adjustments if entry.field == field]
    return not stored if value is None else value in stored


def is_superseded(student: Student, field: str, value: str | None) -> bool:
    """Whether a table gave this value before, and a TA has since changed it in `review`."""
    log = [entry for entry in student.log if entry.field == field]
    from_tables = [entry.value for entry in log if not entry.is_from_review]
    return from_tables[-1:] == [value] and log[-1].is_from_review


def entries_for(
    student: Student, field: str, value: str | None, source: str, dates: Dates, shown: int = 0
) -> list[AdjustmentEntry]:
    """The entries that set a field for the attempt that it must be about, or clear it for all.

    `shown` is the attempt that the TA had before them, where that is known. Marks are about it.
    """
    stored = {entry.attempt: entry.value for entry in student.adjustments if entry.field == field}
    if value is None:
        attempts = list(stored)
    elif field in STUDENT_FIELDS:
        attempts = [None]
    elif shown and field not in ("submitted", "file"):
        attempts = [shown]
    else:
        attempts = [_attempt_meant(student, field, value, source, dates)]
    return [
        AdjustmentEntry(
            student=student.identity.id,
            attempt=attempt,
            field=field,
            value=value,
            previous=stored.get(attempt),
            attempts_seen=len(student.attempts),
            source=source,
        )
        for attempt in attempts
        if stored.get(attempt) != value
    ]


def _attempt_meant(student: Student, field: str, value: str, source: str, dates: Dates) -> int:
    versions = versions_of(student, dates)
    counted = contenders(versions)[-1]
    if field == "submitted":
        untimed = [
            number
            for version in contenders(versions)
            for number, time in version.times.items()
            if version.lateness.timing is time.timing is Timing.UNKNOWN
        ]
        latest = max(reversed(still_open(versions)), key=lambda it: it.contents)
        return max(untimed or latest.times)
    if field != "file":
        return counted.number
    if os.path.isabs(value) and os.path.isfile(value):
        is_broken = versions[-1].contents is Contents.UNREADABLE and versions[-1].is_accepted
        return versions[-1].number if is_broken else counted.number
    holders = [
        version
        for version in versions
        if any(named_file(student.attempts[it - 1], value) for it in version.times if it)
    ]
    if not holders:
        raise InputError(
            f"{source}: {student.identity.id} has no one file called {value}, and there is no such "
            "file beside the adjustments. Give a name that index.html lists, or a path."
        )
    return max(reversed(holders), key=lambda it: it.is_accepted).number


def apply_adjustment(result: Result, adjustment: Adjustment, assignment: Assignment) -> Result:
    result = replace(result, comment=adjustment.comment or "")
    if adjustment.excused or adjustment.score is not None:
        result = replace(result, reason="", late_penalty=_ZERO, late_percent=_ZERO, lateness="")
    if adjustment.excused:
        return replace(result, status=Status.EXCUSED, score=None)
    if adjustment.score is not None:
        score = rounded(adjustment.score)
        return replace(result, status=Status.GRADED, overridden=True, score=score)
    points = sum((remark.points for remark in result.remarks), adjustment.points or _ZERO)
    if points and result.status is Status.GRADED:
        score = rounded(max(points_after_penalty(result, assignment) + points, _ZERO))
        return replace(result, adjustment=rounded(points), score=score)
    return result
