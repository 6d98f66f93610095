"""Writes the summary that `grade` prints for the TA."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median

from tilegrade.model.result import Result, Status
from tilegrade.model.settings import Assignment
from tilegrade.model.text import counted, shorten
from tilegrade.reports.summary import NEED_A_PERSON, amount
from tilegrade.scoring.changes import ScoreChange, label
from tilegrade.scoring.lateness import clock, late_rule

MAX_LISTED = 15


def assignment_lines(assignment: Assignment, place: str) -> Iterator[str]:
    dates = assignment.settings.dates
    yield f"Assignment: {assignment.settings.title} ({place})"
    yield f"Deadline: {dates.due:%A} {clock(dates.due, dates)} ({dates.zone})"
    yield late_rule(dates)


def class_lines(results: Sequence[Result]) -> Iterator[str]:
    counts = Counter(result.status for result in results)
    statuses = ", ".join(f"{counts[it]:,} {it.value}" for it in Status if counts[it])
    yield f"{counted(len(results), 'student')}: {statuses}."
    if counts[Status.UNMARKED]:
        yield "Unmarked work has no score yet. Mark it with `tilegrade review`."
    graded = [result for result in results if result.status is Status.GRADED]
    if scores := [result.score for result in graded if result.score is not None]:
        top = graded[0].max_score
        late = sum(result.late_penalty > 0 for result in graded)
        yield (
            f"Median {amount(median(scores))} of {top}, from {min(scores)} to {max(scores)}. "
            f"Full marks: {sum(score >= top for score in scores):,}. Late penalties: {late:,}."
        )


def change_lines(changes: Sequence[ScoreChange]) -> Iterator[str]:
    yield f"{counted(len(changes), 'result')} moved{':' if changes else '.'}"
    for change in changes:
        yield f"  {change.student}: {change.before} -> {change.after}: {change.why}"


def attention_lines(results: Sequence[Result]) -> Iterator[str]:
    listed = [result for status in NEED_A_PERSON for result in results if result.status is status]
    if listed:
        yield "For your attention:"
    for before, result in zip([None, *listed], listed[:MAX_LISTED], strict=False):
        is_repeat = before and before.reason == result.reason and len(result.reason) > 100
        reason = "As above." if is_repeat else shorten(result.reason, 500)
        yield f"  {label(result)}: {result.status.value}. {reason}"
    if len(listed) > MAX_LISTED:
        yield f"  The class page lists {len(listed) - MAX_LISTED:,} more."
    noted: dict[str, list[str]] = {}
    for result in results:
        for kind in {note.kind for note in result.notes if note.for_staff}:
            noted.setdefault(kind, []).append(result.student)
    if noted:
        yield "Notes for staff, on the class page:"
    for kind, students in sorted(noted.items()):
        who = ", ".join(students) if len(students) <= 5 else counted(len(students), "student")
        yield f"  {kind}: {who}"
