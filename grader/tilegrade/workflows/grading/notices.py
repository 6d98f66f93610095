"""Looks at a run as a whole: refuses another term's or assignment's work, and lists what is odd."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from zoneinfo import ZoneInfo

from tilegrade.assignment.folder import SETTINGS_FILE
from tilegrade.assignment.settings import OTHER_TERM
from tilegrade.gradebook.records import Run, StoredFile, Student
from tilegrade.gradebook.store import Gradebook
from tilegrade.intake.lms import lms_called
from tilegrade.intake.names import likeness
from tilegrade.intake.roster import StudentIndex
from tilegrade.intake.starter_detection import Effort, effort_in
from tilegrade.model.errors import InputError
from tilegrade.model.result import Result, Status
from tilegrade.model.settings import Assignment
from tilegrade.model.submission import Download
from tilegrade.model.text import counted, listed
from tilegrade.scoring.attempts import contenders, own_dates, versions_of
from tilegrade.scoring.lateness import clock
from tilegrade.workflows.grading.enrolment import Enrolment
from tilegrade.workflows.grading.history import lacks_latest_work

MAX_LISTED = 5_000
_TOO_MANY_FOR_CHANCE = 3
_ANOTHER_YEAR = timedelta(days=300)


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


def class_notices(
    results: Sequence[Result], enrolment: Enrolment, download: Download, name: str
) -> Iterator[str]:
    """`results` are in the order of the enrolment's students. `name` is the download's."""
    everyone = list(zip(enrolment.students, results, strict=True))
    yield from _about_times(everyone, download)
    extended = [it.id for it in enrolment.students if it.roster and it.roster.due]
    timed = ((it.student, it.submitted - it.due) for it in results if it.submitted and it.due)
    mistyped = [student for student, span in timed if abs(span) > _ANOTHER_YEAR]
    for items, noun, problem in (
        (mistyped, "student", "handed in a year or so from their deadline, so check the year"),
        (extended, "extension", "came from Moodle's worksheet"),
        (enrolment.superseded, "cell", "of the adjustments gave way to a later change in `review`"),
        (download.strays, "file", "could not be traced to a student"),
        (enrolment.match.unlisted, "student", "could not be found on the roster"),
        (enrolment.left_out, "student", "will be graded only by a run without --student"),
    ):
        if items:
            yield f"{counted(len(items), noun)} {problem}: {listed(items, MAX_LISTED)}."
    if behind := [it.id for it in enrolment.students if lacks_latest_work(it, name)]:
        yield (
            "This download holds earlier work than was already graded, which is passed over: "
            f"{listed(behind, MAX_LISTED)}. If a student went back to it, save a copy, and give "
            "its path in the `file` column of the adjustments."
        )
    if enrolment.outdated:
        yield (
            "A value that is stored for an earlier attempt changes nothing. To give it to the "
            "later one, `clear` it, and give it again in the next run: "
            f"{listed(enrolment.outdated, MAX_LISTED)}."
        )
    yield from enrolment.match.doubts
    if download.strays:
        yield from _likely_owners(enrolment.students, download.strays[:MAX_LISTED])


def _about_times(everyone: Sequence[tuple[Student, Result]], download: Download) -> Iterator[str]:
    untimed = [
        (student.attempt(result.attempt), result)
        for student, result in everyone
        if result.attempt and not result.submitted and result.status is not Status.NEEDS_TIME
    ]
    if on_trust := sum(bool(attempt.files) and not attempt.marked_late for attempt, _ in untimed):
        notice = f"No time is known for {counted(on_trust, 'student')}, so no late penalty applies."
        yield f"{notice} {lms_called(download.layout).where_times_are}".rstrip()
    if marked := sum(bool(result.late_percent) for _, result in untimed):
        yield (
            f"The LMS marked {counted(marked, 'student')} late, but gave no time. Their work is "
            "taken to be inside the late window, with the late penalty."
        )


def _likely_owners(students: Sequence[Student], strays: Sequence[str]) -> Iterator[str]:
    """Nobody should get a 0 for missing work while a file with their id on it lies unread."""
    without_code = (it for it in students if not any(attempt.files for attempt in it.attempts))
    index = StudentIndex(student.listed_as for student in without_code)
    owned: dict[str, list[str]] = {}
    for path in strays:
        *folders, name = path.split("/")
        for part in (*folders, name.rpartition(".")[0]):
            for student in index.fitting(part):
                owned.setdefault(student, []).append(path)
    for student, paths in sorted(owned.items()):
        yield f"{student} has no code to grade, but this may be theirs: {listed(paths, 5)}."
