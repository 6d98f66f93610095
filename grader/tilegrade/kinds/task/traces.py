"""Runs a task's failing calls again under a recorder, and finds where they go wrong."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from msgspec.structs import replace

from tilegrade.examine.caller import Caller
from tilegrade.examine.loading import Loader
from tilegrade.examine.tracing.faults import general_fault
from tilegrade.examine.tracing.slicing import Syntax
from tilegrade.examine.tracing.traces import OTHER_CASES, fails_alike, general_trace, suspect_lines
from tilegrade.kinds.task.recorder import Recorder
from tilegrade.model.calls import Call
from tilegrade.model.evidence import RAN_AND_FAILED, Outcome, Trace, Verdict
from tilegrade.model.picture import Moment, Replay
from tilegrade.model.plan import Plan
from tilegrade.model.recording import Fault, Recording

if TYPE_CHECKING:
    from tilegrade.kinds.task.part import TaskPart

_MAX_MOMENTS = 60


def traces(
    part: "TaskPart", loader: Loader, plan: Plan, verdicts: Sequence[Verdict]
) -> Iterator[Trace]:
    if failed := [it for it in verdicts if it.outcome in RAN_AND_FAILED and it.call]:
        with Caller(loader, part) as caller:
            caller.load_error(part.suites[0].function)
            caller.switch_to(loader.without_demos())
            recorder = Recorder(caller, plan.parts[part.name], part.task.trace is not None)
            yield from _of_calls(part, recorder, failed, Syntax(loader.source))


def _of_calls(
    part: "TaskPart", recorder: Recorder, failed: Sequence[Verdict], syntax: Syntax
) -> Iterator[Trace]:
    """The task traces the first failure. Later checks that fail in the same way share that."""
    first, trace = failed[0], part.task.trace
    assert first.call
    fault = None
    if trace and fails_alike(recorder.record(first.call), first):
        fault = trace(first.call, recorder.record)
    if fault:
        recording, step = fault.seen[0].recording, fault.seen[0].step
        yield Trace(
            tuple(verdict.check for verdict in failed if _kind(verdict) == _kind(first)),
            suspect_lines(fault, "This is where the call first goes wrong.", syntax),
            f"In {recording.call}, {recording.steps[step].place} {fault.text}",
            fault.replay and _shortened(fault.replay),
        )
        failed = [verdict for verdict in failed if _kind(verdict) != _kind(first)]
    for verdict in failed:
        if fault := _general(part, recorder, verdict, syntax):
            yield general_trace(verdict, fault, syntax)


def _kind(verdict: Verdict) -> tuple[Outcome, bool]:
    diagnosis = verdict.finding and verdict.finding.diagnosis
    return verdict.outcome, diagnosis in ("wrong-type", "wrong-default", "state-between-calls")


def _shortened(replay: Replay) -> Replay:
    """The moments before the last few become one."""
    early, late = replay.moments[:-_MAX_MOMENTS], replay.moments[-_MAX_MOMENTS:]
    if not early:
        return replay
    board = {(row, column): label for moment in early for row, column, label in moment.writes}
    text = f"is the last of {len(early)} earlier steps, which leave the board like this."
    first = Moment(early[-1].place, text, tuple((*at, label) for at, label in board.items()))
    return replace(replay, moments=(first, *late))


def _general(
    part: "TaskPart", recorder: Recorder, verdict: Verdict, syntax: Syntax
) -> Fault | None:
    def is_wrong(recording: Recording) -> bool:
        assert recording.call
        return check.judge(recorder.case_of(recording.call).case, recording.value) is not None

    assert verdict.call and verdict.finding
    check = next(it for it in part.checks if it.id == verdict.check)
    failing = recorder.record(verdict.call)
    if not fails_alike(failing, verdict):
        return None
    if not failing.stop and (any(suite.play for suite in check.suites) or not is_wrong(failing)):
        return None
    # A task with a `trace` knows better than to blame the return of a whole structure.
    if failing.stop or part.task.trace:
        return general_fault(failing, verdict.finding, syntax)
    small = (suite for suite in check.suites if not suite.large)
    calls = (Call(it.function, case.args) for it in small for case in recorder.plans[it.name].cases)
    others = [it for it in map(recorder.record, islice(calls, OTHER_CASES)) if not it.stop]
    wrong = [it for it in others if it is not failing and is_wrong(it)]
    right = [it for it in others if not is_wrong(it)]
    return general_fault(failing, verdict.finding, syntax, (wrong, right))
