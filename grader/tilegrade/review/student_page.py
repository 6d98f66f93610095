"""Builds the values for one student's marking page."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby

import msgspec

from tilegrade.gradebook.records import Student
from tilegrade.gradebook.store import Gradebook, source_digest
from tilegrade.model.result import REMARK, Remark, Result
from tilegrade.model.settings import Dates
from tilegrade.reports.class_page import first_failures, needed_repairs
from tilegrade.reports.pages import explain
from tilegrade.reports.summary import cut_output, part_results
from tilegrade.review.changes import StudentEditor
from tilegrade.review.class_view import ClassView, masked
from tilegrade.review.work import listings, shown_attachment
from tilegrade.scoring.adjustments import described
from tilegrade.scoring.lateness import clock
from tilegrade.workflows.marking import Marking

MAX_REUSABLE = 300


def work_shown(result: Result) -> str:
    """Changes when another attempt or file comes to count, which makes an open page wrong."""
    return f"{result.attempt} {source_digest(result)}"


def student_values(id: str, view: ClassView, book: Gradebook) -> dict[str, object]:
    marking, mask = view.marking, view.mask(id)
    student, result = marking.students[id], book.result(id)
    editor = StudentEditor(student, result, marking.assignment)
    version, dates = editor.version, marking.assignment.settings.dates
    lacking = {mark.column for mark in result.marks if mark.points is None}
    files = [file for file in version.attempt.files if file.source]
    kept = version.attempt.attachments or ()
    elsewhere = {
        it.digest: it
        for attempt in student.attempts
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
        "values": editor.values,
        "given": version.adjustment,
        "clock": lambda moment: clock(moment, dates) if moment else "",
        "files": files,
        "listings": code,
        "on_lines": {field for it in code for line in it.lines for field, _ in line.remarks},
        "attachments": [shown_attachment(it, book, mask) for it in kept],
        "other_attachments": list(elsewhere.values()),
        "earlier_marks": {it.field: it.value for it in student.adjustments if it.field in lacking},
        "parts": part_results(result, marking.assignment),
        "failures": [explain(check) for check in first_failures(result) if not check.for_staff],
        "staff_findings": [
            (check, explain(masked(check, mask)))
            for check in sorted(result.checks, key=lambda check: not check.is_held)
            if check.for_staff
        ],
        "staff_output": mask(cut_output(result.staff_output)),
        "repairs": needed_repairs(result),
        "groups": view.groups_of(id),
        "reusable": _reusable(marking),
        "history": list(_history(student, dates)),
    }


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


def _history(student: Student, dates: Dates) -> Iterator[dict[str, object]]:
    """An item for the entries of the log that were made together. Newest first."""
    latest, log = student.last_entries, reversed(student.log)
    for (time, who, source), made in groupby(log, lambda it: (it.time, it.who, it.source)):
        entries = list(made)[::-1]
        yield {
            "time": time,
            "when": clock(time, dates) if time else "",
            "who": f"{who}, with {source}" if who else source,
            "what": "; ".join(described(entry, dates) for entry in entries),
            "can_undo": bool(time) and all(latest[it.attempt, it.field] is it for it in entries),
        }
