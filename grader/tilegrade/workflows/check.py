"""Runs one student's file: all of its checks, or a single call whose result is drawn."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext

from msgspec.structs import replace

from tilegrade.cases.public import public_plan
from tilegrade.examine.caller import Caller
from tilegrade.examine.loading import Loader
from tilegrade.examine.platform_doubts import older_python_note
from tilegrade.examine.submission import examine
from tilegrade.model.calls import Call, CallFailed
from tilegrade.model.errors import InputError
from tilegrade.model.evidence import Evidence, Finding
from tilegrade.model.picture import Picture
from tilegrade.model.plan import Plan
from tilegrade.model.result import Result
from tilegrade.model.settings import Assignment
from tilegrade.model.source import Source
from tilegrade.model.task import Args, Case
from tilegrade.repair.lines import wants_lines, with_lines
from tilegrade.sandbox.runner import Sandbox
from tilegrade.scoring.rubric import score_evidence


def check_source(
    source: Source, assignment: Assignment, plan: Plan | None = None, sandbox: Sandbox | None = None
) -> Result:
    """Its result on the public plan, or on `plan`, with no regard to dates."""
    with nullcontext(sandbox) if sandbox else Sandbox(assignment.settings.limits) as box:
        evidence = examine(source, assignment, plan or public_plan(assignment), box)
    return _scored(source, assignment, evidence)


def check_with_lines(
    source: Source,
    assignment: Assignment,
    plan: Plan,
    sandbox: Sandbox,
    before_search: Callable[[Result], None] = lambda result: None,
) -> Result:
    """With lines to look at. If that takes a search, `before_search` is given the score first."""
    evidence = examine(source, assignment, plan, sandbox)
    if wants_lines(assignment, evidence):
        before_search(_scored(source, assignment, evidence))
        evidence = with_lines(source, assignment, plan, sandbox, evidence)
    return replace(_scored(source, assignment, evidence), repairs=())  # It goes to a student.


def _scored(source: Source, assignment: Assignment, evidence: Sequence[Evidence]) -> Result:
    noted = [
        replace(seen, notes=(note, *seen.notes))
        if (note := older_python_note(seen, assignment))
        else seen
        for seen in evidence
    ]
    student = source.name.rpartition(".")[0] or source.name
    return score_evidence(assignment, noted, student, source)


def show_call(
    source: Source, assignment: Assignment, args: Args, sandbox: Sandbox
) -> tuple[Picture | None, Finding | None]:
    """The picture, if there is anything to draw, and what is wrong, if anything is."""
    drawable = [(part, part.task.show) for part in assignment.parts if part.task.show]
    if not drawable:
        raise InputError(
            "Nothing in this assignment can be drawn. Use `python -m tilegrade check`."
        )
    part, show = drawable[0]
    if reason := show.refuse(args):
        raise InputError(reason)
    with Caller(Loader(source, assignment, sandbox), part) as caller:
        try:
            [value] = caller.ask([Call(show.function, args)], as_grid=show.as_grid, large=True)
        except CallFailed as stopped:
            return None, caller.explain(stopped)
    picture, finding = show.draw(Case(args), value)
    if picture and finding:  # A close-up is worth having, but not the same board twice.
        others = tuple(other for other in finding.pictures if other.pieces != picture.pieces)
        finding = replace(finding, pictures=others)
    return picture, finding
