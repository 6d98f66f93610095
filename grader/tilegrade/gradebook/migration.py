"""Rewrites a format 1 gradebook's students for format 2. No row is changed or removed."""

from collections.abc import Iterator
from datetime import datetime

import msgspec
from msgspec.structs import replace

from tilegrade.gradebook.encoding import adjustment_cells, text_digest
from tilegrade.gradebook.records import (
    STUDENT_FIELDS,
    AdjustmentEntry,
    StoredAttempt,
    StoredFile,
    Student,
)
from tilegrade.gradebook.store import Gradebook
from tilegrade.model.submission import Adjustment, Identity


class _OldStudent(msgspec.Struct):
    """Format 1 kept one set of adjustments for each student, whatever attempt they were about."""

    identity: Identity
    attempts: tuple[StoredAttempt, ...] = ()
    adjustment: Adjustment | None = None
    repaired: StoredFile | None = None


def migrate_students(book: Gradebook) -> None:
    """Each adjustment goes to the attempt that counted, so that the student keeps their score."""
    for body in book.student_bodies():
        old = msgspec.json.decode(body, type=_OldStudent)
        adjustment = old.adjustment or Adjustment(old.identity.id)
        attempts = [_with_digests(attempt, book) for attempt in old.attempts]
        result, source = book.last_result(old.identity.id) or (None, None)
        submitted = result.submitted if result else None
        counted = _counted(attempts, source, submitted)
        if counted and not attempts[counted - 1].submitted and not adjustment.submitted:
            attempts[counted - 1] = replace(attempts[counted - 1], roster_time=submitted)
        copies = {adjustment.file: old.repaired} if adjustment.file and old.repaired else {}
        book.add_student(Student(old.identity, tuple(attempts), copies=copies))
        for entry in _entries(adjustment, counted, len(attempts)):
            book.add_adjustment(entry)


def _with_digests(attempt: StoredAttempt, book: Gradebook) -> StoredAttempt:
    def digested(file: StoredFile) -> StoredFile:
        return replace(file, text=text_digest(book.source(file.source))) if file.source else file

    others = tuple(map(digested, attempt.others))
    return replace(attempt, file=attempt.file and digested(attempt.file), others=others)


def _counted(attempts: list[StoredAttempt], source: str | None, submitted: datetime | None) -> int:
    """The number of the attempt that fits a stored result best."""

    def fit(number: int) -> tuple[bool, bool, bool, int]:
        attempt = attempts[number - 1]
        holds_source = any(file.source == source for file in attempt.files)
        has_time = (attempt.submitted or attempt.roster_time) == submitted
        return holds_source, bool(attempt.files), has_time, number

    return max(range(1, len(attempts) + 1), key=fit, default=0)


def _entries(adjustment: Adjustment, counted: int, attempts: int) -> Iterator[AdjustmentEntry]:
    for field, value in adjustment_cells(adjustment).items():
        yield AdjustmentEntry(
            student=adjustment.student,
            attempt=None if field in STUDENT_FIELDS else counted,
            field=field,
            value=value,
            attempts_seen=attempts,
            source="an earlier tilegrade",
        )
