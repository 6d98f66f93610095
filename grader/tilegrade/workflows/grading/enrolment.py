"""Merges a download, a roster and adjustments into the gradebook's students."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timezone

from msgspec import Struct
from msgspec.structs import replace

from tilegrade.gradebook.records import AdjustmentEntry, Student
from tilegrade.gradebook.store import Gradebook
from tilegrade.intake.adjustments import is_grades_sheet, read_adjustments, read_students_table
from tilegrade.intake.file_choice import pick_named
from tilegrade.intake.names import clean
from tilegrade.intake.roster import StudentIndex, match_roster
from tilegrade.model.errors import InputError
from tilegrade.model.settings import Assignment, Dates
from tilegrade.model.submission import Download, Identity, RosterEntry, RosterMatch, Submission
from tilegrade.model.text import printable
from tilegrade.scoring.adjustments import entries_for, is_stored, is_superseded, table_cells
from tilegrade.scoring.attempts import named_file
from tilegrade.workflows.grading import Request
from tilegrade.workflows.grading.history import FileStore, with_download, with_roster_time

Students = dict[str, Student]
# For one student: by field, each value that this run's tables give, with the table's name.
Cells = dict[str, list[tuple[str | None, str]]]


class Enrolment(Struct, frozen=True):
    """The class, once this run's inputs are merged in."""

    students: list[Student]  # Those who get a result, sorted by id.
    forced: set[str]  # The ids that --student names.
    left_out: list[str]  # In the download, but new and not named by --student.
    match: RosterMatch
    adjusted: list[AdjustmentEntry]  # What this run adds to the log.
    superseded: list[str]  # The cells that were passed over, such as "ada's proof.step".
    outdated: list[str]  # Those whose value is stored, but only for an earlier attempt.
    sheets: list[str]  # The adjustments that are copies of grades.csv.


def enrol(
    request: Request,
    book: Gradebook,
    assignment: Assignment,
    download: Download,
    roster: Sequence[RosterEntry] | None,
) -> Enrolment:
    """Commits nothing, so input that is refused changes nothing."""
    stored = book.students()
    _check_origin(request, download, stored.values())
    submissions = {it.identity.id: it for it in download.submissions}
    submitters = _submitters(stored, download)
    match = match_roster(roster, submitters.values()) if roster else RosterMatch({}, (), ())
    students = _with_roster(stored, submitters, match)
    _follow_new_ids(students, match, submissions)
    listed = [id for id, it in students.items() if id in submitters or it.roster or it.adjustments]
    people = [students[id].listed_as for id in listed]
    forced = {_find(typed, people) for typed in request.students}
    cells = _read_tables(request, assignment, people, students, submissions)
    left_out = [id for id in submissions if forced and id not in forced]
    tables = map(read_students_table, request.adjustments)
    sheets = [table.name for table in tables if is_grades_sheet(table)]
    superseded = _drop_superseded(cells, students, sheets)
    for id, student in students.items():
        if id in submissions and id not in left_out:
            named = [entry.value for entry in student.adjustments if entry.field == "file"]
            named += [value for value, _ in cells[id].get("file", [])]
            store = FileStore(book, assignment, student, list(filter(None, named)))
            found = [store.attempt(it, request.times_from_mtime) for it in submissions[id].attempts]
            is_plain = submissions[id].identity.origin == "plain"
            student = with_download(student, stored.get(id), request.download_name, found, is_plain)
        student = with_roster_time(student)
        if cells[id]:
            shown = _attempt_shown(student, stored.get(id), book, assignment)
            ruled = _attempt_in_doubt(id, book) if "confirm" in cells[id] else 0
            student = _with_cells(student, cells[id], assignment.settings.dates, shown, ruled)
        if student.log:
            student = FileStore(book, assignment, student).with_repaired_copies()
        students[id] = student
    adjusted = _store(book, students, stored)
    left_out = [id for id in left_out if not students[id].attempts]
    members = [students[id] for id in sorted(set(listed) - set(left_out))]
    outdated = [cell for it in members for cell in _outdated(it, cells[it.id])]
    return Enrolment(members, forced, left_out, match, adjusted, superseded, outdated, sheets)


def _check_origin(request: Request, download: Download, stored: Iterable[Student]) -> None:
    others = {it.identity.origin for it in stored if it.attempts} - {download.layout, "plain"}
    if others and download.layout != "plain":
        raise InputError(
            f"{request.submissions}: this is a {download.layout} download, but {request.out} "
            f"holds work from {min(others)}, whose ids mean other people. "
            "Choose another --out folder."
        )


def _submitters(stored: Students, download: Download) -> dict[str, Identity]:
    known = {id: it.identity for id, it in stored.items() if it.attempts}
    for identity in (submission.identity for submission in download.submissions):
        # A plain folder that adds to an LMS's download knows less of the student.
        if identity.id not in known or identity.origin != "plain":
            known[identity.id] = identity
    return known


