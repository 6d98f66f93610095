"""Adds a download's attempts to those that a student already has. None is ever dropped."""

from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from tilegrade.gradebook.records import StoredAttempt, Student
from tilegrade.intake.names import base_name, may_hold_code


def with_download(
    student: Student,
    download: str,
    found: Sequence[StoredAttempt],
    *,
    is_plain: bool,
    has_resubmitted: bool,
) -> Student:
    """Where no times are known, the attempt that was found last is the latest.

    So an old download that is graded again, even from another place, must add nothing. But if
    the download at one path changes back to what it held before, the student has gone back too.
    So they have if this run's roster shows that they have resubmitted.
    """
    attempts, held = list(student.attempts), []
    held_before = student.downloads.get(download, () if has_resubmitted else None)
    for new in found:
        same = [number for number, old in enumerate(attempts, 1) if _is_same(old, new)]
        if held_before is not None and not new.stated_time:
            same = [number for number in same if number in (*held_before, len(attempts))]
        if same:
            attempts[same[-1] - 1] = _read_again(attempts[same[-1] - 1], new)
            held.append(same[-1])
        elif not (is_plain and _is_untimed_copy(new, attempts)):
            attempts.append(new)
            held.append(len(attempts))
    downloads = {**student.downloads, download: tuple(held)}
    return replace(student, attempts=tuple(attempts), downloads=downloads)


def lacks_latest_work(student: Student, download: str) -> bool:
    """Whether the download holds only earlier work, with no time to show that it is earlier."""
    held = [student.attempts[number - 1] for number in student.downloads.get(download, ())]
    readable = [attempt for attempt in student.attempts if attempt.is_readable]
    untimed = [it for it in held if it.is_readable and not it.stated_time]
    return bool(untimed) and all(it.content != readable[-1].content for it in held)


def with_roster_time(student: Student, time: datetime) -> Student:
    """A roster gives the time of the last attempt alone, unless it is older than that attempt."""
    if not student.attempts:
        return student
    *earlier, last = student.attempts
    if any(it.is_readable and it.roster_time and it.roster_time >= time for it in earlier):
        return student
    last = replace(last, roster_time=min(time, last.roster_time or time))
    return replace(student, attempts=(*earlier, last))


def _is_same(old: StoredAttempt, new: StoredAttempt) -> bool:
    """Whether `new` is the attempt `old`, read again, and not one handed in after it."""
    if old.marked_late != new.marked_late or old.stated_time not in (None, new.stated_time):
        return False
    if None not in (old.attachments, new.attachments) and old.written != new.written:
        return False
    if old.code == new.code:
        # Canvas numbers each upload in its file's name.
        return bool(new.stated_time or not old.file or _upload(old) == _upload(new))
    # Another release, or other settings, may choose another of the same files.
    before, now = ({(file.name, file.text) for file in it.files} for it in (old, new))
    is_unchanged = before <= now and not any(may_hold_code(name) for name, _ in now - before)
    return is_unchanged and old.stated_time == new.stated_time


def _upload(attempt: StoredAttempt) -> str:
    return base_name(attempt.file.path) if attempt.file else ""


def _read_again(old: StoredAttempt, new: StoredAttempt) -> StoredAttempt:
    if old.is_mtime and new.is_mtime and old.submitted and new.submitted:
        new = replace(new, submitted=min(old.submitted, new.submitted))  # Copying changes it.
    return replace(new, roster_time=old.roster_time, first_graded=old.first_graded)


def _is_untimed_copy(new: StoredAttempt, attempts: Sequence[StoredAttempt]) -> bool:
    """A plain folder has no late marks, so a copy in one does not show that work was on time."""
    return not new.submitted and any(
        old.content == new.content and (old.submitted or old.marked_late or old.roster_time)
        for old in attempts
    )
