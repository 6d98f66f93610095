"""Says what a regrade changed, and why."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import groupby

from msgspec import Struct
from msgspec.json import decode

from tilegrade.gradebook.records import AdjustmentEntry
from tilegrade.model.evidence import Outcome
from tilegrade.model.result import REMARK, Remark, Result, Status
from tilegrade.model.settings import Dates
from tilegrade.model.submission import Identity
from tilegrade.model.text import brief, listed
from tilegrade.scoring.lateness import clock

_NAMED_CHECKS = 3


class ScoreChange(Struct, frozen=True):
    student: str
    before: str  # A score, or else a status.
    after: str
    why: str


def score_change(
    old: Result, new: Result, dates: Dates, *, is_new_file: bool
) -> ScoreChange | None:
    if (old.status, old.score) == (new.status, new.score):
        return None
    causes = [*_work_causes(old, new, is_new_file), *_rule_causes(old, new, dates)]
    why = "; ".join(causes) or new.reason or f"it is no longer {old.status.value}"
    return ScoreChange(label(new), _grade(old), _grade(new), why)


def label(result: Result) -> str:
    """An LMS's ids are numbers, which tell a TA nothing."""
    return Identity(result.student, result.name).label


def adjustment_lines(entries: Iterable[AdjustmentEntry], dates: Dates) -> Iterator[str]:
    """A line for each student, such as "ada: points 2 (was 1)". `entries` are sorted by student."""
    for student, own in groupby(entries, key=lambda entry: entry.student):
        yield f"{student}: {'; '.join(described(entry, dates) for entry in own)}"


def described(entry: AdjustmentEntry, dates: Dates) -> str:
    field = entry.field

    def shown(value: str) -> str:
        if field.startswith(REMARK):
            remark = decode(value, type=Remark)
            points = f", {remark.points:+} points" if remark.points else ""
            return (
                f"{brief(remark.text, 100)}{f' on {remark.place}' if remark.place else ''}{points}"
            )
        if field in ("due", "submitted"):
            return clock(datetime.fromisoformat(value), dates)
        if field == "excused":
            return "yes" if value == "true" else "no"
        return brief(value, 300) if field in ("file", "comment") else value

    now = "cleared" if entry.value is None else shown(entry.value)
    was = "" if entry.previous is None else f" (was {shown(entry.previous)})"
    return f"{'remark' if field.startswith(REMARK) else field} {now}{was}"


def _grade(result: Result) -> str:
    status = result.status.value
    if result.score is None:
        return status
    return str(result.score) if result.status is Status.GRADED else f"{result.score} ({status})"


def _work_causes(old: Result, new: Result, is_new_file: bool) -> Iterator[str]:
    if 0 < new.attempt < old.attempt:
        yield "an earlier attempt now counts"
    elif not is_new_file and old.attempt not in (0, new.attempt):
        yield "another attempt now counts"
    elif is_new_file and new.checks:
        yield "a different file was graded" if old.checks else "there is now a file to grade"
    if not old.checks or not new.checks:
        return
    before = {(check.part, check.id): check for check in old.checks}
    after = {(check.part, check.id): check for check in new.checks}
    pairs = [(before[key], check) for key, check in after.items() if key in before]
    flipped = [
        now
        for was, now in pairs
        if (was.outcome is Outcome.PASSED) != (now.outcome is Outcome.PASSED)
    ]
    groups = {
        "now passes": [check.id for check in flipped if check.outcome is Outcome.PASSED],
        "no longer passes": [check.id for check in flipped if check.outcome is not Outcome.PASSED],
        "the points changed for": [
            now.id for was, now in pairs if now.points and was.max_points != now.max_points
        ],
        "an override changed": [
            now.id
            for was, now in pairs
            if was.points != now.points and (was.override, now.override) != (None, None)
        ],
        "marked": [it.column for it in new.marks if it.points is not None and it not in old.marks],
        "the rubric gained": [
            it.id for key, it in after.items() if it.points and key not in before
        ],
        "the rubric lost": [it.id for key, it in before.items() if it.points and key not in after],
    }
    for words, checks in groups.items():
        if checks:
            yield f"{words} {listed(checks, _NAMED_CHECKS)}"


def _rule_causes(old: Result, new: Result, dates: Dates) -> Iterator[str]:
    if new.status is Status.EXCUSED:
        yield "excused by an adjustment"
        return
    if new.overridden:
        yield "the score was set by an adjustment"
        return
    if old.overridden or old.status is Status.EXCUSED:
        is_new_work = old.overridden and old.attempt != new.attempt
        yield "`score` was for an earlier attempt" if is_new_work else "an adjustment was cleared"
    if new.status is Status.NEEDS_TIME:
        yield "its time is not known"
        return
    if old.late_penalty != new.late_penalty:
        yield f"late penalty {new.late_penalty} (was {old.late_penalty})"
    if old.late_penalty != new.late_penalty or old.status is not new.status:
        for words, was, now in (
            ("due", old.due, new.due),
            ("handed in", old.submitted, new.submitted),
        ):
            if (was and was.timestamp()) != (now and now.timestamp()):
                yield f"{words} {clock(now, dates) if now else 'at no known time'}"
    if old.adjustment != new.adjustment:
        yield f"points adjustment {new.adjustment} (was {old.adjustment})"
