"""Reads from submission_metadata.json when work came in and was due, and earlier scores."""

from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from tilegrade.assignment.settings import OTHER_TERM
from tilegrade.model.errors import InputError
from tilegrade.model.settings import Dates
from tilegrade.scoring.lateness import Timing, extended, lateness_at
from tilegrade.scoring.rubric import rounded

Moment = Annotated[datetime, Meta(tz=True)]


class Deadlines(Struct, frozen=True):
    due_date: Moment | None = None
    late_due_date: Moment | None = None


class User(Struct, frozen=True):
    assignment: Deadlines | None = None


class _ExtraData(Struct, frozen=True):
    first_submitted: dict[str, Moment] = {}


class _Results(Struct, frozen=True):
    extra_data: _ExtraData | None = None


class EarlierSubmission(Struct, frozen=True):
    submission_time: Moment
    score: Decimal | None = None
    autograder_error: bool | None = None
    results: _Results | None = None  # Gradescope gives these for the latest alone.


class Metadata(Struct, frozen=True):
    created_at: Moment | None = None  # Unlike the clock, this is the same in a regrade.
    assignment: Deadlines | None = None
    users: tuple[User, ...] | None = None
    previous_submissions: Any = None  # Read apart, so that a surprise in it cannot lose the dates.

    @property
    def earlier(self) -> list[EarlierSubmission]:
        """Those that came before this one, oldest first."""
        try:
            listed = msgspec.convert(self.previous_submissions, list[EarlierSubmission])
        except msgspec.ValidationError:
            return []
        before = (it for it in listed if self.created_at and it.submission_time < self.created_at)
        return sorted(before, key=lambda it: it.submission_time)


def first_submitted(metadata: Metadata) -> dict[str, datetime]:
    """When each text, by its digest, first came in. Each results.json hands this on to the next."""
    times: dict[str, datetime] = {}
    for earlier in reversed(metadata.earlier):
        if earlier.results and earlier.results.extra_data:
            times |= earlier.results.extra_data.first_submitted
    return times


def earlier_score(metadata: Metadata, dates: Dates, policy: str) -> Decimal | None:
    """The score that the student had before this submission. `dates` are their own."""
    scores = [
        it.score
        for it in metadata.earlier
        if it.score is not None and not it.autograder_error
        if lateness_at(it.submission_time, dates).timing is not Timing.TOO_LATE
    ]
    return rounded(max(scores) if policy == "best" else scores[-1]) if scores else None


def read_metadata(path: Path) -> Metadata:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Metadata)
    except (OSError, msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"{path.name} cannot be read: {error}.") from None


def student_dates(metadata: Metadata, dates: Dates) -> Dates:
    """The later of the handout's deadline and Gradescope's for this student, or for their group.

    The late window keeps the length that the settings give it.
    """
    usual = metadata.assignment or Deadlines()
    members = [user.assignment or usual for user in metadata.users or ()] or [usual]
    dues = [due for member in members if (due := member.due_date or usual.due_date)]
    latest = max(dues, default=None)
    dates = extended(_in_this_term(dates, usual.due_date or latest), latest)
    # A late date that differs from the class's is this student's extension.
    ends = [
        member.late_due_date
        for member in members
        if member.late_due_date and member.late_due_date != usual.late_due_date
    ]
    last = max([dates.late_until, *ends], key=datetime.timestamp)
    return replace(dates, late_until=last.astimezone(dates.timezone))


def _in_this_term(dates: Dates, theirs: datetime | None) -> Dates:
    """A deadline in another term promises nothing, and would make no work late."""
    if theirs is None or dates.due - theirs <= OTHER_TERM:
        return dates
    due = theirs.astimezone(dates.timezone)
    # In one zone, this goes by the local clock.
    return replace(dates, due=due, late_until=due + (dates.late_until - dates.due))
