"""Notices when code may have failed only because this Python is older than the course's."""

from tilegrade.model.evidence import Evidence, Note, Outcome
from tilegrade.model.settings import Assignment

_LEFT_OUT = ("cell-syntax-error", "top-level-crash", "import-not-allowed")


def older_python_note(evidence: Evidence, assignment: Assignment) -> Note | None:
    """An older Python cannot tell a mistake from a newer feature, so any crash is in doubt."""
    wanted, here = assignment.settings.python, evidence.python
    if not (wanted and here and _minor(here) < _minor(wanted)):
        return None
    failed = [
        v for v in evidence.verdicts if v.outcome not in (Outcome.PASSED, Outcome.NOT_ATTEMPTED)
    ]
    if not failed or not (
        any(verdict.outcome is Outcome.CRASHED for verdict in failed)
        or any(v.finding and v.finding.diagnosis == "syntax-error" for v in failed)
        or any(note.kind in _LEFT_OUT for note in evidence.notes)
    ):
        return None
    return Note(
        "older-python",
        f"This is Python {here}, and the course is graded with Python {wanted}. The code stopped "
        f"with an error here, which it might not on {wanted}.",
    )


def _minor(version: str) -> int:
    return int(version.split(".")[1])
