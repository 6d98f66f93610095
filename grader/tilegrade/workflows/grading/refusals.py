"""Refuses a run whose work or dates plainly belong to another term or assignment."""

from collections.abc import Sequence
from zoneinfo import ZoneInfo

from tilegrade.assignment.folder import SETTINGS_FILE
from tilegrade.assignment.settings import OTHER_TERM
from tilegrade.gradebook.records import Run, StoredFile, Student
from tilegrade.gradebook.store import Gradebook
from tilegrade.intake.names import likeness
from tilegrade.intake.starter_detection import Effort, effort_in
from tilegrade.model.errors import InputError
from tilegrade.model.settings import Assignment
from tilegrade.model.text import counted, listed
from tilegrade.scoring.attempts import contenders, own_dates, versions_of
from tilegrade.scoring.lateness import clock

_TOO_MANY_FOR_CHANCE = 3


def check_term(students: Sequence[Student], assignment: Assignment) -> None:
    """Raises InputError if the work was plainly handed in to other dates than these."""
    dates, times = assignment.settings.dates, []
    for student in students:
        if time := contenders(versions_of(student, dates))[-1].lateness.submitted:
            if min(abs(time - dates.due), abs(time - own_dates(student, dates).due)) <= OTHER_TERM:
                return
            times.append(time)
    if not times:
        return
    remedy = (
        "Make an assignment folder with `tilegrade init DIR`, set [dates] in its "
        f"{SETTINGS_FILE}, and add `--assignment DIR`."
        if assignment.built_in
        else f"Set [dates] in {assignment.folder / SETTINGS_FILE}."
    )
    raise InputError(
        f"every known time is more than {OTHER_TERM.days} days from the deadline, "
        f"{clock(dates.due, dates)}. The latest is {clock(max(times), dates)}, so these look "
        f"like another term's dates. Nothing was graded. {remedy}"
    )


def check_same_assignment(
    students: Sequence[Student], run: Run, book: Gradebook, assignment: Assignment
) -> None:
    """Raises InputError for another assignment's download, which would give everyone 0."""

    def fits(file: StoredFile) -> bool:
        is_named = likeness(file.name, assignment.settings.file)
        return bool(is_named) or effort_in(book.source(file.source), assignment) != Effort.EDITED

    held = [(it, number) for it in students for number in it.downloads.get(run.download, ())]
    files = [file for it, number in held if (file := it.attempt(number).file) and file.source]
    files = [file for file in files if not file.is_untouched]
    replaced = {it.id for it, number in held if number > 1}
    if len(replaced) >= _TOO_MANY_FOR_CHANCE:
        remedy = (
            f"It would replace the work of {counted(len(replaced), 'student')}. Choose another "
            "--out folder, or name the students with --student."
        )
    elif assignment.built_in and len(files) >= _TOO_MANY_FOR_CHANCE:
        remedy = "These are the built-in settings: name your own folder with `--assignment DIR`."
    else:
        return
    # A script defines no graded name, so nothing in a file shows which assignment it is for.
    if files and assignment.graded_names and not any(map(fits, files)):
        raise InputError(
            f"{run.download}: no file here is called {assignment.settings.file} or has a function "
            f"that is graded, so it looks like another assignment's download. {remedy} Nothing "
            "was changed."
        )


def check_same_zone(last: Run | None, book: Gradebook, assignment: Assignment) -> None:
    """Raises InputError if stored times were read in another zone, and so would be hours out."""
    dates = assignment.settings.dates
    if not last or last.zone in ("", dates.zone):
        return
    if dates.due.utcoffset() == dates.due.astimezone(ZoneInfo(last.zone)).utcoffset():
        return
    if timed := [id for id, student in book.students().items() if _has_times(student)]:
        raise InputError(
            f"{assignment.folder / SETTINGS_FILE}: dates.zone is now {dates.zone}, but the stored "
            f"times of {listed(sorted(timed), 5)} were read in {last.zone}. Grade into a new --out "
            "folder, or set the zone back. Nothing was changed."
        )


def _has_times(student: Student) -> bool:
    return (
        any(attempt.stated_time or attempt.roster_time for attempt in student.attempts)
        or any(entry.field in ("due", "submitted") for entry in student.adjustments)
        or bool(student.roster and student.roster.due)
    )
