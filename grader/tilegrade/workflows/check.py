"""Checks one file."""

from contextlib import nullcontext

from msgspec.structs import replace

from tilegrade.cases.public import public_plan
from tilegrade.examine.older_python import older_python_note
from tilegrade.examine.submission import examine
from tilegrade.model.plan import Plan
from tilegrade.model.result import Result
from tilegrade.model.settings import Assignment
from tilegrade.model.source import Source
from tilegrade.sandbox.runner import Sandbox
from tilegrade.scoring.rubric import score_evidence


def check_source(
    source: Source, assignment: Assignment, plan: Plan | None = None, sandbox: Sandbox | None = None
) -> Result:
    """Its result on the public plan, or on `plan`, with no regard to dates."""
    with nullcontext(sandbox) if sandbox else Sandbox(assignment.settings.limits) as box:
        evidence = examine(source, assignment, plan or public_plan(assignment), box)
    evidence = tuple(
        replace(seen, notes=(note, *seen.notes))
        if (note := older_python_note(seen, assignment))
        else seen
        for seen in evidence
    )
    student = source.name.rpartition(".")[0] or source.name
    return score_evidence(assignment, evidence, student, source)
