"""Turns what a TA typed into entries for the log of adjustments, or says why it cannot."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from decimal import Decimal
from typing import Any

from msgspec.structs import replace

from tilegrade.gradebook.records import REVIEW, AdjustmentEntry, Student, cell_text, digest, encode
from tilegrade.intake.adjustments import UnclearCell, parse_cell
from tilegrade.model.errors import InputError
from tilegrade.model.result import CONFIRM, REMARK, Remark, Result
from tilegrade.model.settings import Assignment
from tilegrade.model.source import Place, Source
from tilegrade.model.submission import ADJUSTMENT_COLUMNS
from tilegrade.model.text import brief, printable, rounded, shorten
from tilegrade.scoring.adjustments import described, entries_for, most_in_all
from tilegrade.scoring.attempts import named_file, versions_of
from tilegrade.scoring.lateness import clock

MAX_COMMENT_CHARACTERS = 5_000
UNDO = f"{REVIEW}, undo"


class Conflict(Exception):
    """Someone else has changed what the TA was looking at."""


class StudentEditor:
    """One student and their attempt that counts. Each change gives the entries to be stored."""

    def __init__(self, student: Student, result: Result, assignment: Assignment) -> None:
        self.student, self.result = student, result
        self._assignment, self._dates = assignment, assignment.settings.dates
        versions = versions_of(student, self._dates)
        self.version = next((it for it in versions if result.attempt in it.times), versions[-1])
        self._attempts = {None, *self.version.times}
        # A time may be about another attempt, which it rules out.
        self._in_force = {
            entry.field: entry
            for entry in student.adjustments
            if entry.attempt in self._attempts or entry.field == "submitted"
        }
        self.values = {field: entry.value or "" for field, entry in self._in_force.items()}

    def set_fields(self, typed: dict[str, str], seen: dict[str, str]) -> list[AdjustmentEntry]:
        """An empty text clears its field. `seen` holds the stored values that the page showed."""
        entries = []
        for field, text in typed.items():
            value = self._value(field, text.strip()) if text.strip() else None
            if (value or "") != self.values.get(field, ""):
                if seen.get(field, "") != self.values.get(field, ""):
                    raise self._conflict(field)
                entries += self._entries(field, value)
        for check in self.result.checks:
            if typed.get(check.column) and check.is_credited:
                raise InputError("`credit_all` gives everyone these points. Adjust the total.")
            if typed.get(check.column) and not typed.get(REMARK + check.column, "").strip():
                raise InputError("Give a reason for the override. The student will read it.")
        return entries

    def new_remark(self, text: str, points: str) -> Remark:
        if not text.strip():
            raise InputError("Write the comment first.")
        given = self._parsed("points", points) if points.strip() else None
        return Remark(_comment(text.strip()), rounded(given or Decimal()))

    def add_remark(self, remark: Remark, who: str, *, is_for_group: bool) -> list[AdjustmentEntry]:
        """The same words on the same line are one remark. A group's never go to anyone twice."""
        given = self.version.adjustment.remarks
        if is_for_group and any(it.text == remark.text for it in given.values()):
            return []
        field = REMARK + digest(f"{remark.place}\0{remark.text}")[:12]
        if field in given and given[field] != remark and self._in_force[field].who != who:
            other = self._in_force[field].who or "someone else"
            raise Conflict(
                f"Not saved: {other} gave this comment with other points. Remove it first."
            )
        return self._entries(field, encode(remark))

    def _value(self, field: str, text: str) -> str | None:
        limits = {it.column: it.max_points for it in self.result.checks}
        if field.startswith(REMARK) and (check := field.removeprefix(REMARK)) in limits:
            return encode(Remark(_comment(text), check=check))
        if field in (CONFIRM + check.column for check in self.result.unconfirmed):
            field = "confirm"  # It takes the same values.
        limits |= {it.column: it.max_points for it in self.result.marks}
        if field not in (*ADJUSTMENT_COLUMNS, *limits):
            raise InputError(f"There is nothing called {brief(field, 60)} to set. Reload the page.")
        if field == "file":  # Never a path: a page must not make the server read its own files.
            attempts = map(self.student.attempt, self.version.times)
            if not any(text == it.name for attempt in attempts for it in attempt.files):
                raise InputError(f"No file called {brief(text, 60)} was handed in. Choose another.")
            if not named_file(self.version.attempt, text):
                raise InputError(f"{brief(text, 60)} cannot be opened. Choose another file.")
            return text
        due = self._dates.due
        value = self._parsed(field, _comment(text), limits.get(field))
        if field == "due" and value and value < due:
            raise InputError(f"That is before the class's deadline, {clock(due, self._dates)}.")
        return None if value is None else cell_text(value)

    def _parsed(self, field: str, text: str, most: Decimal | None = None) -> Any:
        try:
            value = parse_cell(field, text, self._dates)
        except UnclearCell as error:
            raise InputError(f"{brief(text, 40)} {error}") from None
        most = most or rounded(most_in_all(self._assignment))
        if isinstance(value, Decimal) and abs(value) > most:
            raise InputError(f"{text} is more than the {most} that can be earned.")
        return value

    def _entries(self, field: str, value: str | None) -> list[AdjustmentEntry]:
        entries = entries_for(self.student, field, value, REVIEW, self._dates, self.result.attempt)
        if value is None and field != "submitted":  # What an earlier attempt was given stays.
            return [it for it in entries if it.attempt in self._attempts]
        return entries

    def _conflict(self, field: str) -> Conflict:
        last = next((it for it in reversed(self.student.log) if it.field == field), None)
        if last is None:
            return Conflict("Not saved: an earlier change to this was refused. Give it again.")
        return Conflict(
            f"Not saved: {last.who or 'someone else'} changed this first, to "
            f"{described(last, self._dates)}. To replace theirs, give yours again."
        )


def _comment(text: str) -> str:
    if len(text) > MAX_COMMENT_CHARACTERS:
        raise InputError(f"This is over {MAX_COMMENT_CHARACTERS:,} characters. Shorten it.")
    return printable(text.replace("\r\n", "\n"))


def on_line(remark: Remark, source: Source | None, place: Place) -> Remark | None:
    """None if the file has no such line."""
    lines = text.split("\n") if source and (text := source.text_at(place)) else []
    if not 1 <= place.line <= len(lines):
        return None
    return replace(
        remark, place=place, quote=shorten(printable(lines[place.line - 1].strip()), 200)
    )


def undo(students: Iterable[Student], time: datetime) -> Iterator[AdjustmentEntry]:
    """Reverses the change that was made at `time`, unless some of it has been changed since."""
    for student in students:
        for entry in student.log:
            if entry.time == time:
                now = student.last_entries[entry.attempt, entry.field]
                if now.value not in (entry.value, entry.previous):
                    raise Conflict(f"Not undone: {now.who or 'someone'} has changed it since.")
                if now.value == entry.value:
                    yield replace(entry, value=entry.previous, previous=entry.value, source=UNDO)
