"""Finds the students who made the same mistake as one student, or who need the same edit."""

from collections.abc import Iterator

from msgspec import Struct

from tilegrade.model.evidence import Outcome
from tilegrade.model.result import Result
from tilegrade.model.settings import Assignment
from tilegrade.model.source import Place
from tilegrade.model.text import as_title
from tilegrade.reports.class_page import EXAMINED, cause_of, edit_of, first_failures, needed_repairs
from tilegrade.reports.summary import OUTCOME_WORDS
from tilegrade.workflows.marking import Marking


class Group(Struct, frozen=True):
    key: str
    title: str
    members: dict[str, Place | None]  # Each with the line of theirs that is at fault, if known.


def groups_of(id: str, marking: Marking) -> list[Group]:
    """Those that the student shares with anyone, across all sections."""
    own = _faults(marking.results[id], marking.assignment)
    groups = {key: Group(key, title, {}) for key, title, _ in own}
    for other, result in marking.results.items() if groups else ():
        for key, _, place in _faults(result, marking.assignment):
            if key in groups:
                groups[key].members[other] = place
    return [group for group in groups.values() if len(group.members) > 1]


def _faults(result: Result, assignment: Assignment) -> Iterator[tuple[str, str, Place | None]]:
    if result.status not in EXAMINED:
        return
    for repair in needed_repairs(result):
        title = f"Same edit: {repair.summary.replace('`', '')}"
        yield f"edit {edit_of(repair, result)}", title, repair.changes[0].place
    for check in first_failures(result):
        title = f"{OUTCOME_WORDS[check.outcome]}: {check.title}"
        if check.outcome is Outcome.NOT_ATTEMPTED:
            title = OUTCOME_WORDS[check.outcome]
        elif diagnosis := check.finding and check.finding.diagnosis:
            title = assignment.diagnosis_titles.get(diagnosis) or as_title(diagnosis)
        place = check.lines[0].place if check.lines else None
        yield f"mistake {cause_of(check)}", f"Same mistake: {title}", place