def _with_roster(stored: Students, submitters: dict[str, Identity], match: RosterMatch) -> Students:
    """Everyone who is stored, has work or is on the roster, each with their row of the roster."""
    rows = {entry.identity.id: entry for entry in match.absent} | match.matched
    teams = defaultdict(list)
    for member, team in match.by_team:
        teams[team].append(member)
    for team, members in teams.items():  # A team has the latest of its members' dates.
        rows[team] = RosterEntry(
            submitters[team],
            submitted=max((it.submitted for it in members if it.submitted), default=None),
            is_draft=all(it.is_draft for it in members),
            due=max((it.due for it in members if it.due), default=None),
        )
    identities = {id: it.identity for id, it in (stored | rows).items()} | submitters
    return {
        id: replace(stored.get(id, Student(identity)), identity=identity, roster=rows.get(id))
        for id, identity in identities.items()
    }


def _follow_new_ids(students: Students, match: RosterMatch, submitted: Iterable[str]) -> None:
    """Someone who was adjusted under their roster id may now have work under another."""
    for id, row in match.matched.items():
        for alias in row.identity.aliases:
            old = students.get(alias)
            if old and old.adjustments and not old.attempts and alias not in submitted:
                moved = [replace(entry, student=id) for entry in old.adjustments]
                cleared = [
                    _signed(replace(it, value=None, previous=it.value, source=f"the move to {id}"))
                    for it in old.adjustments
                ]
                new = students[id]
                students[id] = replace(new.logged(moved), copies=old.copies | new.copies)
                students[alias] = old.logged(cleared)


def _find(typed: str, people: Sequence[Identity]) -> str:
    index = StudentIndex(people)
    if len(found := index.fitting(typed)) != 1:
        raise InputError(f"--student {typed}: this {index.problem_with(typed)}")
    return found[0]


def _read_tables(
    request: Request,
    assignment: Assignment,
    people: Sequence[Identity],
    students: Students,
    submissions: dict[str, Submission],
) -> dict[str, Cells]:
    def handed_in(id: str, name: str) -> bool:
        is_new = id in submissions and pick_named(submissions[id].attempts, name)
        return bool(is_new) or any(named_file(it, name) for it in students[id].attempts)

    cells: dict[str, Cells] = defaultdict(dict)
    for path in request.adjustments:
        source = clean(str(path))
        dates, columns = assignment.settings.dates, list(assignment.hand_items)
        for id, row in read_adjustments(path, dates, people, handed_in, columns).items():
            for field, value in table_cells(id, row, assignment, source).items():
                cells[id].setdefault(field, []).append((value, source))
    return cells


def _drop_superseded(cells: dict[str, Cells], students: Students, sheets: list[str]) -> list[str]:
    """An old table that is given again must not undo what a TA has since done in `review`.

    `sheets` are copies of grades.csv, which also hold every value that was stored at the time.
    """
    dropped = []
    for id, own in cells.items():
        for field, given in list(own.items()):
            logged = {entry.value for entry in students[id].log if entry.field == field} - {None}
            own[field] = [cell for cell in given if cell[1] not in sheets or cell[0] not in logged]
            if not own[field] or is_superseded(students[id], field, own[field][-1][0]):
                del own[field]
                if not is_stored(students[id], field, given[-1][0]):
                    dropped.append(f"{id}'s {field}")
    return dropped


def _attempt_shown(
    student: Student, stored: Student | None, book: Gradebook, assignment: Assignment
) -> int:
    """Where the best attempt counts, marks are about the one that the last results showed."""
    is_unchanged = stored and len(student.attempts) == len(stored.attempts)
    if not (is_unchanged and assignment.hand_parts and assignment.settings.attempt == "best"):
        return 0
    last = book.result_row(student.id)
    return last.decoded().attempt if last else 0


def _attempt_in_doubt(student: str, book: Gradebook) -> int:
    """A ruling is about the passes that the TA saw, never about work that has come in since."""
    row = book.result_row(student)
    last = row.decoded() if row else None
    return last.attempt if last and last.unconfirmed else 0


def _with_cells(student: Student, cells: Cells, dates: Dates, shown: int, ruled: int) -> Student:
    # Each of these can change which attempt the fields after it are about.
    first = [field for field in ("due", "file", "submitted") if field in cells]
    for field in dict.fromkeys([*first, *cells]):
        if not is_stored(student, field, cells[field][-1][0]):
            for value, source in cells[field]:
                attempt = ruled if ruled and field == "confirm" else shown
                entries = entries_for(student, field, value, source, dates, attempt)
                student = student.logged(map(_signed, entries))
    return student


def login_name() -> str:
    from getpass import getuser

    try:
        return printable(getuser())
    except (KeyError, OSError):  # A container's user may have no name.
        return ""


def _outdated(student: Student, cells: Cells) -> list[str]:
    latest = {entry.field: entry.value for entry in student.adjustments}
    fields = (field for field, given in cells.items() if given[-1][0] != latest.get(field))
    return [f"{student.id}'s {field}" for field in fields]


def _signed(entry: AdjustmentEntry) -> AdjustmentEntry:
    return replace(entry, who=login_name(), time=datetime.now(timezone.utc))


def _store(book: Gradebook, students: Students, stored: Students) -> list[AdjustmentEntry]:
    """Appends what changed, and returns the new entries of the log."""
    added: list[AdjustmentEntry] = []
    for id, student in sorted(students.items()):
        old = stored.get(id)
        added += student.log[len(old.log) if old else 0 :]
        if not old or replace(student, log=old.log) != old:
            book.add_student(student)
    for entry in added:
        book.add_adjustment(entry)
    return added
