"""Examines one submission. `check`, `grade` and everything else come through here."""

from collections.abc import Collection
from decimal import Decimal

from msgspec.structs import replace

from tilegrade.assignment.parts import describe_task_error
from tilegrade.examine.caller import Caller
from tilegrade.examine.examination import Examination
from tilegrade.examine.loading import Loader
from tilegrade.examine.notes import call_notes, loading_notes, time_limit_notes
from tilegrade.examine.platform_doubts import same_grade_or_none
from tilegrade.examine.static_checks import apply_rules
from tilegrade.examine.verdicts import give_verdicts
from tilegrade.model.errors import GraderError
from tilegrade.model.evidence import Evidence, Finding, Note, Outcome, Verdict
from tilegrade.model.plan import Plan
from tilegrade.model.settings import Assignment, Part
from tilegrade.model.source import Source
from tilegrade.model.text import printable
from tilegrade.sandbox.child.wire import MAX_OUTPUT
from tilegrade.sandbox.runner import Sandbox

_TRIES = 4  # The machine may end a process of ours, and that must cost the student nothing.


def examine(
    source: Source,
    assignment: Assignment,
    plan: Plan,
    sandbox: Sandbox,
    parts: Collection[str] | None = None,
) -> tuple[Evidence, ...]:
    """Evidence for each of `parts`, or for all. A fault of ours gives incomplete evidence."""
    loader = Loader(source, assignment, sandbox)
    wanted = [part for part in assignment.parts if parts is None or part.name in parts]
    with sandbox.one_submission():
        evidence = [_examine_anywhere(loader, part, plan) for part in wanted]
    return tuple(_with_sandbox(seen, sandbox) for seen in evidence)


def unexamined(part: Part, reason: str) -> Evidence:
    finding = Finding(f"The grader failed, and that is no fault of this work: {printable(reason)}")
    verdicts = (Verdict(check.id, Outcome.GRADER_ERROR, finding=finding) for check in part.checks)
    return Evidence(part.name, tuple(verdicts))


def _examine_anywhere(loader: Loader, part: Part, plan: Plan) -> Evidence:
    evidence, backend = _examine_with_retries(loader, part, plan), loader.sandbox.backend
    if backend.is_native:
        return evidence

    def examine_copy(copy: Source) -> Evidence:
        return _examine_with_retries(loader.of(copy), part, plan)

    return same_grade_or_none(evidence, part, loader.source, backend, examine_copy)


def _with_sandbox(evidence: Evidence, sandbox: Sandbox) -> Evidence:
    """Records where the code ran."""
    if not evidence.is_complete:
        return evidence
    backend = sandbox.backend
    return replace(
        evidence, guarded=not backend.missing_guards(), sandbox=backend.name, python=backend.python
    )


def _examine_with_retries(loader: Loader, part: Part, plan: Plan) -> Evidence:
    for _ in range(_TRIES):
        try:
            return _examine_within_rules(loader, part, plan)
        except (GraderError, OSError) as error:
            reason = str(error)
        except Exception as error:
            return unexamined(part, describe_task_error(error, part.code))
    return unexamined(part, reason)


def _examine_within_rules(loader: Loader, part: Part, plan: Plan) -> Evidence:
    ruling = apply_rules(loader, part)
    if ruling.verdicts:
        return ruling
    evidence = _examine_part(loader, part, plan)
    return replace(evidence, notes=evidence.notes + ruling.notes)


def _examine_part(loader: Loader, part: Part, plan: Plan) -> Evidence:
    if part.has_tests:
        return _examine_with_tests(loader, part, plan)
    caller = Caller(loader, part)
    with caller, caller.fresh() as spare:
        examination = Examination(caller, spare, plan.parts[part.name])
        examination.run()
        verdicts = give_verdicts(examination)
    notes = loading_notes(loader) + call_notes(caller.noticed) + time_limit_notes(verdicts)
    notes += [
        Note("undecided", verdict.finding.problem, for_staff=True)
        for verdict in verdicts
        if verdict.finding and verdict.finding.undecided
    ]
    return Evidence(part.name, verdicts, tuple(notes), _output(loader, part, caller.output))


def _examine_with_tests(loader: Loader, part: Part, plan: Plan) -> Evidence:
    from tilegrade.examine.pytests.session import PytestSession  # pytest is slow to import.

    with PytestSession(loader, part, plan.seed) as session:
        verdicts = session.verdicts()
    if session.has_run_as_script:  # Then its top level is meant to print, and to ask for input.
        return Evidence(part.name, verdicts, tuple(time_limit_notes(verdicts)), session.output)
    failed = {it.outcome for it in verdicts} - {Outcome.PASSED}
    if (
        failed
        and Outcome.TIMED_OUT not in failed
        and (alone := loader.without_demos()) is not loader
    ):
        with PytestSession(alone, part, plan.seed) as again:  # What a demo causes costs nothing.
            verdicts = max(verdicts, again.verdicts(), key=lambda run: _points(run, part))
    notes = loading_notes(loader) + time_limit_notes(verdicts)
    return Evidence(part.name, verdicts, tuple(notes), _output(loader, part, session.output))


def _points(verdicts: tuple[Verdict, ...], part: Part) -> Decimal:
    passed = (it.check for it in verdicts if it.outcome is Outcome.PASSED)
    return sum((part.settings.points[check] for check in passed), Decimal(0))


def _output(loader: Loader, part: Part, in_calls: str) -> str:
    output = (loader.output if part is loader.assignment.parts[0] else "") + in_calls
    if len(output) >= MAX_OUTPUT:
        return output[:MAX_OUTPUT] + "\n[The rest was not kept.]\n"
    return output
