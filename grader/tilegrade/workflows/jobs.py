"""One submission's worth of work, for a local worker or a remote one."""

from msgspec import Struct

from tilegrade.examine.platform_doubts import older_python_note
from tilegrade.examine.submission import examine, unexamined
from tilegrade.model.evidence import Evidence
from tilegrade.model.plan import Plan
from tilegrade.model.settings import Assignment
from tilegrade.model.source import Source
from tilegrade.repair.lines import with_lines
from tilegrade.sandbox.runner import Sandbox


class Job(Struct, frozen=True):
    key: str
    source: Source
    parts: tuple[str, ...]
    evidence: tuple[Evidence, ...] = ()  # If given, the job is to add lines to it.


Done = tuple[str, tuple[Evidence, ...]]


def run_job(job: Job, assignment: Assignment, plan: Plan, sandbox: Sandbox) -> tuple[Evidence, ...]:
    """A failure that this machine's older Python may have caused gives no score, not a low one."""
    if job.evidence:
        return with_lines(job.source, assignment, plan, sandbox, job.evidence)
    parts = {part.name: part for part in assignment.parts}
    evidence = []
    for seen in examine(job.source, assignment, plan, sandbox, job.parts):
        if note := older_python_note(seen, assignment):
            remedy = f"Install tilegrade for Python {assignment.settings.python}, and grade again."
            seen = unexamined(parts[seen.part], f"{note.message} {remedy}")
        evidence.append(seen)
    return tuple(evidence)


def given_up(assignment: Assignment, job: Job, reason: str) -> Done:
    parts = [part for part in assignment.parts if part.name in job.parts]
    return job.key, tuple(unexamined(part, reason) for part in parts)
