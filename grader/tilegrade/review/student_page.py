"""Builds the values for one student's marking page."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from itertools import groupby

import msgspec
from msgspec import Struct

from tilegrade.gradebook.store import Gradebook, source_digest
from tilegrade.model.result import REMARK, Remark, Result
from tilegrade.reports.class_page import first_failures, needed_repairs
from tilegrade.reports.feedback_page import explain
from tilegrade.reports.summary import OUTCOME_WORDS, part_results
from tilegrade.review import attachments
from tilegrade.review.changes import Sheet
from tilegrade.review.groups import groups_of
from tilegrade.review.listings import listings
from tilegrade.review.roll import Roll
from tilegrade.scoring.adjustments import described
from tilegrade.scoring.lateness import clock
from tilegrade.workflows.marking import Marking

MAX_REUSABLE = 300


class HistoryItem(Struct, frozen=True):
    """The entries of the log that were made together."""

    time: datetime | None
    when: str
    who: str
    what: str
    can_undo: bool


def work_shown(result: Result) -> str:
    """Changes when another attempt or file comes to count, which makes an open page wrong."""
    return f"{result.attempt} {source_digest(result)}"


def student_values(id: str, roll: Roll, book: Gradebook) -> dict[str, object]:
    marking, mask = roll.marking, roll.mask(id)
    sheet = Sheet(marking.students[id], book.result(id), marking.assignment)
    result, version, dates = sheet.result, sheet.version, marking.assignment.settings.dates
    files = [file for file in version.attempt.files if file.source]
    kept = version.attempt.attachments or ()
    elsewhere = {
        it.digest: it
        for attempt in sheet.student.attempts
        for it in attempt.attachments or ()
        if it.digest and it.digest not in version.attempt.written
    }
    sources = [result.source] if result.source else [book.source(it.source) for it in files]
    code = list(listings(sources, result, version.adjustment.remarks, mask))
    return {
        "id": id,
        "result": result,
        "mask": mask,
        "work": work_shown(result),
        "values": sheet.values,
        "given": version.adjustment,
        "clock": lambda moment: clock(moment, dates) if moment else "",
        "files": files,
        "listings": code,
        "on_lines": {field for it in code for line in it.lines for field, _ in line.remarks},
        "attachments": attachments.shown(kept, book, mask),
        "other_attachments": list(elsewhere.values()),
        "earlier_marks": _earlier_marks(sheet),
        "parts": part_results(result, marking.assignment),
        "failures": [(check, explain(check)) for check in first_failures(result)],
        "repairs": needed_repairs(result),
        "groups": groups_of(id, marking),
        "reusable": _reusable(marking),
        "history": list(_history(sheet)),
        "words": OUTCOME_WORDS,
    }


def _earlier_marks(sheet: Sheet) -> dict[str, str]:
    """What another attempt was given, for the items that this one lacks."""
    lacking = {mark.column for mark in sheet.result.marks if mark.points is None}
    return {it.field: it.value or "" for it in sheet.student.adjustments if it.field in lacking}


def _reusable(marking: Marking) -> list[tuple[Remark, int]]:
    """The class's comments, commonest first."""
    counts = Counter(
        _bare(entry.value)
        for student in marking.students.values()
        if any(entry.field.startswith(REMARK) for entry in student.log)
        for entry in student.adjustments
        if entry.field.startswith(REMARK) and "." not in entry.field
    )
    return counts.most_common(MAX_REUSABLE)


@lru_cache(maxsize=50_000)
def _bare(value: str) -> Remark:
    remark = msgspec.json.decode(value, type=Remark)
    return Remark(remark.text, remark.points)


def _history(sheet: Sheet) -> Iterator[HistoryItem]:
    """Newest first."""
    dates, log = sheet.assignment.settings.dates, sheet.student.log
    latest = {(entry.attempt, entry.field): entry for entry in log}
    for (time, who, source), made in groupby(
        reversed(log), lambda it: (it.time, it.who, it.source)
    ):
        entries = list(made)[::-1]
        yield HistoryItem(
            time=time,
            when=clock(time, dates) if time else "",
            who=f"{who}, with {source}" if who else source,
            what="; ".join(described(entry, dates) for entry in entries),
            can_undo=bool(time) and all(latest[it.attempt, it.field] is it for it in entries),
        )
